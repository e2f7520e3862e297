//! The real surroundings of a run: the cluster, the proxy and the controller, watched at once.

use std::sync::Arc;
use std::thread;
use std::time::Instant;

use super::creations::Creations;
use super::error::Error;
use super::host::Host;
use super::outside;
use super::pause::{self, Moment, Pause, Paused};
use super::process::{Controller, Health};
use super::progress::WaitingFor;
use super::pulse::{TICK, Tick};
use super::surroundings::Surroundings;
use super::view::View;
use crate::fault::{Activity, Cue};
use crate::journal::{Record, StepRecord};
use crate::oracle::{Breach, Ledger};
use crate::profile::Fault;
use crate::schedule::Step;

pub struct Monitor<'a> {
    host: &'a dyn Host,
    view: View,
    /// `None` for a one-shot command.
    controller: Option<Controller<'a>>,
    activity: Activity,
    firings: u64,
    last_tick: Instant,
    pause: Option<Pause>,
    /// The steps that may be taken in the middle of this one.
    later_steps: Vec<String>,
    /// A request that is waiting for one of those.
    overlap: Option<Arc<Cue>>,
}

impl<'a> Monitor<'a> {
    pub fn of_one_shot(host: &'a dyn Host, view: View) -> Self {
        Self {
            host,
            view,
            controller: None,
            activity: Activity::default(),
            firings: 0,
            last_tick: Instant::now(),
            pause: None,
            later_steps: Vec::new(),
            overlap: None,
        }
    }

    /// Each tick sees to it that the command is running.
    pub fn of_controller(host: &'a dyn Host, view: View, controller: Controller<'a>) -> Self {
        host.proxy().cues().listen();
        Self {
            controller: Some(controller),
            activity: host.proxy().activity().read(),
            ..Self::of_one_shot(host, view)
        }
    }

    pub fn pausing(self, pause: Option<Pause>) -> Self {
        Self { pause, ..self }
    }

    pub fn view(&self) -> &View {
        &self.view
    }

    /// The objects that the controller has made so far.
    pub fn creations(&mut self) -> Creations {
        match &mut self.controller {
            Some(controller) => controller.creations().clone(),
            None => Creations::default(),
        }
    }

    pub fn allow_overlaps(&mut self, later_steps: Vec<String>) {
        self.later_steps = later_steps;
    }

    /// The step that a request is waiting for.
    pub fn overlap(&self) -> Option<String> {
        match &self.overlap.as_ref()?.fault {
            Fault::Overlap(step) => Some(step.to_string()),
            _ => None,
        }
    }

    /// Lets that request go on.
    pub fn end_overlap(&mut self) {
        if let Some(cue) = self.overlap.take() {
            self.answer(&cue, Ok(()));
        }
    }

    fn take_cues(&mut self) -> Result<(), Error> {
        for cue in self.host.proxy().cues().take() {
            let outcome = match (&cue.fault, &mut self.controller) {
                (Fault::Overlap(step), _) => {
                    if self.overlap.is_none() && self.later_steps.iter().any(|it| *it == **step) {
                        self.overlap = Some(cue);
                        continue;
                    }
                    Err(format!(
                        "no step \"{step}\" that changes the samples was still to come"
                    ))
                }
                (how, Some(controller)) => controller.depose(cue.pid, how)?,
                (_, None) => Err("the command is no controller".into()),
            };
            self.answer(&cue, outcome);
        }
        Ok(())
    }

    fn answer(&self, cue: &Cue, outcome: Result<(), String>) {
        _ = cue.outcome.set(outcome);
        self.host.proxy().wake_connections();
    }

    fn is_leader_away(&self) -> bool {
        let controller = self.controller.as_ref();
        controller.is_some_and(Controller::is_leader_away)
    }

    fn processes(&self) -> Vec<u32> {
        self.controller
            .iter()
            .flat_map(Controller::processes)
            .collect()
    }

    /// The time that a debugger holds the controller does not count against it.
    fn sit_out_debugger(&mut self) -> Result<(), Error> {
        while self.pause.is_some()
            && !self.is_leader_away()
            && self.processes().into_iter().any(pause::is_stopped)
        {
            if self.host.must_stop() {
                return Err(Error::Interrupted);
            }
            thread::sleep(TICK);
            self.last_tick = Instant::now();
        }
        Ok(())
    }

