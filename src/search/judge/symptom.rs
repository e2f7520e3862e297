//! What went wrong, as data. Sentences and ids are made from it, and never the other way round.

use crate::oracle;

/// Two runs went wrong in the same way if their symptoms have the same [`Symptom::identity`].
#[derive(Clone, Debug)]
pub enum Symptom {
    /// A step of a controller's scenario ended differently.
    StepDiffers(oracle::Symptom),
    /// A command passed, and left the cluster different.
    Differs(oracle::Symptom),
    /// A command failed, and passed when it was run again, and left the cluster different.
    RerunDiffers(oracle::Symptom),
    /// A command failed, and failed when it was run again, with the cluster in this state.
    RerunFails(Option<oracle::Symptom>),
    /// A command failed, and passed when it was run again, but `--check` then failed.
    RerunFailsCheck,
    CheckFailed,
    /// Under `--envtest`, `test` is the first that failed.
    Exited {
        status: u8,
        test: Option<String>,
    },
    Hung,
    /// The controller sends this request without end, and without backing off.
    Storm(String),
    /// RBAC refused a request that only a fault brought about. This is the rule that is missing.
    Refused(String),
    /// A second object was made after the reply to a create was lost.
    Duplicate,
    /// The client did not behave as this rule's `expect` says.
    Unmet {
        rule: String,
    },
}

impl Symptom {
    /// The text that a finding's id is made from. People keep ids, so it may never change.
    pub fn identity(&self) -> String {
        match self {
            Self::StepDiffers(state) => format!("step: {}", state.identity()),
            Self::Differs(state) => format!("end: {}", state.identity()),
            Self::RerunDiffers(state) => format!("rerun: {}", state.identity()),
            Self::RerunFails(Some(state)) => format!("rerun fails: {}", state.identity()),
            Self::RerunFails(None) => "rerun fails".into(),
            Self::RerunFailsCheck => "rerun: check".into(),
            Self::CheckFailed => "check".into(),
            Self::Exited { status, test: None } => format!("exit {status}"),
            Self::Exited {
                test: Some(test), ..
            } => format!("test {test}"),
            Self::Hung => "hung".into(),
            Self::Storm(request) => format!("storm: {request}"),
            Self::Refused(rule) => format!("refused: {rule}"),
            Self::Duplicate => "duplicate".into(),
            Self::Unmet { rule } => format!("expect {rule}"),
        }
    }

    /// Whether the oracle saw it, so that it names what is wrong and not merely that something is.
    pub fn is_about_state(&self) -> bool {
        match self {
            Self::StepDiffers(_)
            | Self::Differs(_)
            | Self::RerunDiffers(_)
            | Self::Refused(_)
            | Self::Storm(_)
            | Self::RerunFails(Some(_)) => true,
            Self::RerunFails(None)
            | Self::RerunFailsCheck
            | Self::CheckFailed
            | Self::Exited { .. }
            | Self::Hung
            | Self::Duplicate
            | Self::Unmet { .. } => false,
        }
    }

    /// Whether the bug is in taking up work again, wherever that was broken off.
    ///
    /// A reconcile that cannot be repeated leaves the same state whichever of its requests fails,
    /// and so does a command that cannot be run twice. Any other symptom comes from how one
    /// request's error was handled, and the same symptom at another request is another bug.
    pub fn follows_any_interruption(&self) -> bool {
        match self {
            Self::StepDiffers(oracle::Symptom::Crashed { while_starting, .. }) => *while_starting,
            Self::StepDiffers(_) | Self::RerunDiffers(_) | Self::RerunFails(Some(_)) => true,
            Self::Refused(_) | Self::Storm(_) => true,
            Self::Differs(_)
            | Self::RerunFails(None)
            | Self::RerunFailsCheck
            | Self::CheckFailed
            | Self::Exited { .. }
            | Self::Hung
            | Self::Duplicate
            | Self::Unmet { .. } => false,
        }
    }
}
