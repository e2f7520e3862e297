//! Finds the fewest firings of a journal under which the command still fails the same way.

mod renumber;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use regex_lite::Regex;

use self::renumber::Renumbering;
use super::evidence::Evidence;
use super::examiner::{self, Examiner, Pace};
use super::judge::{Judgement, Symptom};
use super::pin::{self, Pinned};
use super::spec::SearchSpec;
use super::trial::{Faults, Interrupted, Trials};
use super::{Progress, reduce};
use crate::base::text::count;
use crate::base::{file, redact};
use crate::journal::{Journal, aim};
use crate::report::{Outcome, Report, Verdict};
use crate::results::TrialOutcome;
use crate::run::{CommandEnd, FaultSource};
use crate::schedule::{Pin, Target};

/// How every result begins.
pub const MARK: &str = "# Shrunk by kubefault";
/// How many firings that the client did not recover from are tried alone before the search proper.
const SUSPECTS: usize = 2;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    References(#[from] examiner::Error),
    #[error(transparent)]
    Interrupted(#[from] Interrupted),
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
    pub spec: &'a SearchSpec,
    pub trials: &'a dyn Trials,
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
    examiner: Examiner<'a>,
    runs: usize,
    /// How the latest run that counts went wrong. Every later one must go the same way.
    failure: Option<Judgement>,
    /// How the latest run ended, if it does not count.
    other_ending: String,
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

        let examiner = self.learn()?;
        let verdicts = Report::of(self.journal).verdicts;
        let mut search = Search {
            task: self,
            verdicts: &verdicts,
            examiner,
            runs: 1,
            failure: None,
            other_ending: String::new(),
            numbering: None,
            smallest: Vec::new(),
            replay_instead: None,
        };
        let pins = search.reproduce()?;
        let reproduced = match search.reduce(&pins).and_then(|()| search.confirm()) {
            Ok(times) => Some(times),
            Err(Error::Interrupted(_)) => None,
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

    /// Checks that the command passes with no faults, and learns how long a run with faults may take.
    fn learn(&self) -> Result<Examiner<'_>, Error> {
        // This is a replay of nothing, so that a command that switches profiles gets no faults either.
        let nothing = Faults::Replay(pin::journal_text(self.journal, &[], None));
        let mut examiner = Examiner::learn(self.trials, self.spec, &nothing, 1, Pace::InTurn)?;
        self.progress.step("no faults: passed");
        let Some(end) = self.journal.end.filter(|end| end.exit.is_some()) else {
            return Ok(examiner);
        };
        let recorded = Duration::try_from_secs_f64(end.t).unwrap_or_default();
        if end.timed_out {
            examiner.set_limit(recorded);
        } else {
            // The faults may have made the recorded run far slower than the one with none.
            examiner.set_limit(examiner.limit().saturating_add(recorded.saturating_mul(2)));
        }
        Ok(examiner)
    }

    /// Whether a command ended as the journal says, if that says that it failed.
    fn is_as_recorded(&self, end: CommandEnd) -> bool {
        let Some(recorded) = self.journal.end else {
            return true;
        };
        match recorded.exit {
            _ if recorded.timed_out => matches!(end, CommandEnd::TimedOut(_)),
            None | Some(0) => true,
            Some(status) => end == CommandEnd::Exited(status),
        }
    }

    fn advice_if_not_reproduced(&self) -> &'static str {
        let recorded_a_pass = self.journal.end.is_some_and(|end| end.exit == Some(0));
        let is_judged_otherwise =
            self.spec.check.is_some() || self.spec.run.workload.observe().is_some();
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
        let Some(evidence) = self.replay(&as_recorded(&pins, &all), Some(&recorded_targets))?
        else {
            return Err(Error::NotReproduced {
                detail: self.other_ending.clone(),
                advice: self.task.advice_if_not_reproduced(),
            });
        };
        forget_random_names(&mut pins, &evidence.run.journal);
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
    ) -> Result<Option<Evidence>, Error> {
        let faults = Faults::Replay(pin::journal_text(self.task.journal, firings, known));
        let what = count(firings.len(), "firing");
        for _ in 0..self.task.tries {
            if let Some(evidence) = self.attempt(&faults, &what)? {
                return Ok(Some(evidence));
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
            let reproduced = self.count_failures()?;
            if reproduced > 0 || switches.is_empty() {
                return Ok(reproduced);
            }
        }
        let path = journal_beside(task.output);
        file::write(&path, pin::journal_text(task.journal, &self.smallest, None))?;
        self.replay_instead = Some(path);
        self.count_failures()
    }

    fn count_failures(&mut self) -> Result<usize, Error> {
        let faults = Faults::Given(self.result_as_faults());
        let mut failures = 0;
        for _ in 0..self.task.confirmations {
            if self.attempt(&faults, "confirming")?.is_some() {
                failures += 1;
            }
        }
        Ok(failures)
    }

    /// Runs the command once, and returns the run if it failed in the same way.
    fn attempt(&mut self, faults: &Faults, what: &str) -> Result<Option<Evidence>, Error> {
        let Shrink {
            trials, progress, ..
        } = *self.task;
        let examined = self
            .examiner
            .try_faults(trials, self.runs, faults.clone())?;
        self.runs += 1;
        let judgement = examined.judgement;
        if let Ok(evidence) = examined.result
            && self.is_same_failure(&evidence, &judgement)
        {
            progress.step(&format!("{what}: {}", judgement.detail));
            self.failure = Some(judgement);
            return Ok(Some(evidence));
        }
        let remark = match judgement.outcome {
            TrialOutcome::Survived => "",
            TrialOutcome::Inconclusive => "inconclusive, ",
            _ => "another failure, ",
        };
        progress.step(&format!("{what}: {remark}{}", judgement.detail));
        self.other_ending = judgement.detail;
        Ok(None)
    }

    fn is_same_failure(&self, evidence: &Evidence, judgement: &Judgement) -> bool {
        if let Some(pattern) = &self.task.fails_with
            && !pattern.is_match(&evidence.log())
        {
            return false;
        }
        if let Some(failure) = &self.failure {
            return failure.is_repeated_by(judgement);
        }
        // A scenario is stopped at a difference, before it can fail as it did unwatched.
        let is_stopped = matches!(judgement.symptom, Some(Symptom::StepDiffers(_)));
        judgement.symptom.is_some() && (is_stopped || self.task.is_as_recorded(evidence.run.end))
    }

    fn result_as_faults(&self) -> FaultSource {
        match &self.replay_instead {
            Some(journal) => FaultSource::Replay(journal.clone()),
            None => FaultSource::of_profile(self.task.output),
        }
    }

    /// The line fails on just what the runs here were counted for.
    fn repeat(&self) -> String {
        let spec = self.task.spec;
        let faults = self.result_as_faults();
        let censor = self.examiner.censor();
        match self.failure.as_ref().map(|failure| failure.outcome) {
            Some(TrialOutcome::Healed) => spec.failing_line(faults, &censor),
            Some(TrialOutcome::Hung) => {
                spec.repeat_line(faults, Some(self.examiner.limit()), &censor)
            }
            _ => spec.repeat_line(faults, None, &censor),
        }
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
        let steps = journal.epochs[0].profile.steps.as_ref();
        let text = pin::profile_text(&self.comments(reproduced), None, steps, &rules);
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
        let detail = self.failure.as_ref().map_or("", |failure| &failure.detail);
        let mut comments = vec![
            format!("{title} from {from} to {}.", self.smallest.len()),
            format!(
                "Failure: {}",
                redact::text(&self.examiner.secrets().hide(detail))
            ),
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
