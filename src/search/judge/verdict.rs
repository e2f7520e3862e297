//! The one function from evidence to a judgement.

use super::standard::Standard;
use super::symptom::Symptom;
use crate::base::text::{self, printable};
use crate::envtest::TestFailure;
use crate::journal::Journal;
use crate::oracle::{Difference, DifferenceKind, StepEnd, is_edit_without_effect};
use crate::profile::Expect;
use crate::report::Report;
use crate::results::{NO_EFFECT, TrialOutcome};
use crate::run::CommandEnd;
use crate::search::evidence::{CommandRun, Evidence};
use crate::search::output;

#[derive(Clone, Debug)]
pub struct Judgement {
    pub outcome: TrialOutcome,
    /// `None` if nothing went wrong, or if the run could not be judged.
    pub symptom: Option<Symptom>,
    /// One line that reads on from "after the fault, ".
    pub detail: String,
    /// The most telling comes first.
    pub differences: Vec<Difference>,
}

pub fn judge(evidence: &Evidence, standard: &Standard) -> Judgement {
    let run = &evidence.run;
    // Whatever else differs most likely follows from this.
    if let Some(refused) = standard.new_refusal(&run.journal) {
        let detail = printable(&refused.refusal()).into();
        return Judgement {
            differences: standard.differences(run),
            ..Judgement::new(
                TrialOutcome::Wrong,
                Symptom::Refused(refused.rule()),
                detail,
            )
        };
    }
    // A scenario is stopped at the first step that differs, so its status then says nothing.
    if standard.is_controller || run.end.passed() {
        let differences = standard.differences(run);
        if let Some(unsettled) = unsettled(run, &differences) {
            return unsettled;
        }
        if let Some(first) = differences.first() {
            let state = first.symptom.clone();
            let symptom = if standard.is_controller {
                Symptom::StepDiffers(state)
            } else {
                Symptom::Differs(state)
            };
            return Judgement::of_state(symptom, first.sentence.clone(), differences);
        }
    }
    match run.end {
        CommandEnd::TimedOut(_) => {
            Judgement::new(TrialOutcome::Hung, Symptom::Hung, ending_of(run))
        }
        CommandEnd::Exited(status @ 1..) => of_failure(status, evidence, standard),
        CommandEnd::Exited(0) | CommandEnd::Stopped => of_pass(run, standard),
    }
}

impl Judgement {
    pub fn inconclusive(reason: &str) -> Self {
        Self::without_symptom(TrialOutcome::Inconclusive, printable(reason).into())
    }

    /// Whether another run went wrong in the same way. This is the only meaning that "the same" has.
    pub fn is_repeated_by(&self, other: &Self) -> bool {
        let (Some(own), Some(others)) = (&self.symptom, &other.symptom) else {
            return false;
        };
        self.outcome == other.outcome && own.identity() == others.identity()
    }

    fn new(outcome: TrialOutcome, symptom: Symptom, detail: String) -> Self {
        Self {
            symptom: Some(symptom),
            ..Self::without_symptom(outcome, detail)
        }
    }

    fn without_symptom(outcome: TrialOutcome, detail: String) -> Self {
        Self {
            outcome,
            symptom: None,
            detail,
            differences: Vec::new(),
        }
    }

    pub(super) fn of_state(symptom: Symptom, detail: String, differences: Vec<Difference>) -> Self {
        let outcome = match differences.first().map(|first| first.kind) {
            Some(DifferenceKind::Wrong) | None => TrialOutcome::Wrong,
            Some(DifferenceKind::Stuck) => TrialOutcome::Stuck,
            Some(DifferenceKind::Restless) => TrialOutcome::Restless,
            Some(DifferenceKind::Crashed) => TrialOutcome::Crashed,
            Some(DifferenceKind::Broken) => TrialOutcome::Broken,
        };
        Self {
            differences,
            ..Self::new(outcome, symptom, printable(&detail).into())
        }
    }
}

/// The state of a step that never settled proves nothing, though what happened in it does.
fn unsettled(run: &CommandRun, differences: &[Difference]) -> Option<Judgement> {
    let first = differences.first();
    for checkpoint in &run.observation.as_ref()?.checkpoints {
        let differs_here = first.is_some_and(|first| first.step == checkpoint.step);
        if differs_here && first.is_some_and(|first| first.permanent) {
            return None;
        }
        if let StepEnd::NeverSettled(awaited) = &checkpoint.end {
            return Some(Judgement::inconclusive(&format!(
                "step {:?} never settled: it was still waiting for {awaited}",
                checkpoint.step
            )));
        }
        if differs_here {
            return None;
        }
    }
    None
}

