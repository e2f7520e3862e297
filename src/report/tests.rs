use serde_json::{Value, json};

use super::*;

/// A journal in which `rule` fires at second 1 on request 1. Each request is a GET of /p that
/// starts at its first number, takes 0.1 s and gets a 200, but for what its map says.
fn report(rule: Value, requests: &[(f64, Value)], end: Value) -> Report {
    let merged = |mut base: Value, more: &Value| {
        json_patch::merge(&mut base, more);
        base
    };
    let rule = merged(json!({"name": "r", "at": "request"}), &rule);
    let mut lines = vec![
        json!({"type": "start", "t": 0, "epoch": 0, "format": 1, "seed": 1, "mode": "terminate", "profile": {"rules": [rule]}}),
        json!({"type": "fault", "t": 1, "epoch": 0, "rule": "r", "key": "k", "n": 1, "at": rule["at"], "fault": rule["fault"], "conn": 1, "request": 1}),
    ];
    lines.extend(requests.iter().zip(1..).map(|((started, more), id)| {
        let (t, base) = (
            started + 0.1,
            json!({"type": "request", "request": id, "method": "GET", "path": "/p", "status": 200}),
        );
        merged(
            merged(base, &json!({"started": started, "t": t, "answered": t})),
            more,
        )
    }));
    lines.extend((!end.is_null()).then(|| merged(json!({"type": "end", "t": 99}), &end)));
    let text: String = lines.iter().map(|line| format!("{line}\n")).collect();
    Report::of(&Journal::whole(crate::journal::Reader::new("j".as_ref(), text.as_bytes())).unwrap())
}

fn sentence(rule: Value, requests: &[(f64, Value)], end: Value) -> String {
    report(rule, requests, end).verdicts[0].sentence()
}

fn cut() -> Value {
    json!({"status": null, "ended_by": "injected"})
}

#[test]
fn retries_are_counted_up_to_the_first_success() {
    let requests = [
        (1.0, cut()),
        (2.1, json!({"status": 503})),
        (3.0, json!({"path": "/other"})),
        (4.2, json!({})),
        (9.0, json!({})),
    ];
    assert_eq!(
        sentence(json!({"fault": "eof"}), &requests, json!({"exit": 0})),
        "recovered in 3.3s; retried 2 times, after 1.0s, 2.0s"
    );
}

#[test]
fn no_recovery_is_giving_up_hanging_or_unknown_by_how_the_run_ended() {
    for (end, expected) in [
        (json!({"exit": 1}), "gave up; no retry"),
        (json!({"exit": 143, "timed_out": true}), "hung; no retry"),
        (json!({}), "unknown; no retry"),
        (Value::Null, "unknown; no retry"),
    ] {
        assert_eq!(
            sentence(json!({"fault": "eof"}), &[(1.0, cut())], end),
            expected
        );
    }
    assert_eq!(
        sentence(json!({"fault": "eof"}), &[], Value::Null),
        "unknown"
    );
}

#[test]
fn a_slowed_request_is_unharmed_and_a_misled_one_unknown() {
    assert_eq!(
        sentence(
            json!({"fault": {"delay": "1s"}}),
            &[(1.0, json!({}))],
            json!({"exit": 0})
        ),
        "unharmed"
    );
    assert_eq!(
        sentence(
            json!({"fault": "stale", "at": "response"}),
            &[(1.0, json!({}))],
            json!({"exit": 0})
        ),
        "unknown"
    );
}

#[test]
fn recovery_is_timed_to_the_first_success_even_the_victims_own() {
    let holds = |fault: Value, requests: &[(f64, Value)]| {
        let rule = json!({"fault": fault, "at": "stream", "expect": {"recovered": "1s"}});
        report(rule, requests, json!({"exit": 0})).unmet().count() == 0
    };
    let conflict = (1.2, json!({"status": 409}));
    assert!(holds(
        json!("eof"),
        &[(1.0, cut()), conflict.clone(), (1.4, json!({}))]
    ));
    assert!(!holds(
        json!("eof"),
        &[(1.0, cut()), conflict, (2.4, json!({}))]
    ));
    for (victim, expected) in [
        (json!({}), true),
        (json!({"t": 3.0}), false),
        (json!({"ended_by": "client"}), false),
        (json!({"ended_by": "injected", "at_stop": true}), false),
        (
            json!({"ended_by": "client", "verb": "watch", "t": 50.0}),
            true,
        ),
    ] {
        assert_eq!(
            holds(json!({"delay": "2s"}), &[(1.0, victim.clone())]),
            expected,
            "{victim}"
        );
    }
}

