//! The answers that the server writes and the client reads.

use serde::{Deserialize, Serialize};

use crate::profile::{Mode, Stage};

/// The answer to `GET /v1/status`.
#[derive(Serialize, Deserialize)]
pub struct ProxyStatus {
    pub profile: String,
    pub seed: u64,
    pub epoch: u64,
    pub mode: Mode,
    pub listen: String,
    pub upstream: String,
    pub kubeconfig: String,
    pub pid: u32,
    pub open_connections: u64,
    pub connections: u64,
    pub requests: u64,
    pub rules: Vec<RuleStatus>,
}

/// Matches and firings are counted since the last switch.
#[derive(Serialize, Deserialize)]
pub struct RuleStatus {
    pub name: String,
    pub at: Stage,
    pub fault: String,
    pub matches: u64,
    pub firings: u64,
}

/// The answer to `POST /v1/stop`.
#[derive(Serialize, Deserialize)]
pub struct Stopped {
    /// Whether the process now exits. That of `run` goes on until its command ends.
    pub exits: bool,
    /// What `--strict` fails on, if the proxy or the request asked for it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<String>,
}
