//! Follows the changes to a cluster, and takes snapshots of it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use kubefault_text::resource::{Resource, text_at};
use regex_lite::{Captures, Regex};
use serde_json::Value;

use crate::departures::Departures;
use crate::fields::Fields;
use crate::flatten::flatten;
use crate::history::{Change, Event, History, changed_fields};
use crate::ignore::{Ignore, Ignores};
use crate::object_id::ObjectId;
use crate::observation::{Deleted, END, Object, Owner, Snapshot};
use crate::places::Places;
use crate::scope;
use crate::secrets::{self, Secrets};
use crate::text::{OF_A_DELETED, UUID};
use crate::times::mask_times;

/// An object that is written this often in one step may be what keeps the step from ending.
const BUSY_WRITES: usize = 8;

static UID_OR_ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(r"{UUID}|\b\d+\.\d+\.\d+\.\d+\b")).expect("the pattern is valid")
});

/// What one event did to the state.
#[derive(Debug, PartialEq)]
pub enum StateChange {
    /// The object does not count, or is ignored.
    Nothing,
    /// The object was written, but only its times, counters or ignored fields changed.
    Touched(ObjectId),
    /// The object was made or deleted, or a field that is compared changed.
    Changed(ObjectId),
}

/// The state of a cluster, kept as its difference from the start of the run.
///
/// What is ignored is not waited for, but it is recorded like the rest. So a run is judged the same
/// whether an `--ignore` was given before it or after.
pub struct Ledger {
    ignores: Ignores,
    /// The Unix time at which the run began, in seconds.
    now: u64,
    step: String,
    /// The objects from before the run that nothing has written. They are flattened only if needed.
    untouched: BTreeMap<ObjectId, Value>,
    /// The first fields of the objects from before the run that have been written or deleted.
    initial: BTreeMap<ObjectId, Fields>,
    present: BTreeMap<ObjectId, LedgerEntry>,
    departures: Departures,
    /// Counts the objects that have appeared.
    appeared: usize,
    /// The value of `appeared` when the step began.
    step_began: usize,
    /// How often each object has been written in this step.
    writes: BTreeMap<ObjectId, usize>,
    /// The object that each uid and address was last seen on, and that object's uid.
    holders: BTreeMap<String, (ObjectId, String)>,
    secrets: Secrets,
    places: Places,
    history: History,
}

struct LedgerEntry {
    object: Object,
    /// Its place in the order of appearance. It is zero for an object from before the run.
    rank: usize,
    unfinished: bool,
    ignored: bool,
}

impl Ledger {
    /// Starts from the objects that exist now, in the step [`END`]. `earlier` is the end of the run
    /// that this one continues, and makes the start of that run the start of this one.
    pub fn with_secrets(
        secrets: Secrets,
        ignore: Vec<Ignore>,
        now: u64,
        objects: Vec<(&Resource, Value)>,
        earlier: Option<&Snapshot>,
    ) -> Self {
        let mut ledger = Self {
            ignores: Ignores::from(ignore),
            now,
            step: String::new(),
            untouched: BTreeMap::new(),
            initial: BTreeMap::new(),
            present: BTreeMap::new(),
            departures: Departures::default(),
            appeared: 0,
            step_began: 0,
            writes: BTreeMap::new(),
            holders: BTreeMap::new(),
            secrets,
            places: Places::default(),
            history: History::default(),
        };
        let mut written = BTreeSet::new();
        if let Some(earlier) = earlier {
            ledger.recall(earlier);
            written.extend(earlier.objects.iter().map(|object| &object.id));
        }
        for (resource, object) in objects {
            let id = ObjectId::of(resource, &object);
            // Every revision of a release is listed, so that two that are deployed show.
            if scope::revisions(&id).is_some() || written.contains(&id) {
                ledger.put(resource, &object);
                continue;
            }
            ledger.places.note(&mut ledger.secrets, &id, &object);
            ledger.note_holder(&id, &object);
            if scope::counts(&id, &object) {
                ledger.untouched.insert(id, object);
            }
        }
        ledger.history = History::default();
        ledger.begin_step(END);
        ledger
    }

