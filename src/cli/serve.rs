//! `kubefault serve`.

use std::fs::File;
use std::io::Read;
use std::process::{Command, Stdio};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use tracing::Level;

use super::terminal::{self, Style, print, say};
use super::{ERROR, Outcome, options};
use crate::base::process;
use crate::base::text::{self, printable};
use crate::control::{ProxyStatus, Switchboard, client};
use crate::instance::{self, Dir, Launch, Prepared, Settings};
use crate::profile::Recipe;
use crate::run::signals;
use crate::schedule::EpochSpec;

const DEFAULT_ADDRESS: &str = "127.0.0.1:16443";
/// Marks the process that `--detach` starts.
const DETACHED: &str = "KUBEFAULT_DETACHED";
/// Files are polled, since a ConfigMap changes by the swap of a link that watchers miss.
const RELOAD_EVERY: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub struct Args {
    /// Return once the proxy listens, and log to DIR/log
    #[arg(long)]
    detach: bool,
    /// Switch to the profile files again whenever they change
    #[arg(long)]
    reload: bool,
    #[command(flatten)]
    place: options::Place,
    #[command(flatten)]
    faults: options::Faults,
    #[command(flatten)]
    proxy: options::ProxyOptions,
}

pub fn serve(args: Args) -> Outcome {
    let mut settings = Settings::from(args.proxy);
    if args.detach && std::env::var_os(DETACHED).is_none() {
        return detach();
    }
    terminal::start_log(
        Level::INFO,
        Style::Timed {
            colour: !args.detach && terminal::has_colour(),
        },
    );
    process::raise_file_limit();
    let (recipe, path) = (Recipe::from(args.faults), args.place.path());
    if args.reload && recipe.files().next().is_none() {
        return Err("--reload needs a profile file; give -p FILE".into());
    } else if client::call::<ProxyStatus>(&path, "GET /v1/status", "").is_ok() {
        return Err(instance::Error::AlreadyRunning(path).into());
    }
    let mut seen = contents(&recipe);
    let first = EpochSpec {
        label: recipe.label(),
        profile: recipe.compose(settings.mode)?,
        ..EpochSpec::default()
    };
    settings.listen.get_or_insert(DEFAULT_ADDRESS.into());
    let prepared = Prepared::new(settings)?;

    let (stop, stopped) = mpsc::channel();
    let on_signal = stop.clone();
    signals::catch(&signals::STOPPING, move |_| _ = on_signal.send(()))?;
    let launch = Launch {
        executable: Some(std::env::current_exe()?),
        stopped: Arc::new(move || _ = stop.send(())),
        ..Launch::new(Dir::claim(&path)?, first)
    };
    let mut instance = prepared.start(launch)?;
    let log = args
        .detach
        .then(|| {
            File::options()
                .create(true)
                .append(true)
                .open(instance.dir.path().join("log"))
        })
        .transpose()?;

    let ProxyStatus {
        listen,
        upstream,
        mode,
        profile,
        seed,
        kubeconfig,
        ..
    } = ProxyStatus::of(&instance.board);
    say(&printable(&format!(
        "kubefault: listening on {listen} for {upstream} ({}), profile {profile}, seed {seed}",
        mode.name()
    )));
    print(format!(
        "export KUBECONFIG={}\n",
        text::shell_line([kubeconfig])
    ))?;
    if let Some(log) = log {
        rustix::process::setsid()?;
        rustix::stdio::dup2_stderr(&log)?;
        rustix::stdio::dup2_stdout(&log)?;
    }
    while stopped
        .recv_timeout(if args.reload {
            RELOAD_EVERY
        } else {
            Duration::MAX
        })
        .is_err()
    {
        let now = contents(&recipe);
        if std::mem::replace(&mut seen, now) != seen {
            reload(&recipe, &instance.board);
        }
    }
    instance.end(Default::default())?;
    Ok(0)
}

/// Starts this command again in the background. It closes its output once it listens, or dies.
fn detach() -> Outcome {
    let mut server = Command::new(std::env::current_exe()?);
    let mut server = server
        .args(std::env::args_os().skip(1))
        .env(DETACHED, "1")
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .spawn()?;
    let mut greeting = Vec::new();
    server
        .stdout
        .take()
        .map(|mut output| output.read_to_end(&mut greeting))
        .transpose()?;
    if greeting.is_empty() {
        server.wait()?;
        return Ok(ERROR);
    }
    print(greeting)
}

fn contents(recipe: &Recipe) -> Vec<Option<Vec<u8>>> {
    recipe
        .files()
        .map(|path| crate::base::file::read(path, 2).ok())
        .collect()
}

fn reload(recipe: &Recipe, board: &Switchboard) {
    match recipe.compose(board.proxy.shared.mode) {
        Ok(profile) => board.switch(recipe.label(), profile),
        Err(cause) => tracing::error!("{}; the old profile stays", printable(&cause.to_string())),
    }
}
