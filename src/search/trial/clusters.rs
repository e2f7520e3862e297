//! The clusters that trials run against: the user's own, or a pool of sandboxes.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use super::interface::Freshness;
use crate::base::lock;
use crate::cluster::Client;
use crate::run::{Cluster, LeasedSandbox};
use crate::sandbox::{self, Blueprint, Sandbox, SandboxSpec};

pub struct Clusters {
    wanted: Cluster,
    /// The sandboxes that no trial is using. Each still holds what its last trial left.
    idle: Mutex<Vec<Sandbox>>,
    /// Rendering manifests can take seconds, and an edit of them must not reach a search half way.
    blueprint: Mutex<Option<Arc<Blueprint>>>,
    notify: fn(&str),
}

/// One trial's hold on a cluster, which is in its baseline state when the hold begins.
pub struct ClusterLease<'a> {
    clusters: &'a Clusters,
    sandbox: Option<Sandbox>,
}

impl Clusters {
    pub fn new(wanted: Cluster, notify: fn(&str)) -> Self {
        Self {
            wanted,
            idle: Mutex::default(),
            blueprint: Mutex::default(),
            notify,
        }
    }

    /// The start of a sandbox is given up as soon as `interrupted` is set.
    pub fn lease(
        &self,
        freshness: Freshness,
        interrupted: &AtomicBool,
    ) -> Result<ClusterLease<'_>, sandbox::Error> {
        let sandbox = match self.wanted.sandbox() {
            Some(spec) => Some(self.take(spec, freshness, interrupted)?),
            None => None,
        };
        Ok(ClusterLease {
            clusters: self,
            sandbox,
        })
    }

    /// Of a sandbox that no trial is using, if there is one.
    pub fn version(&self) -> Option<String> {
        let client = Client::from_kubeconfig(lock(&self.idle).first()?.kubeconfig()).ok()?;
        Some(
            client.get("/version").ok()?["gitVersion"]
                .as_str()?
                .to_owned(),
        )
    }

    fn take(
        &self,
        spec: &SandboxSpec,
        freshness: Freshness,
        interrupted: &AtomicBool,
    ) -> Result<Sandbox, sandbox::Error> {
        let idle = lock(&self.idle).pop();
        if let Some(mut sandbox) = idle
            && freshness == Freshness::Reset
        {
            match sandbox.reset() {
                Ok(()) => return Ok(sandbox),
                Err(cause) => (self.notify)(&format!("starting another sandbox: {cause}")),
            }
        }
        let blueprint = self.blueprint(spec, interrupted)?;
        Sandbox::start_unless(&blueprint, interrupted)
    }

    fn blueprint(
        &self,
        spec: &SandboxSpec,
        interrupted: &AtomicBool,
    ) -> Result<Arc<Blueprint>, sandbox::Error> {
        let mut kept = lock(&self.blueprint);
        if let Some(blueprint) = &*kept {
            return Ok(blueprint.clone());
        }
        let blueprint = Blueprint::gather(spec, &self.notify, interrupted)?;
        Ok(kept.insert(Arc::new(blueprint)).clone())
    }
}

impl ClusterLease<'_> {
    /// What a run is told, to use this cluster.
    pub fn cluster(&self) -> Cluster {
        match &self.sandbox {
            Some(sandbox) => Cluster::Leased(LeasedSandbox::of(sandbox)),
            None => self.clusters.wanted.clone(),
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
