//! One run of a command against a proxy of its own.
//!
//! A [`RunSpec`] says what to run. A [`Session`] starts the proxy, has a `Supervisor` run the
//! command, and returns a [`RunOutcome`] for the caller to print. A [`Daemon`] is the same with no command.

mod arguments;
mod daemon;
mod earlier_journal;
mod error;
mod observed;
mod outcome;
mod refusals;
pub mod replay;
mod replicas;
mod rig;
mod rival;
mod script;
mod session;
pub mod signals;
mod spec;
mod supervisor;
mod trial;

pub use self::daemon::{Daemon, DaemonSpec};
pub use self::outcome::{CommandEnd, RunOutcome, status};
pub use self::refusals::refusals;
pub use self::script::adopt_settings;
pub use self::session::Session;
pub use self::spec::{Cluster, FaultSource, LeasedSandbox, RunSpec, TimeLimit, Workload};
pub use self::trial::{TrialReply, TrialRequest};
