//! The processes of a controller: one, or under `--deploy` one for each of its pods.

use std::cell::Cell;
use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::rig::{COMMAND, Rig};
use super::supervisor::{StartError, Waited};
use crate::base::process::Exit;
use crate::kubelet::{self, Kubelet};
use crate::observe::{self, Ending};
use crate::profile::Fault;

/// A failover needs a leader and a standby.
const FOR_A_FAILOVER: usize = 2;
/// A signal takes effect at once, unless the machine is starved.
const FREEZE_LIMIT: Duration = Duration::from_secs(10);
const FREEZE_PAUSE: Duration = Duration::from_millis(1);

pub struct Replicas<'a> {
    rig: &'a Rig,
    kubelet: Option<Kubelet>,
    count: Cell<usize>,
}

impl<'a> Replicas<'a> {
    pub fn new(rig: &'a Rig) -> Result<Self, kubelet::Error> {
        let rules = &rig.instance.proxy().plan().profile.rules;
        let mut faults = rules.iter().flat_map(|rule| &rule.faults);
        let may_fail_over = faults.any(|it| matches!(it, Fault::Freeze | Fault::CutOff));
        let kubelet = rig.kubelet(if may_fail_over { FOR_A_FAILOVER } else { 1 })?;
        let count = Cell::new(kubelet.as_ref().map_or(1, Kubelet::replicas));
        Ok(Self {
            rig,
            kubelet,
            count,
        })
    }

    pub fn kubelet(&self) -> Option<&Kubelet> {
        self.kubelet.as_ref()
    }

    /// Starts those that are not running, and gives their pids.
    pub fn start(&self, must_stop: &dyn Fn() -> bool) -> Result<Vec<u32>, observe::Error> {
        let mut pids = Vec::new();
        for replica in self.all() {
            if self.exit(replica).is_none() {
                continue;
            }
            let program = match &self.kubelet {
                Some(kubelet) => kubelet.program(replica, must_stop).map_err(failure)?,
                None => self.rig.proxied(&self.rig.spec.command)?,
            };
            match self.rig.supervisor.start(&name(replica), program) {
                Ok(pid) => pids.push(pid),
                Err(StartError::Spawn { program, source }) => {
                    return Err(observe::Error::Spawn { program, source });
                }
                Err(StartError::Interrupted(_)) => return Err(observe::Error::Interrupted),
            }
        }
        Ok(pids)
    }

    /// Tells of each that has ended. What it has left running goes too, as in a container.
    pub fn reap(&self) -> Result<Vec<Ending>, observe::Error> {
        if let Some(kubelet) = &self.kubelet {
            kubelet.tend_companions().map_err(failure)?;
        }
        let mut endings = Vec::new();
        for replica in self.all() {
            let Some(exit) = self.exit(replica) else {
                continue;
            };
            let supervisor = &self.rig.supervisor;
            let name = name(replica);
            supervisor.stop(&name);
            let with_others = self.kubelet.as_ref().filter(|_| self.count.get() > 1);
            endings.push(Ending {
                pid: supervisor.pid(&name).unwrap_or_default(),
                exit,
                by_fault: supervisor.was_killed_by_fault(&name),
                replica: with_others.map(|kubelet| kubelet.hostname(replica).into()),
            });
        }
        Ok(endings)
    }

    /// Gives the pid of the replica that has this process. The next start adds a standby, if there is none.
    pub fn depose(&self, pid: u32, freeze: bool) -> Option<u32> {
        let supervisor = &self.rig.supervisor;
        let leader = self
            .all()
            .find(|it| supervisor.has_process(&name(*it), pid))?;
        self.count.set(self.count.get().max(FOR_A_FAILOVER));
        if let Some(kubelet) = &self.kubelet {
            for replica in self.all() {
                kubelet.withdraw(replica, replica == leader);
            }
        }
        if freeze {
            supervisor.signal(&name(leader), Signal::STOP);
            let began = Instant::now();
            while !observe::is_stopped(pid) && began.elapsed() < FREEZE_LIMIT {
                std::thread::sleep(FREEZE_PAUSE);
            }
        }
        supervisor.pid(&name(leader))
    }

    pub fn reinstate(&self) {
        for replica in self.all() {
            self.rig.supervisor.signal(&name(replica), Signal::CONT);
            if let Some(kubelet) = &self.kubelet {
                kubelet.withdraw(replica, false);
            }
        }
    }

    pub fn stop(&self) {
        for replica in self.all() {
            self.rig.supervisor.stop(&name(replica));
        }
    }

    fn all(&self) -> std::ops::Range<usize> {
        0..self.count.get()
    }

    /// One that was never started counts as ended.
    fn exit(&self, replica: usize) -> Option<Exit> {
        match self
            .rig
            .supervisor
            .wait(&name(replica), Some(Instant::now()))
        {
            Waited::Exited(exit) => Some(exit),
            Waited::OutOfTime => None,
        }
    }
}

fn name(replica: usize) -> String {
    format!("{COMMAND}-{replica}")
}

fn failure(error: kubelet::Error) -> observe::Error {
    match error {
        kubelet::Error::Spawn { program, source } => observe::Error::Spawn { program, source },
        other => observe::Error::Pod(other.into()),
    }
}
