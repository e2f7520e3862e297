//! The options of the commands that run a command many times, and the runner that they make.

use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use signal_hook::consts::SIGINT;
use tracing::Level;

use super::controller::ControllerArgs;
use super::deploy::DeployArgs;
use super::log::{self, Style};
use super::sandbox::SandboxArgs;
use super::terminal::{complain, say};
use super::{INTERRUPTED, options};
use crate::base::{file, text};
use crate::instance::Settings;
use crate::run::{RunSpec, signals};
use crate::search::examiner;
use crate::search::output;
use crate::search::spec::SearchSpec;
use crate::search::trial::{Runner, Trials};

/// How many of a failed run's last lines are shown.
const LINES_SHOWN: usize = 10;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("each trial has a journal of its own; leave out --journal")]
    Journal,
    #[error(transparent)]
    File(#[from] file::Error),
    #[error(transparent)]
    Log(#[from] log::UnknownLevel),
    #[error("cannot catch signals: {0}")]
    Signals(#[from] std::io::Error),
}

#[derive(clap::Args)]
#[command(next_help_heading = "Trials")]
pub struct TrialArgs {
    /// A shell command to run before each trial, with no faults
    #[arg(long, value_name = "CMD")]
    before: Option<String>,
    /// A shell command that must pass after each trial, with no faults
    #[arg(long, value_name = "CMD")]
    check: Option<String>,
    /// When a trial has hung [default: derived from the run with no faults]
    #[arg(long, value_name = "D", value_parser = text::parse_duration)]
    timeout: Option<Duration>,
    /// For a command that does not end: stop it after this long, then --check
    #[arg(long = "for", value_name = "D", value_parser = text::parse_duration, conflicts_with = "timeout")]
    lifetime: Option<Duration>,
    /// The command under test
    #[arg(last = true, required = true, value_name = "CMD", help_heading = None::<&str>)]
    command: Vec<OsString>,
    #[command(flatten)]
    sandbox: SandboxArgs,
    #[command(flatten)]
    controller: ControllerArgs,
    #[command(flatten)]
    deploy: DeployArgs,
}

impl TrialArgs {
    pub fn into_spec(self, mut proxy: Settings) -> Result<SearchSpec, Error> {
        if proxy.journal.is_some() {
            return Err(Error::Journal);
        }
        let cluster = self.sandbox.cluster(&mut proxy, &self.deploy);
        let run = RunSpec {
            command: self.command,
            proxy,
            workload: self.controller.workload_for_comparing(&cluster),
            cluster,
            limit: options::time_limit(self.timeout, self.lifetime),
            ..RunSpec::default()
        };
        Ok(SearchSpec {
            run,
            before: self.before,
            check: self.check,
        })
    }
}

/// A runner whose trials are ended by Ctrl-C, which this process then outlives. A second one ends it.
pub fn runner(spec: &SearchSpec) -> Result<Arc<Runner>, Error> {
    log::start(Level::ERROR, Style::Named)?;
    let runner = Arc::new(Runner::new(spec.clone(), complain)?);
    let weak = Arc::downgrade(&runner);
    signals::catch(&signals::STOPPING, move |signal| {
        let Some(runner) = weak.upgrade() else {
            return;
        };
        // A command may be slow to end. Its processes and our folders go when we do.
        if signal.number == SIGINT && runner.is_interrupted() {
            std::process::exit(INTERRUPTED.into());
        }
        runner.interrupt();
    })?;
    Ok(runner)
}

/// Shows how a run with no faults failed. Its last line alone is often only a clean-up's.
pub fn show_last_lines(error: &examiner::Error) {
    let Some(run) = error.failed_run() else {
        return;
    };
    let lines = output::last_lines(&run.output, LINES_SHOWN);
    if !lines.is_empty() {
        say("The run with no faults ended with:");
    }
    for line in lines {
        say(&format!("  | {line}"));
    }
}
