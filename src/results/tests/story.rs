//! The stories of findings.

use serde_json::json;

use super::{SampleRun, create, lost};
use crate::results::story::tell;

fn told(run: &SampleRun, objects: &[String]) -> Vec<String> {
    tell(&run.journal(), objects)
        .into_iter()
        .map(|line| line.text)
        .collect()
}

#[test]
fn a_story_has_the_fault_its_objects_and_the_restart_and_nothing_else() {
    let step = |t: f64, name: &str| json!({"type": "step", "t": t, "name": name, "what": "began"});
    let process = |t: f64, what: &str, generation: u64| json!({"type": "process", "t": t, "what": what, "generation": generation});
    let run = SampleRun::under(json!({"fault": "eof", "at": "response"}))
        .with(process(0.0, "started", 1))
        .with(step(0.5, "create"))
        .request(0.9, lost(create("db-*", "db-a")))
        .with(process(1.1, "killed", 1))
        .with(process(1.2, "started", 2))
        .request(
            1.3,
            json!({"verb": "update", "group": "coordination.k8s.io", "resource": "leases", "name": "db-lock"}),
        )
        .request(1.4, json!({"resource": "pods"}))
        .request(1.5, json!({"cached": true}))
        .request(1.6, create("db-*", "db-b"))
        .event(1.7, "ADDED", "db-b")
        .event(1.8, "ADDED", "unrelated")
        .with(step(5.0, "update"))
        .with(process(9.1, "killed", 2))
        .end(json!({"stop_began": 9.0}));
    let expected = [
        "step \"create\" began",
        "fault: eof at response of k",
        "create secrets db-*: made db-a, but the client got no reply",
        "the command was killed",
        "the command started again",
        "list secrets: 200, from the cache",
        "create secrets db-*: 201, made db-b",
        "a watch delivered ADDED secrets db-b",
    ];
    assert_eq!(told(&run, &[]), expected);
}

#[test]
fn a_story_stays_short_and_keeps_the_last_write() {
    let mut run = SampleRun::under(json!({"fault": "eof"})).request(1.0, super::cut());
    for index in 0..200 {
        let changes = json!([format!("spec.field{}", index / 2)]);
        run = run.request(
            2.0 + f64::from(index),
            json!({"verb": "patch", "name": "a", "changes": changes}),
        );
    }
    let story = told(&run, &["a".into()]);
    assert_eq!(story.len(), 7, "{story:?}");
    assert_eq!(story[6], "patch secrets a (spec.field99): 200 (2 times)");
}

#[test]
fn a_custom_resource_that_is_called_leases_is_told() {
    let write =
        json!({"verb": "update", "group": "dhcp.example.com", "resource": "leases", "name": "a"});
    let run = SampleRun::under(json!({"fault": "eof"}))
        .request(1.0, super::cut())
        .request(2.0, write);
    let story = told(&run, &["a".into()]);
    assert!(
        story.last().unwrap().starts_with("update leases"),
        "{story:?}"
    );
}

#[test]
fn a_held_event_is_not_delivered_until_its_release_and_a_stop_is_marked() {
    let event = |t: f64| json!({"type": "event", "t": t, "request": 1, "event": "MODIFIED", "resource": "secrets", "name": "a"});
    let run = SampleRun::under(json!({"fault": {"hold": "2s"}, "at": "event"}))
        .request(0.1, json!({"verb": "watch", "t": 9.0}))
        .with(event(1.0))
        .with(event(4.0))
        .end(json!({"timed_out": true, "stop_began": 8.0}));
    let expected = [
        "watch secrets: 200",
        "fault: hold 2s at event of k",
        "the fault held back MODIFIED secrets a",
        "the held events were delivered",
        "a watch delivered MODIFIED secrets a",
        "kubefault stopped the command, which was still running",
    ];
    assert_eq!(told(&run, &["a".into()]), expected);
}
