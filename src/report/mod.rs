//! What the client did about each fault, judged from the journal alone, and what `explore` found.
//!
//! `judge` reaches the verdicts and [`Report`] gathers them. `text`, `html` and `junit` present a
//! report or an [`exploration::Exploration`].

mod expect;
pub mod exploration;
pub mod html;
mod judge;
pub mod junit;
mod narration;
mod run;
pub mod story;
mod strict;
#[cfg(test)]
mod tests;
pub mod text;
mod traffic;
mod verdict;
mod wording;

pub use self::run::Report;
pub use self::verdict::{Outcome, Verdict};
