//! What becomes of a sample's children when it is deleted.

use serde::{Deserialize, Serialize};

/// These are the values of `kubectl delete --cascade`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cascade {
    /// The sample goes first, and its children after it.
    Background,
    /// The sample stays until its children have gone.
    Foreground,
    /// The children stay, with no owner.
    Orphan,
}

impl Cascade {
    /// The name of the step that deletes the sample in this way.
    pub fn step(self) -> &'static str {
        match self {
            Self::Background => "recreate-early",
            Self::Foreground => "delete-foreground",
            Self::Orphan => "delete-orphan",
        }
    }

    /// The apiserver's word for it.
    pub fn propagation_policy(self) -> &'static str {
        match self {
            Self::Background => "Background",
            Self::Foreground => "Foreground",
            Self::Orphan => "Orphan",
        }
    }

    /// What its course does, to follow "after".
    pub fn cause(self) -> &'static str {
        match self {
            Self::Background => "the sample is made again while its old pods are terminating",
            Self::Foreground => "the sample is deleted with --cascade=foreground",
            Self::Orphan => "the sample is deleted with --cascade=orphan",
        }
    }
}
