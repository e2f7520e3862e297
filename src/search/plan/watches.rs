//! The trials that put a client's cache behind the cluster: `lag`, `gap` and `time-travel`.

use std::collections::{BTreeMap, BTreeSet};

use kubefault_text::resource::qualified;
use serde_json::{Map, Value, json};

use super::draft::{Draft, Drafts, Priority};
use super::kind::TrialKind;
use super::omission::Omission;
use super::requests;
use super::scope::Scope;
use super::target::{PlanTarget, Recorded, resource_fields, suite_label};
use crate::journal::{Journal, Text};
use crate::k8s::request::is_bookkeeping;
use crate::oracle::START;

/// How long a watch is late for a command that has no steps to measure by.
const LAG: &str = "3s";
/// How long a restarted controller sees the past, which must be enough for it to act on it.
const TIME_IN_THE_PAST: &str = "5s";

pub fn has_any(targets: &[PlanTarget]) -> bool {
    targets
        .iter()
        .any(|target| &*target.request.verb == "watch")
}

pub fn plan(journal: &Journal, targets: &[PlanTarget], scope: &Scope, drafts: &mut Drafts) {
    let mut seen = BTreeSet::new();
    let mut resumed = BTreeSet::new();
    for watch in journal.requests.iter().filter(|request| request.resumed) {
        resumed.insert((&watch.group, &watch.resource));
    }
    let mut first_bookmarks = BTreeMap::new();
    for (index, event) in journal.events.iter().enumerate() {
        if &*event.event == "BOOKMARK" {
            first_bookmarks.entry(event.request).or_insert(index);
        }
    }
    for (index, event) in journal.events.iter().enumerate() {
        let Some(watch) = journal.request(event.request) else {
            continue;
        };
        let is_change = matches!(&*event.event, "ADDED" | "MODIFIED" | "DELETED");
        if !is_change || is_bookkeeping(&watch.group, &watch.resource) {
            continue;
        }
        // A watch that begins with what exists ends that part with a bookmark, and `hold` skips it.
        let bookmark = first_bookmarks.get(&event.request);
        let is_initial = !watch.resumed && bookmark.is_some_and(|bookmark| index < *bookmark);
        if is_initial && &*event.event == "ADDED" {
            continue;
        }
        let step = Some(journal.step_at(event.t)).filter(|step| !step.is_empty());
        // While a controller starts, its watches only tell it what is in the baseline.
        if scope.is_controller && step.is_none_or(|step| step == START) {
            continue;
        }
        if !seen.insert((step, watch.suite_name(), &watch.group, &watch.resource)) {
            continue;
        }
        // A watch outlives the step that opened it, and `--only` means the step of the trial.
        let in_this_step = Recorded {
            step: step.map(Text::from),
            ..watch.clone()
        };
        if (scope.is_chosen)(&in_this_step) {
            // Events are lost when a client resumes too late, so one that never resumes loses none.
            let resumes = bookmark.is_some() || resumed.contains(&(&watch.group, &watch.resource));
            plan_holds(watch, step, resumes, scope, drafts);
        }
    }
    if scope.is_controller && scope.includes(TrialKind::TimeTravel) {
        plan_time_travel(journal, targets, scope, drafts);
    }
}

/// The rule that applies `hold` to the first event that matches.
pub fn hold_rule(matcher: &Map<String, Value>, hold: &Value) -> Value {
    json!({"match": matcher, "nth": 1, "at": "event", "fault": hold})
}

/// Holds one kind's events from the first of a step, and then releases or loses them.
fn plan_holds(
    watch: &Recorded,
    step: Option<&str>,
    resumes: bool,
    scope: &Scope,
    drafts: &mut Drafts,
) {
    let mut matcher = resource_fields(&watch.group, &watch.resource);
    if let Some(step) = step {
        matcher.insert("step".into(), json!(step));
    }
    if let Some(suite) = &watch.suite {
        matcher.insert("suite".into(), json!(suite));
    }
    let mut resource = qualified(&watch.resource, &watch.group);
    resource += &suite_label(watch.suite.as_deref());
    // A scenario ends each hold itself, once the step is quiet.
    let (lag, gap) = match step {
        Some(_) => (json!("hold"), json!({"hold": {"then": "expire"}})),
        None => (
            json!({"hold": LAG}),
            json!({"hold": {"for": LAG, "then": "expire"}}),
        ),
    };
    let trials = [
        (TrialKind::Lag, lag, format!("a late watch of {resource}")),
        (
            TrialKind::Gap,
            gap,
            format!("a gap in the watch of {resource}"),
        ),
    ];
    for (kind, fault, cause) in trials {
        if !scope.includes(kind) || kind == TrialKind::Gap && !resumes {
            continue;
        }
        drafts.add(Draft {
            kind,
            priority: Priority::First,
            key: format!("watch {resource}"),
            step: step.map(String::from),
            target: format!("watch {resource}"),
            cause,
            rules: vec![hold_rule(&matcher, &fault)],
        });
    }
}

/// Kills the controller at its last write of a step, and shows its successor the step before.
fn plan_time_travel(journal: &Journal, targets: &[PlanTarget], scope: &Scope, drafts: &mut Drafts) {
    if !journal.requests.iter().any(|request| request.cached) {
        drafts.omissions.add(Omission::ConsistentReads);
        return;
    }
    let began = journal.step_beginnings();
    let steps: Vec<&str> = began.map(|step| step.name.as_str()).collect();
    for pair in steps.windows(2) {
        let (past, step) = (pair[0], pair[1]);
        let last_write = targets.iter().rfind(|target| {
            let request = target.request;
            request.step.as_deref() == Some(step)
                && request.is_effective_work()
                && (scope.is_chosen)(request)
        });
        let Some(last_write) = last_write else {
            continue;
        };
        let crash = requests::rule(last_write, &json!({"at": "response", "fault": "kill"}));
        drafts.add(Draft {
            kind: TrialKind::TimeTravel,
            priority: Priority::First,
            key: format!("to {past}"),
            step: Some(step.into()),
            target: format!("a restart that sees step \"{past}\""),
            cause: format!("a restart against an apiserver that is still in step \"{past}\""),
            rules: vec![crash, behind(past, step)],
        });
    }
}

fn behind(past: &str, step: &str) -> Value {
    json!({
        "match": {"verb": ["list", "watch"], "step": step},
        "at": "request",
        "fault": {"behind": {"step": past, "for": TIME_IN_THE_PAST}},
    })
}
