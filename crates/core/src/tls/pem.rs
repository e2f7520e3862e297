//! PEM files and the certificates in them. This is the only module that names rustls-pemfile.
//!
//! Each `what` names the source in an error, as in "the client key".

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::sign::CertifiedKey;
use x509_parser::prelude::X509Certificate;

use super::error::Error;
use super::provider::PROVIDER;

/// This many bytes make one PEM line of 64 characters.
const BYTES_PER_LINE: usize = 48;

/// A certificate chain and its key.
#[derive(Clone)]
pub struct PemPair {
    pub chain: Vec<u8>,
    pub key: Vec<u8>,
}

impl PemPair {
    pub(super) fn load(&self, what: &'static str) -> Result<CertifiedKey, Error> {
        let chain = certificates(&self.chain, what)?;
        let key = private_key(&self.key, what)?;
        Ok(CertifiedKey::new(
            chain,
            PROVIDER.key_provider.load_private_key(key)?,
        ))
    }
}

/// Reads at least one certificate. As in Go, a block that is damaged is skipped.
pub fn certificates(pem: &[u8], what: &'static str) -> Result<Vec<CertificateDer<'static>>, Error> {
    let mut text = without_bom(pem);
    let found: Vec<_> = rustls_pemfile::certs(&mut text).flatten().collect();
    if found.is_empty() {
        return Err(Error::NoCertificate { what });
    }
    Ok(found)
}

pub fn private_key(pem: &[u8], what: &'static str) -> Result<PrivateKeyDer<'static>, Error> {
    let Ok(Some(key)) = rustls_pemfile::private_key(&mut without_bom(pem)) else {
        return Err(Error::NoKey { what });
    };
    // Go goes by what the key is, whatever its PEM label says.
    Ok(PrivateKeyDer::try_from(key.secret_der().to_vec()).unwrap_or(key))
}

pub fn parse_certificate<'a>(
    der: &'a [u8],
    what: &'static str,
) -> Result<X509Certificate<'a>, Error> {
    match x509_parser::parse_x509_certificate(der) {
        Ok((_, parsed)) => Ok(parsed),
        Err(cause) => Err(Error::BadCertificate {
            what,
            source: cause.into(),
        }),
    }
}

pub fn encode_certificate(der: &[u8]) -> Vec<u8> {
    let mut text = String::from("-----BEGIN CERTIFICATE-----\n");
    for line in der.chunks(BYTES_PER_LINE) {
        BASE64_STANDARD.encode_string(line, &mut text);
        text.push('\n');
    }
    text.push_str("-----END CERTIFICATE-----\n");
    text.into_bytes()
}

fn without_bom(pem: &[u8]) -> &[u8] {
    pem.strip_prefix(b"\xef\xbb\xbf").unwrap_or(pem)
}
