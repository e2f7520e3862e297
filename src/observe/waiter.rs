//! The one place where a run waits. It knows at each moment what it is waiting for.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::error::Error;
use super::process::Crash;
use super::progress::{Progress, WaitingFor};
use super::pulse::Pulse;
use super::rest::{Leftovers, Waits};
use super::surroundings::Surroundings;
use crate::base::text::duration;
use crate::oracle::{ObjectId, Pace, StepEnd};
use crate::schedule::Step;

/// After this many crashes in one step, the controller is not expected to stay up.
const CRASH_LOOP: usize = 3;

/// How often a state that differs is looked at again. What `--observe` sees sends no event.
const LOOK_PERIOD: Duration = Duration::from_millis(300);
/// The longer nothing has been written, the less often: by this share of that time.
const LOOK_BACK_OFF: u32 = 4;

pub struct Waiter<S> {
    surroundings: S,
    waits: Waits,
    pulse: Pulse,
    has_fired: bool,
    /// Each time in this step that the controller ended by itself.
    crashes: Vec<Crash>,
    /// How many of those came before the run's first fault.
    early_crashes: usize,
    /// Where the time of this step has gone.
    waited: BTreeMap<WaitingFor, Duration>,
    /// The time in this step before which the state is not compared again.
    next_look: Duration,
    /// The objects that have been waited for in vain, and are not waited for again.
    never_ready: BTreeSet<ObjectId>,
    never_gone: BTreeSet<ObjectId>,
}

pub enum Goal<'a, S> {
    /// The end of a step that has nothing to be compared with.
    Quiet {
        expects_reaction: bool,
        was_restless: bool,
    },
    /// A pause within a step, whatever is left to do.
    Lull,
    /// The end of a step that the reference runs took too.
    Reference {
        pace: Pace,
        /// The controller has work left until it has sent nothing, reads included, for longer than this.
        longest_pause: Duration,
        compare: Compare<'a, S>,
    },
    /// Something that must happen within the step's patience. If it does, the wait ends as `Matched`.
    Event {
        what: WaitingFor,
        pace: Pace,
        has_happened: Test<'a>,
    },
    /// The same for a pause in the user's scenario, which may take any time while the state is right.
    Scenario {
        pace: Pace,
        has_paused: Test<'a>,
        compare: Compare<'a, S>,
    },
}

pub type Test<'a> = &'a mut dyn FnMut() -> Result<bool, Error>;
pub type Compare<'a, S> = &'a mut dyn FnMut(&Waiter<S>) -> Result<Likeness, Error>;

/// How the present state compares with the reference.
#[derive(Clone, Copy, PartialEq)]
pub enum Likeness {
    Same,
    MayHeal,
    CannotHeal,
}

impl<S: Surroundings> Waiter<S> {
    pub fn new(surroundings: S, waits: Waits) -> Self {
        Self {
            surroundings,
            waits,
            pulse: Pulse::new(waits.settle_time),
            has_fired: false,
            crashes: Vec::new(),
            early_crashes: 0,
            waited: BTreeMap::new(),
            next_look: Duration::ZERO,
            never_ready: BTreeSet::new(),
            never_gone: BTreeSet::new(),
        }
    }

    pub fn begin_step(&mut self, step: &Step) {
        self.surroundings.ledger_mut().begin_step(&step.name);
        self.surroundings.begin_step(step);
        self.pulse.begin_step();
        self.crashes.clear();
        self.early_crashes = 0;
        self.waited.clear();
        self.next_look = Duration::ZERO;
    }

    /// Gives the controller all its time from now, since the step has only just done its part.
    pub fn note_action(&mut self) {
        self.pulse.note_action();
    }

    /// Has the step wait for a whole settle time of quiet, as after a fault.
    pub fn disturb(&mut self) {
        self.pulse.disturb();
    }

    /// From here on the run does what its references did not, and that is to blame as a fault would be.
    pub fn note_departure(&mut self) {
        self.has_fired = true;
    }

    pub fn drop_patience(&mut self) {
        self.waits.patience = Duration::ZERO;
    }

