//! The pieces that the JSON Schema is built from.

use serde_json::{Value, json};

/// A map that has no keys but these.
pub fn object(properties: Value) -> Value {
    json!({"type": "object", "additionalProperties": false, "properties": properties})
}

/// One item, or a list of them.
pub fn listable(item: Value) -> Value {
    json!({"anyOf": [item, {"type": "array", "minItems": 1, "items": item}]})
}

pub fn names<T>(options: &[(&str, T)]) -> Value {
    let names: Vec<&str> = options.iter().map(|(name, _)| *name).collect();
    json!({"enum": names})
}

pub fn about(description: &str, mut schema: Value) -> Value {
    schema["description"] = json!(description);
    schema
}

pub fn text() -> Value {
    json!({"type": "string"})
}

pub fn flag() -> Value {
    json!({"type": "boolean"})
}

pub fn time() -> Value {
    json!({"type": "string", "examples": ["250ms", "30s"]})
}

pub fn size() -> Value {
    json!({"type": ["integer", "string"], "examples": ["4KiB"]})
}
