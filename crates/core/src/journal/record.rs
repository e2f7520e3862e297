//! The records. `S` is a borrowed string when writing and a shared one when reading.
//! A new field needs a default, so that older journals still read.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::k8s::request::{Operation, Upgrade, Verb, is_bookkeeping};
use crate::profile::{Mode, Stage};

pub const FORMAT: u64 = 1;

/// Seconds, to the microsecond.
pub fn seconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1e6
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Record<'a> {
    Start(StartRecord),
    Switch(StartRecord),
    Fault(FaultRecord<&'a str>),
    Request(RequestRecord<&'a str>),
    Connection(ConnectionRecord<&'a str>),
    Event(EventRecord<&'a str>),
    Process(ProcessRecord),
    Step(StepRecord),
    Tally(TallyRecord),
    Note(Note),
    End(EndRecord),
}

/// The start of the run or a switch of profile. Each begins an epoch.
#[derive(Clone, Serialize, Deserialize)]
pub struct StartRecord {
    pub t: f64,
    pub epoch: u64,
    pub format: u64,
    pub seed: u64,
    pub mode: Mode,
    #[serde(default)]
    pub via_connect: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub envtest: bool,
    /// Whether the command under test made this switch, and so will make it again in a replay.
    #[serde(default)]
    pub by_command: bool,
    #[serde(default)]
    pub label: String,
    pub profile: Value,
    /// What each firing aims at, in a journal that `shrink` wrote, which has no traffic to tell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pins: Option<Value>,
}

/// A rule fired on occurrence `n` of `key`.
#[derive(Clone, Serialize, Deserialize)]
pub struct FaultRecord<S> {
    pub t: f64,
    pub epoch: u64,
    pub rule: S,
    pub key: S,
    pub n: u64,
    pub at: Stage,
    pub fault: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conn: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<u64>,
}

/// A request, written at time `t` when it ends.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RequestRecord<S: Default> {
    pub t: f64,
    pub epoch: u64,
    pub request: u64,
    pub conn: u64,
    pub started: f64,
    pub method: S,
    pub verb: S,
    pub group: S,
    pub resource: S,
    pub subresource: S,
    pub namespace: S,
    pub name: S,
    pub path: S,
    pub protocol: S,
    pub user_agent: S,
    /// What the client was told.
    pub status: Option<u16>,
    pub bytes: u64,
    pub ended_by: EndedBy,
    /// When the client was told.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answered: Option<f64>,
    /// What the upstream said, where the client was not told that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upstream_status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_after: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upgrade: Option<S>,
    /// A watch that asked to carry on from a resource version.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub resumed: bool,
    /// A list or watch that allowed an answer from the apiserver's cache (`resourceVersion=0`).
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cached: bool,
    /// The object that the body names, where the URL does not: its `metadata.name`, or its
    /// `generateName` followed by `*`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object: Option<S>,
    /// The name of the object that a create made, even if the client was never told.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created: Option<S>,
    /// Whether a write changed anything, where that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed: Option<bool>,
    /// The paths of the fields that a write changes, sorted. Their values are never recorded.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<S>,
    /// Those of `changes` from which the write only takes something away.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub removes: Vec<S>,
    /// The scenario's step when the request began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<S>,
    /// Under `--envtest`, the suite that it belongs to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suite: Option<S>,
    /// It was still open when the proxy stopped.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub at_stop: bool,
}

/// A connection, written at time `t` when it ends.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ConnectionRecord<S: Default> {
    pub t: f64,
    pub epoch: u64,
    pub conn: u64,
    pub started: f64,
    pub alpn: S,
    /// The process that made the connection, where the system tells.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pid: Option<u32>,
    /// That process's name. Its arguments are never recorded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub process: Option<S>,
    /// Under `--envtest`, the suite that it belongs to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suite: Option<S>,
    /// It was made during its suite's start-up, so no rule saw its handshake.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub from_start_up: bool,
    pub bytes_in: u64,
    pub bytes_out: u64,
    pub ended_by: EndedBy,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub at_stop: bool,
}

/// One event that a watch delivered.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct EventRecord<S: Default> {
    pub t: f64,
    /// The watch that carried it.
    pub request: u64,
    /// `ADDED`, `MODIFIED`, `DELETED`, `BOOKMARK` or `ERROR`.
    pub event: S,
    pub resource: S,
    pub group: S,
    pub namespace: S,
    pub name: S,
    /// Under `--envtest`, the suite that it belongs to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suite: Option<S>,
}

