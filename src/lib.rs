//! The `kubefault` command. It promises no Rust API: that is the `kubefault` crate's.

mod cli;
mod demo;
mod envtest;
mod observe;
mod results;
mod run;
mod search;

use kubefault_core::{base, control, fault, instance, journal, k8s, profile, proxy, schedule, tls};
use kubefault_oracle as oracle;
use kubefault_sandbox::{cluster, sandbox};

mod report {
    pub use kubefault_core::report::*;

    pub(crate) use crate::results::{self as exploration, story};
}

pub use cli::main;
