//! Turns an object into paths and values, without the noise that can be told by its shape.
//!
//! Times and counters are masked here rather than learned, because reference runs can agree on them
//! by chance: they may start in the same second, and none of them has had to retry.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;

use super::observation::{Fields, ObjectId};
use super::text::{digest, is_number, tokens};
use super::{scope, secrets};

/// Paths that say which object it is, or how often it was written.
const LEFT_OUT: [&str; 12] = [
    "apiVersion",
    "kind",
    "metadata.annotations.deployment.kubernetes.io/revision",
    "metadata.annotations.deployment.kubernetes.io/revision-history",
    "metadata.creationTimestamp",
    "metadata.deletionGracePeriodSeconds",
    "metadata.generateName",
    "metadata.managedFields",
    "metadata.name",
    "metadata.namespace",
    "metadata.selfLink",
    "metadata.uid",
];

/// How the names of counters end, in lower case. In a spec such a field is a setting, and is kept.
const COUNTERS: [&str; 8] = [
    "attempts",
    "collisioncount",
    "generation",
    "reconcilecount",
    "reconciles",
    "resourceversion",
    "retries",
    "retrycount",
];

/// The fields that can name the items of a list, in order of preference.
const ITEM_KEYS: [&str; 5] = ["name", "type", "key", "containerPort", "port"];

/// The lists whose order has a meaning.
const ORDERED: [&str; 2] = ["args", "command"];

/// How far from now a number may be, in seconds, to be taken for a Unix time.
const NEAR_NOW: u64 = 2 * 24 * 3600;

/// RFC 3339 as programs print it, and the same with no punctuation.
static TIME: LazyLock<Regex> = LazyLock::new(|| {
    let time = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z| ?[+-]\d\d:?\d\d)?";
    let compact = r"\b20\d{6}[-Tt]?\d{6}[Zz]?\b";
    Regex::new(&format!("{time}|{compact}")).expect("the pattern is valid")
});

/// Flattens one object. `now` is the Unix time in seconds.
pub fn flatten(id: &ObjectId, object: &Value, now: u64) -> Fields {
    let mut flattener = Flattener {
        id,
        generation: &object["metadata"]["generation"],
        now,
        fields: Fields::new(),
    };
    flattener.walk("", "", object);
    let mut fields = flattener.fields;
    if scope::is_helm_release(id) {
        // The rest says when the revision was made, and how many came before it.
        fields.retain(|path, _| path == scope::HELM_STATUS);
    }
    for values in fields.values_mut() {
        values.sort();
    }
    fields
}

/// Replaces each time in `text` with `<time>`.
pub fn mask_times(text: &str, now: u64) -> String {
    const FEWEST_DIGITS: usize = 10;
    if text.bytes().filter(u8::is_ascii_digit).count() < FEWEST_DIGITS {
        return text.to_owned();
    }
    let mut masked = String::new();
    for token in tokens(&TIME.replace_all(text, "<time>")) {
        if is_unix_time(token, now) {
            masked.push_str("<time>");
        } else if is_number(token) && masked.ends_with("<time>.") {
            // This is the fraction of a Unix time.
            masked.pop();
        } else {
            masked.push_str(token);
        }
    }
    masked
}

/// Whether `token` is a time near now in seconds, milliseconds, microseconds or nanoseconds.
fn is_unix_time(token: &str, now: u64) -> bool {
    if !is_number(token) || ![10, 13, 16, 19].contains(&token.len()) {
        return false;
    }
    let seconds = token[..10].parse::<u64>();
    seconds.is_ok_and(|seconds| seconds.abs_diff(now) < NEAR_NOW)
}

struct Flattener<'a> {
    id: &'a ObjectId,
    generation: &'a Value,
    now: u64,
    fields: Fields,
}

