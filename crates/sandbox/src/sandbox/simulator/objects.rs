//! The simulator's copy of the cluster.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::cluster::{Resource, name_of, namespace_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SimulatedKind {
    Pod,
    Claim,
    Volume,
    Class,
    Service,
    Job,
    Namespace,
    Definition,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ObjectKey {
    pub kind: SimulatedKind,
    namespace: String,
    name: String,
}

#[derive(Default)]
pub struct Objects(BTreeMap<ObjectKey, Value>);

impl SimulatedKind {
    pub const ALL: [Self; 8] = [
        Self::Pod,
        Self::Claim,
        Self::Volume,
        Self::Class,
        Self::Service,
        Self::Job,
        Self::Namespace,
        Self::Definition,
    ];

    pub fn resource(self) -> Resource {
        match self {
            Self::Pod => Resource::known("v1", "Pod", "pods", true),
            Self::Claim => Resource::known(
                "v1",
                "PersistentVolumeClaim",
                "persistentvolumeclaims",
                true,
            ),
            Self::Volume => Resource::known("v1", "PersistentVolume", "persistentvolumes", false),
            Self::Class => {
                Resource::known("storage.k8s.io/v1", "StorageClass", "storageclasses", false)
            }
            Self::Service => Resource::known("v1", "Service", "services", true),
            Self::Job => Resource::known("batch/v1", "Job", "jobs", true),
            Self::Namespace => Resource::known("v1", "Namespace", "namespaces", false),
            Self::Definition => Resource::definitions(),
        }
    }
}

impl ObjectKey {
    pub fn new(kind: SimulatedKind, namespace: &str, name: &str) -> Self {
        Self {
            kind,
            namespace: namespace.into(),
            name: name.into(),
        }
    }

    pub fn of(kind: SimulatedKind, object: &Value) -> Self {
        Self::new(kind, namespace_of(object), name_of(object))
    }
}

impl Objects {
    pub fn get(&self, key: &ObjectKey) -> Option<&Value> {
        self.0.get(key)
    }

    /// An object that is in no namespace.
    pub fn named(&self, kind: SimulatedKind, name: &str) -> Option<&Value> {
        self.get(&ObjectKey::new(kind, "", name))
    }

    pub fn all(&self, kind: SimulatedKind) -> impl Iterator<Item = &Value> {
        let onwards = self.0.range(ObjectKey::new(kind, "", "")..);
        let of_kind = onwards.take_while(move |(key, _)| key.kind == kind);
        of_kind.map(|(_, object)| object)
    }

    pub fn insert(&mut self, kind: SimulatedKind, object: Value) {
        self.0.insert(ObjectKey::of(kind, &object), object);
    }

    pub fn remove(&mut self, key: &ObjectKey) {
        self.0.remove(key);
    }

    pub fn forget(&mut self, kind: SimulatedKind) {
        self.0.retain(|key, _| key.kind != kind);
    }
}
