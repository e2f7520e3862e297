//! Whether a proxy has tested anything so far, and whether its clients did as expected.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;

use crate::base::file;
use crate::journal;
use crate::profile::Profile;
use crate::proxy::ProxyHandle;
use crate::report::Report;
use crate::schedule::Plan;

/// A test suite may switch thousands of times, and a few warnings are enough to fail it.
const MAX_WARNINGS: usize = 100;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("this proxy keeps no journal to judge; start it with --journal FILE or --strict")]
    NoJournal,
    #[error(transparent)]
    Write(#[from] file::Error),
    #[error(transparent)]
    Read(#[from] journal::Error),
}

/// The answer to `GET /v1/report`.
#[derive(Serialize)]
pub struct LiveReport {
    #[serde(flatten)]
    pub report: Report,
    /// A sentence for each `expect` that does not hold.
    pub unmet: Vec<String>,
    /// A sentence for each thing that `--strict` would fail on.
    pub strict: Vec<String>,
}

/// What is remembered of the profiles that a proxy has had.
#[derive(Clone, Default)]
pub struct History {
    warnings: Vec<String>,
    /// By name. These are kept only where there is no journal to tell of them.
    rules: BTreeMap<String, RuleHistory>,
}

#[derive(Clone, Default)]
struct RuleHistory {
    matched: bool,
    has_expect: bool,
}

impl LiveReport {
    /// The journal lacks whatever has not ended yet, so the proxy's own counts complete it.
    pub fn read(journal: &Path, proxy: &ProxyHandle, history: &History) -> Result<Self, Error> {
        proxy.flush_journal()?;
        let mut report = Report::read(journal)?;
        let traffic = proxy.traffic();
        report.connections = traffic.connections as usize;
        report.requests = traffic.requests as usize;
        let plan = proxy.plan();
        for (rule, matches, _) in plan.tallies() {
            let mut reported = report.rules.iter_mut().rev();
            if let Some(own) = reported.find(|own| own.epoch == plan.epoch && own.name == rule.name)
            {
                own.matches = Some(matches);
            }
        }
        // A journal that is still being written has no end, but it has not been cut short.
        report.whole = true;
        let mut strict = report.strict_failures();
        strict.extend(history.warning_failures());
        Ok(Self {
            unmet: report.unmet().cloned().collect(),
            strict,
            report,
        })
    }
}

impl History {
    pub fn note_warnings(&mut self, profile: &Profile) {
        for warning in &profile.warnings {
            if self.warnings.len() < MAX_WARNINGS && !self.warnings.contains(warning) {
                self.warnings.push(warning.clone());
            }
        }
    }

    pub fn note_matches(&mut self, plan: &Plan) {
        for (rule, matches, _) in plan.tallies() {
            let known = self.rules.entry(rule.name.clone()).or_default();
            known.matched |= matches > 0;
            known.has_expect |= rule.expect.is_some();
        }
    }

    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// A sentence for each warning, as a reason to fail under `--strict`.
    pub fn warning_failures(&self) -> Vec<String> {
        let describe = |warning| format!("a profile had a warning: {warning}");
        self.warnings.iter().map(describe).collect()
    }

    /// What `--strict` fails on, as far as counters can tell with no journal.
    pub fn failures_by_counting(mut self, proxy: &ProxyHandle) -> Vec<String> {
        self.note_matches(&proxy.plan());
        let mut failures = self.warning_failures();
        if proxy.traffic().connections == 0 {
            failures.push(
                "no traffic went through the proxy; the client must use its kubeconfig".into(),
            );
            return failures;
        }
        for (name, rule) in &self.rules {
            if rule.has_expect {
                failures.push(format!("{name} has an `expect`, but {}", Error::NoJournal));
            } else if !rule.matched {
                failures.push(format!("nothing matched the rule {name}"));
            }
        }
        failures
    }
}
