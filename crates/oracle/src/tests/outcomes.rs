//! An edited sample is held to one that was created so, in all that does not depend on the way there.

use super::*;

/// An object that a controller leaves: its kind, its name and its body.
type Left = (&'static str, &'static str, Value);

fn state_of(run: usize, step: &str, status: &Value, children: &[Left]) -> Checkpoint {
    let mut world = World::new(run);
    let body = json!({"spec": {"tls": true}, "status": status});
    let widget = world.create("Widget", "w", body);
    world.create_child(&widget, "ConfigMap", "always", json!({}));
    for (kind, name, body) in children {
        world.create_child(&widget, kind, name, body.clone());
    }
    world.settle(step).clone()
}

/// How the state after an edit differs from that after a creation. Each is a status and some children.
fn differences(created: (Value, &[Left]), edited: (Value, &[Left])) -> Vec<String> {
    let mut earlier = vec![state_of(0, "create", &json!({}), &[])];
    for (run, step) in [(1, "once"), (2, "twice")] {
        earlier.push(state_of(run, step, &created.0, created.1));
    }
    let mut checkpoint = state_of(3, "edit", &edited.0, edited.1);
    checkpoint.measure = Measure::CreatedSo(CreatedSo {
        way: Way::Edit,
        steps: vec!["once".into(), "twice".into()],
        original: "create".into(),
        kind: "Widget".into(),
        is_guess: false,
    });
    let found = Reference::default().compare(&checkpoint, &earlier);
    found.into_iter().map(|each| each.sentence).collect()
}

fn of_children(created: &[Left], edited: &[Left]) -> Vec<String> {
    differences((json!({}), created), (json!({}), edited))
}

fn settings(port: u16) -> Left {
    ("ConfigMap", "c", json!({"data": {"port": port}}))
}

#[test]
fn a_field_that_is_applied_only_on_create_is_reported() {
    let expected = "the controller leaves ConfigMap c having data.port 80; created so, 443";
    assert_eq!(of_children(&[settings(443)], &[settings(80)]), [expected]);
    assert_eq!(of_children(&[settings(443)], &[settings(443)]), [""; 0]);
}

#[test]
fn a_child_that_is_left_behind_is_reported_but_not_a_claim() {
    assert_eq!(of_children(&[], &[settings(443)]).len(), 1);
    let claim = ("PersistentVolumeClaim", "data-1", json!({}));
    assert_eq!(of_children(&[], &[claim]), [""; 0]);
}

#[test]
fn an_old_revision_may_stay_unless_it_still_runs_pods() {
    let set = |replicas| ("ReplicaSet", "old", json!({"spec": {"replicas": replicas}}));
    let revision = ("ControllerRevision", "old", json!({"revision": 1}));
    assert_eq!(of_children(&[], &[set(0), revision]), [""; 0]);
    assert_eq!(of_children(&[], &[set(1)]).len(), 1);
}

#[test]
fn what_kubernetes_makes_immutable_is_no_finding() {
    let job = |image: &str| {
        let pod = json!({"containers": [{"name": "c", "image": image}]});
        [("Job", "j", json!({"spec": {"template": {"spec": pod}}}))]
    };
    assert_eq!(of_children(&job("new"), &job("old")), [""; 0]);
}

#[test]
fn a_status_may_remember_but_not_stay_wrong() {
    let ready = json!({"type": "Ready", "status": "True"});
    let over = json!({"type": "Suspended", "status": "False"});
    let created = json!({"conditions": [ready], "size": 2});
    let of_status = |edited: Value| differences((created.clone(), &[]), (edited, &[]));
    let remembering = json!({"conditions": [ready, over], "size": 2, "restarts": 1, "duration": {"end": "RolledBack"}});
    assert_eq!(of_status(remembering), [""; 0]);
    assert_eq!(
        of_status(json!({"conditions": [ready], "size": 1})).len(),
        1
    );
}

#[test]
fn an_edit_that_the_controller_refuses_in_its_status_is_no_finding() {
    let refusal =
        json!({"conditions": [{"type": "Valid", "status": "False", "reason": "InvalidSpec"}]});
    let found = differences((json!({}), &[settings(443)]), (refusal, &[settings(80)]));
    assert_eq!(found, [""; 0]);
}

#[test]
fn an_edit_whose_rollout_waits_to_be_promoted_is_no_finding() {
    let with_status =
        |status| differences((json!({}), &[settings(443)]), (status, &[settings(80)]));
    assert_eq!(with_status(json!({"phase": "Paused"})), [""; 0]);
    let going_on = json!({"conditions": [{"type": "Paused", "status": "False"}]});
    assert_eq!(with_status(going_on).len(), 1);
}

#[test]
fn nor_is_its_undoing_unless_the_edit_was_the_pause_itself() {
    let measure = |way| {
        Measure::CreatedSo(CreatedSo {
            way,
            steps: vec!["create".into()],
            original: "create".into(),
            kind: "Widget".into(),
            is_guess: false,
        })
    };
    let created = state_of(0, "create", &json!({}), &[]);
    let mut edited = state_of(1, "edit", &json!({"phase": "Paused"}), &[]);
    let mut undone = state_of(2, "undo", &json!({}), &[settings(80)]);
    undone.measure = measure(Way::Undo);
    let found = Reference::default().compare(&undone, &[created.clone(), edited.clone()]);
    assert_eq!(found.len(), 1);
    edited.measure = measure(Way::Edit);
    assert_eq!(
        Reference::default().compare(&undone, &[created, edited]),
        []
    );
}

#[test]
fn a_status_that_counts_a_pod_which_cannot_be_made_anew_is_no_finding() {
    let by_kubernetes =
        json!({"metadata": {"managedFields": [{"manager": "kube-controller-manager"}]}});
    let pod = [("Pod", "p", by_kubernetes)];
    let active = json!({"active": 1});
    assert_eq!(
        differences((json!({}), &[]), (active.clone(), &pod)),
        [""; 0]
    );
    assert_eq!(differences((json!({}), &pod), (active, &pod)).len(), 1);
}

#[test]
fn a_sample_that_is_deleted_early_may_leave_the_outside_as_it_was_at_the_start() {
    let run = |at_start: &str, at_end: &str| {
        let mut world = World::new(0);
        world.settle("start").snapshot.outside = vec![at_start.into()];
        world.settle("delete").snapshot.outside = vec![at_end.into()];
        world.observation
    };
    let reference = Reference::learn(&[run("no folder", "empty")], &[]);
    for (at_end, count) in [("no folder", 0), ("a record", 1)] {
        let mut trial = run("no folder", at_end);
        trial.checkpoints[1].measure = Measure::Remains;
        assert_eq!(reference.differences(&trial).len(), count, "{at_end}");
    }
}

#[test]
fn a_child_may_have_been_given_a_copy_of_the_other_clients_label() {
    let labelled = |name: &str| {
        [(
            "ConfigMap",
            "c",
            json!({"metadata": {"labels": {name: "true"}}}),
        )]
    };
    let plain = [("ConfigMap", "c", json!({}))];
    let rivals = labelled(kubefault_text::conventions::RIVAL_MARK);
    assert_eq!(of_children(&plain, &rivals), [""; 0]);
    assert_eq!(of_children(&plain, &labelled("other")).len(), 1);
}
