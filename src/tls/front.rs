//! The TLS that clients meet.

use std::sync::Arc;

use tokio_rustls::rustls::server::NoServerSessionStorage;
use tokio_rustls::rustls::sign::{CertifiedKey, SingleCertAndKey};
use tokio_rustls::rustls::{NamedGroup, ServerConfig};

use super::authority::{Authority, Flaw};
use super::error::Error;
use super::identity::Identities;
use super::provider::{PROVIDER, Protocol};

/// Our server certificate, in one ready configuration for each protocol.
pub struct Front {
    authority: Authority,
    names: Vec<String>,
    identities: Arc<Identities>,
    http2: Arc<ServerConfig>,
    http1: Arc<ServerConfig>,
    unnamed: Arc<ServerConfig>,
}

impl Front {
    /// Serves under `names`, and accepts the client certificates in `identities`.
    pub fn new(
        authority: Authority,
        names: Vec<String>,
        identities: Arc<Identities>,
    ) -> Result<Self, Error> {
        let key = authority.issue(&names, None)?;
        Ok(Self {
            http2: server_config(&key, &identities, Protocol::Http2)?,
            http1: server_config(&key, &identities, Protocol::Http1)?,
            unnamed: server_config(&key, &identities, Protocol::Unnamed)?,
            authority,
            names,
            identities,
        })
    }

    /// The settings for a handshake that agrees on `protocol`.
    pub fn config(&self, protocol: Protocol) -> Arc<ServerConfig> {
        match protocol {
            Protocol::Http2 => self.http2.clone(),
            Protocol::Http1 => self.http1.clone(),
            Protocol::Unnamed => self.unnamed.clone(),
        }
    }

    /// The same with a new certificate that has `flaw`, for the `bad-cert` fault.
    pub fn flawed_config(
        &self,
        flaw: Flaw,
        protocol: Protocol,
    ) -> Result<Arc<ServerConfig>, Error> {
        let key = self.authority.issue(&self.names, Some(flaw))?;
        server_config(&key, &self.identities, protocol)
    }
}

fn server_config(
    key: &Arc<CertifiedKey>,
    identities: &Arc<Identities>,
    protocol: Protocol,
) -> Result<Arc<ServerConfig>, Error> {
    // rustls would rank P-384 above the X25519 share that OpenSSL sends, and ask for a second hello.
    let mut provider = (**PROVIDER).clone();
    provider
        .kx_groups
        .retain(|group| group.name() != NamedGroup::secp384r1);
    let mut config = ServerConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()?
        .with_client_cert_verifier(identities.clone())
        .with_cert_resolver(Arc::new(SingleCertAndKey::from(key.clone())));
    config.alpn_protocols = Protocol::alpn_list(&[protocol]);
    // With no resumption, every client proves its certificate and every handshake looks alike.
    config.session_storage = Arc::new(NoServerSessionStorage {});
    config.send_tls13_tickets = 0;
    Ok(Arc::new(config))
}
