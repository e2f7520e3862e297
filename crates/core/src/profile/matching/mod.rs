//! The `match` of a rule, which says what traffic the rule is about.

mod catalog;
mod doubts;
mod field;
mod fingerprint;
mod matcher;
mod pattern;
mod reader;
mod resource;
mod steps;
mod subject;
#[cfg(test)]
mod tests;

pub use self::doubts::doubts;
pub use self::field::Field;
pub use self::fingerprint::{Fingerprint, Prefilter};
use kubefault_text::glob;

pub use self::glob::Glob;
pub use self::matcher::Match;
pub use self::resource::ServedResource;
pub use self::subject::{RequestFacts, Subject};
