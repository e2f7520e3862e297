//! Says what a run's evidence means. `explore`, `shrink`, `run --compare` and `report` all ask [`judge`].

#![deny(clippy::disallowed_types, clippy::disallowed_methods)]

mod finding;
mod focus;
mod standard;
mod storm;
mod symptom;
#[cfg(test)]
mod tests;
mod verdict;

pub use self::finding::{Aim, finding_id};
pub use self::standard::Standard;
pub use self::symptom::Symptom;
pub use self::verdict::{Judgement, judge};
