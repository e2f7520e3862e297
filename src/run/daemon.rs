//! A proxy with no command of its own, which runs until it is told to stop.

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use super::signals;
use crate::base::text::printable;
use crate::base::{file, process, scratch};
use crate::control::{Client, ProxyStatus};
use crate::instance::{self, Dir, Instance, Launch, Prepared, Settings};
use crate::journal::EndRecord;
use crate::profile::{self, Recipe};
use crate::sandbox::{self, Sandbox, SandboxSpec};
use crate::schedule::EpochSpec;

const DEFAULT_ADDRESS: &str = "127.0.0.1:16443";
/// Files are polled, since a ConfigMap changes by the swap of a link, which watchers miss.
const RELOAD_INTERVAL: Duration = Duration::from_millis(500);
/// This is over a profile's own limit, so that loading the file reports that one.
const WATCHED_LIMIT_MIB: u64 = 2;

pub struct DaemonSpec {
    /// The directory that names the proxy.
    pub dir: PathBuf,
    pub recipe: Recipe,
    pub proxy: Settings,
    /// Whether to switch to the profile files again whenever they change.
    pub reload: bool,
    pub sandbox: Option<SandboxSpec>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("--reload needs a profile file; give -p FILE")]
    NothingToReload,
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
    _sandbox: Option<Sandbox>,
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
        // Otherwise the error would be that the port is taken, which hides the cause.
        if Client::new(&spec.dir).status().is_ok() {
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
        spec.proxy.listen.get_or_insert(DEFAULT_ADDRESS.into());
        let mut sandbox = None;
        if let Some(wanted) = &spec.sandbox {
            let started = Sandbox::start(wanted, &|note| tracing::warn!("{note}"))?;
            spec.proxy.kubeconfig = Some(started.kubeconfig().into());
            sandbox = Some(started);
        }
        let prepared = Prepared::new(spec.proxy)?;

        let (sender, stop) = mpsc::channel();
        let ask_to_stop = move || {
            _ = sender.send(());
        };
        let on_signal = ask_to_stop.clone();
        signals::catch(&signals::STOPPING, move |_| on_signal())?;
        let instance = prepared.start(Launch {
            executable: Some(std::env::current_exe()?),
            stopped: Arc::new(ask_to_stop),
            ..Launch::new(Dir::claim(&spec.dir)?, first)
        })?;
        Ok(Self {
            instance,
            stop,
            watched,
            _sandbox: sandbox,
        })
    }

    pub fn status(&self) -> ProxyStatus {
        self.instance.board().status()
    }

    pub fn run_until_stopped(mut self) -> Result<(), Error> {
        match &mut self.watched {
            Some(watched) => {
                while self.stop.recv_timeout(RELOAD_INTERVAL).is_err() {
                    watched.reload_if_changed(&self.instance);
                }
            }
            None => _ = self.stop.recv(),
        }
        self.instance.end(EndRecord::default())?;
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

fn read_all(recipe: &Recipe) -> Vec<Option<Vec<u8>>> {
    let read = |path| file::read(path, WATCHED_LIMIT_MIB).ok();
    recipe.files().map(read).collect()
}
