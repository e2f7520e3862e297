//! `kubefault run`, and what `replay` shares with it.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::process::Command;
use std::time::Duration;

use tracing::Level;

use super::terminal::{self, Style, complain, say};
use super::{Outcome, options};
use crate::base::text;
use crate::instance::{Dir, Instance, Launch, Prepared, Settings};
use crate::journal::{EndRecord, Journal};
use crate::profile::Recipe;
use crate::proxy;
use crate::report::{self, Report};
use crate::run::supervisor::{Exit, Supervisor};
use crate::schedule::EpochSpec;

const DID_NOT_HOLD: u8 = 123;
const TIMED_OUT: u8 = 124;
pub const OWN_ERROR: u8 = 125;
const CANNOT_START: u8 = 126;
const NOT_FOUND: u8 = 127;

const JOURNAL: &str = "journal.jsonl";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    job: Job,
    #[command(flatten)]
    faults: options::Faults,
    #[command(flatten)]
    settings: Settings,
}

#[derive(clap::Args)]
pub struct Job {
    /// Exit 123 if the command passes and no fault fired
    #[arg(long)]
    must_fire: bool,
    /// End the command after this long, and exit 124
    #[arg(long, value_name = "D", value_parser = text::parse_duration)]
    timeout: Option<Duration>,
    /// For a command that does not end: stop it after this long, and count that as a pass
    #[arg(long = "for", value_name = "D", value_parser = text::parse_duration, conflicts_with = "timeout")]
    lifetime: Option<Duration>,
    /// Log each firing as it happens
    #[arg(short, long, conflicts_with = "quiet")]
    verbose: bool,
    /// Add nothing to the command's output but kubefault's own errors, and the reason for exit 123
    #[arg(short, long)]
    quiet: bool,
    /// The command to run against the proxy
    #[arg(last = true, required = true, value_name = "CMD")]
    command: Vec<OsString>,
}

/// The profiles that a job runs under.
pub struct Script {
    pub first: EpochSpec,
    /// For a replay: the later epochs, and when to make those switches that the command will not.
    pub recorded: Option<(VecDeque<EpochSpec>, Vec<Duration>)>,
}

pub fn run(args: Args) -> Outcome {
    let recipe = Recipe::from(args.faults);
    let first = EpochSpec {
        label: recipe.label(),
        profile: recipe.compose(args.settings.mode)?,
        ..EpochSpec::default()
    };
    args.job.run(
        args.settings,
        Script {
            first,
            recorded: None,
        },
        |journal| {
            let mut words: Vec<_> = std::env::args_os()
                .map(|word| word.to_string_lossy().into_owned())
                .collect();
            // Or a repeat would overwrite the record of this run.
            let mut flags = words.iter().take_while(|word| *word != "--");
            if let Some(at) =
                flags.position(|word| word == "--journal" || word.starts_with("--journal="))
            {
                words.drain(at..=at + usize::from(words[at] == "--journal"));
            }
            if recipe.seed.is_none() {
                words.splice(2..2, ["--seed".into(), journal.start().seed.to_string()]);
            }
            (
                format!("to repeat: {}", text::shell_line(words)),
                Vec::new(),
            )
        },
    )
}

impl Job {
    /// `conclude` gives the summary's last line, and whatever else did not hold.
    pub fn run(
        &self,
        settings: Settings,
        script: Script,
        conclude: impl FnOnce(&Journal) -> (String, Vec<String>),
    ) -> Outcome {
        terminal::start_log(
            if self.quiet {
                Level::ERROR
            } else if self.verbose {
                Level::INFO
            } else {
                Level::WARN
            },
            Style::Named,
        );
        let exemptions = if settings.via_connect {
            Vec::new()
        } else {
            proxy::loopback_exemptions(|name| std::env::var(name).ok())
        };
        let prepared = Prepared::new(settings)?;
        let supervisor = Supervisor::new()?;
        let mut instance = start(prepared, script)?;

        let dir = &instance.dir;
        let mut command = Command::new(&self.command[0]);
        command
            .args(&self.command[1..])
            .env("KUBECONFIG", dir.kubeconfig())
            .env("KUBEFAULT_DIR", dir.path());
        command
            .env("KUBEFAULT_DIRECT_KUBECONFIG", dir.direct_kubeconfig())
            .env("KUBECACHEDIR", dir.path().join("cache"));
        let mut exit =
            match supervisor.run(command.envs(exemptions), self.timeout.or(self.lifetime)) {
                Ok(exit) => exit,
                Err(cause) => {
                    complain(&format!(
                        "cannot run {}: {cause}",
                        self.command[0].display()
                    ));
                    return Ok(if cause.kind() == ErrorKind::NotFound {
                        NOT_FOUND
                    } else {
                        CANNOT_START
                    });
                }
            };
        let stopped = exit.timed_out && self.lifetime.is_some();
        if stopped {
            exit = Exit {
                status: 0,
                timed_out: false,
            };
        }
        let (timed_out, must_fire) = (exit.timed_out, self.must_fire);
        instance
            .end(EndRecord {
                exit: Some(exit.status),
                timed_out,
                stopped,
                must_fire,
                ..EndRecord::default()
            })
            .map_err(|cause| {
                format!(
                    "the command exited {}, but the journal is not whole: {cause}",
                    exit.status
                )
            })?;
        terminal::flush_log();

        let journal = Journal::read(&instance.dir.path().join(JOURNAL))?;
        let (report, plan) = (Report::of(&journal), instance.board.proxy.plan());
        let (last_line, mut unmet) = conclude(&journal);
        unmet.extend(report.unmet().cloned());
        if !self.quiet {
            let matches = |rule: &report::RuleReport| {
                plan.tallies()
                    .find(|tally| rule.epoch == plan.epoch && tally.0.name == rule.name)
                    .map(|tally| tally.1)
            };
            let unmatched: Vec<_> = report
                .rules
                .iter()
                .filter(|rule| matches(rule) == Some(0))
                .map(|rule| rule.at)
                .collect();
            let hint = report::text::hint(&journal, &unmatched)
                .map(|hint| format!("  {hint}\n"))
                .unwrap_or_default();
            say(&format!(
                "kubefault: {}{hint}  {last_line}",
                report::text::summary(&report, matches)
            ));
            if exit.timed_out {
                complain("the command ran out of time");
            }
        }
        if !self.quiet || exit.status == 0 && !exit.timed_out {
            unmet.iter().for_each(|sentence| complain(sentence));
        }
        Ok(match exit.status {
            _ if exit.timed_out => TIMED_OUT,
            0 if !unmet.is_empty() => DID_NOT_HOLD,
            status => status,
        })
    }
}

fn start(prepared: Prepared, script: Script) -> Result<Instance, Box<dyn std::error::Error>> {
    let (recorded, times) = script.recorded.unzip();
    let dir = Dir::temporary()?;
    let instance = prepared.start(Launch {
        recorded,
        for_command: true,
        executable: Some(std::env::current_exe()?),
        own_journal: Some(dir.path().join(JOURNAL)),
        ..Launch::new(dir, script.first)
    })?;
    let (at_once, later): (Vec<_>, Vec<_>) =
        times.into_iter().flatten().partition(Duration::is_zero);
    at_once.iter().for_each(|_| instance.board.replay_next());
    if !later.is_empty() {
        let board = instance.board.clone();
        std::thread::spawn(move || {
            for time in later {
                std::thread::sleep(time.saturating_sub(board.proxy.shared.recorder.now()));
                board.replay_next();
            }
        });
    }
    Ok(instance)
}
