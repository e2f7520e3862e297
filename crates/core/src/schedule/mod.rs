//! Decides which rules fire. Nothing here touches a socket, a clock or ambient randomness: time is
//! an argument, counted from the proxy's start. Start at [`Plan`].

#![deny(clippy::disallowed_types, clippy::disallowed_methods)]

mod counters;
mod decide;
mod epoch;
pub mod key;
mod pins;
mod plan;
mod step;
pub mod suite;

pub use self::epoch::EpochSpec;
pub use self::key::CounterKey;
pub use self::pins::{Aim, Pin, Pins, Target};
pub use self::plan::{Pick, Plan};
pub use self::step::Step;
