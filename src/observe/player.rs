//! Takes the steps of a scenario that is made from samples.

use std::collections::{BTreeMap, VecDeque};

use super::belongings::{self, Belonging, Belongings};
use super::error::Error;
use super::host::Host;
use super::monitor::Monitor;
use super::observer::{Next, Observer};
use super::progress::WaitingFor;
use crate::cluster::{self, Manifest};
use crate::course::Cascade;
use crate::oracle::{Measure, Object, ObjectId};
use crate::sandbox::HeldJobs;
use crate::schedule::Step;

/// Kinds that the scenario never deletes. Much else would go with the first two, and Kubernetes keeps
/// the others for as long as they are in use.
const NEVER_DELETED: [&str; 4] = [
    "CustomResourceDefinition",
    "Namespace",
    "PersistentVolume",
    "PersistentVolumeClaim",
];

pub struct Player<'a, 'run> {
    pub host: &'a dyn Host,
    pub observer: &'a mut Observer<Monitor<'run>>,
    pub belongings: &'a mut Belongings,
    /// The changes of the samples that are still to come. An `overlap` can bring one forward.
    ahead: VecDeque<Change>,
}

/// A step that applies samples or deletes them.
pub struct Change {
    name: String,
    /// `None` for a deletion.
    sample: Option<Vec<Manifest>>,
    /// A reference step that creates the same sample afresh.
    pub created_so_in: Option<&'static str>,
}

/// What has become of the requests to delete the samples.
pub enum Deletion {
    /// These are on their way out.
    UnderWay(Vec<Belonging>),
    /// Something could not be deleted.
    Failed,
}

impl Change {
    pub fn apply(name: &str, sample: &[Manifest]) -> Self {
        Self {
            sample: Some(sample.to_vec()),
            ..Self::delete(name)
        }
    }

    pub fn delete(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            sample: None,
            created_so_in: None,
        }
    }

    /// A field that is read only once may rightly have the earlier value or this one.
    fn measure_of_overlap(&self) -> Measure {
        if self.sample.is_none() {
            return Measure::Remains;
        }
        let mut steps = vec![self.name.clone()];
        steps.extend(self.created_so_in.map(String::from));
        Measure::Overlapping(steps)
    }
}

impl<'a, 'run> Player<'a, 'run> {
    pub fn new(
        host: &'a dyn Host,
        observer: &'a mut Observer<Monitor<'run>>,
        belongings: &'a mut Belongings,
    ) -> Self {
        Self {
            host,
            observer,
            belongings,
            ahead: VecDeque::new(),
        }
    }

    pub fn line_up(&mut self, changes: impl IntoIterator<Item = Change>) {
        self.ahead.extend(changes);
    }

    /// Takes the first step that is lined up.
    pub fn next_change(&mut self) -> Result<Next, Error> {
        let Some(change) = self.ahead.pop_front() else {
            return Ok(Next::Stop);
        };
        self.step(&change.name, |player| match &change.sample {
            Some(sample) => player.apply(sample),
            None => player.delete_samples(),
        })
    }

    pub fn step(
        &mut self,
        name: &str,
        act: impl FnOnce(&mut Self) -> Result<Next, Error>,
    ) -> Result<Next, Error> {
        self.step_by(Measure::Reference, name, act)
    }

    /// `act` says `Stop` if it could not be done. The checkpoint then shows why.
    pub fn step_by(
        &mut self,
        measure: Measure,
        name: &str,
        act: impl FnOnce(&mut Self) -> Result<Next, Error>,
    ) -> Result<Next, Error> {
        self.observer.begin_step_by(measure, Step::named(name));
        let later = self.ahead.iter().map(|change| change.name.clone());
        self.observer.surroundings().allow_overlaps(later.collect());
        let acted = act(self)?;
        if acted == Next::GoOn {
            self.observer.note_action();
        }
        let settled = self.observer.settle(name)?;
        if let Some(later) = self.observer.surroundings().overlap() {
            self.overlap(&later)?;
            return Ok(Next::Stop);
        }
        match settled {
            Next::GoOn => Ok(acted),
            Next::Stop => Ok(Next::Stop),
        }
    }

    /// Takes the step `later` while a request of the step before waits. That ends the scenario.
    fn overlap(&mut self, later: &str) -> Result<(), Error> {
        let mut changes = Vec::from(std::mem::take(&mut self.ahead));
        let Some(place) = changes.iter().position(|change| change.name == later) else {
            return Ok(());
        };
        changes.truncate(place + 1);
        let last = &changes[place];
        self.step_by(last.measure_of_overlap(), later, |player| {
            if last.sample.is_none() {
                let deletion = player.begin_deletion(Cascade::Background)?;
                player.observer.surroundings().end_overlap();
                return player.await_deletion(&deletion);
            }
            // The controller is busy, and so may never see the versions in between.
            let mut next = Next::GoOn;
            for sample in changes.iter().flat_map(|change| &change.sample) {
                next = player.apply(sample)?;
            }
            player.observer.surroundings().end_overlap();
            Ok(next)
        })?;
        Ok(())
    }

