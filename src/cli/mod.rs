//! The commands: arguments in, text out.

mod accept;

mod certs;
mod check;
mod compare;
mod controller;
mod credential;
mod deploy;
mod explore;
mod init;
mod log;
mod mode;
mod naming;
mod options;
mod outputs;
mod pause;
mod profiles;
mod progress;
mod repeat;
mod report;
mod run;
mod sandbox;
mod serve;
mod shrink;
mod steer;
mod terminal;
#[cfg(test)]
mod tests;
mod trials;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};

#[cfg(test)]
pub use self::explore::{command as explore_command, file_options};
use self::terminal::{complain, print};
use crate::base::process::{janitor, keeper};
use crate::container;
use crate::envtest::stand_in;
use crate::profile::schema;
use crate::project;
use crate::run::{signals, status};

/// The exit status, or an error that is one line for the user.
type CommandResult = Result<u8, Box<dyn std::error::Error>>;

const FINDING: u8 = 1;
const ERROR: u8 = 2;
const INTERRUPTED: u8 = 130;

/// A fault-injecting proxy for kube-apiserver: the same failure for the same seed.
#[derive(Parser)]
#[command(name = "kubefault", version, max_term_width = 110)]
#[command(
    after_help = "Examples:\n  kubefault demo\n  kubefault run -p handshake-stall --probability 0.3 --seed 7 -- ./e2e.sh"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a command against a proxy of its own, and sum up what happened
    #[command(
        after_help = "Examples:\n  kubefault run -p handshake-stall --probability 0.15 --seed 7 -- ./e2e.sh\n  \
        kubefault run --rule '{match: {verb: create}, at: response, times: 1, fault: eof}' -- helm install app ./chart"
    )]
    Run(run::RunArgs),
    /// Keep a proxy running, to be steered with switch, status and stop
    #[command(after_help = "Example:\n  kubefault serve --detach --write-kubeconfig chaos.yaml")]
    Serve(serve::Args),
    /// Replace the running proxy's profile at once; `none` heals
    #[command(
        after_help = "Examples:\n  kubefault switch h2-connection-lost\n  kubefault switch none"
    )]
    Switch(steer::SwitchArgs),
    /// Show the running proxy's profile, seed, connections and firings
    #[command(after_help = "Example:\n  kubefault status --json")]
    Status(steer::StatusArgs),
    /// Stop the running proxy
    #[command(after_help = "Example:\n  kubefault stop")]
    Stop(steer::StopArgs),
    /// List the built-in profiles, print one, or find the one for an error
    #[command(
        after_help = "Examples:\n  kubefault profiles --for 'client connection lost'\n  kubefault profiles lost-write"
    )]
    Profiles(profiles::Args),
    /// Validate profiles
    #[command(after_help = "Example:\n  kubefault check flaky.yaml")]
    Check(check::Args),
    /// Say what the client did about each fault in a journal, or sum up explore's results
    #[command(after_help = "Example:\n  kubefault report run.jsonl --html report.html")]
    Report(report::Args),
    /// Fire a journal's faults again, and no others
    #[command(after_help = "Example:\n  kubefault replay run.jsonl -- ./e2e.sh")]
    Replay(run::ReplayArgs),
    /// Find the smallest profile under which a command still fails the same way
    #[command(after_help = "Example:\n  kubefault shrink run.jsonl -o minimal.yaml -- ./e2e.sh")]
    Shrink(shrink::Args),

    /// Work out this project's search, prove that one run works, and write kubefault.yaml
    #[command(after_help = "Example:\n  make build && kubefault init")]
    Init,
    /// Try each fault at each request that a command makes
    #[command(
        after_help = "Examples:\n  kubefault explore --budget 5m\n  kubefault explore -o findings --before ./reset.sh --check ./verify.sh -- ./deploy.sh\n  \
        kubefault explore -o findings -p flaky-balancer --seeds 50 -- ./e2e.sh"
    )]
    Explore(Box<explore::Args>),
    /// Run one finding's trial again, and exit 123 while the finding is there
    #[command(
        after_help = "Examples:\n  kubefault repeat 3f2a9c\n  kubefault repeat 3f2a9c --pause"
    )]
    Repeat(repeat::Args),
    /// Add a finding to kubefault.known.yaml, so that it no longer fails a search
    #[command(after_help = "Example:\n  kubefault accept 3f2a9c --reason 'tracked upstream'")]
    Accept(accept::Args),
    /// Within --scenario: end a step, once the cluster is quiet
    #[command(after_help = "Example:\n  kubectl apply -f large.yaml && kubefault settle grow")]
    Settle(controller::SettleArgs),
    /// See four faults and a repeated seed, with no cluster
    #[command(after_help = "Example:\n  kubefault demo")]
    Demo,
    /// Download the programs that --sandbox runs, and print their folder
    #[command(after_help = "Example:\n  kubefault assets --version 1.35")]
    Assets(sandbox::AssetsArgs),
    /// Write a CA for --ca-cert and --ca-key
    #[command(after_help = "Example:\n  kubefault certs certs")]
    Certs(certs::Args),
    /// Print the JSON Schema of a profile
    #[command(after_help = "Example:\n  kubefault schema > schema.json")]
    Schema {
        /// Print that of kubefault.yaml instead
        #[arg(long)]
        search: bool,
    },
    /// Print shell completions
    #[command(
        after_help = "Example:\n  kubefault completions bash > ~/.local/share/bash-completion/completions/kubefault"
    )]
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
    /// Runs an exec plugin for a kubeconfig that kubefault wrote.
    #[command(hide = true)]
    Credential(credential::Args),
    /// Makes the run that a file describes, for a search.
    #[command(hide = true)]
    Trial { request: PathBuf },
    /// Runs a command among the mounts and in the network of its pod.
    #[command(hide = true, name = container::SUBCOMMAND)]
    Container { spec: Option<PathBuf> },
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    if stand_in::is_this_process() {
        return ExitCode::from(stand_in::main().unwrap_or_else(|cause| {
            complain(&cause.to_string());
            ERROR
        }));
    }
    // Every run waits for a keeper, and building the parser of all commands is much of its start.
    if std::env::args_os().skip(1).eq([keeper::SUBCOMMAND]) {
        return status_of_helper(keeper::main());
    }
    if std::env::args_os().skip(1).eq([janitor::SUBCOMMAND]) {
        return status_of_helper(janitor::main());
    }
    let status = match parse() {
        Ok((cli, matches)) => {
            let outcome = dispatch(cli.command, &matches);
            log::finish();
            outcome.unwrap_or_else(|cause| {
                complain(&naming::in_error(&cause.to_string()));
                error_status()
            })
        }
        Err(usage) => {
            _ = usage.print();
            // clap gives `--help` and `--version` as errors that go to standard output.
            if usage.use_stderr() {
                error_status()
            } else {
                0
            }
        }
    };
    ExitCode::from(status)
}

