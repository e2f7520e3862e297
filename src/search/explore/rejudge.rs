//! Judges a search again from the evidence that it saved. No cluster is needed.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::{Path, PathBuf};

use super::archive;
use super::case::Case;
use super::established::Established;
use super::inquiry::Conclusion;
use crate::base::text;
use crate::oracle::Ignore;
use crate::results::{Exploration, KnownFinding, TrialResult};
use crate::search::evidence::References;
use crate::search::judge::Standard;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Archive(#[from] archive::Error),
    #[error(
        "--ignore needs the evidence that explore saves beside its results, and the trial {0} has none; give the whole folder, or search again"
    )]
    NoEvidence(String),
    #[error(
        "--ignore leaves objects out of the oracle's comparison, and this search ran without the oracle; it runs with --sandbox, --sample or --scenario"
    )]
    NoOracle,
}

struct Rejudge<'a> {
    ignore: &'a [Ignore],
    known: &'a [KnownFinding],
    /// What each file of reference runs teaches. A search that was resumed has several.
    standards: BTreeMap<PathBuf, Standard>,
    established: Established,
}

/// Replaces the verdicts in `results`, with `ignore` added to what the search itself left out.
/// A trial whose evidence is not there keeps its verdict, unless there is something to ignore.
pub fn rejudge(results: &mut Exploration, ignore: &[Ignore]) -> Result<(), Error> {
    let mut rejudge = Rejudge {
        ignore,
        known: &results.known,
        standards: BTreeMap::new(),
        established: Established::default(),
    };
    let mut doubtful = Vec::new();
    let mut found = Vec::new();
    for result in &mut results.trials {
        match result.evidence_path().filter(|path| path.exists()) {
            Some(path) => {
                let conclusion = rejudge.judge(&path, result)?;
                match conclusion {
                    Some(it) if it.doubt.is_some() => doubtful.push((path, result)),
                    Some(it) if it.id.is_some() => found.push((path, result)),
                    _ => {}
                }
            }
            None if ignore.is_empty() => rejudge.established.confirmed.extend(result.id.clone()),
            None => return Err(Error::NoEvidence(result.name.clone())),
        }
    }
    // Another trial, which may have come after it here, can confirm one or show that it needs no fault.
    if !rejudge.established.spontaneous.is_empty() {
        doubtful.extend(found);
    }
    for (path, result) in doubtful {
        rejudge.judge(&path, result)?;
    }
    for result in &mut results.trials {
        add_to_repeat_line(result, ignore);
    }
    Ok(())
}

impl Rejudge<'_> {
    fn judge(
        &mut self,
        path: &Path,
        result: &mut TrialResult,
    ) -> Result<Option<Conclusion>, Error> {
        let case: Case = archive::read(path)?;
        // Evidence may have come from anyone, so it can name only a file beside it.
        let name = Path::new(&case.references).file_name().unwrap_or_default();
        let Some(trial) = case.trials.iter().find(|trial| trial.name == result.name) else {
            return Ok(None);
        };
        let known = self.known;
        let inquiry = case.inquiry(trial, self.standard(path.with_file_name(name))?, known);
        self.established.spontaneous.extend(inquiry.spontaneous());
        let Some(conclusion) = inquiry.conclude(&self.established) else {
            return Ok(None);
        };
        self.established.confirmed.extend(conclusion.id.clone());
        let files = std::mem::take(&mut result.files);
        *result = TrialResult {
            files,
            ..case.result(trial, &conclusion)
        };
        Ok(Some(conclusion))
    }

    fn standard(&mut self, path: PathBuf) -> Result<&Standard, Error> {
        let unknown = match self.standards.entry(path) {
            Entry::Occupied(known) => return Ok(known.into_mut()),
            Entry::Vacant(unknown) => unknown,
        };
        let mut references: References = archive::read(unknown.key())?;
        if !self.ignore.is_empty() && references.observations().is_empty() {
            return Err(Error::NoOracle);
        }
        references.ignore.extend_from_slice(self.ignore);
        Ok(unknown.insert(Standard::learn(&references)))
    }
}

/// Without them, the line would show the difference that has just been ignored.
fn add_to_repeat_line(result: &mut TrialResult, ignore: &[Ignore]) {
    const COMPARE: &str = " --compare";
    let Some(line) = &mut result.files.repeat else {
        return;
    };
    for each in ignore.iter().rev() {
        let option = text::shell_line(["--ignore", &each.to_string()]);
        *line = line.replacen(COMPARE, &format!("{COMPARE} {option}"), 1);
    }
}
