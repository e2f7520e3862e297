//! Tells the journal, the log and the control API what happened.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use crate::base::text::printable;
use crate::base::{file, lock};
use crate::journal::{self, FaultRecord, Note, Record, Writer};
use crate::profile::Fault;
use crate::schedule::{Pick, Plan};

/// How many of the latest firings the control API and the Rust API can list.
const FIRINGS_KEPT: usize = 10_000;
/// A client chooses the length of a key, so only this many characters are logged and kept.
const KEY_KEPT: usize = 512;

pub struct Recorder {
    journals: Vec<Writer>,
    /// The latest firings, oldest first.
    recent: Mutex<VecDeque<Firing>>,
    firing_count: AtomicU64,
    /// By request, the line that each open watch would get in the journal if it ended now.
    open_watches: Mutex<BTreeMap<u64, String>>,
}

/// One occurrence on which a rule fired.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Firing {
    /// How many switches came before it.
    pub epoch: u64,
    /// The rule's name.
    pub rule: String,
    /// What the rule was counting, such as `list pods`.
    pub key: String,
    /// Which occurrence of the key it was, from 1.
    pub n: u64,
    /// The stage, such as `response`.
    pub at: String,
    /// What was done, such as `status 503`.
    pub fault: String,
}

impl Recorder {
    pub fn new(journals: Vec<Writer>) -> Self {
        Self {
            journals,
            recent: Mutex::default(),
            firing_count: AtomicU64::new(0),
            open_watches: Mutex::default(),
        }
    }

    /// Whether records go anywhere.
    pub fn has_journal(&self) -> bool {
        !self.journals.is_empty()
    }

    /// Builds the record only if there is a journal.
    pub fn write<'a>(&self, record: impl FnOnce() -> Record<'a>) {
        if !self.has_journal() {
            return;
        }
        let record = record();
        for journal in &self.journals {
            journal.write(&record);
        }
    }

    pub fn note_watch_opened(&self, request: u64, record: &Record) {
        if let Ok(line) = serde_json::to_string(record) {
            lock(&self.open_watches).insert(request, line);
        }
    }

    pub fn note_watch_ended(&self, request: u64) {
        lock(&self.open_watches).remove(&request);
    }

    pub fn open_watches(&self) -> Vec<String> {
        lock(&self.open_watches).values().cloned().collect()
    }

    pub fn flush(&self) -> Result<(), file::Error> {
        for journal in &self.journals {
            journal.flush()?;
        }
        Ok(())
    }

    /// Claims `pick`, records the firing and returns its faults. Returns `None` if the rule has
    /// already fired all the `times` that it may.
    pub fn fire(
        &self,
        plan: &Plan,
        pick: &Pick,
        now: Duration,
        conn: Option<u64>,
        request: Option<u64>,
    ) -> Option<Vec<Fault>> {
        let rule = plan.rule(pick.rule);
        let Some(faults) = plan.claim(pick) else {
            tracing::debug!(conn, request, rule = ?rule.name, "picked, but its `times` is used up");
            return None;
        };
        self.write(|| {
            Record::Fault(FaultRecord {
                t: journal::seconds(now),
                epoch: plan.epoch,
                rule: &rule.name,
                key: &pick.key,
                n: pick.n,
                at: rule.at,
                fault: Fault::list_value(&faults),
                conn,
                request,
            })
        });
        let firing = Firing {
            epoch: plan.epoch,
            rule: rule.name.clone(),
            key: pick.key.chars().take(KEY_KEPT).collect(),
            n: pick.n,
            at: rule.at.name().into(),
            fault: Fault::describe(&faults),
        };
        log(&firing, conn);
        self.keep(firing);
        self.firing_count.fetch_add(1, Ordering::SeqCst);
        Some(faults)
    }

    /// The latest firings, oldest first.
    pub fn firings(&self) -> Vec<Firing> {
        lock(&self.recent).iter().cloned().collect()
    }

    pub fn firing_count(&self) -> u64 {
        self.firing_count.load(Ordering::SeqCst)
    }

    /// Reports a failure that is not one of our faults, or something we could not do as asked.
    pub fn note(&self, plan: &Plan, now: Duration, conn: Option<u64>, message: &str) {
        match conn {
            Some(conn) => tracing::warn!("connection {conn}: {}", printable(message)),
            None => tracing::warn!("{}", printable(message)),
        }
        self.write(|| {
            Record::Note(Note {
                t: journal::seconds(now),
                epoch: plan.epoch,
                conn,
                message: message.into(),
                untested: false,
            })
        });
    }

    fn keep(&self, firing: Firing) {
        let mut recent = lock(&self.recent);
        if recent.len() == FIRINGS_KEPT {
            recent.pop_front();
        }
        recent.push_back(firing);
    }
}

fn log(firing: &Firing, conn: Option<u64>) {
    let place = match conn {
        Some(conn) => format!(", connection {conn}"),
        None => String::new(),
    };
    tracing::info!(
        "{} fired: {} at {} ({} #{}{place})",
        printable(&firing.rule),
        firing.fault,
        firing.at,
        printable(&firing.key),
        firing.n,
    );
}
