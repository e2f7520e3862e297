//! One run of the command. Each is a `kubefault run` of its own, so trials share nothing and each cleans up after itself.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use crate::base::file;
use crate::base::text::{self, printable};
use crate::journal::{self, Journal};

/// How much of the end of a run's output is looked at.
const OUTPUT_KEPT: u64 = 4 << 20;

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
    #[error("--before failed: {0}")]
    Before(String),
    #[error("the command must pass with no faults, and did not: {0}")]
    Baseline(String),
    #[error("interrupted")]
    Interrupted,
}

pub struct Runner {
    pub executable: PathBuf,
    pub proxy_flags: Vec<String>,
    pub command: Vec<OsString>,
    pub before: Option<String>,
    pub check: Option<String>,
    pub timeout: Option<Duration>,
    /// For a command that should not end: how long it runs before it is stopped and checked.
    pub lifetime: Option<Duration>,
    /// For journals, output and profiles that may not be worth keeping.
    pub scratch: tempfile::TempDir,
    /// The runs under way, or `None` once interrupted.
    pub running: Mutex<Option<Vec<Pid>>>,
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
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Passed,
    Exited(u8),
    Hung,
    CheckFailed,
}

impl Runner {
    /// Runs trial `number`, which the command can read in `KUBEFAULT_TRIAL`.
    pub fn run(&self, number: usize, faults: Faults, limit: Option<Duration>) -> Result<Trial, Error> {
        let log = self.path(number, "log");
        File::create(&log)?;
        if self.hook(number, self.before.as_deref())? == Some(false) {
            return Err(Error::Before(last_line(&read_tail(&log)?)));
        }
        let mut arguments: Vec<OsString> = match faults {
            Faults::None => vec!["run".into()],
            Faults::Profile(path) => vec!["run".into(), "--profile".into(), path.into()],
            Faults::Replay(path) => vec!["replay".into(), path.into()],
        };
        let limit = self.lifetime.or(self.timeout).or(limit);
        arguments.extend(limit.into_iter().flat_map(|limit| ["--timeout".into(), text::duration(limit).into()]));
        File::create(&log)?;
        let began = Instant::now();
        let (journal, end) = self.kubefault(number, &arguments, &self.command, "jsonl")?;
        let elapsed = began.elapsed();
        let ending = match (end.timed_out, end.exit.unwrap_or(0), self.lifetime) {
            (true, _, None) => Ending::Hung,
            (false, code @ 1.., _) => Ending::Exited(code),
            _ if self.hook(number, self.check.as_deref())? == Some(false) => Ending::CheckFailed,
            _ => Ending::Passed,
        };
        Ok(Trial { ending, output: read_tail(&log)?, elapsed, journal })
    }

    /// Runs with no faults, which must pass. Returns the run, and how long one may take before it has hung.
    pub fn baseline(&self, none: Faults) -> Result<(Trial, Duration), Error> {
        let trial = self.run(0, none, None)?;
        // client-go's 10 s for a handshake, or its ten retries a second apart, must fit.
        let limit = trial.elapsed * 3 + Duration::from_secs(15);
        if trial.ending == Ending::Passed { Ok((trial, limit)) } else { Err(Error::Baseline(trial.detail())) }
    }

    /// Ends the runs under way and refuses more.
    pub fn interrupt(&self) {
        // To `kubefault run`, an alarm means that its time is up.
        self.running().take().into_iter().flatten().for_each(|pid| _ = kill_process(pid, Signal::ALARM));
    }

    pub fn path(&self, number: usize, extension: &str) -> PathBuf {
        self.scratch.path().join(format!("{number}.{extension}"))
    }

    /// Runs `--before` or `--check`, with no faults, and returns whether it passed.
    fn hook(&self, number: usize, script: Option<&str>) -> Result<Option<bool>, Error> {
        let Some(script) = script else { return Ok(None) };
        let (_, end) = self.kubefault(number, &["run".into()], &["sh", "-c", script].map(Into::into), "hook.jsonl")?;
        Ok(Some(end.exit == Some(0)))
    }

    fn kubefault(
        &self,
        number: usize,
        arguments: &[OsString],
        command: &[OsString],
        extension: &str,
    ) -> Result<(Journal, journal::End), Error> {
        let (journal, log) = (self.path(number, extension), self.path(number, "log"));
        _ = fs::remove_file(&journal);
        let output = File::options().append(true).open(&log)?;
        let mut process = Command::new(&self.executable);
        process
            .args(arguments)
            .args(&self.proxy_flags)
            .arg("--quiet")
            .arg("--journal")
            .arg(&journal)
            .arg("--")
            .args(command);
        process
            .env("KUBEFAULT_TRIAL", number.to_string())
            .stdin(Stdio::null())
            .stdout(output.try_clone()?)
            .stderr(output);
        let (mut child, pid) = {
            let mut running = self.running();
            let running = running.as_mut().ok_or(Error::Interrupted)?;
            // In a group of its own, Ctrl-C reaches it only through `interrupt`.
            let child = process.process_group(0).spawn()?;
            running.push(Pid::from_child(&child));
            (child, running[running.len() - 1])
        };
        let waited = child.wait();
        self.running().as_mut().ok_or(Error::Interrupted)?.retain(|other| *other != pid);
        waited?;
        match Journal::read(&journal) {
            Ok(journal @ Journal { end: Some(end @ journal::End { exit: Some(_), .. }), .. }) => Ok((journal, end)),
            _ => Err(Error::Proxy(last_line(&read_tail(&log)?).trim_start_matches("kubefault: ").into())),
        }
    }

    fn running(&self) -> std::sync::MutexGuard<'_, Option<Vec<Pid>>> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Trial {
    /// How it ended and the last thing it said.
    pub fn detail(&self) -> String {
        let ending = match self.ending {
            Ending::Passed => return "passed".into(),
            Ending::Exited(code) => format!("exit {code}"),
            Ending::Hung => format!("still running after {}", text::seconds(self.elapsed.as_secs_f64())),
            Ending::CheckFailed => "exit 0, but --check failed".into(),
        };
        match last_line(&self.output) {
            line if line.is_empty() => ending,
            line => format!("{ending}: {line}"),
        }
    }
}

fn read_tail(path: &Path) -> io::Result<String> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(OUTPUT_KEPT)))?;
    file.take(OUTPUT_KEPT).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

/// Without any URL's query, which may hold an exec's command.
fn last_line(output: &str) -> String {
    let line = output.lines().map(str::trim).rfind(|line| !line.is_empty()).unwrap_or("");
    let without_query = |word: &str| match word.split_once('?') {
        Some((url, _)) if url.contains("://") => format!("{url}?…"),
        _ => word.into(),
    };
    printable(&line.split(' ').map(without_query).collect::<Vec<_>>().join(" ")).chars().take(300).collect()
}
