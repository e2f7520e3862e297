//! Runs with faults, compared with reference runs that have none.

use std::num::NonZeroUsize;

use super::evidence::Evidence;
use super::examiner::{self, Examiner, Pace};
use super::judge::Judgement;
use super::spec::SearchSpec;
use super::trial::{Faults, Trials};
use crate::results::TrialOutcome;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Examiner(#[from] examiner::Error),
    #[error("inconclusive: {0}")]
    Inconclusive(String),
}

pub struct Comparison {
    /// The first run that went wrong, or else the one that met the fewest faults.
    pub evidence: Evidence,
    pub judgement: Judgement,
    /// If it went wrong, how many of the runs did so in the same way, this one included.
    pub alike: usize,
    /// What happened in each run that went wrong in another way.
    pub unlike: Vec<String>,
    /// A sentence for each thing that the reference runs disagreed on.
    pub doubts: Vec<String>,
}

/// Makes `runs` runs with the faults of `spec`. Each has all of the user's patience, since a
/// difference that is counted must be one that lasts. The reference runs have the faults `none`.
pub fn run(
    trials: &dyn Trials,
    spec: &SearchSpec,
    none: &Faults,
    runs: NonZeroUsize,
) -> Result<Comparison, Error> {
    let mut examiner = Examiner::learn(trials, spec, none, 1, Pace::suiting(spec))?;
    let mut kept = compare_once(&mut examiner, trials, spec, 1)?;
    for number in 2..=runs.get() {
        let next = compare_once(&mut examiner, trials, spec, number)?;
        let is_wrong = next.judgement.outcome.is_finding();
        if !kept.judgement.outcome.is_finding() {
            if is_wrong || next.firings() < kept.firings() {
                kept = next;
            }
        } else if kept.judgement.is_repeated_by(&next.judgement) {
            kept.alike += 1;
        } else if is_wrong {
            kept.unlike.push(next.judgement.detail);
        }
    }
    Ok(kept)
}

impl Comparison {
    pub fn firings(&self) -> usize {
        self.evidence.run.journal.firings.len()
    }
}

fn compare_once(
    examiner: &mut Examiner,
    trials: &dyn Trials,
    spec: &SearchSpec,
    number: usize,
) -> Result<Comparison, Error> {
    let faults = Faults::Given(spec.run.faults.clone());
    let examined = examiner.try_faults(trials, number, faults);
    let examined = examined.map_err(examiner::Error::from)?;
    let judgement = examined.judgement;
    match examined.result {
        Ok(evidence) if judgement.outcome != TrialOutcome::Inconclusive => Ok(Comparison {
            evidence,
            judgement,
            alike: 1,
            unlike: Vec::new(),
            doubts: examiner.standard().doubts(),
        }),
        _ => Err(Error::Inconclusive(judgement.detail)),
    }
}
