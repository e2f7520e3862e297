//! The first test that failed, as `go test` and Ginkgo print it.

use std::sync::LazyLock;
use std::time::Duration;

use regex_lite::Regex;

use super::delay;
use crate::base::text;
use crate::journal::RecordedFiring;
use crate::k8s::status::USUAL_500_MESSAGES;
use crate::profile::Fault;

static COLOUR: LazyLock<Regex> = LazyLock::new(|| pattern(r"\x1b\[[0-9;]*m"));
/// Ginkgo's message runs from `[FAILED]` to the line that says where. Its timeline has a `[FAILED]`
/// too, but that one goes straight on with "in [It]".
static GINKGO_MESSAGE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?ms)^  \[(?:FAILED|PANICKED|TIMEDOUT)\] (.*?)^  In \[[^\]\n]*\] at: ")
});
static GINKGO_NAME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^  \[(?:FAIL|PANICKED!|TIMEDOUT)\] (.*)$"));
static GO_FAILURE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^--- FAIL: (\S+) .*\n((?: .*\n)*)"));
/// How client-go reports a request that got no answer, or only a part of one.
static BROKEN_REQUEST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"\b(Get|Post|Put|Patch|Delete) \\?"https://[^ "]*": |error when reading response body"#,
    )
});

/// Gomega's `Eventually` says how long it went on, whether its own limit or its context ended it.
static GAVE_UP: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?:Timed out|Context was cancelled(?: \(cause: [^)]*\))?) after (\d+\.\d+)s")
});
/// A wait that outlasts a fault by less than this leaves the controller no time for its work.
const TIME_TO_CATCH_UP: Duration = Duration::from_millis(500);

pub struct TestFailure {
    test: String,
    /// What the failing assertion said, on one line. It is empty if that is not known.
    message: String,
}

impl TestFailure {
    pub fn first_in(output: &str) -> Option<Self> {
        let output = COLOUR.replace_all(output, "");
        Self::of_ginkgo(&output).or_else(|| Self::of_go_test(&output))
    }

    /// The test's name, with those of its containers under Ginkgo.
    pub fn name(&self) -> &str {
        &self.test
    }

    pub fn sentence(&self) -> String {
        if self.message.is_empty() {
            return format!("{} failed", self.test);
        }
        format!("{}: {}", self.test, self.message)
    }

    /// Whether a call made by the test returned the error of one of these faults.
    ///
    /// A wait that timed out is never taken so, since what it quotes may be a status in which the
    /// controller has left that error for good.
    pub fn is_error_of(&self, firings: &[RecordedFiring]) -> bool {
        if self.message.contains("Timed out after") {
            return false;
        }
        let mut faults = firings.iter().flat_map(|firing| &firing.faults);
        faults.any(|fault| self.quotes_error_of(fault))
    }

    /// If the test gave up waiting before one of these faults was over, a sentence that says so.
    ///
    /// No controller could have passed that test, so it has found nothing.
    pub fn wait_shorter_than(&self, firings: &[RecordedFiring]) -> Option<String> {
        let seconds: f64 = GAVE_UP.captures(&self.message)?[1].parse().ok()?;
        let waited = Duration::try_from_secs_f64(seconds).ok()?;
        let held_up = delay::longest(firings);
        if held_up.is_zero() || waited >= held_up + TIME_TO_CATCH_UP {
            return None;
        }
        Some(format!(
            "{}: its wait of {seconds:.1}s is too short for a fault that holds up any client for {}; \
             let it wait for 10s or more",
            self.test,
            text::duration(held_up)
        ))
    }

    fn quotes_error_of(&self, fault: &Fault) -> bool {
        if let Fault::Status(status) = fault {
            let is_quoted = |usual: &&str| self.message.contains(usual);
            return status.code == 500 && USUAL_500_MESSAGES.iter().any(is_quoted);
        }
        if matches!(fault, Fault::Conflict(_)) {
            return self.message.contains("the object has been modified");
        }
        // A fault that ends the connection breaks the test's requests too, whichever it was aimed at.
        fault.is_final() && BROKEN_REQUEST.is_match(&self.message)
    }

    fn of_ginkgo(output: &str) -> Option<Self> {
        let (details, summary) = output.split_once("\nSummarizing ")?;
        let test = GINKGO_NAME.captures(summary)?[1].trim().to_owned();
        let Some(found) = GINKGO_MESSAGE.captures(details) else {
            let message = String::new();
            return Some(Self { test, message });
        };
        let message = found[1].rsplit("\n  [FAILED] ").next().unwrap_or_default();
        let message = one_line(message);
        Some(Self { test, message })
    }

    /// A test's log is printed with its failure, and `Fatal` writes the last entry.
    fn of_go_test(output: &str) -> Option<Self> {
        static ENTRY: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^ +\S+\.go:\d+: "));
        let found = GO_FAILURE.captures(output)?;
        let last_entry = ENTRY.split(&found[2]).last().unwrap_or_default();
        Some(Self {
            test: found[1].into(),
            message: one_line(last_entry),
        })
    }
}

