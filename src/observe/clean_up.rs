//! Takes the samples off the user's own cluster when a run ends, in whatever way it does.

use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::belongings::{self, Belonging, Belongings, describe};
use super::creations::Creations;
use super::host::Host;
use crate::base::process::ProcessTree;
use crate::base::text::{duration, printable};
use crate::cluster::{self, Resource, name_of, namespace_of, text_at};
use crate::course::Cascade;
use crate::oracle::{ObjectId, is_state};

/// Long enough for a controller to start and finalize, and for a namespace to be emptied.
const LIMIT: Duration = Duration::from_secs(30);
const POLL_PERIOD: Duration = Duration::from_millis(100);
const GRACE: Duration = Duration::from_secs(2);

struct Cleaner<'a> {
    host: &'a dyn Host,
    belongings: Belongings,
    creations: &'a Creations,
    deadline: Instant,
    controller: Option<ProcessTree>,
}

/// The controller must have been stopped. Whatever cannot be deleted is named in a warning.
pub fn clean_up(host: &dyn Host, belongings: Belongings, creations: &Creations) {
    if belongings.is_sandbox() {
        return;
    }
    let newest_first = belongings.objects().iter().rev().cloned();
    let (containers, plain): (Vec<_>, Vec<_>) = newest_first.partition(is_container);
    let mut cleaner = Cleaner {
        host,
        belongings,
        creations,
        deadline: Instant::now() + LIMIT,
        controller: None,
    };
    cleaner.remove(plain);
    let mut unshared = Vec::new();
    for container in containers {
        match cleaner.stranger_in(&container) {
            Ok(None) => unshared.push(container),
            Ok(Some(stranger)) => {
                let reason = format!("{stranger}, which this run did not make, would go with it");
                warn_of(&container, &reason);
            }
            Err(error) => warn_of(&container, &error.to_string()),
        }
    }
    cleaner.remove(unshared);
    if let Some(controller) = cleaner.controller {
        controller.stop(GRACE);
    }
}

impl Cleaner<'_> {
    fn remove(&mut self, mut objects: Vec<Belonging>) {
        while !objects.is_empty() {
            let mut left = Vec::new();
            for object in objects {
                match self.delete(&object) {
                    Ok(None) => {}
                    Ok(Some(held)) => left.push((object, why_held(&held))),
                    Err(error) => left.push((object, error.to_string())),
                }
            }
            if left.iter().any(|(object, _)| !is_container(object)) {
                self.start_controller();
            }
            if Instant::now() >= self.deadline {
                for (object, reason) in &left {
                    warn_of(object, reason);
                }
                return;
            }
            objects = left.into_iter().map(|(object, _)| object).collect();
            if !objects.is_empty() {
                thread::sleep(POLL_PERIOD);
            }
        }
    }

    /// Returns the object if it is still there.
    fn delete(&mut self, object: &Belonging) -> Result<Option<Value>, cluster::Error> {
        belongings::delete(
            self.belongings.client(),
            &object.path,
            &object.uid,
            Cascade::Background,
        )?;
        self.belongings.look_up(object)
    }

    /// A finalizer may guard something outside the cluster, so only the controller may remove it.
    fn start_controller(&mut self) {
        if self.controller.is_some() {
            return;
        }
        tracing::warn!(
            "running the controller with no faults for up to {}, until the samples have gone",
            duration(LIMIT)
        );
        match ProcessTree::start(&self.host.direct_command()) {
            Ok(controller) => self.controller = Some(controller),
            Err(error) => {
                tracing::warn!("cannot run the controller: {error}");
                self.deadline = Instant::now();
            }
        }
    }

    /// An object of somebody else's that would go with this namespace or definition.
    fn stranger_in(&self, container: &Belonging) -> Result<Option<String>, cluster::Error> {
        let client = self.belongings.client();
        for resource in client.discover()? {
            let is_namespace = container.resource.kind == "Namespace";
            let path = if is_namespace && resource.namespaced {
                resource.collection_path(&container.name)
            } else if container.name == format!("{}.{}", resource.plural, resource.group) {
                resource.collection_path("")
            } else {
                continue;
            };
            if !resource.allows("list") || !is_state(&resource.group, &resource.plural) {
                continue;
            }
            let list = client.get(&path)?;
            for object in list["items"].as_array().into_iter().flatten() {
                let goes_anyway = is_namespace && comes_with_others(&resource, object);
                if !goes_anyway && !self.is_made_by_run(&resource, object) {
                    return Ok(Some(describe(&resource, object)));
                }
            }
        }
        Ok(None)
    }

    fn is_made_by_run(&self, resource: &Resource, object: &Value) -> bool {
        let id = ObjectId {
            group: resource.group.clone(),
            kind: resource.kind.clone(),
            resource: resource.plural.clone(),
            namespace: namespace_of(object).to_owned(),
            name: name_of(object).to_owned(),
        };
        self.belongings.includes(text_at(object, "/metadata/uid"))
            || self.creations.of(&id).is_some()
    }
}

/// Whether deleting it deletes other objects, whoever has made them.
fn is_container(object: &Belonging) -> bool {
    let resource = &object.resource;
    matches!(
        (resource.group.as_str(), resource.plural.as_str()),
        ("", "namespaces") | ("apiextensions.k8s.io", "customresourcedefinitions")
    )
}

/// Whether the object is there only because its owner, its Service or its namespace is.
fn comes_with_others(resource: &Resource, object: &Value) -> bool {
    let is_automatic = matches!(
        (resource.kind.as_str(), name_of(object)),
        ("ServiceAccount", "default") | ("ConfigMap", "kube-root-ca.crt") | ("Endpoints", _)
    );
    is_automatic || object["metadata"]["ownerReferences"].is_array()
}

fn why_held(object: &Value) -> String {
    match object["metadata"]["finalizers"][0].as_str() {
        Some(finalizer) => format!("it has been deleted, but the finalizer {finalizer} holds it"),
        None => "it has been deleted, but has not gone yet".to_owned(),
    }
}

fn warn_of(object: &Belonging, reason: &str) {
    let sentence = format!(
        "{} {} is left on the cluster: {reason}",
        object.resource.kind, object.name
    );
    tracing::warn!("{}", printable(&sentence));
}