    /// Has the changes from here on belong to the step of this name.
    pub fn begin_step(&mut self, name: &str) {
        self.step = name.to_owned();
        self.step_began = self.appeared;
        self.writes.clear();
        self.departures.begin_step();
    }

    /// Takes in an object that was added or modified.
    pub fn put(&mut self, resource: &Resource, value: &Value) -> StateChange {
        let id = ObjectId::of(resource, value);
        self.touch(&id);
        self.note_holder(&id, value);
        if !scope::counts(&id, value) {
            return self.retire(id, revision_of(value));
        }
        *self.writes.entry(id.clone()).or_default() += 1;
        let mut entry = self.entry(&id, value);
        let (event, changed) = match self.present.get_mut(&id) {
            Some(known) => {
                // Otherwise a secret that was learned since would look like a change.
                self.secrets.label_fields(&mut known.object.fields);
                self.secrets.label_fields(&mut entry.object.fields);
                entry.rank = known.rank;
                let changed = changed_fields(&known.object.fields, &entry.object.fields);
                (Event::Changed, changed)
            }
            None => {
                self.departures.note_arrival(&entry.object);
                self.appeared += 1;
                entry.rank = self.appeared;
                (Event::Made, entry.object.fields.pooled())
            }
        };
        let mut fields = changed.keys();
        let matters = fields.any(|field| !self.ignores.hide_field(&id, field));
        let effect = if entry.ignored {
            StateChange::Nothing
        } else if matters || event == Event::Made {
            StateChange::Changed(id.clone())
        } else {
            StateChange::Touched(id.clone())
        };
        if event == Event::Made || !changed.is_empty() {
            self.record(&entry.object, revision_of(value), event, changed);
        }
        self.present.insert(id, entry);
        effect
    }

    /// Takes in an object that was deleted.
    pub fn remove(&mut self, resource: &Resource, value: &Value) -> StateChange {
        self.remove_id(ObjectId::of(resource, value), revision_of(value))
    }

    /// Takes in a whole collection, after events of it may have been missed.
    pub fn replace(&mut self, resource: &Resource, values: &[Value]) -> Vec<StateChange> {
        let collection = Object {
            id: ObjectId::of(resource, &Value::Null),
            ..Object::default()
        };
        self.record(&collection, None, Event::Gap, Fields::default());

        let uids = values.iter().map(|each| text_at(each, "/metadata/uid"));
        let listed: BTreeSet<&str> = uids.collect();
        let mut gone = Vec::new();
        for (id, value) in of_collection(&self.untouched, &collection.id) {
            if !listed.contains(text_at(value, "/metadata/uid")) {
                gone.push(id.clone());
            }
        }
        for (id, entry) in of_collection(&self.present, &collection.id) {
            if !listed.contains(entry.object.uid.as_str()) {
                gone.push(id.clone());
            }
        }
        let mut effects = Vec::new();
        for id in gone {
            effects.push(self.remove_id(id, None));
        }
        effects.extend(values.iter().map(|value| self.put(resource, value)));
        effects
    }

    /// Whether an object of this name was there before the run.
    pub fn is_initial(&self, id: &ObjectId) -> bool {
        self.untouched.contains_key(id) || self.initial.contains_key(id)
    }

    /// The objects that the run has made or written, that still exist and are not ignored, in order
    /// of appearance. Their fields may hold secret values.
    pub fn objects(&self) -> Vec<&Object> {
        let entries = self.entries().into_iter().filter(|entry| !entry.ignored);
        entries.map(|entry| &entry.object).collect()
    }