fn of_pass(run: &CommandRun, standard: &Standard) -> Judgement {
    if let Some(step) = standard.stopped_after(run) {
        return Judgement::inconclusive(&format!(
            "nothing differs up to step {step:?}, where the scenario was stopped, so the later steps were not tested"
        ));
    }
    if let Some(storm) = standard.new_storm(&run.journal) {
        let detail = format!(
            "step {:?} ends with \"{}\" still being sent {} times a second, with no back-off",
            storm.step, storm.request, storm.per_second
        );
        let symptom = Symptom::Storm(storm.request);
        return Judgement::new(TrialOutcome::Restless, symptom, printable(&detail).into());
    }
    if let Some(failure) = check_failure(run) {
        let detail = format!("passed, but --check failed with {failure}");
        return Judgement::new(TrialOutcome::Wrong, Symptom::CheckFailed, detail);
    }
    let report = report_on_client(&run.journal);
    // The oracle knows better than the journal, since it sees what is left at the end.
    if run.observation.is_none()
        && standard.is_more_created_in(&run.journal)
        && let Some(sentence) = report.duplicate()
    {
        let detail = printable(&sentence).into();
        return Judgement::new(TrialOutcome::Duplicate, Symptom::Duplicate, detail);
    }
    for rule in &report.rules {
        if let Some(sentence) = rule.unmet.first() {
            let symptom = Symptom::Unmet {
                rule: rule.name.clone(),
            };
            return Judgement::new(TrialOutcome::Failed, symptom, printable(sentence).into());
        }
    }
    let has_no_effect = run
        .observation
        .as_deref()
        .is_some_and(is_edit_without_effect);
    let detail = if has_no_effect { NO_EFFECT } else { "passed" };
    Judgement::without_symptom(TrialOutcome::Survived, detail.into())
}

fn of_failure(status: u8, evidence: &Evidence, standard: &Standard) -> Judgement {
    let run = &evidence.run;
    if run.journal.start().envtest
        && let Some(failure) = TestFailure::first_in(&run.output)
    {
        return of_test_failure(status, &failure, &run.journal);
    }
    let symptom = Symptom::Exited { status, test: None };
    let Some(rerun) = &evidence.rerun else {
        return Judgement::new(TrialOutcome::Failed, symptom, ending_of(run));
    };
    match of_rerun(rerun, standard) {
        Some(judgement) => judgement,
        None => Judgement::new(TrialOutcome::Healed, symptom, ending_of(run)),
    }
}

/// The last line of `go test` says only FAIL, so the failing test is quoted instead.
fn of_test_failure(status: u8, failure: &TestFailure, journal: &Journal) -> Judgement {
    let detail = format!("exit {status}: {}", output::quote(&failure.sentence()));
    let symptom = Symptom::Exited {
        status,
        test: Some(failure.name().into()),
    };
    // The tests' own requests meet faults too, and a test that fails on that has found nothing.
    if failure.is_error_of(&journal.firings) {
        return Judgement::new(TrialOutcome::TestHit, symptom, detail);
    }
    if let Some(sentence) = failure.wait_shorter_than(&journal.firings) {
        return Judgement::new(TrialOutcome::TestHit, symptom, output::quote(&sentence));
    }
    Judgement::new(TrialOutcome::Failed, symptom, detail)
}

/// What is wrong after a failed command was run again, as its user would. `None` if nothing is.
fn of_rerun(rerun: &CommandRun, standard: &Standard) -> Option<Judgement> {
    let mut differences = standard.lasting_differences(rerun);
    if let Some(unsettled) = unsettled(rerun, &differences) {
        return Some(unsettled);
    }
    // A command such as `kubectl create` fails for the very reason that its work is done.
    let has_ended = !matches!(rerun.end, CommandEnd::TimedOut(_));
    let is_done = differences.is_empty() && has_ended && !standard.passes_twice;
    if !rerun.end.passed() && !is_done {
        let state = differences.first().map(|first| first.symptom.clone());
        let detail = format!(
            "the command fails, and running it again ends in {}",
            ending_of(rerun)
        );
        return Some(Judgement {
            differences,
            ..Judgement::new(TrialOutcome::Stuck, Symptom::RerunFails(state), detail)
        });
    }
    let but = |what: &str| format!("the command fails, and passes when run again, but {what}");
    differences.retain(|difference| !standard.excuses(difference));
    if let Some(first) = differences.first() {
        let symptom = Symptom::RerunDiffers(first.symptom.clone());
        let detail = but(&first.sentence);
        return Some(Judgement::of_state(symptom, detail, differences));
    }
    let detail = but(&format!("--check fails with {}", check_failure(rerun)?));
    let symptom = Symptom::RerunFailsCheck;
    Some(Judgement::new(TrialOutcome::Wrong, symptom, detail))
}

/// How a command that did not pass ended, and the last thing that it said.
fn ending_of(run: &CommandRun) -> String {
    let ending = match run.end {
        CommandEnd::TimedOut(_) => format!("still running after {}", text::seconds(run.seconds)),
        CommandEnd::Exited(status) => format!("exit {status}"),
        CommandEnd::Stopped => "stopped".into(),
    };
    // What a command says as it is being stopped is about the stop.
    match run.journal.end.and_then(|end| end.stop_began) {
        Some(stop) => output::with_reason(ending, run.line_times.printed_by(&run.output, stop)),
        None => output::with_reason(ending, &run.output),
    }
}

fn check_failure(run: &CommandRun) -> Option<String> {
    let check = run.check.as_ref()?;
    if check.status == 0 {
        return None;
    }
    let ending = format!("exit {}", check.status);
    Some(output::with_reason(ending, &check.output))
}

/// A search changes how many faults fire, so `expect.fired` says nothing about the command.
fn report_on_client(journal: &Journal) -> Report {
    let mut journal = journal.clone();
    for epoch in &mut journal.epochs {
        for rule in &mut epoch.profile.rules {
            rule.expect = rule.expect.as_ref().and_then(Expect::of_client);
        }
    }
    Report::of(&journal)
}
