//! Running a command again and again: to compare it with itself, to shrink a journal, or to explore.
//!
//! [`trial`] makes runs and returns their [`evidence`]. [`judge`] says what the evidence means, and
//! touches nothing. The [`examiner`] joins the two for [`explore`], [`shrink`] and [`compare`].

mod censor;
pub mod compare;
pub mod evidence;
pub mod examiner;
pub mod explore;
pub mod fingerprint;
pub mod judge;
mod line_times;
pub mod memory;
pub mod output;
pub mod pin;
pub mod plan;
mod progress;
mod reduce;
pub mod repeat;
#[cfg(test)]
mod scripted;
pub mod shrink;
pub mod spec;
pub mod trial;

pub use self::progress::Progress;
