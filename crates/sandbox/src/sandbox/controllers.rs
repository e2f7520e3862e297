//! kube-controller-manager, with the controllers that make sense where there is no kubelet.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde_json::{Value, json};

use super::control_plane::ControlPlane;
use super::error::Error;
use super::need::CONTROLLER_MANAGER;
use super::programs::Programs;
use super::server::ServerProcess;
use super::version::ReleaseNumber;
use super::wait;
use crate::base::lock;
use crate::cluster::{Client, Resource, is_true, name_of, text_at};

/// The sandbox itself waits for these. Controllers go by their older names, which every release takes.
const ESSENTIAL: [&str; 4] = [
    "clusterrole-aggregation",
    "garbagecollector",
    "root-ca-cert-publisher",
    "serviceaccount",
];
/// These run unless the user leaves them out. CronJobs are left out, as they make a trial depend on the time of day.
pub const OPTIONAL_CONTROLLERS: [&str; 19] = [
    "daemonset",
    "deployment",
    "disruption",
    "endpoint",
    "endpointslice",
    "endpointslicemirroring",
    "ephemeral-volume",
    "job",
    "namespace",
    "persistentvolume-binder",
    "pv-protection",
    "pvc-protection",
    "replicaset",
    "replicationcontroller",
    "resourcequota",
    "serviceaccount-token",
    "statefulset",
    "ttl-after-finished",
    ATTRIBUTES_CLASS_PROTECTION,
];
/// It lifts the finalizer that the apiserver puts on each VolumeAttributesClass. An older release refuses its name.
const ATTRIBUTES_CLASS_PROTECTION: &str = "volumeattributesclass-protection-controller";
const ATTRIBUTES_CLASS_PROTECTION_SINCE: ReleaseNumber = ReleaseNumber::new(1, 32, 0);

pub struct Controllers {
    program: PathBuf,
    folder: PathBuf,
    names: Vec<&'static str>,
    client: Client,
    running: Mutex<RunningManager>,
}

struct RunningManager {
    server: ServerProcess,
    /// The uids of the CRDs that were established when it started.
    definitions: BTreeSet<String>,
}

impl Controllers {
    /// The controllers are not yet at work when this returns: see [`Self::catch_up`].
    pub fn start(
        programs: &Programs,
        folder: &Path,
        plane: &ControlPlane,
        left_out: &[String],
    ) -> Result<Self, Error> {
        let program = &programs.controller_manager;
        let names = names_to_run(programs.version, left_out);
        Ok(Self {
            program: program.into(),
            folder: folder.into(),
            client: plane.client.clone(),
            running: Mutex::new(RunningManager::start(
                program,
                folder,
                &names,
                &plane.client,
            )?),
            names,
        })
    }

    pub fn includes(&self, name: &str) -> bool {
        self.names.contains(&name)
    }

    pub fn stop(&self) {
        lock(&self.running).server.kill();
    }

    pub fn restart(&self) -> Result<(), Error> {
        let mut running = lock(&self.running);
        running.server.kill();
        *running = RunningManager::start(&self.program, &self.folder, &self.names, &self.client)?;
        Ok(())
    }

    pub fn check_running(&self) -> Result<(), Error> {
        lock(&self.running).server.check_running()
    }

    /// Whether the garbage collector has yet to learn of this CRD, which would take it up to 40 s.
    pub fn is_new(&self, definition: &Value) -> bool {
        let uid = text_at(definition, "/metadata/uid");
        is_true(definition, "Established") && !lock(&self.running).definitions.contains(uid)
    }

