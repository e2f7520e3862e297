//! A JSON Patch (RFC 6902), in whose paths `*` stands for each item of a list.

use json_patch::PatchOperation;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::base::node::{Invalid, Node};
use crate::profile::schema_parts as schema;

const OPS: [&str; 6] = ["add", "remove", "replace", "move", "copy", "test"];

/// Each operation is known to be valid.
#[derive(Clone, Debug, PartialEq)]
pub struct Patch(Vec<Value>);

impl Patch {
    /// Edits `object`, or leaves it as it was and returns false if the patch does not fit.
    pub fn apply(&self, object: &mut Value) -> bool {
        let mut edited = object.clone();
        for operation in &self.0 {
            if !apply_operation(operation, &mut edited) {
                return false;
            }
        }
        *object = edited;
        true
    }

    pub(super) fn read(node: &Node) -> Result<Self, Invalid> {
        Ok(Self(node.each(read_operation)?))
    }

    pub(super) fn to_value(&self) -> Value {
        json!(self.0)
    }

    pub(super) fn schema() -> Value {
        schema::listable(schema::object(json!({
            "op": {"enum": OPS},
            "path": schema::text(),
            "from": schema::text(),
            "value": {},
        })))
    }
}

fn read_operation(node: &Node) -> Result<Value, Invalid> {
    node.only(&["op", "path", "from", "value"])?;
    let Some(op) = node.get("op") else {
        return Err(node.invalid("this operation has no `op`"));
    };
    let mut operation = node.value.clone();
    operation["op"] = json!(op.choice("op", &OPS.map(|op| (op, op)))?);
    operation.sort_all_objects();
    if let Err(cause) = PatchOperation::deserialize(&operation) {
        return Err(node.invalid(format!(
            "{cause}; write {{op: replace, path: /spec/replicas, value: 0}}"
        )));
    }
    Ok(operation)
}

/// Returns whether the operation fitted at every place that its path names.
fn apply_operation(operation: &Value, object: &mut Value) -> bool {
    let paths = expand(operation["path"].as_str().unwrap_or(""), object);
    if paths.is_empty() {
        return false;
    }
    // Going backwards, removing an item does not renumber those still to come.
    for path in paths.into_iter().rev() {
        let mut at_path = operation.clone();
        at_path["path"] = path.into();
        let Ok(at_path) = PatchOperation::deserialize(at_path) else {
            return false;
        };
        if json_patch::patch(object, &[at_path]).is_err() {
            return false;
        }
    }
    true
}

/// The paths that result from putting each index that `object` has in place of each `*`.
fn expand(path: &str, object: &Value) -> Vec<String> {
    let Some((list, rest)) = path.split_once("/*") else {
        return vec![path.into()];
    };
    if !rest.is_empty() && !rest.starts_with('/') {
        return vec![path.into()];
    }
    let Some(Value::Array(items)) = object.pointer(list) else {
        return Vec::new();
    };
    (0..items.len())
        .flat_map(|index| expand(&format!("{list}/{index}{rest}"), object))
        .collect()
}
