//! What faults do. Every stage, in every protocol, runs its rules through a [`Gate`].

mod backlog;
pub mod patch;
mod context;
mod watch;
mod gate;
mod gzip;
pub mod handshake;
mod recorder;
pub mod stale;
pub mod status;

pub use self::backlog::Backlog;
#[cfg(any(test, fuzzing))]
pub use self::context::Fixture;
pub use self::context::{Caller, ConnContext, Counter};
pub use self::watch::Watch;
pub use self::gate::{Gate, Step, earliest};
pub use self::recorder::{Firing, Recorder};

/// The most of one event or body that is held in order to edit it.
pub const MAX_EDITED: usize = 16 << 20;
