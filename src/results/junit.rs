//! The results of a search as JUnit XML, for CI systems.

use quick_junit::{TestCase, TestCaseStatus};

use super::exploration::Exploration;
use super::outcome::TrialOutcome;
use super::trial::TrialResult;
use crate::base::text::{count, printable};
use crate::report::junit::{case, check_case, document, duration, failure};

/// A case for each trial, and a failing one for each way in which the search is not whole.
pub fn of_exploration(exploration: &Exploration) -> String {
    let mut cases: Vec<_> = exploration
        .trials
        .iter()
        .map(|trial| trial_case(trial, exploration))
        .collect();
    for title in &exploration.not_run {
        cases.push(case(&title.to_string(), skipped("not run"), &[]));
    }
    let unnamed = exploration.planned.saturating_sub(cases.len());
    if unnamed > 0 {
        let name = count(unnamed, "more trial");
        cases.push(case(&name, skipped("not run"), &[]));
    }
    if let Some(sentence) = exploration.missing_shards() {
        cases.push(check_case("shards", &[sentence]));
    }
    if let Some(sentence) = exploration.cut_short().or_else(|| exploration.untested()) {
        cases.push(check_case("exploration", &[sentence]));
    }
    document("kubefault explore", cases)
}

fn trial_case(trial: &TrialResult, exploration: &Exploration) -> TestCase {
    let mut message = trial.result.word().to_owned();
    if let Some(sentence) = trial.sentences().first() {
        message += &format!(": {sentence}");
    }
    let explanation = trial.explanation();
    let status = if let Some(known) = exploration.accepted_as(trial) {
        skipped(&format!("known ({}): {message}", known.reason))
    } else if trial.result.is_finding() {
        let mut lines = vec![format!("{}: after {}", trial.result.word(), trial.title())];
        lines.extend_from_slice(&explanation);
        failure(&message, &lines)
    } else if matches!(
        trial.result,
        TrialOutcome::NotReached
            | TrialOutcome::Inconclusive
            | TrialOutcome::Flaky
            | TrialOutcome::TestHit
    ) {
        // None of these says anything about the fault.
        skipped(&message)
    } else {
        TestCaseStatus::success()
    };
    let mut case = case(&trial.title().to_string(), status, &explanation);
    case.set_time(duration(trial.seconds));
    case
}

fn skipped(message: &str) -> TestCaseStatus {
    let mut status = TestCaseStatus::skipped();
    status.set_message(&*printable(message));
    status
}
