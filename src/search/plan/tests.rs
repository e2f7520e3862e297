use serde_json::{Value, json};

use super::*;
use crate::journal::Reader;

const ONE_SHOT: Scope = Scope {
    kinds: &[],
    in_sandbox: false,
    in_envtest: false,
    is_controller: false,
    has_samples: false,
    has_room_for_a_standby: true,
    course: None,
    has_outside_state: false,
    is_chosen: &|_| true,
};

const CONTROLLER: Scope = Scope {
    in_sandbox: true,
    is_controller: true,
    ..ONE_SHOT
};

/// A journal of these records. Each is a request that was answered with 200, unless it says otherwise.
fn journal(records: &[Value]) -> Journal {
    let start = json!({"type": "start", "t": 0, "epoch": 0, "format": 1, "seed": 1, "mode": "terminate", "profile": {"rules": []}});
    let mut text = format!("{start}\n");
    for (index, fields) in records.iter().enumerate() {
        let mut record = json!({"type": "request", "request": index + 1, "t": index, "status": 200, "bytes": 100, "protocol": "h2", "resource": "configmaps"});
        json_patch::merge(&mut record, fields);
        text += &format!("{record}\n");
    }
    Journal::whole(Reader::new("j".as_ref(), text.as_bytes())).unwrap()
}

/// Every rule of the plan must load.
fn plan(runs: &[&[Value]], scope: &Scope) -> SearchPlan {
    let journals: Vec<_> = runs.iter().map(|records| journal(records)).collect();
    let plan = SearchPlan::of_runs(&Vec::from_iter(&journals), None, scope);
    assert!(!plan.left_out.concat().contains("no rule can name"));
    plan
}

fn targets(plan: &SearchPlan, fault: &str) -> Vec<String> {
    let trials = plan.trials.iter().filter(|trial| trial.fault == fault);
    trials.map(|trial| trial.target.clone()).collect()
}

fn create(object: &str) -> Value {
    json!({"verb": "create", "object": object})
}

fn patch(changes: &[&str]) -> Value {
    json!({"verb": "patch", "name": "a", "changes": changes})
}

#[test]
fn the_order_of_a_race_changes_no_trial() {
    let trials = |records: &[Value]| {
        let mut trials = plan(&[records], &ONE_SHOT).trials;
        trials.sort_by_key(|trial| trial.name.clone());
        json!(trials)
    };
    assert_eq!(
        trials(&[create("a"), create("b")]),
        trials(&[create("b"), create("a")])
    );
}

#[test]
fn writes_to_one_object_are_told_apart_by_a_field_and_then_by_counting() {
    let writes = [
        patch(&["data"]),
        patch(&["data", "metadata.finalizers"]),
        patch(&["data"]),
        patch(&["data", "metadata.finalizers"]),
    ];
    let expected = [
        "patch configmaps a #1",
        "patch configmaps a (metadata.finalizers) #1",
        "patch configmaps a #3",
        "patch configmaps a (metadata.finalizers) #2",
    ];
    assert_eq!(targets(&plan(&[&writes], &ONE_SHOT), "500"), expected);
}

#[test]
fn a_made_up_name_becomes_a_pattern_that_counts_all_it_matches() {
    let first = [create("c-main"), create("c-x1")];
    let second = [create("c-main"), create("c-y2")];
    let expected = ["create configmaps c-main #1", "create configmaps c-* #2"];
    assert_eq!(
        targets(&plan(&[&first, &second], &ONE_SHOT), "500"),
        expected
    );
}

#[test]
fn each_protocol_is_counted_apart_so_that_a_goaway_finds_its_request() {
    let list = |protocol| json!({"verb": "list", "protocol": protocol});
    let plan = plan(&[&[list("http/1.1"), list("h2")]], &ONE_SHOT);
    assert_eq!(targets(&plan, "goaway"), ["list configmaps over h2 #1"]);
}

#[test]
fn what_is_left_out_is_said() {
    let plan = plan(&[&vec![patch(&[]); 12]], &ONE_SHOT);
    assert_eq!(targets(&plan, "500").len(), 10);
    assert_eq!(
        plan.left_out,
        ["2 writes after the first 10 that looked the same"]
    );
}

