//! Tells the journal, the log and the control API what happened.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::base::text::printable;
use crate::base::{file, lock};
use crate::journal::{self, FaultRecord, Note, Record, Writer};
use crate::profile::Fault;
use crate::schedule::{Pick, Plan};

const FIRINGS_KEPT: usize = 10_000;
/// A client chooses the length of a key.
const KEY_KEPT: usize = 512;

pub struct Recorder {
    started: Instant,
    journals: Vec<Writer>,
    recent: Mutex<VecDeque<Firing>>,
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
            started: Instant::now(),
            journals,
            recent: Mutex::default(),
        }
    }

    pub fn now(&self) -> Duration {
        self.started.elapsed()
    }

    pub fn instant(&self, time: Duration) -> tokio::time::Instant {
        (self.started + time).into()
    }

    /// Builds the record only if there is a journal.
    pub fn write<'a>(&self, record: impl FnOnce() -> Record<'a>) {
        if !self.journals.is_empty() {
            let record = record();
            self.journals
                .iter()
                .for_each(|journal| journal.write(&record));
        }
    }

    pub fn flush(&self) -> Result<(), file::Error> {
        self.journals.iter().try_for_each(Writer::flush)
    }

    /// Claims `pick` and records the firing. `None` if its rule has fired all the `times` it may.
    pub fn fire(
        &self,
        plan: &Plan,
        pick: &Pick,
        now: Duration,
        conn: Option<u64>,
        request: Option<u64>,
    ) -> Option<Vec<Fault>> {
        let (faults, rule) = (plan.claim(pick)?, plan.rule(pick.rule));
        let (epoch, n, at) = (plan.epoch, pick.n, rule.at);
        self.write(|| {
            let (t, fault) = (journal::seconds(now), Fault::list_value(&faults));
            Record::Fault(FaultRecord {
                t,
                epoch,
                rule: &rule.name,
                key: &pick.key,
                n,
                at,
                fault,
                conn,
                request,
            })
        });
        let (key, fault) = (
            pick.key.chars().take(KEY_KEPT).collect::<String>(),
            Fault::describe(&faults),
        );
        let place = conn.map_or(String::new(), |conn| format!(", connection {conn}"));
        tracing::info!(
            "{} fired: {fault} at {} ({} #{n}{place})",
            printable(&rule.name),
            at.name(),
            printable(&key)
        );
        let mut recent = lock(&self.recent);
        recent.truncate(FIRINGS_KEPT - 1);
        recent.push_front(Firing {
            epoch,
            rule: rule.name.clone(),
            key,
            n,
            at: at.name().into(),
            fault,
        });
        Some(faults)
    }

    /// The latest firings, oldest first.
    pub fn firings(&self) -> Vec<Firing> {
        lock(&self.recent).iter().rev().cloned().collect()
    }

    /// Reports a failure that is not one of our faults, or something we could not do as asked.
    pub fn note(&self, plan: &Plan, conn: Option<u64>, message: &str) {
        let place = conn.map_or(String::new(), |conn| format!("connection {conn}: "));
        tracing::warn!("{place}{}", printable(message));
        self.write(|| {
            Record::Note(Note {
                t: journal::seconds(self.now()),
                epoch: plan.epoch,
                conn,
                message: message.into(),
            })
        });
    }
}
