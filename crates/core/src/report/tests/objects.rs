//! Verdicts that depend on which object a request named, and which process made it.

use serde_json::json;

use super::{SampleRun, create, cut, lost, merged};
use crate::report::Outcome;

fn losing_replies() -> SampleRun {
    SampleRun::under(json!({"fault": "eof", "at": "response", "expect": {"recovered": "5s"}}))
}

fn lost_generated_create() -> SampleRun {
    losing_replies().request(0.95, lost(create("db-*", "db-a")))
}

#[test]
fn a_blind_retry_of_a_generated_name_is_a_duplicate() {
    let report = lost_generated_create()
        .request(1.15, create("db-*", "db-b"))
        .exit(0)
        .report();
    let expected = "made a duplicate: secrets db-a, whose reply was lost, and then db-b";
    assert_eq!(report.duplicate().as_deref(), Some(expected));
    assert_eq!(
        report.verdicts[0].sentence(),
        format!("{expected}; retried 1 time, after 100ms")
    );
    assert_eq!(
        json!(report.verdicts[0].findings),
        json!(["repeated-write", "duplicate"])
    );
    assert_eq!(report.unmet().count(), 1);
}

#[test]
fn a_duplicate_is_one_whoever_makes_it_and_whatever_becomes_of_its_reply() {
    let rerun = merged(create("db-*", "db-b"), json!({"conn": 2}));
    let by_script = lost_generated_create()
        .connection(1, 10, 1.1)
        .request(1.5, rerun)
        .connection(2, 11, 1.7);
    assert_eq!(
        by_script.exit(0).report().verdicts[0].outcome,
        Outcome::Duplicate
    );

    let lost_again = lost_generated_create().request(1.5, lost(create("db-*", "db-b")));
    assert_eq!(
        lost_again.exit(1).report().verdicts[0].outcome,
        Outcome::Duplicate
    );
}

#[test]
fn looking_instead_of_retrying_is_a_recovery() {
    let listed = lost_generated_create().request(1.2, json!({}));
    let report = listed.clone().exit(0).report();
    assert_eq!(
        report.verdicts[0].sentence(),
        "recovered in 300ms; no retry; read back what it had written"
    );
    assert_eq!(report.unmet().count(), 0);
    assert_eq!(listed.exit(1).sentence(), "gave up; no retry");

    let watched = lost_generated_create().event(0.99, "ADDED", "db-a").exit(0);
    assert_eq!(
        watched.sentence(),
        "recovered in 0ms; no retry; a watch showed it what it had written"
    );

    let elsewhere = lost_generated_create()
        .request(1.2, json!({"namespace": "other"}))
        .request(1.3, json!({"verb": "get", "name": "unrelated"}))
        .event(1.4, "ADDED", "unrelated");
    assert_eq!(elsewhere.exit(0).sentence(), "gave up; no retry");
}

#[test]
fn a_client_that_may_mean_to_make_several_is_not_accused() {
    let second = create("db-*", "db-b");
    let saw_it = lost_generated_create()
        .event(1.1, "ADDED", "db-a")
        .request(1.5, second.clone());
    let had_made_one = lost_generated_create()
        .request(0.5, create("db-*", "db-0"))
        .request(1.5, second.clone());
    let old_journal = losing_replies()
        .request(
            0.95,
            json!({"method": "POST", "verb": "create", "status": null, "upstream_status": 201}),
        )
        .request(
            1.5,
            json!({"method": "POST", "verb": "create", "status": 201}),
        );
    for run in [saw_it, had_made_one, old_journal] {
        let report = run.exit(0).report();
        let sentence = report.verdicts[0].sentence();
        assert!(sentence.starts_with("unknown"), "{sentence}");
        assert!(
            sentence.ends_with("unless this was another object"),
            "{sentence}"
        );
        assert_eq!(report.unmet().count(), 0);
    }

    let never_applied = losing_replies().request(0.95, merged(create("db-*", ""), cut()));
    assert_eq!(
        never_applied.request(1.5, second).exit(0).report().verdicts[0].outcome,
        Outcome::Recovered
    );
}

