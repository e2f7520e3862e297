//! Ends each step with a checkpoint, and says whether the scenario may go on.

use std::time::Duration;

use super::error::Error;
use super::guide::Guide;
use super::logbook::Logbook;
use super::pause::Moment;
use super::progress::WaitingFor;
use super::rest::Waits;
use super::spec::ObserveSpec;
use super::surroundings::Surroundings;
use super::waiter::{Goal, Likeness, Test, Waiter};
use crate::course::{CREATE, DELETE, Survey};
use crate::journal::{self, StepChange, StepRecord};
use crate::oracle::{Checkpoint, END, Measure, Observation, Pace, START, Secrets, StepEnd};
use crate::schedule::Step;

pub struct Observer<S> {
    waiter: Waiter<S>,
    logbook: Logbook,
    observe_command: Option<String>,
    step: Step,
    measure: Measure,
    /// The steps that have ended, by the names that they ended under.
    taken: Vec<Step>,
    has_stopped: bool,
    /// Whether patience has run out on something that had to happen within this step.
    has_given_up: bool,
}

/// What a run has seen.
pub struct Observed {
    pub observation: Observation,
    /// Those of the guide, and those that the run has met.
    pub secrets: Secrets,
    /// The exit status of the user's scenario. It is 0 if there was none.
    pub status: u8,
    /// What its course was to find out, if that was a survey.
    pub survey: Option<Survey>,
}

/// Whether a scenario may take its next step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Next {
    GoOn,
    Stop,
}

impl<S: Surroundings> Observer<S> {
    pub(super) fn new(surroundings: S, spec: &ObserveSpec, waits: Waits, guide: &Guide) -> Self {
        let references = guide.references.iter().map(|it| Observation::clone(it));
        Self {
            waiter: Waiter::new(surroundings, waits),
            logbook: Logbook::new(references.collect(), spec.ignore.clone()),
            observe_command: spec.observe_command.clone(),
            step: Step::default(),
            measure: Measure::Reference,
            taken: Vec::new(),
            has_stopped: false,
            has_given_up: false,
        }
    }

    /// Takes the one checkpoint of a command that has ended. What a failed one left is not expected
    /// to heal, so no patience is spent on it.
    pub fn end_one_shot(mut self, has_passed: bool) -> Result<Observed, Error> {
        self.begin_step(Step::named(END));
        let checkpoint = if has_passed {
            self.wait_for_end(END, false)?
        } else {
            self.waiter.drop_patience();
            self.wait_alone(END, false)?
        };
        self.keep(checkpoint)?;
        Ok(self.finish(0))
    }

    /// Waits until the controller is up, and has done what it does at first.
    pub(super) fn start_controller(&mut self) -> Result<Next, Error> {
        self.begin_step(Step::named(START));
        self.settle(START)
    }

    pub(super) fn begin_step(&mut self, step: Step) {
        self.begin_step_by(Measure::Reference, step);
    }

    pub(super) fn begin_step_by(&mut self, measure: Measure, step: Step) {
        self.measure = measure;
        self.has_given_up = false;
        self.surroundings()
            .pause(Moment::BeforeStep(step.name.to_string()));
        self.step = step;
        let record = self.step_record(&self.step.name, StepChange::Began);
        self.surroundings().record(record);
        self.waiter.begin_step(&self.step);
        // A script's step has its name only once it ends.
        let is_new = self.step.place.is_none() && self.logbook.pace(&self.step.name).is_none();
        if is_new && self.logbook.has_reference() {
            self.waiter.note_departure();
        }
    }

    /// Waits within a step until the controller has done what it will for now.
    pub(super) fn wait_for_a_lull(&mut self) -> Result<(), Error> {
        self.waiter.note_action();
        self.waiter.wait(Goal::Lull).map(drop)
    }

    /// Says that the step has just done its part, so that the controller's time begins now.
    pub(super) fn note_action(&mut self) {
        self.waiter.note_action();
        // An edit that cannot be compared looks right at once, and its undoing must not overlap it.
        if matches!(self.measure, Measure::CreatedSo(_)) {
            self.waiter.disturb();
        }
    }

    /// Waits until the controller's step is over, and takes a checkpoint of this name.
    pub(super) fn settle(&mut self, name: &str) -> Result<Next, Error> {
        let checkpoint = self.wait_for_end(name, true)?;
        let has_reference = self.logbook.has_reference();
        if checkpoint.end == StepEnd::CrashLoop
            && !self.has_fired()
            && (name == START || has_reference)
            && let Some(crash) = self.waiter.crashes().first()
        {
            return Err(Error::KeepsEnding(crash.exit));
        }
        let secrets = self.waiter.surroundings().ledger().secrets();
        let may_go_on = match checkpoint.end {
            StepEnd::Matched | StepEnd::Quiet => true,
            // The reference runs may be restless too.
            StepEnd::Restless => {
                !has_reference || self.logbook.compare(&checkpoint, secrets) == Likeness::Same
            }
            StepEnd::Differs
            | StepEnd::CrashLoop
            | StepEnd::Overlapped
            | StepEnd::NeverSettled(_) => false,
        };
        self.keep(checkpoint)?;
        if may_go_on {
            return Ok(Next::GoOn);
        }
        self.has_stopped = true;
        Ok(Next::Stop)
    }

