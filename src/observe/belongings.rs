//! The objects that the samples have made. On the user's own cluster nothing else is ever written.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::error::Error;
use crate::cluster::{self, Client, Manifest, Resource, name_of, namespace_of, text_at};
use crate::course::Cascade;

/// No object ever has this version. So an apply that demands it can create an object, where the
/// apiserver ignores the demand, but cannot change one.
const NO_VERSION: &str = "1";

pub struct Belongings {
    client: Client,
    is_sandbox: bool,
    /// In the order in which they were made.
    objects: Vec<Belonging>,
    /// Those that have gone too.
    uids: BTreeSet<String>,
}

#[derive(Clone)]
pub struct Belonging {
    pub resource: Resource,
    pub name: String,
    pub path: String,
    pub uid: String,
}

impl Belongings {
    pub fn new(client: Client, is_sandbox: bool) -> Self {
        Self {
            client,
            is_sandbox,
            objects: Vec::new(),
            uids: BTreeSet::new(),
        }
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    pub fn is_sandbox(&self) -> bool {
        self.is_sandbox
    }

    /// Those that have not been seen to be gone.
    pub fn objects(&self) -> &[Belonging] {
        &self.objects
    }

    pub fn includes(&self, uid: &str) -> bool {
        self.uids.contains(uid)
    }

    /// Fails if the manifest's name is that of an object which this run may not write.
    pub fn check_name(&self, manifest: &Manifest) -> Result<(), Error> {
        if self.is_sandbox {
            return Ok(());
        }
        match self.client.resource_of(&manifest.object) {
            Ok(resource) => self.own_uid(&resource, manifest).map(drop),
            // The controller or another sample may yet define it. Until then it has no objects.
            Err(cluster::Error::UnknownKind { .. }) => Ok(()),
            Err(source) => Err(refused(manifest, source)),
        }
    }

    pub fn apply(&mut self, manifest: &Manifest) -> Result<(), Error> {
        let resource = self.client.resource_of(&manifest.object);
        let resource = resource.map_err(|source| refused(manifest, source))?;
        let mut object = manifest.object.clone();
        if !self.is_sandbox {
            let uid = self.own_uid(&resource, manifest)?;
            add_precondition(&mut object, uid);
        }
        match self.client.apply(&resource, &object) {
            Ok(applied) => {
                self.note(resource, &applied);
                Ok(())
            }
            Err(source) => {
                // Somebody may have taken the name since it was looked up.
                self.check_name(manifest)?;
                Err(refused(manifest, source))
            }
        }
    }

    /// Changes nothing.
    pub fn try_apply(&self, manifest: &Manifest) -> Result<(), Error> {
        let resource = self.client.resource_of(&manifest.object);
        let tried = resource.and_then(|it| self.client.try_apply(&it, &manifest.object));
        tried.map_err(|source| refused(manifest, source))
    }

    /// The object as it is now. One that has gone is forgotten.
    pub fn look_up(&mut self, belonging: &Belonging) -> Result<Option<Value>, cluster::Error> {
        if let Some(object) = self.client.find(&belonging.path)?
            && text_at(&object, "/metadata/uid") == belonging.uid
        {
            return Ok(Some(object));
        }
        self.objects.retain(|each| each.uid != belonging.uid);
        Ok(None)
    }

    /// The uid of the object that has the manifest's name, which must be one of ours if there is any.
    fn own_uid(&self, resource: &Resource, manifest: &Manifest) -> Result<Option<String>, Error> {
        let namespace = match namespace_of(&manifest.object) {
            "" => self.client.default_namespace(),
            given => given,
        };
        let path = resource.object_path(namespace, name_of(&manifest.object));
        let found = self.client.find(&path);
        let Some(found) = found.map_err(|source| refused(manifest, source))? else {
            return Ok(None);
        };
        let uid = text_at(&found, "/metadata/uid");
        if self.includes(uid) {
            return Ok(Some(uid.to_owned()));
        }
        Err(Error::NameTaken {
            origin: manifest.origin.clone(),
            object: describe(resource, &found),
        })
    }

    fn note(&mut self, resource: Resource, object: &Value) {
        let uid = text_at(object, "/metadata/uid");
        if self.uids.insert(uid.to_owned()) {
            self.objects.push(Belonging {
                name: name_of(object).to_owned(),
                path: resource.path_of(object),
                uid: uid.to_owned(),
                resource,
            });
        }
    }
}

/// Deletes the object with this uid, and no other that has taken its name. It does not wait.
pub fn delete(
    client: &Client,
    path: &str,
    uid: &str,
    cascade: Cascade,
) -> Result<(), cluster::Error> {
    let policy = cascade.propagation_policy();
    let options = json!({"propagationPolicy": policy, "preconditions": {"uid": uid}});
    match client.delete_with(path, &options) {
        Ok(_) => Ok(()),
        Err(gone) if matches!(gone.code(), Some(404 | 409)) => Ok(()),
        Err(error) => Err(error),
    }
}

/// Such as `ConfigMap team/prod`.
pub fn describe(resource: &Resource, object: &Value) -> String {
    match namespace_of(object) {
        "" => format!("{} {}", resource.kind, name_of(object)),
        namespace => format!("{} {namespace}/{}", resource.kind, name_of(object)),
    }
}

/// Makes an apply fail unless it finds the object with this uid or, with none, finds no object.
fn add_precondition(object: &mut Value, uid: Option<String>) {
    let Some(metadata) = object["metadata"].as_object_mut() else {
        return;
    };
    metadata.remove("uid");
    metadata.remove("resourceVersion");
    match uid {
        Some(uid) => metadata.insert("uid".into(), uid.into()),
        None => metadata.insert("resourceVersion".into(), NO_VERSION.into()),
    };
}

fn refused(manifest: &Manifest, source: cluster::Error) -> Error {
    let origin = manifest.origin.clone();
    Error::Sample { origin, source }
}
