//! The proxy: its protocols, profiles, faults, journal, verdicts and control API.
//!
//! It is a part of the `kubefault` library and command, and promises no API of its own.
//! `tests/layers`, at the top of the repository, says which module may use which.

pub mod base;
pub mod control;
pub mod fault;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
pub mod instance;
pub mod journal;
pub mod k8s;
pub mod profile;
pub mod proxy;
mod relay;
pub mod report;
pub mod schedule;
pub mod tls;
pub mod wire;
