//! Verdicts that follow from retries and from how the run ended.

use serde_json::{Value, json};

use super::{SampleRun, cut, merged};

fn eof() -> SampleRun {
    SampleRun::under(json!({"fault": "eof"})).request(1.0, cut())
}

fn watch(changes: Value) -> Value {
    merged(json!({"verb": "watch"}), changes)
}

fn expired_watch() -> SampleRun {
    SampleRun::under(json!({"fault": "expire"}))
        .request(1.0, watch(json!({"ended_by": "injected"})))
}

#[test]
fn retries_are_counted_up_to_the_first_success() {
    let run = eof()
        .request(2.1, json!({"status": 503}))
        .request(3.0, json!({"path": "/other"}))
        .request(4.2, json!({}))
        .request(9.0, json!({}))
        .exit(0);
    assert_eq!(
        run.sentence(),
        "recovered in 3.3s; retried 2 times, after 1.0s, 2.0s"
    );
}

#[test]
fn no_recovery_is_giving_up_hanging_or_unknown_by_how_the_run_ended() {
    let timed_out = json!({"exit": 143, "timed_out": true});
    let stopped = json!({"exit": 0, "stopped": true});
    assert_eq!(eof().exit(1).sentence(), "gave up; no retry");
    assert_eq!(eof().end(timed_out).sentence(), "hung; no retry");
    assert_eq!(eof().end(stopped).sentence(), "gave up; no retry");
    assert_eq!(eof().end(json!({})).sentence(), "unknown; no retry");
    assert_eq!(eof().sentence(), "unknown; no retry");
    assert_eq!(
        SampleRun::under(json!({"fault": "eof"})).sentence(),
        "unknown"
    );
}

#[test]
fn a_client_that_is_still_waiting_when_it_is_stopped_hung() {
    let verdict = |fault: Value, left_at: f64, end: Value| {
        let victim = json!({"status": null, "ended_by": "client", "t": left_at});
        let end = merged(json!({"exit": 0, "stopped": true}), end);
        SampleRun::under(json!({"fault": fault}))
            .request(1.0, victim)
            .end(end)
            .sentence()
    };
    let slow_stop = json!({"stop_began": 9.0});
    assert_eq!(
        verdict(json!("stall"), 9.1, slow_stop.clone()),
        "hung; no retry"
    );
    assert_eq!(
        verdict(json!({"delay": "1h"}), 9.1, slow_stop.clone()),
        "hung; no retry"
    );
    assert_eq!(verdict(json!("stall"), 3.0, slow_stop), "gave up; no retry");
    // An older journal does not say when the stop began.
    assert_eq!(
        verdict(json!("stall"), 1.5, json!({"t": 1.51})),
        "hung; no retry"
    );
}

#[test]
fn a_client_that_is_stopped_while_it_backs_off_is_not_blamed() {
    let out_of_time = json!({"exit": 143, "timed_out": true, "t": 2.0});
    assert_eq!(
        expired_watch().end(out_of_time).sentence(),
        "unknown; no retry"
    );

    let stopped = json!({"exit": 0, "stopped": true, "t": 12.0});
    let run = eof().request(5.1, json!({"status": 503})).end(stopped);
    assert_eq!(run.sentence(), "unknown; retried 1 time, after 4.0s");
}

#[test]
fn a_slowed_request_is_unharmed_and_a_misled_one_unknown() {
    let verdict = |rule| {
        SampleRun::under(rule)
            .request(1.0, json!({}))
            .exit(0)
            .sentence()
    };
    assert_eq!(verdict(json!({"fault": {"delay": "1s"}})), "unharmed");
    assert_eq!(
        verdict(json!({"fault": "stale", "at": "response"})),
        "unknown"
    );
}