#[test]
fn a_plan_with_no_sandbox_has_only_what_needs_no_oracle_and_ends() {
    let watch = json!({"verb": "watch", "resumed": true});
    let plan = plan(&[&[patch(&[]), watch]], &ONE_SHOT);
    let mut kinds: Vec<_> = plan.trials.iter().map(|trial| &trial.fault).collect();
    kinds.dedup();
    let expected = "lost-reply cut-body 429 500 503 goaway expired-watch";
    assert_eq!(kinds, Vec::from_iter(expected.split(' ')));
}

#[test]
fn a_controller_is_tried_at_each_step_on_what_can_matter() {
    let records = [
        json!({"verb": "list", "cached": true}),
        json!({"verb": "watch", "resumed": true}),
        json!({"verb": "get", "resource": "", "path": "/apis"}),
        json!({"type": "step", "name": "create", "what": "began"}),
        json!({"type": "event", "request": 2, "event": "ADDED"}),
        json!({"verb": "create", "object": "a", "step": "create"}),
        json!({"verb": "update", "name": "a", "changed": false, "step": "create"}),
        json!({"verb": "create", "resource": "events", "step": "create"}),
        json!({"type": "step", "name": "delete", "what": "began"}),
        json!({"verb": "update", "name": "a", "changed": true, "step": "delete"}),
    ];
    let plan = plan(&[&records], &CONTROLLER);
    let expected = ["create configmaps a #1", "update configmaps a #1"];
    assert_eq!(targets(&plan, "crash"), expected);
    assert_eq!(targets(&plan, "conflict"), expected[1..]);
    assert_eq!(targets(&plan, "gap"), ["watch configmaps"]);
    assert_eq!(
        targets(&plan, "time-travel"),
        ["a restart that sees step \"create\""]
    );
    assert_eq!(targets(&plan, "deaf-watch"), [""; 0]);
    assert_eq!(
        plan.trials[0].cause,
        "a crash that follows \"create configmaps a\""
    );
    assert!(
        plan.left_out
            .contains(&"1 write that changed nothing".into())
    );
}

#[test]
fn a_controller_that_never_reads_from_a_cache_does_not_travel_in_time() {
    let records = [
        json!({"type": "step", "name": "create", "what": "began"}),
        json!({"type": "step", "name": "delete", "what": "began"}),
        json!({"verb": "delete", "name": "a", "step": "delete"}),
    ];
    let plan = plan(&[&records], &CONTROLLER);
    assert_eq!(targets(&plan, "time-travel"), [""; 0]);
    assert!(
        plan.left_out
            .iter()
            .any(|sentence| sentence.starts_with("time-travel"))
    );
}

#[test]
fn no_trial_is_planned_that_could_not_fire() {
    let records = [
        json!({"verb": "patch", "name": "a", "status": 201}),
        json!({"verb": "watch"}),
        json!({"type": "event", "request": 2, "event": "ADDED"}),
        json!({"type": "event", "request": 2, "event": "BOOKMARK"}),
    ];
    let scope = Scope {
        in_sandbox: true,
        ..ONE_SHOT
    };
    let plan = plan(&[&records], &scope);
    assert_eq!(targets(&plan, "crash").len(), 1);
    assert_eq!(targets(&plan, "conflict"), [""; 0]);
    assert_eq!(targets(&plan, "lag"), [""; 0]);
}

#[test]
fn only_a_watch_that_resumes_gets_a_410() {
    let scope = Scope {
        in_sandbox: true,
        ..ONE_SHOT
    };
    let fresh = json!({"verb": "watch"});
    let event = json!({"type": "event", "request": 1, "event": "MODIFIED"});
    let never_resumes = plan(&[&[fresh.clone(), event.clone()]], &scope);
    assert_eq!(targets(&never_resumes, "expired-watch"), [""; 0]);
    assert_eq!(targets(&never_resumes, "gap"), [""; 0]);
    assert_eq!(targets(&never_resumes, "lag"), ["watch configmaps"]);

    let again = json!({"verb": "watch", "resumed": true});
    let resumes = plan(&[&[fresh, event, again]], &scope);
    assert_eq!(targets(&resumes, "expired-watch"), ["watch configmaps #2"]);
    assert_eq!(targets(&resumes, "gap"), ["watch configmaps"]);
}

