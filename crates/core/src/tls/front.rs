//! The TLS that clients meet.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use tokio_rustls::rustls::server::NoServerSessionStorage;
use tokio_rustls::rustls::sign::{CertifiedKey, SingleCertAndKey};
use tokio_rustls::rustls::{NamedGroup, ServerConfig};

use super::authority::{Authority, Flaw};
use super::error::Error;
use super::identities::Identities;
use super::pem::PemPair;
use super::provider::{PROVIDER, Protocol};
use crate::base::{file, lock};

/// Is given the certificate of a new CA in PEM, to put in the files that clients read.
pub type RotationHook = Box<dyn Fn(&[u8]) -> Result<(), file::Error> + Send + Sync>;

pub struct Front {
    names: Vec<String>,
    identities: Arc<Identities>,
    served: Mutex<ServedCertificate>,
    has_rotated: AtomicBool,
    on_rotation: Option<RotationHook>,
}

/// Our server certificate, in one ready configuration for each protocol, and the CA that signed it.
struct ServedCertificate {
    authority: Authority,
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
        let served = ServedCertificate::new(authority, &names, &identities)?;
        Ok(Self::serving(served, names, identities))
    }

    /// Serves another server's own certificate. Only the flawed ones are issued for `names`.
    pub fn in_place_of(
        server: &PemPair,
        names: Vec<String>,
        identities: Arc<Identities>,
    ) -> Result<Self, Error> {
        let key = Arc::new(server.load("the server's certificate or key")?);
        let served = ServedCertificate::with_key(&key, Authority::generate()?, &identities)?;
        Ok(Self::serving(served, names, identities))
    }

    fn serving(served: ServedCertificate, names: Vec<String>, identities: Arc<Identities>) -> Self {
        Self {
            served: Mutex::new(served),
            names,
            identities,
            has_rotated: AtomicBool::new(false),
            on_rotation: None,
        }
    }

    pub fn on_rotation(&mut self, hook: RotationHook) {
        self.on_rotation = Some(hook);
    }

    /// The settings for a handshake that agrees on `protocol`.
    pub fn config(&self, protocol: Protocol) -> Arc<ServerConfig> {
        let served = lock(&self.served);
        match protocol {
            Protocol::Http2 => served.http2.clone(),
            Protocol::Http1 => served.http1.clone(),
            Protocol::Unnamed => served.unnamed.clone(),
        }
    }

    /// The same with a new certificate that has `flaw`, for the `bad-cert` fault. A rotated CA stays
    /// for all later handshakes.
    pub fn flawed_config(
        &self,
        flaw: Flaw,
        protocol: Protocol,
    ) -> Result<Arc<ServerConfig>, Error> {
        if flaw == Flaw::Rotated {
            self.rotate()?;
            return Ok(self.config(protocol));
        }
        let key = lock(&self.served)
            .authority
            .issue(&self.names, Some(flaw))?;
        server_config(&key, &self.identities, protocol)
    }

    /// Whether clients may trust a CA that is no longer ours.
    pub fn has_rotated(&self) -> bool {
        self.has_rotated.load(Ordering::Relaxed)
    }

    /// The lock is held throughout, so that no client meets the new CA before the files hold it.
    fn rotate(&self) -> Result<(), Error> {
        let mut served = lock(&self.served);
        let authority = served.authority.successor()?;
        *served = ServedCertificate::new(authority, &self.names, &self.identities)?;
        self.has_rotated.store(true, Ordering::Relaxed);
        if let Some(hook) = &self.on_rotation {
            hook(served.authority.certificate_pem())?;
        }
        Ok(())
    }
}

impl ServedCertificate {
    fn new(
        authority: Authority,
        names: &[String],
        identities: &Arc<Identities>,
    ) -> Result<Self, Error> {
        let key = authority.issue(names, None)?;
        Self::with_key(&key, authority, identities)
    }

    fn with_key(
        key: &Arc<CertifiedKey>,
        authority: Authority,
        identities: &Arc<Identities>,
    ) -> Result<Self, Error> {
        Ok(Self {
            http2: server_config(key, identities, Protocol::Http2)?,
            http1: server_config(key, identities, Protocol::Http1)?,
            unnamed: server_config(key, identities, Protocol::Unnamed)?,
            authority,
        })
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
