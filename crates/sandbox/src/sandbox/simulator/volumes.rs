//! A provisioner for every storage class, and the scheduler's part in delayed binding. The controller manager does the binding.

use serde_json::{Value, json};

use super::addresses::digest_of_name;
use super::matching::{capacity, class_of, is_free_for, is_reserved_for, names_claim};
use super::objects::{ObjectKey, Objects, SimulatedKind};
use super::write::SimulatedWrite;
use crate::cluster::{name_of, namespace_of, text_at};

const PROVISIONER: &str = "kubefault/simulator";
const PROVISIONED_BY: &str = "pv.kubernetes.io/provisioned-by";
const BOUND_BY_CONTROLLER: &str = "pv.kubernetes.io/bound-by-controller";
/// The volume controller sets this on a claim for which it has found no volume.
const ASKED_PROVISIONER: &str = "volume.kubernetes.io/storage-provisioner";
const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";
/// The provisioners under `kubernetes.io/` whose work has moved to a CSI driver. For the rest, the controller asks nobody.
const MIGRATED: [&str; 7] = [
    "aws-ebs",
    "azure-disk",
    "azure-file",
    "cinder",
    "gce-pd",
    "portworx-volume",
    "vsphere-volume",
];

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
    if claim["metadata"]["deletionTimestamp"].is_string() {
        return None;
    }
    if let Some(name) = claim["spec"]["volumeName"].as_str() {
        return expand(claim, objects.named(SimulatedKind::Volume, name)?);
    }
    let volumes = || objects.all(SimulatedKind::Volume);
    // As in any cluster, a claim with no class is not provisioned.
    if class_of(claim).is_empty() || volumes().any(|volume| is_reserved_for(volume, claim)) {
        return None;
    }
    let class = objects
        .named(SimulatedKind::Class, class_of(claim))
        .unwrap_or(&Value::Null);
    let free = volumes().filter(|volume| is_free_for(volume, claim));
    let smallest_free = free.min_by(|a, b| capacity(a).total_cmp(&capacity(b)));
    if class["volumeBindingMode"] == "WaitForFirstConsumer" {
        if claim["metadata"]["annotations"][SELECTED_NODE].is_null() {
            return schedule(claim, smallest_free, objects);
        }
    } else if smallest_free.is_some() {
        // The controller will bind that one, and another would race with it.
        return None;
    }
    // A volume that came before the controller's request would leave the claim without its annotations.
    if will_ask(class) && !has_asked(claim) {
        return None;
    }
    let name = name_for_volume(claim, objects)?;
    Some(SimulatedWrite::Provision(new_volume(&name, claim, class)))
}

/// Whether the volume controller has asked for a volume for this claim.
pub fn has_asked(claim: &Value) -> bool {
    claim["metadata"]["annotations"][ASKED_PROVISIONER].is_string()
}

