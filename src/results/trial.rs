//! The result of one trial.

use std::fmt;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::outcome::TrialOutcome;
use super::story::StoryLine;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct TrialResult {
    pub name: String,
    /// Equal for trials with the same rules, whatever their names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    pub fault: String,
    pub target: String,
    /// The scenario's step in which the fault fires.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<String>,
    pub result: TrialOutcome,
    /// The finding that this trial shows, if it shows one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// What format 1 has in place of an id. It holds only within one search.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    /// What happened, in one line: the first difference, or the exit status and the last output.
    pub detail: String,
    /// A sentence for each way in which the cluster differed from the reference runs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub differences: Vec<String>,
    /// The id that each of those would have as a finding.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub difference_ids: Vec<String>,
    /// How the command ended, where the detail does not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ending: Option<String>,
    /// The scenario's step at which the first of those showed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shown_in: Option<String>,
    /// The objects that the first is about.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub objects: Vec<String>,
    pub seconds: f64,
    /// `[k, n]`: the same thing happened in k of n runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeated: Option<[u32; 2]>,
    /// The few requests, events and restarts that led to the result.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub story: Vec<StoryLine>,
    #[serde(flatten)]
    pub files: TrialFiles,
}

/// What a search has kept of a trial. Judging the trial again leaves these as they are.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct TrialFiles {
    /// The path of the profile that repeats it.
    pub profile: Option<String>,
    /// The command line that does so.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeat: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub journal: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<String>,
    /// The folder that the last three are in. Reading a results file sets it.
    #[serde(skip)]
    pub folder: PathBuf,
}

/// What a trial is called, before it has run and after.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct TrialTitle {
    pub name: String,
    pub fault: String,
    pub target: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<String>,
}

impl TrialResult {
    pub fn title(&self) -> TrialTitle {
        TrialTitle {
            name: self.name.clone(),
            fault: self.fault.clone(),
            target: self.target.clone(),
            step: self.step.clone(),
        }
    }

    /// The detail, and each difference from the reference runs that it does not already tell.
    pub(super) fn sentences(&self) -> Vec<&str> {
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

    /// The ids of all that went wrong in it.
    pub(super) fn ids(&self) -> &[String] {
        if self.difference_ids.is_empty() {
            return self.id.as_slice();
        }
        &self.difference_ids
    }

    pub(super) fn profile_path(&self) -> Option<PathBuf> {
        self.path_of(&format!("{}.yaml", self.name))
    }

    /// Such as "2 of 3".
    pub(super) fn repetition(&self) -> Option<String> {
        let [times, runs] = self.repeated?;
        Some(format!("{times} of {runs}"))
    }

    pub fn journal_path(&self) -> Option<PathBuf> {
        self.path_of(self.files.journal.as_deref()?)
    }

    pub fn log_path(&self) -> Option<PathBuf> {
        self.path_of(self.files.log.as_deref()?)
    }

    pub fn evidence_path(&self) -> Option<PathBuf> {
        self.path_of(self.files.evidence.as_deref()?)
    }

    /// A results file may have come from anyone, so it can name only the files within its folder.
    fn path_of(&self, name: &str) -> Option<PathBuf> {
        let mut parts = Path::new(name).components();
        let is_within = parts.all(|part| matches!(part, Component::Normal(_)));
        is_within.then(|| self.files.folder.join(name))
    }
}

impl TrialTitle {
    /// The step tells a trial from those that hit the same request in another.
    pub fn place(&self) -> String {
        match &self.step {
            Some(step) => format!("{}, in step \"{step}\"", self.target),
            None => self.target.clone(),
        }
    }
}

impl fmt::Display for TrialTitle {
    /// Such as `lost-reply at create secrets db-* #1, in step "create"`.
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} at {}", self.fault, self.place())
    }
}
