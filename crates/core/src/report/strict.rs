//! Whether a run tested anything: the judgement behind `--strict`.

use std::collections::HashSet;

use super::run::{Report, RuleReport};

/// What is known of how much a run tested, from its journal or from a proxy's counters.
pub struct Coverage<'a> {
    pub is_cut_short: bool,
    pub had_traffic: bool,
    /// The notes that say that the run, or a part of it, tested nothing.
    pub untested_notes: &'a [String],
    /// A rule may be here once for each epoch that had it.
    pub rules: Vec<RuleCoverage<'a>>,
}

pub struct RuleCoverage<'a> {
    pub name: &'a str,
    pub matching: Matching,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Matching {
    Matched,
    /// Its `expect` judges it instead, as it does a rule that guards against a request.
    Excused,
    Unmatched,
    /// It never fired, and the journal has no count of its matches.
    Unknown,
}

impl Coverage<'_> {
    /// A sentence for each sign that the run tested less than it was meant to.
    pub fn untested(&self) -> Vec<String> {
        let mut signs = Vec::new();
        if self.is_cut_short {
            signs.push(
                "the journal was cut short: the proxy was killed, or is still running".into(),
            );
        }
        signs.extend(self.untested_notes.iter().cloned());
        if !self.had_traffic {
            if self.untested_notes.is_empty() {
                signs.push(
                    "no traffic went through the proxy; the client must use its kubeconfig".into(),
                );
            }
            // That explains every rule that nothing matched.
            return signs;
        }
        for place in self.unmatched_rules() {
            let RuleCoverage { name, matching } = self.rules[place];
            if matching == Matching::Unknown {
                signs.push(format!("the rule {name} never fired, and the journal does not say whether anything matched it"));
            } else {
                signs.push(format!("nothing matched the rule {name}"));
            }
        }
        signs
    }

    /// The places of the rules that are not known to have matched in any epoch, each named once.
    fn unmatched_rules(&self) -> Vec<usize> {
        let mut accounted_for = HashSet::new();
        for rule in &self.rules {
            if matches!(rule.matching, Matching::Matched | Matching::Excused) {
                accounted_for.insert(rule.name);
            }
        }
        let mut unmatched = Vec::new();
        for (place, rule) in self.rules.iter().enumerate() {
            let is_new = accounted_for.insert(rule.name);
            if is_new {
                unmatched.push(place);
            }
        }
        unmatched
    }
}

impl Report {
    /// A sentence for each reason to fail under `--strict`. They include those of [`Self::unmet`].
    pub fn strict_failures(&self) -> Vec<String> {
        let mut failures = self.untested();
        failures.extend(self.unmet().cloned());
        failures
    }

    /// A sentence for each `expect` that holds only because nothing matched its rule, and for each
    /// suite that went past the proxy.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = self.untested_notes.clone();
        for place in self.coverage().unmatched_rules() {
            let rule = &self.rules[place];
            if rule.has_expect && rule.unmet.is_empty() && rule.matches.is_some() {
                warnings.push(format!(
                    "nothing matched {}, so its `expect` tested nothing",
                    rule.name
                ));
            }
        }
        warnings
    }

    pub(super) fn untested(&self) -> Vec<String> {
        self.coverage().untested()
    }

    fn coverage(&self) -> Coverage<'_> {
        Coverage {
            is_cut_short: !self.whole,
            had_traffic: self.connections > 0 || self.requests > 0,
            untested_notes: &self.untested_notes,
            rules: self.rules.iter().map(RuleReport::coverage).collect(),
        }
    }
}

impl RuleReport {
    fn coverage(&self) -> RuleCoverage<'_> {
        let matching = match self.matches {
            _ if self.firings > 0 => Matching::Matched,
            _ if self.may_stay_idle => Matching::Excused,
            Some(0) => Matching::Unmatched,
            Some(_) => Matching::Matched,
            None => Matching::Unknown,
        };
        RuleCoverage {
            name: &self.name,
            matching,
        }
    }
}
