//! Which volume can serve a claim, by the rules of Kubernetes' volume controller and scheduler.
//!
//! A volume's node affinity is passed over, as a pod's is.

use serde_json::Value;

use crate::cluster::{name_of, namespace_of, text_at};

/// An older way to name the class, which still comes before the field.
const CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";

const UNITS: [(&str, f64); 13] = [
    ("Ki", (1_u64 << 10) as f64),
    ("Mi", (1_u64 << 20) as f64),
    ("Gi", (1_u64 << 30) as f64),
    ("Ti", (1_u64 << 40) as f64),
    ("Pi", (1_u64 << 50) as f64),
    ("Ei", (1_u64 << 60) as f64),
    ("m", 1e-3),
    ("k", 1e3),
    ("M", 1e6),
    ("G", 1e9),
    ("T", 1e12),
    ("P", 1e15),
    ("E", 1e18),
];

/// The storage class of a claim or a volume. Empty if it has none.
pub fn class_of(object: &Value) -> &str {
    let annotated = object["metadata"]["annotations"][CLASS_ANNOTATION].as_str();
    annotated.unwrap_or(text_at(object, "/spec/storageClassName"))
}

/// Whether the volume's `claimRef` has the claim's name. It may mean an earlier claim of that name.
pub fn names_claim(volume: &Value, claim: &Value) -> bool {
    let reference = &volume["spec"]["claimRef"];
    reference["name"] == name_of(claim) && reference["namespace"] == namespace_of(claim)
}

/// Whether the volume is set aside for this very claim, so that the controller will bind the two.
pub fn is_reserved_for(volume: &Value, claim: &Value) -> bool {
    let uid = text_at(volume, "/spec/claimRef/uid");
    let is_this_claim = uid.is_empty() || claim["metadata"]["uid"] == uid;
    names_claim(volume, claim) && is_this_claim && can_hold(volume, claim)
}

/// Whether the volume is nobody's, and is all that the claim asks for.
pub fn is_free_for(volume: &Value, claim: &Value) -> bool {
    volume["spec"]["claimRef"].is_null()
        && class_of(volume) == class_of(claim)
        && selects(&claim["spec"]["selector"], &volume["metadata"]["labels"])
        && can_hold(volume, claim)
}

pub fn capacity(volume: &Value) -> f64 {
    quantity(text_at(volume, "/spec/capacity/storage"))
}

fn can_hold(volume: &Value, claim: &Value) -> bool {
    let same = |field| text_at(volume, field) == text_at(claim, field);
    let offered_modes = items(&volume["spec"]["accessModes"]);
    let wanted_modes = items(&claim["spec"]["accessModes"]);
    volume["metadata"]["deletionTimestamp"].is_null()
        && capacity(volume) >= quantity(text_at(claim, "/spec/resources/requests/storage"))
        && same("/spec/volumeMode")
        && same("/spec/volumeAttributesClassName")
        && wanted_modes.iter().all(|mode| offered_modes.contains(mode))
}

fn selects(selector: &Value, labels: &Value) -> bool {
    let mut exact = selector["matchLabels"].as_object().into_iter().flatten();
    let holds = |requirement: &Value| {
        let label = &labels[text_at(requirement, "/key")];
        let is_listed = items(&requirement["values"]).contains(label);
        match text_at(requirement, "/operator") {
            "In" => is_listed,
            "NotIn" => !is_listed,
            "Exists" => !label.is_null(),
            _ => label.is_null(),
        }
    };
    exact.all(|(key, value)| labels[key] == *value)
        && items(&selector["matchExpressions"]).iter().all(holds)
}

/// The apiserver has checked that the text is a quantity.
fn quantity(text: &str) -> f64 {
    for (suffix, unit) in UNITS {
        if let Some(number) = text.strip_suffix(suffix) {
            return number.parse().unwrap_or(0.0) * unit;
        }
    }
    text.parse().unwrap_or(0.0)
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
