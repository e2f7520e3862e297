//! Runs that the oracle observes: those of a controller, and of a one-shot command in a search.

use std::path::{Path, PathBuf};
use std::time::Instant;

use super::outcome::CommandEnd;
use super::session::{COMMAND, Error, Session};
use super::supervisor::{StartError, Waited};
use crate::base::file;
use crate::base::process::{Exit, Program};
use crate::observe::{self, ControllerSpec, Guide, Host, ObserveSpec, Observer};
use crate::oracle::{Difference, Observation, Reference};
use crate::proxy::ProxyHandle;
use crate::sandbox;

const FILE_LIMIT_MIB: u64 = 256;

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
        let guide = read_guide(observe)?;
        let observer = Observer::of_one_shot(&host, observe, &guide)?;
        let end = self.run_command()?;
        match observer.end_one_shot(end.passed()) {
            Ok(observed) => ObservedEnd::new(end, observed.observation, observe, &guide),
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
        let guide = read_guide(observe)?;
        match observe::play(&host, spec, observe, &guide) {
            Ok(played) => {
                let end = CommandEnd::Exited(played.status);
                ObservedEnd::new(end, played.observation, observe, &guide)
            }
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

/// Reads the files that the spec names. The reference runs' observations lie beside the reference.
fn read_guide(spec: &ObserveSpec) -> Result<Guide, file::Error> {
    let mut guide = Guide::default();
    if let Some(reference) = &spec.reference {
        for number in 0..Reference::FEWEST_RUNS {
            let path = reference.with_file_name(format!("{number}.observation"));
            guide.references.push(read_observation(&path)?);
        }
    }
    if let Some(path) = &spec.continues {
        guide.continues = Some(read_observation(path)?);
    }
    Ok(guide)
}

fn read_observation(path: &Path) -> Result<Observation, file::Error> {
    let json = file::read(path, FILE_LIMIT_MIB)?;
    serde_json::from_slice(&json).map_err(|cause| file::Error::Read(path.into(), cause.into()))
}

impl ObservedEnd {
    fn new(
        end: CommandEnd,
        mut observation: Observation,
        spec: &ObserveSpec,
        guide: &Guide,
    ) -> Result<Self, Error> {
        let mut differences = if guide.references.is_empty() {
            let alone = Reference::learn(std::slice::from_ref(&observation), &spec.ignore);
            alone.troubles().to_vec()
        } else {
            Reference::learn(&guide.references, &spec.ignore).differences(&observation)
        };
        if guide.continues.is_some() {
            // A second try may clear away what the first one left, as helm does with its hooks.
            differences.retain(|difference| !difference.permanent);
        }
        let Some(path) = &spec.write_to else {
            return Ok(Self { end, differences });
        };
        observation.differences = differences;
        file::write_private(path, serde_json::json!(observation).to_string())?;
        Ok(Self::unobserved(end))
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

    fn is_sandbox(&self) -> bool {
        self.session.spec.sandbox.is_some()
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

    fn direct_command(&self) -> Program {
        self.session
            .proxied(&self.session.spec.command)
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

    fn was_killed_by_fault(&self) -> bool {
        self.session.supervisor.was_killed_by_fault(COMMAND)
    }

    fn stop_command(&self) {
        self.session.supervisor.stop(COMMAND);
    }
}