/// The command under test started or ended.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ProcessRecord {
    pub t: f64,
    pub what: ProcessChange,
    /// 1 for the first start, and one more for each restart.
    pub generation: u64,
    pub pid: u32,
    /// How it exited, as a shell would say: 128 plus the number of a signal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u8>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ProcessChange {
    #[default]
    Started,
    /// It ended by itself.
    Exited,
    /// kubefault ended it.
    Killed,
}

/// A step of the scenario began or settled. One of the user's own scenario may begin as `step-2`, and
/// settle under the name that the user has given it by then.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StepRecord {
    pub t: f64,
    pub name: String,
    pub what: StepChange,
    /// Its place in the user's own scenario, counted from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub number: Option<usize>,
    /// How it ended, such as `quiet` or `never settled`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end: Option<String>,
    /// The seconds that it spent waiting, by what it was waiting for.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub waited: BTreeMap<String, f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StepChange {
    #[default]
    Began,
    Settled,
}

/// How often a rule matched during an epoch, whether or not it fired. Written when the epoch ends.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TallyRecord {
    pub t: f64,
    pub epoch: u64,
    pub rule: String,
    pub matches: u64,
}

/// Something that the proxy could not do as asked.
#[derive(Clone, Serialize, Deserialize)]
pub struct Note {
    pub t: f64,
    pub epoch: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conn: Option<u64>,
    pub message: String,
    /// It says that the run, or a part of it, tested nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub untested: bool,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct EndRecord {
    pub t: f64,
    pub epoch: u64,
    pub exit: Option<u8>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub timed_out: bool,
    /// The command was still running when `--for` was up, which counts as exit 0.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub stopped: bool,
    /// When kubefault began to end the command, if the command did not end by itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop_began: Option<f64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub must_fire: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EndedBy {
    #[default]
    Complete,
    Injected,
    Client,
    Upstream,
}

impl<S: Default + Deref<Target = str>> RequestRecord<S> {
    /// Whether the upstream said yes, whatever the client was told.
    pub fn applied(&self) -> bool {
        matches!(self.upstream_status.or(self.status), Some(200..300))
    }

    /// Whether the apiserver took the write, and it may have changed something.
    pub fn is_effective_write(&self) -> bool {
        self.operation().is_write() && self.applied() && self.changed != Some(false)
    }

    /// Whether it was such a write, and of something other than an Event or a lease.
    pub fn is_effective_work(&self) -> bool {
        self.is_effective_write() && !is_bookkeeping(&self.group, &self.resource)
    }

    /// Empty outside `--envtest`.
    pub fn suite_name(&self) -> &str {
        self.suite.as_deref().unwrap_or_default()
    }

    /// The name in the URL or else the one in the body. It is empty if there is neither.
    pub fn object_name(&self) -> &str {
        self.object.as_deref().unwrap_or(&self.name)
    }

    /// What sort of request it was: ask this whether it was a write, or endless.
    pub fn operation(&self) -> Operation<'_> {
        Operation {
            verb: Verb::named(&self.verb),
            subresource: &self.subresource,
            upgrade: Upgrade::named(self.upgrade.as_deref().unwrap_or_default()),
            // The journal holds no query, so any log may have been followed.
            follow: &*self.subresource == "log",
        }
    }

    /// Whether the upstream itself broke it off or answered with a 5xx.
    pub fn is_real_error(&self) -> bool {
        match self.ended_by {
            EndedBy::Upstream => true,
            EndedBy::Complete => self.status >= Some(500),
            EndedBy::Injected | EndedBy::Client => false,
        }
    }
}
