//! The answer to `GET /v1/status`.

use serde::{Deserialize, Serialize};

use super::Switchboard;
use crate::profile::{Fault, Mode, Stage};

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

/// Counted since the last switch.
#[derive(Serialize, Deserialize)]
pub struct RuleStatus {
    pub name: String,
    pub at: Stage,
    pub fault: String,
    pub matches: u64,
    pub firings: u64,
}

impl ProxyStatus {
    pub fn of(board: &Switchboard) -> Self {
        let (plan, shared) = (board.proxy.plan(), &board.proxy.shared);
        let closed = shared.counts.closed_connections.total();
        let connections = shared.counts.connections.total();
        let rules = plan.tallies().map(|(rule, matches, firings)| RuleStatus {
            name: rule.name.clone(),
            at: rule.at,
            fault: Fault::describe(&rule.faults),
            matches,
            firings,
        });
        Self {
            profile: plan.label.clone(),
            seed: plan.seed,
            epoch: plan.epoch,
            mode: shared.mode,
            listen: board.address.to_string(),
            upstream: shared.upstream.url.to_string(),
            kubeconfig: board.kubeconfig.display().to_string(),
            pid: std::process::id(),
            open_connections: connections.saturating_sub(closed),
            connections,
            requests: shared.counts.requests.total(),
            rules: rules.collect(),
        }
    }
}