impl Flattener<'_> {
    /// `key` is the last part of `path`. A null or empty collection is the same as none.
    fn walk(&mut self, path: &str, key: &str, value: &Value) {
        if LEFT_OUT.contains(&path) {
            return;
        }
        match value {
            Value::Null => {}
            // A schema can run to a megabyte, and no fault changes one field of it.
            Value::Object(_) if key == "openAPIV3Schema" => {
                self.add(path, digest(value.to_string().as_bytes()));
            }
            Value::Object(members) => {
                for (name, member) in members {
                    let separator = if path.is_empty() { "" } else { "." };
                    self.walk(&format!("{path}{separator}{name}"), name, member);
                }
            }
            Value::Array(items) => self.walk_list(path, key, items),
            Value::String(text) => self.add_scalar(path, key, text),
            Value::Bool(_) | Value::Number(_) => self.add_scalar(path, key, &value.to_string()),
        }
    }

    /// Order is dropped, since it often comes from a Go map and can agree in many runs by chance.
    fn walk_list(&mut self, path: &str, key: &str, items: &[Value]) {
        if ORDERED.contains(&key) && !items.is_empty() && items.iter().all(Value::is_string) {
            let words: Vec<&str> = items.iter().filter_map(Value::as_str).collect();
            self.add_scalar(path, key, &words.join(" "));
            return;
        }
        for item in items {
            let name = mask_token_volume(&item_name(item));
            self.walk(&format!("{path}[{name}]"), "", item);
        }
    }

    fn add_scalar(&mut self, path: &str, key: &str, text: &str) {
        let is_setting = path.starts_with("spec.") && !path.contains(".metadata.");
        let is_pod = self.id.is_core("Pod");
        if self.id.is_core("Secret") && path.starts_with("data.") {
            self.add(path, secrets::label(&secrets::decode(text)));
        } else if key == "observedGeneration" && !is_pod {
            let is_current = text
                .parse::<u64>()
                .is_ok_and(|seen| *self.generation == seen);
            let label = if is_current { "<current>" } else { "<behind>" };
            self.add(path, label.to_owned());
        } else if is_counter(key, text) && (!is_setting || key == "resourceVersion") {
            // A retry moves these, and one that is zero is often not there at all.
        } else if is_pod && (key == "nodeName" || path.starts_with("status.hostIP")) {
            self.add(path, "<node>".to_owned());
        } else if path.starts_with("metadata.annotations.") && text.starts_with('{') {
            self.add_json_annotation(path, text);
        } else {
            self.add(path, mask_token_volume(&mask_times(text, self.now)));
        }
    }

    /// kubectl, kopf and others keep a copy of the object in an annotation.
    fn add_json_annotation(&mut self, path: &str, text: &str) {
        if self.id.is_core("Secret") {
            self.add(path, "<a copy of the Secret>".to_owned());
            return;
        }
        match serde_json::from_str::<Value>(text) {
            Ok(copy) => self.walk(path, "", &copy),
            Err(_) => self.add(path, mask_times(text, self.now)),
        }
    }

    fn add(&mut self, path: &str, value: String) {
        self.fields.entry(path.to_owned()).or_default().push(value);
    }
}

/// What stands between the brackets of an item's path. It is empty if the item has no name.
fn item_name(item: &Value) -> String {
    for key in ITEM_KEYS {
        match &item[key] {
            Value::String(name) => return name.clone(),
            Value::Number(port) => return port.to_string(),
            _ => {}
        }
    }
    String::new()
}

fn is_counter(key: &str, text: &str) -> bool {
    if !is_number(text) {
        return false;
    }
    let key = key.to_lowercase().replace(['-', '_'], "");
    COUNTERS.iter().any(|ending| key.ends_with(ending))
}

/// The apiserver gives each Pod a volume whose name ends at random.
fn mask_token_volume(text: &str) -> String {
    const PREFIX: &str = "kube-api-access-";
    if text.starts_with(PREFIX) {
        return format!("{PREFIX}*");
    }
    text.to_owned()
}