    /// The objects that say that they are not ready, or that the garbage collector has yet to take.
    pub fn unfinished(&self) -> Vec<&Object> {
        let mut objects = Vec::new();
        for entry in self.present.values().filter(|entry| !entry.ignored) {
            let owner = entry.object.owner.as_ref();
            if entry.unfinished || owner.is_some_and(|owner| self.departures.has_uid(&owner.uid)) {
                objects.push(&entry.object);
            }
        }
        objects
    }

    /// Whether something that has been deleted is still there, or has children that are.
    pub fn is_deleting(&self) -> bool {
        self.objects().iter().any(|object| {
            let owner = object.owner.as_ref();
            let is_orphan = owner.is_some_and(|owner| self.departures.has_uid(&owner.uid));
            is_orphan || object.terminating.is_some()
        })
    }

    /// The secrets that it began with, and those that it has seen since.
    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    /// Each change so far. A long history keeps its first and last 2 MiB.
    pub fn history(&self) -> Vec<Change> {
        let mut changes = self.history.changes();
        for change in &mut changes {
            self.secrets.label_fields(&mut change.fields);
        }
        changes
    }

    /// `outside` is what `--observe` printed.
    pub fn snapshot(&self, outside: &str) -> Snapshot {
        let mut snapshot = Snapshot {
            ignored: self.ignores.all().to_vec(),
            ..Snapshot::default()
        };
        let objects: Vec<&Object> = self.entries().iter().map(|entry| &entry.object).collect();
        let past = scope::past_revisions(&objects);
        for object in objects.iter().filter(|object| !past.contains(&object.id)) {
            let exported = self.export(object);
            if exported.initial.as_ref() != Some(&exported.fields) {
                snapshot.objects.push(exported);
            }
        }
        for deleted in self.departures.records() {
            snapshot.deleted.push(Deleted {
                object: self.export(&deleted.object),
                ..*deleted
            });
        }
        // Credentials are found in the whole, since a private key spans many lines.
        let outside = mask_times(outside, self.now);
        for line in self.secrets.with_credentials_labelled(&outside).lines() {
            let mut line = line.trim().to_owned();
            if !line.is_empty() {
                self.secrets.label_in(&mut line);
                snapshot.outside.push(self.export_text(&line));
            }
        }
        for (id, writes) in &self.writes {
            if *writes >= BUSY_WRITES {
                snapshot.busy.push(id.clone());
            }
        }
        snapshot
    }

    fn entries(&self) -> Vec<&LedgerEntry> {
        let mut entries: Vec<&LedgerEntry> = self.present.values().collect();
        entries.sort_by_key(|entry| entry.rank);
        entries
    }

    fn recall(&mut self, earlier: &Snapshot) {
        for object in earlier.every_object() {
            if let Some(fields) = &object.initial {
                self.places.note_labels(&self.secrets, &object.id, fields);
                self.initial.insert(object.id.clone(), fields.clone());
            }
        }
        for deleted in &earlier.deleted {
            let object = &deleted.object;
            let holder = (object.id.clone(), object.uid.clone());
            self.holders.insert(object.uid.clone(), holder);
            self.departures.add(object.clone(), true);
        }
    }

    fn remove_id(&mut self, id: ObjectId, revision: Option<u64>) -> StateChange {
        self.touch(&id);
        let Some(entry) = self.present.remove(&id) else {
            return StateChange::Nothing;
        };
        self.record(&entry.object, revision, Event::Deleted, Fields::default());
        let effect = entry.departure();
        self.departures
            .add(entry.object, entry.rank <= self.step_began);
        effect
    }

    /// Forgets an object that has become history.
    fn retire(&mut self, id: ObjectId, revision: Option<u64>) -> StateChange {
        let Some(entry) = self.present.remove(&id) else {
            return StateChange::Nothing;
        };
        self.record(&entry.object, revision, Event::Retired, Fields::default());
        let effect = entry.departure();
        if self.initial.contains_key(&id) {
            self.departures
                .add(entry.object, entry.rank <= self.step_began);
        }
        effect
    }

