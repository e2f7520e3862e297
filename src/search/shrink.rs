//! Finds the fewest firings of a journal under which the command still fails the same way.

use std::path::{Path, PathBuf};
use std::time::Duration;

use regex_lite::Regex;

use super::pin::{self, Pinned};
use super::trial::{self, Ending, Faults, Runner, Trial};
use super::{Progress, reduce};
use crate::base::file;
use crate::base::text::count;
use crate::journal::Journal;
use crate::profile::Stage;
use crate::report::{Outcome, Report, Verdict};

/// How every result begins.
pub const MARK: &str = "# Shrunk by kubefault";
/// How many firings that the client did not recover from are tried alone before the search proper.
const SUSPECTS: usize = 2;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Trial(#[from] trial::Error),
    #[error(transparent)]
    File(#[from] file::Error),
    #[error("no fault fired in this journal, so there is nothing to shrink")]
    NoFirings,
    #[error(
        "with all the journal's faults replayed the command did not fail as recorded ({0}); {1}"
    )]
    NotReproduced(String, &'static str),
}

pub struct Shrink<'a> {
    pub journal: &'a Journal,
    pub runner: &'a Runner,
    pub progress: &'a dyn Progress,
    pub output: &'a Path,
    pub fails_with: Option<Regex>,
    pub tries: usize,
    pub confirmations: usize,
}

pub struct Shrunk {
    pub firings: usize,
    pub runs: usize,
    /// Out of the confirmations. `None` if it was interrupted before they were done.
    pub reproduced: Option<usize>,
    /// The shell line that reproduces it.
    pub repeat: String,
}

struct Search<'a> {
    task: &'a Shrink<'a>,
    verdicts: Vec<Verdict>,
    limit: Duration,
    runs: usize,
    failure: Option<Ending>,
    detail: String,
    /// Whether later occurrences move up when a retried firing is left out, once a run has shown it.
    renumbers: Option<bool>,
    smallest: Vec<(usize, u64)>,
}

/// Where the result goes as a journal, if a profile cannot hold it.
pub fn journal_beside(output: &Path) -> PathBuf {
    output.with_added_extension("jsonl")
}

impl Shrink<'_> {
    pub fn run(&self) -> Result<Shrunk, Error> {
        let size = self.journal.firings.len();
        if size == 0 {
            return Err(Error::NoFirings);
        }
        self.progress
            .plan(3 + self.confirmations + 2 * size.ilog2() as usize);
        // A replay of nothing, so that a command that switches profiles itself gets no faults either.
        let nothing = self.runner.path(0, "replay");
        file::write(&nothing, pin::journal_text(self.journal, &[]))?;
        let (_, limit) = self.runner.baseline(Faults::Replay(&nothing))?;
        self.progress.step("no faults: passed");
        let failure = self.journal.end.and_then(|end| {
            if end.timed_out {
                Some(Ending::Hung)
            } else {
                end.exit.filter(|code| *code != 0).map(Ending::Exited)
            }
        });
        // The faults may have made the recorded run far slower than the baseline.
        let recorded = self
            .journal
            .end
            .filter(|end| end.exit.is_some())
            .and_then(|end| Duration::try_from_secs_f64(end.t).ok())
            .unwrap_or_default();
        let limit = if failure == Some(Ending::Hung) {
            recorded
        } else {
            limit.saturating_add(recorded.saturating_mul(2))
        };
        let verdicts = Report::of(self.journal).verdicts;
        let mut search = Search {
            task: self,
            verdicts,
            limit,
            runs: 1,
            failure,
            detail: String::new(),
            renumbers: None,
            smallest: Vec::new(),
        };
        if !search.fails(&(0..size).collect::<Vec<_>>())? {
            let advice = match self.journal.end {
                _ if self.fails_with.is_some() => {
                    "its output must match --fails-with; if it is flaky, raise --tries"
                }
                Some(end) if end.exit == Some(0) && self.runner.check.is_none() => {
                    "the journal records a pass, so give a --check that fails"
                }
                _ => "if it is flaky, raise --tries",
            };
            return Err(Error::NotReproduced(search.detail, advice));
        }
        let unrecovered = (0..size)
            .rev()
            .filter(|index| search.verdicts[*index].outcome < Outcome::Recovered);
        let suspects: Vec<_> = unrecovered.take(SUSPECTS).collect();
        let mut replay_instead = None;
        let confirmed = reduce::minimise(size, &suspects, |kept| search.fails(kept))
            .and_then(|_| search.confirm(&mut replay_instead));
        let reproduced = match confirmed {
            Err(Error::Trial(trial::Error::Interrupted)) => None,
            confirmed => Some(confirmed?),
        };
        search.write(reproduced, replay_instead.as_deref())?;
        let repeat = search.repeat(replay_instead.as_deref());
        Ok(Shrunk {
            firings: search.smallest.len(),
            runs: search.runs,
            reproduced,
            repeat,
        })
    }
}

