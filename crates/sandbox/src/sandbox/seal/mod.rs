//! Makes every usual way of finding a cluster lead to one kubeconfig, or nowhere.
//!
//! [`variables`] has the table of what clients read. `~/.kube/config` is replaced by giving the
//! program a shadow of its home folder, and [`java`] does the same for a JVM, which does not go by `$HOME`.

mod caches;
mod environment;
mod java;
mod outside;
mod program;
mod resolver;
mod variables;

pub use self::outside::{OutsideSeal, stray_variables};
pub use self::program::seal;
pub(crate) use self::variables::is_removed as leads_to_a_cluster;

#[cfg(test)]
mod tests;
