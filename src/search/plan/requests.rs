//! The trials that strike one request or one connection.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::draft::{Draft, Drafts, Priority};
use super::kind::TrialKind;
use super::omission::{Omission, REPEATED_WRITES};
use super::scope::Scope;
use super::target::{PlanTarget, Recorded, RequestMatch};
use crate::course::DELETE;
use crate::journal::Text;
use crate::k8s::request::is_bookkeeping;

/// Long enough for a client's other work to overtake the write, and well under its timeouts.
const SLOW_WRITE: &str = "2s";
/// A body is cut after half of its bytes or this many, so that a shorter one in a trial is cut too.
const MAX_CUT_BYTES: u64 = 256;
/// An exec that lasted this long is cut by the clock, since it may have sent nothing until its end.
const MIN_TIMED_EXEC_MS: f64 = 400.0;

/// One way to strike a request.
struct Strike {
    /// The `at`, `after` and `fault` of the rule.
    rule: Value,
    /// Words that the target's label follows.
    cause: &'static str,
    /// Words that follow the label, where one kind of trial has two strikes.
    variant: &'static str,
}

pub fn plan(targets: &[PlanTarget], scope: &Scope, drafts: &mut Drafts) {
    let mut keys_seen = BTreeSet::new();
    let mut first_steps = BTreeMap::new();
    for target in targets {
        if let Some(omission) = omission(target, scope) {
            drafts.omissions.add(omission);
            continue;
        }
        let in_any_step = RequestMatch {
            step: None,
            ..target.aim.clone()
        };
        let first_step = *first_steps.entry(in_any_step).or_insert(&target.aim.step);
        let priority = if target.request.resource.is_empty() {
            Priority::Discovery
        } else if *first_step != target.aim.step {
            Priority::Repeat
        } else {
            Priority::First
        };

        // A controller's client library deals with these faults in one place, whatever the object.
        let is_new_key = keys_seen.insert((&target.aim.suite, &target.aim.key));
        let spare_transport = scope.has_controller() && scope.kinds.is_empty() && !is_new_key;
        if spare_transport {
            drafts.omissions.add(Omission::TransportFaults);
        }
        for kind in TrialKind::ALL {
            if !scope.includes(kind) || spare_transport && kind.is_about_transport() {
                continue;
            }
            for strike in strikes(kind, target.request, scope) {
                drafts.add(draft(kind, priority, target, &strike));
            }
        }
    }
    // For a controller, a watch that follows its timeout comes too late for a trial to reach.
    if scope.includes(TrialKind::ExpiredWatch) && !scope.has_controller() {
        plan_first_resumptions(targets, scope, drafts);
    }
}

/// A client that lists by watching resumes only from its second watch on, which is otherwise left out.
fn plan_first_resumptions(targets: &[PlanTarget], scope: &Scope, drafts: &mut Drafts) {
    let mut seen = BTreeSet::new();
    for target in targets.iter().filter(|target| target.request.resumed) {
        let is_first = seen.insert((&target.aim.suite, &target.aim.key));
        if is_first && omission(target, scope) == Some(Omission::RepeatedRead) {
            for strike in strikes(TrialKind::ExpiredWatch, target.request, scope) {
                drafts.add(draft(
                    TrialKind::ExpiredWatch,
                    Priority::First,
                    target,
                    &strike,
                ));
            }
        }
    }
}

pub fn is_tried(target: &PlanTarget, scope: &Scope) -> bool {
    omission(target, scope).is_none()
}

/// The writes of one step that are tried, and that change something, in order.
pub fn writes_in<'a, 'run>(
    step: &str,
    targets: &'a [PlanTarget<'run>],
    scope: &Scope,
) -> Vec<&'a PlanTarget<'run>> {
    let mut writes = Vec::from_iter(targets);
    writes.retain(|it| it.aim.step.as_deref() == Some(step));
    writes.retain(|it| it.request.is_effective_write() && is_tried(it, scope));
    writes
}

/// The rule that does `strike` to `target`, and to nothing else.
pub fn rule(target: &PlanTarget, strike: &Value) -> Value {
    let mut rule = json!({"match": target.matcher(), "nth": target.nth});
    json_patch::merge(&mut rule, strike);
    rule
}

/// Why a request gets no trials, if it gets none.
fn omission(target: &PlanTarget, scope: &Scope) -> Option<Omission> {
    let request = target.request;
    if !(scope.is_chosen)(request) {
        return Some(Omission::NotChosen);
    }
    if scope.has_controller() {
        if request.resource.is_empty() {
            return Some(Omission::Discovery);
        }
        if is_bookkeeping(&request.group, &request.resource) {
            return Some(Omission::Bookkeeping);
        }
        if request.operation().is_write() && !request.is_effective_write() {
            return Some(Omission::Unchanged);
        }
    }
    // Each exec runs another command, which the journal does not hold.
    if request.upgrade.is_some() {
        return None;
    }
    if request.operation().is_write() {
        let makes_another_object = &*request.verb == "create";
        let is_repeat = target.nth > REPEATED_WRITES && !makes_another_object;
        return is_repeat.then_some(Omission::RepeatedWrite);
    }
    (target.nth > 1).then_some(Omission::RepeatedRead)
}

