//! Small questions about an object.

use serde_json::Value;

use super::resource::text_at;

/// The items of the array at a JSON pointer. There are none if there is no array, as in Go.
pub fn items_at<'a>(object: &'a Value, pointer: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    let found = object.pointer(pointer).and_then(Value::as_array);
    found.into_iter().flatten()
}

/// Whether a Service's selector matches a pod, or a template for one. A Service with no selector matches none.
pub fn selects(service: &Value, pod: &Value) -> bool {
    let Some(selector) = service["spec"]["selector"].as_object() else {
        return false;
    };
    let labels = &pod["metadata"]["labels"];
    !selector.is_empty() && selector.iter().all(|(key, value)| labels[key] == *value)
}

pub fn is_admission_configuration(object: &Value) -> bool {
    let kinds = [
        "MutatingWebhookConfiguration",
        "ValidatingWebhookConfiguration",
    ];
    kinds.contains(&text_at(object, "/kind"))
}

/// JSON pointers to the `clientConfig`s in an object that name a Service.
pub fn service_references(object: &Value) -> Vec<String> {
    let mut pointers = Vec::new();
    if is_admission_configuration(object) {
        for index in 0..object["webhooks"].as_array().map_or(0, Vec::len) {
            pointers.push(format!("/webhooks/{index}/clientConfig"));
        }
    } else if object["kind"] == "CustomResourceDefinition" {
        pointers.push("/spec/conversion/webhook/clientConfig".into());
    }
    pointers.retain(|pointer| object.pointer(&format!("{pointer}/service")).is_some());
    pointers
}
