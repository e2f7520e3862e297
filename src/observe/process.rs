//! Keeps the controller running, as a Deployment would.

use std::time::{Duration, Instant};

use kubefault_text::conventions::{Role, role};
use rustix::process::Pid;

use super::census::{CENSUS_PERIOD, Census};
use super::connecting::{Connecting, Verdict};
use super::creations::Creations;
use super::error::Error;
use super::failover::Failover;
use super::host::{Ending, Host};
use super::lease::Leases;
use crate::base::process::Exit;
use crate::cluster::Client;
use crate::fault::Activity;
use crate::journal::{ProcessChange, ProcessRecord, Record};
use crate::oracle::START;
use crate::profile::Fault;
use crate::schedule::Step;

/// How long after its first request a controller that neither watches nor writes is taken to be up.
const POLLER_UP_AFTER: Duration = Duration::from_secs(10);

/// How long a controller that asks for a lease is waited for. Most leases last 15 s.
const LEASE_LIMIT: Duration = Duration::from_secs(60);

/// How long a readiness probe is waited for. It may ask for something that a sandbox lacks.
const READINESS_LIMIT: Duration = Duration::from_secs(30);
const PROBE_PERIOD: Duration = Duration::from_millis(200);

/// The pause before a controller that ended by itself is started again.
const RESTART_PAUSE: Duration = Duration::from_millis(200);

pub struct Controller<'a> {
    host: &'a dyn Host,
    client: Client,
    settle_time: Duration,
    /// An earlier run has shown that the command does reach the proxy.
    is_proven: bool,
    /// The scenario is in the step `start`.
    is_start: bool,
    generation: u64,
    /// Those of the replicas that are running.
    pids: Vec<u32>,
    state: ControllerState,
    leases: Leases,
    creations: Creations,
    failover: Option<Failover>,
}

enum ControllerState {
    Running(Box<RunningController>),
    Down { until: Instant },
}

/// It begins anew whenever any replica is started.
struct RunningController {
    census: Census,
    readiness: Readiness,
    connecting: Connecting,
    connected: Option<Instant>,
    has_been_up: bool,
    /// What its predecessors had done.
    before: Activity,
}

enum Readiness {
    ProbeAt(Instant),
    Passed,
}

/// How the controller is just now.
pub enum Health {
    /// It is down, or has yet to watch anything.
    Starting,
    /// It is waiting for its lease.
    Candidate,
    Idle,
    /// One of its threads is running, or would be if it had a CPU.
    Computing,
    /// A fault has just killed it.
    Killed,
    /// It has just ended by itself.
    Crashed(Crash),
}

/// An exit that no fault caused.
#[derive(Clone, Copy)]
pub struct Crash {
    pub exit: Exit,
    /// Whether it came before the controller was up.
    pub while_starting: bool,
}

impl<'a> Controller<'a> {
    /// The first [`Controller::tend`] starts it.
    pub fn new(host: &'a dyn Host, client: Client, settle_time: Duration, is_proven: bool) -> Self {
        Self {
            host,
            client,
            settle_time,
            is_proven,
            is_start: true,
            generation: 0,
            pids: Vec::new(),
            state: ControllerState::Down {
                until: Instant::now(),
            },
            leases: Leases::default(),
            creations: Creations::default(),
            failover: None,
        }
    }

    /// Those of each replica, and then those that they have started.
    pub fn processes(&self) -> Vec<u32> {
        let mut pids = self.pids.clone();
        if let ControllerState::Running(running) = &self.state {
            pids.extend(
                running
                    .census
                    .descendants()
                    .iter()
                    .map(|pid| pid.as_raw_pid().cast_unsigned()),
            );
        }
        pids
    }

    pub fn begin_step(&mut self, step: &Step) {
        self.take_stored();
        self.is_start = step.is_called(START);
    }

    pub fn creations(&mut self) -> &Creations {
        self.take_stored();
        &self.creations
    }

