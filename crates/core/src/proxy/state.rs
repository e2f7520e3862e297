//! What all connections share.

use std::sync::Arc;

use super::alarm::Alarms;
use super::clock::Clock;
use super::io::socket::Blackholes;
use super::outage::Outage;
use super::owners::OwnerLookups;
use super::upstream::Upstream;
use crate::fault::{Commons, Counter, Recorder, stale};
use crate::profile::Mode;
use crate::schedule::Plan;
use crate::tls::Front;

/// What a proxy is started with.
pub struct Setup {
    pub mode: Mode,
    pub via_connect: bool,
    pub upstream: Upstream,
    pub front: Front,
    pub recorder: Recorder,
    /// Every `host:port` that a CONNECT may ask for. All of them lead to the upstream.
    pub own_addresses: Vec<String>,
}

/// What stays the same for the proxy's life: its [`Setup`], and what it counts and keeps.
pub struct Shared {
    pub mode: Mode,
    pub via_connect: bool,
    pub upstream: Upstream,
    pub front: Front,
    pub recorder: Arc<Recorder>,
    pub own_addresses: Vec<String>,
    pub clock: Clock,
    pub alarms: Alarms,
    pub counts: Arc<Counts>,
    pub blackholes: Blackholes,
    pub owners: OwnerLookups,
    pub commons: Commons,
}

#[derive(Default)]
pub struct Counts {
    pub connections: Counter,
    pub closed_connections: Counter,
    pub requests: Counter,
}

/// What changes while the proxy runs. The listener publishes it, and every connection watches it.
#[derive(Clone)]
pub struct ProxyState {
    pub plan: Arc<Plan>,
    /// The answers kept for the `stale` fault, which a switch of profile forgets.
    pub stale: Arc<stale::Cache>,
    pub outage: Option<Outage>,
    /// How many `refuse` outages have begun. A connection compares this with the number that it was
    /// accepted under, and so learns of an outage that was over before its task next ran.
    pub refusals: u64,
    pub stopping: bool,
}

impl Shared {
    pub fn new(setup: Setup) -> Self {
        Self {
            mode: setup.mode,
            via_connect: setup.via_connect,
            upstream: setup.upstream,
            front: setup.front,
            recorder: Arc::new(setup.recorder),
            own_addresses: setup.own_addresses,
            clock: Clock::start(),
            alarms: Alarms::default(),
            counts: Arc::default(),
            blackholes: Blackholes::default(),
            owners: OwnerLookups::default(),
            commons: Commons::default(),
        }
    }

    /// For a follower, which has another upstream, and the same journal, clock and numbering.
    pub fn for_follower(&self, upstream: Upstream, front: Front) -> Self {
        Self {
            mode: self.mode,
            via_connect: false,
            upstream,
            front,
            recorder: self.recorder.clone(),
            own_addresses: Vec::new(),
            clock: self.clock,
            alarms: Alarms::default(),
            counts: self.counts.clone(),
            blackholes: Blackholes::default(),
            owners: OwnerLookups::default(),
            commons: Commons {
                secrets: self.commons.secrets.clone(),
                ..Commons::default()
            },
        }
    }

    /// Tells the log and the journal of trouble that belongs to no one connection.
    pub fn note(&self, plan: &Plan, message: &str) {
        self.recorder.note(plan, self.clock.now(), None, message);
    }
}

impl ProxyState {
    pub fn new(plan: Plan) -> Self {
        Self {
            plan: Arc::new(plan),
            stale: Arc::default(),
            outage: None,
            refusals: 0,
            stopping: false,
        }
    }

    pub fn change_outage(&mut self, outage: Option<Outage>) {
        self.outage = outage;
        if outage == Some(Outage::Refuse) {
            self.refusals += 1;
        }
    }

    pub fn switch_to(&mut self, plan: Plan) {
        self.plan = Arc::new(plan);
        self.stale = Arc::default();
    }
}
