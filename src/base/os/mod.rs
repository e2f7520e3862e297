//! Every call that only Linux has, each with its fallback for other systems.

pub mod process;
pub mod socket;

pub use process::*;
pub use socket::raise_file_limit;
