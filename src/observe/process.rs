//! Keeps the controller running, as a Deployment would.

use std::time::{Duration, Instant};

use rustix::process::Pid;
use serde_json::json;

use super::error::Error;
use super::host::Host;
use crate::base::process::{self, Exit};
use crate::cluster::{Client, Resource};
use crate::fault::Activity;
use crate::journal::{ProcessChange, ProcessRecord, Record};

/// How long a controller may take to send its first request. `go run` compiles it first.
const CONNECT_LIMIT: Duration = Duration::from_secs(120);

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
    generation: u64,
    state: ControllerState,
}

enum ControllerState {
    Running(Box<RunningController>),
    Down { until: Instant },
}

struct RunningController {
    pid: u32,
    started: Instant,
    connected: Option<Instant>,
    /// What its predecessors had done.
    before: Activity,
    descendants: Vec<Pid>,
    counted: Instant,
}

/// How the controller is just now.
pub enum Health {
    /// It is down, has yet to watch anything, or is waiting for its lease.
    Starting,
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
    pub fn new(host: &'a dyn Host, client: Client) -> Self {
        Self {
            host,
            client,
            generation: 0,
            state: ControllerState::Down {
                until: Instant::now(),
            },
        }
    }

    /// Starts the controller if it is not running.
    pub fn tend(&mut self, activity: &Activity) -> Result<Health, Error> {
        let running = match &mut self.state {
            ControllerState::Running(running) => running,
            ControllerState::Down { until } => {
                if *until <= Instant::now() {
                    self.start()?;
                }
                return Ok(Health::Starting);
            }
        };
        let exit = self.host.command_exit();
        let has_fired = self.host.proxy().firing_count() > 0;
        let Some(exit) = exit else {
            return running.health(activity, has_fired);
        };
        // What it has left running goes too, as in a container, before its lease is given up.
        self.host.stop_command();
        if exit == Exit::KILLED && has_fired {
            self.note_end(ProcessChange::Killed, exit, Duration::ZERO);
            return Ok(Health::Killed);
        }
        self.note_end(ProcessChange::Exited, exit, RESTART_PAUSE);
        Ok(Health::Crashed(exit))
    }

    fn start(&mut self) -> Result<(), Error> {
        let before = self.host.proxy().activity().read();
        let pid = self.host.start_command()?;
        self.generation += 1;
        self.record(ProcessChange::Started, pid, None);
        self.state = ControllerState::Running(Box::new(RunningController {
            pid,
            started: Instant::now(),
            connected: None,
            before,
            descendants: Vec::new(),
            counted: Instant::now() - CENSUS_PERIOD,
        }));
        Ok(())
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

    /// Does for a dead controller what client-go's `ReleaseOnCancel` does for one that stops. Its
    /// successor would wait the lease out and then take it, so only time is saved.
    fn release_leases(&self) {
        let leases = Resource::known("coordination.k8s.io/v1", "Lease", "leases", true);
        for lease in self.host.proxy().activity().take_leases() {
            let path = leases.object_path(&lease.namespace, &lease.name);
            let release = json!({"spec": {"holderIdentity": "", "leaseDurationSeconds": 1}});
            if let Err(error) = self.client.patch(&path, &release) {
                tracing::debug!("cannot release the lease {}: {error}", lease.name);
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
    fn health(&mut self, activity: &Activity, has_fired: bool) -> Result<Health, Error> {
        if activity.requests == self.before.requests {
            if self.started.elapsed() > CONNECT_LIMIT && !has_fired {
                return Err(Error::NeverConnected(CONNECT_LIMIT));
            }
            return Ok(Health::Starting);
        }
        let connected_for = self.connected.get_or_insert_with(Instant::now).elapsed();
        let has_watched = activity.watches > self.before.watches;
        let is_up = has_watched || connected_for > POLLER_UP_AFTER;
        let wants_lease = activity.lease_wanted.is_some() && activity.leases_held.is_empty();
        if !is_up || (wants_lease && connected_for < LEASE_LIMIT) {
            return Ok(Health::Starting);
        }
        if self.is_computing() {
            return Ok(Health::Computing);
        }
        Ok(Health::Idle)
    }

    fn is_computing(&mut self) -> bool {
        let Some(root) = Pid::from_raw(self.pid.cast_signed()) else {
            return false;
        };
        if self.counted.elapsed() >= CENSUS_PERIOD {
            self.descendants = process::descendants(root);
            self.counted = Instant::now();
        }
        is_runnable(root) || self.descendants.iter().copied().any(is_runnable)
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
