//! The processes of a controller: one, or under `--deploy` one for each of its pods.

use std::time::Instant;

use super::rig::{COMMAND, Rig};
use super::supervisor::{StartError, Waited};
use crate::base::process::Exit;
use crate::kubelet::{self, Kubelet};
use crate::observe::{self, Ending};

pub struct Replicas<'a> {
    rig: &'a Rig,
    kubelet: Option<Kubelet>,
}

impl<'a> Replicas<'a> {
    pub fn new(rig: &'a Rig) -> Result<Self, kubelet::Error> {
        let kubelet = rig.kubelet()?;
        Ok(Self { rig, kubelet })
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
            let with_others = self.kubelet.as_ref().filter(|it| it.replicas() > 1);
            endings.push(Ending {
                pid: supervisor.pid(&name).unwrap_or_default(),
                exit,
                by_fault: supervisor.was_killed_by_fault(&name),
                replica: with_others.map(|kubelet| kubelet.hostname(replica).into()),
            });
        }
        Ok(endings)
    }

    pub fn stop(&self) {
        for replica in self.all() {
            self.rig.supervisor.stop(&name(replica));
        }
    }

    fn all(&self) -> std::ops::Range<usize> {
        0..self.kubelet.as_ref().map_or(1, Kubelet::replicas)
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
