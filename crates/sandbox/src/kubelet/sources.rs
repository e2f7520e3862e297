//! The Secrets and ConfigMaps that a pod's variables and files come from.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::error::Error;
use crate::cluster::{Resource, name_of, namespace_of, text_at};

#[derive(Clone, Copy, PartialEq)]
pub enum SourceKind {
    Secret,
    ConfigMap,
}

pub type Data = BTreeMap<String, Vec<u8>>;

/// The cluster, as one pod sees it.
pub trait Sources {
    fn pod(&self) -> &Value;

    /// The object of this name in the pod's namespace.
    fn find(&self, kind: SourceKind, name: &str) -> Result<Option<Value>, Error>;

    /// A token of the pod's ServiceAccount. An empty audience is the apiserver.
    fn token(&self, audience: &str) -> Result<String, Error>;

    /// The data of the object that `reference` names. One that is optional and absent has none.
    fn data(&self, kind: SourceKind, reference: &Value) -> Result<Data, Error> {
        let name = name_in(reference);
        match self.find(kind, name)? {
            Some(object) => Ok(data_of(kind, &object)),
            None if reference["optional"] == true => Ok(Data::new()),
            None => Err(Error::MissingObject {
                pod: name_of(self.pod()).into(),
                kind: kind.name(),
                namespace: namespace_of(self.pod()).into(),
                name: name.into(),
            }),
        }
    }

    fn value(
        &self,
        kind: SourceKind,
        reference: &Value,
        key: &str,
    ) -> Result<Option<Vec<u8>>, Error> {
        let found = self.data(kind, reference)?.remove(key);
        if found.is_none() && reference["optional"] != true {
            return Err(Error::MissingKey {
                pod: name_of(self.pod()).into(),
                kind: kind.name(),
                name: name_in(reference).into(),
                key: key.into(),
            });
        }
        Ok(found)
    }
}

impl SourceKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Secret => "Secret",
            Self::ConfigMap => "ConfigMap",
        }
    }

    pub fn resource(self) -> Resource {
        match self {
            Self::Secret => Resource::known("v1", self.name(), "secrets", true),
            Self::ConfigMap => Resource::known("v1", self.name(), "configmaps", true),
        }
    }
}

/// A Secret's own volume has another word for it than every other reference.
fn name_in(reference: &Value) -> &str {
    match text_at(reference, "/secretName") {
        "" => text_at(reference, "/name"),
        name => name,
    }
}

fn data_of(kind: SourceKind, object: &Value) -> Data {
    let mut data = Data::new();
    for field in ["data", "binaryData"] {
        let is_text = kind == SourceKind::ConfigMap && field == "data";
        for (key, value) in object[field].as_object().into_iter().flatten() {
            let text = value.as_str().unwrap_or_default();
            let bytes = if is_text {
                text.into()
            } else {
                BASE64_STANDARD.decode(text).unwrap_or_default()
            };
            data.insert(key.clone(), bytes);
        }
    }
    data
}

/// A cluster with the Secret `s` and the ConfigMap `c`.
#[cfg(test)]
pub struct FakeSources(pub Value);

#[cfg(test)]
impl Sources for FakeSources {
    fn pod(&self) -> &Value {
        &self.0
    }

    fn find(&self, kind: SourceKind, name: &str) -> Result<Option<Value>, Error> {
        let data = match (kind, name) {
            (SourceKind::Secret, "s") => serde_json::json!({"password": "aHVzaA=="}),
            (SourceKind::ConfigMap, "c") => serde_json::json!({"a": "1", "b": "$(a)"}),
            _ => return Ok(None),
        };
        Ok(Some(serde_json::json!({"data": data})))
    }

    fn token(&self, audience: &str) -> Result<String, Error> {
        Ok(format!("token for {audience}"))
    }
}
