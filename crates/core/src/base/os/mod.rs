//! Socket calls that depend on the system. Each that only Linux has comes with a fallback.

pub mod owner;
#[cfg(target_os = "linux")]
mod sock_diag;
pub mod socket;
pub mod unix_socket;
