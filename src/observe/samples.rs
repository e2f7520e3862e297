//! The scenario that kubefault writes from `--sample` files.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Value;

use super::error::Error;
use super::observer::{Next, Observer};
use crate::cluster::{self, Client, Manifest, Resource, name_of, namespace_of, read_manifests};
use crate::journal::Journal;
use crate::oracle::{Object, ObjectId};

/// Kinds that the scenario never deletes. Much else would go with the first two, and Kubernetes keeps
/// the others for as long as they are in use.
const NEVER_DELETED: [&str; 4] = [
    "CustomResourceDefinition",
    "Namespace",
    "PersistentVolume",
    "PersistentVolumeClaim",
];

/// The objects of each sample file, in order.
pub struct Samples(Vec<Vec<Manifest>>);

/// An object that the scenario has applied.
#[derive(PartialEq)]
struct Applied {
    kind: String,
    path: String,
    uid: String,
}

impl Samples {
    pub fn read(paths: &[PathBuf]) -> Result<Self, Error> {
        let mut samples: Vec<Vec<Manifest>> = Vec::new();
        for path in paths {
            let mut manifests = read_manifests(path).map_err(Error::Manifest)?;
            if let Some(unnamed) = manifests
                .iter()
                .find(|each| name_of(&each.object).is_empty())
            {
                let origin = unnamed.origin.clone();
                return Err(Error::UnnamedSample { origin });
            }
            if let Some(first) = samples.first() {
                take_names(&mut manifests, first);
            }
            samples.push(manifests);
        }
        Ok(Self(samples))
    }

    pub fn play(&self, observer: &mut Observer) -> Result<(), Error> {
        let (Some(first), Some(last)) = (self.0.first(), self.0.last()) else {
            return Ok(());
        };
        let mut player = Player {
            client: observer.monitor.view.client().clone(),
            observer,
            step: String::new(),
            applied: Vec::new(),
        };
        for (index, sample) in self.0.iter().enumerate() {
            let name = match index {
                0 => "create".to_owned(),
                _ => format!("update-{}", index + 1),
            };
            if player.step(&name, |player| player.apply(sample))? == Next::Stop {
                return Ok(());
            }
        }
        for (name, kind) in player.child_steps()? {
            if player.step(&name, |player| player.delete_child(&kind))? == Next::Stop {
                return Ok(());
            }
        }
        if player.step("delete", Player::delete_samples)? == Next::Stop {
            return Ok(());
        }
        if player.step("recreate", |player| player.apply(first))? == Next::Stop {
            return Ok(());
        }
        // Another sample than the one just deleted shows what is wrongly carried over from it.
        player.step("delete-and-create", |player| {
            match player.delete_samples()? {
                Next::GoOn => player.apply(last),
                Next::Stop => Ok(Next::Stop),
            }
        })?;
        Ok(())
    }
}

/// Makes a later sample an update of the first, though its object has another name.
fn take_names(later: &mut [Manifest], first: &[Manifest]) {
    let of_kind = |all: &[Manifest], kind: &Value| -> Vec<usize> {
        (0..all.len())
            .filter(|index| all[*index].object["kind"] == *kind)
            .collect()
    };
    for original in first {
        let kind = &original.object["kind"];
        if let ([_], [index]) = (&of_kind(first, kind)[..], &of_kind(later, kind)[..]) {
            let metadata = &mut later[*index].object["metadata"];
            metadata["name"] = name_of(&original.object).into();
            metadata["namespace"] = namespace_of(&original.object).into();
        }
    }
}

struct Player<'a, 'run> {
    observer: &'a mut Observer<'run>,
    client: Client,
    step: String,
    applied: Vec<Applied>,
}

impl Player<'_, '_> {
    /// `act` says `Stop` if it could not be done. The checkpoint then shows why.
    fn step(
        &mut self,
        name: &str,
        act: impl FnOnce(&mut Self) -> Result<Next, Error>,
    ) -> Result<Next, Error> {
        self.step = name.to_owned();
        self.observer.begin_step(name);
        let acted = act(self)?;
        if acted == Next::GoOn {
            self.observer.monitor.pulse.restart_waits();
        }
        match self.observer.settle(name)? {
            Next::GoOn => Ok(acted),
            Next::Stop => Ok(Next::Stop),
        }
    }

    fn apply(&mut self, sample: &[Manifest]) -> Result<Next, Error> {
        for manifest in sample {
            let written = self.write(|client| {
                let resource = client.resource_of(&manifest.object)?;
                Ok((client.apply(&resource, &manifest.object)?, resource))
            })?;
            match written {
                Ok((object, resource)) => self.note_applied(&resource, &object),
                // The sample was accepted in the reference runs, so the checkpoint will differ.
                Err(refusal) if refusal.code().is_some() && self.observer.monitor.has_fired() => {
                    tracing::warn!("{}: {refusal}", manifest.origin);
                    return Ok(Next::Stop);
                }
                Err(source) => {
                    let origin = manifest.origin.clone();
                    return Err(Error::Sample { origin, source });
                }
            }
        }
        Ok(Next::GoOn)
    }

