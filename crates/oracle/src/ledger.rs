//! Follows the changes to a cluster, and takes snapshots of it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use serde_json::Value;

use super::flatten::{flatten, mask_times};
use super::ignore::Ignore;
use super::observation::{Deleted, Fields, Object, ObjectId, Owner, Snapshot};
use super::scope;
use super::secrets::{self, Secrets};
use super::text::UUID;
use crate::cluster::{Resource, name_of, namespace_of, text_at};

/// The apiserver cuts a `generateName` to this length, and adds the rest at random.
const LONGEST_PREFIX: usize = 58;
pub const RANDOM_SUFFIX: usize = 5;

static UID_OR_ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(r"{UUID}|\b\d+\.\d+\.\d+\.\d+\b")).expect("the pattern is valid")
});

/// What one event did to the state.
#[derive(Debug, PartialEq)]
pub enum StateChange {
    /// The object does not count.
    Nothing,
    /// The object was written, but only its times, counters or ignored fields changed.
    Touched(ObjectId),
    Changed(ObjectId),
}

/// The state of a cluster, kept as its difference from the start of the run.
pub struct Ledger {
    ignore: Vec<Ignore>,
    /// The Unix time at which the run began, in seconds.
    now: u64,
    /// The objects from before the run that nothing has written. They are flattened only if needed.
    untouched: BTreeMap<ObjectId, Value>,
    /// The first fields of the objects from before the run that have been written or deleted.
    initial: BTreeMap<ObjectId, Fields>,
    present: BTreeMap<ObjectId, LedgerEntry>,
    deleted: Vec<Departure>,
    /// Counts the objects that have appeared.
    appeared: usize,
    /// The value of `appeared` when the step began.
    step_began: usize,
    /// The object that each uid and address was last seen on, and that object's uid.
    holders: BTreeMap<String, (ObjectId, String)>,
    secrets: Secrets,
}

struct LedgerEntry {
    object: Object,
    /// Its place in the order of appearance. It is zero for an object from before the run.
    rank: usize,
    unfinished: bool,
}

struct Departure {
    record: Deleted,
    /// Whether the object was there when the step in which it was deleted began.
    predates_step: bool,
}

impl Ledger {
    /// Starts from the objects that exist now. `earlier` is the end of the run that this one
    /// continues, and makes the start of that run the start of this one.
    pub fn new(
        ignore: Vec<Ignore>,
        now: u64,
        objects: Vec<(&Resource, Value)>,
        earlier: Option<&Snapshot>,
    ) -> Self {
        let mut ledger = Self {
            ignore,
            now,
            untouched: BTreeMap::new(),
            initial: BTreeMap::new(),
            present: BTreeMap::new(),
            deleted: Vec::new(),
            appeared: 0,
            step_began: 0,
            holders: BTreeMap::new(),
            secrets: Secrets::default(),
        };
        if let Some(earlier) = earlier {
            ledger.recall(earlier);
        }
        let written = earlier.map_or(&[][..], |earlier| &earlier.objects);
        for (resource, object) in objects {
            let id = identify(resource, &object);
            // Every revision of a helm release is listed, so that two that are deployed show.
            if scope::is_helm_release(&id) || written.iter().any(|each| each.id == id) {
                ledger.put(resource, &object);
                continue;
            }
            ledger.secrets.note_initial(&id, &object);
            ledger.note_holder(&id, &object);
            if ledger.counts(&id, &object) {
                ledger.untouched.insert(id, object);
            }
        }
        ledger.begin_step();
        ledger
    }

    pub fn begin_step(&mut self) {
        self.step_began = self.appeared;
        for departure in &mut self.deleted {
            departure.record.in_this_step = false;
            departure.record.made_again = false;
        }
    }

    /// Takes in an object that was added or modified.
    pub fn put(&mut self, resource: &Resource, value: &Value) -> StateChange {
        let id = identify(resource, value);
        self.touch(&id);
        self.secrets.note(&id, value);
        self.note_holder(&id, value);
        if !self.counts(&id, value) {
            return self.retire(id);
        }
        let object = self.describe(&id, value);
        let (rank, changed) = match self.present.get(&id) {
            Some(known) => (known.rank, known.object.fields != object.fields),
            None => (self.note_arrival(&object), true),
        };
        let entry = LedgerEntry {
            object,
            rank,
            unfinished: scope::is_unfinished(&id, value),
        };
        self.present.insert(id.clone(), entry);
        if changed {
            return StateChange::Changed(id);
        }
        StateChange::Touched(id)
    }

    /// Takes in an object that was deleted.
    pub fn remove(&mut self, resource: &Resource, value: &Value) -> StateChange {
        self.remove_id(identify(resource, value))
    }

