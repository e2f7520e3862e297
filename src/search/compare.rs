//! One run with faults, compared with reference runs that have none.

use std::path::PathBuf;

use super::judgement::Judgement;
use super::trial::{Error, Freshness, Patience, Runner, Trial, TrialFaults, TrialSpec};
use crate::journal::{self, Journal};
use crate::run::{CommandEnd, RunOutcome};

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
    let baseline = runner.learn(TrialFaults::None, 1)?;
    let trial = runner.attempt(&TrialSpec {
        number: NUMBER,
        faults: TrialFaults::Given(&runner.spec().faults),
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
    /// What a plain `run` or `replay` would say about the run with faults.
    pub fn as_plain_run(
        &self,
        recording: Option<&Journal>,
        strict: bool,
    ) -> Result<RunOutcome, journal::Error> {
        let status = self.trial.journal.end.and_then(|end| end.exit);
        let end = CommandEnd::Exited(status.unwrap_or_default());
        RunOutcome::judge(end, &self.journal, recording, strict)
    }
}
