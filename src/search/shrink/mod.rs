//! Finds the fewest firings of a journal under which the command still fails the same way.

mod renumber;

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use regex_lite::Regex;

use self::renumber::Renumbering;
use super::pin::{self, Pinned};
use super::trial::{self, Ending, Runner, Trial, TrialFaults};
use super::{Progress, reduce};
use crate::base::text::count;
use crate::base::{file, redact};
use crate::journal::Journal;
use crate::report::{Outcome, Report, Verdict};
use crate::run::aim;
use crate::schedule::{Pin, Target};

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
        "with all the journal's faults replayed the command did not fail as recorded ({detail}); {advice}"
    )]
    NotReproduced {
        detail: String,
        advice: &'static str,
    },
}

pub struct Shrink<'a> {
    pub journal: &'a Journal,
    pub runner: &'a Runner,
    pub progress: &'a dyn Progress,
    pub output: &'a Path,
    /// A failure counts only if the command's output matches this.
    pub fails_with: Option<Regex>,
    /// How many times a set of firings is run before it counts as passing.
    pub tries: usize,
    /// How many times the result is run.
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
    /// One for each firing.
    verdicts: &'a [Verdict],
    /// How long a run may take before it has hung.
    limit: Duration,
    runs: usize,
    /// How a run must end to count. The first failure decides, if the journal does not.
    failure: Option<Ending>,
    /// What the latest such failure said.
    detail: String,
    /// `None` until a run has shown which way the command goes.
    numbering: Option<Numbering>,
    smallest: Vec<Pinned>,
    /// The result as a journal, if a profile cannot hold it.
    replay_instead: Option<PathBuf>,
}

/// What happens to later occurrences when a firing that was retried is left out.
#[derive(Clone, Copy, PartialEq)]
enum Numbering {
    /// They move up, since the retry no longer happens.
    Shifted,
    /// They stay, since what looked like a retry was the command's next call.
    AsRecorded,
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
        // The runs with no faults and with all, a suspect, and two halves at each level.
        let expected_runs = 3 + 2 * size.ilog2() as usize;
        self.progress.plan(expected_runs + self.confirmations);

        let limit = self.run_baseline()?;
        let verdicts = Report::of(self.journal).verdicts;
        let mut search = Search {
            task: self,
            verdicts: &verdicts,
            limit,
            runs: 1,
            failure: self.recorded_failure(),
            detail: String::new(),
            numbering: None,
            smallest: Vec::new(),
            replay_instead: None,
        };
        let pins = search.reproduce()?;
        let reproduced = match search.reduce(&pins).and_then(|()| search.confirm()) {
            Ok(times) => Some(times),
            Err(Error::Trial(trial::Error::Interrupted)) => None,
            Err(other) => return Err(other),
        };
        search.write_result(reproduced)?;
        Ok(Shrunk {
            firings: search.smallest.len(),
            runs: search.runs,
            reproduced,
            repeat: search.repeat(),
        })
    }

    /// Checks that the command passes with no faults. Returns how long a run with faults may take.
    fn run_baseline(&self) -> Result<Duration, Error> {
        // This is a replay of nothing, so that a command that switches profiles gets no faults either.
        let nothing = self.runner.path(0, "replay");
        file::write(&nothing, pin::journal_text(self.journal, &[], None))?;
        let (_, limit) = self.runner.baseline(TrialFaults::Replay(&nothing))?;
        self.progress.step("no faults: passed");

        let Some(end) = self.journal.end.filter(|end| end.exit.is_some()) else {
            return Ok(limit);
        };
        let recorded = Duration::try_from_secs_f64(end.t).unwrap_or_default();
        if end.timed_out {
            return Ok(recorded);
        }
        // The faults may have made the recorded run far slower than the baseline.
        Ok(limit.saturating_add(recorded.saturating_mul(2)))
    }

    fn recorded_failure(&self) -> Option<Ending> {
        let end = self.journal.end?;
        match end.exit {
            _ if end.timed_out => Some(Ending::Hung),
            None | Some(0) => None,
            Some(code) => Some(Ending::Exited(code)),
        }
    }

    fn advice_if_not_reproduced(&self) -> &'static str {
        let recorded_a_pass = self.journal.end.is_some_and(|end| end.exit == Some(0));
        let is_judged_otherwise =
            self.runner.check.is_some() || self.runner.spec().observe.is_some();
        if self.fails_with.is_some() {
            "its output must match --fails-with; if it is flaky, raise --tries"
        } else if recorded_a_pass && !is_judged_otherwise {
            "the journal records a pass, so give a --check that fails"
        } else {
            "if it is flaky, raise --tries"
        }
    }
}

