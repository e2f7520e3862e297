//! Where in an exchange a fault strikes, and how much of it the proxy can see.

use serde::{Deserialize, Serialize};

/// The stages, in the order that traffic meets them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Listen,
    Tunnel,
    Handshake,
    Connection,
    Request,
    Response,
    Stream,
    Event,
}

impl Stage {
    pub const ALL: [(&str, Self); 8] = [
        ("listen", Self::Listen),
        ("tunnel", Self::Tunnel),
        ("handshake", Self::Handshake),
        ("connection", Self::Connection),
        ("request", Self::Request),
        ("response", Self::Response),
        ("stream", Self::Stream),
        ("event", Self::Event),
    ];

    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].0
    }

    /// Whether it goes on for a time, so that `after` can choose a point in it.
    pub fn lasts(self) -> bool {
        matches!(self, Self::Connection | Self::Stream)
    }
}

/// How the proxy treats TLS.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Mode {
    /// Decrypt, so that rules can see requests.
    #[default]
    Terminate,
    /// Change no byte; rules see only connections.
    Passthrough,
}

impl Mode {
    pub(crate) const ALL: [(&str, Self); 2] = [
        ("terminate", Self::Terminate),
        ("passthrough", Self::Passthrough),
    ];

    #[doc(hidden)]
    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].0
    }
}