fn one_line(text: &str) -> String {
    static POINTER: LazyLock<Regex> = LazyLock::new(|| pattern(r" \| 0x[0-9a-f]+"));
    // Gomega prints addresses, which would keep equal failures apart.
    let text = POINTER.replace_all(text, "");
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("each pattern is a constant that the tests use")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::node::Node;
    use crate::journal::{FaultRecord, Text};
    use crate::profile::RivalChange;

    fn ginkgo(message: &str) -> TestFailure {
        let output = format!(
            "• [FAILED] [0.1 seconds]\n  Timeline >>\n  [FAILED] in [It] - a_test.go:7 @ 12:00\n  \
             ERROR Reconciler error Post \"https://127.0.0.1:1/api\": EOF\n  << Timeline\n\n  \
             \x1b[38;5;9m[FAILED] {message}\x1b[0m\n  In \x1b[1m[It]\x1b[0m at: a_test.go:7\n\n\
             Summarizing 1 Failure:\n  [FAIL] Database [It] has one Secret\n--- FAIL: TestAll (3s)\nFAIL\n"
        );
        TestFailure::first_in(&output).unwrap()
    }

    #[test]
    fn ginkgos_message_is_read_without_the_log_before_it() {
        let failure = ginkgo("Expected\n      <int>: 2\n  to equal\n      <int>: 1");
        assert_eq!(
            failure.sentence(),
            "Database [It] has one Secret: Expected <int>: 2 to equal <int>: 1"
        );
        assert!(!failure.quotes_error_of(&Fault::Eof));
    }

    #[test]
    fn a_test_that_got_the_faults_own_error_is_recognised() {
        let failure = ginkgo(
            "Unexpected error:\n  <*url.Error | 0xc0a>: Post \"https://127.0.0.1:1/api\": EOF",
        );
        assert!(failure.quotes_error_of(&Fault::Eof));
        assert!(!failure.quotes_error_of(&Fault::Conflict(RivalChange::Label)));
        assert!(!failure.sentence().contains("0xc0a"));
    }

    fn firing(at: &str, fault: &str) -> RecordedFiring {
        let line = format!(
            r#"{{"t": 1, "epoch": 0, "rule": "r", "key": "k", "n": 1, "at": "{at}", "fault": {fault}}}"#
        );
        let record: FaultRecord<Text> = serde_json::from_str(&line).unwrap();
        let faults = Fault::read_list(&Node::root(&record.fault)).unwrap();
        RecordedFiring { record, faults }
    }

    #[test]
    fn a_wait_that_ends_before_the_fault_has_found_nothing() {
        let gap = r#"{"hold": {"for": "3s", "then": "expire"}}"#;
        for (waited, at, fault, is_too_short) in [
            (
                "Timed out after 1.001s.",
                "event",
                r#"{"hold": "3s"}"#,
                true,
            ),
            (
                "Timed out after 5.000s.",
                "event",
                r#"{"hold": "3s"}"#,
                false,
            ),
            ("Timed out after 5.001s.", "event", gap, true),
            ("Timed out after 10.001s.", "event", gap, false),
            (
                "Timed out after 2.001s.",
                "request",
                r#"{"delay": "2s"}"#,
                true,
            ),
            (
                "Timed out after 1.001s.",
                "request",
                r#"{"status": 429}"#,
                true,
            ),
            (
                "Timed out after 0.100s.",
                "request",
                r#"{"status": 500}"#,
                false,
            ),
            ("Timed out after 1.001s.", "response", r#""eof""#, false),
            ("Context was cancelled after 2.000s.", "event", gap, true),
            ("Failed after 0.101s.", "event", gap, false),
        ] {
            let said = ginkgo(waited).wait_shorter_than(&[firing(at, fault)]);
            assert_eq!(said.is_some(), is_too_short, "{waited} {fault}");
        }
        let failure = ginkgo("Timed out after 1.001s.\n  Expected success");
        assert_eq!(failure.name(), "Database [It] has one Secret");
        assert_eq!(
            failure.wait_shorter_than(&[firing("event", gap)]).unwrap(),
            "Database [It] has one Secret: its wait of 1.0s is too short for a fault that holds up \
             any client for 4s600ms; let it wait for 10s or more"
        );
    }

    #[test]
    fn a_plain_test_gives_its_last_entry() {
        let output = "--- FAIL: TestA (1s)\n    a_test.go:5: log\n    a_test.go:9: got 2,\n        want 1\nFAIL\n";
        assert_eq!(
            TestFailure::first_in(output).unwrap().sentence(),
            "TestA: got 2, want 1"
        );
        assert!(TestFailure::first_in("ok  \texample.com/a\n").is_none());
    }
}
