//! The downward API: what a pod may be told about itself.

use serde_json::Value;

use crate::cluster::{items_at, text_at};

/// What a container with no limit is told, where a kubelet would give the node's capacity.
const UNLIMITED: [(&str, &str); 2] = [("limits.cpu", "4"), ("limits.memory", "8Gi")];
/// Each suffix of a quantity, in thousandths of a unit.
const SUFFIXES: [(&str, f64); 10] = [
    ("m", 1.0),
    ("", 1e3),
    ("k", 1e6),
    ("M", 1e9),
    ("G", 1e12),
    ("T", 1e15),
    ("Ki", 1024e3),
    ("Mi", 1_048_576e3),
    ("Gi", 1_073_741_824e3),
    ("Ti", 1_099_511_627_776e3),
];

/// The value of `source`'s `fieldRef` or `resourceFieldRef`, if it has one.
pub fn value(source: &Value, pod: &Value, container: &str) -> Option<String> {
    if let Some(reference) = source.get("fieldRef") {
        return Some(field(text_at(reference, "/fieldPath"), pod));
    }
    Some(resource(source.get("resourceFieldRef")?, pod, container))
}

fn field(path: &str, pod: &Value) -> String {
    // The simulator's addresses lead nowhere, and a program may listen on the one that it is told.
    if path.starts_with("status.podIP") || path.starts_with("status.hostIP") {
        return "127.0.0.1".into();
    }
    let (path, key) = match path.split_once("['") {
        Some((path, key)) => (path, key.strip_suffix("']")),
        None => (path, None),
    };
    let mut found = path.split('.').fold(pod, |value, name| &value[name]);
    if let Some(key) = key {
        found = &found[key];
    }
    match found {
        Value::Object(map) => {
            let mut lines: Vec<String> = map.iter().map(|(k, v)| format!("{k}={v}")).collect();
            lines.sort();
            lines.join("\n")
        }
        other => other.as_str().unwrap_or_default().into(),
    }
}

fn resource(reference: &Value, pod: &Value, own_container: &str) -> String {
    let container = reference["containerName"].as_str().unwrap_or(own_container);
    let name = text_at(reference, "/resource");
    let pointer = format!("/resources/{}", name.replacen('.', "/", 1));
    let mut containers = items_at(pod, "/spec/containers");
    let given = containers.find(|each| each["name"] == container);
    let given = given.and_then(|each| each.pointer(&pointer)?.as_str());
    let unlimited = UNLIMITED.iter().find(|(limit, _)| *limit == name);
    let amount = given.or(unlimited.map(|(_, amount)| *amount));
    let divisor = match thousandths(text_at(reference, "/divisor")) {
        0.0 => thousandths("1"),
        divisor => divisor,
    };
    (thousandths(amount.unwrap_or("0")) / divisor)
        .ceil()
        .to_string()
}

fn thousandths(quantity: &str) -> f64 {
    let number = quantity.trim_end_matches(char::is_alphabetic);
    let suffix = &quantity[number.len()..];
    let scale = SUFFIXES.iter().find(|(name, _)| *name == suffix);
    number.parse().unwrap_or(0.0) * scale.map_or(0.0, |(_, scale)| *scale)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_pod_is_told_its_fields_and_its_resources_rounded_up() {
        let pod = json!({
            "metadata": {"namespace": "system", "labels": {"b": "2", "a.io/x": "1"}},
            "spec": {"containers": [{"name": "c", "resources": {"limits": {"cpu": "1500m", "memory": "128Mi"}}}]},
        });
        let field = |path: &str| json!({"fieldRef": {"fieldPath": path}});
        let amount = |name: &str, divisor: &str| json!({"resourceFieldRef": {"resource": name, "divisor": divisor}});
        for (source, expected) in [
            (field("metadata.namespace"), "system"),
            (field("metadata.labels['a.io/x']"), "1"),
            (field("metadata.annotations['absent']"), ""),
            (field("metadata.labels"), "a.io/x=\"1\"\nb=\"2\""),
            (field("status.podIP"), "127.0.0.1"),
            (amount("limits.cpu", "0"), "2"),
            (amount("limits.cpu", "1m"), "1500"),
            (amount("limits.memory", "0"), "134217728"),
            (amount("limits.memory", "1Mi"), "128"),
            (amount("requests.cpu", "0"), "0"),
        ] {
            assert_eq!(value(&source, &pod, "c").unwrap(), expected, "{source}");
        }
    }
}
