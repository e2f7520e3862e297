//! Takes a new connection through the `tunnel` and `handshake` stages to a relay.

use std::future::poll_fn;
use std::time::Duration;

use bytes::{Buf, BytesMut};
use tokio::time::{sleep_until, timeout};
use tokio_rustls::rustls;

use super::Connection;
use crate::fault::{Gate, Step, handshake, status};
use crate::k8s::status::Status;
use crate::profile::{Fault, Mode, Stage};
use crate::proxy::io::peer::Peer;
use crate::relay::http1::Http1;
use crate::relay::http2::Http2;
use crate::relay::raw::Raw;
use crate::relay::{CloseKind, Disconnect, Relay};
use crate::wire::hello::{self, Hello};
use crate::wire::{connect, http1};

/// As long as the apiserver gives a client for its handshake.
const PATIENCE: Duration = Duration::from_secs(32);
/// In passthrough, a client silent for this long may be waiting for the server to speak first.
const SERVER_FIRST: Duration = Duration::from_millis(200);
const NOT_TLS: &[u8] =
    b"HTTP/1.0 400 Bad Request\r\n\r\nClient sent an HTTP request to an HTTPS server.\n";

type Greeted = Result<(Peer, Box<dyn Relay>), Disconnect>;

pub async fn greet(connection: &mut Connection, client: &mut Peer) -> Greeted {
    let passthrough = connection.shared.mode == Mode::Passthrough;
    let mut dialled = None;
    if passthrough && timeout(SERVER_FIRST, client.receive()).await.is_err() {
        let mut upstream = dial(connection).await?;
        tokio::select! {
            _ = client.receive() => dialled = Some(upstream),
            _ = upstream.receive() => return Ok((upstream, Box::new(Raw::plain()))),
        }
    }
    let is_connect = |input: &[u8]| match input.starts_with(connect::PREFIX) {
        false if connect::PREFIX.starts_with(input) => Ok::<_, connect::Error>(None),
        known => Ok(Some(known)),
    };
    if read(connection, client, is_connect).await? == Ok(true) {
        tunnel(connection, client).await?;
    }
    let hello = match read(connection, client, |input| {
        if input.is_empty() {
            Ok(None)
        } else {
            Hello::parse(input)
        }
    })
    .await?
    {
        Ok(hello) => Some(hello),
        Err(hello::Error::Malformed) if passthrough => None,
        Err(cause) => {
            let end = connection.fail(
                Disconnect::client(CloseKind::Abrupt),
                format!("the client sent {cause}"),
            );
            let is_http = matches!(http1::parse_request(&client.buffers.inbox), Ok(Some(_)));
            return Err(client
                .send(if is_http { NOT_TLS } else { &[] })
                .await
                .err()
                .unwrap_or(end));
        }
    };
    if let Some(hello) = &hello {
        (connection.client.sni, connection.client.alpn) = (hello.sni.clone(), hello.alpn());
        handshake_stage(connection, client, hello).await?;
    }
    let upstream = match dialled {
        Some(upstream) => upstream,
        None => dial(connection).await?,
    };
    match hello {
        Some(hello) if !passthrough => terminate(connection, client, upstream, &hello).await,
        Some(_) => Ok((upstream, Box::new(Raw::tls()))),
        None => Ok((upstream, Box::new(Raw::plain()))),
    }
}

async fn tunnel(connection: &mut Connection, client: &mut Peer) -> Result<(), Disconnect> {
    let refused = Disconnect::client(CloseKind::Abrupt);
    let (answer, end) = match read(connection, client, connect::parse).await? {
        Err(cause) => (
            Status::from_balancer(400),
            connection.fail(refused, format!("the client sent {cause}")),
        ),
        Ok((target, _)) if !connection.shared.own_addresses.contains(&target) => {
            let cause = format!(
                "refused a CONNECT to another address than the upstream, {}",
                connection.shared.upstream.url.address()
            );
            (Status::from_balancer(403), connection.fail(refused, cause))
        }
        Ok((_, used)) => {
            client.buffers.inbox.advance(used);
            let Some(Fault::Status(spec)) = pass(connection, client, Stage::Tunnel).await? else {
                return client
                    .send(b"HTTP/1.1 200 Connection established\r\n\r\n")
                    .await;
            };
            (
                status::amend(Status::from_balancer(spec.code), &spec),
                Disconnect::injected(CloseKind::Abrupt),
            )
        }
    };
    let ((head, body), mut bytes) = (status::response(&answer, None, 0), BytesMut::new());
    http1::write_response(&head, &mut bytes);
    client.send(&[&bytes[..], &body].concat()).await?;
    Err(end)
}

async fn handshake_stage(
    connection: &mut Connection,
    client: &mut Peer,
    hello: &Hello,
) -> Result<(), Disconnect> {
    match pass(connection, client, Stage::Handshake).await? {
        None => return Ok(()),
        Some(Fault::Alert(description)) => client.send(&handshake::alert(description)).await?,
        Some(Fault::BadCert(flaw)) => {
            match connection
                .shared
                .front
                .flawed(flaw, hello.offers_http1.then_some("http/1.1"))
            {
                Ok(config) => _ = timeout(PATIENCE, client.accept_tls(config)).await,
                Err(cause) => connection.context().note(&cause.to_string()),
            }
        }
        Some(_) => client.send(handshake::GARBAGE).await?,
    }
    Err(Disconnect::injected(CloseKind::Abrupt))
}

