//! Puts a whole proxy together: its upstream, port, directory, kubeconfigs and control API.
//!
//! Starting has two steps. [`Prepared::new`] does all that can be slow and leaves nothing on disk, so
//! a signal may end the process at any point in it. [`Prepared::start`] then gives an [`Instance`].

mod address;
mod dir;
mod error;
mod kubeconfigs;
mod launch;
mod outputs;
mod rotation;
mod running;
mod runtime;
mod settings;

pub use self::dir::{Dir, default_path, read_authority, remove_leftovers, wait_until_free};
pub use self::error::Error;
pub use self::launch::{Launch, Prepared};
pub use self::running::Instance;
pub use self::settings::Settings;
