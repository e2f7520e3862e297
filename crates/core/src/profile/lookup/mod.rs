//! From an error that someone has pasted to the faults that make a client print it.
//!
//! `profiles/symptoms/measured.json` holds what real clients printed under each cause. Most of such
//! a text is hosts, names and wrappers, so `phrases.yaml` lists the few words in it that tell of the
//! cause. A pasted text leads to the causes whose measured text has the same phrases.

mod catalogue;
mod files;
mod rank;
mod scanner;
#[cfg(test)]
mod tests;
mod words;

pub use self::catalogue::{Basis, Catalogue, Reproduction};
pub use self::rank::{Certainty, Explanation, diagnose};