#[test]
fn a_repeated_write_is_named_only_if_it_had_been_applied() {
    let requests = |upstream: Value| {
        let lost = json!({"method": "POST", "status": null, "upstream_status": upstream, "ended_by": "injected"});
        [(1.0, lost), (1.2, json!({"method": "POST", "status": 409}))]
    };
    let expected = "the retry got the upstream's own 409; retried 1 time, after 100ms";
    assert_eq!(
        sentence(
            json!({"fault": "eof"}),
            &requests(Value::Null),
            json!({"exit": 1})
        ),
        expected
    );
    let applied = sentence(
        json!({"fault": "eof", "at": "response"}),
        &requests(json!(201)),
        json!({"exit": 1}),
    );
    assert_eq!(
        applied,
        format!("{expected}; sent again a write that had been applied")
    );
}

#[test]
fn a_watch_resumes_or_relists() {
    let (cut, resumed) = (
        json!({"verb": "watch", "ended_by": "injected"}),
        json!({"verb": "watch", "resumed": true}),
    );
    let rule = json!({"fault": "eof", "at": "stream"});
    assert!(
        sentence(
            rule.clone(),
            &[(0.9, cut.clone()), (2.0, resumed.clone()), (3.0, json!({}))],
            json!({})
        )
        .ends_with("the watch resumed")
    );
    assert!(
        sentence(
            rule,
            &[(0.9, cut), (1.5, json!({})), (2.0, resumed)],
            json!({})
        )
        .ends_with("the watch relisted")
    );
}

#[test]
fn exit_0_after_a_cut_exec_is_named() {
    let exec = [(
        0.9,
        json!({"status": 101, "subresource": "exec", "upgrade": "spdy", "ended_by": "injected"}),
    )];
    assert!(
        sentence(
            json!({"fault": "eof", "at": "stream"}),
            &exec,
            json!({"exit": 0})
        )
        .ends_with("exited 0 although its exec was cut")
    );
    assert_eq!(
        sentence(
            json!({"fault": "eof", "at": "stream"}),
            &exec,
            json!({"exit": 1})
        ),
        "gave up; no retry"
    );
}

#[test]
fn each_part_of_an_expect_fails_with_its_own_sentence() {
    let rule = json!({"fault": {"status": 429}, "expect": {"fired": "2..", "recovered": "1s", "max-rate": 5, "honours-retry-after": true}});
    let refusal = json!({"status": 429, "retry_after": 1, "ended_by": "injected"});
    let storm: Vec<_> = (0..20)
        .map(|i| (1.0 + f64::from(i) * 0.01, refusal.clone()))
        .collect();
    let unmet: Vec<_> = report(rule.clone(), &storm, json!({"exit": 0}))
        .unmet()
        .cloned()
        .collect();
    for (sentence, part) in unmet.iter().zip([
        "at least 2 times, and fired 1 time",
        "recover within 1s",
        "at most 5 times",
        "honour Retry-After",
    ]) {
        assert!(sentence.contains(part), "{sentence}");
    }
    assert!(unmet.len() == 4 && unmet[3].contains("stormed, with 19 retries in a second"));

    let mut polite = rule;
    (polite["expect"]["fired"], polite["expect"]["recovered"]) = (json!(1), json!("2s"));
    assert_eq!(
        report(
            polite,
            &[(1.0, refusal), (2.1, json!({}))],
            json!({"exit": 0})
        )
        .unmet()
        .count(),
        0
    );
}
