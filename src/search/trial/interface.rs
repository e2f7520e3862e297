//! What a search asks of whatever makes its runs. Tests answer from a script.

use std::time::Duration;

use serde_json::json;

use crate::course::Course;
use crate::observe::Guide;
use crate::oracle::Secrets;
use crate::run::FaultSource;
use crate::search::evidence::{Evidence, Mishap};

/// It is shared by all the threads of a search.
pub trait Trials: Sync {
    fn run(&self, trial: &TrialSpec) -> Result<Recording, Interrupted>;

    /// Ends the runs under way and refuses more.
    fn interrupt(&self);

    /// Whether the command has sent a request to the proxy, in any run so far or under way.
    fn has_seen_traffic(&self) -> bool {
        false
    }

    /// The version of the sandboxes, once one has been started.
    fn kubernetes(&self) -> Option<String> {
        None
    }
}

/// One run to make.
#[derive(Clone)]
pub struct TrialSpec {
    /// The command can read it in `KUBEFAULT_TRIAL`.
    pub number: usize,
    pub faults: Faults,
    /// When it has hung. A limit that the user gave comes before this one.
    pub limit: Option<Duration>,
    /// The longest that a difference is waited for, if that is less than the user's patience.
    pub patience: Option<Duration>,
    pub freshness: Freshness,
    pub rerun: Rerun,
    pub guide: Guide,
}

#[derive(Clone)]
pub enum Faults {
    None,
    /// The text of a profile.
    Profile(String),
    /// The text of a journal.
    Replay(String),
    Given(FaultSource),
}

impl Faults {
    /// No faults, and these steps in place of the usual.
    pub fn none_on(course: &Course) -> Self {
        Self::Profile(json!({"steps": course, "rules": []}).to_string())
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Freshness {
    /// A sandbox that has been reset will do.
    Reset,
    /// The sandbox must be newly started, so that nothing a reset missed can play a part.
    NewlyStarted,
}

/// When to run the command once more, with no faults, on what it has left.
#[derive(Clone, Copy, PartialEq)]
pub enum Rerun {
    Never,
    AfterFailure,
    AfterPass,
}

/// What came of a run. It may still hold the values of Secrets, so it must not be shown or saved.
pub struct Recording {
    pub result: Result<Evidence, Mishap>,
    /// The values that the run met.
    pub secrets: Secrets,
}

/// The user has asked the search to stop.
#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupted;
