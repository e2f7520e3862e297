//! Throwaway control planes, and kubefault's own client of a cluster. Only this crate uses kube.
//!
//! It is a part of the `kubefault` command, and promises no API.

pub mod cluster;
pub mod container;
pub mod deploy;
pub mod kubelet;
pub mod sandbox;

use kubefault_core::{base, k8s, proxy, tls};
