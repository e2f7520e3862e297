//! The report on a run, for the terminal.

use std::collections::BTreeMap;

use super::run::{Report, RuleReport};
use super::verdict::Outcome;
use crate::base::text::{count, printable, seconds, table};
use crate::profile::Stage;

const VERDICTS_PER_RULE: usize = 50;
const VERDICTS_PER_RULE_IN_SUMMARY: usize = 3;
const NOTES_SHOWN: usize = 50;
const IDLE_RULES_EXPLAINED: usize = 10;

/// The few lines that end a run.
pub fn summary(report: &Report) -> String {
    let mut lines = Vec::new();
    for rule in report.rules.iter().filter(|rule| rule.firings > 0) {
        lines.push(rule_line(report, rule));
        lines.extend(examples(report, rule));
    }
    lines.extend(idle_rule_lines(report));
    lines.extend(hint(report));

    let mut text = format!("{}\n", headline(report));
    for line in lines {
        text += &format!("  {}\n", printable(&line));
    }
    text
}

/// What `kubefault report` prints.
pub fn full(report: &Report) -> String {
    let mut text = format!("{}\n{}\n", headline(report), ending(report));
    for rule in &report.rules {
        text += &format!("\n{}\n", printable(&rule_line(report, rule)));
        text += &verdict_table(report, rule);
        for sentence in &rule.unmet {
            text += &format!("  FAILED: {}\n", printable(sentence));
        }
    }
    if let Some(sentence) = &report.unfired {
        text += &format!("FAILED: {sentence}\n");
    }
    for sentence in report.warnings() {
        text += &format!("WARNING: {}\n", printable(&sentence));
    }
    if !report.notes.is_empty() {
        text += &format!("\n{} from the proxy\n", count(report.notes.len(), "note"));
        for note in report.notes.iter().take(NOTES_SHOWN) {
            text += &format!("  {}\n", printable(note));
        }
    }
    text
}

pub(super) fn headline(report: &Report) -> String {
    let mut parts = vec![count(report.verdicts.len(), "fault") + " fired"];
    // In passthrough the proxy sees no requests, and "0 requests" would mislead.
    if report.requests > 0 {
        parts.push(count(report.requests, "request"));
    }
    parts.push(count(report.connections, "connection"));
    if report.real_errors > 0 {
        parts.push(count(report.real_errors, "real error"));
    }
    format!(
        "seed {}: {} in {}",
        report.seed,
        parts.join(", "),
        seconds(report.duration)
    )
}

pub(super) fn ending(report: &Report) -> String {
    if report.is_running {
        "The proxy is still running.".into()
    } else if !report.whole {
        "The journal was cut short, so how things ended is unknown.".into()
    } else if report.timed_out {
        "The command ran out of time.".into()
    } else if report.stopped {
        "The command ran until it was stopped.".into()
    } else if let Some(status) = report.exit {
        format!("The command exited {status}.")
    } else {
        "The proxy was stopped.".into()
    }
}

/// Such as "busy (status 429 at request) fired 2 times: 1 gave up, 1 recovered".
pub(super) fn rule_line(report: &Report, rule: &RuleReport) -> String {
    let mut line = format!("{} ({} at {}", rule.label(), rule.fault, rule.at.name());
    if rule.seed != report.seed {
        line += &format!(", seed {}", rule.seed);
    }
    if rule.firings == 0 {
        return format!("{line}) {}", never_fired(rule));
    }
    let mut outcomes: BTreeMap<Outcome, usize> = BTreeMap::new();
    for verdict in report.ranked_verdicts(rule) {
        *outcomes.entry(verdict.outcome).or_default() += 1;
    }
    let outcomes: Vec<_> = outcomes
        .iter()
        .map(|(outcome, times)| format!("{times} {}", outcome.words()))
        .collect();
    format!(
        "{line}) fired {}: {}",
        count(rule.firings, "time"),
        outcomes.join(", ")
    )
}

fn never_fired(rule: &RuleReport) -> String {
    match rule.matches {
        Some(0) => "never fired: nothing matched it".into(),
        Some(matches) => format!("never fired, though it matched {}", count(matches, "time")),
        None => "never fired".into(),
    }
}

/// One example of each of the worst kinds of verdict on a rule.
fn examples(report: &Report, rule: &RuleReport) -> Vec<String> {
    let mut verdicts = report.ranked_verdicts(rule);
    verdicts.dedup_by_key(|verdict| verdict.rank());
    verdicts.retain(|verdict| verdict.outcome != Outcome::Unharmed);
    verdicts.truncate(VERDICTS_PER_RULE_IN_SUMMARY);
    verdicts
        .iter()
        .map(|verdict| format!("  {}: {}", verdict.target(), verdict.sentence()))
        .collect()
}

fn idle_rule_lines(report: &Report) -> Vec<String> {
    let mut idle = report.rules.iter().filter(|rule| rule.firings == 0);
    let mut lines = Vec::new();
    for rule in idle.by_ref().take(IDLE_RULES_EXPLAINED) {
        lines.push(format!("{} {}", rule.label(), never_fired(rule)));
    }
    let rest: Vec<_> = idle.map(RuleReport::label).collect();
    if !rest.is_empty() {
        lines.push(format!("nor did {}", rest.join(", ")));
    }
    lines
}

/// Why a rule may have met nothing that it matches.
fn hint(report: &Report) -> Option<String> {
    let unmatched = report.rules.iter().filter(|rule| rule.matches == Some(0));
    let stages: Vec<Stage> = unmatched.map(|rule| rule.at).collect();
    if stages.is_empty() {
        return None;
    }
    if report.connections == 0 && report.requests == 0 && report.untested_notes.is_empty() {
        return Some(
            "the command made no connection through the proxy; it must use $KUBECONFIG".into(),
        );
    }
    if stages.contains(&Stage::Tunnel) && !report.via_connect {
        return Some("a rule at `tunnel` needs --via-connect".into());
    }
    if stages.iter().any(|stage| *stage >= Stage::Request) && !report.request_kinds.is_empty() {
        return Some(format!("the command's requests: {}", report.request_kinds));
    }
    None
}

/// The worst verdicts on a rule, in order of time.
fn verdict_table(report: &Report, rule: &RuleReport) -> String {
    let mut shown = report.ranked_verdicts(rule);
    shown.truncate(VERDICTS_PER_RULE);
    shown.sort_by(|a, b| a.t.total_cmp(&b.t));
    let mut rows = Vec::new();
    for verdict in &shown {
        rows.push([
            format!("  {:.3}s", verdict.t),
            format!("#{}", verdict.n),
            verdict.target(),
            verdict.sentence(),
        ]);
    }
    let mut text = table(&rows);
    let left_out = rule.firings - shown.len();
    if left_out > 0 {
        text += &format!("  and {left_out} more, none worse; --json has them all\n");
    }
    text
}