fn status_of_helper(outcome: std::io::Result<()>) -> ExitCode {
    if let Err(cause) = outcome {
        complain(&cause.to_string());
        return ExitCode::from(ERROR);
    }
    ExitCode::SUCCESS
}

/// Also gives the subcommand's own matches.
fn parse() -> Result<(Cli, ArgMatches), clap::Error> {
    let cli = || naming::in_help(Cli::command());
    // What one option of `explore` needs of another may be in kubefault.yaml.
    let mut matches = cli()
        .mut_subcommand("explore", project::lenient)
        .try_get_matches()?;
    let parsed = Cli::from_arg_matches(&matches)?;
    let (_, own) = matches.remove_subcommand().unwrap_or_default();
    if matches!(parsed.command, Command::Explore(_)) && !explore::request(&own).is_of_the_file() {
        cli().try_get_matches()?;
    }
    Ok((parsed, own))
}

/// `run` and `replay` pass on their command's status, so their own errors need a rare one. `repeat` has theirs.
fn error_status() -> u8 {
    match std::env::args_os().nth(1) {
        Some(name) if name == "run" || name == "replay" || name == "repeat" => status::OWN_ERROR,
        _ => ERROR,
    }
}

fn dispatch(command: Command, matches: &ArgMatches) -> CommandResult {
    signals::stop_even_as_init()?;
    match command {
        Command::Run(args) => run::run(args),
        Command::Serve(args) => serve::serve(args),
        Command::Switch(args) => steer::switch(args),
        Command::Status(args) => steer::status(&args),
        Command::Stop(args) => steer::stop(&args),
        Command::Profiles(args) => profiles::profiles(args),
        Command::Check(args) => check::check(&args),
        Command::Report(args) => report::report(&args),
        Command::Replay(args) => run::replay(args),
        Command::Shrink(args) => shrink::shrink(args),

        Command::Init => init::init(),
        Command::Explore(_) => explore::explore(explore::request(matches)),
        Command::Repeat(args) => repeat::repeat(&args),
        Command::Accept(args) => accept::accept(args),
        Command::Assets(args) => sandbox::assets(args),
        Command::Settle(args) => controller::settle(&args),
        Command::Certs(args) => certs::certs(&args),
        Command::Credential(args) => credential::credential(&args),
        Command::Trial { request } => run::trial(&request),
        Command::Container { spec } => Ok(container::main(spec.as_deref())?),
        Command::Demo => demo(),
        Command::Schema { search: true } => {
            print(format!("{:#}\n", project::schema(&explore::file_options())))
        }
        Command::Schema { search: false } => print(format!("{:#}\n", schema::schema())),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "kubefault", &mut script);
            print(script)
        }
    }
}

fn demo() -> CommandResult {
    crate::demo::tour(&|line| {
        _ = print(format!("{line}\n"));
    })?;
    Ok(0)
}
