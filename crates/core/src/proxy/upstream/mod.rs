//! The server behind the proxy: how to reach it, and what it speaks.

mod dial;
mod fetch;
pub mod proxy_env;

use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::timeout;
use tokio_rustls::rustls::pki_types::ServerName;
use tokio_rustls::rustls::{self, AlertDescription};

pub use self::fetch::FetchError;
use crate::base::lock;
use crate::k8s::kubeconfig::{Cluster, Kubeconfig, Url};
use crate::profile::Mode;
use crate::proxy::io::peer::{Peer, Transport};
use crate::proxy::io::tls::tls_cause;
use crate::tls::{self, Distrust, Identities, Identity, Protocol, Trust};

/// As long as client-go gives a dial. A handshake gets as long again.
const DIAL_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Upstream {
    pub url: Url,
    /// The proxy through which it is reached, from the kubeconfig or the environment.
    pub proxy: Option<Url>,
    pub identities: Arc<Identities>,
    tls_server_name: Option<String>,
    /// `None` until the server has said.
    speaks_http2: Mutex<Option<bool>>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot reach the upstream {address}: {source}")]
    Unreachable { address: String, source: io::Error },
    #[error("cannot reach the upstream {address} through the proxy {proxy}: {source}")]
    Proxy {
        address: String,
        proxy: String,
        source: io::Error,
    },
    #[error("the TLS handshake with the upstream {address} failed: {}", explain(.source))]
    Handshake { address: String, source: io::Error },
    #[error("the upstream {address} no longer speaks HTTP/2; new connections will use HTTP/1.1")]
    ProtocolChanged { address: String },
}

impl Upstream {
    /// The server of `config`, with the trust and the client certificate that `mode` needs.
    pub fn for_cluster(config: &Kubeconfig, mode: Mode) -> Result<Self, tls::Error> {
        let cluster = &config.cluster;
        // Only terminate and an https proxy verify anyone, and the system's roots are slow to load.
        let may_verify = mode == Mode::Terminate || cluster.ca.is_some() || cluster.proxy.is_some();
        let trust = if cluster.server.is_tls() && may_verify {
            Trust::new(cluster.ca.as_deref(), cluster.insecure)?
        } else {
            Trust::nobody()
        };
        let mut identities = Identities::new(trust)?;
        if mode == Mode::Terminate
            && let Some(certificate) = &config.user.certificate
        {
            identities.learn(&certificate.chain, certificate.key.expose())?;
            if let Some(files) = &certificate.files {
                identities.follow(files.clone());
            }
        }
        Ok(Self::new(cluster, Arc::new(identities)))
    }

    pub fn new(cluster: &Cluster, identities: Arc<Identities>) -> Self {
        let proxy = match &cluster.proxy {
            Some(proxy) => Some(proxy.clone()),
            None => proxy_env::proxy_for(&cluster.server, |name| std::env::var(name).ok()),
        };
        Self {
            url: cluster.server.clone(),
            proxy,
            identities,
            tls_server_name: cluster.tls_server_name.clone(),
            speaks_http2: Mutex::new(None),
        }
    }

    /// Checks that the server can be reached and, if `with_tls`, that it can be trusted.
    pub async fn probe(&self, with_tls: bool) -> Result<(), Error> {
        if with_tls && self.url.is_tls() {
            self.speaks_http2().await?;
        } else {
            self.dial().await?;
        }
        Ok(())
    }

    /// Dials and then shakes hands.
    pub async fn connect(&self, identity: &Identity, protocol: Protocol) -> Result<Peer, Error> {
        let mut peer = self.dial().await?;
        self.secure(&mut peer, identity, protocol).await?;
        Ok(peer)
    }

    /// Opens a connection, with no TLS to the server yet.
    pub async fn dial(&self) -> Result<Peer, Error> {
        let transport = match &self.proxy {
            None => match within_timeout(dial::direct(&self.url)).await {
                Ok(socket) => Transport::Tcp(socket),
                Err(source) => {
                    let address = self.url.address();
                    return Err(Error::Unreachable { address, source });
                }
            },
            Some(proxy) => within_timeout(self.dial_through(proxy))
                .await
                .map_err(|source| Error::Proxy {
                    address: self.url.address(),
                    proxy: proxy.to_string(),
                    source,
                })?,
        };
        tracing::debug!(upstream = %self.url, "dialled");
        Ok(Peer::new(transport))
    }

    /// Shakes hands as `identity`, unless the upstream is plain HTTP.
    pub async fn secure(
        &self,
        peer: &mut Peer,
        identity: &Identity,
        protocol: Protocol,
    ) -> Result<(), Error> {
        if !self.url.is_tls() {
            return Ok(());
        }
        let shaken = self.handshake(peer, identity, &[protocol]).await;
        if protocol == Protocol::Http2 && !peer.is_http2() {
            // The server may have been replaced by another kind, so the next client asks again.
            *lock(&self.speaks_http2) = None;
            shaken?;
            let address = self.url.address();
            return Err(Error::ProtocolChanged { address });
        }
        shaken
    }

