//! Watches the cluster, the proxy and the controller at once, one short tick at a time.

use std::time::Instant;

use super::error::Error;
use super::host::Host;
use super::process::{Controller, Health};
use super::pulse::{Pulse, TICK, Tick};
use super::rest::Waits;
use super::view::View;
use crate::base::process::Exit;
use crate::fault::Activity;

pub struct Monitor<'a> {
    pub host: &'a dyn Host,
    pub view: View,
    pub pulse: Pulse,
    pub waits: Waits,
    /// How the controller ended, for each time in this step that it did so by itself.
    pub crashes: Vec<Exit>,
    /// `None` for a one-shot command.
    controller: Option<Controller<'a>>,
    activity: Activity,
    firings: u64,
    last_tick: Instant,
}

impl<'a> Monitor<'a> {
    pub fn new(host: &'a dyn Host, view: View, waits: Waits) -> Self {
        Self {
            host,
            view,
            pulse: Pulse::new(waits.settle_time),
            waits,
            crashes: Vec::new(),
            controller: None,
            activity: host.proxy().activity().read(),
            firings: 0,
            last_tick: Instant::now(),
        }
    }

    /// From now on, each tick sees to it that the command is running.
    pub fn keep_controller_running(&mut self) {
        self.controller = Some(Controller::new(self.host, self.view.client().clone()));
    }

    pub fn has_controller(&self) -> bool {
        self.controller.is_some()
    }

    pub fn has_fired(&self) -> bool {
        self.firings > 0
    }

    /// Whether the controller has yet to get events that a fault is keeping from it.
    pub fn is_held_back(&self) -> bool {
        self.host.proxy().is_holding() && !self.waits.is_in_overtime(&self.pulse)
    }

    pub fn begin_step(&mut self) {
        self.view.ledger.begin_step(crate::oracle::END);
        self.pulse.begin_step();
        self.crashes.clear();
        self.last_tick = Instant::now();
    }

    /// Waits a moment, and takes in what has happened. Held watches are released at quiet, so that
    /// whatever the caller is waiting for can come about.
    pub fn tick(&mut self) -> Result<(), Error> {
        let mut tick = Tick {
            effects: self.view.update(TICK)?,
            ..Tick::default()
        };
        // A controller that has ended of the signal that stops the run has not crashed.
        if self.host.must_stop() {
            return Err(Error::Interrupted);
        }
        tick.elapsed = self.last_tick.elapsed();
        tick.is_pending = self.host.is_cluster_busy() || !self.view.is_whole();
        self.last_tick = Instant::now();
        if self.has_controller() {
            self.read_proxy(&mut tick);
            self.tend_controller(&mut tick)?;
        }
        self.pulse.advance(tick);

        let proxy = self.host.proxy();
        if proxy.is_holding() && self.waits.may_release(&self.pulse) {
            proxy.release_holds();
            self.pulse.disturb();
        }
        Ok(())
    }

    fn read_proxy(&mut self, tick: &mut Tick) {
        let proxy = self.host.proxy();
        let activity = proxy.activity().read();
        tick.wrote = activity.write_edges != self.activity.write_edges;
        tick.watched = activity.watches != self.activity.watches;
        tick.is_writing = activity.open_writes > 0;
        tick.is_working = activity.open_reads > 0;
        tick.disturbed = self.note_firings();
        self.activity = activity;
    }

    /// Returns whether a fault has fired since the last call.
    fn note_firings(&mut self) -> bool {
        let firings = self.host.proxy().firing_count();
        let is_new = firings != self.firings;
        self.firings = firings;
        is_new
    }

    fn tend_controller(&mut self, tick: &mut Tick) -> Result<(), Error> {
        let Some(controller) = &mut self.controller else {
            return Ok(());
        };
        match controller.tend(&self.activity)? {
            Health::Idle => {}
            Health::Computing => tick.is_working = true,
            Health::Starting => tick.is_pending = true,
            Health::Killed => tick.disturbed = true,
            Health::Crashed(exit) => {
                self.crashes.push(exit);
                tick.disturbed = true;
            }
        }
        Ok(())
    }
}
