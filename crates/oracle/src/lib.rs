//! Judges a run by comparing the cluster that it leaves with what fault-free runs leave.
//!
//! A [`Ledger`] is fed the cluster's events and gives a snapshot at each checkpoint. The snapshots of
//! a few fault-free runs make a [`Reference`], which learns what is noise. It then tells each
//! [`Difference`] of a faulted run. Nothing here touches a socket or a clock.

mod compare;
mod departures;
mod difference;
mod expectation;
mod family;
mod fields;
mod flatten;
mod haunting;
mod history;
mod ignore;
mod ignored;
mod irreversible;
mod learner;
mod ledger;
mod lingering;
mod measure;
mod measuring;
mod mismatch;
mod names;
mod noise;
mod object_id;
mod observation;
mod outcome;
mod pairing;
mod places;
mod reference;
mod scope;
mod secrets;
mod state;
mod symptom;
mod template;
#[cfg(test)]
mod tests;
mod text;
mod times;
mod wording;

pub use compare::troubles;
pub use difference::{Difference, DifferenceKind};
pub use expectation::Pace;
pub use family::name_family;
pub use fields::{Aspect, Field, FieldMap, Fields};
pub use history::{Change, Event};
pub use ignore::Ignore;
pub use ledger::{Ledger, StateChange};
pub use measure::{CreatedSo, Measure, Way};
pub use object_id::ObjectId;
pub use observation::{Breach, Checkpoint, END, Object, Observation, START, Snapshot, StepEnd};
pub use outcome::is_edit_without_effect;
pub use reference::Reference;
pub use scope::is_state;
pub use secrets::{HIDDEN, Secrets};
pub use symptom::{CrashExit, ObjectPattern, Symptom};
