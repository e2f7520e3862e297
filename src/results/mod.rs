//! The results of `explore`: their file, and how they are shown. Nothing here judges a trial.

pub mod exhibit;
mod exploration;
mod findings;
pub mod html;
pub mod junit;
mod known;
mod merge;
mod origin;
mod outcome;
mod overview;
mod portable;
mod specification;
pub mod story;
pub mod summary;
#[cfg(test)]
mod tests;
mod text;
mod trial;

pub use self::exploration::{Exploration, FORMAT, MARK, StoppedBy};
#[cfg(test)]
pub use self::known::Standing;
pub use self::known::{KnownFinding, KnownStatus, first_new};
pub use self::merge::{Error, is_folder_of_a_search};
pub use self::origin::Origin;
pub use self::outcome::{NO_EFFECT, TrialOutcome};
pub use self::specification::Specification;
pub use self::trial::{TrialFiles, TrialResult, TrialTitle};