    /// Gives the garbage collector something to collect, and waits until it has.
    ///
    /// It is the last controller to start, and on a busy machine it is as late as the others.
    pub fn catch_up(&self) -> Result<(), Error> {
        let leases = Resource::known("coordination.k8s.io/v1", "Lease", "leases", true);
        let absent_owner = json!({"apiVersion": "v1", "kind": "Namespace", "name": "kubefault-probe", "uid": "absent"});
        let probe = json!({"metadata": {
            "namespace": "kube-system",
            "generateName": "kubefault-probe-",
            "ownerReferences": [absent_owner],
        }});
        let path = match self.client.create(&leases, &probe) {
            Ok(created) => leases.path_of(&created),
            // A webhook for every kind refuses it while its server is down, and refuses the controllers' writes too.
            Err(refusal) if refusal.code().is_some() => return Ok(()),
            Err(error) => return Err(error.into()),
        };
        wait::until(self.client.interrupt(), CONTROLLER_MANAGER, || {
            self.check_running()?;
            // Such a webhook may also appear meanwhile, and only a deletion shows that.
            match self.client.delete_with(&path, &json!({"dryRun": ["All"]})) {
                Ok(_) => Ok(false),
                Err(gone_or_refused) if gone_or_refused.code().is_some() => Ok(true),
                Err(error) => Err(error.into()),
            }
        })
    }

    /// Waits for what the controllers add to every new cluster and namespace.
    pub fn wait_for_defaults(&self) -> Result<(), Error> {
        let namespaces =
            self.client
                .list(&Resource::known("v1", "Namespace", "namespaces", false))?;
        let mut paths = Vec::new();
        for namespace in &namespaces.items {
            if namespace["status"]["phase"] == "Active" {
                let home = format!("/api/v1/namespaces/{}", name_of(namespace));
                paths.push(format!("{home}/serviceaccounts/default"));
                paths.push(format!("{home}/configmaps/kube-root-ca.crt"));
            }
        }
        for path in paths {
            wait::until(self.client.interrupt(), &path, || {
                Ok(self.client.find(&path)?.is_some())
            })?;
        }
        // The rules for pods come to `admin` last, by way of `view` and `edit`.
        wait::until(
            self.client.interrupt(),
            "the aggregated ClusterRoles",
            || {
                let admin = self
                    .client
                    .get("/apis/rbac.authorization.k8s.io/v1/clusterroles/admin")?;
                Ok(admin["rules"].to_string().contains("pods/log"))
            },
        )
    }
}

impl RunningManager {
    fn start(
        program: &Path,
        folder: &Path,
        names: &[&str],
        client: &Client,
    ) -> Result<Self, Error> {
        let mut established = BTreeSet::new();
        for definition in client.list_without_specs(&Resource::definitions())? {
            if is_true(&definition, "Established") {
                established.insert(text_at(&definition, "/metadata/uid").to_owned());
            }
        }
        let flags = [
            "--kubeconfig=kubeconfig".into(),
            "--leader-elect=false".into(),
            "--secure-port=0".into(),
            format!("--controllers={}", names.join(",")),
            "--root-ca-file=ca.crt".into(),
            "--service-account-private-key-file=service-accounts.key".into(),
            // At the default of 20 a second, work left from one trial would queue in front of the next one's.
            "--kube-api-qps=1000".into(),
            "--kube-api-burst=1000".into(),
        ];
        Ok(Self {
            server: ServerProcess::start(program, &flags, folder)?,
            definitions: established,
        })
    }
}

fn names_to_run(version: ReleaseNumber, left_out: &[String]) -> Vec<&'static str> {
    let mut names = OPTIONAL_CONTROLLERS.to_vec();
    names.retain(|name| {
        !left_out
            .iter()
            .any(|given| given.eq_ignore_ascii_case(name))
    });
    if version < ATTRIBUTES_CLASS_PROTECTION_SINCE {
        names.retain(|name| *name != ATTRIBUTES_CLASS_PROTECTION);
    }
    names.extend(ESSENTIAL);
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_is_asked_only_for_controllers_that_it_has() {
        let protects = |minor| {
            names_to_run(ReleaseNumber::new(1, minor, 0), &[])
                .contains(&ATTRIBUTES_CLASS_PROTECTION)
        };
        assert!(!protects(31));
        assert!(protects(32));
    }
}
