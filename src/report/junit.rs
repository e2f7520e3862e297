//! A report as JUnit XML, for CI systems.

use std::time::Duration;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::exploration::{Exploration, TrialOutcome};
use super::{Report, text};
use crate::base::text::printable;

const VERDICTS_SHOWN: usize = 100;

/// A case for the command, and one for each rule, which fails with its `expect`.
pub fn of_run(report: &Report) -> String {
    let ending = text::ending(report);
    let failed = report.timed_out || report.exit.is_some_and(|code| code != 0);
    let mut cases = vec![case(
        "command",
        status(failed.then_some(&ending)),
        [text::headline(report), ending.clone()],
    )];
    cases[0].set_time(Duration::try_from_secs_f64(report.duration).unwrap_or_default());
    cases.extend(
        report
            .unfired
            .as_ref()
            .map(|sentence| case("--must-fire", status(Some(sentence)), [])),
    );
    for rule in &report.rules {
        let verdicts = text::ranked(report, rule)
            .into_iter()
            .take(VERDICTS_SHOWN)
            .map(|verdict| {
                let client = verdict
                    .user_agent
                    .as_deref()
                    .map_or(String::new(), |agent| format!(" from {agent}"));
                format!("{}{client}: {}", verdict.subject, verdict.sentence())
            });
        let unmet = (!rule.unmet.is_empty()).then(|| rule.unmet.join("; "));
        cases.push(case(
            &text::label(rule),
            status(unmet.as_ref()),
            [text::rule_line(report, rule)].into_iter().chain(verdicts),
        ));
    }
    document("kubefault run", cases)
}

/// A case for each trial.
pub fn of_exploration(exploration: &Exploration) -> String {
    let cases = exploration.trials.iter().map(|trial| {
        let status = match trial.result {
            TrialOutcome::NotReached => TestCaseStatus::skipped(),
            result => status(
                result
                    .is_finding()
                    .then(|| format!("{}: {}", result.word(), trial.detail))
                    .as_ref(),
            ),
        };
        let mut case = case(
            &format!("{} at {}", trial.fault, trial.target),
            status,
            trial.profile.clone(),
        );
        case.set_time(Duration::try_from_secs_f64(trial.seconds).unwrap_or_default());
        case
    });
    let missing = exploration
        .missing_shards()
        .map(|missing| case("shards", status(Some(&missing)), []));
    document("kubefault explore", cases.chain(missing).collect())
}

fn status(failure: Option<&String>) -> TestCaseStatus {
    let Some(message) = failure else {
        return TestCaseStatus::success();
    };
    let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
    status.set_message(&*printable(message));
    status
}

fn case(name: &str, status: TestCaseStatus, output: impl IntoIterator<Item = String>) -> TestCase {
    let mut case = TestCase::new(&*printable(name), status);
    case.set_classname("kubefault").set_system_out(
        output
            .into_iter()
            .map(|line| format!("{}\n", printable(&line)))
            .collect::<String>(),
    );
    case
}

fn document(name: &str, cases: Vec<TestCase>) -> String {
    let (mut report, mut suite) = (quick_junit::Report::new("kubefault"), TestSuite::new(name));
    suite.add_test_cases(cases);
    // Writing to a string cannot fail.
    report.add_test_suite(suite).to_string().unwrap_or_default()
}
