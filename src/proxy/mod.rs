//! Everything that touches a socket. The side towards the apiserver is the upstream.
//!
//! [`start`] spawns the `listener`, which owns the `port` and times each `outage`. It gives every
//! connection to `conn`, which shakes hands and then drives a relay between two `io` peers: the
//! client, and one that `upstream` dials. Other layers steer all this through a [`ProxyHandle`].

#![deny(clippy::wildcard_enum_match_arm)]

mod clock;
mod conn;
mod handle;
mod io;
mod listener;
mod outage;
mod owners;
mod port;
mod state;
mod upstream;

pub use self::handle::{ProxyHandle, start};
pub use self::port::bind;
pub use self::state::Setup;
pub use self::upstream::proxy_env::loopback_exemptions;
pub use self::upstream::{Error as UpstreamError, Upstream};

/// The former name of [`ProxyHandle`].
pub type Control = ProxyHandle;

/// The former shape of [`Setup`].
pub struct Shared {
    pub mode: crate::profile::Mode,
    pub via_connect: bool,
    pub upstream: Upstream,
    pub front: crate::tls::Front,
    pub recorder: crate::fault::Recorder,
    pub own_addresses: Vec<String>,
    pub counts: (),
    pub blackholes: (),
}

impl From<Shared> for Setup {
    fn from(old: Shared) -> Self {
        Self {
            mode: old.mode,
            via_connect: old.via_connect,
            upstream: old.upstream,
            front: old.front,
            recorder: old.recorder,
            own_addresses: old.own_addresses,
        }
    }
}
