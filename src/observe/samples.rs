//! The scenario that kubefault writes from `--sample` files.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::belongings::{self, Belongings};
use super::error::Error;
use super::host::Host;
use super::monitor::Monitor;
use super::observer::{Next, Observer};
use super::progress::WaitingFor;
use crate::cluster::{
    self, ChartOptions, Manifest, ManifestReader, Source, name_of, namespace_of, text_at,
};
use crate::oracle::{Object, ObjectId};
use crate::schedule::Step;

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

impl Samples {
    pub fn read(paths: &[PathBuf]) -> Result<Self, Error> {
        let mut reader = ManifestReader::default();
        let mut samples: Vec<Vec<Manifest>> = Vec::new();
        for path in paths {
            let rendered = Source::at(path).render(&mut reader, &ChartOptions::default());
            let mut manifests = rendered.map_err(Error::Manifest)?;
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

    pub fn manifests(&self) -> impl Iterator<Item = &Manifest> {
        self.0.iter().flatten()
    }

    pub fn play(
        &self,
        host: &dyn Host,
        observer: &mut Observer<Monitor>,
        belongings: &mut Belongings,
    ) -> Result<(), Error> {
        let (Some(first), Some(last)) = (self.0.first(), self.0.last()) else {
            return Ok(());
        };
        if observer.start_controller()? == Next::Stop {
            return Ok(());
        }
        let mut player = Player {
            observer,
            belongings,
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
        for (name, kind) in player.child_steps() {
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
        let next = player.step("delete-and-create", |player| {
            match player.delete_samples()? {
                Next::GoOn => player.apply(last),
                Next::Stop => Ok(Next::Stop),
            }
        })?;
        if next == Next::GoOn && host.has_unfinished_jobs(player.belongings.client())? {
            player.step("finish-jobs", |player| player.finish_jobs(host))?;
        }
        Ok(())
    }
}

/// Makes a later sample an update of the first, though its object has another name.
fn take_names(later: &mut [Manifest], first: &[Manifest]) {
    let originals = only_of_their_kinds(first);
    for (kind, index) in only_of_their_kinds(later) {
        if let Some(original) = originals.get(&kind) {
            let original = &first[*original].object;
            let metadata = &mut later[index].object["metadata"];
            metadata["name"] = name_of(original).into();
            metadata["namespace"] = namespace_of(original).into();
        }
    }
}

/// The index of each object whose kind no other has, by that kind.
fn only_of_their_kinds(manifests: &[Manifest]) -> BTreeMap<String, usize> {
    let mut indices: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (index, manifest) in manifests.iter().enumerate() {
        let kind = text_at(&manifest.object, "/kind");
        indices.entry(kind).or_default().push(index);
    }
    let mut only = BTreeMap::new();
    for (kind, indices) in indices {
        if let [index] = indices[..] {
            only.insert(kind.to_owned(), index);
        }
    }
    only
}

struct Player<'a, 'run> {
    observer: &'a mut Observer<Monitor<'run>>,
    belongings: &'a mut Belongings,
}

impl Player<'_, '_> {
    /// `act` says `Stop` if it could not be done. The checkpoint then shows why.
    fn step(
        &mut self,
        name: &str,
        act: impl FnOnce(&mut Self) -> Result<Next, Error>,
    ) -> Result<Next, Error> {
        self.observer.begin_step(Step::named(name));
        let acted = act(self)?;
        if acted == Next::GoOn {
            self.observer.note_action();
        }
        match self.observer.settle(name)? {
            Next::GoOn => Ok(acted),
            Next::Stop => Ok(Next::Stop),
        }
    }

    fn apply(&mut self, sample: &[Manifest]) -> Result<Next, Error> {
        for manifest in sample {
            match self.write(|belongings| belongings.apply(manifest))? {
                Ok(()) => {}
                // The sample was accepted in the reference runs, so the checkpoint will differ.
                Err(Error::Sample { origin, source })
                    if source.code().is_some() && self.observer.has_fired() =>
                {
                    tracing::warn!("{origin}: {source}");
                    return Ok(Next::Stop);
                }
                Err(Error::Sample { origin, source })
                    if self.belongings.is_sandbox() && is_webhook_unserved(&source) =>
                {
                    return Err(Error::NoWebhook { origin, source });
                }
                Err(Error::Sample { origin, source })
                    if matches!(source.code(), Some(400 | 403 | 422)) =>
                {
                    return Err(Error::SampleRejected { origin, source });
                }
                Err(error) => return Err(error),
            }
        }
        Ok(Next::GoOn)
    }

    fn finish_jobs(&mut self, host: &dyn Host) -> Result<Next, Error> {
        host.hold_jobs(false);
        let mut have_finished = || Ok(!host.has_unfinished_jobs(self.belongings.client())?);
        self.observer
            .wait_until(WaitingFor::Cluster, &mut have_finished)
    }

    /// Deletes what has been applied, and waits until it is gone.
    fn delete_samples(&mut self) -> Result<Next, Error> {
        let mut applied = self.belongings.objects().to_vec();
        applied.retain(|each| !NEVER_DELETED.contains(&each.resource.kind.as_str()));
        for each in applied.iter().rev() {
            let object = format!("{} {}", each.resource.kind, each.name);
            if self.delete(&object, &each.path, &each.uid)? == Next::Stop {
                return Ok(Next::Stop);
            }
        }
        for each in &applied {
            let mut is_gone = || match self.belongings.look_up(each) {
                Ok(found) => Ok(found.is_none()),
                Err(error) if is_webhook_down(&error) => Ok(false),
                Err(error) => Err(error.into()),
            };
            if self
                .observer
                .wait_until(WaitingFor::Deletion, &mut is_gone)?
                == Next::Stop
            {
                return Ok(Next::Stop);
            }
        }
        Ok(Next::GoOn)
    }

    /// A step's name for each kind that the controller has made.
    fn child_steps(&mut self) -> BTreeMap<String, ObjectId> {
        let mut steps: BTreeMap<String, ObjectId> = BTreeMap::new();
        for child in self.children() {
            let child = child.id;
            let mut name = format!("delete-child-{}", child.kind.to_lowercase());
            if steps
                .get(&name)
                .is_some_and(|other| other.group != child.group)
            {
                name = format!("{name}.{}", child.group);
            }
            steps.entry(name).or_insert(child);
        }
        steps
    }

    /// Deletes the first child of the same kind as `like`, which an earlier step may have replaced.
    fn delete_child(&mut self, like: &ObjectId) -> Result<Next, Error> {
        let children = self.children();
        let child = children
            .iter()
            .find(|child| child.id.group == like.group && child.id.kind == like.kind);
        let view = self.observer.surroundings().view();
        let (Some(child), Some(resource)) = (child, view.resource(&like.group, &like.resource))
        else {
            return Ok(Next::GoOn);
        };
        let path = resource.object_path(&child.id.namespace, &child.id.name);
        self.delete(&child.id.to_string(), &path, &child.uid)
    }

    /// What the run has made for the samples. Those that belong to one come first, since the rest may
    /// be the controller's own things, such as its key.
    fn children(&mut self) -> Vec<Object> {
        let creations = self.observer.surroundings().creations();
        let view = self.observer.surroundings().view();
        let mut children = Vec::new();
        for object in view.ledger.objects() {
            let is_new =
                !view.ledger.is_initial(&object.id) && !self.belongings.includes(&object.uid);
            if !is_new || NEVER_DELETED.contains(&object.id.kind.as_str()) {
                continue;
            }
            let owner = object.owner.as_ref();
            let is_owned = owner.is_some_and(|owner| self.belongings.includes(&owner.uid));
            let creation = creations.of(&object.id);
            let is_child = match creation {
                _ if self.belongings.is_sandbox() => is_owned || creation.is_some(),
                // The controller works for the user's objects too, and may adopt what others make.
                Some(creation) if view.first_version(&object.uid) == Some(&creation.version) => {
                    is_owned || (owner.is_none() && !creation.is_from_start)
                }
                Some(_) => false,
                None => is_owned && object.derived,
            };
            if is_child {
                children.push((!is_owned, object.clone()));
            }
        }
        children.sort_by_key(|(is_unowned, object)| (*is_unowned, object.id.clone()));
        children.into_iter().map(|(_, object)| object).collect()
    }

    fn delete(&mut self, object: &str, path: &str, uid: &str) -> Result<Next, Error> {
        let deleted = self.write(|belongings| {
            belongings::delete(belongings.client(), path, uid).map_err(|source| {
                let object = object.to_owned();
                Error::Delete { object, source }
            })
        })?;
        let Err(error) = deleted else {
            return Ok(Next::GoOn);
        };
        match refusal_in(&error) {
            // A webhook protects it.
            Some(refusal) if matches!(refusal.code(), Some(400..=499)) => Ok(Next::GoOn),
            Some(refusal) if is_webhook_down(refusal) && self.observer.has_fired() => {
                Ok(Next::Stop)
            }
            _ => Err(error),
        }
    }

    /// Makes a request, and again while it fails for a webhook that the controller is not serving.
    /// The inner result is the request's own.
    fn write(
        &mut self,
        request: impl Fn(&mut Belongings) -> Result<(), Error>,
    ) -> Result<Result<(), Error>, Error> {
        let mut result = request(self.belongings);
        if needs_webhook(&result) {
            let mut is_answered = || {
                result = request(self.belongings);
                Ok(!needs_webhook(&result))
            };
            self.observer
                .wait_until(WaitingFor::Webhook, &mut is_answered)?;
        }
        Ok(result)
    }
}

fn needs_webhook(result: &Result<(), Error>) -> bool {
    match result {
        Ok(()) => false,
        Err(error) => refusal_in(error).is_some_and(is_webhook_down),
    }
}

fn refusal_in(error: &Error) -> Option<&cluster::Error> {
    match error {
        Error::Sample { source, .. } | Error::Delete { source, .. } => Some(source),
        _ => None,
    }
}

fn is_webhook_unserved(error: &cluster::Error) -> bool {
    let message = error.to_string();
    // The second is what a sandbox says of a Service with no command behind it.
    let reasons = ["connection refused", "no command listens"];
    is_webhook_down(error) && reasons.iter().any(|reason| message.contains(reason))
}

fn is_webhook_down(error: &cluster::Error) -> bool {
    error.code() == Some(500) && error.to_string().contains("webhook")
}
