//! A proxy with no command of its own, which runs until it is told to stop.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use super::{rival, signals};
use crate::base::scratch::{self, Scratch};
use crate::base::text::printable;
use crate::base::{file, lock, process};
use crate::control::{ControlClient, ProxyOwner, ProxyStatus, ResetHook};
use crate::instance::{self, Dir, Instance, Launch, Prepared, Settings};
use crate::journal::EndRecord;
use crate::profile::{self, Recipe};
use crate::sandbox::{self, OutsideSeal, Sandbox, SandboxSpec};
use crate::schedule::EpochSpec;

const DEFAULT_ADDRESS: &str = "127.0.0.1:16443";
/// Files are polled, since a ConfigMap changes by the swap of a link, which watchers miss.
/// The sandbox's programs are looked at as often.
const CHECK_INTERVAL: Duration = Duration::from_millis(500);
/// This is over a profile's own limit, so that loading the file reports that one.
const WATCHED_LIMIT_MIB: u64 = 2;

pub struct DaemonSpec {
    /// The directory that names the proxy.
    pub dir: PathBuf,
    pub recipe: Recipe,
    pub proxy: Settings,
    /// Whether to switch to the profile files again whenever they change.
    pub reload: bool,
    /// Whether to fail at the end if nothing was tested.
    pub strict: bool,
    /// Whether it works for the program that started it, and stops when its input closes.
    pub attached: bool,
    pub sandbox: Option<SandboxSpec>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("--reload needs a profile file; give -p FILE")]
    NothingToReload,
    #[error("--envtest wraps the command that runs a suite; use `kubefault run --envtest -- CMD`")]
    Envtest,
    #[error(transparent)]
    Profile(#[from] profile::Error),
    #[error(transparent)]
    Sandbox(#[from] sandbox::Error),
    #[error(transparent)]
    Instance(#[from] instance::Error),
    #[error(transparent)]
    File(#[from] file::Error),
    #[error("cannot start the proxy: {0}")]
    System(#[from] io::Error),
}

pub struct Daemon {
    instance: Instance,
    /// Receives a message for a signal, or for a stop through the control API.
    stop: mpsc::Receiver<()>,
    watched: Option<WatchedFiles>,
    /// This holds a journal that is kept only to be judged.
    _scratch: Option<Scratch>,
    /// The seal for the program that started us.
    seal: Option<OutsideSeal>,
    sandbox: Option<Arc<Mutex<Sandbox>>>,
}

struct WatchedFiles {
    recipe: Recipe,
    /// What each file last held, or `None` if it could not be read.
    contents: Vec<Option<Vec<u8>>>,
}

impl Daemon {
    /// Returns once the proxy listens.
    pub fn start(mut spec: DaemonSpec) -> Result<Self, Error> {
        if spec.reload && spec.recipe.files().next().is_none() {
            return Err(Error::NothingToReload);
        }
        if spec.proxy.envtest {
            return Err(Error::Envtest);
        }
        // Otherwise the error would be that the port is taken, which hides the cause.
        if ControlClient::new(&spec.dir).status().is_ok() {
            return Err(instance::Error::AlreadyRunning(spec.dir).into());
        }
        instance::remove_leftovers(&spec.dir);
        scratch::remove_abandoned();
        process::raise_file_limit();

        // The files are read before they are loaded, so that no change between the two is missed.
        let watched = spec.reload.then(|| WatchedFiles::new(&spec.recipe));
        let first = EpochSpec {
            label: spec.recipe.label(),
            profile: spec.recipe.compose(spec.proxy.mode)?,
            ..EpochSpec::default()
        };
        let mut owner = ProxyOwner::Parent;
        if !spec.attached {
            owner = ProxyOwner::Anyone;
            spec.proxy.listen.get_or_insert(DEFAULT_ADDRESS.into());
        }
        let mut sandbox = None;
        if let Some(wanted) = &spec.sandbox {
            let started = Sandbox::start(wanted, &|note| tracing::warn!("{note}"))?;
            spec.proxy.kubeconfig = Some(started.kubeconfig().into());
            sandbox = Some(Arc::new(Mutex::new(started)));
        }
        let needs_journal = needs_own_journal(&spec, &first);
        let prepared = Prepared::new(spec.proxy)?;

        let (sender, stop) = mpsc::channel();
        let ask_to_stop = move || {
            _ = sender.send(());
        };
        let on_signal = ask_to_stop.clone();
        signals::catch(&signals::STOPPING, move |_| on_signal())?;
        if spec.attached {
            on_end_of_input(ask_to_stop.clone());
        }
        let scratch = needs_journal.then(Scratch::new).transpose()?;
        let instance = prepared.start(Launch {
            own_journal: scratch
                .as_ref()
                .map(|scratch| scratch.path().join("journal.jsonl")),
            strict: spec.strict,
            owner,
            reset: sandbox.as_ref().map(reset_hook),
            executable: Some(std::env::current_exe()?),
            stopped: Arc::new(ask_to_stop),
            ..Launch::new(Dir::claim(&spec.dir)?, first)
        })?;
        if spec.attached {
            rival::install(instance.proxy(), instance.dir().direct_kubeconfig(), &[])?;
        }
        let mut seal = None;
        if spec.attached && sandbox.is_some() {
            seal = Some(OutsideSeal::new(&instance.dir().kubeconfig())?);
        }
        Ok(Self {
            instance,
            stop,
            watched,
            _scratch: scratch,
            seal,
            sandbox,
        })
    }

    pub fn status(&self) -> ProxyStatus {
        self.instance.board().status()
    }

    /// What a shell must export beside `KUBECONFIG`, to reach the sandbox and to serve its webhooks.
    pub fn environment(&self) -> Vec<(OsString, OsString)> {
        let Some(sandbox) = &self.sandbox else {
            return Vec::new();
        };
        let mut variables = Vec::new();
        if self.seal.is_none() {
            variables = sandbox::stray_variables(&self.instance.dir().kubeconfig());
        }
        for (name, value) in lock(sandbox).environment() {
            variables.push((name.into(), value));
        }
        variables
    }

    pub fn seal(&self) -> Option<&OutsideSeal> {
        self.seal.as_ref()
    }

    /// The warnings about its profiles.
    pub fn warnings(&self) -> Vec<String> {
        self.instance.board().history().warnings().to_vec()
    }

    /// Under `--strict`, returns a sentence for each reason to fail.
    pub fn run_until_stopped(mut self) -> Result<Vec<String>, Error> {
        let waited = self.wait_for_stop();
        self.instance.end(EndRecord::default())?;
        let failures = self.instance.board().stop(false).failures;
        waited?;
        Ok(failures)
    }

    /// Fails if the sandbox dies first, since its clients would take that for an injected fault.
    fn wait_for_stop(&mut self) -> Result<(), sandbox::Error> {
        if self.watched.is_none() && self.sandbox.is_none() {
            _ = self.stop.recv();
            return Ok(());
        }
        while self.stop.recv_timeout(CHECK_INTERVAL).is_err() {
            if let Some(watched) = &mut self.watched {
                watched.reload_if_changed(&self.instance);
            }
            if let Some(sandbox) = &self.sandbox {
                lock(sandbox).check_programs()?;
            }
        }
        Ok(())
    }
}

impl WatchedFiles {
    fn new(recipe: &Recipe) -> Self {
        Self {
            recipe: recipe.clone(),
            contents: read_all(recipe),
        }
    }

    fn reload_if_changed(&mut self, instance: &Instance) {
        let contents = read_all(&self.recipe);
        if contents == self.contents {
            return;
        }
        self.contents = contents;
        if let Err(cause) = instance.board().apply(&self.recipe) {
            tracing::error!("{}; the old profile stays", printable(&cause.to_string()));
        }
    }
}

/// The kernel closes the parent's end of the pipe however the parent ends, SIGKILL included.
fn on_end_of_input(stop: impl FnOnce() + Send + 'static) {
    std::thread::spawn(move || {
        _ = io::copy(&mut io::stdin(), &mut io::sink());
        stop();
    });
}

/// The hook does not keep the sandbox alive, so the sandbox ends with the daemon.
fn reset_hook(sandbox: &Arc<Mutex<Sandbox>>) -> ResetHook {
    let sandbox = Arc::downgrade(sandbox);
    Arc::new(move || {
        let sandbox = sandbox.upgrade().ok_or("the proxy is stopping")?;
        lock(&sandbox).reset()?;
        Ok(())
    })
}

/// A journal costs time and grows for as long as the proxy runs, so one is kept only to be judged.
fn needs_own_journal(spec: &DaemonSpec, first: &EpochSpec) -> bool {
    let users_journal = spec.proxy.journal.as_deref();
    if users_journal.is_some_and(|path| !file::is_stream(path)) {
        return false;
    }
    spec.strict || spec.attached || first.profile.rules.iter().any(|rule| rule.expect.is_some())
}

fn read_all(recipe: &Recipe) -> Vec<Option<Vec<u8>>> {
    let read = |path| file::read(path, WATCHED_LIMIT_MIB).ok();
    recipe.files().map(read).collect()
}
