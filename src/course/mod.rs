//! Other steps than the usual for a controller, and the edits that some of them make.
//!
//! A profile names its course under `steps`. [`candidates`] thinks of edits, from a [`schema`], the
//! [`values`] that it allows, and what is known of Kubernetes' own types in [`embedded`].

#![deny(clippy::disallowed_types, clippy::disallowed_methods)]

mod candidates;
mod cascade;
mod edit;
mod embedded;
mod schema;
#[cfg(test)]
mod tests;
mod values;
mod wishes;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::candidates::{Candidates, Subject};
pub use self::cascade::Cascade;
pub use self::edit::Edit;
pub use self::schema::Schema;
pub use self::wishes::{GivenValue, Wishes};

pub const CREATE: &str = "create";
pub const CREATE_EDITED: &str = "create-edited";
pub const EDIT: &str = "edit";
pub const UNDO: &str = "undo";
pub const DELETE: &str = "delete";
pub const RECREATE: &str = "recreate";
pub const DELETE_AND_CREATE: &str = "delete-and-create";
pub const BAD_ROLLOUT: &str = "bad-rollout";
pub const UNREADY_POD: &str = "unready-pod";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Course {
    /// Creates the sample with the edit and without, and then holds the edit and its undoing to those.
    Edit(Edit),
    /// The same for an edit whose pods cannot start, of which only the undoing is judged.
    Rollback(Edit),
    /// Creates the sample, makes the edit and undoes it, as steps for faults to be tried in.
    EditAndUndo(Edit),
    /// Creates the sample, and has one of its pods go wrong in one way after another.
    Pods,
    /// Creates the sample, and deletes it while its pods are slow to go, or so that its children stay.
    Cascade(Cascade),
    /// Creates the sample, and asks the apiserver which edits it would allow.
    Survey(Wishes),
}

/// What a [`Course::Survey`] has found out.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Survey {
    /// The likeliest to find something comes first.
    pub edits: Vec<Edit>,
    /// One that gives the pods an image which does not exist.
    pub bad_rollout: Option<Edit>,
    /// How many the apiserver or a webhook refused.
    pub refused: usize,
    /// How many were ranked too low to be asked about.
    pub beyond_the_limit: usize,
    /// The fields of `--edit-value` that no sample's schema has.
    pub unknown_fields: Vec<String>,
    /// The group and plural of each sample that has children.
    #[serde(default)]
    pub owners: Vec<(String, String)>,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "the profile's `steps` cannot be read ({0}); write `pods` or `{{cascade: foreground}}`, or copy them from a finding's profile"
)]
pub struct Unreadable(serde_json::Error);

impl Course {
    pub fn read(steps: &Value) -> Result<Self, Unreadable> {
        let mut steps = steps.clone();
        // People write these two words by hand, and the apiserver's own have a capital.
        for pointer in ["", "/cascade"] {
            if let Some(Value::String(word)) = steps.pointer_mut(pointer) {
                word.make_ascii_lowercase();
            }
        }
        Self::deserialize(steps).map_err(Unreadable)
    }

    pub fn to_value(&self) -> Value {
        json!(self)
    }

    /// Equal for equal courses.
    pub fn key(&self) -> String {
        self.to_value().to_string()
    }

    pub fn edit(&self) -> Option<&Edit> {
        match self {
            Self::Edit(edit) | Self::Rollback(edit) | Self::EditAndUndo(edit) => Some(edit),
            Self::Pods | Self::Cascade(_) | Self::Survey(_) => None,
        }
    }

    /// Whether a run of it is held to reference runs of the same course, and not to the usual ones.
    pub fn has_own_references(&self, has_faults: bool) -> bool {
        match self {
            Self::Edit(_) | Self::Rollback(_) | Self::Survey(_) => false,
            Self::EditAndUndo(_) => true,
            // With no faults, its steps need only come to rest unharmed.
            Self::Pods | Self::Cascade(_) => has_faults,
        }
    }

    /// What happens in it, to follow "after".
    pub fn cause(&self) -> String {
        match self {
            Self::Edit(edit) | Self::Rollback(edit) | Self::EditAndUndo(edit) => edit.clause(),
            Self::Cascade(cascade) => cascade.cause().into(),
            Self::Pods | Self::Survey(_) => "a pod goes wrong".into(),
        }
    }

    /// The step with which it begins to test something that the usual steps do not.
    pub fn first_own_step(&self) -> &'static str {
        match self {
            Self::Edit(_) | Self::EditAndUndo(_) => EDIT,
            Self::Rollback(_) => BAD_ROLLOUT,
            Self::Pods => UNREADY_POD,
            Self::Cascade(cascade) => cascade.step(),
            Self::Survey(_) => CREATE,
        }
    }
}
