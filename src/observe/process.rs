//! Keeps the controller running, as a Deployment would.

use std::time::{Duration, Instant};

use kubefault_text::conventions::{Role, role};
use rustix::process::Pid;

use super::connecting::{Connecting, Verdict};
use super::creations::Creations;
use super::error::Error;
use super::host::Host;
use super::lease::Leases;
use crate::base::process::{self, Exit};
use crate::cluster::Client;
use crate::fault::Activity;
use crate::journal::{ProcessChange, ProcessRecord, Record};
use crate::oracle::START;
use crate::schedule::Step;

/// How long after its first request a controller that neither watches nor writes is taken to be up.
const POLLER_UP_AFTER: Duration = Duration::from_secs(10);

/// How long a controller that asks for a lease is waited for. Most leases last 15 s.
const LEASE_LIMIT: Duration = Duration::from_secs(60);

/// The pause before a controller that ended by itself is started again.
const RESTART_PAUSE: Duration = Duration::from_millis(200);

/// How often the controller's descendants are looked up, which reads all of `/proc`.
const CENSUS_PERIOD: Duration = Duration::from_secs(1);

pub struct Controller<'a> {
    host: &'a dyn Host,
    client: Client,
    settle_time: Duration,
    /// An earlier run has shown that the command does reach the proxy.
    is_proven: bool,
    /// The scenario is in the step `start`.
    is_start: bool,
    generation: u64,
    state: ControllerState,
    leases: Leases,
    creations: Creations,
}

enum ControllerState {
    Running(Box<RunningController>),
    Down { until: Instant },
}

struct RunningController {
    pid: u32,
    connecting: Connecting,
    connected: Option<Instant>,
    /// What its predecessors had done.
    before: Activity,
    descendants: Vec<Pid>,
    counted: Instant,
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
    Crashed(Exit),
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
            state: ControllerState::Down {
                until: Instant::now(),
            },
            leases: Leases::default(),
            creations: Creations::default(),
        }
    }

    pub fn begin_step(&mut self, step: &Step) {
        self.take_stored();
        self.is_start = step.is_called(START);
    }

    pub fn creations(&mut self) -> &Creations {
        self.take_stored();
        &self.creations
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
        if let Some(exit) = self.host.command_exit() {
            return self.bury(exit);
        }
        if activity.requests > running.before.requests {
            return Ok(running.health(activity));
        }
        // After a fault, it may be the fault that keeps the requests away.
        if self.host.proxy().firing_count() == 0 {
            running.await_first_request(self.host)?;
        }
        Ok(Health::Starting)
    }

    fn start(&mut self) -> Result<(), Error> {
        let before = self.host.proxy().activity().read();
        let pid = self.host.start_command()?;
        self.generation += 1;
        self.record(ProcessChange::Started, pid, None);
        self.state = ControllerState::Running(Box::new(RunningController {
            pid,
            connecting: Connecting::new(self.settle_time),
            connected: None,
            before,
            descendants: Vec::new(),
            counted: Instant::now(),
        }));
        Ok(())
    }

    fn bury(&mut self, exit: Exit) -> Result<Health, Error> {
        // What it has left running goes too, as in a container, before its lease is given up.
        self.host.stop_command();
        if self.host.was_killed_by_fault() {
            self.note_end(ProcessChange::Killed, exit, Duration::ZERO);
            return Ok(Health::Killed);
        }
        self.note_end(ProcessChange::Exited, exit, RESTART_PAUSE);
        // A command that has never been seen here may be at work on some other cluster.
        let proxy = self.host.proxy();
        if !self.is_proven && proxy.activity().read().requests == 0 && proxy.firing_count() == 0 {
            return Err(Error::EndedUnheard(exit));
        }
        Ok(Health::Crashed(exit))
    }

    fn note_end(&mut self, what: ProcessChange, exit: Exit, pause: Duration) {
        if let ControllerState::Running(running) = &self.state {
            self.record(what, running.pid, Some(exit.status()));
        }
        self.release_leases();
        self.state = ControllerState::Down {
            until: Instant::now() + pause,
        };
    }

    fn release_leases(&mut self) {
        self.take_stored();
        self.leases.release(&self.client);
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
        self.host.stop_command();
        self.release_leases();
    }
}

impl RunningController {
    fn await_first_request(&mut self, host: &dyn Host) -> Result<(), Error> {
        // A compiler's processes are short-lived, so only a fresh census shows that it is at work.
        let elapsed = self.counted.elapsed();
        if elapsed < CENSUS_PERIOD {
            return Ok(());
        }
        let may_be_computing = self.is_computing() || !cfg!(target_os = "linux");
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

    fn health(&mut self, activity: &Activity) -> Health {
        if self.connected.is_none() {
            self.count_descendants();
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
        if self.is_computing() {
            return Health::Computing;
        }
        Health::Idle
    }

    fn is_computing(&mut self) -> bool {
        if self.counted.elapsed() >= CENSUS_PERIOD {
            self.count_descendants();
        }
        let mut processes = self
            .root()
            .into_iter()
            .chain(self.descendants.iter().copied());
        processes.any(is_runnable)
    }

    fn count_descendants(&mut self) {
        self.descendants = self.root().map(process::descendants).unwrap_or_default();
        self.counted = Instant::now();
    }

    fn root(&self) -> Option<Pid> {
        Pid::from_raw(self.pid.cast_signed())
    }
}

/// Whether a thread of the process is running or waiting for a CPU or a disk. Only Linux tells.
fn is_runnable(pid: Pid) -> bool {
    let Ok(threads) = std::fs::read_dir(format!("/proc/{}/task", pid.as_raw_nonzero())) else {
        return false;
    };
    threads.flatten().any(|thread| {
        let stat = std::fs::read_to_string(thread.path().join("stat")).unwrap_or_default();
        // The line reads "PID (NAME) STATE …", and the name may hold any character.
        let after_name = stat.rsplit_once(") ").map_or("", |(_, after)| after);
        after_name.starts_with(['R', 'D'])
    })
}