impl Search<'_> {
    /// Replays every firing, which must fail. Returns their pins, in which only an object that has
    /// the same name from run to run is still aimed at.
    fn reproduce(&mut self) -> Result<Vec<Pin>, Error> {
        let journal = self.task.journal;
        let mut pins = aim::pins(journal);
        let all: Vec<usize> = (0..pins.len()).collect();
        let recorded_targets = aim::targets(journal);
        let Some(trial) = self.replay(&as_recorded(&pins, &all), Some(&recorded_targets))? else {
            return Err(Error::NotReproduced {
                detail: self.detail.clone(),
                advice: self.task.advice_if_not_reproduced(),
            });
        };
        forget_random_names(&mut pins, &trial.journal);
        self.smallest = as_recorded(&pins, &all);
        Ok(pins)
    }

    fn reduce(&mut self, pins: &[Pin]) -> Result<(), Error> {
        let renumbering = Renumbering::new(self.task.journal, self.verdicts, pins);
        let suspects: Vec<usize> = (0..pins.len())
            .rev()
            .filter(|index| self.verdicts[*index].outcome < Outcome::Recovered)
            .filter(|index| self.verdicts[*index].rerun.is_none())
            .take(SUSPECTS)
            .collect();
        reduce::minimise(pins.len(), &suspects, |kept| {
            self.fails(renumbering.shift(kept), as_recorded(pins, kept))
        })?;
        Ok(())
    }

    /// Whether one set of firings fails under either of its numberings.
    fn fails(&mut self, shifted: Vec<Pinned>, as_recorded: Vec<Pinned>) -> Result<bool, Error> {
        if shifted == as_recorded {
            return self.keep_if_it_fails(as_recorded);
        }
        for (numbering, candidate) in [
            (Numbering::Shifted, shifted),
            (Numbering::AsRecorded, as_recorded),
        ] {
            let is_ruled_out = self.numbering.is_some_and(|known| known != numbering);
            if !is_ruled_out && self.keep_if_it_fails(candidate)? {
                self.numbering = Some(numbering);
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn keep_if_it_fails(&mut self, candidate: Vec<Pinned>) -> Result<bool, Error> {
        if self.replay(&candidate, None)?.is_none() {
            return Ok(false);
        }
        self.smallest = candidate;
        Ok(true)
    }

    /// The first of the allowed tries that fails in the same way.
    fn replay(
        &mut self,
        firings: &[Pinned],
        known: Option<&BTreeSet<Target>>,
    ) -> Result<Option<Trial>, Error> {
        let path = self.task.runner.path(self.runs, "replay");
        file::write(&path, pin::journal_text(self.task.journal, firings, known))?;
        let what = count(firings.len(), "firing");
        for _ in 0..self.task.tries {
            if let Some(trial) = self.attempt(TrialFaults::Replay(&path), &what)? {
                return Ok(Some(trial));
            }
        }
        Ok(None)
    }

    /// Runs the written result itself, and counts the failures.
    fn confirm(&mut self) -> Result<usize, Error> {
        let task = self.task;
        task.progress.plan(self.runs + task.confirmations);
        self.write_result(None)?;

        // A command that switches by itself would replace the profile with its own.
        let switches = &task.journal.epochs[1..];
        if !switches.iter().any(|epoch| epoch.start.by_command) {
            let reproduced = self.count_failures(|| TrialFaults::Profile(task.output))?;
            if reproduced > 0 || switches.is_empty() {
                return Ok(reproduced);
            }
        }
        let path = journal_beside(task.output);
        file::write(&path, pin::journal_text(task.journal, &self.smallest, None))?;
        self.replay_instead = Some(path.clone());
        self.count_failures(|| TrialFaults::Replay(&path))
    }

    fn count_failures<'f>(&mut self, faults: impl Fn() -> TrialFaults<'f>) -> Result<usize, Error> {
        let mut failures = 0;
        for _ in 0..self.task.confirmations {
            if self.attempt(faults(), "confirming")?.is_some() {
                failures += 1;
            }
        }
        Ok(failures)
    }

    /// Runs the command once, and returns the run if it failed in the same way.
    fn attempt(&mut self, faults: TrialFaults, what: &str) -> Result<Option<Trial>, Error> {
        let trial = self.task.runner.run(self.runs, faults, Some(self.limit))?;
        self.runs += 1;
        let detail = trial.detail();
        let is_same = self.is_same_failure(&trial);
        if is_same || trial.ending == Ending::Passed {
            self.task.progress.step(&format!("{what}: {detail}"));
        } else {
            let line = format!("{what}: another failure, {detail}");
            self.task.progress.step(&line);
        }
        // Until something has failed, this is for the error that says how the run ended instead.
        if is_same || self.smallest.is_empty() {
            self.detail = detail;
        }
        if !is_same {
            return Ok(None);
        }
        self.failure = Some(trial.ending);
        Ok(Some(trial))
    }

    fn is_same_failure(&self, trial: &Trial) -> bool {
        if let Some(pattern) = &self.task.fails_with
            && !pattern.is_match(&trial.output)
        {
            return false;
        }
        match self.failure {
            Some(failure) => trial.ending == failure,
            None => trial.ending != Ending::Passed,
        }
    }

    fn repeat(&self) -> String {
        let faults = match &self.replay_instead {
            Some(journal) => TrialFaults::Replay(journal),
            None => TrialFaults::Profile(self.task.output),
        };
        let hung_after = match self.failure {
            Some(Ending::Hung) => Some(self.limit),
            _ => None,
        };
        self.task.runner.repeat(faults, hung_after)
    }

    fn write_result(&self, reproduced: Option<usize>) -> Result<(), file::Error> {
        let journal = self.task.journal;
        let mut rules = Vec::new();
        for (Pinned { firing, pin }, place) in self.smallest.iter().zip(1..) {
            let verdict = &self.verdicts[*firing];
            let firing = &journal.firings[*firing];
            let Some(original) = journal.rule_of(firing) else {
                continue;
            };
            let name = match self.smallest.len() {
                1 => original.name.clone(),
                _ => format!("{}-{place}", original.name),
            };
            let comment = format!("{} on {}", verdict.fault, verdict.subject);
            rules.push((comment, pin::rule(original, firing, pin, &name)));
        }
        let text = pin::profile_text(&self.comments(reproduced), None, &rules);
        file::write(self.task.output, text)
    }

    fn comments(&self, reproduced: Option<usize>) -> Vec<String> {
        let title = MARK.trim_start_matches("# ");
        let from = count(self.task.journal.firings.len(), "firing");
        let confirmation = match reproduced {
            Some(times) => format!(
                "Reproduced {times} of {} times with:",
                self.task.confirmations
            ),
            None => "Not confirmed, and perhaps not the smallest.".into(),
        };
        let mut comments = vec![
            format!("{title} from {from} to {}.", self.smallest.len()),
            format!("Failure: {}", redact::text(&self.detail)),
            confirmation,
            format!("  {}", self.repeat()),
        ];
        if self.replay_instead.is_some() {
            comments.push("That is a replay, since the faults come after a switch.".into());
        }
        comments
    }
}

/// Takes the aim from each pin that fired in `replayed` although its object never turned up.
/// Another object stood in for that one, so its name differs from run to run.
fn forget_random_names(pins: &mut [Pin], replayed: &Journal) {
    let seen = aim::targets(replayed);
    let fired: BTreeSet<(&str, &str, u64)> = replayed
        .firings
        .iter()
        .map(|firing| (&*firing.record.rule, &*firing.record.key, firing.record.n))
        .collect();
    for pin in pins {
        if let Some(aim) = &pin.aim
            && !seen.contains(&aim.target)
            && fired.contains(&(&pin.rule, &pin.key, pin.n))
        {
            pin.aim = None;
        }
    }
}

fn as_recorded(pins: &[Pin], kept: &[usize]) -> Vec<Pinned> {
    let pinned = |&firing: &usize| Pinned {
        firing,
        pin: pins[firing].clone(),
    };
    kept.iter().map(pinned).collect()
}

/// Finds out before a long search, and not after it, that the result could not be saved.
pub fn check_writable(output: &Path) -> Result<(), file::Error> {
    let unwritable = |cause| file::Error::Write(output.into(), cause);
    if output.is_dir() {
        return Err(unwritable(io::ErrorKind::IsADirectory.into()));
    }
    let output = std::path::absolute(output).map_err(unwritable)?;
    let folder = output.parent().unwrap_or(&output);
    tempfile::tempfile_in(folder).map_err(unwritable)?;
    Ok(())
}
