//! One run with faults, compared with reference runs that have none.

use std::path::PathBuf;

use super::judgement::Judgement;
use super::trial::{Attempt, Error, Faults, Freshness, Patience, Runner, Trial};
use crate::report::Report;

/// What the command reads in `KUBEFAULT_TRIAL` in the run with faults.
const NUMBER: usize = 1;

pub struct Comparison {
    pub trial: Trial,
    pub judgement: Judgement,
    /// A sentence for each thing that the reference runs disagreed on.
    pub disagreements: Vec<String>,
    /// The journal of the run with faults, which lasts as long as the runner.
    pub journal: PathBuf,
}

/// The faults are those of the runner's own description of a run.
pub fn run(runner: &Runner) -> Result<Comparison, Error> {
    let baseline = runner.learn(Faults::None, 1)?;
    let trial = runner.attempt(&Attempt {
        number: NUMBER,
        faults: Faults::Given(&runner.spec().faults),
        limit: baseline.limit,
        freshness: Freshness::Reset,
        patience: Patience::Full,
    })?;
    Ok(Comparison {
        judgement: Judgement::of(&trial),
        trial,
        disagreements: baseline.disagreements,
        journal: runner.path(NUMBER, "jsonl"),
    })
}

impl Comparison {
    pub fn strict_failures(&self) -> Vec<String> {
        Report::of(&self.trial.journal).strict_failures()
    }
}
