//! The clusters that trials run against: the user's own, or a pool of sandboxes.

use std::ffi::OsString;
use std::sync::{Mutex, Once};

use crate::base::lock;
use crate::run::RunSpec;
use crate::sandbox::{self, Sandbox, SandboxSpec};

pub struct Clusters {
    /// With none, every trial uses the user's cluster.
    spec: Option<SandboxSpec>,
    /// The sandboxes that no trial is using. Each still holds what its last trial left.
    idle: Mutex<Vec<Sandbox>>,
    /// Every sandbox has the same things to say about what it lacks, so only the first says them.
    first_start: Once,
    notify: fn(&str),
}

/// One trial's hold on a cluster, which is in its baseline state when the hold begins.
pub struct ClusterLease<'a> {
    clusters: &'a Clusters,
    sandbox: Option<Sandbox>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Freshness {
    /// A sandbox that has been reset will do.
    Reset,
    /// The sandbox must be newly started, so that nothing a reset missed can play a part.
    NewlyStarted,
}

impl Clusters {
    pub fn new(spec: Option<SandboxSpec>, notify: fn(&str)) -> Self {
        Self {
            spec,
            idle: Mutex::default(),
            first_start: Once::new(),
            notify,
        }
    }

    pub fn lease(&self, freshness: Freshness) -> Result<ClusterLease<'_>, sandbox::Error> {
        let sandbox = match &self.spec {
            Some(spec) => Some(self.take(spec, freshness)?),
            None => None,
        };
        Ok(ClusterLease {
            clusters: self,
            sandbox,
        })
    }

    fn take(&self, spec: &SandboxSpec, freshness: Freshness) -> Result<Sandbox, sandbox::Error> {
        let idle = lock(&self.idle).pop();
        if let Some(mut sandbox) = idle
            && freshness == Freshness::Reset
        {
            match sandbox.reset() {
                Ok(()) => return Ok(sandbox),
                Err(cause) => (self.notify)(&format!("starting another sandbox: {cause}")),
            }
        }
        let mut notify: fn(&str) = |_| {};
        self.first_start.call_once(|| notify = self.notify);
        Sandbox::start(spec, &notify)
    }
}

impl ClusterLease<'_> {
    /// Makes a run use this cluster.
    pub fn aim(&self, spec: &mut RunSpec) {
        if let Some(sandbox) = &self.sandbox {
            spec.sandbox = None;
            spec.proxy.kubeconfig = Some(sandbox.kubeconfig().into());
        }
    }

    pub fn environment(&self) -> Vec<(&str, OsString)> {
        match &self.sandbox {
            Some(sandbox) => sandbox.environment(),
            None => Vec::new(),
        }
    }

    /// Fails if a part of the sandbox has died, and then gives the sandbox up.
    pub fn check_alive(&mut self) -> Result<(), sandbox::Error> {
        if let Some(sandbox) = self.sandbox.take() {
            sandbox.check_alive()?;
            self.sandbox = Some(sandbox);
        }
        Ok(())
    }
}

impl Drop for ClusterLease<'_> {
    fn drop(&mut self) {
        lock(&self.clusters.idle).extend(self.sandbox.take());
    }
}