    pub fn wait(&mut self, mut goal: Goal<S>) -> Result<StepEnd, Error> {
        loop {
            match self.check(&mut goal)? {
                Progress::Over(end) => return Ok(end),
                Progress::Waiting(what) => self.tick(what)?,
            }
        }
    }

    /// Where the time of this step has gone so far, the largest part first.
    pub fn waited(&self) -> Vec<(WaitingFor, Duration)> {
        let mut parts = Vec::from_iter(self.waited.clone());
        parts.sort_by_key(|(_, time)| std::cmp::Reverse(*time));
        parts
    }

    /// The same as a phrase, such as "2s for a pause in the writes, 40ms for the answer to a write".
    pub fn account(&self) -> String {
        let mut parts = Vec::new();
        for (what, time) in self.waited() {
            let millis = Duration::from_millis(time.as_millis() as u64);
            parts.push(format!("{} for {what}", duration(millis)));
        }
        parts.join(", ")
    }

    pub fn surroundings(&self) -> &S {
        &self.surroundings
    }

    pub fn surroundings_mut(&mut self) -> &mut S {
        &mut self.surroundings
    }

    pub fn pulse(&self) -> &Pulse {
        &self.pulse
    }

    pub fn has_fired(&self) -> bool {
        self.has_fired
    }

    pub fn crashes(&self) -> &[Crash] {
        &self.crashes
    }

    pub fn crashes_after_a_fault(&self) -> &[Crash] {
        &self.crashes[self.early_crashes..]
    }

    /// What is still being written, in a step that is restless.
    pub fn being_written(&self) -> Vec<ObjectId> {
        self.pulse.written_within(self.waits.settle_time * 2)
    }

    fn check(&mut self, goal: &mut Goal<S>) -> Result<Progress, Error> {
        if self.crashes.len() >= CRASH_LOOP {
            return Ok(Progress::Over(StepEnd::CrashLoop));
        }
        let is_end_of_step = matches!(goal, Goal::Quiet { .. } | Goal::Reference { .. });
        if is_end_of_step && self.surroundings.is_overlap_due() {
            return Ok(Progress::Over(StepEnd::Overlapped));
        }
        let progress = match goal {
            Goal::Lull => self.waits.lull(&self.pulse),
            Goal::Quiet {
                expects_reaction,
                was_restless,
            } => self.check_quiet(*expects_reaction, *was_restless)?,
            Goal::Reference {
                pace,
                longest_pause,
                compare,
            } => self.check_reference(*pace, *longest_pause, compare)?,
            Goal::Event {
                what,
                pace,
                has_happened,
            } => self.check_event(*what, *pace, has_happened)?,
            Goal::Scenario {
                pace,
                has_paused,
                compare,
            } => self.check_scenario(*pace, has_paused, compare)?,
        };
        match progress {
            Progress::Waiting(what) if self.waits.is_in_overtime(&self.pulse) => {
                Ok(Progress::Over(self.waits.cut_short(&self.pulse, what)))
            }
            progress => Ok(progress),
        }
    }

    fn check_quiet(
        &mut self,
        expects_reaction: bool,
        was_restless: bool,
    ) -> Result<Progress, Error> {
        if self.surroundings.is_holding() {
            return Ok(Progress::Waiting(WaitingFor::HeldEvents));
        }
        let leftovers = self.leftovers(expects_reaction, was_restless);
        if let Progress::Waiting(what) = self.waits.alone(&self.pulse, leftovers) {
            return Ok(Progress::Waiting(what));
        }
        self.surroundings.catch_up()?;
        self.tick(WaitingFor::Quiet)?;
        let progress = self.waits.alone(&self.pulse, leftovers);
        if let Progress::Over(_) = progress {
            self.excuse_leftovers();
        }
        Ok(progress)
    }

