//! Sockets, and the TLS on top of them.

pub mod peer;
pub mod socket;
pub mod splice;
pub mod tls;
