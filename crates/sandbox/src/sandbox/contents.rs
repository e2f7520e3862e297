//! What `--deploy` and `--apply` put into a new sandbox.

use std::collections::btree_map::{BTreeMap, Entry};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::error::Error;
use super::wait;
use super::webhooks::WebhookServer;
use crate::cluster::{
    self, Client, Manifest, ManifestReader, Resource, condition, is_admission_configuration,
    is_namespace, is_true, name_of, service_references, text_at,
};

/// The manifests, in the groups in which they are applied.
#[derive(Clone, Default)]
pub struct Contents {
    definitions: Vec<Manifest>,
    namespaces: Vec<Manifest>,
    objects: Vec<Manifest>,
    /// These come last: the command that serves them is not running yet, so they would refuse what follows.
    webhooks: Vec<Manifest>,
}

impl Contents {
    /// `shipped` comes first in each group, since what the user adds may need it.
    pub fn read(shipped: Vec<Manifest>, paths: &[PathBuf]) -> Result<Self, Error> {
        let mut manifests = shipped;
        let mut reader = ManifestReader::default();
        for path in paths {
            manifests.extend(reader.read_path(path)?);
        }
        let mut contents = Self::default();
        for manifest in manifests {
            let object = &manifest.object;
            if object["kind"] == Resource::definitions().kind {
                contents.definitions.push(manifest);
            } else if is_namespace(object) {
                contents.namespaces.push(manifest);
            } else if is_admission_configuration(object) && !service_references(object).is_empty() {
                contents.webhooks.push(manifest);
            } else {
                contents.objects.push(manifest);
            }
        }
        Ok(contents)
    }

    pub fn has_webhooks(&self) -> bool {
        let mut candidates = self.definitions.iter().chain(&self.webhooks);
        candidates.any(|manifest| !service_references(&manifest.object).is_empty())
    }

    pub fn redirect_webhooks(&mut self, server: &WebhookServer) {
        for manifest in self.definitions.iter_mut().chain(&mut self.webhooks) {
            server.redirect(&mut manifest.object);
        }
    }

    /// Returns once each kind is served.
    pub fn apply_definitions(&self, client: &Client) -> Result<(), Error> {
        apply_all(client, &self.definitions)?;
        for manifest in &self.definitions {
            let what = format!("{} to be established", name_of(&manifest.object));
            wait::until(client.interrupt(), &what, || is_served(client, manifest))?;
        }
        Ok(())
    }

    pub fn apply_namespaces(&self, client: &Client) -> Result<(), Error> {
        apply_all(client, &self.namespaces)
    }

    pub fn apply_objects(&self, client: &Client) -> Result<(), Error> {
        apply_all(client, &self.objects)
    }

    pub fn apply_webhooks(&self, client: &Client) -> Result<(), Error> {
        apply_all(client, &self.webhooks)
    }
}

/// The apiserver holds each create for 2 s while its CRD is under 5 s old, which would make the first trial unlike the rest.
pub fn backdate_definitions(client: &Client) -> Result<(), Error> {
    let earlier = SystemTime::now() - Duration::from_secs(60);
    let earlier = humantime::format_rfc3339_seconds(earlier).to_string();
    for listed in client.list_without_specs(&Resource::definitions())? {
        let path = format!("{}/status", Resource::definitions().path_of(&listed));
        wait::until(client.interrupt(), &path, || {
            let mut definition = client.get(&path)?;
            for condition in definition["status"]["conditions"]
                .as_array_mut()
                .into_iter()
                .flatten()
            {
                condition["lastTransitionTime"] = earlier.as_str().into();
            }
            match client.put(&path, &definition) {
                Ok(_) => Ok(true),
                Err(conflict) if conflict.code() == Some(409) => Ok(false),
                Err(error) => Err(error.into()),
            }
        })?;
    }
    Ok(())
}

fn apply_all(client: &Client, manifests: &[Manifest]) -> Result<(), Error> {
    let mut resources = BTreeMap::new();
    for Manifest { origin, object } in manifests {
        apply(client, object, &mut resources).map_err(|source| Error::Apply {
            origin: origin.clone(),
            object: format!("{} {}", text_at(object, "/kind"), name_of(object)),
            source,
        })?;
    }
    Ok(())
}

/// `resources` remembers what discovery has said of each `apiVersion` and `kind`.
fn apply<'a>(
    client: &Client,
    object: &'a Value,
    resources: &mut BTreeMap<[&'a str; 2], Resource>,
) -> Result<Value, cluster::Error> {
    let resource = match resources.entry([text_at(object, "/apiVersion"), text_at(object, "/kind")])
    {
        Entry::Occupied(known) => known.into_mut(),
        Entry::Vacant(unknown) => unknown.insert(client.resource_of(object)?),
    };
    if name_of(object).is_empty() {
        client.create(resource, object)
    } else {
        client.apply(resource, object)
    }
}

fn is_served(client: &Client, manifest: &Manifest) -> Result<bool, Error> {
    let definition = client.get(&Resource::definitions().path_of(&manifest.object))?;
    if let Some(names) = condition(&definition, "NamesAccepted")
        && names["status"] == "False"
    {
        return Err(Error::NotAccepted {
            origin: manifest.origin.clone(),
            reason: text_at(names, "/message").into(),
        });
    }
    let spec = &definition["spec"];
    for version in spec["versions"].as_array().into_iter().flatten() {
        let api_version = format!("{}/{}", text_at(spec, "/group"), text_at(version, "/name"));
        let sample = json!({"apiVersion": api_version, "kind": spec["names"]["kind"]});
        if version["served"] == true && client.resource_of(&sample).is_err() {
            return Ok(false);
        }
    }
    Ok(is_true(&definition, "Established"))
}
