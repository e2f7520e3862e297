//! Kubeconfigs: read as kubectl reads them, and written as plainly as can be.

mod entries;
mod load;
mod login;
mod model;
pub mod oidc;
mod plugin;
mod secret;
#[cfg(test)]
mod tests;
mod url;
mod write;

pub use self::load::{Error, load};
pub use self::login::LoginError;
pub use self::model::{Cluster, Kubeconfig, User};
pub use self::plugin::CLUSTER_VARIABLE;
pub use self::url::{Url, host_port};
pub use self::write::is_foreign;