    /// Freezes the replica that has this process, or cuts it off, and sees that another is running.
    /// The inner error says why that was not done.
    pub fn depose(&mut self, pid: Option<u32>, how: &Fault) -> Result<Result<(), String>, Error> {
        let lease_writes = self.host.proxy().activity().read().lease_writes;
        if lease_writes == 0 {
            return Ok(Err("the controller holds no Lease".into()));
        }
        if self.failover.is_some() {
            return Ok(Err("a run has only one failover".into()));
        }
        let freezes = *how == Fault::Freeze;
        let Some(leader) = pid.and_then(|pid| self.host.depose(pid, freezes)) else {
            return Ok(Err("the request is of no process of the command".into()));
        };
        if !freezes {
            self.host.proxy().cues().cut_off(pid);
        }
        self.failover = Some(Failover::begin(leader, lease_writes));
        self.start()?;
        Ok(Ok(()))
    }

    pub fn is_leader_away(&self) -> bool {
        self.failover.as_ref().is_some_and(Failover::is_away)
    }

    pub fn is_leader_stepping_down(&self) -> bool {
        self.failover
            .as_ref()
            .is_some_and(Failover::is_stepping_down)
    }

    pub fn bring_leader_back(&mut self) {
        if let Some(failover) = &mut self.failover {
            failover.note_return();
            self.host.proxy().cues().cut_off(None);
            self.host.reinstate();
        }
    }

    /// Starts the controller if it is not running.
    pub fn tend(&mut self, activity: &Activity) -> Result<Health, Error> {
        self.take_stored();
        let running = match &mut self.state {
            ControllerState::Running(running) => running,
            ControllerState::Down { until } => {
                if *until <= Instant::now() {
                    self.start()?;
                }
                return Ok(Health::Starting);
            }
        };
        let endings = self.host.reap_command()?;
        if !endings.is_empty() {
            let while_starting = !running.has_been_up;
            return match self.bury(&endings)? {
                Some(exit) => Ok(Health::Crashed(Crash {
                    exit,
                    while_starting,
                })),
                None => Ok(Health::Killed),
            };
        }
        if activity.requests > running.before.requests {
            return Ok(running.health(activity, self.host));
        }
        // After a fault, it may be the fault that keeps the requests away.
        if self.host.proxy().firing_count() == 0 {
            running.await_first_request(self.host)?;
        }
        Ok(Health::Starting)
    }

    fn start(&mut self) -> Result<(), Error> {
        let before = self.host.proxy().activity().read();
        let started = self.host.start_command()?;
        self.generation += 1;
        for pid in started {
            self.record(ProcessChange::Started, pid, None);
            self.pids.push(pid);
        }
        self.state = ControllerState::Running(Box::new(RunningController {
            connecting: Connecting::new(self.settle_time),
            connected: None,
            has_been_up: false,
            readiness: Readiness::ProbeAt(Instant::now()),
            before,
            census: Census::new(
                self.pids
                    .iter()
                    .filter_map(|pid| Pid::from_raw(pid.cast_signed()))
                    .collect(),
            ),
        }));
        Ok(())
    }

    /// Gives the exit of a process that ended by itself, or `None` if a fault ended them all.
    fn bury(&mut self, endings: &[Ending]) -> Result<Option<Exit>, Error> {
        let mut crash = None;
        for ending in endings {
            if self.is_deposed(ending)? {
                self.record(
                    ProcessChange::Exited,
                    ending.pid,
                    Some(ending.exit.status()),
                );
                self.pids.retain(|pid| *pid != ending.pid);
                continue;
            }
            let mut what = ProcessChange::Killed;
            if !ending.by_fault {
                what = ProcessChange::Exited;
                crash = Some(ending.exit);
            }
            self.record(what, ending.pid, Some(ending.exit.status()));
            self.pids.retain(|pid| *pid != ending.pid);
            self.release_leases(ending.replica.as_deref());
        }
        let pause = crash.map_or(Duration::ZERO, |_| RESTART_PAUSE);
        self.state = ControllerState::Down {
            until: Instant::now() + pause,
        };
        let Some(exit) = crash else {
            return Ok(None);
        };
        // A command that has never been seen here may be at work on some other cluster.
        let proxy = self.host.proxy();
        if !self.is_proven && proxy.activity().read().requests == 0 && proxy.firing_count() == 0 {
            return Err(Error::EndedUnheard(exit));
        }
        Ok(Some(exit))
    }