/// The client's handshake comes first, since it says which identity the upstream's may use.
async fn terminate(
    connection: &mut Connection,
    client: &mut Peer,
    mut upstream: Peer,
    hello: &Hello,
) -> Greeted {
    let shared = connection.shared.clone();
    let lost = |connection: &Connection, cause| {
        connection.fail(Disconnect::upstream(CloseKind::Abrupt), cause)
    };
    let http2 = hello.offers_h2
        && shared
            .upstream
            .speaks_http2()
            .await
            .map_err(|cause| lost(connection, cause))?;
    let alpn = if http2 {
        Some("h2")
    } else {
        hello.offers_http1.then_some("http/1.1")
    };
    let accepted = timeout(PATIENCE, client.accept_tls(shared.front.config(alpn))).await;
    let certificate = accepted.unwrap_or(Err(std::io::ErrorKind::TimedOut.into())).map_err(|cause| {
        let end = Disconnect::client(CloseKind::Abrupt);
        match cause.get_ref().and_then(|inner| inner.downcast_ref()) {
            Some(rustls::Error::InvalidCertificate(_)) => connection.fail(end, UNKNOWN_CLIENT),
            Some(rustls::Error::AlertReceived(alert)) => connection.fail(
                end,
                format!(
                    "the client refused our handshake ({alert:?}); does it use the kubeconfig that kubefault wrote?"
                ),
            ),
            Some(cause) => connection.fail(end, format!("the client's TLS handshake failed: {cause}")),
            None => end,
        }
    })?;
    if let Some(certificate) = certificate {
        let known = shared.upstream.identities.find(&certificate);
        connection.identity = known.ok_or_else(|| {
            connection.fail(Disconnect::client(CloseKind::Abrupt), UNKNOWN_CLIENT)
        })?;
    }
    connection.client.http2 = http2;
    shared
        .upstream
        .secure(&mut upstream, &connection.identity, alpn)
        .await
        .map_err(|cause| lost(connection, cause))?;
    Ok((
        upstream,
        if http2 {
            Box::new(Http2::default())
        } else {
            Box::new(Http1::default())
        },
    ))
}

const UNKNOWN_CLIENT: &str = "refused a client certificate that is not the kubeconfig's, or whose key the client lacks; \
    terminate can present upstream only a key it has been given, so use that client's kubeconfig or --mode passthrough";

async fn dial(connection: &Connection) -> Result<Peer, Disconnect> {
    connection
        .shared
        .upstream
        .dial()
        .await
        .map_err(|cause| connection.fail(Disconnect::upstream(CloseKind::Reset), cause))
}

/// Reads until `parse` has its answer. Nothing is consumed.
async fn read<T, E>(
    connection: &Connection,
    client: &mut Peer,
    parse: impl Fn(&[u8]) -> Result<Option<T>, E>,
) -> Result<Result<T, E>, Disconnect> {
    let reading = async {
        loop {
            if let Some(parsed) = parse(&client.buffers.inbox).transpose() {
                return Ok(parsed);
            } else if !client.receive().await {
                return Err(Disconnect::client(CloseKind::Abrupt));
            }
        }
    };
    let too_slow = |_| {
        Err(connection.fail(
            Disconnect::client(CloseKind::Abrupt),
            "the client began no handshake within 32s",
        ))
    };
    timeout(PATIENCE, reading).await.unwrap_or_else(too_slow)
}

/// Runs a stage that is a single moment. Returns a fault that is particular to it, if one fired.
async fn pass(
    connection: &mut Connection,
    client: &mut Peer,
    stage: Stage,
) -> Result<Option<Fault>, Disconnect> {
    connection.refresh();
    let cx = connection.context();
    let mut gate = Gate::new(
        cx.plan.select(stage, &cx.subject(), cx.now, |_| true),
        None,
        cx.now,
    );
    let epoch = cx.plan.epoch;
    loop {
        match gate.step(&connection.context()) {
            Step::Open => return Ok(None),
            Step::Do(Fault::Eof) => return Err(Disconnect::injected(CloseKind::Abrupt)),
            Step::Do(Fault::Reset) => return Err(Disconnect::injected(CloseKind::Reset)),
            Step::Do(Fault::Blackhole(length)) => {
                connection
                    .blackhole(client, length, |state| state.plan.epoch != epoch)
                    .await?
            }
            Step::Do(fault) => return Ok(Some(fault)),
            Step::Held => {
                let timer = sleep_until(
                    connection
                        .shared
                        .recorder
                        .instant(gate.deadline().unwrap_or_default()),
                );
                tokio::select! {
                    () = timer, if gate.deadline().is_some() => {}
                    _ = connection.changes.changed() => {}
                    () = poll_fn(|task| client.poll_left(task)) => return Err(Disconnect::client(CloseKind::Abrupt)),
                }
            }
        }
        if connection.refresh() {
            return Ok(None);
        }
    }
}
