//! Verdicts that depend on what a later write to the same object does.

use serde_json::{Value, json};

use super::{SampleRun, cut, lost, merged};
use crate::report::Outcome;

fn sets(fields: &[&str]) -> Value {
    json!({"method": "PATCH", "verb": "patch", "name": "a", "changes": fields})
}

fn removes(field: &str) -> Value {
    merged(sets(&[field]), json!({"removes": [field]}))
}

fn after(victim: Value) -> SampleRun {
    SampleRun::under(json!({"fault": "eof", "expect": {"recovered": "5s"}})).request(0.95, victim)
}

#[test]
fn a_write_that_undoes_the_lost_one_is_no_recovery() {
    let lease = |write| merged(write, json!({"resource": "leases"}));
    for (victim, next) in [
        (sets(&["status.me"]), removes("status.me")),
        (sets(&["status.me"]), removes("status")),
        (removes("spec.unschedulable"), sets(&["spec.unschedulable"])),
        (
            lease(sets(&["spec.renewTime"])),
            lease(sets(&["spec.holderIdentity", "spec.renewTime"])),
        ),
    ] {
        let report = after(merged(victim, cut()))
            .request(1.1, next)
            .exit(0)
            .report();
        assert_eq!(
            report.verdicts[0].sentence(),
            "gave up; no retry; a later write did the opposite"
        );
        assert_eq!(report.unmet().count(), 1);
    }
}

#[test]
fn only_a_write_that_does_some_of_what_was_lost_is_its_retry() {
    let run = after(merged(sets(&["status.a", "status.b"]), cut()))
        .request(1.1, sets(&["metadata.labels"]))
        .request(1.3, removes("status.a"));
    assert_eq!(
        run.clone().exit(0).report().verdicts[0].outcome,
        Outcome::GaveUp
    );

    let partly = merged(
        sets(&["status.a", "status.b"]),
        json!({"removes": ["status.b"]}),
    );
    for retry in [sets(&["status.a", "status.c"]), partly, sets(&[])] {
        assert_eq!(
            run.clone().request(1.9, retry).exit(0).sentence(),
            "recovered in 1.0s; retried 1 time, after 850ms"
        );
    }
}

#[test]
fn a_client_that_backs_out_of_an_applied_write_made_no_use_of_its_watch() {
    let outcome = |field, undone_at| {
        let run = after(lost(sets(&[field])))
            .event(0.99, "MODIFIED", "a")
            .request(undone_at, removes(field));
        run.exit(0).report().verdicts[0].outcome
    };
    assert_eq!(outcome("status.me", 1.1), Outcome::GaveUp);
    assert_eq!(outcome("status.me", 30.0), Outcome::Recovered);
    assert_eq!(outcome("metadata.finalizers", 1.1), Outcome::Recovered);
}
