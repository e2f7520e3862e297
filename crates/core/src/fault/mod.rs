//! What faults do. Every stage, in every protocol, runs its rules through a [`Gate`].

// A new fault must fail to compile wherever it needs handling.
#![deny(clippy::wildcard_enum_match_arm)]

mod activity;
mod applies;
mod backlog;
pub mod behind;
mod budget;
mod buffer;
mod commons;
pub mod conflict;
mod context;
pub mod corrupt;
mod cue;
mod gate;
pub mod gzip;
pub mod handshake;
mod history;
mod hold;
pub mod patch;
mod recent;
mod recorder;
pub mod respond;
mod revoke;
pub mod secrets;
pub mod sightings;
pub mod stale;
pub mod status;
mod watch;

pub use self::activity::{Activity, ActivityMeter, OpenRequest, Stored};
pub use self::applies::{ResponseTraits, applies};
pub use self::backlog::{Arrivals, Backlog};
pub use self::budget::{Budget, BudgetShare};
pub use self::buffer::BalancerBuffer;
pub use self::commons::{Commons, GATHERED_MIB, KillHook, UPLOADS_MIB};
#[cfg(any(test, fuzzing))]
pub use self::context::Fixture;
pub use self::context::{Caller, ConnContext, Counter};
pub use self::cue::{Cue, Cues};
pub use self::gate::{Gate, GateStep, earliest};
pub use self::history::VersionEvidence;
pub use self::recorder::{Firing, Recorder};
pub use self::watch::Watch;

/// The most of one event or body that is held in order to edit it, in MiB. Go clients accept no
/// larger watch event.
pub const MAX_EDITED_MIB: usize = 16;
pub const MAX_EDITED: usize = MAX_EDITED_MIB << 20;
