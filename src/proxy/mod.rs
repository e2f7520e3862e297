//! Everything that touches a socket. The side towards the apiserver is the upstream.

mod conn;
mod io;
mod listener;
mod state;
mod upstream;

pub use self::listener::{Control, bind, start};
pub use self::state::Shared;
pub use self::upstream::dial::loopback_exemptions;
pub use self::upstream::{Error as UpstreamError, Upstream};