    fn note_applied(&mut self, resource: &Resource, object: &Value) {
        let applied = Applied {
            kind: resource.kind.clone(),
            path: resource.path_of(object),
            uid: cluster::text_at(object, "/metadata/uid").to_owned(),
        };
        if !self.applied.contains(&applied) {
            self.applied.push(applied);
        }
    }

    /// Deletes what has been applied, and waits until it is gone.
    fn delete_samples(&mut self) -> Result<Next, Error> {
        let mut applied = std::mem::take(&mut self.applied);
        applied.retain(|each| !NEVER_DELETED.contains(&each.kind.as_str()));
        for each in applied.iter().rev() {
            if self.delete(&each.path)? == Next::Stop {
                return Ok(Next::Stop);
            }
        }
        for each in &applied {
            while self.exists(each)? {
                if self.observer.is_out_of_patience(&self.step) {
                    return Ok(Next::Stop);
                }
                self.observer.monitor.tick()?;
            }
        }
        Ok(Next::GoOn)
    }

    fn exists(&self, applied: &Applied) -> Result<bool, Error> {
        match self.client.find(&applied.path) {
            Ok(found) => Ok(found.is_some_and(|object| object["metadata"]["uid"] == *applied.uid)),
            Err(error) if is_webhook_down(&error) => Ok(true),
            Err(error) => Err(error.into()),
        }
    }

    /// A step's name for each kind that the controller has made.
    fn child_steps(&self) -> Result<BTreeMap<String, ObjectId>, Error> {
        let mut steps: BTreeMap<String, ObjectId> = BTreeMap::new();
        for child in self.children()? {
            let mut name = format!("delete-child-{}", child.kind.to_lowercase());
            if steps
                .get(&name)
                .is_some_and(|other| other.group != child.group)
            {
                name = format!("{name}.{}", child.group);
            }
            steps.entry(name).or_insert(child);
        }
        Ok(steps)
    }

    /// Deletes the first child of the same kind as `like`, which an earlier step may have replaced.
    fn delete_child(&mut self, like: &ObjectId) -> Result<Next, Error> {
        let children = self.children()?;
        let child = children
            .iter()
            .find(|child| child.group == like.group && child.kind == like.kind);
        let resource = self
            .observer
            .monitor
            .view
            .resource(&like.group, &like.resource);
        let (Some(child), Some(resource)) = (child, resource) else {
            return Ok(Next::GoOn);
        };
        let path = resource.object_path(&child.namespace, &child.name);
        self.delete(&path)
    }

    /// What the controller has made. On a shared cluster others make objects too, so a child must
    /// belong to a sample or be in the journal. Those that belong to one come first, since the rest
    /// may be the controller's own things, such as its key.
    fn children(&self) -> Result<Vec<ObjectId>, Error> {
        let monitor = &self.observer.monitor;
        monitor.host.proxy().flush_journal()?;
        let journal = Journal::read(&monitor.host.journal())?;
        let is_sample = |uid: &str| self.applied.iter().any(|each| each.uid == uid);
        let mut owned = Vec::new();
        let mut others = Vec::new();
        for object in monitor.view.ledger.objects() {
            let is_owned = object
                .owner
                .as_ref()
                .is_some_and(|owner| is_sample(&owner.uid));
            let is_new = !monitor.view.ledger.is_initial(&object.id) && !is_sample(&object.uid);
            let is_deletable = !NEVER_DELETED.contains(&object.id.kind.as_str());
            if !is_new || !is_deletable {
                continue;
            }
            if is_owned {
                owned.push(object.id.clone());
            } else if was_created(&journal, object) {
                others.push(object.id.clone());
            }
        }
        owned.sort();
        others.sort();
        Ok([owned, others].concat())
    }

    fn delete(&mut self, path: &str) -> Result<Next, Error> {
        match self.write(|client| client.delete(path))? {
            Ok(_) => Ok(Next::GoOn),
            // It has gone already, or a webhook protects it.
            Err(refusal) if matches!(refusal.code(), Some(400..=499)) => Ok(Next::GoOn),
            Err(refusal) if is_webhook_down(&refusal) && self.observer.monitor.has_fired() => {
                Ok(Next::Stop)
            }
            Err(error) => Err(error.into()),
        }
    }

    /// Makes a request, and again while it fails for a webhook that the controller is not serving.
    fn write<T>(
        &mut self,
        request: impl Fn(&Client) -> Result<T, cluster::Error>,
    ) -> Result<Result<T, cluster::Error>, Error> {
        loop {
            let result = request(&self.client);
            let must_retry = result.as_ref().is_err_and(is_webhook_down);
            if !must_retry || self.observer.is_out_of_patience(&self.step) {
                return Ok(result);
            }
            self.observer.monitor.tick()?;
        }
    }
}

fn is_webhook_down(error: &cluster::Error) -> bool {
    error.code() == Some(500) && error.to_string().contains("webhook")
}

/// Whether the command's request made this object: a create, or an apply that was answered 201.
fn was_created(journal: &Journal, object: &Object) -> bool {
    let id = &object.id;
    journal.requests.iter().any(|request| {
        let name = request.created.as_deref().unwrap_or(&request.name);
        let is_same = *request.resource == id.resource
            && *request.namespace == id.namespace
            && name == id.name;
        is_same
            && request.subresource.is_empty()
            && request.upstream_status.or(request.status) == Some(201)
    })
}
