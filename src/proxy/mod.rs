//! Moves bytes and names the stages. The side towards the apiserver is the upstream.
//!
//! `listener` accepts, `greeting` takes a connection through its handshakes, and `pump` drives a
//! relay (`raw`, `http1` or `http2`), which touches no socket.

mod connection;
#[cfg(any(test, fuzzing))]
mod conversation;
mod exchange;
mod greeting;
mod http1;
mod http2;
mod listener;
mod outbound;
mod peer;
mod pump;
mod raw;
mod relay;
mod splice;
mod state;
mod upstream;

#[cfg(any(test, fuzzing))]
pub use self::conversation::converse;
pub use self::listener::{Control, bind, start};
pub use self::outbound::loopback_exemptions;
pub use self::state::{Shared, Switch};
pub use self::upstream::{Error as UpstreamError, Upstream};
