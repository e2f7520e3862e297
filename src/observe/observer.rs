//! Takes a checkpoint at the end of each step, and compares it with the reference.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;

use super::error::Error;
use super::host::Host;
use super::monitor::Monitor;
use super::outside::look_outside;
use super::rest::{Leftovers, Rest, Waits};
use super::spec::ObserveSpec;
use super::view::View;
use crate::base::file;
use crate::cluster::Client;
use crate::journal::{Record, StepChange, StepRecord};
use crate::oracle::{
    self, Checkpoint, Difference, END, ObjectId, Observation, Pace, Reference, START,
};

/// After this many crashes in one step, the controller is not expected to stay up.
const CRASH_LOOP: usize = 3;

/// How often a state that differs is looked at again. What `--observe` sees sends no event.
const LOOK_PERIOD: Duration = Duration::from_millis(300);

const FILE_LIMIT_MIB: u64 = 256;

pub struct Observer<'a> {
    pub(super) monitor: Monitor<'a>,
    spec: &'a ObserveSpec,
    reference: Option<Reference>,
    observation: Observation,
    /// What the journal and the profile know the current step by.
    step: String,
    /// The objects that have been waited for in vain, and are not waited for again.
    never_ready: BTreeSet<ObjectId>,
    never_gone: BTreeSet<ObjectId>,
}

/// Whether a scenario may take its next step.
#[derive(Clone, Copy, PartialEq)]
pub enum Next {
    GoOn,
    Stop,
}

impl<'a> Observer<'a> {
    /// Takes the cluster as it is now for the start of a one-shot command's run.
    pub fn of_one_shot(host: &'a dyn Host, spec: &'a ObserveSpec) -> Result<Self, Error> {
        Self::new(host, spec, Waits::of_one_shot(spec))
    }

    pub(super) fn of_controller(host: &'a dyn Host, spec: &'a ObserveSpec) -> Result<Self, Error> {
        Self::new(host, spec, Waits::of_controller(spec))
    }

    fn new(host: &'a dyn Host, spec: &'a ObserveSpec, waits: Waits) -> Result<Self, Error> {
        let earlier: Option<Observation> = spec.continues.as_deref().map(read_json).transpose()?;
        let earlier = earlier.and_then(|mut observation| observation.checkpoints.pop());
        let client = Client::from_kubeconfig(&host.direct_kubeconfig())?;
        let snapshot = earlier.as_ref().map(|checkpoint| &checkpoint.snapshot);
        let view = View::open(client, spec.ignore.clone(), snapshot)?;
        Ok(Self {
            monitor: Monitor::new(host, view, waits),
            spec,
            reference: spec.reference.as_deref().map(read_json).transpose()?,
            observation: Observation::default(),
            step: END.to_owned(),
            never_ready: BTreeSet::new(),
            never_gone: BTreeSet::new(),
        })
    }

    /// Takes the one checkpoint of a command that has ended. What a failed one left is not expected
    /// to heal, so no patience is spent on it.
    pub fn end_one_shot(mut self, has_passed: bool) -> Result<Observation, Error> {
        self.monitor.begin_step();
        if has_passed {
            self.settle(END)?;
        } else {
            self.monitor.waits.patience = Duration::ZERO;
            let checkpoint = self.wait_alone(END)?;
            self.keep(checkpoint);
        }
        if self.spec.continues.is_some() {
            // A second try may clear away what the first one left, as helm does with its hooks.
            self.observation
                .differences
                .retain(|difference| !difference.permanent);
        }
        self.finish()
    }

    /// Starts the controller, and waits until it is up and has done what it does at first.
    pub(super) fn start_controller(&mut self) -> Result<Next, Error> {
        self.begin_step(START);
        self.monitor.keep_controller_running();
        self.settle(START)
    }

    pub(super) fn begin_step(&mut self, name: &str) {
        self.step = name.to_owned();
        self.monitor.begin_step();
        self.record_step(StepChange::Began);
        self.monitor.host.proxy().begin_step(name);
    }

