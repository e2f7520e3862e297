//! A provisioner for every storage class. The controller manager binds what it makes.

use serde_json::{Value, json};

use super::addresses::digest_of_name;
use super::objects::{Objects, SimulatedKind};
use super::write::SimulatedWrite;
use crate::cluster::{name_of, namespace_of, text_at};

const PROVISIONER: &str = "kubefault/simulator";
const PROVISIONED_BY: &str = "pv.kubernetes.io/provisioned-by";

pub fn default_class() -> Value {
    json!({
        "apiVersion": "storage.k8s.io/v1",
        "kind": "StorageClass",
        "metadata": {"name": "standard", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
        "provisioner": PROVISIONER,
        "allowVolumeExpansion": true,
    })
}

pub fn next_write_for_claim(claim: &Value, objects: &Objects) -> Option<SimulatedWrite> {
    let spec = &claim["spec"];
    let size = &spec["resources"]["requests"]["storage"];
    if claim["metadata"]["deletionTimestamp"].is_string() {
        return None;
    }
    let name = format!("pvc-{}", hex::encode(&digest_of_name(claim)[..8]));
    if spec["volumeName"] == name
        && claim["status"]["phase"] == "Bound"
        && claim["status"]["capacity"]["storage"] != *size
    {
        return Some(SimulatedWrite::Status(
            json!({"capacity": {"storage": size}}),
        ));
    }
    let class = text_at(spec, "/storageClassName");
    // As in any cluster, a claim with no class or with a volume of its own is not provisioned.
    if class.is_empty() || spec["volumeName"].is_string() {
        return None;
    }
    let is_in_the_way = |volume: &Value| name_of(volume) == name || may_serve(volume, claim);
    if objects.all(SimulatedKind::Volume).any(is_in_the_way) {
        return None;
    }
    Some(SimulatedWrite::Provision(json!({
        "metadata": {"name": name, "annotations": {PROVISIONED_BY: PROVISIONER}},
        "spec": {
            "claimRef": {
                "apiVersion": "v1",
                "kind": "PersistentVolumeClaim",
                "namespace": namespace_of(claim),
                "name": name_of(claim),
                "uid": claim["metadata"]["uid"],
            },
            "capacity": {"storage": size},
            "accessModes": spec["accessModes"],
            "volumeMode": spec["volumeMode"],
            "storageClassName": class,
            "persistentVolumeReclaimPolicy": "Delete",
            "csi": {"driver": "simulator.kubefault", "volumeHandle": name},
        },
    })))
}

pub fn next_write_for_volume(volume: &Value) -> Option<SimulatedWrite> {
    let is_ours = volume["metadata"]["annotations"][PROVISIONED_BY] == PROVISIONER;
    let is_unwanted = volume["status"]["phase"] == "Released"
        && volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete";
    if is_ours && is_unwanted && volume["metadata"]["deletionTimestamp"].is_null() {
        return Some(SimulatedWrite::Delete);
    }
    None
}

/// Whether the user made a volume that the claim could be bound to. Provisioning another would race with that.
fn may_serve(volume: &Value, claim: &Value) -> bool {
    let reserved_for = &volume["spec"]["claimRef"];
    if reserved_for.is_null() {
        return volume["spec"]["storageClassName"] == claim["spec"]["storageClassName"];
    }
    reserved_for["name"] == name_of(claim) && reserved_for["namespace"] == namespace_of(claim)
}