    /// Starts to follow an object from before the run.
    fn touch(&mut self, id: &ObjectId) {
        let Some(value) = self.untouched.remove(id) else {
            return;
        };
        let mut entry = self.entry(id, &value);
        entry.unfinished = false;
        self.initial.insert(id.clone(), entry.object.fields.clone());
        self.present.insert(id.clone(), entry);
    }

    fn record(&mut self, object: &Object, revision: Option<u64>, event: Event, fields: Fields) {
        self.history.push(Change {
            revision,
            step: self.step.clone(),
            id: object.id.clone(),
            uid: object.uid.clone(),
            event,
            fields,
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

    fn entry(&mut self, id: &ObjectId, value: &Value) -> LedgerEntry {
        if id.is_core("Secret") {
            self.secrets.add_manifest(value);
        }
        let metadata = &value["metadata"];
        let object = Object {
            id: id.clone(),
            uid: text_at(metadata, "/uid").to_owned(),
            generated: scope::is_generated(&id.name, text_at(metadata, "/generateName")),
            derived: scope::is_derived(value),
            owner: owner_of(metadata),
            terminating: held_by(metadata),
            fields: flatten(id, value, self.now, &mut self.secrets),
            initial: None,
        };
        LedgerEntry {
            object,
            rank: 0,
            unfinished: scope::is_unfinished(id, value),
            ignored: self.ignores.hide_object(id),
        }
    }

    /// Makes the copy of an object that may leave this process.
    fn export(&self, object: &Object) -> Object {
        let mut exported = object.clone();
        exported.initial = self.initial.get(&object.id).cloned();
        self.secrets.label_fields(&mut exported.fields);
        if let Some(initial) = &mut exported.initial {
            self.secrets.label_fields(initial);
        }
        for (field, values) in exported.fields.iter_mut() {
            let initial = exported.initial.as_ref().and_then(|all| all.get(field));
            let is_unchanged = initial == Some(values);
            self.export_values(values, is_unchanged);
        }
        for values in exported.initial.iter_mut().flat_map(|all| all.values_mut()) {
            self.export_values(values, true);
        }
        exported
    }

    fn export_values(&self, values: &mut [String], is_initial: bool) {
        for value in values.iter_mut() {
            // A run that continues this one needs these labels to tell what has changed.
            if !(is_initial && secrets::is_label(value)) {
                *value = self.export_text(value);
            }
        }
        values.sort();
    }

    fn export_text(&self, text: &str) -> String {
        // The address that a Secret held in another run may be another object's in this one.
        let mut named = self.name_holders(&self.secrets.with_addresses_restored(text));
        self.secrets.label_in(&mut named);
        self.places.relabel(&named)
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
            if self.departures.has_uid(uid) {
                return format!("<{what}{OF_A_DELETED}{id}>");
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

impl LedgerEntry {
    /// What it does to the state that this object goes.
    fn departure(&self) -> StateChange {
        if self.ignored {
            return StateChange::Nothing;
        }
        StateChange::Changed(self.object.id.clone())
    }
}

/// The entries of one kind. `first` is that kind's id with no namespace and no name.
fn of_collection<'a, T>(
    all: &'a BTreeMap<ObjectId, T>,
    first: &'a ObjectId,
) -> impl Iterator<Item = (&'a ObjectId, &'a T)> {
    let rest = all.range(first..);
    rest.take_while(|(id, _)| id.group == first.group && id.kind == first.kind)
}

fn revision_of(object: &Value) -> Option<u64> {
    text_at(object, "/metadata/resourceVersion").parse().ok()
}

/// The finalizers of an object that is terminating.
fn held_by(metadata: &Value) -> Option<Vec<String>> {
    metadata["deletionTimestamp"].as_str()?;
    let finalizers = metadata["finalizers"].as_array().into_iter().flatten();
    let names = finalizers.filter_map(Value::as_str);
    Some(names.map(String::from).collect())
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