#[test]
fn recovery_is_timed_to_the_first_success_even_the_victims_own() {
    let under = |fault| {
        SampleRun::under(json!({"fault": fault, "at": "stream", "expect": {"recovered": "1s"}}))
    };
    let holds = |run: SampleRun| run.exit(0).report().unmet().count() == 0;

    let conflict = under(json!("eof"))
        .request(1.0, cut())
        .request(1.2, json!({"status": 409}));
    assert!(holds(conflict.clone().request(1.4, json!({}))));
    assert!(!holds(conflict.request(2.4, json!({}))));

    for (victim, expected) in [
        (json!({}), true),
        (json!({"t": 3.0}), false),
        (json!({"ended_by": "client"}), false),
        (json!({"ended_by": "injected", "at_stop": true}), false),
        (watch(json!({"ended_by": "client", "t": 50.0})), true),
    ] {
        let run = under(json!({"delay": "2s"})).request(1.0, victim.clone());
        assert_eq!(holds(run), expected, "{victim}");
    }
}

#[test]
fn a_watch_resumes_or_relists() {
    let resumed = watch(json!({"resumed": true}));
    let run = expired_watch()
        .request(2.0, resumed.clone())
        .request(3.0, json!({}));
    assert!(run.sentence().ends_with("the watch resumed"));
    let run = expired_watch()
        .request(1.5, json!({}))
        .request(2.0, resumed);
    assert!(run.sentence().ends_with("the watch relisted"));
    let run = expired_watch().request(1.5, watch(json!({})));
    assert!(run.sentence().ends_with("the watch relisted"));
}

#[test]
fn a_relist_is_a_recovery_with_no_new_watch_and_by_any_path() {
    let out_of_time = json!({"exit": 143, "timed_out": true});
    for relist in [
        json!({}),
        json!({"path": "/another/version"}),
        json!({"user_agent": "node"}),
    ] {
        let run = expired_watch()
            .request(1.9, relist)
            .end(out_of_time.clone());
        assert_eq!(
            run.sentence(),
            "recovered in 1.0s; no retry; the watch relisted"
        );
    }
    let refused = expired_watch().request(1.9, json!({"status": 403}));
    assert_eq!(refused.end(out_of_time).sentence(), "hung; no retry");
}

#[test]
fn a_new_watch_that_ran_for_a_while_is_a_recovery_though_it_broke_too() {
    let run = expired_watch().request(1.9, watch(json!({"t": 30.0, "ended_by": "upstream"})));
    assert!(run.exit(0).sentence().starts_with("recovered in 1.0s"));
}

#[test]
fn exit_0_after_a_cut_exec_is_named() {
    let exec =
        json!({"status": 101, "subresource": "exec", "upgrade": "spdy", "ended_by": "injected"});
    let run = SampleRun::under(json!({"fault": "eof", "at": "stream"})).request(0.9, exec);
    assert!(
        run.clone()
            .exit(0)
            .sentence()
            .ends_with("exited 0 although its exec was cut")
    );
    assert_eq!(run.exit(1).sentence(), "gave up; no retry");
}

#[test]
fn each_part_of_an_expect_fails_with_its_own_sentence() {
    let rule = |fired: Value, recovered: &str| {
        let expect = json!({"fired": fired, "recovered": recovered, "max-rate": 5, "honours-retry-after": true});
        json!({"fault": {"status": 429}, "expect": expect})
    };
    let refusal = json!({"status": 429, "retry_after": 1, "ended_by": "injected"});

    let mut storm = SampleRun::under(rule(json!("2.."), "1s"));
    for index in 0..20 {
        storm = storm.request(1.0 + f64::from(index) * 0.01, refusal.clone());
    }
    let unmet: Vec<_> = storm.exit(0).report().unmet().cloned().collect();
    let parts = [
        "at least 2 times, and fired 1 time",
        "recover within 1s",
        "at most 5 times",
        "honour Retry-After",
    ];
    assert_eq!(unmet.len(), parts.len());
    for (sentence, part) in unmet.iter().zip(parts) {
        assert!(sentence.contains(part), "{sentence}");
    }
    assert!(unmet[3].contains("stormed, with 19 retries in a second"));

    let polite = SampleRun::under(rule(json!(1), "2s"))
        .request(1.0, refusal)
        .request(2.1, json!({}));
    assert_eq!(polite.exit(0).report().unmet().count(), 0);
}