    /// Waits until the step is over, and takes a checkpoint of this name.
    pub(super) fn settle(&mut self, name: &str) -> Result<Next, Error> {
        let checkpoint = match self.pace(name) {
            Some(pace) => self.wait_for_reference(name, pace)?,
            None => self.wait_alone(name)?,
        };
        let is_crash_loop = self.is_crash_loop();
        if is_crash_loop && !self.monitor.has_fired() && (name == START || self.reference.is_some())
        {
            return Err(Error::KeepsEnding(self.monitor.crashes[0]));
        }
        if self.monitor.has_controller() {
            self.record_step(StepChange::Settled);
        }
        self.keep(checkpoint);
        let differs = self.reference.is_some() && !self.observation.differences.is_empty();
        if differs || is_crash_loop {
            return Ok(Next::Stop);
        }
        Ok(Next::GoOn)
    }

    /// Whether a step has waited as long as it may for something that has to happen within it.
    pub(super) fn is_out_of_patience(&self, name: &str) -> bool {
        let Monitor { waits, pulse, .. } = &self.monitor;
        let pace = self.pace(name).unwrap_or_default();
        self.is_crash_loop() || waits.give_up(pulse, pace) != Rest::NotYet
    }

    /// Whether patience has run out on a state that is wrong. A script that is merely slow may go on.
    pub(super) fn is_lost_cause(&mut self, name: &str) -> Result<bool, Error> {
        if !self.is_out_of_patience(name) {
            return Ok(false);
        }
        let checkpoint = self.look(name, Rest::Quiet)?;
        if self.is_crash_loop() || !self.differences(&checkpoint).is_empty() {
            return Ok(true);
        }
        self.monitor.pulse.restart_waits();
        Ok(false)
    }

    /// The name that the reference has for the current step.
    pub(super) fn expected_step(&self) -> Option<&str> {
        self.reference
            .as_ref()?
            .step_after(self.observation.checkpoints.len())
    }

    pub(super) fn has_checkpoint(&self, name: &str) -> bool {
        self.observation
            .checkpoints
            .iter()
            .any(|each| each.step == name)
    }

    /// Stops the controller, and writes the observation where the spec says.
    pub(super) fn finish(self) -> Result<Observation, Error> {
        drop(self.monitor);
        if let Some(path) = &self.spec.write_to {
            let json = serde_json::to_vec(&self.observation);
            let json = json.map_err(|cause| file::Error::Write(path.clone(), cause.into()))?;
            file::write_private(path, json)?;
        }
        Ok(self.observation)
    }

    fn wait_alone(&mut self, name: &str) -> Result<Checkpoint, Error> {
        loop {
            self.monitor.tick()?;
            if self.is_crash_loop() {
                return self.look(name, Rest::Quiet);
            }
            let leftovers = self.leftovers();
            let rest = self.monitor.waits.alone(&self.monitor.pulse, leftovers);
            if rest == Rest::NotYet || self.monitor.is_held_back() {
                continue;
            }
            // The answer takes as long as a starved apiserver needs to send what it has left.
            self.monitor.view.client().get("/version")?;
            self.monitor.tick()?;
            if self.monitor.waits.alone(&self.monitor.pulse, leftovers) != Rest::NotYet {
                self.excuse_leftovers();
                return self.look(name, rest);
            }
        }
    }

    fn wait_for_reference(&mut self, name: &str, pace: Pace) -> Result<Checkpoint, Error> {
        let mut next_look = Instant::now();
        loop {
            self.monitor.tick()?;
            let Monitor { waits, pulse, .. } = &self.monitor;
            if self.is_crash_loop() {
                return self.look(name, Rest::Quiet);
            }
            if self.monitor.is_held_back() {
                continue;
            }
            let rest = waits.give_up(pulse, pace);
            if rest != Rest::NotYet {
                return self.look(name, rest);
            }
            if !waits.may_be_done(pulse, pace) || Instant::now() < next_look {
                continue;
            }
            let checkpoint = self.look(name, Rest::Quiet)?;
            let differences = self.differences(&checkpoint);
            if differences.first().is_none_or(|first| first.permanent) {
                return Ok(checkpoint);
            }
            next_look = Instant::now() + LOOK_PERIOD;
        }
    }