/// The ways in which a kind of trial can strike a request. Most have one, or none.
fn strikes(kind: TrialKind, request: &Recorded, scope: &Scope) -> Vec<Strike> {
    let is_watch = &*request.verb == "watch";
    let is_effective = request.is_effective_write();
    // An apply that creates its object is a patch too, but nobody could have written that first.
    let is_edit = matches!(&*request.verb, "update" | "patch") && request.status != Some(201);
    let mut strikes = Vec::new();
    let mut add = |cause, variant, rule| {
        strikes.push(Strike {
            rule,
            cause,
            variant,
        });
    };
    let status = |code: u16| json!({"at": "request", "fault": {"status": code}});
    match kind {
        TrialKind::Crash if is_effective => {
            let after = json!({"at": "response", "fault": "kill"});
            add("a crash that follows", "", after);
            // Within the cluster this is the same as a crash after the write before it. Outside
            // it, the command may have done something in between.
            if scope.has_outside_state {
                let before = json!({"at": "request", "fault": "kill"});
                add("a crash just before", ", before it lands", before);
            }
        }
        TrialKind::LostReply if request.operation().is_write() && request.applied() => {
            add(
                "a lost reply to",
                "",
                json!({"at": "response", "fault": "eof"}),
            );
        }
        TrialKind::Conflict if is_effective && is_edit => {
            let rule = json!({"at": "request", "fault": "conflict"});
            add("another client's write just before", "", rule);
            if scope.is_controller && may_add_a_finalizer(request) {
                let rule = json!({"at": "request", "fault": {"conflict": "finalizer"}});
                let cause = "another client's finalizer just before";
                add(cause, ", with a finalizer", rule);
            }
        }
        TrialKind::SlowWrite if is_effective => {
            let late = |stage| json!({"at": stage, "fault": {"delay": SLOW_WRITE}});
            add("a delay before", ", landing late", late("request"));
            add("a late reply to", ", answered late", late("response"));
        }
        TrialKind::CutBody
            if !request.operation().is_write() && request.applied() && request.bytes > 1 =>
        {
            let bytes = (request.bytes / 2).min(MAX_CUT_BYTES);
            add("a cut in the answer to", "", cut(json!({"bytes": bytes})));
        }
        TrialKind::TooManyRequests => add("a 429 for", "", status(429)),
        TrialKind::InternalError => add("a 500 for", "", status(500)),
        TrialKind::Unavailable => add("a 503 for", "", status(503)),
        TrialKind::GoAway if &*request.protocol == "h2" => {
            let rule = json!({"at": "request", "fault": {"goaway": {"close": true}}});
            add("a GOAWAY at", "", rule);
        }
        // An apiserver serves any other watch from what it has, however old the client is.
        TrialKind::ExpiredWatch if is_watch && request.resumed => {
            add("a 410 for", "", json!({"at": "request", "fault": "expire"}));
        }
        TrialKind::DeafWatch if is_watch => {
            add(
                "endless silence on",
                "",
                json!({"at": "stream", "fault": "stall"}),
            );
        }
        TrialKind::CutExec if !is_watch && request.status == Some(101) => {
            add("a cut half way through", "", cut(half_way(request)));
        }
        _ => {}
    }
    strikes
}

/// An object that is being deleted takes no new finalizer, so that step has nothing to lose.
fn may_add_a_finalizer(request: &Recorded) -> bool {
    let is_of_finalizers = |field: &Text| &**field == "metadata.finalizers";
    request.changes.iter().any(is_of_finalizers) && request.step.as_deref() != Some(DELETE)
}

fn cut(after: Value) -> Value {
    json!({"at": "stream", "after": after, "fault": "eof"})
}

fn half_way(exec: &Recorded) -> Value {
    let lasted_ms = (exec.t - exec.answered.unwrap_or(exec.t)) * 1e3;
    if lasted_ms >= MIN_TIMED_EXEC_MS {
        json!({"time": format!("{:.0}ms", lasted_ms / 2.0)})
    } else {
        json!({"bytes": exec.bytes / 2})
    }
}

fn draft(kind: TrialKind, priority: Priority, target: &PlanTarget, strike: &Strike) -> Draft {
    let label = target.label();
    Draft {
        kind,
        priority,
        key: target.aim.key.clone(),
        step: target.aim.step.clone(),
        cause: format!("{} \"{}\"", strike.cause, label.trim_end_matches(" #1")),
        target: format!("{label}{}", strike.variant),
        rules: vec![rule(target, &strike.rule)],
    }
}
