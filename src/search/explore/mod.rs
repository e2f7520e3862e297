//! Runs the command under each candidate, and keeps what breaks it.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde_json::json;

use super::plan::Candidate;
use super::trial::{Ending, Error, Faults, Runner};
use super::{Progress, pin};
use crate::base::{file, lock};
use crate::report::exploration::{self, Exploration, TrialOutcome, TrialResult};

#[derive(Clone, Copy)]
pub enum Budget {
    Trials(usize),
    Time(Duration),
}

pub struct Explore<'a> {
    pub runner: &'a Runner,
    pub progress: &'a dyn Progress,
    pub output: &'a Path,
    pub jobs: usize,
    pub budget: Option<Budget>,
    pub shard: (u64, u64),
    pub stop_at_first: bool,
}

impl Explore<'_> {
    /// The results are saved after each trial, and returned with the error that stopped them, if one did.
    pub fn run(&self, candidates: Vec<Candidate>, limit: Duration) -> (Exploration, Option<Error>) {
        let (index, shards) = self.shard;
        let mut own: Vec<_> = candidates
            .iter()
            .zip(1..)
            .filter(|(candidate, _)| candidate.is_in_shard(self.shard))
            .collect();
        let results = Exploration {
            exploration: exploration::FORMAT,
            command: self.runner.command_line(),
            done_shards: [index % shards].into(),
            shards,
            planned: own.len(),
            ..Exploration::default()
        };
        if let Some(Budget::Trials(most)) = self.budget {
            own.truncate(most);
        }
        self.progress.plan(own.len());
        if let Err(cause) = self.save(&results) {
            return (results, Some(cause));
        }
        let (began, next, stopped) = (Instant::now(), AtomicUsize::new(0), AtomicBool::new(false));
        let state = Mutex::new((None, results));
        let work = || {
            let in_time =
                || !matches!(self.budget, Some(Budget::Time(most)) if began.elapsed() >= most);
            while let Some((candidate, number)) = own
                .get(next.fetch_add(1, Relaxed))
                .filter(|_| in_time() && !stopped.load(Relaxed))
            {
                let outcome = self.try_one(candidate, *number, limit);
                let (failure, results) = &mut *lock(&state);
                let saved = outcome.and_then(|trial| {
                    self.progress.step(&format!(
                        "{}: {} at {}",
                        trial.result.word(),
                        trial.fault,
                        trial.target
                    ));
                    results.trials.push(trial);
                    self.save(results)
                });
                *failure = failure.take().or(saved.err());
                stopped.fetch_or(
                    failure.is_some() || self.stop_at_first && results.has_findings(),
                    Relaxed,
                );
            }
        };
        std::thread::scope(|scope| {
            (0..self.jobs.min(own.len())).for_each(|_| _ = scope.spawn(work))
        });
        let (mut failure, mut results) = state.into_inner().unwrap_or_else(PoisonError::into_inner);
        if failure.is_none() {
            results.complete = true;
            failure = self.save(&results).err();
        }
        (results, failure)
    }

    fn try_one(
        &self,
        candidate: &Candidate,
        number: usize,
        limit: Duration,
    ) -> Result<TrialResult, Error> {
        let rules: Vec<_> = candidate
            .rules
            .iter()
            .map(|rule| (String::new(), rule.clone()))
            .collect();
        let draft = self.runner.path(number, "yaml");
        file::write(&draft, pin::profile_text(&[], candidate.seed, &rules))?;
        let trial = self
            .runner
            .run(number, Faults::Profile(&draft), Some(limit))?;
        let fired = !trial.journal.firings.is_empty();
        let result = match trial.ending {
            Ending::Passed if fired => TrialOutcome::Survived,
            Ending::Passed => TrialOutcome::NotReached,
            Ending::Exited(_) | Ending::Unmet => TrialOutcome::Failed,
            Ending::Hung => TrialOutcome::Hung,
            Ending::CheckFailed => TrialOutcome::Wrong,
        };
        let detail = trial.detail()
            + if fired || !result.is_finding() {
                ""
            } else {
                " (no fault had fired: the command is flaky, or needs --before)"
            };
        let kept = |extension| self.output.join(format!("{}.{extension}", candidate.name));
        if result.is_finding() {
            let comments = [
                format!(
                    "Found by kubefault explore: {} at {}.",
                    candidate.fault, candidate.target
                ),
                format!("Result: {}; {detail}", result.word()),
                format!(
                    "  {}",
                    self.runner.repeat(
                        Faults::Profile(&kept("yaml")),
                        (result == TrialOutcome::Hung).then_some(limit)
                    )
                ),
            ];
            file::write(
                &kept("yaml"),
                pin::profile_text(&comments, candidate.seed, &rules),
            )?;
        }
        for extension in ["jsonl", "log"] {
            let scratch = self.runner.path(number, extension);
            if result.is_finding() {
                std::fs::copy(&scratch, kept(extension))
                    .map_err(|cause| file::Error::Write(kept(extension), cause))?;
            }
            _ = std::fs::remove_file(scratch);
        }
        let Candidate {
            name,
            fault,
            target,
            ..
        } = candidate;
        let profile = result
            .is_finding()
            .then(|| kept("yaml").display().to_string());
        Ok(TrialResult {
            name: name.clone(),
            fault: fault.clone(),
            target: target.clone(),
            result,
            detail,
            seconds: trial.elapsed.as_secs_f64(),
            profile,
            ..TrialResult::default()
        })
    }

    fn save(&self, results: &Exploration) -> Result<(), Error> {
        file::may_replace(
            &self.results_path(),
            exploration::MARK,
            "not a result of explore",
        )?;
        Ok(file::write(
            &self.results_path(),
            format!("{:#}\n", json!(results)),
        )?)
    }

    fn results_path(&self) -> PathBuf {
        match self.shard {
            (_, 1) => self.output.join("results.json"),
            (index, shards) => self
                .output
                .join(format!("results-{index}-of-{shards}.json")),
        }
    }
}
