//! Turns an object into paths and values, without secrets, and without the noise that can be told
//! by its shape.
//!
//! Counters are masked here rather than learned, because reference runs can agree on them by chance:
//! none of them has had to retry.

use std::collections::BTreeMap;

use kubefault_text::conventions::{self, Counter};
use serde_json::{Map, Value};

use crate::fields::{Aspect, Field, Fields};
use crate::object_id::ObjectId;
use crate::scope;
use crate::secrets::{self, Secrets};
use crate::text::{digest, is_number};
use crate::times::{self, mask_times, mask_times_in_setting};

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

/// The fields that can name the items of a list, in order of preference.
const ITEM_KEYS: [&str; 5] = ["name", "type", "key", "containerPort", "port"];

/// Flattens one object, and has `secrets` learn those that it holds. `now` is the Unix time in seconds.
pub fn flatten(id: &ObjectId, object: &Value, now: u64, secrets: &mut Secrets) -> Fields {
    if let Some(revisions) = scope::revisions(id) {
        // The rest says when the revision was made, and how many came before it.
        let mut fields = Fields::default();
        if let Some(status) = object["metadata"]["labels"][revisions.status_label].as_str() {
            fields.add(scope::status_field(revisions), status.to_owned());
        }
        return fields;
    }
    let mut flattener = Flattener {
        id,
        generation: &object["metadata"]["generation"],
        now,
        secrets,
        fields: Fields::default(),
        added: 0,
    };
    if let Value::Object(members) = object {
        flattener.walk_map("", Part::Setting, members);
    }
    flattener.fields.sort();
    flattener.fields
}

/// The part of an object that a field is in.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    /// What somebody asked for: `spec`, `data`, `rules` and all else.
    Setting,
    Status,
    /// The object's own metadata, or that of a template in it.
    Metadata,
    /// The `data` of a Secret, be that the object or a manifest inside it.
    EncodedSecret,
    /// The `stringData` of a Secret.
    PlainSecret,
}

struct Flattener<'a> {
    id: &'a ObjectId,
    generation: &'a Value,
    now: u64,
    secrets: &'a mut Secrets,
    fields: Fields,
    /// Counts the values that have been added.
    added: usize,
}

