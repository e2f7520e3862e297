//! Runs that the oracle observes: those of a controller, and of a one-shot command in a search.

use std::path::{Path, PathBuf};
use std::time::Instant;

use super::outcome::CommandEnd;
use super::session::{COMMAND, Error, JOURNAL, Session};
use super::supervisor::{StartError, Waited};
use crate::base::process::{Exit, Program};
use crate::observe::{self, ControllerSpec, Host, ObserveSpec, Observer};
use crate::oracle::{Difference, Observation};
use crate::proxy::ProxyHandle;
use crate::sandbox;

/// How the command ended, and what the oracle has to say that nobody else will be told.
pub struct ObservedEnd {
    pub end: CommandEnd,
    pub differences: Vec<Difference>,
}

struct SessionHost<'a> {
    session: &'a Session,
    deadline: Option<Instant>,
}

impl Session {
    /// Runs the command in the way that the spec asks for.
    pub(super) fn run_observed(&self) -> Result<ObservedEnd, Error> {
        let usual = ObserveSpec::default();
        match (&self.spec.controller, &self.spec.observe) {
            (Some(controller), observe) => {
                self.run_controller(controller, observe.as_ref().unwrap_or(&usual))
            }
            (None, Some(observe)) => self.run_one_shot(observe),
            (None, None) => Ok(ObservedEnd::unobserved(self.run_command()?)),
        }
    }

    fn run_one_shot(&self, observe: &ObserveSpec) -> Result<ObservedEnd, Error> {
        // The time limit is the command's alone. What a command that hung has left is observed too.
        let host = SessionHost {
            session: self,
            deadline: None,
        };
        let observer = Observer::of_one_shot(&host, observe)?;
        let end = self.run_command()?;
        match observer.end_one_shot(end.passed()) {
            Ok(observation) => Ok(ObservedEnd::new(end, observation, observe)),
            Err(observe::Error::Interrupted) => Ok(ObservedEnd::unobserved(end)),
            Err(error) => Err(error.into()),
        }
    }

    fn run_controller(
        &self,
        spec: &ControllerSpec,
        observe: &ObserveSpec,
    ) -> Result<ObservedEnd, Error> {
        let host = SessionHost {
            session: self,
            deadline: self
                .spec
                .limit
                .map(|limit| Instant::now() + limit.duration()),
        };
        match observe::play(&host, spec, observe) {
            Ok(played) => Ok(ObservedEnd::new(
                CommandEnd::Exited(played.status),
                played.observation,
                observe,
            )),
            Err(observe::Error::Interrupted) => {
                let end = match self.supervisor.interruption() {
                    Some(signal) => CommandEnd::Exited(Exit::Signal(signal).status()),
                    None => CommandEnd::TimedOut(Exit::KILLED.status()),
                };
                Ok(ObservedEnd::unobserved(end))
            }
            Err(observe::Error::Spawn { program, source }) => {
                Err(StartError::Spawn { program, source }.into())
            }
            Err(error) => Err(error.into()),
        }
    }
}

impl ObservedEnd {
    fn new(end: CommandEnd, observation: Observation, spec: &ObserveSpec) -> Self {
        let differences = match spec.write_to {
            Some(_) => Vec::new(),
            None => observation.differences,
        };
        Self { end, differences }
    }

    fn unobserved(end: CommandEnd) -> Self {
        let differences = Vec::new();
        Self { end, differences }
    }
}

impl Host for SessionHost<'_> {
    fn proxy(&self) -> &ProxyHandle {
        self.session.instance.proxy()
    }

    fn dir(&self) -> &Path {
        self.session.instance.dir().path()
    }

    fn journal(&self) -> PathBuf {
        self.dir().join(JOURNAL)
    }

    fn direct_kubeconfig(&self) -> PathBuf {
        self.session.instance.dir().direct_kubeconfig()
    }

    fn direct_shell(&self, command: &str) -> Program {
        let words = ["sh".into(), "-c".into(), command.into()];
        self.session
            .proxied(&words)
            .with_env("KUBECONFIG", self.direct_kubeconfig())
    }

    fn is_cluster_busy(&self) -> bool {
        self.session
            .spec
            .proxy
            .kubeconfig
            .as_deref()
            .is_some_and(sandbox::is_busy)
    }

    fn must_stop(&self) -> bool {
        let supervisor = &self.session.supervisor;
        supervisor.interruption().is_some()
            || supervisor.is_out_of_time()
            || self
                .deadline
                .is_some_and(|deadline| deadline <= Instant::now())
    }

    fn start_command(&self) -> Result<u32, observe::Error> {
        let program = self.session.proxied(&self.session.spec.command);
        self.session
            .supervisor
            .start(COMMAND, program)
            .map_err(|error| match error {
                StartError::Spawn { program, source } => observe::Error::Spawn { program, source },
                StartError::Interrupted(_) => observe::Error::Interrupted,
            })
    }

    fn command_exit(&self) -> Option<Exit> {
        match self.session.supervisor.wait(COMMAND, Some(Instant::now())) {
            Waited::Exited(exit) => Some(exit),
            Waited::OutOfTime => None,
        }
    }

    fn stop_command(&self) {
        self.session.supervisor.stop(COMMAND);
    }
}
