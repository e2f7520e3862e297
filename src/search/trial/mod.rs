//! Makes runs of the command under test, and returns what happened in them. Nothing here judges.

mod clusters;
pub mod diagnosis;
mod interface;
mod launcher;
mod runner;

pub use self::interface::{Faults, Freshness, Interrupted, Recording, Rerun, TrialSpec, Trials};
pub use self::runner::Runner;
