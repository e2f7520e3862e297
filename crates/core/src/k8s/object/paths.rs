//! Field paths, such as `spec.replicas`. They are at most two levels deep, and never hold a value.

use std::collections::BTreeSet;

use serde_json::Value;

/// A write that changes more fields than this is described by their sections alone.
const MAX_PATHS: usize = 32;
/// The longest key of a ConfigMap. A client chooses a key's length, and paths go in the journal.
const MAX_KEY: usize = 253;

/// The fields that say which object and version is meant, or that only the apiserver sets.
const BOOKKEEPING: [&str; 11] = [
    "apiVersion",
    "kind",
    "metadata.creationTimestamp",
    "metadata.generateName",
    "metadata.generation",
    "metadata.managedFields",
    "metadata.name",
    "metadata.namespace",
    "metadata.resourceVersion",
    "metadata.selfLink",
    "metadata.uid",
];

pub(super) fn join(section: &str, field: &str) -> String {
    format!("{}.{}", shorten(section), shorten(field))
}

/// Each second-level field of an object, and each top-level one that is not itself an object.
pub(super) fn fields_of(object: &Value) -> Vec<(String, &Value)> {
    let mut fields = Vec::new();
    for (section, value) in object.as_object().into_iter().flatten() {
        let Value::Object(members) = value else {
            fields.push((shorten(section).into(), value));
            continue;
        };
        for (field, value) in members {
            fields.push((join(section, field), value));
        }
    }
    fields
}

/// A path that a patch names.
pub(super) struct Patched {
    pub path: String,
    /// The patch only takes something away there.
    pub is_removal: bool,
}

/// The paths that a merge patch or a strategic merge patch names.
pub(super) fn of_merge_patch(patch: &Value) -> Vec<Patched> {
    let mut paths = Vec::new();
    for (path, value) in fields_of(patch) {
        // A directive is `$patch`, which names no field, or one such as `$setElementOrder/FIELD`.
        match path.split_once('$') {
            None => paths.push(Patched {
                path,
                is_removal: only_removes(value),
            }),
            Some((section, directive)) => {
                if let Some((_, field)) = directive.split_once('/') {
                    paths.push(Patched {
                        path: format!("{section}{field}"),
                        // A directive adds nothing. What is added has a key of its own.
                        is_removal: true,
                    });
                }
            }
        }
    }
    paths
}

/// The paths that the operations of a JSON Patch write to.
pub(super) fn of_json_patch(operations: &Value) -> Vec<Patched> {
    let mut paths = Vec::new();
    let mut add = |pointer, is_removal| {
        paths.extend(of_pointer(pointer).map(|path| Patched { path, is_removal }));
    };
    for operation in operations.as_array().into_iter().flatten() {
        if operation["op"] != "test" {
            let empties = operation.get("value").is_some_and(only_removes);
            add(&operation["path"], operation["op"] == "remove" || empties);
        }
        if operation["op"] == "move" {
            add(&operation["from"], true);
        }
    }
    paths
}

/// Makes `paths` fit to show: sorted, few, free of bookkeeping, and with no key of a Secret.
pub(super) fn tidy(paths: Vec<String>, of_secret: bool) -> Vec<String> {
    let mut kept = BTreeSet::new();
    for path in paths {
        if of_secret && matches!(section_of(&path), "data" | "stringData") {
            kept.insert("data".to_owned());
        } else if !BOOKKEEPING.contains(&path.as_str()) {
            kept.insert(path);
        }
    }
    if kept.len() > MAX_PATHS {
        kept = kept
            .iter()
            .map(|path| section_of(path).to_owned())
            .collect();
    }
    kept.into_iter().take(MAX_PATHS).collect()
}

/// Whether one path is the other or lies within it.
pub fn overlap(a: &str, b: &str) -> bool {
    a == b || section_of(a) == b || a == section_of(b)
}

pub(super) fn section_of(path: &str) -> &str {
    path.split_once('.').map_or(path, |(section, _)| section)
}

/// Whether this part of a merge patch adds nothing. The parser's limit on nesting bounds the recursion.
fn only_removes(patch: &Value) -> bool {
    match patch {
        Value::Null => true,
        Value::Array(items) => items.iter().all(|item| item["$patch"] == "delete"),
        Value::Object(members) => {
            let adds =
                |(key, value): (&String, &Value)| !key.starts_with('$') && !only_removes(value);
            !members.is_empty() && !members.iter().any(adds)
        }
        Value::Bool(_) | Value::Number(_) | Value::String(_) => false,
    }
}

/// The path of a JSON Pointer. An index into a list is left out.
fn of_pointer(pointer: &Value) -> Option<String> {
    let unescape = |token: &str| token.replace("~1", "/").replace("~0", "~");
    let mut tokens = pointer
        .as_str()?
        .strip_prefix('/')?
        .split('/')
        .map(unescape);
    let section = tokens.next()?;
    match tokens.next() {
        Some(field) if field != "-" && field.parse::<usize>().is_err() => {
            Some(join(&section, &field))
        }
        _ => Some(shorten(&section).into()),
    }
}

fn shorten(key: &str) -> &str {
    &key[..key.floor_char_boundary(MAX_KEY)]
}
