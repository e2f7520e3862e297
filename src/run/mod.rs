//! One run of a command against a proxy of its own.

pub mod signals;
pub mod supervisor;