    fn look(&self, name: &str, rest: Rest) -> Result<Checkpoint, Error> {
        let Monitor {
            host,
            view,
            pulse,
            waits,
            ..
        } = &self.monitor;
        let outside = match &self.spec.observe_command {
            Some(command) => look_outside(*host, command)?,
            None => String::new(),
        };
        let mut checkpoint = Checkpoint {
            step: name.to_owned(),
            snapshot: view.ledger.snapshot(&outside),
            wrote: pulse.command_wrote,
            busy_for: pulse.since_start.saturating_sub(pulse.since_change),
            ..Checkpoint::default()
        };
        if rest == Rest::Restless {
            checkpoint.restless = Some(pulse.written_within(waits.settle_time * 2));
        }
        // A crash before the first fault, such as for a port that another trial had, is not its doing.
        if self.monitor.has_fired() || self.reference.is_none() {
            checkpoint.crashes = self
                .monitor
                .crashes
                .iter()
                .map(ToString::to_string)
                .collect();
        }
        Ok(checkpoint)
    }

    fn keep(&mut self, checkpoint: Checkpoint) {
        for difference in self.differences(&checkpoint) {
            let known = &mut self.observation.differences;
            let is_old = |each: &Difference| {
                each.signature == difference.signature && each.step != difference.step
            };
            if !known.iter().any(is_old) {
                known.push(difference);
            }
        }
        self.observation.checkpoints.push(checkpoint);
    }

    fn differences(&self, checkpoint: &Checkpoint) -> Vec<Difference> {
        match &self.reference {
            Some(reference) => reference.compare(checkpoint, &self.observation.checkpoints),
            None => oracle::troubles(checkpoint),
        }
    }

    fn leftovers(&self) -> Leftovers {
        let ledger = &self.monitor.view.ledger;
        let mut terminating = ledger.objects();
        terminating.retain(|object| object.terminating.is_some());
        let mut checkpoints = self.observation.checkpoints.iter();
        let is_stimulus = self.monitor.has_controller() && self.step != START;
        Leftovers {
            unfinished: ledger
                .unfinished()
                .iter()
                .any(|object| !self.never_ready.contains(&object.id)),
            terminating: terminating
                .iter()
                .any(|object| !self.never_gone.contains(&object.id)),
            unanswered: is_stimulus && !self.monitor.pulse.command_wrote,
            was_restless: checkpoints.any(|checkpoint| checkpoint.restless.is_some()),
        }
    }

    fn excuse_leftovers(&mut self) {
        let ledger = &self.monitor.view.ledger;
        for object in ledger.unfinished() {
            self.never_ready.insert(object.id.clone());
        }
        for object in ledger.objects() {
            if object.terminating.is_some() {
                self.never_gone.insert(object.id.clone());
            }
        }
    }

    fn pace(&self, name: &str) -> Option<Pace> {
        let mut pace = self.reference.as_ref()?.pace(name)?;
        pace.wrote &= self.monitor.has_controller();
        Some(pace)
    }

    fn is_crash_loop(&self) -> bool {
        self.monitor.crashes.len() >= CRASH_LOOP
    }

    fn record_step(&self, what: StepChange) {
        let name = self.step.clone();
        self.monitor
            .host
            .proxy()
            .record(|t, _| Record::Step(StepRecord { t, name, what }));
    }
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, file::Error> {
    let json = file::read(path, FILE_LIMIT_MIB)?;
    serde_json::from_slice(&json).map_err(|cause| file::Error::Read(path.into(), cause.into()))
}
