//! The socket calls that only Linux has, each with its fallback for other systems.

pub mod owner;
#[cfg(target_os = "linux")]
mod sock_diag;
pub mod socket;
pub mod unix_socket;
