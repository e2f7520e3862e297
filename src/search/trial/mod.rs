//! One run of the command. Each is a kubefault process of its own, so trials share nothing.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rustix::process::Signal;

use crate::base::process::{Output, Program, Tree};
use crate::base::scratch::Scratch;
use crate::base::text::{self, printable};
use crate::base::{file, lock};
use crate::journal::{self, Journal};
use crate::profile::{Expect, Recipe};
use crate::report::Report;
use crate::run::{FaultSource, RunSpec, TimeLimit};

/// How much of the end of a run's output is looked at.
const OUTPUT_KEPT: u64 = 4 << 20;
/// How long `--before` or `--check` may take.
const HOOK_LIMIT: Duration = Duration::from_secs(10 * 60);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    File(#[from] file::Error),
    #[error(transparent)]
    Journal(#[from] journal::Error),
    #[error("cannot run a trial: {0}")]
    System(#[from] io::Error),
    #[error("{0}")]
    Proxy(String),
    #[error("--before failed with {0}")]
    Before(String),
    #[error("the command must pass with no faults, and did not: {0}")]
    Baseline(String),
    #[error(
        "with no faults the command passed once but not twice ({0}); give --before to reset what it changes"
    )]
    NotRepeatable(String),
    #[error("interrupted")]
    Interrupted,
}

pub struct Runner {
    /// What every trial has in common. Each adds its faults, a journal and perhaps a time limit.
    spec: RunSpec,
    before: Option<String>,
    pub check: Option<String>,
    /// For journals, output and profiles that may not be worth keeping.
    scratch: Scratch,
    /// The runs under way, or `None` once interrupted.
    running: Mutex<Option<Vec<Arc<Tree>>>>,
}

pub enum Faults<'a> {
    None,
    Profile(&'a Path),
    Replay(&'a Path),
}

pub struct Trial {
    pub ending: Ending,
    pub output: String,
    pub elapsed: Duration,
    pub journal: Journal,
    /// What `--check` or an `expect` had against it.
    objection: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Passed,
    Exited(u8),
    Hung,
    /// It passed, but the client did not behave as an `expect` says.
    Unmet,
    CheckFailed,
}

impl Faults<'_> {
    fn source(&self) -> FaultSource {
        match *self {
            Self::None => FaultSource::default(),
            Self::Profile(path) => FaultSource::Recipe(Recipe {
                profiles: vec![path.to_string_lossy().into_owned()],
                ..Recipe::default()
            }),
            Self::Replay(path) => FaultSource::Replay(path.into()),
        }
    }
}

impl Runner {
    pub fn new(
        spec: RunSpec,
        before: Option<String>,
        check: Option<String>,
    ) -> Result<Self, Error> {
        Ok(Self {
            spec,
            before,
            check,
            scratch: Scratch::new()?,
            running: Mutex::new(Some(Vec::new())),
        })
    }

    /// Runs trial `number`, which the command can read in `KUBEFAULT_TRIAL`.
    pub fn run(
        &self,
        number: usize,
        faults: Faults,
        limit: Option<Duration>,
    ) -> Result<Trial, Error> {
        let log = self.path(number, "log");
        File::create(&log)?;
        if let Some(failure) = self.hook(number, self.before.as_deref())? {
            return Err(Error::Before(failure));
        }
        // The output of --before is dropped.
        File::create(&log)?;
        let began = Instant::now();
        let (mut journal, end) = self.kubefault(number, self.spec_for(&faults, limit), "jsonl")?;
        let elapsed = began.elapsed();
        let (ending, objection) = match end.exit {
            _ if end.timed_out => (Ending::Hung, None),
            Some(code @ 1..) => (Ending::Exited(code), None),
            _ if let Some(failure) = self.hook(number, self.check.as_deref())? => {
                (Ending::CheckFailed, Some(failure))
            }
            _ if let Some(sentence) = misbehaviour(&mut journal) => (Ending::Unmet, Some(sentence)),
            _ => (Ending::Passed, None),
        };
        Ok(Trial {
            ending,
            output: read_tail(&log, 0)?,
            elapsed,
            journal,
            objection: objection.unwrap_or_default(),
        })
    }

    pub fn command_line(&self) -> String {
        text::shell_line(self.spec.command.iter().map(|word| word.to_string_lossy()))
    }

    /// The shell line that makes such a trial again. `hung_after` is for one that would not end.
    pub fn repeat(&self, faults: Faults, hung_after: Option<Duration>) -> String {
        let hook = |script: &Option<String>| {
            script
                .as_deref()
                .map(|script| text::shell_line(["sh", "-c", script]))
        };
        let run = self.spec_for(&faults, hung_after).to_command_line();
        hook(&self.before)
            .into_iter()
            .chain([run])
            .chain(hook(&self.check))
            .collect::<Vec<_>>()
            .join(" && ")
    }

    /// A time limit that the user gave comes before `limit`.
    fn spec_for(&self, faults: &Faults, limit: Option<Duration>) -> RunSpec {
        RunSpec {
            faults: faults.source(),
            limit: self.spec.limit.or(limit.map(TimeLimit::Timeout)),
            ..self.spec.clone()
        }
    }

    /// Runs with no faults, which must pass. Returns the run, and how long one may take before it has hung.
    pub fn baseline(&self, none: Faults) -> Result<(Trial, Duration), Error> {
        let trial = self.run(0, none, None)?;
        // client-go's 10 s for a handshake, or its ten retries a second apart, must fit.
        let limit = Duration::from_secs((trial.elapsed * 3).as_secs() + 16);
        if trial.ending == Ending::Passed {
            Ok((trial, limit))
        } else {
            Err(Error::Baseline(trial.detail()))
        }
    }

