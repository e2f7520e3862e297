//! Takes a new connection as far as an upstream connection and the relay between the two.

use std::io;
use std::time::Duration;

use tokio::time::timeout;
use tokio_rustls::rustls;

use super::info::Connection;
use super::opening::{self, CLIENT_GAVE_UP, HANDSHAKE_TIMEOUT};
use crate::profile::Mode;
use crate::proxy::io::peer::Peer;
use crate::proxy::io::tls::tls_cause;
use crate::relay::http1::Http1;
use crate::relay::http2::Http2;
use crate::relay::raw::Raw;
use crate::relay::{CloseKind, Disconnect, Relay};
use crate::tls::Protocol;
use crate::wire::hello::Hello;

/// In passthrough, a client silent for this long may be waiting for the server to speak first.
const SERVER_FIRST_WAIT: Duration = Duration::from_millis(200);

const UPSTREAM_LOST: Disconnect = Disconnect::upstream(CloseKind::Abrupt);

pub struct Established {
    pub upstream: Peer,
    pub relay: Box<dyn Relay>,
    /// What to ask of the upstream if it has to be dialled again.
    pub protocol: Protocol,
}

/// Why a client's TLS handshake with us failed.
#[derive(Debug, thiserror::Error)]
enum ClientError {
    #[error(
        "refused a client certificate that is not the kubeconfig's, or whose key the client lacks; \
         terminate can present upstream only a key it has been given, so use that client's \
         kubeconfig or --mode passthrough"
    )]
    UnknownCertificate,
    #[error(
        "the client refused our handshake ({0:?}); does it use the kubeconfig that kubefault wrote?"
    )]
    Refused(rustls::AlertDescription),
    #[error("the client's TLS handshake failed: {0}")]
    Failed(#[source] rustls::Error),
}

pub async fn establish(
    connection: &mut Connection,
    client: &mut Peer,
) -> Result<Established, Disconnect> {
    match connection.shared.mode {
        Mode::Passthrough => pass_through(connection, client).await,
        Mode::Terminate => terminate(connection, client).await,
    }
}

async fn pass_through(
    connection: &mut Connection,
    client: &mut Peer,
) -> Result<Established, Disconnect> {
    let mut dialled_early = None;
    if timeout(SERVER_FIRST_WAIT, client.receive()).await.is_err() {
        let mut upstream = dial(connection).await?;
        tokio::select! {
            _ = client.receive() => dialled_early = Some(upstream),
            _ = upstream.receive() => return Ok(Established::raw(upstream, Raw::plain())),
        }
    }
    let relay = match opening::run(connection, client).await? {
        Some(_hello) => Raw::tls(),
        None => Raw::plain(),
    };
    let upstream = match dialled_early {
        Some(upstream) => upstream,
        None => dial(connection).await?,
    };
    Ok(Established::raw(upstream, relay))
}

/// Shakes hands with both sides. The client comes first, because the certificate that it proves
/// decides which one we may show the upstream.
async fn terminate(
    connection: &mut Connection,
    client: &mut Peer,
) -> Result<Established, Disconnect> {
    let Some(hello) = opening::run(connection, client).await? else {
        return Err(CLIENT_GAVE_UP);
    };
    let mut upstream = dial(connection).await?;
    let protocol = choose_protocol(connection, &hello).await?;
    accept_client(connection, client, protocol).await?;
    connection.client.http2 = protocol == Protocol::Http2;

    let server = &connection.shared.upstream;
    let secured = server.secure(&mut upstream, &connection.identity, protocol);
    if let Err(cause) = secured.await {
        return Err(connection.fail(UPSTREAM_LOST, cause));
    }
    tracing::debug!(?protocol, "both handshakes are done");
    let relay: Box<dyn Relay> = match protocol {
        Protocol::Http2 => Box::new(Http2::default()),
        Protocol::Http1 | Protocol::Unnamed => Box::new(Http1::default()),
    };
    Ok(Established {
        upstream,
        relay,
        protocol,
    })
}

/// The best protocol that both the client and the upstream speak.
async fn choose_protocol(connection: &Connection, hello: &Hello) -> Result<Protocol, Disconnect> {
    if hello.offers_h2 {
        match connection.shared.upstream.speaks_http2().await {
            Ok(true) => return Ok(Protocol::Http2),
            Ok(false) => {}
            Err(cause) => return Err(connection.fail(UPSTREAM_LOST, cause)),
        }
    }
    if hello.offers_http1 {
        Ok(Protocol::Http1)
    } else {
        Ok(Protocol::Unnamed)
    }
}

/// Answers the ClientHello, and gives the connection the identity that the client proves.
async fn accept_client(
    connection: &mut Connection,
    client: &mut Peer,
    protocol: Protocol,
) -> Result<(), Disconnect> {
    let config = connection.shared.front.config(protocol);
    let certificate = match timeout(HANDSHAKE_TIMEOUT, client.accept_tls(config)).await {
        Ok(Ok(certificate)) => certificate,
        Ok(Err(cause)) => return Err(report_failed_handshake(connection, &cause)),
        Err(_elapsed) => return Err(CLIENT_GAVE_UP),
    };
    let Some(certificate) = certificate else {
        return Ok(());
    };
    let Some(identity) = connection.shared.upstream.identities.find(&certificate) else {
        return Err(connection.fail(CLIENT_GAVE_UP, ClientError::UnknownCertificate));
    };
    tracing::debug!(common_name = ?identity.common_name, "the client proved a certificate");
    connection.identity = identity;
    Ok(())
}

fn report_failed_handshake(connection: &Connection, cause: &io::Error) -> Disconnect {
    let error = match tls_cause(cause) {
        Some(rustls::Error::InvalidCertificate(_)) => ClientError::UnknownCertificate,
        // A client that still trusts the old CA is what `bad-cert: rotated` is meant to refuse.
        Some(rustls::Error::AlertReceived(_)) if connection.shared.front.has_rotated() => {
            return Disconnect::injected(CloseKind::Abrupt);
        }
        Some(rustls::Error::AlertReceived(alert)) => ClientError::Refused(*alert),
        Some(other) => ClientError::Failed(other.clone()),
        // Clients often abandon a spare connection, which is not worth a note.
        None => {
            tracing::debug!(%cause, "the client left during its handshake");
            return CLIENT_GAVE_UP;
        }
    };
    connection.fail(CLIENT_GAVE_UP, error)
}

async fn dial(connection: &Connection) -> Result<Peer, Disconnect> {
    match connection.shared.upstream.dial().await {
        Ok(upstream) => Ok(upstream),
        Err(cause) => Err(connection.fail(Disconnect::upstream(CloseKind::Reset), cause)),
    }
}

impl Established {
    fn raw(upstream: Peer, relay: Raw) -> Self {
        Self {
            upstream,
            relay: Box::new(relay),
            protocol: Protocol::Unnamed,
        }
    }
}