#[test]
fn the_create_of_another_object_is_no_retry() {
    let run = losing_replies()
        .request(0.95, lost(create("a", "a")))
        .request(1.2, create("b", "b"));
    assert_eq!(run.exit(1).sentence(), "gave up; no retry");
}

#[test]
fn a_repeated_write_is_named_only_if_it_had_been_applied() {
    let conflict = merged(create("a", "a"), json!({"status": 409}));
    let expected = "the retry got the upstream's own 409; retried 1 time, after 100ms";

    let refused = losing_replies().request(1.0, merged(create("a", "a"), cut()));
    assert_eq!(
        refused.request(1.2, conflict.clone()).exit(1).sentence(),
        expected
    );

    let applied = losing_replies()
        .request(1.0, lost(create("a", "a")))
        .request(1.2, conflict);
    let expected = format!("{expected}; sent again a write that had been applied");
    assert_eq!(applied.clone().exit(1).sentence(), expected);

    let adopted = applied.request(1.4, json!({"verb": "get", "name": "a", "path": "/p/a"}));
    assert_eq!(adopted.exit(0).report().unmet().count(), 0);
}

#[test]
fn an_update_after_a_fresh_read_is_not_a_repeated_write() {
    let update = json!({"method": "PUT", "verb": "update", "name": "a"});
    let run = losing_replies()
        .request(0.95, lost(update.clone()))
        .request(1.2, json!({"verb": "get", "name": "a"}))
        .request(50.0, update);
    let report = run.exit(0).report();
    assert_eq!(report.verdicts[0].findings, []);
    assert_eq!(report.unmet().count(), 0);
}

#[test]
fn another_processs_request_is_a_rerun_and_the_first_gave_up() {
    let failed = SampleRun::under(json!({"fault": "eof"}))
        .request(1.0, cut())
        .connection(1, 10, 1.1);
    let again = failed.request(1.4, json!({"conn": 2}));
    let script = again.clone().connection(2, 11, 1.6);
    let expected = "gave up; no retry; a rerun by another process got 200 after 500ms";
    assert_eq!(script.clone().exit(0).sentence(), expected);
    assert_eq!(script.clone().end(json!({})).sentence(), expected);
    assert_eq!(
        script
            .end(json!({"exit": 143, "timed_out": true}))
            .sentence(),
        expected
    );

    let retried = "recovered in 500ms; retried 1 time, after 300ms";
    assert_eq!(
        again.clone().connection(2, 10, 1.6).exit(0).sentence(),
        retried
    );
    // The second connection is still open, so nothing says whose it is.
    assert_eq!(again.sentence(), retried);
}

#[test]
fn another_process_that_runs_alongside_hides_no_retry() {
    let refusal = json!({"status": 429, "retry_after": 1, "ended_by": "injected"});
    let run = SampleRun::under(json!({"fault": {"status": 429}}))
        .request(1.0, refusal)
        .request(1.2, json!({"conn": 2}))
        .connection(2, 11, 1.4)
        .request(2.1, json!({}))
        .connection(1, 10, 2.3);
    assert_eq!(
        run.exit(0).sentence(),
        "recovered in 1.2s; retried 1 time, after 1.0s"
    );
}

#[test]
fn after_a_fault_on_a_connection_only_the_same_process_retries() {
    let mut run =
        SampleRun::under(json!({"fault": "reset", "at": "handshake"})).connection(1, 10, 1.0);
    run.lines[1]["request"].take();
    let same = run.clone().connection(2, 10, 1.7).exit(0);
    assert_eq!(
        same.sentence(),
        "recovered in 500ms; connected again 1 time, after 500ms"
    );
    let other = run.connection(2, 11, 1.7).exit(0);
    assert_eq!(
        other.sentence(),
        "gave up; no retry; another process connected after 500ms"
    );
}
