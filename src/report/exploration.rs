//! The results of `explore`, from one shard or from several together.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::story::StoryLine;
use crate::base::file;
use crate::base::text::{count, printable, table};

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
    /// The exit status and the last line of output.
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
    Survived,
    /// The command passed without meeting the fault.
    #[default]
    NotReached,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    File(#[from] file::Error),
    #[error("{0} holds no results of `kubefault explore`")]
    NoResults(PathBuf),
    #[error("{0} is not a results file that this kubefault can read: {1}")]
    Malformed(PathBuf, String),
    #[error(
        "{0} is from another split of the work, or repeats a shard; give each shard of one exploration once"
    )]
    Mismatch(PathBuf),
}

impl TrialOutcome {
    const ALL: [Self; 11] = [
        Self::Wrong,
        Self::Duplicate,
        Self::Stuck,
        Self::Crashed,
        Self::Restless,
        Self::Hung,
        Self::Failed,
        Self::Flaky,
        Self::Healed,
        Self::Survived,
        Self::NotReached,
    ];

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
            Self::Flaky | Self::Healed | Self::Survived | Self::NotReached => false,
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
            Self::Survived => "survived",
            Self::NotReached => "not reached",
        }
    }
}

impl Exploration {
    /// Whether `path` is a directory of results, or a results file, rather than a journal.
    pub fn is_at(path: &Path) -> bool {
        path.is_dir()
            || path.metadata().is_ok_and(|found| found.len() > 0)
                && !file::holds_other_than(path, MARK)
    }

    pub fn merge(paths: &[PathBuf]) -> Result<Self, Error> {
        let mut whole = Self {
            exploration: FORMAT,
            ..Self::default()
        };
        for path in paths
            .iter()
            .map(|path| results_files(path))
            .collect::<Result<Vec<_>, _>>()?
            .concat()
        {
            let part: Self = serde_json::from_slice(&file::read(&path, 256)?)
                .map_err(|cause| Error::Malformed(path.clone(), cause.to_string()))?;
            if part.exploration > FORMAT {
                return Err(Error::Malformed(
                    path,
                    format!("it is of format {}; use a later release", part.exploration),
                ));
            } else if whole.shards != 0 && whole.shards != part.shards
                || !whole.done_shards.is_disjoint(&part.done_shards)
            {
                return Err(Error::Mismatch(path));
            }
            (whole.command, whole.shards, whole.planned) = (
                part.command,
                part.shards,
                whole.planned.saturating_add(part.planned),
            );
            whole.done_shards.extend(part.done_shards);
            whole.trials.extend(part.trials);
        }
        whole.trials.sort_by_key(|trial| trial.result);
        Ok(whole)
    }

    pub fn has_findings(&self) -> bool {
        self.trials.iter().any(|trial| trial.result.is_finding())
    }

    pub fn headline(&self) -> String {
        let tally = |result: &TrialOutcome| {
            (
                self.trials
                    .iter()
                    .filter(|trial| trial.result == *result)
                    .count(),
                result.word(),
            )
        };
        let tallies: Vec<_> = TrialOutcome::ALL
            .iter()
            .map(tally)
            .filter(|tally| tally.0 > 0)
            .map(|(n, word)| format!("{n} {word}"))
            .collect();
        let mut line = [count(self.trials.len(), "trial"), tallies.join(", ")]
            .join(if tallies.is_empty() { "" } else { ": " });
        if self.planned > self.trials.len() {
            line += &format!("; {} more not run", self.planned - self.trials.len());
        }
        line.extend(self.missing_shards().map(|missing| format!("; {missing}")));
        line
    }

    pub fn missing_shards(&self) -> Option<String> {
        let done = self.done_shards.len() as u64;
        (done < self.shards).then(|| format!("only {done} of {} shards", self.shards))
    }

    pub fn to_text(&self) -> String {
        let mut trials: Vec<_> = self.trials.iter().collect();
        trials.sort_by_key(|trial| trial.result);
        let mut rows = vec![["RESULT", "FAULT", "AT", "PROFILE"].map(String::from)];
        rows.extend(trials.iter().map(|t| {
            [
                t.result.word().into(),
                t.fault.clone(),
                t.target.clone(),
                t.profile.clone().unwrap_or_default(),
            ]
        }));
        let table = table(&rows);
        let mut lines = table.lines();
        let mut text = format!("{}\n", lines.next().unwrap_or_default());
        for (line, trial) in lines.zip(trials) {
            text += &format!("{line}\n");
            text.extend(
                trial
                    .result
                    .is_finding()
                    .then(|| format!("    {}\n", printable(&trial.detail))),
            );
        }
        format!("{text}\n{}\n", self.headline())
    }
}

fn results_files(path: &Path) -> Result<Vec<PathBuf>, Error> {
    let Ok(entries) = path.read_dir() else {
        return Ok(vec![path.into()]);
    };
    let is_results = |path: &PathBuf| {
        path.file_name()
            .and_then(|name| name.to_str())
            .is_some_and(|name| name.starts_with("results") && name.ends_with(".json"))
    };
    let mut files: Vec<_> = entries
        .flatten()
        .map(|entry| entry.path())
        .filter(is_results)
        .collect();
    files.sort();
    if files.is_empty() {
        Err(Error::NoResults(path.into()))
    } else {
        Ok(files)
    }
}
