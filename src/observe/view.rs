//! A live view of every collection in a cluster: one list at the start, and then only watches.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use serde_json::Value;

use super::always::Invariants;
use super::error::Error;
use super::guide::Guide;
use super::host::Host;
use super::spec::ObserveSpec;
use crate::cluster::{self, Client, List, Resource, WatchHandle, WatchUpdate, is_true, text_at};
use crate::oracle::{Breach, Ledger, StateChange, is_state};

/// How long to wait before listing a collection whose watch has failed, and for how long to try.
const RELIST_PAUSE: Duration = Duration::from_millis(200);
const RELIST_LIMIT: Duration = Duration::from_secs(30);

/// The most events that one call takes in, so that a storm of writes cannot keep it from returning.
const BATCH: usize = 500;

pub struct View {
    pub ledger: Ledger,
    invariants: Invariants,
    client: Client,
    collections: BTreeMap<Name, Collection>,
    /// By uid.
    first_versions: BTreeMap<String, String>,
    sender: Sender<Delivery>,
    deliveries: Receiver<Delivery>,
}

/// A collection's group and plural.
type Name = (String, String);
type Delivery = (Name, Result<WatchUpdate, cluster::Error>);

struct Collection {
    resource: Resource,
    link: WatchState,
}

enum WatchState {
    Watching { _watch: WatchHandle },
    Broken { since: Instant, retry_at: Instant },
}

impl View {
    pub fn open(
        host: &dyn Host,
        client: Client,
        spec: &ObserveSpec,
        guide: &Guide,
    ) -> Result<Self, Error> {
        let mut resources = client.discover()?;
        resources.retain(|each| is_state(&each.group, &each.plural) && each.allows("watch"));
        let mut lists = Vec::from_iter(resources.iter().zip(client.list_all(&resources)));
        // The definitions come first, since they say which kinds are custom ones.
        lists.sort_by_key(|(resource, _)| !is_definitions(resource));
        let mut objects = Vec::new();
        let mut versions = Vec::new();
        let mut definitions: Vec<Resource> = Vec::new();
        for (resource, listed) in lists {
            let is_same = |defined: &&Resource| name_of(defined) == name_of(resource);
            let stored = definitions.iter().find(is_same).cloned();
            let list = match listed {
                Ok(list) => list,
                // It may need the controller's own conversion webhook, so it is listed later.
                Err(_) if stored.is_some() => continue,
                Err(error) => match list_again(host, &client, resource, error)? {
                    Some(list) => list,
                    None => continue,
                },
            };
            if is_definitions(resource) {
                definitions = list.items.iter().filter_map(defined_by).collect();
            }
            versions.push((stored.unwrap_or(resource.clone()), list.resource_version));
            objects.extend(list.items.into_iter().map(|item| (resource, item)));
        }

        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let earlier = guide
            .continues
            .as_ref()
            .and_then(|run| run.checkpoints.last());
        let earlier = earlier.map(|checkpoint| &checkpoint.snapshot);
        let secrets = guide.secrets.clone();
        let (sender, deliveries) = mpsc::channel();
        let mut invariants = Invariants::new(&spec.always);
        for (resource, object) in &objects {
            invariants.begin_with(resource, object);
        }
        let ignore = spec.ignore.clone();
        let mut view = Self {
            invariants,
            ledger: Ledger::with_secrets(secrets, ignore, now.as_secs(), objects, earlier),
            client,
            collections: BTreeMap::new(),
            first_versions: BTreeMap::new(),
            sender,
            deliveries,
        };
        for (resource, version) in versions {
            view.watch(&resource, &version);
        }
        for resource in definitions {
            view.follow_new(resource);
        }
        Ok(view)
    }

    /// What has stopped holding since the last call. By the first, every kind must be served.
    pub fn take_breaches(&mut self) -> Result<Vec<Breach>, Error> {
        let collections = self.collections.values();
        let kinds = Vec::from_iter(collections.map(|it| it.resource.kind.as_str()));
        self.invariants.require_kinds(&kinds)?;
        Ok(self.invariants.take_breaches())
    }

