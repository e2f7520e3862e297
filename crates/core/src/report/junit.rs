//! A report as JUnit XML, for CI systems.

use std::time::Duration;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::run::{Report, RuleReport};
use super::text;
use crate::base::text::printable;

const VERDICTS_SHOWN: usize = 100;

/// A case for the command, and one for each rule, which fails with its `expect`. With `strict`,
/// one more fails if the run tested less than it was meant to.
pub fn of_run(report: &Report, strict: bool) -> String {
    let mut cases = vec![command_case(report)];
    if let Some(sentence) = &report.unfired {
        cases.push(check_case("--must-fire", std::slice::from_ref(sentence)));
    }
    if strict {
        cases.push(check_case("--strict", &report.untested()));
    }
    for rule in &report.rules {
        cases.push(rule_case(report, rule));
    }
    document("kubefault run", cases)
}

fn command_case(report: &Report) -> TestCase {
    let ending = text::ending(report);
    let output = [text::headline(report), ending.clone()];
    let status = if report.timed_out || report.exit.is_some_and(|status| status != 0) {
        let mut lines = vec![ending.clone()];
        lines.extend(text::summary(report).lines().map(String::from));
        failure(&ending, &lines)
    } else {
        TestCaseStatus::success()
    };
    let mut case = case("command", status, &output);
    case.set_time(duration(report.duration));
    case
}

fn rule_case(report: &Report, rule: &RuleReport) -> TestCase {
    let mut output = vec![text::rule_line(report, rule)];
    for verdict in report.ranked_verdicts(rule).iter().take(VERDICTS_SHOWN) {
        let mut line = verdict.target();
        if let Some(user_agent) = &verdict.user_agent {
            line += &format!(" from {user_agent}");
        }
        output.push(format!("{line}: {}", verdict.sentence()));
    }
    case(&rule.label(), status_of(&rule.unmet), &output)
}

/// A case that fails if there are any `failures`.
pub fn check_case(name: &str, failures: &[String]) -> TestCase {
    case(name, status_of(failures), &[])
}

fn status_of(failures: &[String]) -> TestCaseStatus {
    if failures.is_empty() {
        TestCaseStatus::success()
    } else {
        failure(&failures.join("; "), failures)
    }
}

/// Some CI systems show only the message, and others, such as GitLab, only the text.
pub fn failure(message: &str, text: &[String]) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
    status.set_message(&*printable(message));
    status.set_description(join_lines(text));
    status
}

pub fn case(name: &str, status: TestCaseStatus, output: &[String]) -> TestCase {
    let mut case = TestCase::new(&*printable(name), status);
    case.set_classname("kubefault");
    case.set_system_out(join_lines(output));
    case
}

fn join_lines(lines: &[String]) -> String {
    lines
        .iter()
        .map(|line| format!("{}\n", printable(line)))
        .collect()
}

pub fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}

pub fn document(name: &str, cases: Vec<TestCase>) -> String {
    let mut suite = TestSuite::new(name);
    suite.add_test_cases(cases);
    let mut report = quick_junit::Report::new("kubefault");
    report.add_test_suite(suite);
    // Writing to a string cannot fail.
    report.to_string().unwrap_or_default()
}
