//! Whether a proxy has tested anything so far, and whether its clients did as expected.

use std::collections::{BTreeMap, VecDeque};
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::Path;

use serde::Serialize;
use serde_json::{Value, json};

use crate::base::file;
use crate::base::scratch::Scratch;
use crate::journal;
use crate::profile::Profile;
use crate::proxy::ProxyHandle;
use crate::report::strict::{Coverage, Matching, RuleCoverage};
use crate::report::{Report, text};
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
    /// The few lines that end a `run`.
    pub summary: String,
    /// What `kubefault report` prints.
    pub text: String,
}

/// The epochs that a report is about. By default that is all of them.
#[derive(Default)]
pub struct EpochChoice {
    pub since: u64,
    /// If there are any here, no other is chosen.
    pub only: Vec<u64>,
}

/// What is remembered of the profiles that a proxy has had.
#[derive(Clone, Default)]
pub struct History {
    warnings: Vec<String>,
    /// The latest warnings, each with the epoch of its profile.
    warnings_by_epoch: VecDeque<(u64, String)>,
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
    pub fn read(
        journal: &Path,
        proxy: &ProxyHandle,
        history: &History,
        epochs: &EpochChoice,
    ) -> Result<Self, Error> {
        let mut report = read_with_open_watches(journal, proxy)?;
        report.keep_epochs(|epoch| epochs.includes(epoch));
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
        report.is_running = !proxy.is_stopped();
        let mut strict = report.strict_failures();
        strict.extend(history.warning_failures_in(epochs));
        Ok(Self {
            unmet: report.unmet().cloned().collect(),
            strict,
            summary: text::summary(&report),
            text: text::full(&report),
            report,
        })
    }
}

/// A client recovers from a broken watch with another, which is journalled only when it ends. So
/// the report is made from a copy of the journal in which the open watches have just ended.
fn read_with_open_watches(journal: &Path, proxy: &ProxyHandle) -> Result<Report, Error> {
    let watches = proxy.open_watches();
    proxy.flush_journal()?;
    if watches.is_empty() {
        return Ok(Report::read(journal)?);
    }
    let scratch = Scratch::new()?;
    let copy = scratch.path().join("journal.jsonl");
    if let Err(cause) = copy_with(journal, &watches, journal::seconds(proxy.now()), &copy) {
        return Err(file::Error::Write(copy, cause).into());
    }
    Ok(Report::read(&copy)?)
}

fn copy_with(journal: &Path, watches: &[String], now: f64, copy: &Path) -> io::Result<()> {
    let mut reader = BufReader::new(File::open(journal)?);
    let mut writer = BufWriter::new(File::create(copy)?);
    let mut line = Vec::new();
    // The last line may be only half written.
    while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
        writer.write_all(&line)?;
        line.clear();
    }
    for watch in watches {
        let mut record: Value = serde_json::from_str(watch)?;
        record["t"] = json!(now);
        writeln!(writer, "{record}")?;
    }
    writer.flush()
}

impl EpochChoice {
    fn includes(&self, epoch: u64) -> bool {
        epoch >= self.since && (self.only.is_empty() || self.only.contains(&epoch))
    }
}

impl History {
    pub fn note_warnings(&mut self, profile: &Profile, epoch: u64) {
        for warning in &profile.warnings {
            if self.warnings_by_epoch.len() == MAX_WARNINGS {
                self.warnings_by_epoch.pop_front();
            }
            self.warnings_by_epoch.push_back((epoch, warning.clone()));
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
        self.warning_failures_in(&EpochChoice::default())
    }

    fn warning_failures_in(&self, epochs: &EpochChoice) -> Vec<String> {
        let mut failures = Vec::new();
        for (epoch, warning) in &self.warnings_by_epoch {
            let failure = format!("a profile had a warning: {warning}");
            if epochs.includes(*epoch) && !failures.contains(&failure) {
                failures.push(failure);
            }
        }
        failures
    }

    /// What `--strict` fails on, as far as counters can tell with no journal.
    pub fn failures_by_counting(mut self, proxy: &ProxyHandle) -> Vec<String> {
        self.note_matches(&proxy.plan());
        let mut rules = Vec::new();
        let mut unjudged = Vec::new();
        for (name, rule) in &self.rules {
            let matching = if rule.has_expect {
                unjudged.push(format!("{name} has an `expect`, but {}", Error::NoJournal));
                Matching::Excused
            } else if rule.matched {
                Matching::Matched
            } else {
                Matching::Unmatched
            };
            rules.push(RuleCoverage { name, matching });
        }
        let coverage = Coverage {
            is_cut_short: false,
            had_traffic: proxy.traffic().connections > 0,
            untested_notes: &[],
            rules,
        };
        [coverage.untested(), unjudged, self.warning_failures()].concat()
    }
}
