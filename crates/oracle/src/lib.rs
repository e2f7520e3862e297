//! Judges a run by comparing the cluster that it leaves with what fault-free runs leave.
//!
//! A [`Ledger`] is fed the cluster's events and gives a snapshot at each checkpoint. The snapshots of
//! a few fault-free runs make a [`Reference`], which learns what is noise. It then tells each
//! [`Difference`] of a faulted run. Nothing here touches a socket or a clock.

mod compare;
mod difference;
mod expectation;
mod flatten;
mod ignore;
mod ledger;
mod names;
mod noise;
mod observation;
mod reference;
mod scope;
mod secrets;
mod state;
#[cfg(test)]
mod tests;
mod text;
mod wording;

pub use compare::troubles;
pub use difference::{Difference, DifferenceKind};
pub use expectation::Pace;
pub use ignore::Ignore;
pub use ledger::{Ledger, StateChange};
pub use observation::{Checkpoint, END, Object, ObjectId, Observation, START, Snapshot};
pub use reference::Reference;
pub use scope::is_state;

use kubefault_text::resource as cluster;

mod base {
    pub use kubefault_text::{self as text, redact};
}
