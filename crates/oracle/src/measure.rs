//! What the end of a step is held to.

use serde::{Deserialize, Serialize};

/// The scenario chooses this for each step.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Measure {
    /// The same step of the reference runs. If they have none, it must only come to rest unharmed.
    #[default]
    Reference,
    /// It began in the middle of another step. It must come out as one of these reference steps does.
    Overlapping(Vec<String>),
    /// It is a deletion in the middle of another step, and must leave no more than the reference does.
    Remains,
    /// It ends while the samples are being deleted, so what is terminating then is not stuck.
    Lingering,
    /// It has deleted the samples to begin afresh. What it leaves is no part of later outcomes.
    Cleared,
    /// It has changed a sample, and must come out as if that had been created so.
    CreatedSo(CreatedSo),
}

/// The earlier steps of the same run that an edit is compared with.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct CreatedSo {
    /// Which way the sample was changed.
    pub way: Way,
    /// The steps that created the sample as it is now. Two show what is random.
    pub steps: Vec<String>,
    /// A step that created it as it is in its file.
    pub original: String,
    /// The sample's kind.
    pub kind: String,
    /// Whether the new value is made up, so that it may mean nothing to the controller.
    pub is_guess: bool,
}

/// How a step came by its state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Way {
    /// A field was changed.
    Edit,
    /// It was changed back.
    Undo,
    /// A rollout whose pods could not start was undone.
    Rollback,
    /// The step began in the middle of another.
    Overlap,
}
