//! A proxy that is up, and the means to run programs against it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::error::Error;
use super::outcome::CommandEnd;
use super::spec::{LeasedSandbox, RunSpec, TimeLimit};
use super::supervisor::{Supervisor, Waited};
use crate::base::file;
use crate::base::process::{Exit, Program};
use crate::envtest::Suites;
use crate::instance::Instance;
use crate::kubelet::{self, Kubelet, Surroundings};
use crate::{proxy, sandbox};

/// The supervisor's name for the command under test.
pub const COMMAND: &str = "command";
/// The run's own journal, in its directory. The user's may be a pipe, which cannot be read back.
pub const JOURNAL: &str = "journal.jsonl";

/// Fields are dropped in order, so the children end before the proxy does.
pub struct Rig {
    pub spec: RunSpec,
    pub supervisor: Supervisor,
    pub suites: Option<Suites>,
    pub instance: Instance,
    /// The sandbox behind the proxy, whoever started it.
    pub sandbox: Option<LeasedSandbox>,
}

impl Rig {
    /// A background program whose kubeconfig, or whose envtest, leads through the proxy.
    pub fn proxied(&self, words: &[OsString]) -> Result<Program, file::Error> {
        self.program(words, &self.instance.dir().kubeconfig())
    }

    /// One whose requests go past the proxy.
    pub fn direct(&self, words: &[OsString]) -> Result<Program, file::Error> {
        self.program(words, &self.direct_kubeconfig())
    }

    pub fn direct_kubeconfig(&self) -> PathBuf {
        self.instance.dir().direct_kubeconfig()
    }

    /// What starts the command as its pods would be, if the sandbox has `--deploy`.
    pub fn kubelet(&self, fewest_replicas: usize) -> Result<Option<Kubelet>, kubelet::Error> {
        let Some(leased) = &self.sandbox else {
            return Ok(None);
        };
        let command = self.proxied(&self.spec.command)?;
        Kubelet::start(&Surroundings {
            sandbox: &leased.kubeconfig,
            proxied: self.instance.dir().kubeconfig(),
            dir: self.instance.dir().path(),
            // A pod has no identity but its ServiceAccount.
            command: command.without_env("KUBEFAULT_DIRECT_KUBECONFIG"),
            fewest_replicas,
        })
    }

    /// Runs the command once, in the foreground, and ends whatever it leaves running.
    pub fn run_command(&self) -> Result<CommandEnd, Error> {
        let program = Program {
            foreground: true,
            ..self.proxied(&self.spec.command)?
        };
        self.supervisor.start(COMMAND, program)?;

        let limit = self.spec.limit;
        let waited = self.supervisor.wait(COMMAND, self.deadline());
        let exit = self.supervisor.stop(COMMAND).unwrap_or(Exit::KILLED);
        Ok(match (waited, limit) {
            (Waited::Exited(_), _) => CommandEnd::Exited(exit.status()),
            (Waited::OutOfTime, Some(TimeLimit::For(_))) => CommandEnd::Stopped,
            (Waited::OutOfTime, _) => CommandEnd::TimedOut(exit.status()),
        })
    }

    /// When the time limit runs out, for a command that starts now.
    pub fn deadline(&self) -> Option<Instant> {
        Instant::now().checked_add(self.spec.limit?.duration())
    }

    fn program(&self, words: &[OsString], kubeconfig: &Path) -> Result<Program, file::Error> {
        let dir = self.instance.dir();
        let mut program = Program::new(words).with_env("KUBEFAULT_DIR", dir.path());
        if let Some(suites) = &self.suites {
            program.env.extend(suites.environment());
            // A package of end-to-end tests among the suites must not find the user's cluster.
            return sandbox::seal(program, &suites.kubeconfig());
        }
        if let Some(leased) = &self.sandbox {
            program = sandbox::seal(program, kubeconfig)?;
            for (name, value) in &leased.environment {
                program = program.with_env(name, value);
            }
        }
        program = program
            .with_env("KUBECONFIG", kubeconfig)
            .with_env("KUBEFAULT_DIRECT_KUBECONFIG", self.direct_kubeconfig())
            .with_env("KUBECACHEDIR", dir.path().join("cache"));
        if !self.spec.proxy.via_connect {
            for (name, value) in proxy::loopback_exemptions(|name| std::env::var(name).ok()) {
                program = program.with_env(name, value);
            }
        }
        Ok(program)
    }
}