    /// Finds out on a connection of its own, with no client certificate, and remembers the answer.
    pub async fn speaks_http2(&self) -> Result<bool, Error> {
        if !self.url.is_tls() {
            return Ok(false);
        }
        if let Some(known) = *lock(&self.speaks_http2) {
            return Ok(known);
        }
        let mut peer = self.dial().await?;
        let anonymous = self.identities.anonymous();
        let offer = [Protocol::Http2, Protocol::Http1];
        let answer = match self.handshake(&mut peer, &anonymous, &offer).await {
            Ok(()) => peer.is_http2(),
            // A TLS 1.2 server that demands a certificate refuses before we see its choice. HTTP/1.1
            // is the safe guess, but the alert may have had a passing cause, so it is not kept.
            Err(Error::Handshake { source, .. }) if may_demand_certificate(&source) => {
                return Ok(false);
            }
            Err(error) => return Err(error),
        };
        tracing::debug!(http2 = answer, "probed the upstream");
        *lock(&self.speaks_http2) = Some(answer);
        Ok(answer)
    }

    async fn dial_through(&self, proxy: &Url) -> io::Result<Transport> {
        match proxy.scheme.as_str() {
            "http" => dial::through_http(proxy, &self.url).await,
            "https" => {
                // Go holds an https proxy to the cluster's CA and server name.
                let config = self.identities.anonymous().upstream.clone();
                dial::through_https(proxy, &self.url, config, self.server_name(proxy)?).await
            }
            _ => dial::through_socks(proxy, &self.url).await,
        }
    }

    async fn handshake(
        &self,
        peer: &mut Peer,
        identity: &Identity,
        offer: &[Protocol],
    ) -> Result<(), Error> {
        let shaking = async {
            let config = identity.upstream.clone();
            let name = self.server_name(&self.url)?;
            peer.connect_tls(config, name, offer).await
        };
        within_timeout(shaking)
            .await
            .map_err(|source| Error::Handshake {
                address: self.url.address(),
                source,
            })
    }

    /// The name that the certificate of `server` must bear.
    fn server_name(&self, server: &Url) -> io::Result<ServerName<'static>> {
        let name = self.tls_server_name.as_ref().unwrap_or(&server.host);
        ServerName::try_from(name.clone()).map_err(io::Error::other)
    }
}

async fn within_timeout<T>(step: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    match timeout(DIAL_TIMEOUT, step).await {
        Ok(result) => result,
        Err(_elapsed) => Err(io::Error::new(
            io::ErrorKind::TimedOut,
            format!("no answer within {DIAL_TIMEOUT:?}"),
        )),
    }
}

/// Whether the server sent one of the alerts that servers use for a missing client certificate.
fn may_demand_certificate(error: &io::Error) -> bool {
    use AlertDescription::{BadCertificate, CertificateRequired, HandshakeFailure};
    matches!(
        tls_cause(error),
        Some(rustls::Error::AlertReceived(
            BadCertificate | CertificateRequired | HandshakeFailure
        ))
    )
}

/// Restates the handshake errors that a user can do something about.
fn explain(error: &io::Error) -> String {
    let Some(cause) = tls_cause(error) else {
        return error.to_string();
    };
    if let Some(reason) = Distrust::of(cause) {
        return reason.to_string();
    }
    if let rustls::Error::InvalidMessage(_) = cause {
        return "it does not speak TLS; write http:// before its address, or use --mode passthrough".into();
    }
    cause.to_string()
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncWriteExt;
    use tokio::net::TcpListener;
    use tokio_rustls::TlsAcceptor;

    use super::*;
    use crate::fault::handshake::alert;
    use crate::proxy::io::socket;
    use crate::tls::{Authority, Front};

    #[tokio::test]
    async fn one_refused_probe_does_not_rule_out_http2() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let authority = Authority::generate().unwrap();
        let mut config = Kubeconfig::anonymous(Url::new("https", "127.0.0.1", port));
        config.cluster.ca = Some(authority.certificate_pem().into());
        let upstream = Upstream::for_cluster(&config, Mode::Terminate).unwrap();

        let names = vec!["127.0.0.1".into()];
        let front = Front::new(authority, names, upstream.identities.clone()).unwrap();
        tokio::spawn(async move {
            let (mut first, _) = listener.accept().await.unwrap();
            let failure = u8::from(AlertDescription::HandshakeFailure);
            first.write_all(&alert(failure.into())).await.unwrap();
            socket::close(first).await;
            let (second, _) = listener.accept().await.unwrap();
            _ = TlsAcceptor::from(front.config(Protocol::Http2))
                .accept(second)
                .await;
        });

        assert!(!upstream.speaks_http2().await.unwrap());
        assert!(upstream.speaks_http2().await.unwrap());
        // The server takes no third connection, so this answer is the remembered one.
        assert!(upstream.speaks_http2().await.unwrap());
    }
}