/// The claims that a pod mounts, with those that are made for its ephemeral volumes.
pub fn claims_of(pod: &Value) -> Vec<ObjectKey> {
    let mut claims = Vec::new();
    for volume in pod["spec"]["volumes"].as_array().into_iter().flatten() {
        let name = match volume["persistentVolumeClaim"]["claimName"].as_str() {
            Some(name) => name.into(),
            None if volume["ephemeral"].is_object() => {
                format!("{}-{}", name_of(pod), text_at(volume, "/name"))
            }
            None => continue,
        };
        claims.push(ObjectKey::new(
            SimulatedKind::Claim,
            namespace_of(pod),
            &name,
        ));
    }
    claims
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

/// A volume of ours grows at once.
fn expand(claim: &Value, volume: &Value) -> Option<SimulatedWrite> {
    let size = &claim["spec"]["resources"]["requests"]["storage"];
    let is_ours = volume["metadata"]["annotations"][PROVISIONED_BY] == PROVISIONER;
    let status = &claim["status"];
    if is_ours && status["phase"] == "Bound" && status["capacity"]["storage"] != *size {
        return Some(SimulatedWrite::Status(
            json!({"capacity": {"storage": size}}),
        ));
    }
    None
}

/// Once a pod that uses the claim has a node, the scheduler gives the claim a free volume, or else names the node.
fn schedule(claim: &Value, free: Option<&Value>, objects: &Objects) -> Option<SimulatedWrite> {
    let key = ObjectKey::of(SimulatedKind::Claim, claim);
    let mut consumers = objects
        .all(SimulatedKind::Pod)
        .filter(|pod| claims_of(pod).contains(&key));
    let node = consumers.find_map(|pod| pod["spec"]["nodeName"].as_str())?;
    let Some(volume) = free else {
        return Some(SimulatedWrite::Annotate(SELECTED_NODE, node.into()));
    };
    let metadata = json!({
        "resourceVersion": volume["metadata"]["resourceVersion"],
        "annotations": {BOUND_BY_CONTROLLER: "yes"},
    });
    Some(SimulatedWrite::Reserve {
        volume: name_of(volume).into(),
        patch: json!({"metadata": metadata, "spec": {"claimRef": reference_to(claim)}}),
    })
}

/// `class` is null if it does not exist.
fn will_ask(class: &Value) -> bool {
    let Some(provisioner) = class["provisioner"].as_str() else {
        return false;
    };
    match provisioner.strip_prefix("kubernetes.io/") {
        Some(built_in) => MIGRATED.contains(&built_in),
        None => true,
    }
}

/// `None` while the volume of an earlier claim of this name is on its way out. One that is retained keeps its name.
fn name_for_volume(claim: &Value, objects: &Objects) -> Option<String> {
    let first = format!("pvc-{}", hex::encode(&digest_of_name(claim)[..8]));
    let mut name = first.clone();
    let mut number = 1;
    while let Some(taken) = objects.named(SimulatedKind::Volume, &name) {
        let is_made_already = taken["spec"]["claimRef"]["uid"] == claim["metadata"]["uid"];
        let is_going =
            taken["spec"]["persistentVolumeReclaimPolicy"] == "Delete" && names_claim(taken, claim);
        if is_made_already || is_going {
            return None;
        }
        number += 1;
        name = format!("{first}-{number}");
    }
    Some(name)
}

fn new_volume(name: &str, claim: &Value, class: &Value) -> Value {
    let spec = &claim["spec"];
    let mut volume = json!({
        "metadata": {"name": name, "annotations": {PROVISIONED_BY: PROVISIONER}},
        "spec": {
            "claimRef": reference_to(claim),
            "capacity": {"storage": spec["resources"]["requests"]["storage"]},
            "accessModes": spec["accessModes"],
            "volumeMode": spec["volumeMode"],
            "storageClassName": class_of(claim),
            "mountOptions": class["mountOptions"],
            "persistentVolumeReclaimPolicy": class["reclaimPolicy"].as_str().unwrap_or("Delete"),
            "csi": {"driver": "simulator.kubefault", "volumeHandle": name},
        },
    });
    // A claim may say "none" with an empty name, which a volume may not.
    let attributes = text_at(spec, "/volumeAttributesClassName");
    if !attributes.is_empty() {
        volume["spec"]["volumeAttributesClassName"] = attributes.into();
    }
    volume
}

fn reference_to(claim: &Value) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "namespace": namespace_of(claim),
        "name": name_of(claim),
        "uid": claim["metadata"]["uid"],
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sandbox::simulator::SimulatedKind::{Class, Pod, Volume};

    fn changed(mut object: Value, patch: Value) -> Value {
        json_patch::merge(&mut object, &patch);
        object
    }

    fn claim() -> Value {
        json!({
            "metadata": {"name": "data", "namespace": "default", "uid": "new"},
            "spec": {
                "storageClassName": "standard",
                "accessModes": ["ReadWriteOnce"],
                "volumeMode": "Filesystem",
                "resources": {"requests": {"storage": "1Gi"}},
            },
        })
    }

    fn annotated_claim() -> Value {
        let annotations = json!({"volume.kubernetes.io/storage-provisioner": PROVISIONER});
        changed(claim(), json!({"metadata": {"annotations": annotations}}))
    }

    fn volume(patch: Value) -> Value {
        let spare = json!({
            "metadata": {"name": "spare", "labels": {"disk": "ssd"}},
            "spec": {
                "storageClassName": "standard",
                "accessModes": ["ReadWriteOnce"],
                "volumeMode": "Filesystem",
                "capacity": {"storage": "2G"},
            },
        });
        changed(spare, patch)
    }

    fn cluster(class_patch: Value, volumes: &[Value]) -> Objects {
        let mut objects = Objects::default();
        objects.insert(Class, changed(default_class(), class_patch));
        for volume in volumes {
            objects.insert(Volume, volume.clone());
        }
        objects
    }

    fn consumer() -> Value {
        let volumes = json!([{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]);
        json!({"metadata": {"name": "db", "namespace": "default"}, "spec": {"nodeName": "sandbox", "volumes": volumes}})
    }

    /// The write in the words of its `Debug`, which is enough to tell each kind and its target.
    fn next(claim: &Value, objects: &Objects) -> String {
        format!("{:?}", next_write_for_claim(claim, objects))
    }

    fn provisioned(claim: &Value, objects: &Objects) -> Option<Value> {
        match next_write_for_claim(claim, objects) {
            Some(SimulatedWrite::Provision(volume)) => Some(volume),
            _ => None,
        }
    }

    #[test]
    fn a_volume_is_made_only_once_the_controller_asks_for_one() {
        let objects = cluster(json!({}), &[]);
        assert_eq!(next_write_for_claim(&claim(), &objects), None);
        assert!(provisioned(&annotated_claim(), &objects).is_some());
    }

    #[test]
    fn a_class_for_which_the_controller_never_asks_gets_a_volume_too() {
        let local = cluster(json!({"provisioner": "kubernetes.io/no-provisioner"}), &[]);
        assert!(provisioned(&claim(), &local).is_some());
        assert!(provisioned(&claim(), &Objects::default()).is_some());
    }

    #[test]
    fn only_a_volume_that_would_bind_is_waited_for() {
        let waits = |claim: &Value, patch| {
            provisioned(claim, &cluster(json!({}), &[volume(patch)])).is_none()
        };
        let plain = annotated_claim();
        assert!(waits(&plain, json!({})));
        assert!(waits(
            &plain,
            json!({"spec": {"claimRef": {"name": "data", "namespace": "default"}}})
        ));
        for unsuitable in [
            json!({"capacity": {"storage": "1G"}}),
            json!({"volumeMode": "Block"}),
            json!({"accessModes": ["ReadOnlyMany"]}),
            json!({"volumeAttributesClassName": "fast"}),
            json!({"claimRef": {"name": "data", "namespace": "default", "uid": "old"}}),
        ] {
            assert!(!waits(&plain, json!({"spec": unsuitable})), "{unsuitable}");
        }
        let selecting =
            |selector| changed(annotated_claim(), json!({"spec": {"selector": selector}}));
        let disk = |operator| json!({"matchExpressions": [{"key": "disk", "operator": operator, "values": ["ssd"]}]});
        assert!(waits(&selecting(disk("In")), json!({})));
        assert!(!waits(&selecting(disk("NotIn")), json!({})));
        assert!(!waits(
            &selecting(json!({"matchLabels": {"disk": "hdd"}})),
            json!({})
        ));
    }

    #[test]
    fn a_delayed_claim_is_served_once_a_pod_uses_it() {
        let delayed = json!({"volumeBindingMode": "WaitForFirstConsumer"});
        let large = volume(
            json!({"metadata": {"name": "large"}, "spec": {"capacity": {"storage": "1Ti"}}}),
        );
        let mut with_spares = cluster(delayed.clone(), &[large, volume(json!({}))]);
        assert_eq!(next(&claim(), &with_spares), "None");
        with_spares.insert(Pod, consumer());
        assert!(next(&claim(), &with_spares).starts_with("Some(Reserve { volume: \"spare\""));

        let mut with_none = cluster(delayed, &[]);
        with_none.insert(Pod, consumer());
        assert_eq!(
            next(&claim(), &with_none),
            "Some(Annotate(\"volume.kubernetes.io/selected-node\", \"sandbox\"))"
        );
        let selected =
            json!({"metadata": {"annotations": {"volume.kubernetes.io/selected-node": "sandbox"}}});
        assert_eq!(
            next(&changed(claim(), selected.clone()), &with_none),
            "None"
        );
        assert!(provisioned(&changed(annotated_claim(), selected), &with_none).is_some());
    }

    #[test]
    fn a_retained_volume_does_not_hold_up_the_next_claim_of_its_name() {
        let retaining = json!({"reclaimPolicy": "Retain"});
        let first = changed(
            annotated_claim(),
            json!({"metadata": {"uid": "old"}, "spec": {"volumeAttributesClassName": "fast"}}),
        );
        let kept = provisioned(&first, &cluster(retaining.clone(), &[])).unwrap();
        assert_eq!(kept["spec"]["persistentVolumeReclaimPolicy"], "Retain");
        assert_eq!(kept["spec"]["volumeAttributesClassName"], "fast");

        let objects = cluster(retaining, std::slice::from_ref(&kept));
        assert_eq!(provisioned(&first, &objects), None);
        let second = provisioned(&annotated_claim(), &objects).unwrap();
        assert_eq!(name_of(&second), format!("{}-2", name_of(&kept)));

        let going = changed(
            kept,
            json!({"spec": {"persistentVolumeReclaimPolicy": "Delete"}}),
        );
        assert_eq!(
            provisioned(&annotated_claim(), &cluster(json!({}), &[going])),
            None
        );
    }
}