    /// A leader that has lost its lease is right to end, and the Lease is no longer its to release.
    fn is_deposed(&mut self, ending: &Ending) -> Result<bool, Error> {
        let Some(failover) = &mut self.failover else {
            return Ok(false);
        };
        if failover.leader == ending.pid {
            failover.note_end();
            self.bring_leader_back();
            return Ok(true);
        }
        let has_led = self.host.proxy().activity().read().lease_writes > failover.lease_writes + 1;
        if !has_led && !ending.by_fault {
            return Err(Error::NoStandby(ending.exit));
        }
        Ok(false)
    }

    fn release_leases(&mut self, replica: Option<&str>) {
        self.take_stored();
        self.leases.release(&self.client, replica);
    }

    fn take_stored(&mut self) {
        for stored in self.host.proxy().activity().take_stored() {
            if role(&stored.group, &stored.resource) == Some(Role::Lease) {
                self.leases.note(&stored, self.is_start);
            } else {
                self.creations.note(stored, self.is_start);
            }
        }
    }

    fn record(&self, what: ProcessChange, pid: u32, status: Option<u8>) {
        self.host.proxy().record(|t, _| {
            Record::Process(ProcessRecord {
                t,
                what,
                generation: self.generation,
                pid,
                status,
            })
        });
    }
}

impl Drop for Controller<'_> {
    /// Stops the controller. That is the end of the run and no event in it, so it is not journalled.
    fn drop(&mut self) {
        self.bring_leader_back();
        self.host.stop_command();
        self.release_leases(None);
    }
}

impl RunningController {
    fn await_first_request(&mut self, host: &dyn Host) -> Result<(), Error> {
        // A compiler's processes are short-lived, so only a fresh census shows that it is at work.
        let elapsed = self.census.age();
        if elapsed < CENSUS_PERIOD {
            return Ok(());
        }
        let may_be_computing = self.census.is_computing() || !cfg!(target_os = "linux");
        match self.connecting.advance(elapsed, may_be_computing) {
            Verdict::Wait => {}
            Verdict::TellAndWait => {
                tracing::warn!("waiting for the controller's first request through the proxy");
            }
            Verdict::GiveUp => {
                let waited = Duration::from_secs(self.connecting.waited().as_secs());
                if host.proxy().traffic().connections == 0 {
                    return Err(Error::NeverConnected(waited));
                }
                return Err(Error::NeverAsked(waited));
            }
        }
        Ok(())
    }

    fn health(&mut self, activity: &Activity, host: &dyn Host) -> Health {
        if self.connected.is_none() {
            self.census.count();
        }
        let connected_for = self.connected.get_or_insert_with(Instant::now).elapsed();
        let wants_lease = activity.lease_requests > self.before.lease_requests
            && activity.lease_writes == self.before.lease_writes;
        if wants_lease && connected_for < LEASE_LIMIT {
            return Health::Candidate;
        }
        if activity.watches == self.before.watches && connected_for < POLLER_UP_AFTER {
            return Health::Starting;
        }
        if connected_for < READINESS_LIMIT && !self.is_ready(host) {
            return Health::Starting;
        }
        self.has_been_up = true;
        if self.census.is_computing() {
            return Health::Computing;
        }
        Health::Idle
    }

    fn is_ready(&mut self, host: &dyn Host) -> bool {
        if matches!(self.readiness, Readiness::ProbeAt(time) if time <= Instant::now()) {
            self.readiness = if host.is_command_ready() {
                Readiness::Passed
            } else {
                Readiness::ProbeAt(Instant::now() + PROBE_PERIOD)
            };
        }
        matches!(self.readiness, Readiness::Passed)
    }
}
