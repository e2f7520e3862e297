//! Which objects count as state, and what Kubernetes itself is known to do with them.

use std::collections::{BTreeMap, BTreeSet};

use kubefault_text::conventions::{self, CONTROL_PLANE, LOCK_ANNOTATION, Revisions, Role};
use kubefault_text::resource::text_at;
use serde_json::Value;

use crate::fields::Field;
use crate::object_id::ObjectId;
use crate::observation::Object;

/// The apiserver cuts a `generateName` to this length, and adds the rest at random.
const LONGEST_PREFIX: usize = 58;
pub const RANDOM_SUFFIX: usize = 5;

/// Whether objects of this collection can be state.
pub fn is_state(group: &str, resource: &str) -> bool {
    matches!(
        conventions::role(group, resource),
        None | Some(Role::Shared)
    )
}

/// Whether this object is state. One that only records the way there is not, because a correct
/// program may take another way after a fault.
pub fn counts(id: &ObjectId, object: &Value) -> bool {
    let metadata = &object["metadata"];
    if !metadata["annotations"][LOCK_ANNOTATION].is_null() {
        return false;
    }
    if conventions::role(&id.group, &id.resource) == Some(Role::Shared) {
        return !is_derived(object);
    }
    match (id.group.as_str(), id.kind.as_str()) {
        ("", "ConfigMap") => id.name != "kube-root-ca.crt",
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
        entry["subresource"].is_string() || CONTROL_PLANE.contains(&text_at(entry, "/manager"))
    })
}

/// Whether the apiserver chose the end of this name. A StatefulSet's Pod has a `generateName` too,
/// though its name is not random.
pub fn is_generated(name: &str, prefix: &str) -> bool {
    let length = prefix.len().min(LONGEST_PREFIX);
    length > 0 && name.is_ascii() && name.len() == length + RANDOM_SUFFIX
}

/// The convention by which this object is one revision of a release, as helm's Secrets are.
pub fn revisions(id: &ObjectId) -> Option<&'static Revisions> {
    conventions::revisions(&id.group, &id.kind, &id.name)
}

/// The one field of a revision that is compared.
pub fn status_field(revisions: &Revisions) -> Field {
    Field::value(format!("metadata.labels.{}", revisions.status_label))
}

/// The revisions that have ended, and that a later one follows.
pub fn past_revisions<'a>(objects: &[&'a Object]) -> BTreeSet<&'a ObjectId> {
    let mut latest: BTreeMap<(&str, &str), u64> = BTreeMap::new();
    let mut ended = Vec::new();
    for object in objects {
        let id = &object.id;
        let Some(revisions) = revisions(id) else {
            continue;
        };
        let Some((name, number)) = id.name.rsplit_once(revisions.separator) else {
            continue;
        };
        let Ok(number) = number.parse() else {
            continue;
        };
        let release = (id.namespace.as_str(), name);
        let highest = latest.entry(release).or_default();
        *highest = (*highest).max(number);
        let status = object.fields.get(&status_field(revisions));
        if status.is_some_and(|words| revisions.ended.iter().any(|word| words == &[*word])) {
            ended.push((id, release, number));
        }
    }
    ended.retain(|(_, release, number)| latest[release] > *number);
    ended.into_iter().map(|(id, ..)| id).collect()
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
