//! Keeps the values of Secrets out of snapshots, wherever a program has copied them.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use super::observation::{Fields, ObjectId};
use super::text::digest;

const LABEL_START: &str = "<secret:";

/// Shorter values, such as `true` or `5432`, are found in other text by chance.
const SHORTEST_SOUGHT: usize = 6;

/// A value of a ConfigMap from this length on may be a certificate.
const SHORTEST_CERTIFICATE: usize = 256;

/// What stands for a Secret's value.
pub fn label(value: &[u8]) -> String {
    format!("{LABEL_START}{}>", digest(value))
}

pub fn is_label(text: &str) -> bool {
    text.starts_with(LABEL_START) && text.find('>') == Some(text.len() - 1)
}

/// The bytes of one entry of a Secret's `data`.
pub fn decode(text: &str) -> Vec<u8> {
    STANDARD.decode(text).unwrap_or_else(|_| text.into())
}

/// Takes the digests out of text that people will read, as a weak password can be guessed from one.
pub fn hide_digests(text: &str) -> String {
    let mut parts = text.split(LABEL_START);
    let mut shown = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        shown.push_str("<hidden>");
        shown.push_str(part.split_once('>').map_or("", |(_, after)| after));
    }
    shown
}

/// Every secret value that the run has seen.
#[derive(Default)]
pub struct Secrets {
    /// The label for each value, as text and in base64.
    labels: BTreeMap<String, String>,
    /// A value that was there when the run began may differ between sandboxes, as their CA does.
    /// Its label is replaced by one that says where it was.
    places: BTreeMap<String, String>,
}

impl Secrets {
    /// Notes the values of a Secret. Other objects are passed over.
    pub fn note(&mut self, id: &ObjectId, object: &Value) {
        if !id.is_core("Secret") {
            return;
        }
        for (_, encoded) in data(object) {
            self.note_value(&decode(encoded));
        }
    }

    /// Notes the values of a Secret, or the certificates in a ConfigMap, from before the run.
    pub fn note_initial(&mut self, id: &ObjectId, object: &Value) {
        for (key, text) in data(object) {
            let value = if id.is_core("Secret") {
                decode(text)
            } else if id.is_core("ConfigMap") && is_certificate(text) {
                text.into()
            } else {
                continue;
            };
            self.note_value(&value);
            self.note_place(label(&value), id, &format!("data.{key}"));
        }
    }

    /// Does the same for a Secret whose first values are known only by their labels.
    pub fn note_initial_labels(&mut self, id: &ObjectId, fields: &Fields) {
        for (path, values) in fields {
            if let [value] = values.as_slice()
                && id.is_core("Secret")
                && is_label(value)
            {
                self.note_place(value.clone(), id, path);
            }
        }
    }

    /// Replaces every secret value in `text` with its label.
    pub fn redact(&self, text: &str) -> String {
        if is_label(text) {
            return self.placed(text).to_owned();
        }
        let mut found: Vec<(&String, &String)> = Vec::new();
        for (value, label) in &self.labels {
            if text.contains(value) {
                found.push((value, label));
            }
        }
        if found.is_empty() {
            return text.to_owned();
        }
        found.sort_by_key(|(value, _)| std::cmp::Reverse(value.len()));
        // One pass keeps a password such as "secret" from being found inside a label.
        let mut redacted = String::new();
        let mut rest = text;
        while let Some(first) = rest.chars().next() {
            if let Some((value, label)) = found.iter().find(|(value, _)| rest.starts_with(*value)) {
                redacted.push_str(self.placed(label));
                rest = &rest[value.len()..];
            } else {
                redacted.push(first);
                rest = &rest[first.len_utf8()..];
            }
        }
        redacted
    }

    fn note_value(&mut self, value: &[u8]) {
        let text = String::from_utf8_lossy(value);
        if text.trim().len() < SHORTEST_SOUGHT {
            return;
        }
        self.labels.insert(text.trim().to_owned(), label(value));
        self.labels.insert(STANDARD.encode(value), label(value));
    }

    fn note_place(&mut self, label: String, id: &ObjectId, path: &str) {
        let place = format!("{LABEL_START}{id} {path}>");
        self.places.entry(label).or_insert(place);
    }

    fn placed<'a>(&'a self, label: &'a str) -> &'a str {
        self.places.get(label).map_or(label, String::as_str)
    }
}

fn is_certificate(text: &str) -> bool {
    text.len() >= SHORTEST_CERTIFICATE && text.starts_with("-----BEGIN")
}

fn data(object: &Value) -> impl Iterator<Item = (&String, &str)> {
    let entries = object["data"].as_object().into_iter().flatten();
    entries.filter_map(|(key, value)| Some((key, value.as_str()?)))
}