impl Flattener<'_> {
    /// `key` is the last part of `path`, and is empty for an item of a list.
    fn walk(&mut self, path: &str, key: &str, part: Part, value: &Value) {
        // A controller that copies its object's labels may copy the one that a `conflict` has put on.
        if LEFT_OUT.contains(&path) || key == conventions::RIVAL_MARK {
            return;
        }
        let added_before = self.added;
        match value {
            Value::Null => {}
            // A schema can run to a megabyte, and no fault changes one field of it.
            Value::Object(_) if key == "openAPIV3Schema" => {
                self.add(Field::value(path), digest(value.to_string().as_bytes()));
            }
            Value::Object(members) => self.walk_map(path, part, members),
            Value::Array(items) => self.walk_list(path, key, part, items),
            Value::String(text) => self.add_scalar(path, key, part, text),
            Value::Bool(_) | Value::Number(_) => {
                self.add_scalar(path, key, part, &value.to_string());
            }
        }
        if self.added == added_before {
            self.add_empty(path, key, part, value);
        }
    }

    fn walk_map(&mut self, path: &str, part: Part, members: &Map<String, Value>) {
        let is_top = path.is_empty();
        let is_manifest = members.get("kind").is_some_and(|kind| kind == "Secret");
        let is_secret = is_manifest || (is_top && self.id.is_core("Secret"));
        let separator = if is_top { "" } else { "." };
        for (name, member) in members {
            let part = match name.as_str() {
                "data" if is_secret => Part::EncodedSecret,
                "stringData" => Part::PlainSecret,
                "status" if is_top => Part::Status,
                "metadata" if part == Part::Setting && member.is_object() => Part::Metadata,
                _ => part,
            };
            self.walk(&format!("{path}{separator}{name}"), name, part, member);
        }
    }

    /// Most lists' order is dropped, since it often comes from a Go map and can agree in many runs by
    /// chance.
    fn walk_list(&mut self, path: &str, key: &str, part: Part, items: &[Value]) {
        let mut items: Vec<&Value> = items.iter().collect();
        if key == "env" && part == Part::Setting {
            items = self.effective_variables(path, items);
        }
        let is_ordered = conventions::is_ordered(&self.id.kind, path);
        let words: Option<Vec<&str>> = items.iter().map(|item| item.as_str()).collect();
        if let Some(words) = words
            && is_ordered
            && !words.is_empty()
        {
            self.add_scalar(path, key, part, &line(&words));
            return;
        }

        let is_ordered = is_ordered && part != Part::Status;
        let names: Vec<String> = items.iter().map(|item| item_name(item)).collect();
        let mut uses: BTreeMap<&str, usize> = BTreeMap::new();
        for name in &names {
            *uses.entry(name).or_default() += 1;
        }
        let is_name = |name: &str| !name.is_empty() && uses[name] == 1;
        if is_ordered && !names.iter().all(|name| is_name(name)) {
            for (index, item) in items.iter().enumerate() {
                self.walk(&format!("{path}[{index}]"), "", part, item);
            }
            return;
        }
        if is_ordered && names.len() > 1 {
            self.add(Field::new(path, Aspect::Order), names.join(", "));
        }

        // Sorting keeps a list that was merely shuffled from looking changed.
        let mut named: Vec<(&String, &Value)> = names.iter().zip(items).collect();
        named.sort_by_cached_key(|(name, item)| (!is_name(name)).then(|| item.to_string()));
        for (position, (name, item)) in named.into_iter().enumerate() {
            let is_collection = item.is_object() || item.is_array();
            if is_collection && !is_name(name) {
                self.walk(&format!("{path}[{name}#{position}]"), "", part, item);
            } else {
                self.walk(&format!("{path}[{name}]"), "", part, item);
            }
        }
    }

    /// Keeps what the order of a container's variables means: the last of a name wins, and `$(NAME)`
    /// is expanded only after `NAME` is set.
    fn effective_variables<'v>(&mut self, path: &str, items: Vec<&'v Value>) -> Vec<&'v Value> {
        let mut first = BTreeMap::new();
        let mut last = BTreeMap::new();
        for (index, item) in items.iter().enumerate() {
            let Some(name) = item["name"].as_str() else {
                return items;
            };
            first.entry(name).or_insert(index);
            last.insert(name, index);
        }
        for (name, &index) in &last {
            let value = items[index]["value"].as_str().unwrap_or_default();
            for after in value.split("$(").skip(1) {
                let used = after.split_once(')').map_or("", |(used, _)| used);
                if first.get(used).is_some_and(|&set| set > index) {
                    let order = format!("{name} before {used}, which it uses");
                    self.add(Field::new(path, Aspect::Order), order);
                }
            }
        }
        last.values().map(|&index| items[index]).collect()
    }

    /// Notes an empty map or list wherever Kubernetes tells it from an absent one.
    ///
    /// `selector: {}` selects everything and `ingress: [{}]` allows everything. But a status and
    /// metadata gain and lose empties as entries come and go, and a built-in kind is stored in a form
    /// that has no empty list.
    fn add_empty(&mut self, path: &str, key: &str, part: Part, value: &Value) {
        let is_item = key.is_empty();
        let is_setting = part == Part::Setting;
        let empty = match value {
            Value::Object(_) if is_item || is_setting => "{}",
            Value::Array(_) if is_item || (is_setting && !self.id.is_built_in()) => "[]",
            Value::Null if is_item => "null",
            _ => return,
        };
        self.add(Field::new(path, Aspect::Empty), empty.to_owned());
    }

    fn add_scalar(&mut self, path: &str, key: &str, part: Part, text: &str) {
        let is_pod = self.id.is_core("Pod");
        let value = if part == Part::EncodedSecret {
            self.learn(&secrets::decode(text))
        } else if part == Part::PlainSecret {
            self.learn(text.as_bytes())
        } else if key == "observedGeneration" && part == Part::Status && !is_pod {
            let seen = text.parse::<u64>();
            let is_current = seen.is_ok_and(|seen| *self.generation == seen);
            let mask = if is_current { "<current>" } else { "<behind>" };
            mask.to_owned()
        } else if is_counter(key, part, text) {
            // A retry moves these, and one that is zero is often not there at all.
            return;
        } else if is_pod && (key == "nodeName" || path.starts_with("status.hostIP")) {
            "<node>".to_owned()
        } else if path.starts_with("metadata.annotations.") && text.starts_with('{') {
            return self.add_json_annotation(path, key, text);
        } else {
            self.masked(path, key, part, text)
        };
        self.add(Field::value(path), value);
    }

    /// kubectl, kopf and others keep a copy of the object in an annotation.
    fn add_json_annotation(&mut self, path: &str, key: &str, text: &str) {
        if self.id.is_core("Secret") {
            self.add(Field::value(path), "<a copy of the Secret>".to_owned());
        } else if let Ok(copy) = serde_json::from_str::<Value>(text) {
            // It records what was done, as a status does, and may count tries.
            self.walk(path, key, Part::Status, &copy);
        } else {
            let value = self.masked(path, key, Part::Metadata, text);
            self.add(Field::value(path), value);
        }
    }

    fn masked(&mut self, path: &str, key: &str, part: Part, text: &str) -> String {
        // Times go first, or one that a Secret holds would be found wherever the clock agreed.
        let text = match part {
            Part::Setting => mask_times_in_setting(text, self.now),
            _ => mask_times(text, self.now),
        };
        if text == times::MASK {
            return text;
        }
        mask_token_volume(&self.secrets.label_field(path, key, &text))
    }

    /// Gives the label of one of a Secret's values.
    fn learn(&mut self, value: &[u8]) -> String {
        // This is what a copy of it becomes.
        if let Ok(text) = str::from_utf8(value) {
            for mask in [mask_times, mask_times_in_setting] {
                self.secrets.add_value(mask(text, self.now).as_bytes());
            }
        }
        self.secrets.learn(value)
    }

    fn add(&mut self, field: Field, value: String) {
        self.added += 1;
        self.fields.add(field, value);
    }
}

