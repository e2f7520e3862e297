//! Child processes that never outlive kubefault.
//!
//! A [`ProcessTree`] is a program and every process that it starts. Between kubefault and the program
//! stands a [`keeper`], a small process of our own binary. It follows the tree's orphans, so that
//! none can slip away, and it kills them all when its socket to kubefault closes. The kernel closes
//! that socket however kubefault ends, SIGKILL included.

mod capped;
mod family;
pub mod janitor;
pub mod keeper;
mod offspring;
mod program;
mod protocol;
mod shadow;
mod system;
mod tree;

pub use self::capped::LOG_CAP;
pub use self::janitor::Janitor;
pub use self::offspring::Offspring;
pub use self::program::{Exit, Output, Program};
pub use self::shadow::{Shadow, ShadowUse};
pub use self::system::{descendants, raise_file_limit, sent_by_terminal};
pub use self::tree::ProcessTree;
