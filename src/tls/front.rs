//! The TLS that clients meet.

use std::sync::Arc;

use tokio_rustls::rustls::server::NoServerSessionStorage;
use tokio_rustls::rustls::sign::{CertifiedKey, SingleCertAndKey};
use tokio_rustls::rustls::{NamedGroup, ServerConfig};

use super::{Authority, Error, Flaw, Identities, PROVIDER};

pub struct Front {
    authority: Authority,
    names: Vec<String>,
    identities: Arc<Identities>,
    /// For h2, for http/1.1 and for no ALPN.
    configs: [Arc<ServerConfig>; 3],
}

impl Front {
    pub fn new(
        authority: Authority,
        names: Vec<String>,
        identities: Arc<Identities>,
    ) -> Result<Self, Error> {
        let key = authority.issue(&names, None)?;
        let config = |alpn| config(key.clone(), &identities, alpn);
        let configs = [
            config(Some("h2"))?,
            config(Some("http/1.1"))?,
            config(None)?,
        ];
        Ok(Self {
            authority,
            names,
            identities,
            configs,
        })
    }

    /// Settings that agree on `alpn`.
    pub fn config(&self, alpn: Option<&str>) -> Arc<ServerConfig> {
        let [h2, http1, none] = &self.configs;
        alpn.map_or(none, |alpn| if alpn == "h2" { h2 } else { http1 })
            .clone()
    }

    pub fn flawed(&self, flaw: Flaw, alpn: Option<&str>) -> Result<Arc<ServerConfig>, Error> {
        config(
            self.authority.issue(&self.names, Some(flaw))?,
            &self.identities,
            alpn,
        )
    }
}

fn config(
    key: Arc<CertifiedKey>,
    identities: &Arc<Identities>,
    alpn: Option<&str>,
) -> Result<Arc<ServerConfig>, Error> {
    // rustls would rank P-384 above the X25519 share that OpenSSL sends, and ask for a second hello.
    let mut provider = (**PROVIDER).clone();
    provider
        .kx_groups
        .retain(|group| group.name() != NamedGroup::secp384r1);
    let mut config = ServerConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()?
        .with_client_cert_verifier(identities.clone())
        .with_cert_resolver(Arc::new(SingleCertAndKey::from(key)));
    config.alpn_protocols = alpn.map(Into::into).into_iter().collect();
    // With no resumption, every client proves its certificate and every handshake looks alike.
    config.session_storage = Arc::new(NoServerSessionStorage {});
    config.send_tls13_tickets = 0;
    Ok(Arc::new(config))
}
