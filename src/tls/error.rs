//! Why a certificate or key cannot be used. Each `&str` names the one that is meant.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0} holds no PEM certificate")]
    NoCertificate(&'static str),
    #[error("{0} holds no unencrypted PEM private key (PKCS#1, PKCS#8 or SEC1)")]
    NoKey(&'static str),
    #[error(
        "{0} is of an unsupported kind; use RSA of 2048 to 8192 bits, P-256, P-384, P-521 or Ed25519"
    )]
    UnsupportedKey(&'static str),
    #[error("{0} does not belong to its certificate")]
    KeyMismatch(&'static str),
    #[error("the CA certificate is not marked as a CA; `kubefault certs` writes one that is")]
    NotAuthority,
    #[error("cannot make a certificate: {0}")]
    Issue(#[from] rcgen::Error),
    #[error("cannot set up TLS: {0}")]
    Setup(#[from] tokio_rustls::rustls::Error),
}
