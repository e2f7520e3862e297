//! The trials that close a connection in its handshake.

use std::collections::BTreeMap;

use serde_json::json;

use super::draft::{Draft, Drafts, Priority};
use super::kind::TrialKind;
use super::requests;
use super::scope::Scope;
use super::target::{PlanTarget, Recorded, suite_label};
use crate::journal::Journal;

/// The connections that one rule counts.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Series<'a> {
    suite: Option<&'a str>,
    alpn: &'a str,
    /// It is empty for a command that has no steps.
    step: &'a str,
}

pub fn plan(runs: &[&Journal], targets: &[PlanTarget], scope: &Scope, drafts: &mut Drafts) {
    // A connection is no request, so `--only` rules it out and `--skip` does not.
    let is_chosen = (scope.is_chosen)(&Recorded::default());
    let Some((first, others)) = runs.split_first() else {
        return;
    };
    if !scope.includes(TrialKind::Handshake) || !is_chosen {
        return;
    }
    let mut counts = count(first, |_, _| true);
    // A reference run waits longer at each step than a trial does. So a trial never makes the
    // connections of a controller that polls, or watches again, once its work is done.
    if scope.is_controller {
        let mut work_ends = BTreeMap::new();
        for target in targets.iter().filter(|it| requests::is_tried(it, scope)) {
            let request = target.request;
            work_ends.insert(request.step.as_deref().unwrap_or_default(), request.started);
        }
        let is_for_work = |step: &str, time| work_ends.get(step).is_some_and(|end| time <= *end);
        counts = count(first, is_for_work);
    }
    for other in others {
        let other = count(other, |_, _| true);
        for (series, number) in &mut counts {
            *number = other.get(series).copied().unwrap_or(0).min(*number);
        }
    }
    for (series, number) in counts {
        for nth in 1..=number {
            drafts.add(draft(&series, nth));
        }
    }
}

/// `is_wanted` is given a connection's step and the time at which it began.
fn count(journal: &Journal, is_wanted: impl Fn(&str, f64) -> bool) -> BTreeMap<Series<'_>, u64> {
    let mut counts = BTreeMap::new();
    for connection in &journal.connections {
        let step = journal.step_at(connection.started);
        if !connection.from_start_up && is_wanted(step, connection.started) {
            let series = Series {
                suite: connection.suite.as_deref(),
                alpn: &connection.alpn,
                step,
            };
            *counts.entry(series).or_default() += 1;
        }
    }
    counts
}

fn draft(series: &Series, nth: u64) -> Draft {
    let key = format!("connection {}", series.alpn);
    let target = format!("{key}{} #{nth}", suite_label(series.suite));
    let mut matcher = json!({"alpn": series.alpn});
    if let Some(suite) = series.suite {
        matcher["suite"] = json!(suite);
    }
    let mut step = None;
    if !series.step.is_empty() {
        matcher["step"] = json!(series.step);
        step = Some(series.step.to_owned());
    }
    Draft {
        kind: TrialKind::Handshake,
        priority: Priority::First,
        cause: format!("a failed handshake on \"{target}\""),
        key,
        step,
        target,
        rules: vec![json!({"match": matcher, "nth": nth, "at": "handshake", "fault": "eof"})],
    }
}
