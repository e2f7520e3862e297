//! Says which object is meant.

use kubefault_text::conventions;
use kubefault_text::resource::{Resource, name_of, namespace_of};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// An object of a cluster, by its kind and name.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct ObjectId {
    /// Empty for the core group.
    pub group: String,
    /// Such as `Deployment`.
    pub kind: String,
    /// The plural that requests use.
    pub resource: String,
    /// Empty for an object that is not namespaced.
    pub namespace: String,
    /// The name within that namespace.
    pub name: String,
}

impl ObjectId {
    /// The id of an object of this resource.
    pub fn of(resource: &Resource, object: &Value) -> Self {
        Self {
            group: resource.group.clone(),
            kind: resource.kind.clone(),
            resource: resource.plural.clone(),
            namespace: namespace_of(object).to_owned(),
            name: name_of(object).to_owned(),
        }
    }

    /// The name, after its namespace unless that is `default`.
    pub fn place(&self) -> String {
        if self.namespace.is_empty() || self.namespace == "default" {
            return self.name.clone();
        }
        format!("{}/{}", self.namespace, self.name)
    }

    /// Whether this is the given kind of the core group.
    pub fn is_core(&self, kind: &str) -> bool {
        self.group.is_empty() && self.kind == kind
    }

    /// Whether its kind is of Kubernetes itself, and not a custom resource.
    pub fn is_built_in(&self) -> bool {
        conventions::is_built_in(&self.group)
    }
}

impl std::fmt::Display for ObjectId {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} {}", self.kind, self.place())
    }
}