    /// Takes in a whole collection, after events of it may have been missed.
    pub fn replace(&mut self, resource: &Resource, values: &[Value]) -> Vec<StateChange> {
        let listed: BTreeSet<&str> = values
            .iter()
            .map(|each| text_at(each, "/metadata/uid"))
            .collect();
        let untouched = self
            .untouched
            .iter()
            .map(|(id, each)| (id, text_at(each, "/metadata/uid")));
        let present = self
            .present
            .iter()
            .map(|(id, each)| (id, each.object.uid.as_str()));
        let mut gone = Vec::new();
        for (id, uid) in untouched.chain(present) {
            if id.group == resource.group && id.kind == resource.kind && !listed.contains(uid) {
                gone.push(id.clone());
            }
        }
        let mut effects: Vec<StateChange> = gone.into_iter().map(|id| self.remove_id(id)).collect();
        effects.extend(values.iter().map(|value| self.put(resource, value)));
        effects
    }

    /// Whether an object of this name was there before the run.
    pub fn is_initial(&self, id: &ObjectId) -> bool {
        self.untouched.contains_key(id) || self.initial.contains_key(id)
    }

    /// The objects that the run has made or written and that still exist, in order of appearance.
    pub fn objects(&self) -> Vec<&Object> {
        let mut entries: Vec<&LedgerEntry> = self.present.values().collect();
        entries.sort_by_key(|entry| entry.rank);
        entries.into_iter().map(|entry| &entry.object).collect()
    }

    /// The objects that say that they are not ready, or that the garbage collector has yet to take.
    pub fn unfinished(&self) -> Vec<&Object> {
        let mut objects = Vec::new();
        for entry in self.present.values() {
            let owner = entry.object.owner.as_ref();
            if entry.unfinished || owner.is_some_and(|owner| self.is_deleted(&owner.uid)) {
                objects.push(&entry.object);
            }
        }
        objects
    }

    /// `outside` is what `--observe` printed.
    pub fn snapshot(&self, outside: &str) -> Snapshot {
        let mut snapshot = Snapshot::default();
        let objects = self.objects();
        for object in &objects {
            let is_unchanged = self.initial.get(&object.id) == Some(&object.fields);
            if !is_unchanged && !scope::is_helm_history(object, &objects) {
                snapshot.objects.push(self.export(object));
            }
        }
        for departure in &self.deleted {
            let mut record = departure.record.clone();
            record.object = self.export(&record.object);
            snapshot.deleted.push(record);
        }
        // The whole is redacted at once, since a key spans many lines.
        let outside = self.secrets.redact(outside);
        for line in outside.lines().map(str::trim) {
            if !line.is_empty() {
                let line = self.name_holders(&mask_times(line, self.now));
                snapshot.outside.push(line);
            }
        }
        snapshot
    }

    fn recall(&mut self, earlier: &Snapshot) {
        let gone = earlier.deleted.iter().map(|deleted| &deleted.object);
        for object in earlier.objects.iter().chain(gone) {
            if let Some(fields) = &object.initial {
                self.secrets.note_initial_labels(&object.id, fields);
                self.initial.insert(object.id.clone(), fields.clone());
            }
        }
        for deleted in &earlier.deleted {
            let object = &deleted.object;
            let holder = (object.id.clone(), object.uid.clone());
            self.holders.insert(object.uid.clone(), holder);
            self.deleted.push(Departure {
                record: deleted.clone(),
                predates_step: true,
            });
        }
    }

    fn counts(&self, id: &ObjectId, object: &Value) -> bool {
        scope::counts(id, object) && !self.ignore.iter().any(|each| each.hides_object(id))
    }

    fn remove_id(&mut self, id: ObjectId) -> StateChange {
        self.touch(&id);
        let Some(entry) = self.present.remove(&id) else {
            return StateChange::Nothing;
        };
        self.note_departure(entry);
        StateChange::Changed(id)
    }

    /// Starts to follow an object from before the run.
    fn touch(&mut self, id: &ObjectId) {
        let Some(value) = self.untouched.remove(id) else {
            return;
        };
        let entry = LedgerEntry {
            object: self.describe(id, &value),
            rank: 0,
            unfinished: false,
        };
        self.initial.insert(id.clone(), entry.object.fields.clone());
        self.present.insert(id.clone(), entry);
    }

    /// Forgets an object that has become history.
    fn retire(&mut self, id: ObjectId) -> StateChange {
        let Some(entry) = self.present.remove(&id) else {
            return StateChange::Nothing;
        };
        if self.initial.contains_key(&id) {
            self.note_departure(entry);
        }
        StateChange::Changed(id)
    }

    /// Returns the new object's rank.
    fn note_arrival(&mut self, object: &Object) -> usize {
        for departure in &mut self.deleted {
            if departure.is_replaced_by(object) {
                departure.record.made_again = true;
            }
        }
        self.appeared += 1;
        self.appeared
    }

    fn note_departure(&mut self, entry: LedgerEntry) {
        let mut object = entry.object;
        object.fields.clear();
        self.deleted.push(Departure {
            record: Deleted {
                object,
                in_this_step: true,
                made_again: false,
            },
            predates_step: entry.rank <= self.step_began,
        });
    }

