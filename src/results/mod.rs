//! The results of `explore`, from one shard or from several together.

mod findings;
pub mod html;
pub mod junit;
mod merge;
pub mod story;
#[cfg(test)]
mod tests;
mod text;

pub use self::merge::Error;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use self::findings::FindingGroup;
use self::story::StoryLine;
use crate::base::text::count;

/// How a file of results begins.
pub const MARK: &[u8] = b"{\n  \"exploration\"";
pub const FORMAT: u64 = 1;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Exploration {
    /// The file's format. It comes first, so that it marks the file.
    pub exploration: u64,
    pub command: String,
    /// Which of `shards` are here, each modulo their number.
    pub done_shards: BTreeSet<u64>,
    pub shards: u64,
    /// How many trials there were to run.
    pub planned: usize,
    /// The same for all shards of one plan, and for no others.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plan_id: Option<String>,
    /// False until the search ends as it was asked to, so a killed search leaves it false.
    /// Stopping at `--budget` or `--first` is complete.
    #[serde(default = "older_files_are_complete")]
    pub complete: bool,
    /// A sentence for each thing that the plan did not try.
    #[serde(default)]
    pub left_out: Vec<String>,
    /// Anything else that a reader should know, such as that the reference runs disagreed.
    #[serde(default)]
    pub notes: Vec<String>,
    pub trials: Vec<TrialResult>,
}

