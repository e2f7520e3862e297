//! What one run saw of the cluster. No Secret's value is in any of these types.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::difference::Difference;

/// The name of the step in which a controller is first started.
pub const START: &str = "start";

/// The name of the only checkpoint of a one-shot command, and of the last one of a `--scenario`.
pub const END: &str = "end";

/// Everything that was observed of one run.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Observation {
    pub checkpoints: Vec<Checkpoint>,
    /// How the first step that differs from the reference does so, the most telling first.
    /// With no reference, this is what was stuck or restless.
    pub differences: Vec<Difference>,
}

/// The cluster at the end of one step.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Checkpoint {
    pub step: String,
    pub snapshot: Snapshot,
    /// How the controller ended, for each time in this step that it ended by itself.
    pub crashes: Vec<String>,
    /// What was still being written when patience ran out, if the writes never stopped.
    pub restless: Option<Vec<ObjectId>>,
    /// Whether the command wrote anything in this step.
    pub wrote: bool,
    /// How long the step took until its last change.
    pub busy_for: Duration,
}

/// How the cluster differs from what it was when the run began.
///
/// Objects that the run left alone are not listed. They are most of a cluster, and their
/// certificates and addresses differ between two sandboxes.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Snapshot {
    /// In the order in which they appeared.
    pub objects: Vec<Object>,
    /// The objects that were deleted since the run began, in order.
    pub deleted: Vec<Deleted>,
    /// The lines that `--observe` printed.
    pub outside: Vec<String>,
}

/// The values at each path of an object. A path through a list whose items have no name has many.
pub type Fields = BTreeMap<String, Vec<String>>;

/// One object, flattened.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Object {
    pub id: ObjectId,
    pub uid: String,
    /// Whether the apiserver chose the end of the name.
    pub generated: bool,
    /// Whether Kubernetes' own controllers made it, as they make a Deployment's Pods.
    pub derived: bool,
    pub owner: Option<Owner>,
    /// The finalizers that hold it, if it is terminating.
    pub terminating: Option<Vec<String>>,
    pub fields: Fields,
    /// Its fields when the run began, if it was there then.
    pub initial: Option<Fields>,
}

/// The object that another belongs to.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Owner {
    pub kind: String,
    pub name: String,
    pub uid: String,
}

/// An object that is gone.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Deleted {
    /// The object, with no fields but its `initial` ones.
    pub object: Object,
    /// Whether it was deleted in the step that the snapshot ends.
    pub in_this_step: bool,
    /// Whether another object took its place afterwards, in the same step.
    pub made_again: bool,
}

/// Says which object is meant.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct ObjectId {
    pub group: String,
    pub kind: String,
    /// The plural that requests use.
    pub resource: String,
    /// Empty for an object that is not namespaced.
    pub namespace: String,
    pub name: String,
}

impl ObjectId {
    /// The name, after its namespace unless that is `default`.
    pub fn place(&self) -> String {
        if self.namespace.is_empty() || self.namespace == "default" {
            return self.name.clone();
        }
        format!("{}/{}", self.namespace, self.name)
    }

    /// Whether this is the given kind of the core group.
    pub fn is_core(&self, kind: &str) -> bool {
        self.group.is_empty() && self.kind == kind
    }
}

impl std::fmt::Display for ObjectId {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} {}", self.kind, self.place())
    }
}
