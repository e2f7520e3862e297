//! The socket calls that only Linux has, each with its fallback for other systems.

pub mod socket;
