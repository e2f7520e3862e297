use serde_json::{Value, json};

use super::*;
use crate::oracle::{self, ObjectPattern, StepEnd};
use crate::profile::Profile;
use crate::results::TrialOutcome;
use crate::search::evidence::Evidence;
use crate::search::examiner::{Examiner, Pace};
use crate::search::scripted::{Scripted, leaves, passes};
use crate::search::trial::{Faults, Trials};

fn aim(rule: Value) -> Aim {
    let profile = Profile::parse_rules("a test", &rule.to_string(), None).unwrap();
    Aim::of(&profile.rules[0])
}

fn create(object: &str, step: &str, fault: Value) -> Aim {
    let matcher = json!({"verb": "create", "group": "core", "resource": "secrets", "object": object, "step": step});
    aim(json!({"match": matcher, "fault": fault}))
}

fn extra_secret() -> oracle::Symptom {
    let object = ObjectPattern {
        kind: "Secret".into(),
        name: "db-*".into(),
        ..ObjectPattern::default()
    };
    oracle::Symptom::Extra { object }
}

#[test]
fn an_id_never_changes() {
    let exited = Symptom::Exited {
        status: 1,
        test: None,
    };
    let at_create = create("db-*", "create", json!("eof"));
    assert_eq!(finding_id(&at_create, &exited), "8f3874bf");
    let differs = Symptom::StepDiffers(extra_secret());
    assert_eq!(finding_id(&at_create, &differs), "ee1d0848");
}

#[test]
fn the_kind_of_fault_the_step_and_a_number_in_a_name_are_no_part_of_an_aim() {
    assert_eq!(
        create("map-1", "create", json!("eof")),
        create("map-300", "recreate", json!({"status": 500}))
    );
    let matcher = json!({"group": "core", "resource": "secrets"});
    let late = aim(json!({"match": matcher, "at": "event", "fault": "hold"}));
    let matcher = json!({"verb": "watch", "group": "core", "resource": "secrets", "object": ""});
    assert_eq!(late, aim(json!({"match": matcher, "fault": "expire"})));
}

#[test]
fn a_hang_at_one_request_does_not_hide_a_hang_at_another() {
    let id = |object| finding_id(&create(object, "create", json!("eof")), &Symptom::Hung);
    assert_ne!(id("password"), id("certificate"));
}

#[test]
fn a_reconcile_that_cannot_be_repeated_is_one_finding_and_a_stale_cache_is_another() {
    let symptom = Symptom::StepDiffers(extra_secret());
    let id = |aim: Aim| finding_id(&aim, &symptom);
    let at_one = id(create("password", "create", json!("eof")));
    assert_eq!(at_one, id(create("certificate", "create", json!("kill"))));
    assert_ne!(at_one, id(Aim::Watch("core/secrets".into())));
}

/// Judges a controller's run that left nothing, once `change` has been made to its evidence.
fn judged(change: impl Fn(&mut Evidence)) -> Judgement {
    let react = |it: &crate::search::scripted::Situation| match it.number {
        1 => leaves(Vec::new()),
        _ => passes(),
    };
    let scripted = Scripted::new(&["a"], react).controller();
    let examiner =
        Examiner::learn(&scripted, &scripted.spec, &Faults::None, 1, Pace::InTurn).unwrap();
    let recording = scripted.run(&examiner.trial(1, Faults::None)).unwrap();
    let mut evidence = recording.result.unwrap();
    change(&mut evidence);
    judge(&evidence, examiner.standard())
}

fn only_step(evidence: &mut Evidence) -> &mut oracle::Checkpoint {
    let observation = evidence.run.observation.as_mut().unwrap();
    &mut std::sync::Arc::make_mut(observation).checkpoints[0]
}

#[test]
fn the_state_of_a_step_that_never_settled_is_not_compared() {
    assert_eq!(judged(|_| {}).outcome, TrialOutcome::Wrong);
    let unsettled = judged(|it| only_step(it).end = StepEnd::NeverSettled("a lease".into()));
    assert_eq!(unsettled.outcome, TrialOutcome::Inconclusive);
    assert!(unsettled.detail.ends_with("waiting for a lease"));
}

#[test]
fn a_crash_counts_though_its_step_never_settled() {
    let crashed = judged(|evidence| {
        only_step(evidence).end = StepEnd::NeverSettled("a lease".into());
        only_step(evidence).crashes = vec!["exit 2".into()];
    });
    assert_eq!(crashed.outcome, TrialOutcome::Crashed);
}

#[test]
fn a_scenario_that_was_stopped_early_has_not_survived() {
    let stopped = judged(|evidence| only_step(evidence).step = "half way".into());
    assert_eq!(stopped.outcome, TrialOutcome::Inconclusive);
}

#[test]
fn nor_has_an_edit_whose_deletion_ended_only_after_its_patience() {
    for (gave_up, outcome) in [
        (true, TrialOutcome::Inconclusive),
        (false, TrialOutcome::Survived),
    ] {
        let judgement = judged(|evidence| {
            let step = only_step(evidence);
            step.step = "clear-for-create-again".into();
            step.measure = crate::oracle::Measure::Cleared;
            step.gave_up = gave_up;
        });
        assert_eq!(judgement.outcome, outcome);
    }
}
