//! What the client did about each fault, judged from the journal alone.
//!
//! `judge` reaches the verdicts and [`Report`] gathers them. `text`, `html` and `junit` present it.

mod expect;
pub mod html;
mod judge;
pub mod junit;
pub mod narration;
mod run;
pub mod strict;
#[cfg(test)]
mod tests;
pub mod text;
mod traffic;
mod verdict;
mod wording;

pub use self::run::Report;
pub use self::verdict::{Outcome, Verdict};
