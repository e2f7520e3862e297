//! The sandbox's own certificates, and kubeconfigs that use them.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    Issuer, KeyPair, KeyUsagePurpose,
};
use serde_json::json;
use time::{Duration, OffsetDateTime};

use super::error::Error;
use crate::base::{file, yaml};
use crate::tls;

/// A CA whose key never leaves memory.
pub struct SandboxCa {
    issuer: Issuer<'static, KeyPair>,
    certificate: String,
}

/// A certificate and its key, in PEM.
pub struct KeyAndCertificate {
    certificate: String,
    key: String,
}

impl SandboxCa {
    pub fn generate(name: &str) -> Result<Self, tls::Error> {
        let mut params = params(name, &[])?;
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let key = tls::generate_key()?;
        Ok(Self {
            certificate: params.self_signed(&key)?.pem(),
            issuer: Issuer::new(params, key),
        })
    }

    pub fn certificate(&self) -> &str {
        &self.certificate
    }

    /// A certificate for a server on loopback. It does for a client too, as etcd's JSON gateway dials etcd with it.
    pub fn server(&self, name: &str) -> Result<KeyAndCertificate, tls::Error> {
        let mut params = params(name, &["127.0.0.1", "localhost"])?;
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        self.sign(params, &tls::generate_key()?)
    }

    /// The key is RSA, as kubeadm's is, because fabric8 takes any key in PKCS #8 for an RSA one.
    pub fn admin(&self) -> Result<KeyAndCertificate, tls::Error> {
        let mut params = params("kubefault-admin", &[])?;
        params
            .distinguished_name
            .push(DnType::OrganizationName, "system:masters");
        self.sign(params, &KeyPair::generate_for(&rcgen::PKCS_RSA_SHA256)?)
    }

    pub fn write_kubeconfig(
        &self,
        path: &Path,
        port: u16,
        user: &KeyAndCertificate,
    ) -> Result<(), Error> {
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "sandbox",
            "contexts": [{"name": "sandbox", "context": {"cluster": "sandbox", "user": "admin"}}],
            "clusters": [{"name": "sandbox", "cluster": {
                "server": format!("https://127.0.0.1:{port}"),
                "certificate-authority-data": BASE64_STANDARD.encode(&self.certificate),
            }}],
            "users": [{"name": "admin", "user": {
                "client-certificate-data": BASE64_STANDARD.encode(&user.certificate),
                "client-key-data": BASE64_STANDARD.encode(&user.key),
            }}],
        });
        Ok(file::write_private(path, yaml::to_string(&config))?)
    }

    fn sign(
        &self,
        mut params: CertificateParams,
        key: &KeyPair,
    ) -> Result<KeyAndCertificate, tls::Error> {
        params.is_ca = IsCa::ExplicitNoCa;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params
            .extended_key_usages
            .push(ExtendedKeyUsagePurpose::ClientAuth);
        Ok(KeyAndCertificate {
            certificate: params.signed_by(key, &self.issuer)?.pem(),
            key: key.serialize_pem(),
        })
    }
}

impl KeyAndCertificate {
    /// Writes `NAME.crt` and `NAME.key`.
    pub fn write(&self, folder: &Path, name: &str) -> Result<(), file::Error> {
        file::write(&folder.join(format!("{name}.crt")), &self.certificate)?;
        file::write_private(&folder.join(format!("{name}.key")), &self.key)
    }
}

fn params(common_name: &str, hosts: &[&str]) -> Result<CertificateParams, tls::Error> {
    let hosts: Vec<String> = hosts.iter().map(|host| (*host).to_owned()).collect();
    let mut params = CertificateParams::new(hosts)?;
    params.distinguished_name = DistinguishedName::new();
    params
        .distinguished_name
        .push(DnType::CommonName, common_name);
    params.not_before = OffsetDateTime::now_utc() - Duration::days(1);
    params.not_after = OffsetDateTime::now_utc() + Duration::days(365);
    // Strict verifiers, such as Python 3.13, insist on it.
    params.use_authority_key_identifier_extension = true;
    Ok(params)
}