fn older_files_are_complete() -> bool {
    true
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct TrialResult {
    pub name: String,
    pub fault: String,
    pub target: String,
    pub result: TrialOutcome,
    /// What happened, in one line: the first difference, or the exit status and the last output.
    pub detail: String,
    pub seconds: f64,
    /// For a finding, the path of the profile that reproduces it.
    pub profile: Option<String>,
    /// A sentence for each way in which the cluster differed from the reference runs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub differences: Vec<String>,
    /// The scenario's step at which the difference showed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<String>,
    /// Findings with the same signature here are shown as one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    /// `[k, n]`: the same thing happened in k of n runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeated: Option<[u32; 2]>,
    /// The command line that repeats the trial.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeat: Option<String>,
    /// The few requests, events and restarts that led to the result.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub story: Vec<StoryLine>,
    /// The name of the trial's journal, which lies beside the results file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub journal: Option<String>,
    /// The name of the file of the command's raw output, which lies there too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log: Option<String>,
    /// The folder that holds `journal` and `log`. Reading a results file sets it.
    #[serde(skip)]
    pub folder: PathBuf,
}

/// From the worst to the best.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TrialOutcome {
    /// The cluster differs from the reference runs, or the command passed and its check did not.
    Wrong,
    /// The command made a second object in place of one whose reply it lost.
    Duplicate,
    /// An object is still terminating, or a failed command cannot succeed when run again.
    Stuck,
    /// The controller ended by itself more often than in the reference runs.
    Crashed,
    /// Writes never stop.
    Restless,
    Hung,
    Failed,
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

impl Exploration {
    pub fn has_findings(&self) -> bool {
        self.trials.iter().any(|trial| trial.result.is_finding())
    }

    /// Such as "9 trials: 2 wrong, 7 survived".
    pub fn headline(&self) -> String {
        let mut line = count(self.trials.len(), "trial");
        if !self.trials.is_empty() {
            line += &format!(": {}", tally(&self.trials));
        }
        if self.planned > self.trials.len() {
            line += &format!("; {} more not run", self.planned - self.trials.len());
        }
        if let Some(missing) = self.missing_shards() {
            line += &format!("; {missing}");
        }
        line
    }

    pub fn missing_shards(&self) -> Option<String> {
        let done = self.done_shards.len() as u64;
        if done >= self.shards {
            return None;
        }
        Some(format!("only {done} of {} shards", self.shards))
    }

    /// A sentence, if the search was killed or stopped on an error.
    pub fn cut_short(&self) -> Option<String> {
        // An older file does not say whether it is complete, but no budget stops before one trial.
        let never_began = self.trials.is_empty() && self.planned > 0;
        if self.complete && !never_began {
            return None;
        }
        Some(format!(
            "the exploration was cut short after {} of {}",
            self.trials.len(),
            count(self.planned, "trial")
        ))
    }

    /// A sentence for each reason, other than a finding, to fail under `--strict`.
    pub fn strict_failures(&self) -> Vec<String> {
        let mut failures = Vec::new();
        failures.extend(self.cut_short());
        failures.extend(self.missing_shards());
        failures.extend(self.untested());
        failures.extend(self.inconclusive());
        failures
    }

    /// A sentence, if some trials were flaky and no other met its fault.
    pub fn inconclusive(&self) -> Option<String> {
        let number_of = |outcome| {
            let trials = self.trials.iter();
            trials.filter(|trial| trial.result == outcome).count()
        };
        let flaky = number_of(TrialOutcome::Flaky);
        if flaky == 0 || flaky + number_of(TrialOutcome::NotReached) < self.trials.len() {
            return None;
        }
        Some("no trial gave an answer: each was flaky or did not meet its fault".into())
    }

    /// A sentence, if the search came to its end and no trial met its fault.
    fn untested(&self) -> Option<String> {
        // One shard of a small plan may rightly have nothing to do.
        let is_idle_shard = self.planned == 0 && self.missing_shards().is_some();
        let met_a_fault = self
            .trials
            .iter()
            .any(|trial| trial.result != TrialOutcome::NotReached);
        if met_a_fault || is_idle_shard || self.cut_short().is_some() {
            return None;
        }
        Some("no trial met its fault, so nothing was tested".into())
    }
}

impl TrialResult {
    /// Such as "lost-reply at create secrets db-*".
    pub fn title(&self) -> String {
        format!("{} at {}", self.fault, self.target)
    }

    /// Tells the trial from those that hit the same request in another step.
    pub fn title_with_step(&self) -> String {
        format!("{} at {}", self.fault, self.target_with_step())
    }

    fn target_with_step(&self) -> String {
        match &self.step {
            Some(step) => format!("{}, in step \"{step}\"", self.target),
            None => self.target.clone(),
        }
    }

    /// The detail, and each difference from the reference runs that it does not already tell.
    fn evidence(&self) -> Vec<&str> {
        let mut sentences = Vec::new();
        if !self.detail.is_empty() {
            sentences.push(self.detail.as_str());
        }
        for difference in &self.differences {
            if !self.detail.contains(difference) {
                sentences.push(difference);
            }
        }
        sentences
    }

    /// Such as "3 of 3".
    fn repetition(&self) -> Option<String> {
        let [times, runs] = self.repeated?;
        Some(format!("{times} of {runs}"))
    }

    fn journal_path(&self) -> Option<PathBuf> {
        self.path_of(self.journal.as_deref()?)
    }

    fn log_path(&self) -> Option<PathBuf> {
        self.path_of(self.log.as_deref()?)
    }

    /// A results file may have come from anyone, so it can name only the files beside it.
    fn path_of(&self, name: &str) -> Option<PathBuf> {
        let name = std::path::Path::new(name).file_name()?;
        Some(self.folder.join(name))
    }
}

impl TrialOutcome {
    /// Whether the fault is to blame for something that the command's author should fix.
    pub fn is_finding(self) -> bool {
        match self {
            Self::Wrong
            | Self::Duplicate
            | Self::Stuck
            | Self::Crashed
            | Self::Restless
            | Self::Hung
            | Self::Failed => true,
            Self::Flaky | Self::Healed | Self::TestHit | Self::Survived | Self::NotReached => false,
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Wrong => "wrong",
            Self::Duplicate => "duplicate",
            Self::Stuck => "stuck",
            Self::Crashed => "crashed",
            Self::Restless => "restless",
            Self::Hung => "hung",
            Self::Failed => "failed",
            Self::Flaky => "flaky",
            Self::Healed => "healed",
            Self::TestHit => "test hit",
            Self::Survived => "survived",
            Self::NotReached => "not reached",
        }
    }
}

/// Such as "2 wrong, 7 survived".
fn tally<'a>(trials: impl IntoIterator<Item = &'a TrialResult>) -> String {
    let mut outcomes: BTreeMap<TrialOutcome, usize> = BTreeMap::new();
    for trial in trials {
        *outcomes.entry(trial.result).or_default() += 1;
    }
    let parts: Vec<_> = outcomes
        .iter()
        .map(|(outcome, times)| format!("{times} {}", outcome.word()))
        .collect();
    parts.join(", ")
}
