//! What the control API, the commands and the Rust API steer.
//!
//! Every switch comes through here, so that a replay can put the recorded profile in its place.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, Once};

use super::status::{ProxyStatus, RuleStatus, Stopped};
use crate::base::{file, lock};
use crate::journal::{EndRecord, Record};
use crate::profile::{self, Fault, Profile, Recipe};
use crate::proxy::ProxyHandle;
use crate::schedule::EpochSpec;

pub struct Switchboard {
    proxy: ProxyHandle,
    address: SocketAddr,
    kubeconfig: PathBuf,
    for_command: bool,
    recorded: Option<Mutex<VecDeque<EpochSpec>>>,
    ended: Once,
}

pub struct BoardSetup {
    pub address: SocketAddr,
    pub kubeconfig: PathBuf,
    /// Whether the proxy serves one command, which is then the author of every switch.
    pub for_command: bool,
    /// In a replay, the epochs still to come.
    pub recorded: Option<VecDeque<EpochSpec>>,
}

impl Switchboard {
    pub fn new(proxy: ProxyHandle, setup: BoardSetup) -> Self {
        Self {
            proxy,
            address: setup.address,
            kubeconfig: setup.kubeconfig,
            for_command: setup.for_command,
            recorded: setup.recorded.map(Mutex::new),
            ended: Once::new(),
        }
    }

    pub fn proxy(&self) -> &ProxyHandle {
        &self.proxy
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The kubeconfig that leads through the proxy.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    pub fn status(&self) -> ProxyStatus {
        let plan = self.proxy.plan();
        let traffic = self.proxy.traffic();
        let rules = plan.tallies().map(|(rule, matches, firings)| RuleStatus {
            name: rule.name.clone(),
            at: rule.at,
            fault: Fault::describe(&rule.faults),
            matches,
            firings,
        });
        ProxyStatus {
            profile: plan.label.clone(),
            seed: plan.seed,
            epoch: plan.epoch,
            mode: self.proxy.mode(),
            listen: self.address.to_string(),
            upstream: self.proxy.upstream_url().to_string(),
            kubeconfig: self.kubeconfig.display().to_string(),
            pid: std::process::id(),
            open_connections: traffic.open_connections,
            connections: traffic.connections,
            requests: traffic.requests,
            rules: rules.collect(),
        }
    }

    /// Loads a recipe and switches to it. If it does not load, the old profile stays.
    pub fn apply(&self, recipe: &Recipe) -> Result<(), profile::Error> {
        let profile = recipe.compose(self.proxy.mode())?;
        self.switch(recipe.label(), profile);
        Ok(())
    }

    pub fn switch(&self, label: String, profile: Profile) {
        if self.recorded.is_some() {
            self.replay_next();
            return;
        }
        self.proxy.switch(EpochSpec {
            label,
            profile,
            pins: None,
            by_command: self.for_command,
        });
    }

    /// Switches to the next recorded epoch. Past the end of the recording, nothing fires.
    pub fn replay_next(&self) {
        let Some(recorded) = &self.recorded else {
            return;
        };
        let next = lock(recorded).pop_front();
        self.proxy.switch(next.unwrap_or(EpochSpec {
            label: "none".into(),
            by_command: true,
            ..EpochSpec::default()
        }));
    }

    /// Stops the proxy at a client's request.
    pub(super) fn stop(&self) -> Stopped {
        self.proxy.stop();
        Stopped {
            exits: !self.for_command,
        }
    }

    /// Stops the proxy and, the first time, writes the journal's last record.
    pub fn end(&self, how: EndRecord) -> Result<(), file::Error> {
        self.ended.call_once(|| {
            self.proxy.stop();
            self.proxy
                .record(|t, epoch| Record::End(EndRecord { t, epoch, ..how }));
        });
        self.proxy.flush_journal()
    }
}
