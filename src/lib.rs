//! The `kubefault` command. It promises no Rust API: that is the `kubefault` crate's.

mod cli;
mod course;
mod demo;
mod envtest;
mod observe;
mod project;
mod results;
mod run;
mod search;

use kubefault_core::{
    base, control, fault, instance, journal, k8s, profile, proxy, report, schedule, tls,
};
use kubefault_oracle as oracle;
use kubefault_sandbox::{cluster, container, deploy, kubelet, sandbox};

pub use cli::main;