    /// Waits for something that has to happen within the step, for as long as the step may take.
    pub(super) fn wait_until(
        &mut self,
        what: WaitingFor,
        has_happened: Test,
    ) -> Result<Next, Error> {
        let like = match self.measure {
            Measure::Cleared => DELETE,
            _ => &self.step.name,
        };
        let end = self.waiter.wait(Goal::Event {
            what,
            pace: self.logbook.pace(like).unwrap_or_default(),
            has_happened,
        })?;
        if end == StepEnd::Matched {
            return Ok(Next::GoOn);
        }
        self.has_stopped = true;
        self.has_given_up = true;
        Ok(Next::Stop)
    }

    /// Waits until the user's scenario pauses, or until patience has run out on a state that is wrong.
    pub(super) fn wait_for_scenario(&mut self, name: &str, has_paused: Test) -> Result<(), Error> {
        let pace = self.logbook.pace(name).unwrap_or_default();
        let mut compare = |waiter: &Waiter<S>| {
            let checkpoint = look(waiter, &self.logbook, self.observe_command.as_deref(), name)?;
            let secrets = waiter.surroundings().ledger().secrets();
            Ok(self.logbook.compare(&checkpoint, secrets))
        };
        let end = self.waiter.wait(Goal::Scenario {
            pace,
            has_paused,
            compare: &mut compare,
        })?;
        self.has_stopped |= end != StepEnd::Matched;
        Ok(())
    }

    /// The name that the reference runs have for the step after the last checkpoint.
    pub(super) fn expected_step(&self) -> Option<&str> {
        self.logbook.expected_step(0)
    }

    pub(super) fn has_checkpoint(&self, name: &str) -> bool {
        self.taken.iter().any(|step| &*step.name == name)
    }

    pub(super) fn has_fired(&self) -> bool {
        self.waiter.has_fired()
    }

    /// The steps of the scenario, unless it was stopped before its end.
    pub(super) fn all_steps(&self) -> Option<&[Step]> {
        (!self.has_stopped).then_some(&self.taken)
    }

    pub(super) fn surroundings(&mut self) -> &mut S {
        self.waiter.surroundings_mut()
    }

    /// Stops the controller.
    pub(super) fn finish(mut self, status: u8) -> Observed {
        let last = self.logbook.checkpoints().last();
        if self.has_stopped || last.is_none_or(|checkpoint| checkpoint.end != StepEnd::Matched) {
            let step = self.step.name.to_string();
            self.surroundings().pause(Moment::Difference(step));
        }
        let ledger = self.waiter.surroundings().ledger();
        let observation = Observation {
            checkpoints: self.logbook.into_checkpoints(ledger.secrets()),
            history: ledger.history(),
        };
        Observed {
            observation,
            secrets: ledger.secrets().clone(),
            status,
            survey: None,
        }
    }

    fn wait_for_end(&mut self, name: &str, is_controller: bool) -> Result<Checkpoint, Error> {
        let mut pace = match self.measure {
            Measure::Reference => match self.logbook.pace(name) {
                Some(pace) => pace,
                None => return self.wait_alone(name, is_controller && name != START),
            },
            Measure::Overlapping(_) | Measure::Remains => self.pace_like(name),
            Measure::Cleared | Measure::CreatedSo(_) => self.pace_like(CREATE),
            Measure::Lingering => {
                let end = self.waiter.wait(Goal::Lull)?;
                return self.checkpoint(name, end);
            }
        };
        pace.wrote &= is_controller;
        let longest_pause = self.pause_to_sit_out();
        let mut last_look = None;
        let mut compare = |waiter: &Waiter<S>| {
            let command = self.observe_command.as_deref();
            let mut checkpoint = look(waiter, &self.logbook, command, name)?;
            checkpoint.measure = self.measure.clone();
            let ledger = waiter.surroundings().ledger();
            let mut likeness = self.logbook.compare(&checkpoint, ledger.secrets());
            if likeness == Likeness::Same
                && self.measure == Measure::Cleared
                && ledger.is_deleting()
            {
                likeness = Likeness::MayHeal;
            }
            last_look = Some(checkpoint);
            Ok(likeness)
        };
        let end = self.waiter.wait(Goal::Reference {
            pace,
            longest_pause,
            compare: &mut compare,
        })?;
        match (end, last_look) {
            // What `--observe` sees may have changed since, so the look that decided is the one kept.
            (end @ (StepEnd::Matched | StepEnd::Differs), Some(decisive)) => {
                Ok(Checkpoint { end, ..decisive })
            }
            (end, _) => self.checkpoint(name, end),
        }
    }

