//! Why a certificate or a key cannot be used.

use tokio_rustls::rustls;
use x509_parser::error::X509Error;

use crate::base::file;

/// Each `what` names the certificate or key, as in "the client key".
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{what} holds no PEM certificate")]
    NoCertificate { what: &'static str },
    #[error("{what} is not a valid X.509 certificate: {source}")]
    BadCertificate {
        what: &'static str,
        source: X509Error,
    },
    /// The parser's own error is left out, because it may quote a line of the key.
    #[error("{what} holds no unencrypted PEM private key (PKCS#1, PKCS#8 or SEC1)")]
    NoKey { what: &'static str },
    #[error(
        "{what} is of an unsupported kind; use RSA of 2048 to 8192 bits, P-256, P-384, P-521 or Ed25519"
    )]
    UnsupportedKey {
        what: &'static str,
        source: Box<dyn std::error::Error + Send + Sync>,
    },
    #[error("{what} does not belong to its certificate")]
    KeyMismatch { what: &'static str },
    #[error("the CA certificate is not marked as a CA; `kubefault certs` writes one that is")]
    NotAuthority,
    #[error(transparent)]
    File(#[from] file::Error),
    #[error("cannot make a certificate: {0}")]
    Issue(#[from] rcgen::Error),
    #[error("cannot set up TLS: {0}")]
    Setup(#[from] rustls::Error),
}
