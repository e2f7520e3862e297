//! A hash of each field of an object, two levels deep. Two digests tell which fields differ, and
//! hold none of the values.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::Deserialize;
use serde_json::Value;

use super::encoded::Encoded;
use super::fields::{self, Inside, METADATA, Section};
use super::paths;
use crate::k8s::protobuf;

/// What one field costs in memory beyond its path.
const FIELD_OVERHEAD: usize = 64;

pub struct Digest {
    /// The hashes of one encoding say nothing about those of the other.
    is_protobuf: bool,
    /// Hashes by path. A field that is null or empty has none, as clients differ in writing those.
    fields: BTreeMap<String, u64>,
}

impl Digest {
    /// Returns `None` if it does not parse, or is protobuf of a kind whose fields we cannot name.
    pub fn of(object: Encoded) -> Option<Self> {
        match object {
            Encoded::Json(json) => {
                let mut parser = serde_json::Deserializer::from_slice(json);
                Some(Self::of_json(&Value::deserialize(&mut parser).ok()?))
            }
            Encoded::Protobuf {
                api_version,
                kind,
                message,
            } => Self::of_protobuf(api_version, kind, message),
        }
    }

    pub fn of_json(object: &Value) -> Self {
        let mut fields = BTreeMap::new();
        for (path, value) in paths::fields_of(object) {
            if let Some(hash) = hash_json(value) {
                fields.insert(path, hash);
            }
        }
        Self {
            is_protobuf: false,
            fields,
        }
    }

    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.fields.keys()
    }

    pub fn has(&self, path: &str) -> bool {
        self.fields.contains_key(path)
    }

    /// The paths at which the two differ, or `None` if they cannot be compared.
    pub fn differences(&self, other: &Self) -> Option<Vec<String>> {
        if self.is_protobuf != other.is_protobuf {
            return None;
        }
        let differs = |path: &&String| self.fields.get(*path) != other.fields.get(*path);
        let only_in_other = other.paths().filter(|path| !self.has(path));
        Some(
            self.paths()
                .filter(differs)
                .chain(only_in_other)
                .cloned()
                .collect(),
        )
    }

    /// Roughly how many bytes it takes.
    pub fn weight(&self) -> usize {
        self.paths().map(|path| path.len() + FIELD_OVERHEAD).sum()
    }

    fn of_protobuf(api_version: &str, kind: &str, message: &[u8]) -> Option<Self> {
        let sections = fields::sections_of(api_version, kind)?;
        let mut digest = Self {
            is_protobuf: true,
            fields: BTreeMap::new(),
        };
        for field in protobuf::fields(message) {
            let section = match field.number {
                METADATA => fields::metadata(),
                number => sections.get(&number),
            };
            if let Some(section) = section {
                digest.add_section(section, field.value);
            }
        }
        Some(digest)
    }

    fn add_section(&mut self, section: &Section, value: &[u8]) {
        match &section.inside {
            Inside::Opaque => self.add(section.name.into(), value),
            // Each entry of a map is a message of its own, with the key in field 1.
            Inside::Map => {
                let key = String::from_utf8_lossy(protobuf::field(value, 1).unwrap_or_default());
                self.add(paths::join(section.name, &key), value);
            }
            Inside::Fields(names) => {
                for field in protobuf::fields(value) {
                    let path = match names.get(&field.number) {
                        Some(name) => paths::join(section.name, name),
                        // It is newer than our table.
                        None => section.name.into(),
                    };
                    self.add(path, field.value);
                }
            }
        }
    }

    /// Mixes `value` into the hash at `path`, since a list repeats its field for each item.
    fn add(&mut self, path: String, value: &[u8]) {
        if !value.is_empty() {
            let hash = self.fields.entry(path).or_default();
            *hash = hash_of((*hash, value));
        }
    }
}

/// A hash that the order of keys does not change. It is `None` for what is null or empty.
/// The parser's limit on nesting bounds the recursion.
fn hash_json(value: &Value) -> Option<u64> {
    match value {
        Value::Null => None,
        Value::Bool(flag) => Some(hash_of(flag)),
        Value::Number(number) => Some(hash_of(number)),
        Value::String(text) => Some(hash_of(text)),
        Value::Array(items) if items.is_empty() => None,
        Value::Array(items) => Some(hash_of(Vec::from_iter(items.iter().map(hash_json)))),
        Value::Object(members) => {
            let hashes = members
                .iter()
                .filter_map(|(key, value)| Some(hash_of((key, hash_json(value)?))));
            hashes.reduce(u64::wrapping_add)
        }
    }
}

fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
