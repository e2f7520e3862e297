//! The CA that signs what the proxy serves, and those of a sandbox.

use std::ops::Range;
use std::sync::Arc;

use rcgen::ExtendedKeyUsagePurpose::{ClientAuth, ServerAuth};
use rcgen::{
    BasicConstraints, Certificate, CertificateParams, DistinguishedName, DnType, DnValue,
    ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose, PublicKeyData,
};
use time::{Duration, OffsetDateTime};
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;
use tokio_rustls::rustls::sign::CertifiedKey;
use x509_parser::asn1_rs::Tag;

use super::error::Error;
use super::pem::{self, PemPair};
use super::provider::PROVIDER;

const CERTIFICATE: &str = "the CA certificate";
const KEY: &str = "the CA key";

/// Periods of validity, in days from now. A good one begins yesterday, for clocks that are behind.
const VALID: Range<i64> = -1..365;
const EXPIRED: Range<i64> = -366..-1;
const NOT_YET_VALID: Range<i64> = 365..730;
/// The CA's covers all of those, so that a flawed certificate has only the flaw that was asked for.
const CA_VALID: Range<i64> = -400..3650;

pub struct Authority {
    issuer: Issuer<'static, KeyPair>,
    certificate_pem: Vec<u8>,
}

/// A way for a certificate to be wrong, for the `bad-cert` fault.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flaw {
    Expired,
    NotYetValid,
    UnknownCa,
    WrongName,
    /// It comes from a new CA that has the name of the one that the client trusts.
    Rotated,
}

impl Authority {
    pub fn generate() -> Result<Self, Error> {
        Self::named("kubefault CA")
    }

    pub fn named(name: &str) -> Result<Self, Error> {
        Self::with_name(common_name(name))
    }

