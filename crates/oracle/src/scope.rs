//! Which objects count as state, and what Kubernetes itself is known to do with them.

use serde_json::Value;

use super::observation::{Object, ObjectId};
use crate::cluster::text_at;

/// Groups and plurals that hold heartbeats, history and the apiserver's own bookkeeping.
const NEVER_STATE: [(&str, &str); 10] = [
    ("", "componentstatuses"),
    ("", "events"),
    ("apps", "controllerrevisions"),
    ("apiregistration.k8s.io", "apiservices"),
    ("kopf.dev", "clusterkopfpeerings"),
    ("kopf.dev", "kopfpeerings"),
    ("zalando.org", "clusterkopfpeerings"),
    ("zalando.org", "kopfpeerings"),
    ("networking.k8s.io", "ipaddresses"),
    ("networking.k8s.io", "servicecidrs"),
];

const NEVER_STATE_GROUPS: [&str; 5] = [
    "coordination.k8s.io",
    "events.k8s.io",
    "flowcontrol.apiserver.k8s.io",
    "internal.apiserver.k8s.io",
    "metrics.k8s.io",
];

/// The field managers of the control plane.
const SYSTEM_MANAGERS: [&str; 3] = [
    "kube-apiserver",
    "kube-controller-manager",
    "kube-scheduler",
];

const HELM_PREFIX: &str = "sh.helm.release.v1.";

/// The one field of a release's Secret that is compared.
pub const HELM_STATUS: &str = "metadata.labels.status";

/// Whether objects of this collection can be state.
pub fn is_state(group: &str, resource: &str) -> bool {
    !NEVER_STATE_GROUPS.contains(&group) && !NEVER_STATE.contains(&(group, resource))
}

/// Whether this object is state. One that only records the way there is not, because a correct
/// program may take another way after a fault.
pub fn counts(id: &ObjectId, object: &Value) -> bool {
    let metadata = &object["metadata"];
    if !metadata["annotations"]["control-plane.alpha.kubernetes.io/leader"].is_null() {
        return false;
    }
    match (id.group.as_str(), id.kind.as_str()) {
        ("", "ConfigMap") => id.name != "kube-root-ca.crt",
        ("", "Endpoints") | ("discovery.k8s.io", "EndpointSlice") => !is_derived(object),
        ("apps", "ReplicaSet") => {
            let retired = object["spec"]["replicas"] == 0;
            !(retired && text_at(metadata, "/ownerReferences/0/kind") == "Deployment")
        }
        _ => true,
    }
}

/// Whether only the control plane has written this object, its status aside.
pub fn is_derived(object: &Value) -> bool {
    let entries = object["metadata"]["managedFields"].as_array();
    entries.into_iter().flatten().all(|entry| {
        entry["subresource"].is_string() || SYSTEM_MANAGERS.contains(&text_at(entry, "/manager"))
    })
}

/// Whether this is the Secret in which helm keeps one revision of a release.
pub fn is_helm_release(id: &ObjectId) -> bool {
    id.is_core("Secret") && id.name.starts_with(HELM_PREFIX)
}

/// Whether this is a revision of a helm release that has ended, and that a later one follows.
pub fn is_helm_history(object: &Object, all: &[&Object]) -> bool {
    let Some((release, number)) = helm_revision(&object.id) else {
        return false;
    };
    let mut status = object.fields.get(HELM_STATUS).into_iter().flatten();
    if !status.any(|word| word == "superseded" || word == "failed") {
        return false;
    }
    let neighbours = all
        .iter()
        .filter(|other| other.id.namespace == object.id.namespace);
    let mut revisions = neighbours.filter_map(|other| helm_revision(&other.id));
    revisions.any(|(other, later)| other == release && later > number)
}

/// The name of a release's Secrets up to their number, and this one's number.
fn helm_revision(id: &ObjectId) -> Option<(&str, u64)> {
    if !is_helm_release(id) {
        return None;
    }
    let (release, number) = id.name.rsplit_once(".v")?;
    Some((release, number.parse().ok()?))
}

/// Whether the object itself says that somebody has more to do to it.
pub fn is_unfinished(id: &ObjectId, object: &Value) -> bool {
    let status = &object["status"];
    let observed = status["observedGeneration"].as_i64();
    let generation = object["metadata"]["generation"].as_i64();
    let is_behind = observed.is_some() && observed < generation;
    let number = |value: &Value| value.as_i64().unwrap_or(0);
    let is_short = |field: &str| number(&status[field]) != number(&object["spec"]["replicas"]);
    let is_rolling = is_behind || is_short("replicas") || is_short("readyReplicas");
    match (id.group.as_str(), id.kind.as_str()) {
        ("", "Pod") => status["phase"] == "Pending",
        ("apps", "ReplicaSet") => is_rolling,
        ("apps", "Deployment" | "StatefulSet") => is_rolling || is_short("updatedReplicas"),
        ("apps", "DaemonSet") => {
            observed < generation || status["numberReady"] != status["desiredNumberScheduled"]
        }
        ("batch", "Job") => status["conditions"].is_null(),
        _ => is_behind || is_waiting(status),
    }
}

/// Reads the two conventions by which a custom resource says that it is not there yet.
fn is_waiting(status: &Value) -> bool {
    let phase = text_at(status, "/phase").to_lowercase();
    if phase.ends_with("ing") && phase != "running" {
        return true;
    }
    let mut conditions = status["conditions"].as_array().into_iter().flatten();
    conditions.any(|condition| condition["type"] == "Ready" && condition["status"] != "True")
}

/// The address that the cluster chose for this object.
pub fn address<'a>(id: &ObjectId, object: &'a Value) -> Option<&'a str> {
    if id.is_core("Service") {
        return object["spec"]["clusterIP"].as_str();
    }
    if id.is_core("Pod") {
        return object["status"]["podIP"].as_str();
    }
    None
}
