//! `patch`: edits the objects in a body or an event.

mod document;
mod pass;

use serde_json::Value;

pub use self::document::{BodyOutline, Unpatchable};
pub use self::pass::{Pass, PassEnd};
use crate::profile::Patch;
use crate::wire::head::Head;

/// Drops the binary encodings from Accept, if that leaves JSON, so that the answer can be edited.
pub fn prefer_json(request: &mut Head) {
    let mut kept = Vec::new();
    for entry in request.text("accept").split(',') {
        let entry = entry.trim();
        if entry.starts_with("application/json") || entry.starts_with("*/*") {
            kept.push(entry);
        }
    }
    if !kept.is_empty() {
        request.replace("accept", kept.join(",").as_bytes());
    }
}

pub fn is_json(response: &Head) -> bool {
    response
        .text("content-type")
        .starts_with("application/json")
}

/// Edits an object, each item of a list or each row of a Table. False if it fits none of them.
pub fn apply(document: &mut Value, patch: &Patch) -> bool {
    let kind = document["kind"].as_str().unwrap_or("");
    let (list, within) = match kind {
        "Table" => ("rows", "/object"),
        _ if kind.ends_with("List") && document["items"].is_array() => ("items", ""),
        _ => return patch.apply(document),
    };
    let Some(Value::Array(items)) = document.get_mut(list) else {
        return false;
    };
    let mut fitted = false;
    for item in items {
        if let Some(object) = item.pointer_mut(within) {
            fitted |= patch.apply(object);
        }
    }
    fitted
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::profile::{Fault, Profile};

    #[test]
    fn each_item_is_patched_whole_or_not_at_all() {
        let text = "rules: [{at: response, fault: {patch: [{op: remove, path: /a/*}, {op: replace, path: /b, value: 1}]}}]";
        let Fault::Patch(edit) =
            &Profile::parse("f", text.as_bytes(), None).unwrap().rules[0].faults[0]
        else {
            panic!()
        };
        let mut list = json!({"kind": "XList", "items": [{"a": [1, 2, 3], "b": 0}, {"a": [1]}, 7]});
        assert!(apply(&mut list, edit));
        assert_eq!(list["items"], json!([{"a": [], "b": 1}, {"a": [1]}, 7]));
        assert!(!apply(&mut json!([1]), edit));
    }
}