/// Joins words so that it shows where each ends. Nothing is escaped, or a secret would not be found.
fn line(words: &[&str]) -> String {
    let mut quoted = Vec::new();
    for word in words {
        let is_plain = !word.is_empty() && !word.contains(' ');
        if is_plain {
            quoted.push((*word).to_owned());
        } else {
            quoted.push(format!("'{word}'"));
        }
    }
    quoted.join(" ")
}

/// What stands between the brackets of an item's path. It is empty if the item has no name.
fn item_name(item: &Value) -> String {
    for key in ITEM_KEYS {
        match &item[key] {
            Value::String(name) => return mask_token_volume(name),
            Value::Number(port) => return port.to_string(),
            _ => {}
        }
    }
    String::new()
}

/// Tries that are counted in a label or an annotation are kept, as only the reference runs can tell
/// them from a setting.
fn is_counter(key: &str, part: Part, text: &str) -> bool {
    if !is_number(text) {
        return false;
    }
    match conventions::counter(key) {
        Some(Counter::Version) => true,
        Some(Counter::Generation) => part != Part::Setting,
        Some(Counter::Tries) => part == Part::Status,
        None => false,
    }
}

/// The apiserver gives each Pod a volume whose name ends at random.
fn mask_token_volume(text: &str) -> String {
    const PREFIX: &str = "kube-api-access-";
    if text.starts_with(PREFIX) {
        return format!("{PREFIX}*");
    }
    text.to_owned()
}
