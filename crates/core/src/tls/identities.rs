//! Client certificates. A key is used upstream only for a client that proved it holds the same one.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, PoisonError, RwLock};

use tokio_rustls::rustls::pki_types::{CertificateDer, UnixTime};
use tokio_rustls::rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use tokio_rustls::rustls::{
    self, CertificateError, DigitallySignedStruct, DistinguishedName, SignatureScheme,
};

use super::error::Error;
use super::identity::{CERTIFICATE, Identity};
use super::pem;
use super::signature::{self, SignatureCheck};
use super::trust::Trust;
use super::voucher::Voucher;
use crate::base::file;

/// An exec plugin may mint a certificate for each kubectl call, so the oldest are forgotten.
const MAX_IDENTITIES: usize = 1024;
/// The size limit of a certificate or key file that is read again.
const FILE_LIMIT_MIB: u64 = 16;

/// The certificates whose keys we hold. A client that shows any other is refused, unless
/// there is a [`Voucher`].
pub struct Identities {
    trust: Arc<Trust>,
    anonymous: Arc<Identity>,
    /// The newest first.
    known: RwLock<VecDeque<Arc<Identity>>>,
    /// Where a renewed certificate may have appeared.
    renewable: Option<CertificateFiles>,
    voucher: Option<Voucher>,
}

/// The PEM files of a certificate chain and its key.
#[derive(Clone, Debug)]
pub struct CertificateFiles {
    pub chain: PathBuf,
    pub key: PathBuf,
}

impl Identities {
    pub fn new(trust: Arc<Trust>) -> Result<Self, Error> {
        let anonymous = Identity {
            certificate: Vec::new().into(),
            common_name: None,
            upstream: trust.client_config(None)?,
            attestation: None,
        };
        Ok(Self {
            trust,
            anonymous: Arc::new(anonymous),
            known: RwLock::default(),
            renewable: None,
            voucher: None,
        })
    }

    /// Takes any certificate, and has `voucher` say who its client is.
    pub fn vouched_for_by(voucher: Voucher) -> Result<Self, Error> {
        let mut identities = Self::new(voucher.trust())?;
        identities.voucher = Some(voucher);
        Ok(identities)
    }

    /// Has `files` read again whenever a client shows a certificate that is not known.
    pub fn follow(&mut self, files: CertificateFiles) {
        self.renewable = Some(files);
    }

    /// Adds a certificate chain and its key, both in PEM.
    pub fn learn(&self, chain_pem: &[u8], key_pem: &[u8]) -> Result<(), Error> {
        let chain = pem::certificates(chain_pem, CERTIFICATE)?;
        if self.find(&chain[0]).is_some() {
            return Ok(());
        }
        self.remember(Identity::new(chain, key_pem, &self.trust)?);
        Ok(())
    }

    /// The identity of a client with no certificate.
    pub fn anonymous(&self) -> Arc<Identity> {
        self.anonymous.clone()
    }

    /// The identity that was learned last, or the anonymous one.
    pub fn newest(&self) -> Arc<Identity> {
        let known = self.known.read().unwrap_or_else(PoisonError::into_inner);
        known.front().unwrap_or(&self.anonymous).clone()
    }

    pub fn find(&self, certificate: &[u8]) -> Option<Arc<Identity>> {
        let known = self.known.read().unwrap_or_else(PoisonError::into_inner);
        known
            .iter()
            .find(|identity| *identity.certificate == *certificate)
            .cloned()
    }

    fn remember(&self, identity: Identity) {
        let mut known = self.known.write().unwrap_or_else(PoisonError::into_inner);
        known.retain(|other| other.certificate != identity.certificate);
        known.truncate(MAX_IDENTITIES - 1);
        known.push_front(Arc::new(identity));
    }

    fn learn_renewal(&self) -> Result<(), Error> {
        let Some(files) = &self.renewable else {
            return Ok(());
        };
        let chain = file::read(&files.chain, FILE_LIMIT_MIB)?;
        let key = file::read(&files.key, FILE_LIMIT_MIB)?;
        self.learn(&chain, &key)
    }
}

/// rustls wants its verifiers to be `Debug`. This one shows nothing of what it holds.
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

    /// Dates and issuer are for the upstream to judge, or for the voucher in its place.
    fn verify_client_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<ClientCertVerified, rustls::Error> {
        if let Some(voucher) = &self.voucher {
            self.remember(voucher.identify(leaf, intermediates, now));
        }
        if self.find(leaf).is_none()
            && let Err(cause) = self.learn_renewal()
        {
            tracing::warn!("cannot reload the kubeconfig's client certificate: {cause}");
        }
        match self.find(leaf) {
            Some(_) => Ok(ClientCertVerified::assertion()),
            None => Err(CertificateError::UnknownIssuer.into()),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> SignatureCheck {
        signature::check_tls12(message, leaf, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> SignatureCheck {
        signature::check_tls13(message, leaf, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        signature::supported_schemes()
    }
}
