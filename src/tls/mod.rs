//! Certificates and TLS settings for both sides of the proxy.

mod authority;
mod front;
mod identity;
mod pem;
mod verify;

use std::sync::{Arc, LazyLock};

use tokio_rustls::rustls::crypto::aws_lc_rs::kx_group::{
    SECP256R1, SECP384R1, X25519, X25519MLKEM768,
};
use tokio_rustls::rustls::crypto::{CryptoProvider, aws_lc_rs};

pub use self::authority::{Authority, Flaw};
pub use self::front::Front;
pub use self::identity::{Identities, Identity};
pub use self::verify::Trust;

/// Key exchanges in Go's order.
static PROVIDER: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| {
    let kx_groups = vec![X25519MLKEM768, X25519, SECP256R1, SECP384R1];
    Arc::new(CryptoProvider {
        kx_groups,
        ..aws_lc_rs::default_provider()
    })
});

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