    fn note_holder(&mut self, id: &ObjectId, object: &Value) {
        let uid = text_at(object, "/metadata/uid");
        let holder = (id.clone(), uid.to_owned());
        if let Some(address) = scope::address(id, object) {
            self.holders.insert(address.to_owned(), holder.clone());
        }
        self.holders.insert(uid.to_owned(), holder);
    }

    fn is_deleted(&self, uid: &str) -> bool {
        self.deleted
            .iter()
            .any(|each| each.record.object.uid == uid)
    }

    fn describe(&self, id: &ObjectId, value: &Value) -> Object {
        let metadata = &value["metadata"];
        let mut fields = flatten(id, value, self.now);
        fields.retain(|path, _| !self.ignore.iter().any(|each| each.hides_field(id, path)));
        let mut terminating = None;
        if metadata["deletionTimestamp"].is_string() {
            let finalizers = metadata["finalizers"].as_array().into_iter().flatten();
            terminating = Some(
                finalizers
                    .filter_map(Value::as_str)
                    .map(String::from)
                    .collect(),
            );
        }
        Object {
            id: id.clone(),
            uid: text_at(metadata, "/uid").to_owned(),
            generated: is_generated(&id.name, text_at(metadata, "/generateName")),
            derived: scope::is_derived(value),
            owner: owner_of(metadata),
            terminating,
            fields,
            initial: None,
        }
    }

    /// Makes the copy of an object that may leave this process.
    fn export(&self, object: &Object) -> Object {
        let mut exported = object.clone();
        exported.initial = self.initial.get(&object.id).cloned();
        for (path, values) in &mut exported.fields {
            let initial = exported.initial.as_ref().and_then(|all| all.get(path));
            let is_unchanged = initial == Some(values);
            self.export_values(values, is_unchanged);
        }
        for values in exported.initial.iter_mut().flat_map(Fields::values_mut) {
            self.export_values(values, true);
        }
        exported
    }

    fn export_values(&self, values: &mut [String], is_initial: bool) {
        for value in values {
            // A run that continues this one needs these digests to tell what has changed.
            if is_initial && secrets::is_label(value) {
                continue;
            }
            *value = self.name_holders(&self.secrets.redact(value));
        }
    }

    /// Replaces each uid and address with whose it is, so that one that points nowhere shows.
    fn name_holders(&self, text: &str) -> String {
        if text.matches('-').count() < 4 && text.matches('.').count() < 3 {
            return text.to_owned();
        }
        let named = UID_OR_ADDRESS.replace_all(text, |found: &Captures| {
            let Some((id, uid)) = self.holders.get(&found[0]) else {
                return found[0].to_owned();
            };
            let what = if *uid == found[0] { "uid" } else { "address" };
            if self.is_deleted(uid) {
                return format!("<{what} of a deleted {id}>");
            }
            // An object from before the run may have another random name in each sandbox.
            if self.is_initial(id) {
                return format!("<{what} of a {}>", id.kind);
            }
            format!("<{what} of {id}>")
        });
        named.into_owned()
    }
}

impl Departure {
    fn is_replaced_by(&self, new: &Object) -> bool {
        let old = &self.record.object;
        let is_alike = old.id.kind == new.id.kind && old.id.namespace == new.id.namespace;
        if !self.record.in_this_step || !is_alike || old.uid == new.uid {
            return false;
        }
        if old.id.name == new.id.name {
            return true;
        }
        // A controller that makes one Pod too many and deletes it has replaced nothing.
        let prefix = |name: &str| name[..name.len() - RANDOM_SUFFIX].to_owned();
        self.predates_step
            && old.generated
            && new.generated
            && prefix(&old.id.name) == prefix(&new.id.name)
    }
}

fn identify(resource: &Resource, object: &Value) -> ObjectId {
    ObjectId {
        group: resource.group.clone(),
        kind: resource.kind.clone(),
        resource: resource.plural.clone(),
        namespace: namespace_of(object).to_owned(),
        name: name_of(object).to_owned(),
    }
}

/// A StatefulSet's Pod has a `generateName` too, though its name is not random.
fn is_generated(name: &str, prefix: &str) -> bool {
    let length = prefix.len().min(LONGEST_PREFIX);
    length > 0 && name.is_ascii() && name.len() == length + RANDOM_SUFFIX
}

/// The controlling owner, or else the first.
fn owner_of(metadata: &Value) -> Option<Owner> {
    let owners = metadata["ownerReferences"].as_array()?;
    let controller = owners.iter().find(|owner| owner["controller"] == true);
    let owner = controller.or(owners.first())?;
    Some(Owner {
        kind: text_at(owner, "/kind").to_owned(),
        name: text_at(owner, "/name").to_owned(),
        uid: text_at(owner, "/uid").to_owned(),
    })
}
