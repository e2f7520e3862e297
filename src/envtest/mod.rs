//! `--envtest`: faults for a Go test suite that starts apiservers of its own.
//!
//! The run tells envtest that a link to this binary is kube-apiserver. Started so, the binary is a
//! [`stand_in`]: it runs the real program on another port, and asks the run's [`Suites`] to serve
//! the port that envtest chose. Each `apiserver` then has a proxy that follows the run's own.

mod apiserver;
mod delay;
mod failure;
mod flags;
mod processes;
mod protocol;
pub mod stand_in;
mod suites;

pub use self::failure::TestFailure;
pub use self::suites::Suites;
