//! Works out again what follows from the trials that a search had run before it was stopped.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::archive;
use super::case::Case;
use super::dispatcher::Event;
use super::sequels::Sequels;
use super::strategy::Numbered;
use crate::results::TrialResult;
use crate::search::evidence::References;

/// Nothing follows from a trial whose evidence has been removed.
pub fn replan(
    done: &[TrialResult],
    sequels: &mut Sequels,
    events: &mut Vec<Event>,
) -> Vec<Numbered> {
    sequels.note_done(done.iter().flat_map(|result| result.key.clone()));
    let mut references: BTreeMap<PathBuf, References> = BTreeMap::new();
    let mut trials = Vec::new();
    for result in done {
        let Some(path) = result.evidence_path() else {
            continue;
        };
        let Ok(case) = archive::read::<Case>(&path) else {
            continue;
        };
        let Some(trial) = case.trials.iter().find(|it| it.name == result.name) else {
            continue;
        };
        // Evidence may have come from anyone, so it can name only a file beside it.
        let file = path.with_file_name(Path::new(&case.references).file_name().unwrap_or_default());
        let usual = references
            .entry(file)
            .or_insert_with_key(|file| archive::read(file).unwrap_or_default());
        trials.extend(sequels.after_trial(trial, result.result, case.journal(), usual, events));
    }
    trials
}
