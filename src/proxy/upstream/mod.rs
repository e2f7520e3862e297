//! The server behind the proxy: how to reach it, and what it speaks.

pub mod dial;

use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::timeout;
use tokio_rustls::rustls::pki_types::ServerName;
use tokio_rustls::rustls::{self, CertificateError};

use crate::base::lock;
use crate::k8s::kubeconfig::{Cluster, Url};
use crate::proxy::io::peer::Peer;
use crate::tls::{Identities, Identity};

/// As long as client-go gives a dial.
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Upstream {
    pub url: Url,
    pub proxy: Option<Url>,
    pub identities: Arc<Identities>,
    tls_server_name: Option<String>,
    speaks_http2: Mutex<Option<bool>>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot reach the upstream {0}: {1}")]
    Unreachable(String, io::Error),
    #[error("cannot reach the upstream {0} through the proxy {1}: {2}")]
    Proxy(String, String, io::Error),
    #[error("the TLS handshake with the upstream {0} failed: {cause}", cause = explain(.1))]
    Handshake(String, io::Error),
    #[error("the upstream {0} no longer speaks HTTP/2; new connections will use HTTP/1.1")]
    ProtocolChanged(String),
}

impl Upstream {
    pub fn new(cluster: &Cluster, identities: Arc<Identities>) -> Self {
        Self {
            proxy: cluster.proxy.clone().or_else(|| {
                dial::from_environment(&cluster.server, |name| std::env::var(name).ok())
            }),
            url: cluster.server.clone(),
            tls_server_name: cluster.tls_server_name.clone(),
            speaks_http2: Mutex::new((!cluster.server.is_tls()).then_some(false)),
            identities,
        }
    }

    /// Checks that it can be reached and, `with_tls`, trusted.
    pub async fn probe(&self, with_tls: bool) -> Result<(), Error> {
        match with_tls && self.url.is_tls() {
            true => self.speaks_http2().await.map(drop),
            false => self.dial().await.map(drop),
        }
    }

    pub async fn dial(&self) -> Result<Peer, Error> {
        let transport = match &self.proxy {
            None => patiently(dial::direct(&self.url))
                .await
                .map(Into::into)
                .map_err(|cause| Error::Unreachable(self.url.address(), cause)),
            Some(proxy) => {
                // Go holds an https proxy to the cluster's CA and server name.
                let dialling = async {
                    dial::through(
                        proxy,
                        &self.url,
                        &self.identities.anonymous(),
                        self.server_name(proxy)?,
                    )
                    .await
                };
                patiently(dialling)
                    .await
                    .map_err(|cause| Error::Proxy(self.url.address(), proxy.to_string(), cause))
            }
        };
        transport.map(Peer::new)
    }

    /// Shakes hands as `identity`, unless the upstream is plain HTTP.
    pub async fn secure(
        &self,
        peer: &mut Peer,
        identity: &Identity,
        alpn: Option<&str>,
    ) -> Result<(), Error> {
        if self.url.is_tls()
            && self.handshake(peer, identity, alpn.as_slice()).await? != (alpn == Some("h2"))
        {
            return Err(Error::ProtocolChanged(self.url.address()));
        }
        Ok(())
    }

    /// Asks once, with no identity, and remembers.
    pub async fn speaks_http2(&self) -> Result<bool, Error> {
        if let Some(known) = *self.known() {
            return Ok(known);
        }
        let answer = match self
            .handshake(
                &mut self.dial().await?,
                &self.identities.anonymous(),
                &["h2", "http/1.1"],
            )
            .await
        {
            // A TLS 1.2 server that demands a certificate refuses before its choice is known.
            Err(Error::Handshake(_, cause)) if demands_certificate(&cause) => false,
            answer => answer?,
        };
        *self.known() = Some(answer);
        Ok(answer)
    }

    async fn handshake(
        &self,
        peer: &mut Peer,
        identity: &Identity,
        alpn: &[&str],
    ) -> Result<bool, Error> {
        let shaking = async {
            peer.connect_tls(
                identity.upstream.clone(),
                self.server_name(&self.url)?,
                alpn,
            )
            .await
        };
        let http2 = patiently(shaking).await;
        // It may have come back as something else.
        if alpn == ["h2"] && !matches!(http2, Ok(true)) {
            *self.known() = None;
        }
        http2.map_err(|cause| Error::Handshake(self.url.address(), cause))
    }

    fn server_name(&self, of: &Url) -> io::Result<ServerName<'static>> {
        ServerName::try_from(self.tls_server_name.as_ref().unwrap_or(&of.host).clone())
            .map_err(io::Error::other)
    }

    fn known(&self) -> std::sync::MutexGuard<'_, Option<bool>> {
        lock(&self.speaks_http2)
    }
}

async fn patiently<T>(step: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    timeout(PATIENCE, step).await.unwrap_or_else(|_| {
        Err(io::Error::new(
            io::ErrorKind::TimedOut,
            "no answer within 30s",
        ))
    })
}

fn tls_cause(error: &io::Error) -> Option<&rustls::Error> {
    error.get_ref()?.downcast_ref()
}

fn demands_certificate(error: &io::Error) -> bool {
    use rustls::AlertDescription::{BadCertificate, CertificateRequired, HandshakeFailure};
    matches!(
        tls_cause(error),
        Some(rustls::Error::AlertReceived(
            BadCertificate | CertificateRequired | HandshakeFailure
        ))
    )
}

fn explain(error: &io::Error) -> String {
    match tls_cause(error) {
        Some(rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer | CertificateError::BadSignature)) => {
            "its certificate is signed by an unknown authority; check the kubeconfig's certificate-authority, or give --upstream-ca".into()
        }
        Some(rustls::Error::InvalidMessage(_)) => "it does not speak TLS; write http:// before its address, or use --mode passthrough".into(),
        _ => error.to_string(),
    }
}
