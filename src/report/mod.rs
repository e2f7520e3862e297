//! What the client did about each fault, judged from the journal alone.

mod attempts;
mod expect;
pub mod exploration;
pub mod html;
pub mod junit;
pub mod story;
#[cfg(test)]
mod tests;
pub mod text;
mod verdict;

use std::collections::HashMap;

use serde::Serialize;

pub use self::verdict::{Outcome, Verdict};
use crate::journal::{EndedBy, Journal};
use crate::profile::{Fault, Mode, Stage};

/// This is also the form of `report --json`.
#[derive(Serialize)]
pub struct Report {
    /// That of the first firing, since a switch may change it.
    pub seed: u64,
    pub mode: Mode,
    pub duration: f64,
    /// False if the journal was cut short.
    pub whole: bool,
    pub exit: Option<u8>,
    pub timed_out: bool,
    pub stopped: bool,
    /// Why `--must-fire` did not hold, if it did not.
    pub unfired: Option<String>,
    pub connections: usize,
    pub requests: usize,
    /// Requests that the upstream itself broke off or answered with a 5xx.
    pub real_errors: usize,
    pub rules: Vec<RuleReport>,
    /// One for each firing, in order.
    pub verdicts: Vec<Verdict>,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct RuleReport {
    pub name: String,
    pub epoch: u64,
    pub seed: u64,
    pub at: Stage,
    pub fault: String,
    pub firings: usize,
    /// A sentence for each part of its `expect` that did not hold.
    pub unmet: Vec<String>,
    /// Its places in `verdicts`.
    #[serde(skip)]
    pub verdicts: Vec<usize>,
}

impl Report {
    pub fn of(journal: &Journal) -> Self {
        let verdicts = verdict::judge(journal);
        let mut by_rule: HashMap<(u64, &str), Vec<usize>> = HashMap::new();
        for (index, verdict) in verdicts.iter().enumerate() {
            by_rule
                .entry((verdict.epoch, &verdict.rule))
                .or_default()
                .push(index);
        }
        let mut rules = Vec::new();
        for epoch in &journal.epochs {
            for rule in &epoch.profile.rules {
                let own = by_rule
                    .remove(&(epoch.start.epoch, &rule.name))
                    .unwrap_or_default();
                rules.push(RuleReport {
                    name: rule.name.clone(),
                    epoch: epoch.start.epoch,
                    seed: epoch.start.seed,
                    at: rule.at,
                    fault: Fault::describe(&rule.faults),
                    firings: own.len(),
                    unmet: expect::unmet(
                        rule,
                        &own.iter()
                            .map(|index| &verdicts[*index])
                            .collect::<Vec<_>>(),
                    ),
                    verdicts: own,
                });
            }
        }
        let unfired = journal.end.is_some_and(|end| end.must_fire) && verdicts.is_empty();
        Self {
            seed: rules
                .iter()
                .find(|rule| rule.firings > 0)
                .map_or(journal.start().seed, |rule| rule.seed),
            stopped: journal.end.is_some_and(|end| end.stopped),
            unfired: unfired.then(|| "--must-fire was given, and no fault fired".into()),
            mode: journal.start().mode,
            duration: journal.duration(),
            whole: journal.end.is_some(),
            exit: journal.end.and_then(|end| end.exit),
            timed_out: journal.end.is_some_and(|end| end.timed_out),
            connections: journal.connections.len(),
            requests: journal.requests.len(),
            real_errors: journal
                .requests
                .iter()
                .filter(|request| is_real_error(request))
                .count(),
            notes: journal
                .notes
                .iter()
                .map(|note| note.message.clone())
                .collect(),
            rules,
            verdicts,
        }
    }

    pub fn unmet(&self) -> impl Iterator<Item = &String> {
        self.rules
            .iter()
            .flat_map(|rule| &rule.unmet)
            .chain(&self.unfired)
    }
}

fn is_real_error(request: &crate::journal::RequestRecord<crate::journal::Text>) -> bool {
    request.ended_by == EndedBy::Upstream
        || request.ended_by == EndedBy::Complete && request.status >= Some(500)
}
