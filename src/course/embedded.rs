//! What is known of Kubernetes' own types, and of the names that custom resources borrow from them.

use serde_json::{Value, json};

use super::schema::{Schema, Shape};

/// A field whose name ends so names another object, which a made-up value would not lead to.
const REFERENCES: [&str; 12] = [
    "account",
    "class",
    "configmap",
    "finalizers",
    "group",
    "kind",
    "managedby",
    "name",
    "namespace",
    "ref",
    "refs",
    "secret",
];
/// With one of these on, a controller leaves things as they are, so history shows by design.
const PAUSES: [&str; 6] = [
    "hibernat",
    "maintenance",
    "pause",
    "stop",
    "suspend",
    "unmanaged",
];
/// These decide whether a pod runs at all, or which objects are a workload's own.
const NEVER_EDITED: [&str; 8] = [
    "ephemeralContainers",
    "matchExpressions",
    "matchLabels",
    "readinessGates",
    "resourceClaims",
    "restartPolicy",
    "schedulingGates",
    "status",
];

/// A whole value for a field of a well-known type that the sample leaves out.
pub fn record(name: &str, schema: Schema) -> Option<Value> {
    let has = |property: &str| schema.property(property).is_some();
    if has("limits") && has("requests") {
        return Some(json!({"requests": {"cpu": "10m"}}));
    }
    if has("nodeAffinity") && has("podAffinity") {
        let term = json!({"key": "kubernetes.io/os", "operator": "Exists"});
        let preference = json!({"weight": 1, "preference": {"matchExpressions": [term]}});
        return Some(
            json!({"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [preference]}}),
        );
    }
    if name.ends_with("Probe") && has("tcpSocket") {
        return Some(json!({"tcpSocket": {"port": 8080}, "periodSeconds": 7}));
    }
    if has("runAsUser") {
        return Some(json!({"runAsUser": 1000}));
    }
    None
}

/// One more item for a list of a well-known type.
pub fn item(name: &str, item: Schema) -> Option<Value> {
    let has = |property: &str| item.property(property).is_some();
    if has("tolerationSeconds") {
        return Some(
            json!({"key": "kubefault.dev/edit", "operator": "Exists", "effect": "NoSchedule"}),
        );
    }
    if has("valueFrom") && has("name") {
        return Some(json!({"name": "KUBEFAULT_EDIT", "value": "yes"}));
    }
    if has("containerPort") {
        return Some(json!({"name": "kubefault", "containerPort": 9099, "protocol": "TCP"}));
    }
    if has("targetPort") && has("port") {
        return Some(json!({"name": "kubefault", "port": 9099, "protocol": "TCP"}));
    }
    if has("emptyDir") && has("name") {
        return Some(json!({"name": "kubefault", "emptyDir": {}}));
    }
    if has("maxSkew") {
        return Some(
            json!({"maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "ScheduleAnyway"}),
        );
    }
    (name == "imagePullSecrets" && has("name")).then(|| json!({"name": "kubefault"}))
}

/// One more entry for a map of a well-known type.
pub fn entry(name: &str, schema: Schema) -> Option<(&'static str, Value)> {
    if schema.member().shape() != Shape::Text {
        return None;
    }
    let name = name.to_lowercase();
    if name.ends_with("labels") || name.ends_with("annotations") {
        Some(("kubefault.dev/edit", json!("yes")))
    } else if name.ends_with("nodeselector") {
        Some(("kubernetes.io/os", json!("linux")))
    } else if name == "limits" || name == "requests" {
        Some(("ephemeral-storage", json!("1Gi")))
    } else {
        None
    }
}

pub fn is_pod_spec(schema: Schema) -> bool {
    schema.property("containers").is_some() && schema.property("hostNetwork").is_some()
}

pub fn is_never_edited(name: &str) -> bool {
    NEVER_EDITED.contains(&name)
}

pub fn is_reference(name: &str) -> bool {
    let name = name.to_lowercase();
    REFERENCES.iter().any(|ending| name.ends_with(ending))
}

pub fn is_pause(name: &str) -> bool {
    let name = name.to_lowercase();
    PAUSES.iter().any(|word| name.contains(word))
}

pub fn is_image(name: &str) -> bool {
    name == "image" || name == "imageName" || name.ends_with("Image")
}

/// The same image with another tag. A registry's port is no tag.
pub fn with_tag(image: Option<&str>, tag: &str) -> String {
    let image = image.unwrap_or("example.com/image");
    let image = image.split('@').next().unwrap_or(image);
    let repository = match image.rsplit_once(':') {
        Some((repository, old)) if !old.contains('/') => repository,
        _ => image,
    };
    format!("{repository}:{tag}")
}
