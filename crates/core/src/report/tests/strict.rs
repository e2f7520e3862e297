//! Whether a run tested anything.

use serde_json::{Value, json};

use super::SampleRun;
use crate::report::{junit, text};

fn tally(epoch: u64, matches: u64) -> Value {
    json!({"type": "tally", "epoch": epoch, "rule": "r", "matches": matches})
}

fn idle(expect: Value) -> SampleRun {
    let rule = json!({"name": "r", "at": "request", "fault": "eof", "expect": expect});
    SampleRun::idle(json!([rule])).request(1.0, json!({}))
}

fn expecting_recovery() -> SampleRun {
    idle(json!({"recovered": "5s"}))
}

#[test]
fn a_rule_that_nothing_matched_fails_and_its_expect_gets_a_warning() {
    let report = expecting_recovery().with(tally(0, 0)).exit(0).report();
    assert_eq!(report.strict_failures(), ["nothing matched the rule r"]);
    assert_eq!(
        report.warnings(),
        ["nothing matched r, so its `expect` tested nothing"]
    );
    assert!(text::summary(&report).ends_with(
        "  r never fired: nothing matched it\n  the command's requests: list secrets\n"
    ));
    assert!(!junit::of_run(&report, false).contains("<failure"));
    assert!(junit::of_run(&report, true).contains(">nothing matched the rule r\n</failure>"));
}

#[test]
fn a_rule_that_matched_in_any_epoch_or_is_meant_to_stay_idle_passes() {
    let mut switched = expecting_recovery().with(tally(0, 0));
    let mut switch = switched.lines[0].clone();
    switch["type"] = json!("switch");
    switch["epoch"] = json!(1);
    switched = switched.with(switch).with(tally(1, 3));
    let guard = idle(json!({"fired": 0})).with(tally(0, 0));
    for run in [switched, guard] {
        let report = run.exit(0).report();
        assert_eq!(report.strict_failures(), [""; 0]);
        assert_eq!(report.warnings(), [""; 0]);
    }
}

#[test]
fn no_traffic_a_short_journal_an_old_journal_and_an_unmet_expect_each_fail() {
    let cases = [
        (SampleRun::idle(json!([])).exit(0), "no traffic"),
        (expecting_recovery().with(tally(0, 1)), "cut short"),
        (
            expecting_recovery().exit(0),
            "does not say whether anything matched",
        ),
        (
            idle(json!({"fired": 1})).with(tally(0, 1)).exit(0),
            "expected to fire 1 time",
        ),
    ];
    for (run, reason) in cases {
        let failures = run.report().strict_failures();
        assert_eq!(failures.len(), 1, "{failures:?}");
        assert!(failures[0].contains(reason), "{failures:?}");
    }
}
