//! The trials with two faults, which follow from trials that have survived one.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::draft::{Draft, Drafts, Priority};
use super::kind::TrialKind;
use super::target::{Recorded, resource_fields};
use super::trial::PlannedTrial;
use crate::journal::Journal;
use crate::k8s::request::is_bookkeeping;
use crate::profile::Rule;
use crate::schedule::CounterKey;

/// A 500 for each sort of request that `first` led to in its step, and that no run with no faults makes there.
pub fn at_provoked_requests(
    first: &PlannedTrial,
    journal: &Journal,
    usual: &[&Journal],
) -> Vec<PlannedTrial> {
    let is_own = |name: &str| first.rules.iter().any(|rule| rule.name == name);
    let Some(firing) = journal.firings.iter().find(|it| is_own(&it.record.rule)) else {
        return Vec::new();
    };
    let is_in_step = |request: &&Recorded| request.step.as_deref() == first.step.as_deref();
    let key_of = |request: &Recorded| CounterKey::of_request(request).text();
    let usual_requests = usual.iter().flat_map(|journal| &journal.requests);
    let mut seen: BTreeSet<String> = usual_requests.filter(is_in_step).map(key_of).collect();

    let mut drafts = Drafts::following(&first.key());
    for request in journal.requests.iter().filter(is_in_step) {
        let key = key_of(request);
        let is_new = seen.insert(key.clone());
        if !is_new || request.started <= firing.record.t || !is_work(request) {
            continue;
        }
        let mut matcher = resource_fields(&request.group, &request.resource);
        matcher.insert("verb".into(), json!(request.verb));
        if !request.subresource.is_empty() {
            matcher.insert("subresource".into(), json!(request.subresource));
        }
        if let Some(step) = &first.step {
            matcher.insert("step".into(), json!(step));
        }
        let second = json!({"match": matcher, "nth": 1, "at": "request", "fault": {"status": 500}});
        let draft = Draft {
            kind: TrialKind::Pair,
            priority: Priority::First,
            target: format!("{} ({}), then {key} (500)", first.target, first.fault),
            cause: format!("{}, and then a 500 for \"{key}\"", first.cause),
            key,
            step: first.step.clone(),
            rules: unnamed(&first.rules).chain([second]).collect(),
        };
        drafts.add_on(first.steps.clone(), draft);
    }
    drafts.into_trials().0
}

/// A create whose reply is lost while the watch of its kind is late, so that the client has no way
/// to hear of the object.
pub fn under_a_late_watch(lost_reply: &PlannedTrial, lag: &PlannedTrial) -> Vec<PlannedTrial> {
    let field = |trial: &PlannedTrial, name: &str| {
        let fields = trial.rules.first()?.matcher.to_value();
        fields.get(name).cloned()
    };
    let is_alike = |name: &&str| field(lost_reply, name) == field(lag, name);
    let is_create = field(lost_reply, "verb") == Some(json!("create"));
    if !is_create
        || lost_reply.steps != lag.steps
        || !["group", "resource", "step"].iter().all(is_alike)
    {
        return Vec::new();
    }
    let mut drafts = Drafts::following(&lost_reply.key());
    let draft = Draft {
        kind: TrialKind::Pair,
        priority: Priority::First,
        key: format!("lost reply under {}", lag.target),
        step: lag.step.clone(),
        target: format!("{} (lost-reply), under a late watch", lost_reply.target),
        cause: format!("{}, under {}", lost_reply.cause, lag.cause),
        rules: unnamed(&lost_reply.rules)
            .chain(unnamed(&lag.rules))
            .collect(),
    };
    drafts.add_on(lag.steps.clone(), draft);
    drafts.into_trials().0
}

/// A controller that has been restarted lists and watches all that it did at its start.
fn is_work(request: &Recorded) -> bool {
    let is_about_an_object = request.operation().is_write() || &*request.verb == "get";
    is_about_an_object
        && !request.resource.is_empty()
        && !request.at_stop
        && !is_bookkeeping(&request.group, &request.resource)
}

fn unnamed(rules: &[Rule]) -> impl Iterator<Item = Value> {
    rules.iter().map(|rule| {
        let mut value = rule.to_value();
        json_patch::merge(&mut value, &json!({"name": null}));
        value
    })
}
