//! Secret values from before the run, which may differ between two sandboxes as their CA does.
//!
//! Each gets a label that is made from where it was, and not from what it is.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::fields::Fields;
use crate::object_id::ObjectId;
use crate::secrets::{self, Secrets, entries, forms, is_label, labels, splice};

/// A value of a ConfigMap from this length on may be a certificate.
const SHORTEST_CERTIFICATE: usize = 256;

/// The label of each value's place, by the label of the value.
#[derive(Default)]
pub struct Places(BTreeMap<String, String>);

impl Places {
    /// Notes the values of a Secret, or the certificates in a ConfigMap, and has `secrets` learn them.
    pub fn note(&mut self, secrets: &mut Secrets, id: &ObjectId, object: &Value) {
        for (key, text) in entries(&object["data"]) {
            let value = if id.is_core("Secret") {
                secrets::decode(text)
            } else if id.is_core("ConfigMap") && is_certificate(text) {
                text.into()
            } else {
                continue;
            };
            let place = format!("{id} data.{key}");
            let label = secrets.learn(&value);
            self.add(secrets, label, &place);
            for (index, form) in forms(&value).iter().enumerate() {
                let label = secrets.label(form.as_bytes());
                self.add(secrets, label, &format!("{place} {index}"));
            }
        }
    }

    /// Does the same for a Secret whose first values are known only by their labels.
    pub fn note_labels(&mut self, secrets: &Secrets, id: &ObjectId, fields: &Fields) {
        for (field, values) in fields.iter() {
            if let [value] = values.as_slice()
                && id.is_core("Secret")
                && is_label(value)
            {
                self.add(secrets, value.clone(), &format!("{id} {}", field.path));
            }
        }
    }

    pub fn relabel(&self, text: &str) -> String {
        splice(text, labels(text), |label| {
            self.0.get(label).map_or(label, String::as_str).to_owned()
        })
    }

    fn add(&mut self, secrets: &Secrets, label: String, place: &str) {
        let of_place = secrets.label(format!("the first value of {place}").as_bytes());
        self.0.entry(label).or_insert(of_place);
    }
}

fn is_certificate(text: &str) -> bool {
    text.len() >= SHORTEST_CERTIFICATE && text.starts_with("-----BEGIN")
}
