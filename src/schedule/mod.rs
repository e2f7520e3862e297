//! Which rules fire. Nothing here touches a socket, a clock or ambient randomness: time is an
//! argument, counted from the proxy's start.

#![deny(clippy::disallowed_types, clippy::disallowed_methods)]

mod decide;
mod epoch;
pub mod key;
mod plan;

pub use self::epoch::EpochSpec;
pub use self::plan::{Pick, Pins, Plan};
