//! What a switch asks for.

use super::pins::Pins;
use crate::profile::Profile;

/// A profile to put into effect.
#[derive(Default)]
pub struct EpochSpec {
    pub label: String,
    /// With no seed of its own, it keeps the one in effect.
    pub profile: Profile,
    /// For a replay, the firings to make in place of those that the seed would pick.
    pub pins: Option<Pins>,
    /// Whether the command under test asked for the switch, and so will ask again in a replay.
    pub by_command: bool,
}
