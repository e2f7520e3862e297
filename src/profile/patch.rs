//! A JSON Patch (RFC 6902), in whose paths `*` stands for each item of a list.

use json_patch::PatchOperation;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::base::node::{Invalid, Node};

pub(super) const OPS: [&str; 6] = ["add", "remove", "replace", "move", "copy", "test"];

/// Each operation is known to be valid.
#[derive(Clone, Debug, PartialEq)]
pub struct Patch(pub(super) Vec<Value>);

impl Patch {
    pub(super) fn read(node: &Node) -> Result<Self, Invalid> {
        let operation = |item: &Node| {
            item.only(&["op", "path", "from", "value"])?;
            let op = item.optional("op", |op| op.choice("op", &OPS.map(|op| (op, op))))?;
            let mut operation = item.value.clone();
            operation["op"] = json!(op.ok_or_else(|| item.invalid("this operation has no `op`"))?);
            operation.sort_all_objects();
            match PatchOperation::deserialize(&operation) {
                Ok(_) => Ok(operation),
                Err(cause) => Err(item.invalid(format!(
                    "{cause}; write {{op: replace, path: /spec/replicas, value: 0}}"
                ))),
            }
        };
        node.each(operation).map(Self)
    }

    /// Edits `object`, or leaves it as it was and returns false if the patch does not fit.
    pub fn apply(&self, object: &mut Value) -> bool {
        let mut edited = object.clone();
        let fits = self.0.iter().all(|operation| {
            let paths = expand(operation["path"].as_str().unwrap_or(""), &edited);
            // Backwards, so that removing an item does not renumber those still to come.
            !paths.is_empty()
                && paths.into_iter().rev().all(|path| {
                    let mut operation = operation.clone();
                    operation["path"] = path.into();
                    PatchOperation::deserialize(operation)
                        .is_ok_and(|one| json_patch::patch(&mut edited, &[one]).is_ok())
                })
        });
        if fits {
            *object = edited;
        }
        fits
    }
}

fn expand(path: &str, object: &Value) -> Vec<String> {
    let Some((list, rest)) = path
        .split_once("/*")
        .filter(|(_, rest)| rest.is_empty() || rest.starts_with('/'))
    else {
        return vec![path.into()];
    };
    let length = object
        .pointer(list)
        .and_then(Value::as_array)
        .map_or(0, Vec::len);
    (0..length)
        .flat_map(|index| expand(&format!("{list}/{index}{rest}"), object))
        .collect()
}
