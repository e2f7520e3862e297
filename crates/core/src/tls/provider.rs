//! What both sides' handshakes have in common: the cryptography and the protocol names.

use std::sync::{Arc, LazyLock};

use tokio_rustls::rustls::crypto::aws_lc_rs::kx_group::{
    SECP256R1, SECP384R1, X25519, X25519MLKEM768,
};
use tokio_rustls::rustls::crypto::{CryptoProvider, aws_lc_rs};

/// rustls's defaults, with the key exchanges in Go's order.
pub static PROVIDER: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| {
    Arc::new(CryptoProvider {
        kx_groups: vec![X25519MLKEM768, X25519, SECP256R1, SECP384R1],
        ..aws_lc_rs::default_provider()
    })
});

/// What a handshake agrees to speak.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protocol {
    Http2,
    Http1,
    /// Nothing is named in the handshake. In practice HTTP/1.1 follows.
    Unnamed,
}

impl Protocol {
    /// Its name in the ALPN extension.
    pub fn alpn(self) -> Option<&'static [u8]> {
        match self {
            Self::Http2 => Some(b"h2"),
            Self::Http1 => Some(b"http/1.1"),
            Self::Unnamed => None,
        }
    }

    /// The names of `protocols`, as rustls takes them.
    pub fn alpn_list(protocols: &[Self]) -> Vec<Vec<u8>> {
        let names = protocols.iter().filter_map(|protocol| protocol.alpn());
        names.map(<[u8]>::to_vec).collect()
    }
}