    fn read_proxy(&mut self, tick: &mut Tick) {
        let activity = self.host.proxy().activity().read();
        tick.wrote = activity.write_edges != self.activity.write_edges;
        tick.read = activity.read_edges != self.activity.read_edges;
        tick.wrote_invalid = activity.invalid_writes != self.activity.invalid_writes;
        tick.watched = activity.watches != self.activity.watches;
        tick.is_writing = activity.open_writes > 0;
        tick.is_working = activity.open_reads > 0;
        self.activity = activity;
    }

    fn tend_controller(&mut self, tick: &mut Tick) -> Result<(), Error> {
        let Some(controller) = &mut self.controller else {
            return Ok(());
        };
        match controller.tend(&self.activity)? {
            Health::Idle => {}
            Health::Computing => tick.is_working = true,
            Health::Starting => tick.pending = Some(WaitingFor::Start),
            Health::Candidate => tick.pending = Some(WaitingFor::Lease),
            Health::Killed => tick.killed = true,
            Health::Crashed(crash) => tick.crash = Some(crash),
        }
        if controller.is_leader_stepping_down() {
            tick.pending = Some(WaitingFor::OldLeader);
        }
        Ok(())
    }
}

impl Surroundings for Monitor<'_> {
    fn tick(&mut self) -> Result<Tick, Error> {
        self.sit_out_debugger()?;
        let mut tick = Tick {
            effects: self.view.update(TICK)?,
            ..Tick::default()
        };
        // A controller that has ended of the signal that stops the run has not crashed.
        if self.host.must_stop() {
            return Err(Error::Interrupted);
        }
        tick.elapsed = self.last_tick.elapsed();
        self.last_tick = Instant::now();
        if self.host.is_cluster_busy() {
            tick.pending = Some(WaitingFor::Cluster);
        } else if !self.view.is_whole() {
            tick.pending = Some(WaitingFor::List);
        }
        if self.controller.is_some() {
            self.take_cues()?;
            self.read_proxy(&mut tick);
            self.tend_controller(&mut tick)?;
            // This comes last, so that a crash is never seen before the fault that caused it.
            let firings = self.host.proxy().firing_count();
            tick.fired = firings != self.firings;
            self.firings = firings;
        }
        Ok(tick)
    }

    fn catch_up(&mut self) -> Result<(), Error> {
        // The answer takes as long as a starved apiserver needs to send what it has left.
        self.view.client().get("/version")?;
        Ok(())
    }

    fn ledger(&self) -> &Ledger {
        &self.view.ledger
    }

    fn ledger_mut(&mut self) -> &mut Ledger {
        &mut self.view.ledger
    }

    fn look_outside(&self, command: &str) -> Result<String, Error> {
        outside::look_outside(self.host, command)
    }

    fn begin_step(&mut self, step: &Step) {
        self.last_tick = Instant::now();
        if let Some(controller) = &mut self.controller {
            controller.begin_step(step);
            self.host.proxy().begin_step(step);
        }
    }

    fn record(&mut self, record: StepRecord) {
        // A one-shot command has no steps for rules to be aimed at.
        if self.controller.is_some() {
            let proxy = self.host.proxy();
            proxy.record(|t, _| Record::Step(StepRecord { t, ..record }));
        }
    }

    fn may_fire_in(&self, step: &Step) -> bool {
        self.host.proxy().plan().may_fire_in(step)
    }

    fn is_holding(&self) -> bool {
        self.is_leader_away() || self.host.proxy().is_holding()
    }

    fn release_holds(&mut self) {
        self.host.proxy().release_holds();
        if let Some(controller) = &mut self.controller {
            controller.bring_leader_back();
        }
    }

    fn is_overlap_due(&self) -> bool {
        self.overlap.is_some()
    }

    fn take_breaches(&mut self) -> Result<Vec<Breach>, Error> {
        self.view.take_breaches()
    }

    fn pause(&mut self, moment: Moment) {
        let Some(pause) = self.pause.as_ref().filter(|pause| pause.is_due(&moment)) else {
            return;
        };
        let paused = Paused {
            moment,
            kubeconfig: self.host.direct_kubeconfig(),
            processes: self.processes(),
        };
        pause.wait(&paused, || self.host.must_stop());
        self.last_tick = Instant::now();
    }
}
