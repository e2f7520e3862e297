//! Every call that only Linux has, each with its fallback for other systems.

pub mod socket;

pub use socket::raise_file_limit;
