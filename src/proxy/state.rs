//! What all connections share.

use std::sync::Arc;

use super::Upstream;
use super::io::socket::Blackholes;
use crate::fault::{Counter, Recorder, stale};
use crate::profile::Mode;
use crate::schedule::Plan;
use crate::tls::Front;

/// What stays the same for the proxy's life.
pub struct Shared {
    pub mode: Mode,
    pub via_connect: bool,
    pub upstream: Upstream,
    pub front: Front,
    pub recorder: Recorder,
    /// Every `host:port` that a CONNECT may ask for. All of them lead to the upstream.
    pub own_addresses: Vec<String>,
    pub counts: Counts,
    pub blackholes: Blackholes,
}

#[derive(Default)]
pub struct Counts {
    pub connections: Counter,
    pub closed_connections: Counter,
    pub requests: Counter,
}

/// What changes. Connections watch it.
#[derive(Clone)]
pub struct ProxyState {
    pub plan: Arc<Plan>,
    /// Lives as long as the plan.
    pub stale: Arc<stale::Cache>,
    pub outage: Option<Outage>,
    pub stopping: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Outage {
    Refuse,
    Blackhole,
}

impl ProxyState {
    /// Whether every connection must end now.
    pub fn ends_connections(&self) -> bool {
        self.stopping || self.outage == Some(Outage::Refuse)
    }
}
