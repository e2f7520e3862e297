//! What one run saw of the cluster. These types hold a label in place of each secret value.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::fields::Fields;
use crate::history::Change;
use crate::ignore::Ignore;
use crate::measure::Measure;
use crate::object_id::ObjectId;
use crate::secrets::Secrets;

/// The name of the step in which a controller is first started.
pub const START: &str = "start";

/// The name of the only checkpoint of a one-shot command, and of the last one of a `--scenario`.
pub const END: &str = "end";

/// Everything that was observed of one run.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Observation {
    /// One for each step that the run took.
    pub checkpoints: Vec<Checkpoint>,
    /// Each change of the run, in the order in which it was seen.
    #[serde(default)]
    pub history: Vec<Change>,
}

/// The cluster at the end of one step.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Checkpoint {
    /// The step's name.
    pub step: String,
    /// Why the step was taken to be over.
    pub end: StepEnd,
    /// The state that it left.
    pub snapshot: Snapshot,
    /// How the controller ended, as `exit 2` or `signal 9`, for each time in this step that it ended
    /// by itself.
    pub crashes: Vec<String>,
    /// How many of those came before the controller was up.
    #[serde(default)]
    pub failed_starts: usize,
    /// What was still being written when patience ran out, if the writes never stopped.
    pub restless: Option<Vec<ObjectId>>,
    /// Whether the command wrote anything in this step.
    pub wrote: bool,
    /// How long the step took until its last change.
    pub busy_for: Duration,
    /// The longest silence in this step that a request of the controller's followed, reads included.
    /// It is not compared.
    #[serde(default)]
    pub longest_pause: Duration,
    /// What the step is held to.
    #[serde(default)]
    pub measure: Measure,
    /// Whether the apiserver refused one of the command's writes as invalid.
    #[serde(default)]
    pub wrote_invalid: bool,
    /// Whether patience ran out before the step had done its part, so that no other follows it.
    #[serde(default)]
    pub gave_up: bool,
    /// The expressions of `--always` that stopped holding in this step.
    #[serde(default)]
    pub breaches: Vec<Breach>,
}

/// The first revision at which an expression of `--always` did not hold.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Breach {
    /// As it was given.
    pub expression: String,
    /// The object whose change it followed. There is none if it did not hold at the start.
    pub object: Option<ObjectId>,
    /// Why it has no value, if it is not simply false.
    pub error: Option<String>,
}

/// Why a step was taken to be over.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum StepEnd {
    /// Its state equalled the reference's.
    Matched,
    /// Nothing more was written.
    #[default]
    Quiet,
    /// Its state differed from the reference's, and waiting did not heal it.
    Differs,
    /// The writes never stopped.
    Restless,
    /// The controller ended by itself again and again.
    CrashLoop,
    /// A later step began in the middle of it, so its state is not compared.
    Overlapped,
    /// Time ran out. This says what was waited for.
    NeverSettled(String),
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
    /// The objects that were written again and again in this step.
    pub busy: Vec<ObjectId>,
    /// What the run was told to ignore. It is recorded all the same, but was not waited for.
    pub ignored: Vec<Ignore>,
}

/// One object, flattened.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Object {
    /// Which object it is.
    pub id: ObjectId,
    /// Tells it from an earlier object of the same name.
    pub uid: String,
    /// Whether the apiserver chose the end of the name.
    pub generated: bool,
    /// Whether Kubernetes' own controllers made it, as they make a Deployment's Pods.
    pub derived: bool,
    /// Its controlling owner, or else its first.
    pub owner: Option<Owner>,
    /// The finalizers that hold it, if it is terminating.
    pub terminating: Option<Vec<String>>,
    /// What it holds.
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

impl Observation {
    /// Puts labels in place of the values that `secrets` knows, and says whether there were any.
    ///
    /// `secrets` must have the key of the ledger that recorded this. Once it has absorbed that
    /// ledger's own secrets, the result is the same as if the ledger had known them all.
    pub fn redact(&mut self, secrets: &Secrets) -> bool {
        let mut changed = false;
        for checkpoint in &mut self.checkpoints {
            changed |= checkpoint.redact(secrets);
        }
        for change in &mut self.history {
            changed |= secrets.label_fields(&mut change.fields);
        }
        changed
    }
}

impl Checkpoint {
    /// Does for one step what [`Observation::redact`] does.
    pub fn redact(&mut self, secrets: &Secrets) -> bool {
        let mut changed = false;
        let snapshot = &mut self.snapshot;
        let gone = snapshot.deleted.iter_mut().map(|each| &mut each.object);
        for object in snapshot.objects.iter_mut().chain(gone) {
            changed |= secrets.label_fields(&mut object.fields);
            if let Some(initial) = &mut object.initial {
                changed |= secrets.label_fields(initial);
            }
        }
        for line in &mut snapshot.outside {
            changed |= secrets.label_in(line);
        }
        for error in self.breaches.iter_mut().flat_map(|it| &mut it.error) {
            changed |= secrets.hide_in(error);
        }
        if let StepEnd::NeverSettled(awaited) = &mut self.end {
            changed |= secrets.hide_in(awaited);
        }
        changed
    }
}

impl Snapshot {
    /// The objects that exist, and then those that are gone.
    pub(crate) fn every_object(&self) -> impl Iterator<Item = &Object> {
        let gone = self.deleted.iter().map(|deleted| &deleted.object);
        self.objects.iter().chain(gone)
    }
}
