//! What happens before any TLS: the CONNECT, the ClientHello, and their two stages.

use std::future::poll_fn;
use std::time::Duration;

use bytes::{Buf, BytesMut};
use tokio::time::timeout;

use super::info::Connection;
use crate::fault::{Gate, GateStep, handshake, respond, status};
use crate::k8s::status::Status;
use crate::profile::{Alpn, Fault, Mode, Stage};
use crate::proxy::io::peer::Peer;
use crate::relay::{CloseKind, Disconnect};
use crate::tls::{Flaw, Protocol};
use crate::wire::head::Head;
use crate::wire::hello::{self, Hello};
use crate::wire::{connect, http1};

/// As long as the apiserver gives a client for its handshake.
pub const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(32);

const TUNNEL_OPEN: &[u8] = b"HTTP/1.1 200 Connection established\r\n\r\n";
/// What Go's server tells a client that speaks plain HTTP to it.
const NOT_TLS: &[u8] =
    b"HTTP/1.0 400 Bad Request\r\n\r\nClient sent an HTTP request to an HTTPS server.\n";

/// How a connection ends when the client does not finish what it began.
pub const CLIENT_GAVE_UP: Disconnect = Disconnect::client(CloseKind::Abrupt);
const INJECTED_EOF: Disconnect = Disconnect::injected(CloseKind::Abrupt);

/// Answers a CONNECT if there is one, reads the ClientHello, and runs the stage of each.
///
/// The hello stays in the client's inbox. `None` means a client that does not speak TLS, which
/// only passthrough lets by.
pub async fn run(
    connection: &mut Connection,
    client: &mut Peer,
) -> Result<Option<Hello>, Disconnect> {
    if read_until(connection, client, is_connect).await? {
        open_tunnel(connection, client).await?;
    }
    let Some(hello) = read_hello(connection, client).await? else {
        return Ok(None);
    };
    let alpn = Alpn::best(hello.offers_h2, hello.offers_http1);
    tracing::debug!(sni = ?hello.sni, alpn = alpn.name(), "read the ClientHello");
    connection.client.sni = hello.sni.clone();
    connection.client.alpn = alpn;
    run_stage(connection, client, Stage::Handshake, Some(&hello)).await?;
    Ok(Some(hello))
}

/// Whether `input` begins a CONNECT, once there is enough of it to tell.
fn is_connect(input: &[u8]) -> Option<bool> {
    if input.starts_with(connect::PREFIX) {
        Some(true)
    } else if connect::PREFIX.starts_with(input) {
        None
    } else {
        Some(false)
    }
}

async fn open_tunnel(connection: &mut Connection, client: &mut Peer) -> Result<(), Disconnect> {
    let head = read_until(connection, client, |input| {
        connect::parse(input).transpose()
    })
    .await?;
    let (target, length) = match head {
        Ok(head) => head,
        Err(cause) => {
            let end = connection.fail(CLIENT_GAVE_UP, format!("the client sent {cause}"));
            send_status(client, &Status::from_balancer(400)).await?;
            return Err(end);
        }
    };
    if !connection.shared.own_addresses.contains(&target) {
        let upstream = connection.shared.upstream.url.address();
        let cause = format!("refused a CONNECT to another address than the upstream, {upstream}");
        let end = connection.fail(CLIENT_GAVE_UP, cause);
        send_status(client, &Status::from_balancer(403)).await?;
        return Err(end);
    }
    tracing::debug!(target, "read a CONNECT");
    client.buffers.inbox.advance(length);
    run_stage(connection, client, Stage::Tunnel, None).await?;
    client.send(TUNNEL_OPEN).await
}

async fn read_hello(
    connection: &Connection,
    client: &mut Peer,
) -> Result<Option<Hello>, Disconnect> {
    let parse = |input: &[u8]| Hello::parse(input).transpose();
    let cause = match read_until(connection, client, parse).await? {
        Ok(hello) => return Ok(Some(hello)),
        Err(cause) => cause,
    };
    if cause == hello::Error::Malformed && connection.shared.mode == Mode::Passthrough {
        return Ok(None);
    }
    let end = connection.fail(CLIENT_GAVE_UP, format!("the client sent {cause}"));
    if let Ok(Some(_)) = http1::parse_request(&client.buffers.inbox) {
        client.send(NOT_TLS).await?;
    }
    Err(end)
}

/// Reads into the client's inbox until `parse` can give an answer. Nothing is consumed.
async fn read_until<T>(
    connection: &Connection,
    client: &mut Peer,
    parse: impl Fn(&[u8]) -> Option<T>,
) -> Result<T, Disconnect> {
    let reading = async {
        loop {
            if let Some(answer) = parse(&client.buffers.inbox) {
                return Ok(answer);
            }
            if !client.receive().await {
                return Err(CLIENT_GAVE_UP);
            }
        }
    };
    match timeout(HANDSHAKE_TIMEOUT, reading).await {
        Ok(result) => result,
        Err(_) => {
            let cause = format!("the client began no handshake within {HANDSHAKE_TIMEOUT:?}");
            Err(connection.fail(CLIENT_GAVE_UP, cause))
        }
    }
}

