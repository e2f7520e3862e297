//! What the oracle reports.

use serde::{Deserialize, Serialize};

use crate::object_id::ObjectId;
use crate::symptom::Symptom;

/// One way in which a run ended differently from its reference runs.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Difference {
    /// What is wrong, in a form that is the same wherever the same slip is made.
    pub symptom: Symptom,
    /// The word for it.
    pub kind: DifferenceKind,
    /// The name of the step that shows it.
    pub step: String,
    /// Reads on from the fault's description, and has no full stop:
    /// `step "create" ends with 2 Secrets db-*; without it, 1`.
    pub sentence: String,
    /// The objects concerned, by their real names. A missing one may have a `*` in its name.
    pub objects: Vec<ObjectId>,
    /// Whether it is about something that happened, so that no amount of waiting can heal it.
    pub permanent: bool,
}

/// The word that a finding begins with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum DifferenceKind {
    /// An object is missing, extra or different, or was deleted and made again.
    Wrong,
    /// An object is still terminating.
    Stuck,
    /// The writes never stop.
    Restless,
    /// The controller ended by itself.
    Crashed,
    /// An expression of `--always` did not hold.
    Broken,
}

impl Difference {
    /// Fills in what follows from the symptom.
    pub fn new(symptom: Symptom, step: &str, sentence: String, objects: Vec<ObjectId>) -> Self {
        let kind = match symptom {
            Symptom::Stuck { .. } => DifferenceKind::Stuck,
            Symptom::Restless { .. } => DifferenceKind::Restless,
            Symptom::Crashed { .. } => DifferenceKind::Crashed,
            Symptom::Broken { .. } => DifferenceKind::Broken,
            _ => DifferenceKind::Wrong,
        };
        Self {
            kind,
            step: step.to_owned(),
            sentence,
            objects,
            permanent: matches!(
                symptom,
                Symptom::Remade { .. }
                    | Symptom::Crashed { .. }
                    | Symptom::Replaced { .. }
                    | Symptom::Destroyed { .. }
                    | Symptom::Revived { .. }
                    | Symptom::Undying { .. }
                    | Symptom::LostFinalizer { .. }
                    | Symptom::Broken { .. }
            ),
            symptom,
        }
    }
}

impl DifferenceKind {
    /// The word itself.
    pub fn word(self) -> &'static str {
        match self {
            Self::Wrong => "wrong",
            Self::Stuck => "stuck",
            Self::Restless => "restless",
            Self::Crashed => "crashed",
            Self::Broken => "broken",
        }
    }
}