    pub fn from_pem(certificate_pem: &[u8], key_pem: &[u8]) -> Result<Self, Error> {
        let certificate = pem::certificates(certificate_pem, CERTIFICATE)?.remove(0);
        let key = pem::private_key(key_pem, KEY)?;
        let key = KeyPair::try_from(&key).map_err(|cause| Error::UnsupportedKey {
            what: KEY,
            source: cause.into(),
        })?;
        let parsed = pem::parse_certificate(&certificate, CERTIFICATE)?;
        if parsed.public_key().subject_public_key.data != key.der_bytes() {
            return Err(Error::KeyMismatch { what: KEY });
        }
        if !parsed.is_ca() {
            return Err(Error::NotAuthority);
        }
        // The certificate goes into kubeconfigs. It is encoded afresh in case its file holds the key too.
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

    /// A CA of the same name with a new key. Go compares names byte for byte, so each part keeps
    /// its type of string.
    pub fn successor(&self) -> Result<Self, Error> {
        let certificate = pem::certificates(&self.certificate_pem, CERTIFICATE)?.remove(0);
        let parsed = pem::parse_certificate(&certificate, CERTIFICATE)?;
        let mut name = DistinguishedName::new();
        for part in parsed.subject().iter_attributes() {
            let (Some(oid), Ok(text)) = (part.attr_type().iter(), part.as_str()) else {
                continue;
            };
            let value = match part.attr_value().tag() {
                Tag::PrintableString => DnValue::PrintableString(text.try_into()?),
                Tag::Ia5String => DnValue::Ia5String(text.try_into()?),
                _ => DnValue::Utf8String(text.into()),
            };
            name.push(DnType::from_oid(&oid.collect::<Vec<u64>>()), value);
        }
        Self::with_name(name)
    }

    /// A server certificate for `names`.
    pub fn issue(&self, names: &[String], flaw: Option<Flaw>) -> Result<Arc<CertifiedKey>, Error> {
        match flaw {
            None => self.sign(names, VALID),
            Some(Flaw::Expired) => self.sign(names, EXPIRED),
            Some(Flaw::NotYetValid) => self.sign(names, NOT_YET_VALID),
            Some(Flaw::WrongName) => self.sign(&["wrong-name.invalid".into()], VALID),
            Some(Flaw::UnknownCa) => Self::named("kubefault unknown CA")?.sign(names, VALID),
            Some(Flaw::Rotated) => self.successor()?.sign(names, VALID),
        }
    }

    /// A client certificate, in PEM.
    pub fn issue_to_client(&self, name: &str) -> Result<PemPair, Error> {
        let params = params(common_name(name), &[], VALID)?;
        self.issue_pem(params, &[ClientAuth], &generate_key()?)
    }

    /// A client certificate for a Kubernetes user in a group.
    ///
    /// The key is RSA, as kubeadm's is, because fabric8 takes any key in PKCS #8 for an RSA one.
    pub fn issue_to_user(&self, name: &str, group: &str) -> Result<PemPair, Error> {
        let mut subject = common_name(name);
        subject.push(DnType::OrganizationName, group);
        let key = KeyPair::generate_for(&rcgen::PKCS_RSA_SHA256)?;
        self.issue_pem(params(subject, &[], VALID)?, &[ClientAuth], &key)
    }

    /// A certificate for another program to serve `hosts` with. It does for a client too, as etcd dials itself with it.
    pub fn issue_to_server(&self, name: &str, hosts: &[&str]) -> Result<PemPair, Error> {
        let hosts: Vec<String> = hosts.iter().copied().map(String::from).collect();
        let params = params(common_name(name), &hosts, VALID)?;
        self.issue_pem(params, &[ServerAuth, ClientAuth], &generate_key()?)
    }

    fn issue_pem(
        &self,
        params: CertificateParams,
        purposes: &[ExtendedKeyUsagePurpose],
        key: &KeyPair,
    ) -> Result<PemPair, Error> {
        Ok(PemPair {
            chain: self.certify(params, purposes, key)?.pem().into_bytes(),
            key: key.serialize_pem().into_bytes(),
        })
    }

    fn certify(
        &self,
        mut params: CertificateParams,
        purposes: &[ExtendedKeyUsagePurpose],
        key: &KeyPair,
    ) -> Result<Certificate, Error> {
        params.is_ca = IsCa::ExplicitNoCa;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = purposes.into();
        Ok(params.signed_by(key, &self.issuer)?)
    }

    fn sign(&self, names: &[String], days: Range<i64>) -> Result<Arc<CertifiedKey>, Error> {
        let params = params(common_name("kubefault"), names, days)?;
        let key = generate_key()?;
        let certificate = self.certify(params, &[ServerAuth], &key)?;
        let signer = PROVIDER
            .key_provider
            .load_private_key(PrivatePkcs8KeyDer::from(key.serialize_der()).into())?;
        Ok(Arc::new(CertifiedKey::new(
            vec![certificate.into()],
            signer,
        )))
    }

    fn with_name(name: DistinguishedName) -> Result<Self, Error> {
        let mut params = params(name, &[], CA_VALID)?;
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let key = generate_key()?;
        let certificate_pem = params.self_signed(&key)?.pem().into_bytes();
        Ok(Self {
            issuer: Issuer::new(params, key),
            certificate_pem,
        })
    }
}

fn common_name(text: &str) -> DistinguishedName {
    let mut name = DistinguishedName::new();
    name.push(DnType::CommonName, text);
    name
}

/// A P-256 key, which every client accepts from a server. Go verifies it many times faster than
/// rcgen's default, and an apiserver verifies its client's certificate for each request.
fn generate_key() -> Result<KeyPair, Error> {
    Ok(KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?)
}

fn params(
    subject: DistinguishedName,
    names: &[String],
    days: Range<i64>,
) -> Result<CertificateParams, Error> {
    let mut params = CertificateParams::new(names)?;
    params.distinguished_name = subject;
    params.not_before = OffsetDateTime::now_utc() + Duration::days(days.start);
    params.not_after = OffsetDateTime::now_utc() + Duration::days(days.end);
    // Strict verifiers, such as Python 3.13, insist on it.
    params.use_authority_key_identifier_extension = true;
    Ok(params)
}
