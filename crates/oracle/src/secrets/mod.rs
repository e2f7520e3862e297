//! Keeps secret values out of observations, logs and sentences, wherever a program has copied them.

mod credentials;
mod finder;
mod forms;
mod label;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;
use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::credentials::Suspicion;
use self::finder::Finder;
pub use self::forms::forms;
pub use self::label::{HIDDEN, is_label, labels, replace_labels, splice, starts_with_short_label};

use crate::fields::{Field, Fields};
use crate::text::has_digit;

/// In a path, a word that is shorter than this is a key, even if some password is the same word.
const SHORTEST_SECRET_KEY: usize = 16;

/// A larger value is not searched for the credentials inside it, nor sought inside other secrets.
const LONGEST_SEARCHED: usize = 4096;

/// The secret values that runs have seen, and the key of their labels.
///
/// It holds the values themselves, so it may be written only to a private file. The default key is
/// no secret: use [`Secrets::with_key`] for observations that are saved.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Secrets {
    key: [u8; 16],
    values: BTreeSet<Vec<u8>>,
    /// Each form of a value that is sought, by its label, unless it is large.
    forms: BTreeMap<String, String>,
    finder: Finder,
}

#[derive(Deserialize, Serialize)]
struct Stored {
    key: [u8; 16],
    /// In base64.
    values: Vec<String>,
}

impl Secrets {
    /// Knows no value yet. Observations can be compared only if their labels have the same key.
    pub fn with_key(key: [u8; 16]) -> Self {
        Self {
            key,
            ..Self::default()
        }
    }

    /// Learns one secret value.
    pub fn add_value(&mut self, value: &[u8]) {
        if value.is_empty() || self.values.contains(value) {
            return;
        }
        self.values.insert(value.to_vec());
        let mut distinct: BTreeSet<String> = forms::forms(value).into_iter().collect();
        distinct.retain(|form| forms::is_sought(form));
        for form in distinct {
            self.finder.add(&form);
            if form.len() <= LONGEST_SEARCHED {
                self.forms.insert(self.label(form.as_bytes()), form);
            }
        }
        // A Secret may hold a whole URL or file, of which a program copies only the password.
        if value.len() <= LONGEST_SEARCHED
            && let Ok(text) = str::from_utf8(value)
        {
            self.label_credentials(text);
        }
    }

    /// Learns the values of a Secret's manifest: its `data`, its `stringData`, and those of the
    /// copies of it in its annotations.
    pub fn add_manifest(&mut self, secret: &Value) {
        self.add_entries(secret);
        for (_, annotation) in entries(&secret["metadata"]["annotations"]) {
            if let Ok(copy) = serde_json::from_str(annotation) {
                self.add_entries(&copy);
            }
        }
    }

    /// Learns the values that `other` knows, and says whether any was new. The key stays.
    pub fn absorb(&mut self, other: &Self) -> bool {
        let known = self.values.len();
        for value in &other.values {
            self.add_value(value);
        }
        self.values.len() > known
    }

    /// Puts [`HIDDEN`] in place of each known value in a log or a sentence.
    pub fn hide(&self, text: &str) -> String {
        self.hide_except(text, |_| false)
    }

    /// Does the same, but leaves each value that `is_public` says is known anyway, such as the name
    /// of a namespace.
    pub fn hide_except(&self, text: &str, is_public: impl Fn(&str) -> bool) -> String {
        let replace = |found: &str| if is_public(found) { found } else { HIDDEN }.to_owned();
        let parts = text.split(HIDDEN);
        let parts: Vec<String> = parts.map(|it| splice(it, self.find(it), replace)).collect();
        parts.join(HIDDEN)
    }

    pub(crate) fn label(&self, value: &[u8]) -> String {
        label::label(&self.key, value)
    }

    /// Learns a secret value, and gives its label.
    pub(crate) fn learn(&mut self, value: &[u8]) -> String {
        self.add_value(value);
        self.label(value)
    }

    /// Labels a field's value if it is a credential, and else the credentials inside it.
    pub(crate) fn label_field(&mut self, path: &str, key: &str, value: &str) -> String {
        match credentials::suspicion(path, key, value) {
            Suspicion::Named => self.learn(value.as_bytes()),
            Suspicion::Nearby => self.label(value.as_bytes()),
            Suspicion::None => self.label_credentials(value),
        }
    }

