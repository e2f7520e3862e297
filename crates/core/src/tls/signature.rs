//! Checks that the other side of a handshake holds the key of the certificate that it showed.
//!
//! The checks use the bare public key, because the stock ones cannot parse X.509 version 1, which
//! MicroK8s issues.

use tokio_rustls::rustls::client::danger::HandshakeSignatureValid;
use tokio_rustls::rustls::crypto::verify_tls13_signature_with_raw_key;
use tokio_rustls::rustls::pki_types::{CertificateDer, SubjectPublicKeyInfoDer};
use tokio_rustls::rustls::{self, CertificateError, DigitallySignedStruct, SignatureScheme};
use webpki::RawPublicKeyEntity;

use super::provider::PROVIDER;

pub type SignatureCheck = Result<HandshakeSignatureValid, rustls::Error>;

pub fn supported_schemes() -> Vec<SignatureScheme> {
    PROVIDER
        .signature_verification_algorithms
        .supported_schemes()
}

pub fn check_tls13(
    message: &[u8],
    leaf: &CertificateDer<'_>,
    signed: &DigitallySignedStruct,
) -> SignatureCheck {
    let algorithms = &PROVIDER.signature_verification_algorithms;
    verify_tls13_signature_with_raw_key(message, &public_key(leaf)?, signed, algorithms)
}

pub fn check_tls12(
    message: &[u8],
    leaf: &CertificateDer<'_>,
    signed: &DigitallySignedStruct,
) -> SignatureCheck {
    let key = public_key(leaf)?;
    let key = RawPublicKeyEntity::try_from(&key).map_err(|_| CertificateError::BadEncoding)?;
    // In TLS 1.2 a scheme does not name the curve, so several algorithms may fit it.
    for (scheme, algorithms) in PROVIDER.signature_verification_algorithms.mapping {
        if *scheme != signed.scheme {
            continue;
        }
        for algorithm in *algorithms {
            if key
                .verify_signature(*algorithm, message, signed.signature())
                .is_ok()
            {
                return Ok(HandshakeSignatureValid::assertion());
            }
        }
    }
    Err(CertificateError::BadSignature.into())
}

fn public_key(leaf: &[u8]) -> Result<SubjectPublicKeyInfoDer<'_>, CertificateError> {
    match x509_parser::parse_x509_certificate(leaf) {
        Ok((_, parsed)) => Ok(parsed.tbs_certificate.subject_pki.raw.into()),
        Err(_) => Err(CertificateError::BadEncoding),
    }
}
