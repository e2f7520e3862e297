//! The results of `explore`, from one shard or from several together.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::file;
use crate::base::text::{count, printable, table};

/// How a file of results begins.
pub const MARK: &[u8] = b"{\n  \"exploration\"";
pub const FORMAT: u64 = 1;

#[derive(Default, Serialize, Deserialize)]
pub struct Exploration {
    /// First, so that it marks the file.
    pub exploration: u64,
    pub command: String,
    /// Which of `shards` are here, each modulo their number.
    pub done_shards: BTreeSet<u64>,
    pub shards: u64,
    /// How many trials there were to run.
    pub planned: usize,
    pub trials: Vec<Trial>,
}

#[derive(Serialize, Deserialize)]
pub struct Trial {
    pub name: String,
    pub fault: String,
    pub target: String,
    pub result: Result,
    /// The exit status and the last line of output.
    pub detail: String,
    pub seconds: f64,
    /// For a finding, the file that reproduces it.
    pub profile: Option<String>,
}

/// From the worst to the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Result {
    /// The command passed, but its check did not.
    Wrong,
    Hung,
    Failed,
    Survived,
    /// The command passed without meeting the fault.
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

impl Result {
    const ALL: [Self; 5] = [
        Self::Wrong,
        Self::Hung,
        Self::Failed,
        Self::Survived,
        Self::NotReached,
    ];

    pub fn is_finding(self) -> bool {
        self < Self::Survived
    }

    pub fn word(self) -> &'static str {
        ["wrong", "hung", "failed", "survived", "not reached"][self as usize]
    }
}

impl Exploration {
    /// Whether `path` is a directory of results, or a results file, rather than a journal.
    pub fn is_at(path: &Path) -> bool {
        path.is_dir()
            || path.metadata().is_ok_and(|found| found.len() > 0)
                && !file::holds_other_than(path, MARK)
    }

    pub fn merge(paths: &[PathBuf]) -> std::result::Result<Self, Error> {
        let mut whole = Self {
            exploration: FORMAT,
            ..Self::default()
        };
        for path in paths
            .iter()
            .map(|path| results_files(path))
            .collect::<std::result::Result<Vec<_>, _>>()?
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
        let tally = |result: &Result| {
            (
                self.trials
                    .iter()
                    .filter(|trial| trial.result == *result)
                    .count(),
                result.word(),
            )
        };
        let tallies: Vec<_> = Result::ALL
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

fn results_files(path: &Path) -> std::result::Result<Vec<PathBuf>, Error> {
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
