//! Writing a manifest's object, with the result that `kubectl apply` has.

use serde_json::{Value, json};

use super::client::Client;
use super::error::Error;
use super::resource::{Resource, name_of};

pub(super) const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// Server-side apply says this of an object that it cannot merge. A create takes some of those, such as a
/// container that sets one variable twice.
const UNMERGEABLE: &str = "failed to create typed patch object";
const WRITE_OPTIONS: &str = "fieldManager=kubefault&fieldValidation=Strict";

impl Client {
    /// Creates an object in its namespace, or else in the context's.
    pub fn create(&self, resource: &Resource, object: &Value) -> Result<Value, Error> {
        let namespace = self.namespace_for(object);
        let path = resource.collection_path(namespace);
        self.post(&format!("{path}?{WRITE_OPTIONS}"), object)
            .map_err(|error| name_missing_namespace(error, namespace))
    }

    /// Creates or updates an object. It takes over the fields that it names, and drops those that it named last time.
    ///
    /// A `uid` or a `resourceVersion` in it is a precondition for an update.
    pub fn apply(&self, resource: &Resource, object: &Value) -> Result<Value, Error> {
        let namespace = self.namespace_for(object);
        let path = resource.object_path(namespace, name_of(object));
        match self.apply_patch(&format!("{path}?{WRITE_OPTIONS}&force=true"), object) {
            Err(Error::Refused { message, .. }) if message.contains(UNMERGEABLE) => {
                self.apply_client_side(resource, &path, object)
            }
            outcome => outcome.map_err(|error| name_missing_namespace(error, namespace)),
        }
    }

    /// Asks whether [`Self::apply`] would be allowed, and changes nothing.
    pub fn try_apply(&self, resource: &Resource, object: &Value) -> Result<(), Error> {
        let path = resource.object_path(self.namespace_for(object), name_of(object));
        let path = format!("{path}?{WRITE_OPTIONS}&force=true&dryRun=All");
        self.apply_patch(&path, object).map(drop)
    }

    /// kubectl's own way, in which an annotation remembers what was named last time.
    fn apply_client_side(
        &self,
        resource: &Resource,
        path: &str,
        object: &Value,
    ) -> Result<Value, Error> {
        let mut wanted = object.clone();
        let no_preconditions = json!({"metadata": {"uid": null, "resourceVersion": null}});
        json_patch::merge(&mut wanted, &no_preconditions);
        let annotation = json!({"metadata": {"annotations": {LAST_APPLIED: wanted.to_string()}}});
        json_patch::merge(&mut wanted, &annotation);
        let Some(live) = self.find(path)? else {
            return self.create(resource, &wanted);
        };
        // An update keeps the preconditions.
        json_patch::merge(&mut wanted, object);
        let last = live["metadata"]["annotations"][LAST_APPLIED].as_str();
        if let Some(Ok(last)) = last.map(serde_json::from_str) {
            null_dropped_fields(&mut wanted, &last);
        }
        self.patch(&format!("{path}?{WRITE_OPTIONS}"), &wanted)
    }
}

/// In a merge patch, a null removes its field.
fn null_dropped_fields(wanted: &mut Value, last: &Value) {
    let (Value::Object(wanted), Value::Object(last)) = (wanted, last) else {
        return;
    };
    for (name, earlier) in last {
        null_dropped_fields(wanted.entry(name).or_insert(Value::Null), earlier);
    }
}

fn name_missing_namespace(error: Error, namespace: &str) -> Error {
    match error {
        Error::Refused { code: 404, message } if message.starts_with("namespaces \"") => {
            Error::NoNamespace(namespace.into())
        }
        other => other,
    }
}
