//! The owner of one run, from its start to its exit status.

use std::ffi::OsString;
use std::io;
use std::time::Instant;

use super::earlier_journal::EarlierJournal;
use super::observed::ObservedEnd;
use super::outcome::{CommandEnd, RunOutcome, status};
use super::rival;
use super::script::{self, Script};
use super::spec::{FaultSource, RunSpec, TimeLimit};
use super::supervisor::{StartError, Supervisor, Waited};
use crate::base::file;
use crate::base::process::{self, Exit, Program};
use crate::control::ProxyOwner;
use crate::envtest::Suites;
use crate::instance::{self, Dir, Instance, Launch, Prepared};
use crate::journal::{self, EndRecord, Journal};
use crate::observe;
use crate::proxy;
use crate::sandbox::{self, Sandbox};

/// The supervisor's name for the command under test.
pub const COMMAND: &str = "command";
/// The run's own journal, in its directory. The user's may be a pipe, which cannot be read back.
pub const JOURNAL: &str = "journal.jsonl";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Script(#[from] script::Error),
    #[error(transparent)]
    Sandbox(#[from] sandbox::Error),
    #[error(transparent)]
    Instance(#[from] instance::Error),
    #[error(transparent)]
    Controller(#[from] observe::Error),
    #[error(transparent)]
    Start(#[from] StartError),
    #[error(transparent)]
    Journal(#[from] journal::Error),
    #[error(transparent)]
    File(#[from] file::Error),
    #[error("the command exited {status}, but the journal is not whole: {source}")]
    JournalCutShort { status: u8, source: file::Error },
    #[error("cannot start the run: {0}")]
    System(#[from] io::Error),
}

/// A proxy that is up, and the means to run programs against it.
///
/// Fields are dropped in order, so the children end before the proxy does.
pub struct Session {
    pub(super) spec: RunSpec,
    pub(super) supervisor: Supervisor,
    suites: Option<Suites>,
    pub(super) instance: Instance,
    recording: Option<Journal>,
    earlier_journal: Option<EarlierJournal>,
    sandbox: Option<Sandbox>,
}

impl Session {
    /// Loads the faults and starts the proxy. The command is not started yet.
    pub fn start(mut spec: RunSpec) -> Result<Self, Error> {
        let script = match &spec.faults {
            FaultSource::Recipe(recipe) => Script::of_recipe(recipe, spec.proxy.mode)?,
            FaultSource::Replay(path) => Script::of_recording(path, &mut spec.proxy)?,
        };
        process::raise_file_limit();
        let mut sandbox = None;
        if let Some(wanted) = &spec.sandbox {
            let started = Sandbox::start(wanted, &|note| tracing::warn!("{note}"))?;
            spec.proxy.kubeconfig = Some(started.kubeconfig().into());
            sandbox = Some(started);
        }
        // This may wait long for the upstream. Nothing would be left on disk, so a signal may simply end us.
        let prepared = Prepared::new(spec.proxy.clone())?;
        let supervisor = Supervisor::new()?;
        let dir = Dir::temporary()?;
        let earlier_journal = match &spec.proxy.journal {
            Some(path) => EarlierJournal::save(path, dir.path())?,
            None => None,
        };
        let instance = prepared.start(Launch {
            recorded: script.later,
            owner: ProxyOwner::Command,
            executable: Some(std::env::current_exe()?),
            own_journal: Some(dir.path().join(JOURNAL)),
            ..Launch::new(dir, script.first)
        })?;
        instance.proxy().on_kill(supervisor.kill_hook(COMMAND));
        let mut suites = None;
        if spec.proxy.envtest {
            let dir = instance.dir().path();
            suites = Some(Suites::start(instance.proxy(), dir, rival::install)?);
        } else {
            rival::install(instance.proxy(), instance.dir().direct_kubeconfig(), &[])?;
        }
        if let Some(recording) = &script.recording {
            script::schedule_switches(recording, instance.board());
        }
        Ok(Self {
            spec,
            supervisor,
            suites,
            instance,
            recording: script.recording,
            earlier_journal,
            sandbox,
        })
    }

    /// The warnings about its profiles.
    pub fn warnings(&self) -> Vec<String> {
        self.instance.board().history().warnings().to_vec()
    }

    /// Runs the command, stops the proxy, and judges what happened.
    pub fn run(self) -> Result<RunOutcome, Error> {
        match self.run_observed() {
            Ok(ending) => self.finish(ending),
            Err(cause) => {
                self.abandon()?;
                Err(cause)
            }
        }
    }

    /// A background program whose kubeconfig, or whose envtest, leads through the proxy.
    pub(super) fn proxied(&self, words: &[OsString]) -> Program {
        let dir = self.instance.dir();
        let mut program = Program::new(words).with_env("KUBEFAULT_DIR", dir.path());
        if let Some(suites) = &self.suites {
            program.env.extend(suites.environment());
            return program;
        }
        program = program
            .with_env("KUBECONFIG", dir.kubeconfig())
            .with_env("KUBEFAULT_DIRECT_KUBECONFIG", dir.direct_kubeconfig())
            .with_env("KUBECACHEDIR", dir.path().join("cache"));
        for (name, value) in self.sandbox.iter().flat_map(Sandbox::environment) {
            program = program.with_env(name, value);
        }
        if !self.spec.proxy.via_connect {
            for (name, value) in proxy::loopback_exemptions(|name| std::env::var(name).ok()) {
                program = program.with_env(name, value);
            }
        }
        program
    }

    /// Runs the command once, in the foreground, and ends whatever it leaves running.
    pub(super) fn run_command(&self) -> Result<CommandEnd, Error> {
        let program = Program {
            foreground: true,
            ..self.proxied(&self.spec.command)
        };
        self.supervisor.start(COMMAND, program)?;
        let limit = self.spec.limit;
        let deadline = limit.map(|limit| Instant::now() + limit.duration());
        let waited = self.supervisor.wait(COMMAND, deadline);
        let exit = self.supervisor.stop(COMMAND).unwrap_or(Exit::KILLED);
        Ok(match (waited, limit) {
            (Waited::Exited(_), _) => CommandEnd::Exited(exit.status()),
            (Waited::OutOfTime, Some(TimeLimit::For(_))) => CommandEnd::Stopped,
            (Waited::OutOfTime, _) => CommandEnd::TimedOut(exit.status()),
        })
    }

    /// Ends a run that failed. If it recorded no traffic, the journal that it replaced is put back.
    fn abandon(self) -> Result<(), file::Error> {
        self.supervisor.stop_all();
        // The caller has a more telling error than any from this.
        _ = self.instance.end(EndRecord::default());
        match self.earlier_journal {
            Some(earlier) if self.instance.proxy().traffic().connections == 0 => earlier.restore(),
            _ => Ok(()),
        }
    }

    fn finish(self, ending: ObservedEnd) -> Result<RunOutcome, Error> {
        let ObservedEnd { end, differences } = ending;
        self.supervisor.stop_all();
        if let Some(suites) = &self.suites {
            suites.note_what_was_untested();
        }
        let mut record = end.to_record();
        record.must_fire = self.spec.must_fire;
        if let Some(began) = self.supervisor.stop_began() {
            let time = self.instance.proxy().now().saturating_sub(began.elapsed());
            record.stop_began = Some(journal::seconds(time));
        }
        if let Err(source) = self.instance.end(record) {
            let status = end.status();
            return Err(Error::JournalCutShort { status, source });
        }
        if let Some(sandbox) = &self.sandbox {
            // If the control plane died, the command's status says nothing about the command.
            sandbox.check_alive()?;
        }
        let journal = self.instance.dir().path().join(JOURNAL);
        let recording = self.recording.as_ref();
        let mut outcome = RunOutcome::judge(end, &journal, recording, self.spec.strict)?;
        if self.spec.strict {
            outcome
                .unmet
                .extend(self.instance.board().history().warning_failures());
        }
        for difference in differences {
            let word = difference.kind.word();
            outcome
                .unmet
                .push(format!("{word}: {}", difference.sentence));
        }
        Ok(outcome)
    }
}

impl Error {
    pub fn exit_status(&self) -> u8 {
        match self {
            Self::Start(StartError::Interrupted(signal)) => Exit::Signal(*signal).status(),
            Self::Start(StartError::Spawn { source, .. }) => match source.kind() {
                io::ErrorKind::NotFound => status::NOT_FOUND,
                _ => status::CANNOT_START,
            },
            _ => status::OWN_ERROR,
        }
    }
}
