//! What can come of a trial.

use serde::{Deserialize, Serialize};

/// The detail of an edit that survived because the controller does nothing with its field.
pub const NO_EFFECT: &str = "passed, and the field has no effect on the cluster";

/// From the worst to the best.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TrialOutcome {
    /// The cluster differs from the reference runs, or the command passed and its check did not.
    Wrong,
    /// An expression of `--always` did not hold.
    Broken,
    /// The command made a second object in place of one whose reply it lost.
    Duplicate,
    /// An object is still terminating, or a failed command cannot succeed when run again.
    Stuck,
    /// The controller ended by itself more often than in the reference runs.
    Crashed,
    /// Writes never stop, or a request is sent again and again with no back-off.
    Restless,
    Hung,
    Failed,
    /// kubefault could not run it or could not judge it, twice.
    Inconclusive,
    /// Something went wrong that did not repeat or that met no fault, so no fault is blamed.
    Flaky,
    /// The command failed cleanly, and running it again reached the right state.
    Healed,
    /// Under `--envtest`, a test failed on the fault's own error, so the request was the test's.
    TestHit,
    Survived,
    /// The command passed without meeting the fault.
    #[default]
    NotReached,
}

impl TrialOutcome {
    /// Whether the fault is to blame for something that the command's author should fix.
    pub fn is_finding(self) -> bool {
        match self {
            Self::Wrong
            | Self::Broken
            | Self::Duplicate
            | Self::Stuck
            | Self::Crashed
            | Self::Restless
            | Self::Hung
            | Self::Failed => true,
            Self::Inconclusive
            | Self::Flaky
            | Self::Healed
            | Self::TestHit
            | Self::Survived
            | Self::NotReached => false,
        }
    }

    /// Whether it says if the fault does harm.
    pub fn is_answer(self) -> bool {
        self.is_finding() || matches!(self, Self::Healed | Self::Survived)
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Wrong => "The run ended otherwise than it does with no fault, or --check failed.",
            Self::Broken => "An expression of --always was false at some revision.",
            Self::Duplicate => {
                "The command made a second object in place of one whose reply it lost."
            }
            Self::Stuck => {
                "An object is still terminating, or the command fails again when it is run again."
            }
            Self::Crashed => "The controller ended by itself.",
            Self::Restless => "The writes never stop, or a request is repeated with no back-off.",
            Self::Hung => "The command did not end in time, and kubefault stopped it.",
            Self::Failed => "The command failed.",
            Self::Inconclusive => {
                "kubefault could not run or judge the trial, so its fault is not tested."
            }
            Self::Flaky => "Something went wrong that did not repeat, so no fault is blamed.",
            Self::Healed => "The command failed cleanly, and running it again got there.",
            Self::TestHit => "A test met the fault itself, or gave up before it was over.",
            Self::Survived => "The fault fired, and did no harm.",
            Self::NotReached => {
                "The fault never fired, since the run did not make that request, so it is not tested."
            }
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Wrong => "wrong",
            Self::Broken => "broken",
            Self::Duplicate => "duplicate",
            Self::Stuck => "stuck",
            Self::Crashed => "crashed",
            Self::Restless => "restless",
            Self::Hung => "hung",
            Self::Failed => "failed",
            Self::Inconclusive => "inconclusive",
            Self::Flaky => "flaky",
            Self::Healed => "healed",
            Self::TestHit => "test hit",
            Self::Survived => "survived",
            Self::NotReached => "not reached",
        }
    }
}