    pub fn apply(&mut self, sample: &[Manifest]) -> Result<Next, Error> {
        // Otherwise the later steps would test an object that is already done.
        self.host.hold_jobs(HeldJobs::All);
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

    /// Asks the apiserver and its webhooks, in a dry run, whether they would take the manifest.
    pub fn is_allowed(&mut self, manifest: &Manifest) -> Result<bool, Error> {
        let answer = self.write(|belongings| belongings.try_apply(manifest))?;
        match answer {
            Ok(()) => Ok(true),
            Err(error) if refusal_in(&error).is_some_and(|it| it.code().is_some()) => Ok(false),
            Err(error) => Err(error),
        }
    }

    pub fn finish_jobs(&mut self) -> Result<Next, Error> {
        let host = self.host;
        host.hold_jobs(HeldJobs::None);
        let mut have_finished = || Ok(!host.has_unfinished_jobs(self.belongings.client())?);
        self.observer
            .wait_until(WaitingFor::Cluster, &mut have_finished)
    }

    /// Deletes what has been applied, and waits until it is gone.
    pub fn delete_samples(&mut self) -> Result<Next, Error> {
        let deletion = self.begin_deletion(Cascade::Background)?;
        self.await_deletion(&deletion)
    }

    pub fn begin_deletion(&mut self, cascade: Cascade) -> Result<Deletion, Error> {
        self.host.hold_jobs(HeldJobs::Earlier);
        let mut applied = self.belongings.objects().to_vec();
        applied.retain(|each| !NEVER_DELETED.contains(&each.resource.kind.as_str()));
        for each in applied.iter().rev() {
            let object = format!("{} {}", each.resource.kind, each.name);
            if self.delete(&object, &each.path, &each.uid, cascade)? == Next::Stop {
                return Ok(Deletion::Failed);
            }
        }
        Ok(Deletion::UnderWay(applied))
    }

    pub fn has_ended(&mut self, deletion: &Deletion) -> Result<bool, Error> {
        let Deletion::UnderWay(applied) = deletion else {
            return Ok(false);
        };
        for each in applied {
            if !has_gone(self.belongings, each)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn await_deletion(&mut self, deletion: &Deletion) -> Result<Next, Error> {
        let Deletion::UnderWay(applied) = deletion else {
            return Ok(Next::Stop);
        };
        for each in applied {
            let mut is_gone = || has_gone(self.belongings, each);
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
    pub fn child_steps(&mut self) -> BTreeMap<String, ObjectId> {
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
    pub fn delete_child(&mut self, like: &ObjectId) -> Result<Next, Error> {
        let children = self.children();
        let child = children
            .iter()
            .find(|child| child.id.group == like.group && child.id.kind == like.kind);
        match child {
            Some(child) => self.delete_object(child),
            None => Ok(Next::GoOn),
        }
    }

    pub fn delete_object(&mut self, object: &Object) -> Result<Next, Error> {
        let id = &object.id;
        let view = self.observer.surroundings().view();
        let Some(resource) = view.resource(&id.group, &id.resource) else {
            return Ok(Next::GoOn);
        };
        let path = resource.object_path(&id.namespace, &id.name);
        self.delete(&id.to_string(), &path, &object.uid, Cascade::Background)
    }

    /// What the run has made for the samples. Those that belong to one come first.
    ///
    /// What the controller made at its start is its own, such as its key. Most make that again only at a restart.
    pub fn children(&mut self) -> Vec<Object> {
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
                _ if self.belongings.is_sandbox() => {
                    is_owned || creation.is_some_and(|it| !it.is_from_start)
                }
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

    fn delete(
        &mut self,
        object: &str,
        path: &str,
        uid: &str,
        cascade: Cascade,
    ) -> Result<Next, Error> {
        let deleted = self.write(|belongings| {
            belongings::delete(belongings.client(), path, uid, cascade).map_err(|source| {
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
    pub fn write(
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

fn has_gone(belongings: &mut Belongings, belonging: &Belonging) -> Result<bool, Error> {
    match belongings.look_up(belonging) {
        Ok(found) => Ok(found.is_none()),
        Err(error) if is_webhook_down(&error) => Ok(false),
        Err(error) => Err(error.into()),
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

pub fn is_webhook_down(error: &cluster::Error) -> bool {
    error.code() == Some(500) && error.to_string().contains("webhook")
}