    fn check_reference(
        &mut self,
        pace: Pace,
        longest_pause: Duration,
        compare: Compare<S>,
    ) -> Result<Progress, Error> {
        if self.surroundings.is_holding() {
            return Ok(Progress::Waiting(WaitingFor::HeldEvents));
        }
        let given_up = self.waits.give_up(&self.pulse, pace);
        if given_up == Some(StepEnd::Restless) {
            return Ok(Progress::Over(StepEnd::Restless));
        }
        let is_last_look = given_up.is_some();
        if !is_last_look && let Some(what) = self.waits.unrest(&self.pulse, pace) {
            return Ok(Progress::Waiting(what));
        }
        let is_past_pause = pace.restless || self.waits.is_past_pause(&self.pulse, longest_pause);
        if !is_last_look && !is_past_pause {
            return Ok(Progress::Waiting(WaitingFor::Stragglers));
        }
        if !is_last_look && self.pulse.since_start < self.next_look {
            return Ok(Progress::Waiting(WaitingFor::Healing));
        }
        match compare(self)? {
            Likeness::Same => Ok(Progress::Over(StepEnd::Matched)),
            Likeness::MayHeal if !is_last_look => {
                // The look itself has taken time, which the next tick counts.
                self.tick(WaitingFor::Healing)?;
                let period = LOOK_PERIOD.max(self.pulse.since_write / LOOK_BACK_OFF);
                self.next_look = self.pulse.since_start + period;
                Ok(Progress::Waiting(WaitingFor::Healing))
            }
            Likeness::MayHeal | Likeness::CannotHeal => Ok(Progress::Over(StepEnd::Differs)),
        }
    }

    fn check_event(
        &self,
        what: WaitingFor,
        pace: Pace,
        has_happened: Test,
    ) -> Result<Progress, Error> {
        if has_happened()? {
            return Ok(Progress::Over(StepEnd::Matched));
        }
        match self.waits.give_up(&self.pulse, pace) {
            Some(end) => Ok(Progress::Over(end)),
            None => Ok(Progress::Waiting(what)),
        }
    }

    fn check_scenario(
        &mut self,
        pace: Pace,
        has_paused: Test,
        compare: Compare<S>,
    ) -> Result<Progress, Error> {
        if has_paused()? {
            return Ok(Progress::Over(StepEnd::Matched));
        }
        let is_late = self.waits.give_up(&self.pulse, pace).is_some()
            || self.waits.is_in_overtime(&self.pulse);
        if is_late {
            if compare(self)? != Likeness::Same {
                return Ok(Progress::Over(StepEnd::Differs));
            }
            self.pulse.note_action();
        }
        Ok(Progress::Waiting(WaitingFor::Scenario))
    }

    /// Held watches are released at quiet, so that whatever is being waited for can come about.
    fn tick(&mut self, what: WaitingFor) -> Result<(), Error> {
        let tick = self.surroundings.tick()?;
        *self.waited.entry(what).or_default() += tick.elapsed;
        self.has_fired |= tick.fired;
        self.crashes.extend(tick.crash);
        if !self.has_fired {
            self.early_crashes = self.crashes.len();
        }
        if tick.wrote || !tick.effects.is_empty() {
            self.next_look = self.next_look.min(self.pulse.since_start + LOOK_PERIOD);
        }
        self.pulse.advance(tick);
        if self.surroundings.is_holding() && self.waits.may_release(&self.pulse) {
            self.surroundings.release_holds();
            self.pulse.disturb();
        }
        Ok(())
    }

    fn leftovers(&self, expects_reaction: bool, was_restless: bool) -> Leftovers {
        let ledger = self.surroundings.ledger();
        let mut terminating = ledger.objects();
        terminating.retain(|object| object.terminating.is_some());
        Leftovers {
            unfinished: ledger
                .unfinished()
                .iter()
                .any(|object| !self.never_ready.contains(&object.id)),
            terminating: terminating
                .iter()
                .any(|object| !self.never_gone.contains(&object.id)),
            unanswered: expects_reaction && !self.pulse.command_wrote,
            was_restless,
        }
    }

    fn excuse_leftovers(&mut self) {
        let ledger = self.surroundings.ledger();
        for object in ledger.unfinished() {
            self.never_ready.insert(object.id.clone());
        }
        for object in ledger.objects() {
            if object.terminating.is_some() {
                self.never_gone.insert(object.id.clone());
            }
        }
    }
}
