//! Runs the command in the way that its workload asks for, with the oracle observing or without.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::error::Error;
use super::outcome::CommandEnd;
use super::refusals;
use super::replicas::Replicas;
use super::rig::{JOURNAL, Rig};
use super::spec::Workload;
use super::supervisor::StartError;
use crate::base::process::{Exit, Program};
use crate::cluster::Client;
use crate::course::Survey;
use crate::kubelet::Kubelet;
use crate::observe::{self, ControllerSpec, Ending, Guide, Host, ObserveSpec, Observed, Observer};
use crate::oracle::{Observation, Secrets};
use crate::proxy::ProxyHandle;
use crate::sandbox::{self, HeldJobs, JobHold};

/// How the command ended, and what the oracle saw.
#[derive(Serialize, Deserialize)]
pub struct Ended {
    pub end: CommandEnd,
    pub observation: Option<Observation>,
    pub survey: Option<Survey>,
    /// A reply has these beside it, with those that the proxy saw.
    #[serde(skip)]
    pub secrets: Secrets,
}

struct RigHost<'a> {
    rig: &'a Rig,
    replicas: Replicas<'a>,
    deadline: Option<Instant>,
    /// The command under test, with requests that go past the proxy.
    direct: Program,
}

pub fn run(rig: &Rig, guide: &Guide) -> Result<Ended, Error> {
    match &rig.spec.workload {
        Workload::OneShot => Ok(Ended::unobserved(rig.run_command()?)),
        Workload::Observed(observe) => run_one_shot(rig, observe, guide),
        Workload::Controller(spec, observe) => run_controller(rig, spec, observe, guide),
    }
}

fn run_one_shot(rig: &Rig, observe: &ObserveSpec, guide: &Guide) -> Result<Ended, Error> {
    // The time limit is the command's alone. What a command that hung has left is observed too.
    let host = RigHost::new(rig, None)?;
    let observer = Observer::of_one_shot(&host, observe, guide)?;
    let end = rig.run_command()?;
    match observer.end_one_shot(end.passed()) {
        Ok(observed) => Ok(Ended::observed(end, observed)),
        Err(observe::Error::Interrupted) => Ok(Ended::unobserved(end)),
        Err(error) => Err(error.into()),
    }
}

fn run_controller(
    rig: &Rig,
    spec: &ControllerSpec,
    observe: &ObserveSpec,
    guide: &Guide,
) -> Result<Ended, Error> {
    let host = RigHost::new(rig, rig.deadline())?;
    let played = observe::play(&host, spec, observe, guide);
    if let Some(kubelet) = host.replicas.kubelet() {
        refusals::note(kubelet, host.proxy(), &host.dir().join(JOURNAL))?;
    }
    match played {
        Ok(observed) => Ok(Ended::observed(
            CommandEnd::Exited(observed.status),
            observed,
        )),
        Err(observe::Error::Interrupted) => {
            let end = match rig.supervisor.interruption() {
                Some(signal) => CommandEnd::Exited(Exit::Signal(signal).status()),
                None => CommandEnd::TimedOut(Exit::KILLED.status()),
            };
            Ok(Ended::unobserved(end))
        }
        Err(observe::Error::Spawn { program, source }) => {
            Err(StartError::Spawn { program, source }.into())
        }
        Err(error) => Err(error.into()),
    }
}

impl Ended {
    fn observed(end: CommandEnd, observed: Observed) -> Self {
        Self {
            end,
            observation: Some(observed.observation),
            survey: observed.survey,
            secrets: observed.secrets,
        }
    }

    fn unobserved(end: CommandEnd) -> Self {
        Self {
            end,
            observation: None,
            survey: None,
            secrets: Secrets::default(),
        }
    }
}

impl<'a> RigHost<'a> {
    fn new(rig: &'a Rig, deadline: Option<Instant>) -> Result<Self, Error> {
        Ok(Self {
            rig,
            replicas: Replicas::new(rig)?,
            deadline,
            direct: rig.direct(&rig.spec.command)?,
        })
    }
}

impl Host for RigHost<'_> {
    fn proxy(&self) -> &ProxyHandle {
        self.rig.instance.proxy()
    }

    fn dir(&self) -> &Path {
        self.rig.instance.dir().path()
    }

    fn is_sandbox(&self) -> bool {
        self.rig.sandbox.is_some()
    }

    fn direct_kubeconfig(&self) -> PathBuf {
        self.rig.direct_kubeconfig()
    }

    fn direct_shell(&self, command: &str) -> Program {
        Program {
            words: ["sh", "-c", command].map(OsString::from).into(),
            ..self.direct.clone()
        }
    }

    fn direct_command(&self) -> Program {
        self.direct.clone()
    }

    fn is_cluster_busy(&self) -> bool {
        let leased = self.rig.sandbox.as_ref();
        leased.is_some_and(|leased| sandbox::is_busy(&leased.kubeconfig))
    }

    fn must_stop(&self) -> bool {
        let supervisor = &self.rig.supervisor;
        supervisor.interruption().is_some()
            || supervisor.is_out_of_time()
            || self
                .deadline
                .is_some_and(|deadline| deadline <= Instant::now())
    }

    fn start_command(&self) -> Result<Vec<u32>, observe::Error> {
        self.replicas.start(&|| self.must_stop())
    }

    fn reap_command(&self) -> Result<Vec<Ending>, observe::Error> {
        self.replicas.reap()
    }

    fn is_command_ready(&self) -> bool {
        self.replicas.kubelet().is_none_or(Kubelet::is_ready)
    }

    fn stop_command(&self) {
        self.replicas.stop();
    }

    fn depose(&self, pid: u32, freeze: bool) -> Option<u32> {
        self.replicas.depose(pid, freeze)
    }

    fn reinstate(&self) {
        self.replicas.reinstate();
    }

    fn hold_jobs(&self, held: HeldJobs) {
        if let Some(leased) = &self.rig.sandbox {
            JobHold::beside(&leased.kubeconfig).set(held);
        }
    }

    fn has_unfinished_jobs(&self, client: &Client) -> Result<bool, observe::Error> {
        Ok(self.is_sandbox() && JobHold::has_pods(client)?)
    }
}
