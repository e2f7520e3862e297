//! The steps of one trial: `--before`, the command, `--check`, and perhaps the command again.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::baseline::Learned;
use super::clusters::ClusterLease;
use super::ending::{Ending, RerunResult, Trial};
use super::launcher::TrialLaunch;
use super::{Error, Runner, log};
use crate::base::{file, text};
use crate::journal::{EndRecord, Journal};
use crate::observe::ObserveSpec;
use crate::oracle::Observation;
use crate::profile::Expect;
use crate::report::Report;
use crate::run::{FaultSource, RunSpec, TimeLimit};

/// How long `--before` or `--check` may take.
const HOOK_LIMIT: Duration = Duration::from_secs(10 * 60);
const MAX_OBSERVATION_MIB: u64 = 1024;

/// A trial that has a cluster.
pub struct Steps<'a> {
    pub runner: &'a Runner,
    pub lease: &'a ClusterLease<'a>,
    pub number: usize,
}

/// One run of the command, before it is judged.
pub struct CommandRun {
    journal: Journal,
    end: EndRecord,
    output: String,
    pub observation: Observation,
}

impl Steps<'_> {
    /// Runs the command between the hooks.
    pub fn run(&self, spec: RunSpec) -> Result<Trial, Error> {
        File::create(self.path("log"))?;
        if let Some(failure) = self.hook(self.runner.before.as_deref())? {
            return Err(Error::Before(failure));
        }
        // The output of --before is dropped, so that the log begins with the command's.
        File::create(self.path("log"))?;

        let began = Instant::now();
        let mut run = self.command(spec, "")?;
        let elapsed = began.elapsed();
        let (ending, objection) = self.judge(&mut run)?;
        Ok(Trial {
            ending,
            output: log::read_tail(&self.path("log"), 0)?,
            elapsed,
            journal: run.journal,
            observation: run.observation,
            objection,
            rerun: None,
        })
    }

    /// Runs a command that failed once more, as its user would, and says whether that got there.
    pub fn heal(&self, spec: RunSpec, learned: &Learned) -> Result<RerunResult, Error> {
        let run = self.run_once_more(spec)?;
        let mut differences = run.observation.differences;
        if let Some(ending) = failure(&run.end) {
            // A command such as `kubectl create` fails for the very reason that its work is done.
            let is_done = differences.is_empty() && !run.end.timed_out && !learned.passes_twice;
            if !is_done {
                let failure = log::with_reason(ending, &run.output);
                return Ok(RerunResult::Stuck(failure, differences));
            }
        }
        differences.retain(|difference| !learned.excuses(difference));
        if !differences.is_empty() {
            return Ok(RerunResult::Differs(differences));
        }
        match self.hook(self.runner.check.as_deref())? {
            Some(failure) => Ok(RerunResult::CheckFailed(failure)),
            None => Ok(RerunResult::Healed),
        }
    }

    /// Runs the command on what this trial's first run of it left, with no faults.
    pub fn run_once_more(&self, mut spec: RunSpec) -> Result<CommandRun, Error> {
        let mut log = File::options().append(true).open(self.path("log"))?;
        writeln!(
            log,
            "kubefault: running the command once more, with no faults"
        )?;
        spec.faults = FaultSource::default();
        spec.observe = spec.observe.map(|observe| ObserveSpec {
            continues: Some(self.path("observation")),
            ..observe
        });
        self.command(spec, "again-")
    }

    /// Returns the ending, and the reason for one that the exit status does not explain.
    fn judge(&self, run: &mut CommandRun) -> Result<(Ending, String), Error> {
        let is_controller = self.runner.spec.controller.is_some();
        // What is amiss in a reference run goes into the reference, and must hide no other failure.
        let has_reference = self.runner.learned.get().is_some();
        // A scenario is stopped at the first step that differs, so its status then says nothing.
        if let Some(difference) = run.observation.differences.first()
            && has_reference
            && (is_controller || failure(&run.end).is_none())
        {
            return Ok((Ending::differs(difference), difference.sentence.clone()));
        }
        if run.end.timed_out {
            return Ok((Ending::Hung, String::new()));
        }
        if let Some(code @ 1..) = run.end.exit {
            return Ok((Ending::Exited(code), String::new()));
        }
        if let Some(failure) = self.hook(self.runner.check.as_deref())? {
            return Ok((Ending::CheckFailed, failure));
        }
        ignore_expected_firings(&mut run.journal);
        let report = Report::of(&run.journal);
        // A command may mean to make several objects from one generateName, so it must have made
        // more than usual. The oracle knows better still, since it sees what is left at the end.
        let made_more = self
            .runner
            .usual_creates
            .get()
            .is_some_and(|usual| creates(&run.journal) > *usual);
        if made_more
            && self.runner.spec.observe.is_none()
            && let Some(sentence) = report.duplicate()
        {
            return Ok((Ending::Duplicated, sentence));
        }
        match report.unmet().next() {
            Some(sentence) => Ok((Ending::Unmet, sentence.to_string())),
            None => Ok((Ending::Passed, String::new())),
        }
    }

    /// `prefix` keeps the files of a second run apart from those of the first.
    fn command(&self, mut spec: RunSpec, prefix: &str) -> Result<CommandRun, Error> {
        let observed = self.path(&format!("{prefix}observation"));
        _ = fs::remove_file(&observed);
        if let Some(observe) = &mut spec.observe {
            observe.write_to = Some(observed.clone());
        }
        let start = fs::metadata(self.path("log"))?.len();
        let (journal, end) = self.launch(spec, &format!("{prefix}jsonl"))?;
        let mut observation = Observation::default();
        // A run that was cut short may have ended before anything was observed.
        if self.runner.spec.observe.is_some() && (observed.exists() || failure(&end).is_none()) {
            let json = file::read(&observed, MAX_OBSERVATION_MIB)?;
            observation = serde_json::from_slice(&json).map_err(std::io::Error::from)?;
        }
        Ok(CommandRun {
            journal,
            end,
            output: log::read_tail(&self.path("log"), start)?,
            observation,
        })
    }

    /// Runs `--before` or `--check`, with no faults, and returns how it failed, if it did.
    fn hook(&self, script: Option<&str>) -> Result<Option<String>, Error> {
        let Some(script) = script else {
            return Ok(None);
        };
        let spec = RunSpec {
            command: ["sh", "-c", script].map(OsString::from).into(),
            proxy: self.runner.spec.proxy.clone(),
            limit: Some(TimeLimit::Timeout(HOOK_LIMIT)),
            ..RunSpec::default()
        };
        let start = fs::metadata(self.path("log"))?.len();
        let (_, end) = self.launch(spec, "hook-jsonl")?;
        let Some(ending) = failure(&end) else {
            return Ok(None);
        };
        let output = log::read_tail(&self.path("log"), start)?;
        Ok(Some(log::with_reason(ending, &output)))
    }

    fn launch(&self, mut spec: RunSpec, journal: &str) -> Result<(Journal, EndRecord), Error> {
        self.lease.aim(&mut spec);
        let mut environment = self.lease.environment();
        environment.push(("KUBEFAULT_TRIAL", self.number.to_string().into()));
        self.runner.launcher.run(TrialLaunch {
            spec,
            environment,
            journal: &self.path(journal),
            log: &self.path("log"),
        })
    }

    fn path(&self, extension: &str) -> PathBuf {
        self.runner.path(self.number, extension)
    }
}

impl CommandRun {
    pub fn passed(&self) -> bool {
        failure(&self.end).is_none()
    }
}

pub fn creates(journal: &Journal) -> usize {
    let requests = journal.requests.iter();
    requests.filter(|request| request.created.is_some()).count()
}

fn failure(end: &EndRecord) -> Option<String> {
    if end.timed_out {
        return Some(format!("still running after {}", text::seconds(end.t)));
    }
    match end.exit {
        Some(code @ 1..) => Some(format!("exit {code}")),
        _ => None,
    }
}

/// A search changes how many faults fire, so `expect.fired` says nothing about the command.
fn ignore_expected_firings(journal: &mut Journal) {
    for epoch in &mut journal.epochs {
        for rule in &mut epoch.profile.rules {
            rule.expect = rule.expect.as_ref().and_then(Expect::of_client);
        }
    }
}
