//! The CA that signs what the proxy serves.

use std::sync::Arc;

use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    Issuer, KeyPair, KeyUsagePurpose, PublicKeyData,
};
use time::{Duration, OffsetDateTime};
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;
use tokio_rustls::rustls::sign::CertifiedKey;

use super::{Error, PROVIDER, pem};

pub struct Authority {
    issuer: Issuer<'static, KeyPair>,
    certificate_pem: Vec<u8>,
}

/// A way for a certificate to be wrong.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flaw {
    Expired,
    NotYetValid,
    UnknownCa,
    WrongName,
}

impl Authority {
    pub fn generate() -> Result<Self, Error> {
        Self::named("kubefault CA")
    }

    pub fn from_pem(certificate_pem: &[u8], key_pem: &[u8]) -> Result<Self, Error> {
        let certificate = pem::certificates(certificate_pem, "the CA certificate")?.remove(0);
        let key = KeyPair::try_from(&pem::private_key(key_pem, "the CA key")?)
            .map_err(|_| Error::UnsupportedKey("the CA key"))?;
        let (_, parsed) = x509_parser::parse_x509_certificate(&certificate)
            .map_err(|_| Error::NoCertificate("the CA certificate"))?;
        if parsed.public_key().subject_public_key.data != key.der_bytes() {
            return Err(Error::KeyMismatch("the CA key"));
        } else if !parsed.is_ca() {
            return Err(Error::NotAuthority);
        }
        // Encoded afresh, so that a file holding the key too cannot pass it on.
        let certificate_pem = pem::encode_certificate(&certificate);
        Ok(Self {
            issuer: Issuer::from_ca_cert_der(&certificate, key)?,
            certificate_pem,
        })
    }

    pub fn certificate_pem(&self) -> &[u8] {
        &self.certificate_pem
    }

    pub fn key_pem(&self) -> String {
        self.issuer.key().serialize_pem()
    }

    /// A server certificate for `names`.
    pub fn issue(&self, names: &[String], flaw: Option<Flaw>) -> Result<Arc<CertifiedKey>, Error> {
        let (names, days) = match flaw {
            None => (names, (-1, 365)),
            Some(Flaw::Expired) => (names, (-366, -1)),
            Some(Flaw::NotYetValid) => (names, (365, 730)),
            Some(Flaw::WrongName) => (&["wrong-name.invalid".to_owned()][..], (-1, 365)),
            Some(Flaw::UnknownCa) => {
                return Self::named("kubefault unknown CA")?.issue(names, None);
            }
        };
        let mut params = params("kubefault", names, days)?;
        params.is_ca = IsCa::ExplicitNoCa;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let key = KeyPair::generate()?;
        let certificate = params.signed_by(&key, &self.issuer)?;
        let signer = PROVIDER
            .key_provider
            .load_private_key(PrivatePkcs8KeyDer::from(key.serialize_der()).into())?;
        Ok(Arc::new(CertifiedKey::new(
            vec![certificate.into()],
            signer,
        )))
    }

    fn named(name: &str) -> Result<Self, Error> {
        let mut params = params(name, &[], (-400, 3650))?;
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let key = KeyPair::generate()?;
        let certificate_pem = params.self_signed(&key)?.pem().into_bytes();
        Ok(Self {
            issuer: Issuer::new(params, key),
            certificate_pem,
        })
    }
}

fn params(
    common_name: &str,
    names: &[String],
    (from, to): (i64, i64),
) -> Result<CertificateParams, Error> {
    let mut params = CertificateParams::new(names)?;
    params.distinguished_name = DistinguishedName::new();
    params
        .distinguished_name
        .push(DnType::CommonName, common_name);
    params.not_before = OffsetDateTime::now_utc() + Duration::days(from);
    params.not_after = OffsetDateTime::now_utc() + Duration::days(to);
    // Strict verifiers, such as Python 3.13, insist on it.
    params.use_authority_key_identifier_extension = true;
    Ok(params)
}
