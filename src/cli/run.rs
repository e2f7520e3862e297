//! `kubefault run` and `replay`, and the hidden `trial` that a search runs.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tracing::Level;

use super::compare::{self, CompareArgs};
use super::controller::ControllerArgs;
use super::deploy::DeployArgs;
use super::log::{self, Style};
use super::sandbox::SandboxArgs;
use super::terminal::{complain, say, warn};
use super::{CommandResult, options};
use crate::base::{invocation, redact, text};
use crate::instance::Settings;
use crate::run::{CommandEnd, FaultSource, RunOutcome, RunSpec, Session, TrialRequest};

#[derive(clap::Args)]
pub struct RunArgs {
    #[command(flatten)]
    job: Job,
    #[command(flatten)]
    faults: options::Faults,
    #[command(flatten)]
    proxy: options::ProxyOptions,
    #[command(flatten)]
    sandbox: SandboxArgs,
}

#[derive(clap::Args)]
pub struct ReplayArgs {
    /// The journal whose faults to fire
    #[arg(value_name = "JOURNAL")]
    recorded: PathBuf,
    #[command(flatten)]
    job: Job,
    #[command(flatten)]
    proxy: options::ProxyOptions,
    #[command(flatten)]
    sandbox: SandboxArgs,
}

/// The options that `run` and `replay` share.
#[derive(clap::Args)]
struct Job {
    /// Exit 123 if the command passes and no fault fired
    #[arg(long)]
    must_fire: bool,
    /// Exit 123 if the command passes and nothing was tested: no traffic, a rule that nothing matched, or a warning
    #[arg(long)]
    strict: bool,
    /// End the command after this long, and exit 124
    #[arg(long, value_name = "D", value_parser = text::parse_duration)]
    timeout: Option<Duration>,
    /// For a command that does not end: stop it after this long, and count that as a pass
    #[arg(long = "for", value_name = "D", value_parser = text::parse_duration, conflicts_with = "timeout")]
    lifetime: Option<Duration>,
    /// Log each firing as it happens
    #[arg(short, long, conflicts_with = "quiet")]
    verbose: bool,
    /// Add nothing to the command's output but errors, warnings and the reason for exit 123
    #[arg(short, long)]
    quiet: bool,
    /// The command to run against the proxy
    #[arg(last = true, required = true, value_name = "CMD")]
    command: Vec<OsString>,
    #[command(flatten)]
    controller: ControllerArgs,
    #[command(flatten)]
    deploy: DeployArgs,
    #[command(flatten)]
    compare: CompareArgs,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Verbosity {
    Quiet,
    Normal,
    Verbose,
}

pub fn run(args: RunArgs) -> CommandResult {
    let verbosity = args.job.verbosity();
    let compare = args.job.compare.clone();
    start(args.into_spec(), compare, verbosity)
}

pub fn replay(args: ReplayArgs) -> CommandResult {
    let verbosity = args.job.verbosity();
    let compare = args.job.compare.clone();
    start(args.into_spec(), compare, verbosity)
}

/// A search keeps this process's output as the command's, so it says nothing of its own.
pub fn trial(request: &Path) -> CommandResult {
    log::start(Level::ERROR, Style::Named)?;
    TrialRequest::read(request)?.answer()?;
    Ok(0)
}

impl RunArgs {
    pub fn into_spec(self) -> RunSpec {
        let faults = FaultSource::Recipe(self.faults.into());
        self.job.into_spec(faults, self.proxy, &self.sandbox)
    }
}

impl ReplayArgs {
    pub fn into_spec(self) -> RunSpec {
        let faults = FaultSource::Replay(self.recorded);
        self.job.into_spec(faults, self.proxy, &self.sandbox)
    }
}

impl Job {
    fn into_spec(
        self,
        faults: FaultSource,
        proxy: options::ProxyOptions,
        sandbox: &SandboxArgs,
    ) -> RunSpec {
        let mut proxy = Settings::from(proxy);
        let cluster = sandbox.cluster(&mut proxy, &self.deploy);
        let workload = if self.compare.compare {
            self.controller.workload_for_comparing(&cluster)
        } else {
            self.controller.workload()
        };
        RunSpec {
            command: self.command,
            faults,
            proxy,
            cluster,
            workload,
            limit: options::time_limit(self.timeout, self.lifetime),
            must_fire: self.must_fire,
            strict: self.strict,
        }
    }

    fn verbosity(&self) -> Verbosity {
        if self.quiet {
            Verbosity::Quiet
        } else if self.verbose {
            Verbosity::Verbose
        } else {
            Verbosity::Normal
        }
    }
}

fn start(spec: RunSpec, compare: CompareArgs, verbosity: Verbosity) -> CommandResult {
    if compare.compare {
        return compare::compare(spec, compare, verbosity == Verbosity::Quiet);
    }
    execute(spec, verbosity)
}

fn execute(spec: RunSpec, verbosity: Verbosity) -> CommandResult {
    let level = match verbosity {
        Verbosity::Quiet => Level::ERROR,
        Verbosity::Normal => Level::WARN,
        Verbosity::Verbose => Level::INFO,
    };
    log::start(level, Style::Named)?;
    let outcome = Session::start(spec.clone()).and_then(|session| {
        warn(&session.warnings());
        session.run()
    });
    log::finish();
    match outcome {
        Ok(outcome) => {
            present(&outcome, spec, verbosity);
            Ok(outcome.exit_status())
        }
        Err(cause) => {
            complain(&cause.to_string());
            Ok(cause.exit_status())
        }
    }
}

fn present(outcome: &RunOutcome, spec: RunSpec, verbosity: Verbosity) {
    if verbosity > Verbosity::Quiet {
        let last_line = match &outcome.replayed {
            Some(line) => line.clone(),
            None => format!("to repeat: {}", repeat_line(spec, outcome.seed)),
        };
        say(&format!("kubefault: {}  {last_line}", outcome.summary));
        if matches!(outcome.end, CommandEnd::TimedOut(_)) {
            complain("the command ran out of time");
        }
    }
    warn(&outcome.warnings);
    // Even a quiet run says why its exit status is not the command's.
    if verbosity > Verbosity::Quiet || outcome.end.passed() {
        for sentence in &outcome.unmet {
            complain(sentence);
        }
    }
}

fn repeat_line(mut spec: RunSpec, seed: u64) -> String {
    // A repeat must not overwrite the record of this run.
    spec.proxy.journal = None;
    if let FaultSource::Recipe(recipe) = &mut spec.faults {
        recipe.seed = Some(seed);
    }
    let mut words = spec.to_words(Vec::new());
    // The binary may not be on PATH, so it is named as it was this time.
    if !invocation::is_kubectl_plugin()
        && let Some(program) = std::env::args_os().next()
    {
        words[0] = program.to_string_lossy().into_owned();
    }
    redact::command_line(&[words], str::to_owned)
}