/// Asks the gate whether faults fire at `stage`, and carries them out. `Ok` lets the client go on.
async fn run_stage(
    connection: &mut Connection,
    client: &mut Peer,
    stage: Stage,
    hello: Option<&Hello>,
) -> Result<(), Disconnect> {
    connection.refresh();
    // With no rule to ask or to end the connection, the search can run alongside the handshakes.
    if connection.state.plan.rules_at(stage).next().is_none() {
        return Ok(());
    }
    connection.find_process(client).await;
    let cx = connection.context();
    let picks = cx.plan.select(stage, &cx.subject(), cx.now, |_| true);
    let mut gate = Gate::new(picks, None, cx.now);
    loop {
        match gate.step(&connection.context()) {
            GateStep::Open => return Ok(()),
            GateStep::Held => wait_while_held(connection, client, gate.deadline()).await?,
            GateStep::Do(fault) => perform(connection, client, fault, hello).await?,
        }
        // A switch of profile lets go of whatever the old one held.
        if connection.refresh() {
            return Ok(());
        }
    }
}

/// Waits until `deadline` or a change of the proxy's state. Fails if the client leaves first.
async fn wait_while_held(
    connection: &Connection,
    client: &mut Peer,
    deadline: Option<Duration>,
) -> Result<(), Disconnect> {
    let mut lifeline = connection.lifeline();
    tokio::select! {
        () = connection.shared.clock.wait_until(deadline) => Ok(()),
        () = lifeline.changed() => Ok(()),
        () = poll_fn(|task| client.poll_left(task)) => Err(CLIENT_GAVE_UP),
    }
}

/// Carries out one fault. Only a blackhole leaves a connection that can go on.
async fn perform(
    connection: &Connection,
    client: &mut Peer,
    fault: Fault,
    hello: Option<&Hello>,
) -> Result<(), Disconnect> {
    match fault {
        Fault::Blackhole(length) => return connection.blackhole(client, length).await,
        Fault::Reset => return Err(Disconnect::injected(CloseKind::Reset)),
        Fault::Eof => {}
        Fault::Status(spec) => {
            let answer = status::amend(Status::from_balancer(spec.code), &spec);
            send_status(client, &answer).await?;
        }
        Fault::Respond(canned) => {
            let (head, body) = respond::response(&canned);
            send_response(client, &head, &body).await?;
        }
        Fault::Garbage(None) => client.send(handshake::GARBAGE).await?,
        Fault::Garbage(Some(text)) => client.send(text.as_bytes()).await?,
        Fault::Alert(description) => client.send(&handshake::alert(description)).await?,
        Fault::BadCert(flaw) => show_bad_certificate(connection, client, flaw, hello).await,
        // The gate does these itself.
        Fault::Stall | Fault::Delay(_) => return Ok(()),
        // A profile with any of these at `tunnel` or `handshake` does not load.
        Fault::Refuse
        | Fault::Latency(_)
        | Fault::Throttle(_)
        | Fault::GoAway(_)
        | Fault::RstStream(_)
        | Fault::StripUpgrade
        | Fault::End
        | Fault::Rechunk(_)
        | Fault::Expire
        | Fault::Drop
        | Fault::Duplicate
        | Fault::Stale
        | Fault::Patch(_)
        | Fault::Kill
        | Fault::Hold(_)
        | Fault::Behind(_)
        | Fault::Conflict(_)
        | Fault::Overlap(_)
        | Fault::Freeze
        | Fault::CutOff
        | Fault::ErrorEvent(_)
        | Fault::Headers(_)
        | Fault::Revoke
        | Fault::Rewind(_)
        | Fault::Buffer(_)
        | Fault::Corrupt => return Ok(()),
    }
    Err(INJECTED_EOF)
}

async fn show_bad_certificate(
    connection: &Connection,
    client: &mut Peer,
    flaw: Flaw,
    hello: Option<&Hello>,
) {
    let protocol = match hello {
        Some(hello) if hello.offers_http1 => Protocol::Http1,
        _ => Protocol::Unnamed,
    };
    match connection.shared.front.flawed_config(flaw, protocol) {
        // The client is meant to refuse. One that verifies nothing is closed on all the same.
        Ok(config) => _ = timeout(HANDSHAKE_TIMEOUT, client.accept_tls(config)).await,
        Err(cause) => connection.context().note(&cause.to_string()),
    }
}

async fn send_status(client: &mut Peer, answer: &Status) -> Result<(), Disconnect> {
    let (head, body) = status::response(answer, None, 0);
    send_response(client, &head, &body).await
}

async fn send_response(client: &mut Peer, head: &Head, body: &[u8]) -> Result<(), Disconnect> {
    let mut bytes = BytesMut::new();
    http1::write_response(head, &mut bytes);
    bytes.extend_from_slice(body);
    client.send(&bytes).await
}
