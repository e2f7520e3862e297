//! Judges a run by comparing the cluster that it leaves with what fault-free runs leave.

mod difference;
mod ignore;
mod observation;
mod text;

pub use difference::{Difference, DifferenceKind};
pub use ignore::Ignore;
pub use observation::{Checkpoint, END, ObjectId, Observation, Snapshot};
