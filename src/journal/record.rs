//! The records. `S` is a borrowed string when writing and a shared one when reading.
//! A new field needs a default, so that older journals still read.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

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
    Note(Note),
    End(EndRecord),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct StartRecord {
    pub t: f64,
    pub epoch: u64,
    pub format: u64,
    pub seed: u64,
    pub mode: Mode,
    #[serde(default)]
    pub via_connect: bool,
    /// Whether the command under test made this switch, and so will make it again in a replay.
    #[serde(default)]
    pub by_command: bool,
    #[serde(default)]
    pub label: String,
    pub profile: Value,
}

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

#[derive(Default, Serialize, Deserialize)]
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
    /// It was still open when the proxy stopped.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub at_stop: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ConnectionRecord<S: Default> {
    pub t: f64,
    pub epoch: u64,
    pub conn: u64,
    pub started: f64,
    pub alpn: S,
    pub bytes_in: u64,
    pub bytes_out: u64,
    pub ended_by: EndedBy,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub at_stop: bool,
}

/// Something that the proxy could not do as asked.
#[derive(Serialize, Deserialize)]
pub struct Note {
    pub t: f64,
    pub epoch: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conn: Option<u64>,
    pub message: String,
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

impl<S: Default> RequestRecord<S> {
    /// Whether the upstream said yes, whatever the client was told.
    pub fn applied(&self) -> bool {
        matches!(self.upstream_status.or(self.status), Some(200..300))
    }
}
