//! `kubefault serve`.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::process::{Command, Stdio};

use tracing::Level;

use super::log::{self, Style};
use super::sandbox::SandboxArgs;
use super::terminal::{self, complain, print};
use super::{CommandResult, ERROR, options};
use crate::base::text;
use crate::run::{Daemon, DaemonSpec};

/// This variable marks the process that `--detach` starts.
const DETACHED: &str = "KUBEFAULT_DETACHED";
/// This begins the line of JSON that tells the program that started us how to seal itself.
const SEAL_LINE: &str = "# seal ";

#[derive(clap::Args)]
#[command(mut_arg("envtest", |envtest| envtest.hide(true)))]
pub struct Args {
    /// Return once the proxy listens, and log to DIR/log
    #[arg(long)]
    detach: bool,
    /// For a test that starts it: take a free port, keep a journal, and stop when standard input closes
    #[arg(long, conflicts_with = "detach")]
    attached: bool,
    /// Switch to the profile files again whenever they change
    #[arg(long)]
    reload: bool,
    /// When it stops, exit 1 if nothing was tested or an `expect` did not hold; so does its `stop`
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    place: options::Place,
    #[command(flatten)]
    faults: options::Faults,
    #[command(flatten)]
    proxy: options::ProxyOptions,
    #[command(flatten)]
    sandbox: SandboxArgs,
}

pub fn serve(args: Args) -> CommandResult {
    if args.detach && std::env::var_os(DETACHED).is_none() {
        return start_in_background();
    }
    let colour = !args.detach && terminal::has_colour();
    log::start(Level::INFO, Style::Timed { colour })?;
    let dir = args.place.path();
    let daemon = Daemon::start(DaemonSpec {
        dir: dir.clone(),
        recipe: args.faults.into(),
        proxy: args.proxy.into(),
        reload: args.reload,
        strict: args.strict,
        attached: args.attached,
        sandbox: args.sandbox.spec(),
    })?;
    terminal::warn(&daemon.warnings());
    if args.detach {
        // The log is opened first, since the parent takes any output to mean success.
        let log = open_log(&dir)?;
        announce(&daemon)?;
        leave_terminal(&log)?;
    } else {
        announce(&daemon)?;
    }
    let failures = daemon.run_until_stopped()?;
    Ok(terminal::fail_on(&failures))
}

fn announce(daemon: &Daemon) -> CommandResult {
    let status = daemon.status();
    complain(&format!(
        "listening on {} for {} ({}), profile {}, seed {}",
        status.listen,
        status.upstream,
        status.mode.name(),
        status.profile,
        status.seed
    ));
    let kubeconfig = text::shell_line([&status.kubeconfig]);
    let mut exports = String::new();
    if let Some(seal) = daemon.seal() {
        exports += &format!("{SEAL_LINE}{}\n", seal.changes());
    }
    for (name, value) in daemon.environment() {
        // The user's shell outlives the sandbox, so it must keep its own TMPDIR. KUBECONFIG comes last.
        if name != "TMPDIR" && name != "KUBECONFIG" {
            let name = text::shell_line([name.to_string_lossy()]);
            let value = text::shell_line([value.to_string_lossy()]);
            exports += &format!("export {name}={value}\n");
        }
    }
    print(format!("{exports}export KUBECONFIG={kubeconfig}\n"))
}

/// Starts this command again as a child, which closes its output once it listens or has failed.
fn start_in_background() -> CommandResult {
    let mut server = Command::new(std::env::current_exe()?)
        .args(std::env::args_os().skip(1))
        .env(DETACHED, "1")
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .spawn()?;
    let mut announcement = Vec::new();
    if let Some(mut output) = server.stdout.take() {
        output.read_to_end(&mut announcement)?;
    }
    if announcement.is_empty() {
        // It has said why on the standard error that it shares with us.
        server.wait()?;
        return Ok(ERROR);
    }
    print(announcement)
}

fn open_log(dir: &Path) -> io::Result<File> {
    File::options()
        .create(true)
        .append(true)
        .open(dir.join("log"))
}

fn leave_terminal(log: &File) -> io::Result<()> {
    rustix::process::setsid()?;
    rustix::stdio::dup2_stderr(log)?;
    rustix::stdio::dup2_stdout(log)?;
    Ok(())
}
