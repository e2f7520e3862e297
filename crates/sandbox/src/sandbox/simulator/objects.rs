//! The simulator's copy of the cluster.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::cluster::{Resource, name_of, namespace_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SimulatedKind {
    Pod,
    Claim,
    Volume,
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
    pub const ALL: [Self; 7] = [
        Self::Pod,
        Self::Claim,
        Self::Volume,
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
            Self::Service => Resource::known("v1", "Service", "services", true),
            Self::Job => Resource::known("batch/v1", "Job", "jobs", true),
            Self::Namespace => Resource::known("v1", "Namespace", "namespaces", false),
            Self::Definition => Resource::definitions(),
        }
    }
}

impl ObjectKey {
    pub fn of(kind: SimulatedKind, object: &Value) -> Self {
        Self {
            kind,
            namespace: namespace_of(object).into(),
            name: name_of(object).into(),
        }
    }
}

impl Objects {
    pub fn get(&self, key: &ObjectKey) -> Option<&Value> {
        self.0.get(key)
    }

    pub fn all(&self, kind: SimulatedKind) -> impl Iterator<Item = &Value> {
        let of_kind = self.0.iter().filter(move |(key, _)| key.kind == kind);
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
