//! What a switch asks for.

use super::Pins;
use crate::profile::Profile;

/// A profile to put into effect.
#[derive(Default)]
pub struct EpochSpec {
    pub label: String,
    /// With no seed of its own, it keeps the one in effect.
    pub profile: Profile,
    pub pins: Option<Pins>,
    pub by_command: bool,
}
