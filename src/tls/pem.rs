//! PEM files. The only module that names rustls-pemfile.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::Error;

/// At least one certificate. `what` names the source in an error.
pub fn certificates(pem: &[u8], what: &'static str) -> Result<Vec<CertificateDer<'static>>, Error> {
    let found: Vec<_> = rustls_pemfile::certs(&mut without_bom(pem))
        .filter_map(Result::ok)
        .collect();
    if found.is_empty() {
        Err(Error::NoCertificate(what))
    } else {
        Ok(found)
    }
}

pub fn private_key(pem: &[u8], what: &'static str) -> Result<PrivateKeyDer<'static>, Error> {
    rustls_pemfile::private_key(&mut without_bom(pem))
        .ok()
        .flatten()
        .ok_or(Error::NoKey(what))
}

fn without_bom(pem: &[u8]) -> &[u8] {
    pem.strip_prefix(b"\xef\xbb\xbf").unwrap_or(pem)
}

pub fn encode_certificate(der: &[u8]) -> Vec<u8> {
    let lines: String = der
        .chunks(48)
        .map(|line| BASE64_STANDARD.encode(line) + "\n")
        .collect();
    format!("-----BEGIN CERTIFICATE-----\n{lines}-----END CERTIFICATE-----\n").into_bytes()
}