    /// The version that an object began with, if it was seen to appear.
    pub fn first_version(&self, uid: &str) -> Option<&String> {
        self.first_versions.get(uid)
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    /// Whether every collection is being watched, so that no change can be unseen for long.
    pub fn is_whole(&self) -> bool {
        let mut links = self.collections.values().map(|collection| &collection.link);
        links.all(|link| matches!(link, WatchState::Watching { .. }))
    }

    /// The collection of a group and plural.
    pub fn resource(&self, group: &str, plural: &str) -> Option<&Resource> {
        let collection = self
            .collections
            .get(&(group.to_owned(), plural.to_owned()))?;
        Some(&collection.resource)
    }

    /// Takes in what has happened, waiting up to `timeout` if nothing has.
    pub fn update(&mut self, timeout: Duration) -> Result<Vec<StateChange>, Error> {
        let mut batch = Vec::from_iter(self.deliveries.recv_timeout(timeout));
        batch.extend(self.deliveries.try_iter().take(BATCH));
        let mut effects = Vec::new();
        for (name, event) in batch {
            effects.push(self.apply(&name, event));
        }
        effects.extend(self.mend()?);
        effects.retain(|effect| *effect != StateChange::Nothing);
        Ok(effects)
    }

    fn apply(&mut self, name: &Name, event: Result<WatchUpdate, cluster::Error>) -> StateChange {
        let Some(collection) = self.collections.get_mut(name) else {
            return StateChange::Nothing;
        };
        if let Ok(WatchUpdate::Added(object)) = &event {
            let uid = text_at(object, "/metadata/uid");
            let version = text_at(object, "/metadata/resourceVersion");
            self.first_versions.insert(uid.into(), version.into());
        }
        match event {
            Ok(WatchUpdate::Added(object) | WatchUpdate::Modified(object)) => {
                self.invariants.put(&collection.resource, &object);
                let effect = self.ledger.put(&collection.resource, &object);
                if is_definitions(&collection.resource)
                    && let Some(resource) = defined_by(&object)
                {
                    self.follow_new(resource);
                }
                effect
            }
            Ok(WatchUpdate::Deleted(object)) => {
                self.invariants.remove(&collection.resource, &object);
                self.ledger.remove(&collection.resource, &object)
            }
            Err(error) => {
                tracing::debug!("the watch of {} ended: {error}", collection.resource.plural);
                collection.link = WatchState::broken_now();
                StateChange::Nothing
            }
        }
    }

    /// Has a collection listed at the next update, unless it is followed already.
    fn follow_new(&mut self, resource: Resource) {
        let link = WatchState::broken_now();
        self.collections
            .entry(name_of(&resource))
            .or_insert(Collection { resource, link });
    }

    /// Lists the collections that have no watch, and watches them again.
    fn mend(&mut self) -> Result<Vec<StateChange>, Error> {
        let mut due = Vec::new();
        for collection in self.collections.values() {
            if let WatchState::Broken { since, retry_at } = collection.link
                && retry_at <= Instant::now()
            {
                due.push((collection.resource.clone(), since));
            }
        }
        let mut effects = Vec::new();
        for (resource, since) in due {
            match self.client.list(&resource) {
                Ok(list) => {
                    self.invariants
                        .replace(&resource, &list.items, &list.resource_version);
                    effects.extend(self.ledger.replace(&resource, &list.items));
                    self.watch(&resource, &list.resource_version);
                    if is_definitions(&resource) {
                        for defined in list.items.iter().filter_map(defined_by) {
                            self.follow_new(defined);
                        }
                    }
                }
                Err(error) if self.is_lost(&resource, &error)? => {
                    effects.extend(self.ledger.replace(&resource, &[]));
                    self.collections.remove(&name_of(&resource));
                }
                Err(error) if since.elapsed() > RELIST_LIMIT => {
                    return Err(cannot_list(&resource, error));
                }
                Err(_) => {
                    let retry_at = Instant::now() + RELIST_PAUSE;
                    let link = WatchState::Broken { since, retry_at };
                    self.collections
                        .insert(name_of(&resource), Collection { resource, link });
                }
            }
        }
        Ok(effects)
    }

    /// Whether a collection is forbidden or gone for good. A new one too is not found for a moment.
    fn is_lost(&self, resource: &Resource, error: &cluster::Error) -> Result<bool, Error> {
        if error.code() != Some(404) {
            return Ok(matches!(error.code(), Some(403 | 405)));
        }
        let path = format!(
            "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{}.{}",
            resource.plural, resource.group
        );
        let definition = self.client.find(&path)?;
        let served = definition.as_ref().and_then(defined_by);
        Ok(served.is_none_or(|served| served.version != resource.version))
    }

    fn watch(&mut self, resource: &Resource, version: &str) {
        let sender = self.sender.clone();
        let name = name_of(resource);
        let deliver = move |event| _ = sender.send((name.clone(), event));
        let collection = Collection {
            resource: resource.clone(),
            link: WatchState::Watching {
                _watch: self.client.watch(resource, version, deliver),
            },
        };
        self.collections.insert(name_of(resource), collection);
    }
}

impl WatchState {
    fn broken_now() -> Self {
        Self::Broken {
            since: Instant::now(),
            retry_at: Instant::now(),
        }
    }
}

/// Goes on trying a first list that has failed. There is none for a kind that is forbidden or gone.
fn list_again(
    host: &dyn Host,
    client: &Client,
    resource: &Resource,
    mut error: cluster::Error,
) -> Result<Option<List>, Error> {
    let deadline = Instant::now() + RELIST_LIMIT;
    loop {
        if matches!(error.code(), Some(403..=405)) {
            tracing::debug!("cannot list {}: {error}", resource.plural);
            return Ok(None);
        }
        if Instant::now() > deadline {
            return Err(cannot_list(resource, error));
        }
        if host.must_stop() {
            return Err(Error::Interrupted);
        }
        thread::sleep(RELIST_PAUSE);
        match client.list(resource) {
            Ok(list) => return Ok(Some(list)),
            Err(again) => error = again,
        }
    }
}

fn cannot_list(resource: &Resource, source: cluster::Error) -> Error {
    let plural = resource.plural.clone();
    Error::List { plural, source }
}

fn name_of(resource: &Resource) -> Name {
    (resource.group.clone(), resource.plural.clone())
}

fn is_definitions(resource: &Resource) -> bool {
    resource.group == "apiextensions.k8s.io"
}

/// The collection that an established CRD serves. It is read in the version that is stored, as any
/// other may need a conversion webhook, which is down whenever the controller is.
fn defined_by(definition: &Value) -> Option<Resource> {
    let spec = &definition["spec"];
    let group = text_at(spec, "/group");
    let plural = text_at(spec, "/names/plural");
    if !is_true(definition, "Established") || !is_state(group, plural) {
        return None;
    }
    let served = spec["versions"]
        .as_array()?
        .iter()
        .filter(|each| each["served"] == true);
    let version = served.max_by_key(|each| each["storage"] == true)?;
    Some(Resource::known(
        &format!("{group}/{}", text_at(version, "/name")),
        text_at(spec, "/names/kind"),
        plural,
        spec["scope"] == "Namespaced",
    ))
}
