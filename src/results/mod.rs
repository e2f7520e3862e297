//! The results of `explore`: their file, and how they are shown. Nothing here judges a trial.

mod exploration;
mod findings;
pub mod html;
pub mod junit;
mod merge;
mod outcome;
mod specification;
pub mod story;
#[cfg(test)]
mod tests;
mod text;
mod trial;

pub use self::exploration::{Exploration, FORMAT, MARK, StoppedBy};
pub use self::merge::{Error, is_folder_of_a_search};
pub use self::outcome::TrialOutcome;
pub use self::specification::Specification;
pub use self::trial::{TrialFiles, TrialResult, TrialTitle};