    /// Unless something resets the cluster, a second run with no faults must pass too.
    pub fn check_repeatable(&self, number: usize, limit: Duration) -> Result<(), Error> {
        if self.before.is_some() {
            return Ok(());
        }
        let trial = self.run(number, Faults::None, Some(limit))?;
        if trial.ending == Ending::Passed {
            Ok(())
        } else {
            Err(Error::NotRepeatable(trial.detail()))
        }
    }

    /// Ends the runs under way and refuses more.
    pub fn interrupt(&self) {
        for tree in self.running().take().unwrap_or_default() {
            // To a run, an alarm means that its time is up.
            tree.signal(Signal::ALARM);
        }
    }

    pub fn path(&self, number: usize, extension: &str) -> PathBuf {
        self.scratch.path().join(format!("{number}.{extension}"))
    }

    /// Runs `--before` or `--check`, with no faults, and returns how it failed, if it did.
    fn hook(&self, number: usize, script: Option<&str>) -> Result<Option<String>, Error> {
        let Some(script) = script else {
            return Ok(None);
        };
        let log = self.path(number, "log");
        let start = fs::metadata(&log)?.len();
        let spec = RunSpec {
            command: ["sh", "-c", script].map(Into::into).into(),
            proxy: self.spec.proxy.clone(),
            limit: Some(TimeLimit::Timeout(HOOK_LIMIT)),
            ..RunSpec::default()
        };
        let (_, end) = self.kubefault(number, spec, "hook.jsonl")?;
        let ending = match end.exit.unwrap_or(0) {
            _ if end.timed_out => format!("still running after {}", text::duration(HOOK_LIMIT)),
            0 => return Ok(None),
            code => format!("exit {code}"),
        };
        Ok(Some(with_last_line(ending, &read_tail(&log, start)?)))
    }

    fn kubefault(
        &self,
        number: usize,
        mut spec: RunSpec,
        extension: &str,
    ) -> Result<(Journal, journal::EndRecord), Error> {
        let journal = self.path(number, extension);
        let log = self.path(number, "log");
        let spec_file = self.path(number, "spec.json");
        _ = fs::remove_file(&journal);
        spec.proxy.journal = Some(journal.clone());
        spec.write(&spec_file)?;
        let words: [OsString; 3] = [
            std::env::current_exe()?.into(),
            "trial".into(),
            spec_file.into(),
        ];
        // It runs in the background, so Ctrl-C reaches it only through `interrupt`.
        let mut program = Program::new(words).with_env("KUBEFAULT_TRIAL", number.to_string());
        program.output = Output::Append(log.clone());
        let tree = {
            let mut running = self.running();
            let running = running.as_mut().ok_or(Error::Interrupted)?;
            let tree = Arc::new(Tree::start(&program)?);
            running.push(tree.clone());
            tree
        };
        tree.wait(None);
        self.running()
            .as_mut()
            .ok_or(Error::Interrupted)?
            .retain(|other| !Arc::ptr_eq(other, &tree));
        match Journal::read(&journal) {
            Ok(
                journal @ Journal {
                    end: Some(end @ journal::EndRecord { exit: Some(_), .. }),
                    ..
                },
            ) => Ok((journal, end)),
            _ => Err(Error::Proxy(
                last_line(&read_tail(&log, 0)?)
                    .trim_start_matches("kubefault: ")
                    .into(),
            )),
        }
    }

    fn running(&self) -> std::sync::MutexGuard<'_, Option<Vec<Arc<Tree>>>> {
        lock(&self.running)
    }
}

impl Trial {
    /// How it ended and the last thing it said.
    pub fn detail(&self) -> String {
        let ending = match self.ending {
            Ending::Passed => return "passed".into(),
            Ending::Exited(code) => format!("exit {code}"),
            Ending::Hung => format!(
                "still running after {}",
                text::seconds(self.elapsed.as_secs_f64())
            ),
            Ending::Unmet => return printable(&self.objection).into(),
            Ending::CheckFailed => {
                return format!("passed, but --check failed with {}", self.objection);
            }
        };
        with_last_line(ending, &self.output)
    }
}

/// The first thing expected of the client that did not hold.
fn misbehaviour(journal: &mut Journal) -> Option<String> {
    let mut expects = false;
    for rule in journal
        .epochs
        .iter_mut()
        .flat_map(|epoch| &mut epoch.profile.rules)
    {
        rule.expect = rule.expect.as_ref().and_then(Expect::of_client);
        expects |= rule.expect.is_some();
    }
    if expects {
        Report::of(journal).unmet().next().cloned()
    } else {
        None
    }
}

fn with_last_line(ending: String, output: &str) -> String {
    match last_line(output) {
        line if line.is_empty() => ending,
        line => format!("{ending}: {line}"),
    }
}

fn read_tail(path: &Path, start: u64) -> io::Result<String> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(
        file.metadata()?
            .len()
            .saturating_sub(OUTPUT_KEPT)
            .max(start),
    ))?;
    file.take(OUTPUT_KEPT).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

/// Without any URL's query, which may hold an exec's command.
fn last_line(output: &str) -> String {
    let line = output
        .lines()
        .map(str::trim)
        .rfind(|line| !line.is_empty())
        .unwrap_or("");
    let without_query = |word: &str| match word.split_once('?') {
        Some((url, _)) if url.contains("://") => format!("{url}?…"),
        _ => word.into(),
    };
    printable(
        &line
            .split(' ')
            .map(without_query)
            .collect::<Vec<_>>()
            .join(" "),
    )
    .chars()
    .take(300)
    .collect()
}