#[test]
fn a_controllers_connections_are_counted_within_a_step_and_up_to_the_end_of_its_work() {
    let connection = |conn: u64, started: f64| json!({"type": "connection", "conn": conn, "alpn": "h2", "started": started});
    let get =
        |started: f64| json!({"verb": "get", "name": "a", "step": "create", "started": started});
    let records = [
        json!({"type": "step", "name": "create", "what": "began", "t": 0}),
        connection(1, 1.0),
        get(1.5),
        connection(2, 2.0),
        json!({"verb": "create", "object": "a", "step": "create", "started": 2.5}),
        connection(3, 3.0),
        get(3.5),
    ];
    let plan = plan(&[&records, &records], &CONTROLLER);
    let expected = ["connection h2 #1", "connection h2 #2"];
    assert_eq!(targets(&plan, "handshake"), expected);
    let last = plan.trials.last().unwrap();
    assert_eq!(last.rules[0].to_value()["match"]["step"], "create");
}

#[test]
fn a_trial_is_known_by_what_it_does_and_not_by_its_name() {
    let first_trial = |records: &[Value]| plan(&[records], &ONE_SHOT).trials.remove(0);
    let of_a = first_trial(&[create("a")]);
    let of_b = first_trial(&[create("b")]);
    let of_b_after_a = plan(&[&[create("a"), create("b")]], &ONE_SHOT)
        .trials
        .remove(1);
    assert_eq!(of_a.name, of_b.name);
    assert_ne!(of_a.key(), of_b.key());
    assert_ne!(of_b.name, of_b_after_a.name);
    assert_eq!(of_b.key(), of_b_after_a.key());
}

fn began(step: &str) -> Value {
    json!({"type": "step", "name": step, "what": "began"})
}

fn write_in(step: &str, object: &str) -> Value {
    json!({"verb": "create", "object": object, "step": step})
}

#[test]
fn the_next_sample_or_the_deletion_comes_at_each_write() {
    let records = [
        began("create"),
        write_in("create", "a"),
        began("update-2"),
        write_in("update-2", "b"),
        began("delete"),
        write_in("delete", "c"),
    ];
    let scope = Scope {
        has_samples: true,
        ..CONTROLLER
    };
    let expected = [
        "create configmaps a #1, with step \"update-2\"",
        "create configmaps a #1, with step \"delete\"",
        "create configmaps a #1, with step \"update-2\" before its reply",
        "create configmaps a #1, with step \"delete\" before its reply",
        "create configmaps b #1, with step \"delete\"",
        "create configmaps b #1, with step \"delete\" before its reply",
    ];
    assert_eq!(targets(&plan(&[&records], &scope), "overlap"), expected);
    assert_eq!(targets(&plan(&[&records], &CONTROLLER), "overlap"), [""; 0]);
}

#[test]
fn only_a_controller_that_renews_a_lease_has_failovers() {
    let lease = json!({"verb": "update", "group": "coordination.k8s.io", "resource": "leases", "name": "l", "step": "start"});
    let failovers = |writes: usize| {
        let mut records = vec![lease.clone(); writes];
        records.extend([began("create"), write_in("create", "a")]);
        targets(&plan(&[&records], &CONTROLLER), "failover")
    };
    let expected = [
        "create configmaps a #1, frozen",
        "create configmaps a #1, cut off",
    ];
    assert_eq!(failovers(4), expected);
    assert_eq!(failovers(2), [""; 0]);
}

#[test]
fn a_second_fault_goes_only_where_the_first_has_led() {
    let usual = [began("create"), write_in("create", "a")];
    let plan = plan(&[&usual], &CONTROLLER);
    let first = plan.trials.iter().find(|it| it.fault == "500").unwrap();
    let firing = json!({"type": "fault", "epoch": 0, "rule": first.rules[0].name, "key": "create configmaps", "n": 1, "at": "request", "fault": {"status": 500}, "request": 2});
    let later = |verb: &str| json!({"verb": verb, "name": "a", "step": "create", "started": 9});
    let provoked = [firing, later("create"), later("list"), later("delete")];
    let run = journal(&[&usual[..], &provoked].concat());

    let pairs = pairs::at_provoked_requests(first, &run, &[&journal(&usual)]);
    let targets: Vec<_> = pairs.iter().map(|it| it.target.as_str()).collect();
    let expected = "create configmaps a #1 (500), then delete configmaps (500)";
    assert_eq!(targets, [expected]);
    assert_eq!(pairs[0].rules.len(), 2);
}
