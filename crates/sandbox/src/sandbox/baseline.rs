//! The state that every trial starts from, kept as etcd's keys and values.
//!
//! The API is a poor way back to it: a namespace takes seconds to delete, and a finalizer or a webhook whose controller is
//! dead blocks for ever. So keys are deleted and put back in etcd, one at a time. The apiserver sees ordinary changes,
//! and the revision only ever rises.

use std::collections::{BTreeMap, BTreeSet};

use super::control_plane::ControlPlane;
use super::error::Error;
use super::etcd::{KeyValue, PREFIX};
use super::wait;
use crate::cluster::Resource;

/// The apiserver renews these for itself.
const APISERVERS_OWN: [&str; 3] = [
    "/registry/leases/kube-system/apiserver-",
    "/registry/masterleases/",
    "/registry/peerserverleases/",
];
/// Events expire by themselves, so the baseline has none.
const EVENTS: &str = "/registry/events/";
/// Which node ports are taken. This is no object, and no controller sees it.
const ALLOCATIONS: &str = "/registry/ranges/";
const DEFINITIONS: &str = "/registry/apiextensions.k8s.io/customresourcedefinitions/";
const API_SERVICES: &str = "/registry/apiregistration.k8s.io/apiservices/";

#[derive(Default)]
pub struct Baseline {
    entries: BTreeMap<String, KeyValue>,
    resources: Vec<Resource>,
}

/// How etcd differs from the baseline, in the order in which to undo it.
pub struct Changes {
    added: Vec<String>,
    altered: Vec<String>,
}

impl Baseline {
    pub fn take(plane: &ControlPlane) -> Result<Self, Error> {
        let mut entries = BTreeMap::new();
        for entry in plane.etcd.entries()? {
            if entry.key.starts_with(EVENTS) {
                plane.etcd.delete(&entry.key)?;
            } else if !is_apiservers_own(&entry.key) {
                entries.insert(entry.key.clone(), entry);
            }
        }
        Ok(Self {
            entries,
            resources: plane.client.discover()?,
        })
    }

    pub fn changes(&self, plane: &ControlPlane) -> Result<Changes, Error> {
        Ok(self.compare(plane.etcd.keys()?))
    }

    /// Returns once the apiserver's caches and discovery show the result.
    pub fn undo(&mut self, changes: &Changes, plane: &ControlPlane) -> Result<(), Error> {
        let mut written = Vec::new();
        for key in &changes.added {
            if let Some(revision) = plane.etcd.delete(key)? {
                written.push((key, revision));
            }
        }
        for key in &changes.altered {
            if let Some(entry) = self.entries.get_mut(key) {
                entry.mod_revision = plane.etcd.put(key, &entry.value)?;
                written.push((key, entry.mod_revision));
            }
        }
        let changes_kinds =
            |key: &str| key.starts_with(DEFINITIONS) || key.starts_with(API_SERVICES);
        if written.iter().any(|(key, _)| changes_kinds(key)) {
            self.wait_for_discovery(plane)?;
        }
        self.wait_for_caches(&written, plane)
    }

    fn compare(&self, mut present: Vec<KeyValue>) -> Changes {
        // Owners are older than their dependents and go first, or a controller would make the dependents again.
        // A CRD goes after its objects, so that their watchers see them deleted.
        present.sort_by_key(|entry| (entry.key.starts_with(DEFINITIONS), entry.create_revision));
        let mut added = Vec::new();
        let mut intact = BTreeSet::new();
        for entry in present {
            match self.entries.get(&entry.key) {
                Some(kept) if kept.mod_revision == entry.mod_revision => {
                    _ = intact.insert(entry.key)
                }
                Some(_) => {}
                None if is_apiservers_own(&entry.key) => {}
                None => added.push(entry.key),
            }
        }
        let mut altered: Vec<&KeyValue> = self
            .entries
            .values()
            .filter(|kept| !intact.contains(&kept.key))
            .collect();
        altered.sort_by_key(|entry| entry.create_revision);
        Changes {
            added,
            altered: altered.into_iter().map(|entry| entry.key.clone()).collect(),
        }
    }

    fn wait_for_discovery(&self, plane: &ControlPlane) -> Result<(), Error> {
        let expected: BTreeSet<&Resource> = self.resources.iter().collect();
        wait::until(
            plane.client.interrupt(),
            "discovery to show the baseline's kinds",
            || {
                let served = plane.client.discover()?;
                Ok(served.iter().collect::<BTreeSet<_>>() == expected)
            },
        )
    }

