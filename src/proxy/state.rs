//! What all connections share.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Upstream;
use super::io::socket::Blackholes;
use crate::fault::{Recorder, stale};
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

#[derive(Default)]
pub struct Counter(AtomicU64);

impl Counter {
    /// Counts one more, and returns its number.
    pub fn next(&self) -> u64 {
        self.0.fetch_add(1, Relaxed) + 1
    }

    pub fn total(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

/// What changes. Connections watch it.
#[derive(Clone)]
pub struct State {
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

impl State {
    /// Whether every connection must end now.
    pub fn ends_connections(&self) -> bool {
        self.stopping || self.outage == Some(Outage::Refuse)
    }
}
