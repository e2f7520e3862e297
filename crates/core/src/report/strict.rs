//! Whether a run tested anything: the judgement behind `--strict`.

use std::collections::HashSet;

use super::run::{Report, RuleReport};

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
        for rule in self.unmatched_rules() {
            if rule.has_expect && rule.unmet.is_empty() && rule.matches.is_some() {
                warnings.push(format!(
                    "nothing matched {}, so its `expect` tested nothing",
                    rule.name
                ));
            }
        }
        warnings
    }

    /// A sentence for each sign that the run tested less than it was meant to.
    pub(super) fn untested(&self) -> Vec<String> {
        let mut signs = Vec::new();
        if !self.whole {
            signs.push(
                "the journal was cut short: the proxy was killed, or is still running".into(),
            );
        }
        signs.extend(self.untested_notes.iter().cloned());
        if self.connections == 0 && self.requests == 0 {
            if self.untested_notes.is_empty() {
                signs.push(
                    "no traffic went through the proxy; the client must use its kubeconfig".into(),
                );
            }
            // That explains every rule that nothing matched.
            return signs;
        }
        for rule in self.unmatched_rules() {
            let name = &rule.name;
            signs.push(match rule.matches {
                Some(_) => format!("nothing matched the rule {name}"),
                None => format!("the rule {name} never fired, and the journal does not say whether anything matched it"),
            });
        }
        signs
    }

    /// The rules that are not known to have matched in any epoch, each named once.
    fn unmatched_rules(&self) -> Vec<&RuleReport> {
        let mut accounted_for = HashSet::new();
        for rule in &self.rules {
            if rule.firings > 0 || rule.matches > Some(0) || rule.may_stay_idle {
                accounted_for.insert(&rule.name);
            }
        }
        let mut unmatched = Vec::new();
        for rule in &self.rules {
            let is_new = accounted_for.insert(&rule.name);
            if is_new {
                unmatched.push(rule);
            }
        }
        unmatched
    }
}