impl Search<'_> {
    fn fails(&mut self, kept: &[usize]) -> Result<bool, Error> {
        let as_recorded: Vec<_> = kept
            .iter()
            .map(|index| (*index, self.verdicts[*index].n))
            .collect();
        let renumbered: Vec<_> = kept
            .iter()
            .map(|index| (*index, self.renumber(*index, kept)))
            .collect();
        let telling = as_recorded != renumbered;
        for (renumbers, candidate) in [(true, renumbered), (false, as_recorded)] {
            if if telling {
                self.renumbers == Some(!renumbers)
            } else {
                renumbers
            } {
                continue;
            }
            let path = self.task.runner.path(self.runs, "replay");
            file::write(
                &path,
                pin::journal_text(self.task.journal, &self.pinned(&candidate)),
            )?;
            for _ in 0..self.task.tries {
                if self.attempt(Faults::Replay(&path), &count(kept.len(), "firing"))? {
                    (self.smallest, self.renumbers) =
                        (candidate, self.renumbers.or(telling.then_some(renumbers)));
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// A retry is an occurrence too, and does not happen once its cause is left out.
    fn renumber(&self, index: usize, kept: &[usize]) -> u64 {
        let (later, journal) = (&self.verdicts[index], self.task.journal);
        let kind = |verdict: &Verdict| {
            verdict
                .request
                .and_then(|id| journal.request(id))
                .map(|r| (&r.verb, &r.path))
        };
        let offer = |conn: Option<u64>| {
            conn.and_then(|id| journal.connection(id))
                .map(|connection| &connection.alpn)
        };
        let added_one = |earlier: &Verdict| match (later.at, earlier.request) {
            (Stage::Listen | Stage::Event, _) => false,
            (Stage::Request | Stage::Response | Stage::Stream, _) => {
                earlier.at >= later.at
                    && (earlier.key == later.key
                        || earlier.rule != later.rule && kind(earlier) == kind(later))
            }
            (_, None) => earlier.at >= later.at && offer(earlier.conn) == offer(later.conn),
            (_, Some(_)) => {
                let retry_conn = earlier
                    .first_retry
                    .and_then(|id| journal.request(id))
                    .map(|retry| retry.conn);
                retry_conn != earlier.conn && offer(retry_conn) == offer(later.conn)
            }
        };
        let left_out = self.verdicts[..index]
            .iter()
            .enumerate()
            .filter(|(other, _)| kept.binary_search(other).is_err());
        let retried = left_out.filter(|(_, earlier)| {
            earlier.epoch == later.epoch && earlier.first_retry.is_some() && added_one(earlier)
        });
        later.n.saturating_sub(retried.count() as u64).max(1)
    }

    /// Runs the written profile itself, and counts the failures.
    fn confirm(&mut self, replay_instead: &mut Option<PathBuf>) -> Result<usize, Error> {
        let task = self.task;
        task.progress.plan(self.runs + task.confirmations);
        self.write(None, None)?;
        let tally = |search: &mut Self, journal: Option<&Path>| {
            let faults = || journal.map_or(Faults::Profile(task.output), Faults::Replay);
            (0..task.confirmations).try_fold(0, |sum, _| {
                search
                    .attempt(faults(), "confirming")
                    .map(|failed| sum + usize::from(failed))
            })
        };
        // A command that switches by itself would replace the profile with its own.
        let switches = &task.journal.epochs[1..];
        let reproduced = if switches.iter().any(|epoch| epoch.start.by_command) {
            0
        } else {
            tally(self, None)?
        };
        if reproduced > 0 || switches.is_empty() {
            return Ok(reproduced);
        }
        let path = replay_instead.insert(journal_beside(task.output));
        file::write(
            path,
            pin::journal_text(task.journal, &self.pinned(&self.smallest)),
        )?;
        tally(self, Some(path))
    }

    fn attempt(&mut self, faults: Faults, what: &str) -> Result<bool, Error> {
        let trial = self.task.runner.run(self.runs, faults, Some(self.limit))?;
        self.runs += 1;
        let same = self.is_same_failure(&trial);
        let other = if same || trial.ending == Ending::Passed {
            ""
        } else {
            "another failure, "
        };
        self.task
            .progress
            .step(&format!("{what}: {other}{}", trial.detail()));
        if same || self.smallest.is_empty() {
            self.detail = trial.detail();
        }
        Ok(same)
    }

    fn is_same_failure(&mut self, trial: &Trial) -> bool {
        trial.ending != Ending::Passed
            && self
                .task
                .fails_with
                .as_ref()
                .is_none_or(|pattern| pattern.is_match(&trial.output))
            && *self.failure.get_or_insert(trial.ending) == trial.ending
    }

    fn pinned(&self, candidate: &[(usize, u64)]) -> Vec<Pinned<'_>> {
        candidate
            .iter()
            .map(|(index, n)| (&self.task.journal.firings[*index], *n))
            .collect()
    }

    /// `replay_instead` is a journal, for when a profile alone cannot follow the command's switches.
    fn repeat(&self, replay_instead: Option<&Path>) -> String {
        let faults = replay_instead.map_or(Faults::Profile(self.task.output), Faults::Replay);
        self.task.runner.repeat(
            faults,
            (self.failure == Some(Ending::Hung)).then_some(self.limit),
        )
    }

    fn write(
        &self,
        reproduced: Option<usize>,
        replay_instead: Option<&Path>,
    ) -> Result<(), file::Error> {
        let task = self.task;
        let mut comments = vec![
            format!(
                "{} from {} to {}.",
                &MARK[2..],
                count(task.journal.firings.len(), "firing"),
                self.smallest.len()
            ),
            format!("Failure: {}", self.detail),
            reproduced.map_or(
                "Not confirmed, and perhaps not the smallest.".into(),
                |times| format!("Reproduced {times} of {} times with:", task.confirmations),
            ),
        ];
        comments.push(format!("  {}", self.repeat(replay_instead)));
        comments.extend(
            replay_instead
                .map(|_| "That is a replay, since the faults come after a switch.".into()),
        );
        let rules = self
            .smallest
            .iter()
            .zip(1..)
            .filter_map(|((index, n), place)| {
                let (firing, verdict) = (&task.journal.firings[*index], &self.verdicts[*index]);
                let rule = task.journal.rule_of(firing)?;
                let name = if self.smallest.len() > 1 {
                    format!("{}-{place}", rule.name)
                } else {
                    rule.name.clone()
                };
                Some((
                    format!("{} on {}", verdict.fault, verdict.subject),
                    pin::rule(rule, (firing, *n), &name),
                ))
            });
        file::write(
            task.output,
            pin::profile_text(&comments, None, &rules.collect::<Vec<_>>()),
        )
    }
}
