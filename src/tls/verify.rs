//! Verifies a server as Go does. Stock rustls refuses some certificates that kubectl accepts.

use std::sync::Arc;

use tokio_rustls::rustls::client::WebPkiServerVerifier;
use tokio_rustls::rustls::client::danger::{
    HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier,
};
use tokio_rustls::rustls::pki_types::{
    CertificateDer, ServerName, SubjectPublicKeyInfoDer, UnixTime,
};
use tokio_rustls::rustls::server::ParsedCertificate;
use tokio_rustls::rustls::sign::{CertifiedKey, SingleCertAndKey};
use tokio_rustls::rustls::{
    self, CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};
use x509_parser::prelude::X509Certificate;

use super::{Error, PROVIDER, pem};

/// Which servers to believe.
#[derive(Debug)]
pub enum Trust {
    Anyone,
    Roots {
        listed: Vec<CertificateDer<'static>>,
        chains: Option<Arc<WebPkiServerVerifier>>,
    },
}

impl Trust {
    /// Trusts the certificates in `ca`, or else the system's.
    pub fn new(ca: Option<&[u8]>, insecure: bool) -> Result<Arc<Self>, Error> {
        let listed = match ca {
            _ if insecure => return Ok(Arc::new(Self::Anyone)),
            Some(ca) => pem::certificates(ca, "the upstream's certificate authority")?,
            None => rustls_native_certs::load_native_certs().certs,
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(listed.iter().cloned());
        let chains = WebPkiServerVerifier::builder_with_provider(roots.into(), PROVIDER.clone())
            .build()
            .ok();
        Ok(Arc::new(Self::Roots { listed, chains }))
    }

    pub fn nobody() -> Arc<Self> {
        Arc::new(Self::Roots {
            listed: Vec::new(),
            chains: None,
        })
    }

    /// Each configuration has its own session cache, so no session passes between identities.
    pub fn client_config(
        self: &Arc<Self>,
        identity: Option<CertifiedKey>,
    ) -> Result<Arc<ClientConfig>, Error> {
        let builder = ClientConfig::builder_with_provider(PROVIDER.clone())
            .with_safe_default_protocol_versions()?;
        let builder = builder
            .dangerous()
            .with_custom_certificate_verifier(self.clone());
        Ok(Arc::new(match identity {
            Some(key) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(key))),
            None => builder.with_no_client_auth(),
        }))
    }
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let Self::Roots { listed, chains } = self else {
            return Ok(ServerCertVerified::assertion());
        };
        if !listed.contains(leaf) {
            let chains = chains.as_ref().ok_or(CertificateError::UnknownIssuer)?;
            return chains.verify_server_cert(leaf, intermediates, name, ocsp, now);
        }
        // A certificate that is itself trusted needs no chain, only its name and dates.
        rustls::client::verify_server_name(&ParsedCertificate::try_from(leaf)?, name)?;
        let validity = parse(leaf)?.validity().clone();
        match now.as_secs() as i64 {
            now if now < validity.not_before.timestamp() => {
                Err(CertificateError::NotValidYet.into())
            }
            now if now > validity.not_after.timestamp() => Err(CertificateError::Expired.into()),
            _ => Ok(ServerCertVerified::assertion()),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Verdict {
        tls12_signature(message, leaf, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Verdict {
        tls13_signature(message, leaf, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        PROVIDER
            .signature_verification_algorithms
            .supported_schemes()
    }
}

pub(super) type Verdict = Result<HandshakeSignatureValid, rustls::Error>;

/// Checks by the bare key, since the stock check cannot parse X.509 v1, which MicroK8s issues.
pub(super) fn tls13_signature(
    message: &[u8],
    leaf: &CertificateDer<'_>,
    signed: &DigitallySignedStruct,
) -> Verdict {
    let algorithms = &PROVIDER.signature_verification_algorithms;
    rustls::crypto::verify_tls13_signature_with_raw_key(
        message,
        &public_key(leaf)?,
        signed,
        algorithms,
    )
}

pub(super) fn tls12_signature(
    message: &[u8],
    leaf: &CertificateDer<'_>,
    signed: &DigitallySignedStruct,
) -> Verdict {
    let key = public_key(leaf)?;
    let key =
        webpki::RawPublicKeyEntity::try_from(&key).map_err(|_| CertificateError::BadEncoding)?;
    let mapping = PROVIDER.signature_verification_algorithms.mapping;
    let mut candidates = mapping
        .iter()
        .filter(|entry| entry.0 == signed.scheme)
        .flat_map(|entry| entry.1);
    match candidates.any(|algorithm| {
        key.verify_signature(*algorithm, message, signed.signature())
            .is_ok()
    }) {
        true => Ok(HandshakeSignatureValid::assertion()),
        false => Err(CertificateError::BadSignature.into()),
    }
}

pub(super) fn parse(der: &[u8]) -> Result<X509Certificate<'_>, CertificateError> {
    x509_parser::parse_x509_certificate(der)
        .map(|parsed| parsed.1)
        .map_err(|_| CertificateError::BadEncoding)
}

fn public_key(leaf: &[u8]) -> Result<SubjectPublicKeyInfoDer<'_>, CertificateError> {
    Ok(parse(leaf)?.tbs_certificate.subject_pki.raw.into())
}