    /// Labels the credentials in `text`, and does not learn them.
    pub(crate) fn with_credentials_labelled(&self, text: &str) -> String {
        credentials::replace(text, |credential| self.label(credential.as_bytes()))
    }

    /// Labels the known values in paths and values, and says whether that changed anything.
    pub(crate) fn label_fields(&self, fields: &mut Fields) -> bool {
        let mut changed = false;
        for (field, mut values) in std::mem::take(fields) {
            for value in &mut values {
                changed |= self.label_in(value);
            }
            let path = self.labelled_path(&field.path);
            changed |= path != field.path;
            let all = fields.entry(Field::new(path, field.aspect)).or_default();
            all.append(&mut values);
        }
        fields.sort();
        changed
    }

    /// Labels the known values in `text`, and says whether that changed it.
    pub(crate) fn label_in(&self, text: &mut String) -> bool {
        if is_label(text) {
            return false;
        }
        let labelled = self.labelled(&self.restored(text, can_be_found_again));
        set(text, labelled)
    }

    /// Puts back the IP addresses that labels stand for.
    pub(crate) fn with_addresses_restored(&self, text: &str) -> String {
        self.restored(text, |form| form.parse::<Ipv4Addr>().is_ok())
    }

    /// Does what [`Self::hide`] does, and says whether that changed `text`.
    pub(crate) fn hide_in(&self, text: &mut String) -> bool {
        set(text, self.hide(text))
    }

    fn label_credentials(&mut self, text: &str) -> String {
        credentials::replace(text, |credential| {
            let label = self.label(credential.as_bytes());
            self.add_value(credential.trim_matches(['"', '\'']).as_bytes());
            label
        })
    }

    fn add_entries(&mut self, secret: &Value) {
        for (_, encoded) in entries(&secret["data"]) {
            self.add_value(&decode(encoded));
        }
        for (_, text) in entries(&secret["stringData"]) {
            self.add_value(text.as_bytes());
        }
    }

    /// Puts back the values that are `wanted`. What was labelled when less was known may be a part
    /// of a longer value.
    fn restored(&self, text: &str, wanted: fn(&str) -> bool) -> String {
        splice(text, labels(text), |label| match self.forms.get(label) {
            Some(form) if wanted(form) => form.clone(),
            _ => label.to_owned(),
        })
    }

    fn labelled(&self, text: &str) -> String {
        splice(text, self.find(text), |found| self.label(found.as_bytes()))
    }

    fn labelled_path(&self, path: &str) -> String {
        let path = self.restored(path, can_be_found_again);
        splice(&path, self.find(&path), |found| {
            if found.len() < SHORTEST_SECRET_KEY && !has_digit(found) {
                return found.to_owned();
            }
            self.label(found.as_bytes())
        })
    }

    /// Where the known values are. A password such as "secret" is not found inside a label.
    fn find(&self, text: &str) -> Vec<Range<usize>> {
        let mut spans = Vec::new();
        let mut start = 0;
        for label in labels(text) {
            spans.extend(self.finder.find(text, start..label.start));
            start = label.end;
        }
        spans.extend(self.finder.find(text, start..text.len()));
        spans
    }
}

impl std::fmt::Debug for Secrets {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Secrets({} values)", self.values.len())
    }
}

impl From<Stored> for Secrets {
    fn from(stored: Stored) -> Self {
        let mut secrets = Self::with_key(stored.key);
        for value in stored.values {
            secrets.add_value(&decode(&value));
        }
        secrets
    }
}

impl From<Secrets> for Stored {
    fn from(secrets: Secrets) -> Self {
        let values = secrets.values.iter().map(|value| STANDARD.encode(value));
        Self {
            key: secrets.key,
            values: values.collect(),
        }
    }
}

/// The bytes of one entry of a Secret's `data`.
pub fn decode(text: &str) -> Vec<u8> {
    STANDARD.decode(text).unwrap_or_else(|_| text.into())
}

/// The keys and texts of a map such as a Secret's `data`.
pub fn entries(map: &Value) -> impl Iterator<Item = (&String, &str)> {
    let entries = map.as_object().into_iter().flatten();
    entries.filter_map(|(key, value)| Some((key, value.as_str()?)))
}

/// A short value is found only where it stands alone, so it would not always be labelled again.
fn can_be_found_again(form: &str) -> bool {
    !forms::must_stand_alone(form.as_bytes())
}

/// Says whether `new` is another text.
fn set(text: &mut String, new: String) -> bool {
    let changed = *text != new;
    *text = new;
    changed
}