    /// The pace of a step that is only like this one of the reference runs, and so may need no write.
    fn pace_like(&self, step: &str) -> Pace {
        Pace {
            wrote: false,
            ..self.logbook.pace(step).unwrap_or_default()
        }
    }

    fn wait_alone(&mut self, name: &str, expects_reaction: bool) -> Result<Checkpoint, Error> {
        let mut earlier = self.logbook.checkpoints().iter();
        let end = self.waiter.wait(Goal::Quiet {
            expects_reaction,
            was_restless: earlier.any(|checkpoint| checkpoint.end == StepEnd::Restless),
        })?;
        self.checkpoint(name, end)
    }

    /// Work that is left over from this step could mend by luck what a fault does in the next.
    fn pause_to_sit_out(&self) -> Duration {
        match self.measure {
            Measure::Reference => {}
            // The step that follows is one with no fault.
            Measure::Cleared => return Duration::ZERO,
            _ => return self.logbook.longest_pause(),
        }
        let Some(name) = self.logbook.expected_step(1) else {
            return Duration::ZERO;
        };
        // Checkpoints count `start`, and places do not.
        let next = Step::numbered(self.taken.len() + 1, Some(name));
        if !self.waiter.surroundings().may_fire_in(&next) {
            return Duration::ZERO;
        }
        self.logbook.longest_pause()
    }

    fn checkpoint(&self, name: &str, end: StepEnd) -> Result<Checkpoint, Error> {
        let command = self.observe_command.as_deref();
        let mut checkpoint = look(&self.waiter, &self.logbook, command, name)?;
        if end == StepEnd::Restless {
            checkpoint.restless = Some(self.waiter.being_written());
        }
        checkpoint.end = end;
        checkpoint.measure = self.measure.clone();
        Ok(checkpoint)
    }

    fn keep(&mut self, mut checkpoint: Checkpoint) -> Result<(), Error> {
        checkpoint.gave_up = self.has_given_up;
        checkpoint.breaches = self.surroundings().take_breaches()?;
        let name = checkpoint.step.as_str();
        let end = describe(&checkpoint.end);
        tracing::debug!(
            "step {name:?} ended ({end}) after waiting {}",
            self.waiter.account()
        );
        let mut record = self.step_record(name, StepChange::Settled);
        record.end = Some(end);
        for (what, time) in self.waiter.waited() {
            record
                .waited
                .insert(what.to_string(), journal::seconds(time));
        }
        self.surroundings().record(record);
        self.taken.push(Step {
            name: name.into(),
            place: self.step.place.clone(),
        });
        self.logbook.keep(checkpoint);
        Ok(())
    }

    fn step_record(&self, name: &str, what: StepChange) -> StepRecord {
        StepRecord {
            name: name.to_owned(),
            what,
            number: self.step.place.is_some().then_some(self.taken.len()),
            ..StepRecord::default()
        }
    }
}

/// The state as it is now.
fn look<S: Surroundings>(
    waiter: &Waiter<S>,
    logbook: &Logbook,
    observe_command: Option<&str>,
    name: &str,
) -> Result<Checkpoint, Error> {
    let surroundings = waiter.surroundings();
    let outside = match observe_command {
        Some(command) => surroundings.look_outside(command)?,
        None => String::new(),
    };
    // A crash before the first fault, such as for a port that another trial had, is not its doing.
    let crashes = if logbook.has_reference() {
        waiter.crashes_after_a_fault()
    } else {
        waiter.crashes()
    };
    let pulse = waiter.pulse();
    Ok(Checkpoint {
        step: name.to_owned(),
        snapshot: surroundings.ledger().snapshot(&outside),
        crashes: crashes.iter().map(|it| it.exit.to_string()).collect(),
        failed_starts: crashes.iter().filter(|it| it.while_starting).count(),
        wrote: pulse.command_wrote,
        wrote_invalid: pulse.wrote_invalid,
        busy_for: pulse.since_start.saturating_sub(pulse.since_change),
        longest_pause: pulse.longest_silence,
        ..Checkpoint::default()
    })
}

fn describe(end: &StepEnd) -> String {
    match end {
        StepEnd::Matched => "matched".to_owned(),
        StepEnd::Quiet => "quiet".to_owned(),
        StepEnd::Differs => "differs".to_owned(),
        StepEnd::Restless => "restless".to_owned(),
        StepEnd::CrashLoop => "crash loop".to_owned(),
        StepEnd::Overlapped => "overlapped".to_owned(),
        StepEnd::NeverSettled(what) => format!("never settled, waiting for {what}"),
    }
}
