//! Runs one finding's trial again, and says whether the finding is still there.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::evidence::Evidence;
use super::examiner::{Error, Examined, Examiner, Pace, run_at_once};
use super::explore::Background;
use super::fingerprint::Fingerprint;
use super::judge::Judgement;
use super::memory::Memory;
use super::plan::PlannedTrial;
use super::spec::SearchSpec;
use super::trial::{Faults, Interrupted, Trials};
use crate::course::Course;
use crate::observe::Pause;
use crate::results::{KnownFinding, TrialOutcome};

/// A run that shows a finding mostly waits out its patience, so several are made at a time.
const RUNS_AT_ONCE: usize = 5;

pub struct Repeat<'a> {
    pub spec: &'a SearchSpec,
    pub trials: &'a dyn Trials,
    pub id: &'a str,
    pub trial: &'a PlannedTrial,
    pub background: &'a Background,
    /// What else the trial may show without failing.
    pub known: &'a [KnownFinding],
    pub memory: Option<Memory>,
    /// Where the run is to ask before it goes on, if it is to pause.
    pub pause_socket: Option<PathBuf>,
    pub runs: NonZeroUsize,
    pub notify: &'a dyn Fn(&str),
}

pub struct Repeated {
    /// The run that speaks for all.
    pub foremost: RepeatedRun,
    /// In how many of the runs the finding showed.
    pub shown: usize,
    /// How many of them could not be made or judged.
    pub inconclusive: usize,
}

pub struct RepeatedRun {
    pub answer: Answer,
    pub judgement: Judgement,
    /// `None` if the run could not be made.
    pub evidence: Option<Evidence>,
}

/// Of several runs, the one whose answer comes first here speaks for all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Answer {
    StillThere,
    /// It did not show, but something did that has not been accepted.
    Otherwise,
    Inconclusive,
    Gone,
    DidNotFire,
}

impl<'a> Repeat<'a> {
    pub fn run(&self) -> Result<Repeated, Error> {
        let runs = self.make_runs()?;
        let count = |answer| runs.iter().filter(|run| run.answer == answer).count();
        let shown = count(Answer::StillThere);
        let inconclusive = count(Answer::Inconclusive);
        let foremost = runs.into_iter().min_by_key(|run| run.answer);
        Ok(Repeated {
            foremost: foremost.ok_or(Interrupted)?,
            shown,
            inconclusive,
        })
    }

    fn make_runs(&self) -> Result<Vec<RepeatedRun>, Error> {
        let mut examiner = self.examiner()?;
        (self.notify)(&format!("trying {}", self.trial.title()));
        let faults = Faults::Profile(self.background.under(self.trial, &[]));
        if let Some(socket) = &self.pause_socket {
            let mut run = examiner.trial(1, faults);
            run.limit = None;
            let own_step = self.trial.steps.as_ref().map(Course::first_own_step);
            run.guide.pause = Some(Pause {
                socket: socket.clone(),
                step: self.trial.step.clone().or(own_step.map(String::from)),
            });
            let examined = examiner.examine(self.trials.run(&run)?);
            return Ok(vec![self.weigh(examined)]);
        }
        let mut at_once = 1;
        if self.spec.gains_by_company() && !examiner.needs_the_machine_alone() {
            at_once = RUNS_AT_ONCE;
        }
        let mut repeated = Vec::new();
        for numbers in Vec::from_iter(1..=self.runs.get()).chunks(at_once) {
            let runs = numbers.iter().map(|it| examiner.trial(*it, faults.clone()));
            for recording in run_at_once(self.trials, &Vec::from_iter(runs)) {
                let examined = examiner.examine(recording?);
                let examined = examiner.retry_if_inconclusive(self.trials, examined, &faults)?;
                repeated.push(self.weigh(examined));
            }
        }
        Ok(repeated)
    }

    fn weigh(&self, examined: Examined) -> RepeatedRun {
        let evidence = examined.result.ok();
        let has_fired = evidence
            .as_ref()
            .is_some_and(|it| self.trial.fired_in(&it.run.journal));
        let answer = self.answer(&examined.judgement, has_fired);
        let mut judgement = examined.judgement;
        if answer == Answer::Otherwise {
            judgement = judgement.focused(&self.trial.aim(), self.known);
        }
        RepeatedRun {
            answer,
            judgement,
            evidence,
        }
    }

    fn examiner(&self) -> Result<Examiner<'a>, Error> {
        let pace = Pace::suiting(self.spec);
        if let Some(course) = self.trial.reference_course() {
            (self.notify)("taking the finding's steps with no faults");
            return Examiner::learn(self.trials, self.spec, &Faults::none_on(course), 1, pace);
        }
        let fingerprint = Fingerprint::take(self.spec, Vec::new());
        let stamp = self
            .memory
            .as_ref()
            .and_then(|memory| memory.stamp(self.spec, &fingerprint));
        let remembered = self.memory.as_ref().zip(stamp);
        if let Some((memory, stamp)) = &remembered
            && let Some(examiner) = memory.recall(stamp, self.spec)
        {
            (self.notify)("nothing has changed, so the last runs with no faults are used again");
            return Ok(examiner);
        }
        (self.notify)("running the command with no faults");
        let examiner = Examiner::learn(self.trials, self.spec, &Faults::None, 1, pace)?;
        if let Some((memory, stamp)) = remembered {
            memory.keep(stamp, &examiner);
        }
        Ok(examiner)
    }

    fn answer(&self, judgement: &Judgement, has_fired: bool) -> Answer {
        let aim = self.trial.aim();
        if matches!(
            judgement.outcome,
            TrialOutcome::Inconclusive | TrialOutcome::TestHit
        ) {
            Answer::Inconclusive
        } else if !has_fired {
            Answer::DidNotFire
        } else if !judgement.outcome.is_finding() {
            Answer::Gone
        } else if judgement.ids(&aim).iter().any(|id| id == self.id) {
            Answer::StillThere
        } else if judgement.is_known(&aim, self.known) {
            Answer::Gone
        } else {
            Answer::Otherwise
        }
    }
}