    /// A list that is not older than our last write to a collection waits until its cache has that write.
    fn wait_for_caches(
        &self,
        written: &[(&String, u64)],
        plane: &ControlPlane,
    ) -> Result<(), Error> {
        let mut paths = Vec::new();
        for resource in &self.resources {
            let prefix = key_prefix(resource);
            if let Some((_, revision)) = written.iter().rfind(|(key, _)| key.starts_with(&prefix)) {
                paths.push(format!(
                    "{}?resourceVersion={revision}&resourceVersionMatch=NotOlderThan&fieldSelector=metadata.name=none",
                    resource.collection_path("")
                ));
            }
        }
        for path in paths {
            wait::until(plane.client.interrupt(), &path, || {
                match plane.client.get(&path) {
                    Ok(_) => Ok(true),
                    // The cache is still behind.
                    Err(error) if error.code() == Some(504) => Ok(false),
                    // A kind whose conversion webhook is down has no cache to wait for.
                    Err(error) if error.code().is_some() => Ok(true),
                    Err(error) => Err(error.into()),
                }
            })?;
        }
        Ok(())
    }
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.added.is_empty() && self.altered.is_empty()
    }

    /// Whether an object of the baseline was changed or deleted.
    pub fn touch_baseline_objects(&self) -> bool {
        self.altered.iter().any(|key| !key.starts_with(ALLOCATIONS))
    }

    pub fn example(&self) -> String {
        let key = self.altered.first().or(self.added.first());
        key.map_or("", |key| key.trim_start_matches(PREFIX)).into()
    }
}

fn is_apiservers_own(key: &str) -> bool {
    APISERVERS_OWN.iter().any(|prefix| key.starts_with(prefix))
}

/// Where the apiserver keeps a collection. A few still have the names of Kubernetes' first years.
fn key_prefix(resource: &Resource) -> String {
    let Resource { group, plural, .. } = resource;
    let folder = match (group.as_str(), plural.as_str()) {
        ("", "nodes") => "minions".into(),
        ("", "replicationcontrollers") => "controllers".into(),
        ("", "services") => "services/specs".into(),
        ("", "endpoints") => "services/endpoints".into(),
        ("networking.k8s.io", "ingresses") => "ingress".into(),
        _ if is_stored_without_group(group) => plural.clone(),
        _ => format!("{group}/{plural}"),
    };
    format!("{PREFIX}{folder}/")
}

fn is_stored_without_group(group: &str) -> bool {
    let built_in = [
        "admissionregistration.k8s.io",
        "certificates.k8s.io",
        "coordination.k8s.io",
        "discovery.k8s.io",
        "flowcontrol.apiserver.k8s.io",
        "networking.k8s.io",
        "node.k8s.io",
        "rbac.authorization.k8s.io",
        "resource.k8s.io",
        "scheduling.k8s.io",
        "storage.k8s.io",
    ];
    !group.contains('.') || built_in.contains(&group)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(key: &str, create_revision: u64, mod_revision: u64) -> KeyValue {
        KeyValue {
            key: format!("{PREFIX}{key}"),
            value: String::new(),
            create_revision,
            mod_revision,
        }
    }

    #[test]
    fn changes_are_undone_oldest_first_and_definitions_last() {
        let kept = [
            entry("same", 1, 1),
            entry("changed", 3, 3),
            entry("deleted", 2, 2),
        ];
        let baseline = Baseline {
            entries: kept
                .into_iter()
                .map(|each| (each.key.clone(), each))
                .collect(),
            resources: Vec::new(),
        };
        let changes = baseline.compare(vec![
            entry("same", 1, 1),
            entry("changed", 3, 9),
            entry("apiextensions.k8s.io/customresourcedefinitions/a", 4, 4),
            entry("pods/a", 6, 6),
            entry("replicasets/a", 5, 7),
            entry("leases/kube-system/apiserver-x", 8, 8),
        ]);
        let definition = format!("{DEFINITIONS}a");
        assert_eq!(
            changes.added,
            ["/registry/replicasets/a", "/registry/pods/a", &definition]
        );
        assert_eq!(changes.altered, ["/registry/deleted", "/registry/changed"]);
    }
}
