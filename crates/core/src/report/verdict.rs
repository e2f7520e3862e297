//! What the client did about one firing. These types are also the form of `report --json`.

use serde::Serialize;

use crate::journal::{RecordedFiring, Text};
use crate::profile::{Fault, Stage};

#[derive(Clone, Debug, Serialize)]
pub struct Verdict {
    pub t: f64,
    pub epoch: u64,
    pub rule: Text,
    pub key: Text,
    pub n: u64,
    pub at: Stage,
    pub fault: String,
    pub conn: Option<u64>,
    pub request: Option<u64>,
    /// The request's method and path, or which connection.
    pub subject: String,
    /// The object that the request's body names, where its path does not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object: Option<Text>,
    pub user_agent: Option<Text>,
    /// The name of the process that met the fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub process: Option<Text>,
    pub outcome: Outcome,
    /// `None` where the proxy cannot see attempts, as in an outage.
    pub retries: Option<usize>,
    /// The wait before each of the first retries.
    pub gaps: Vec<f64>,
    /// The id of the first retry: a request's if the firing has one, else a connection's.
    pub first_retry: Option<u64>,
    /// The most retries in any second.
    pub peak_rate: usize,
    pub recovered_after: Option<f64>,
    /// The status that ended the retrying.
    pub answer: Option<u16>,
    pub watch: Option<Rewatch>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub looked: Option<Look>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rerun: Option<Rerun>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duplicate: Option<Duplicate>,
    /// The client did not recover, and a later write of its own undid the one that met the fault.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub undone: bool,
    pub findings: Vec<Finding>,
}

/// From the worst to the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// The client made a second object in place of one whose reply it lost.
    Duplicate,
    Hung,
    GaveUp,
    /// A retry reached the upstream, which said no.
    Rejected,
    Unknown,
    Recovered,
    /// The exchange was only slowed, and went on.
    Unharmed,
}

/// How a client got its watch back.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rewatch {
    Resumed,
    Relisted,
}

/// How a client could learn that a write had been applied, although the reply was lost.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Look {
    /// It got the object or listed its collection.
    Read,
    /// A watch delivered the object.
    Watched,
}

/// Another process did what the one that met the fault never managed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Rerun {
    /// Seconds from the fault to its answer.
    pub after: f64,
    /// Its status, unless it was a connection.
    pub answer: Option<u16>,
}

/// Two objects that were made from one `generateName`, where one was meant.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Duplicate {
    pub resource: Text,
    pub first: Text,
    pub second: Text,
}

/// A fault of the client's, whatever the outcome.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Finding {
    IgnoredRetryAfter,
    Storm,
    RepeatedWrite,
    Duplicate,
    SilentSuccess,
}

impl Verdict {
    /// The verdict on a firing about which nothing else is known.
    pub(super) fn unknown(firing: &RecordedFiring) -> Self {
        let record = &firing.record;
        let subject = match record.conn {
            Some(conn) => format!("connection {conn}"),
            None => "the whole proxy".into(),
        };
        Self {
            t: record.t,
            epoch: record.epoch,
            rule: record.rule.clone(),
            key: record.key.clone(),
            n: record.n,
            at: record.at,
            fault: Fault::describe(&firing.faults),
            conn: record.conn,
            request: record.request,
            subject,
            object: None,
            user_agent: None,
            process: None,
            outcome: Outcome::Unknown,
            retries: None,
            gaps: Vec::new(),
            first_retry: None,
            peak_rate: 0,
            recovered_after: None,
            answer: None,
            watch: None,
            looked: None,
            rerun: None,
            duplicate: None,
            undone: false,
            findings: Vec::new(),
        }
    }

    /// Whether the client did something that its author should look at.
    pub fn is_trouble(&self) -> bool {
        !self.findings.is_empty() || self.outcome < Outcome::Unknown
    }

    /// Sorts the verdicts with findings first, and then the worst outcomes.
    pub fn rank(&self) -> impl Ord + use<> {
        (self.findings.is_empty(), self.outcome)
    }

    /// Records that the client was back on its way at `time`.
    pub(super) fn recover_at(&mut self, time: f64) {
        self.outcome = Outcome::Recovered;
        self.recovered_after = Some(self.since_fault(time));
    }

    pub(super) fn since_fault(&self, time: f64) -> f64 {
        (time - self.t).max(0.0)
    }
}
