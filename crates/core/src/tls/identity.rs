//! Who one client is to the upstream.

use std::sync::Arc;

use tokio_rustls::rustls::ClientConfig;
use tokio_rustls::rustls::pki_types::CertificateDer;
use tokio_rustls::rustls::sign::CertifiedKey;

use super::error::Error;
use super::pem;
use super::provider::PROVIDER;
use super::trust::Trust;
use crate::wire::head::Head;

pub(super) const CERTIFICATE: &str = "the client certificate";
const KEY: &str = "the client key";

pub struct Identity {
    /// Empty for a client with no certificate.
    pub certificate: CertificateDer<'static>,
    pub common_name: Option<String>,
    /// The settings for a handshake with the upstream as this client.
    pub upstream: Arc<ClientConfig>,
    /// Set if that handshake shows a voucher's certificate in place of the client's.
    pub attestation: Option<Attestation>,
}

/// The headers that say who a client is.
#[cfg_attr(test, derive(Default))]
pub struct Attestation {
    pub(super) headers: Vec<(String, String)>,
    pub(super) believed_prefixes: Vec<String>,
}

impl Identity {
    /// `chain` must not be empty.
    pub(super) fn new(
        chain: Vec<CertificateDer<'static>>,
        key_pem: &[u8],
        trust: &Arc<Trust>,
    ) -> Result<Self, Error> {
        let key = pem::private_key(key_pem, KEY)?;
        let key = PROVIDER.key_provider.load_private_key(key);
        let key = key.map_err(|cause| Error::UnsupportedKey {
            what: KEY,
            source: cause.into(),
        })?;
        let certificate = chain[0].clone();
        let parsed = pem::parse_certificate(&certificate, CERTIFICATE)?;
        if let Some(public) = key.public_key()
            && public.as_ref() != parsed.public_key().raw
        {
            return Err(Error::KeyMismatch { what: KEY });
        }
        let common_name = parsed
            .subject()
            .iter_common_name()
            .find_map(|name| name.as_str().ok())
            .map(str::to_owned);
        Ok(Self {
            certificate,
            common_name,
            upstream: trust.client_config(Some(CertifiedKey::new(chain, key)))?,
            attestation: None,
        })
    }
}

impl Attestation {
    /// The server would believe the client's own headers of these names too, so those are removed.
    pub fn put_in(&self, request: &mut Head) {
        for prefix in &self.believed_prefixes {
            request.remove_with_prefix(prefix);
        }
        for (name, value) in &self.headers {
            request.push(name, value);
        }
    }
}
