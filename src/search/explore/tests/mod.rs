//! Whole searches of scripted commands.

mod findings;
mod folders;
mod known;
mod later_steps;
mod packs;
mod released;
mod resuming;
mod secrets;

use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::search::Searched;
use super::*;
use crate::results::{Exploration, TrialOutcome};
use crate::search::plan::{Choice, Shard, TrialKind};
use crate::search::scripted::{Scripted, Unwatched};

/// The options of `explore` that these tests vary.
struct Options {
    kinds: Vec<TrialKind>,
    plan: Option<PathBuf>,
    jobs: Jobs,
    one_by_one: bool,
    budget: Option<usize>,
    shard: Shard,
    stop_at_first: bool,
    resume: bool,
    known: Known,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            kinds: vec![TrialKind::InternalError],
            plan: None,
            jobs: Jobs::Exactly(1),
            one_by_one: false,
            budget: None,
            shard: Shard { index: 1, count: 1 },
            stop_at_first: false,
            resume: false,
            known: Known::default(),
        }
    }
}

fn resuming() -> Options {
    Options {
        resume: true,
        ..Options::default()
    }
}

fn with_search<T>(
    scripted: &Scripted,
    output: &Path,
    options: Options,
    act: impl Fn(&Explore) -> Result<T, Error>,
) -> Result<T, Error> {
    let source = match options.plan {
        Some(path) => PlanSource::File(read_plan(&path)?),
        None => PlanSource::Requests {
            choice: Choice {
                kinds: options.kinds,
                ..Choice::default()
            },
            wishes: Default::default(),
        },
    };
    act(&Explore {
        spec: &scripted.spec,
        trials: scripted,
        progress: &Unwatched,
        folder: &ResultsFolder::open(output, options.shard)?,
        source,
        background: Background::default(),
        jobs: options.jobs,
        one_by_one: options.one_by_one,
        budget: options.budget.map(SearchBudget::Trials),
        shard: options.shard,
        stop_at_first: options.stop_at_first,
        resume: options.resume,
        known: options.known,
        origin: Default::default(),
        memory: None,
    })
}

fn try_search(scripted: &Scripted, output: &Path, options: Options) -> Result<Searched, Error> {
    with_search(scripted, output, options, |search| search.run())
}

/// The results as they were saved, of a search that must not fail.
fn search(scripted: &Scripted, output: &Path, options: Options) -> Exploration {
    let searched = try_search(scripted, output, options).unwrap();
    assert_eq!(searched.failure.map(|it| it.to_string()), None);
    saved(output)
}

fn refusal(scripted: &Scripted, output: &Path, options: Options) -> String {
    match try_search(scripted, output, options) {
        Ok(searched) => searched.failure.expect("the search must fail").to_string(),
        Err(cause) => cause.to_string(),
    }
}

fn saved(output: &Path) -> Exploration {
    Exploration::merge(&[output.into()]).unwrap()
}

fn folder() -> TempDir {
    tempfile::tempdir().unwrap()
}

/// Each trial's outcome, in the order of their names.
fn outcomes(results: &Exploration) -> Vec<TrialOutcome> {
    let mut trials: Vec<_> = results.trials.iter().collect();
    trials.sort_by_key(|trial| (&trial.fault, &trial.target));
    trials.iter().map(|trial| trial.result).collect()
}

fn ids(results: &Exploration) -> Vec<String> {
    let ids = results.trials.iter().filter_map(|trial| trial.id.clone());
    let distinct: std::collections::BTreeSet<_> = ids.collect();
    distinct.into_iter().collect()
}
