//! Everything that touches a socket. The side towards the apiserver is the upstream.
//!
//! [`start`] spawns the `listener`, which owns the `port` and times each `outage`. It gives every
//! connection to `conn`, which shakes hands and then drives a relay between two `io` peers: the
//! client, and one that `upstream` dials. Other layers steer all this through a [`ProxyHandle`].

#![deny(clippy::wildcard_enum_match_arm)]

mod alarm;
mod clock;
mod conn;
mod follower;
mod handle;
mod io;
mod listener;
mod outage;
mod owners;
mod port;
mod rival;
mod state;
mod upstream;

pub use self::follower::FollowerSetup;
pub use self::handle::{ProxyHandle, start};
pub use self::port::bind;
pub use self::state::Setup;
pub use self::upstream::proxy_env::loopback_exemptions;
pub use self::upstream::{Error as UpstreamError, FetchError, Upstream};
