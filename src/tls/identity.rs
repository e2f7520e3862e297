//! Client certificates. A key is used upstream only for a client that proved it holds the same one.

use std::collections::VecDeque;
use std::sync::{Arc, PoisonError, RwLock};

use tokio_rustls::rustls::pki_types::{CertificateDer, UnixTime};
use tokio_rustls::rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use tokio_rustls::rustls::sign::CertifiedKey;
use tokio_rustls::rustls::{
    self, CertificateError, ClientConfig, DigitallySignedStruct, DistinguishedName, SignatureScheme,
};

use super::verify::{self, Trust, Verdict};
use super::{Error, PROVIDER, pem};

/// An exec plugin may mint a certificate for each kubectl call; the oldest are forgotten.
const MAX_IDENTITIES: usize = 1024;

/// Who a client is to the upstream.
pub struct Identity {
    /// Empty for a client with no certificate.
    pub certificate: CertificateDer<'static>,
    pub common_name: Option<String>,
    pub upstream: Arc<ClientConfig>,
}

pub struct Identities {
    trust: Arc<Trust>,
    anonymous: Arc<Identity>,
    known: RwLock<VecDeque<Arc<Identity>>>,
}

impl Identities {
    pub fn new(trust: Arc<Trust>) -> Result<Self, Error> {
        let anonymous = Identity {
            certificate: Vec::new().into(),
            common_name: None,
            upstream: trust.client_config(None)?,
        };
        Ok(Self {
            trust,
            anonymous: Arc::new(anonymous),
            known: RwLock::default(),
        })
    }

    pub fn learn(&self, chain_pem: &[u8], key_pem: &[u8]) -> Result<(), Error> {
        const KEY: &str = "the client key";
        let chain = pem::certificates(chain_pem, "the client certificate")?;
        let certificate = chain[0].clone();
        if self.find(&certificate).is_some() {
            return Ok(());
        }
        let key = PROVIDER
            .key_provider
            .load_private_key(pem::private_key(key_pem, KEY)?)
            .map_err(|_| Error::UnsupportedKey(KEY))?;
        let parsed = verify::parse(&certificate)
            .map_err(|_| Error::NoCertificate("the client certificate"))?;
        if key
            .public_key()
            .is_some_and(|public| public.as_ref() != parsed.public_key().raw)
        {
            return Err(Error::KeyMismatch(KEY));
        }
        let common_name = parsed
            .subject()
            .iter_common_name()
            .find_map(|name| Some(name.as_str().ok()?.to_owned()));
        let upstream = self
            .trust
            .client_config(Some(CertifiedKey::new(chain, key)))?;
        let mut known = self.known.write().unwrap_or_else(PoisonError::into_inner);
        known.truncate(MAX_IDENTITIES - 1);
        known.push_front(Arc::new(Identity {
            certificate,
            common_name,
            upstream,
        }));
        Ok(())
    }

    pub fn anonymous(&self) -> Arc<Identity> {
        self.anonymous.clone()
    }

    pub fn find(&self, certificate: &[u8]) -> Option<Arc<Identity>> {
        let known = self.known.read().unwrap_or_else(PoisonError::into_inner);
        known
            .iter()
            .find(|identity| *identity.certificate == *certificate)
            .cloned()
    }
}

impl std::fmt::Debug for Identities {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("Identities")
    }
}

impl ClientCertVerifier for Identities {
    fn client_auth_mandatory(&self) -> bool {
        false
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    /// Dates and issuer are for the upstream to judge.
    fn verify_client_cert(
        &self,
        leaf: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: UnixTime,
    ) -> Result<ClientCertVerified, rustls::Error> {
        self.find(leaf)
            .map(|_| ClientCertVerified::assertion())
            .ok_or(CertificateError::UnknownIssuer.into())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Verdict {
        verify::tls12_signature(message, leaf, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Verdict {
        verify::tls13_signature(message, leaf, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        PROVIDER
            .signature_verification_algorithms
            .supported_schemes()
    }
}
