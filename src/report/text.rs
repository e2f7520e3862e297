//! A report for the terminal.

use std::collections::{BTreeMap, BTreeSet};

use super::{Outcome, Report, RuleReport, Verdict};
use crate::base::text::{count, printable, seconds, table};
use crate::journal::Journal;
use crate::profile::Stage;

/// Verdicts shown for each rule.
const SHOWN: usize = 50;
const SHOWN_IN_SUMMARY: usize = 3;
const RULES_NAMED: usize = 10;

/// The few lines that end a run. `matches` says how often a rule that never fired matched, where that is known.
pub fn summary(report: &Report, matches: impl Fn(&RuleReport) -> Option<u64>) -> String {
    let mut text = format!("{}\n", headline(report));
    for rule in report.rules.iter().filter(|rule| rule.firings > 0) {
        text += &format!("  {}\n", printable(&rule_line(report, rule)));
        let mut last = None;
        // One example of each kind of verdict.
        for verdict in ranked(report, rule)
            .into_iter()
            .filter(|verdict| last.replace(verdict.rank()) != Some(verdict.rank()))
            .take(SHOWN_IN_SUMMARY)
        {
            if verdict.outcome != Outcome::Unharmed {
                text += &format!(
                    "    {}: {}\n",
                    printable(&verdict.subject),
                    verdict.sentence()
                );
            }
        }
    }
    let idle: Vec<_> = report
        .rules
        .iter()
        .filter(|rule| rule.firings == 0)
        .collect();
    for rule in idle.iter().take(RULES_NAMED) {
        let why = match matches(rule) {
            Some(0) => ": nothing matched it".into(),
            Some(matches) => format!(", though it matched {}", count(matches, "time")),
            None => String::new(),
        };
        text += &format!("  {} never fired{why}\n", printable(&label(rule)));
    }
    if let Some(rest @ [_, ..]) = idle.get(RULES_NAMED..) {
        text += &format!(
            "  nor did {}\n",
            printable(
                &rest
                    .iter()
                    .map(|rule| label(rule))
                    .collect::<Vec<_>>()
                    .join(", ")
            )
        );
    }
    text
}

/// Why a rule may have met nothing that it matches.
pub fn hint(journal: &Journal, unmatched: &[Stage]) -> Option<String> {
    if journal.connections.is_empty() {
        return (!unmatched.is_empty()).then(|| {
            "the command made no connection through the proxy; it must use $KUBECONFIG".into()
        });
    } else if unmatched.contains(&Stage::Tunnel) && !journal.start().via_connect {
        return Some("a rule at `tunnel` needs --via-connect".into());
    } else if unmatched.iter().all(|stage| *stage < Stage::Request) {
        return None;
    }
    let requests = journal
        .requests
        .iter()
        .filter(|request| !request.resource.is_empty());
    let kinds: BTreeSet<_> = requests
        .map(|r| (&*r.verb, &*r.resource, &*r.subresource))
        .collect();
    let mut named: Vec<_> = kinds
        .iter()
        .take(RULES_NAMED)
        .map(|(verb, resource, sub)| {
            format!(
                "{verb} {resource}{}{sub}",
                if sub.is_empty() { "" } else { "/" }
            )
        })
        .collect();
    named.extend((kinds.len() > RULES_NAMED).then(|| "…".into()));
    (!named.is_empty()).then(|| format!("the command's requests: {}", printable(&named.join(", "))))
}

pub fn full(report: &Report) -> String {
    let mut text = format!("{}\n{}\n", headline(report), ending(report));
    for rule in &report.rules {
        text += &format!("\n{}\n", printable(&rule_line(report, rule)));
        let mut shown = ranked(report, rule);
        shown.truncate(SHOWN);
        shown.sort_by(|a, b| a.t.total_cmp(&b.t));
        let row = |verdict: &&Verdict| {
            [
                format!("  {:.3}s", verdict.t),
                format!("#{}", verdict.n),
                verdict.subject.clone(),
                verdict.sentence(),
            ]
        };
        text += &table(&shown.iter().map(row).collect::<Vec<_>>());
        if rule.firings > SHOWN {
            text += &format!(
                "  and {} more, none more telling; --json has them all\n",
                rule.firings - SHOWN
            );
        }
        text.extend(
            rule.unmet
                .iter()
                .map(|sentence| format!("  FAILED: {}\n", printable(sentence))),
        );
    }
    text.extend(
        report
            .unfired
            .iter()
            .map(|sentence| format!("FAILED: {sentence}\n")),
    );
    if !report.notes.is_empty() {
        text += &format!("\n{} from the proxy\n", count(report.notes.len(), "note"));
        text.extend(
            report
                .notes
                .iter()
                .take(SHOWN)
                .map(|note| format!("  {}\n", printable(note))),
        );
    }
    text
}

pub fn headline(report: &Report) -> String {
    let mut parts = vec![
        count(report.verdicts.len(), "fault") + " fired",
        count(report.requests, "request"),
        count(report.connections, "connection"),
    ];
    parts.retain(|part| part != "0 requests");
    parts.extend((report.real_errors > 0).then(|| count(report.real_errors, "real error")));
    format!(
        "seed {}: {} in {}",
        report.seed,
        parts.join(", "),
        seconds(report.duration)
    )
}

pub fn ending(report: &Report) -> String {
    match report.exit {
        _ if !report.whole => "The journal was cut short, so how things ended is unknown.".into(),
        _ if report.timed_out => "The command ran out of time.".into(),
        _ if report.stopped => "The command ran until it was stopped.".into(),
        Some(code) => format!("The command exited {code}."),
        None => "The proxy was stopped.".into(),
    }
}

pub fn rule_line(report: &Report, rule: &RuleReport) -> String {
    let mut outcomes = BTreeMap::new();
    rule.verdicts
        .iter()
        .for_each(|index| *outcomes.entry(report.verdicts[*index].outcome).or_insert(0) += 1);
    let outcomes: Vec<_> = outcomes
        .iter()
        .map(|(outcome, times)| format!("{times} {}", outcome.words()))
        .collect();
    let seed = if rule.seed == report.seed {
        String::new()
    } else {
        format!(", seed {}", rule.seed)
    };
    let what = format!(
        "{} ({} at {}{seed})",
        label(rule),
        rule.fault,
        rule.at.name()
    );
    match rule.firings {
        0 => format!("{what} never fired"),
        firings => format!(
            "{what} fired {}: {}",
            count(firings, "time"),
            outcomes.join(", ")
        ),
    }
}

pub fn label(rule: &RuleReport) -> String {
    match rule.epoch {
        0 => rule.name.clone(),
        epoch => format!("{} after switch {epoch}", rule.name),
    }
}

/// The rule's verdicts, the most telling first.
pub fn ranked<'a>(report: &'a Report, rule: &RuleReport) -> Vec<&'a Verdict> {
    let mut verdicts: Vec<_> = rule
        .verdicts
        .iter()
        .map(|index| &report.verdicts[*index])
        .collect();
    verdicts.sort_by_key(|verdict| verdict.rank());
    verdicts
}
