//! A snapshot in the form in which two runs can be compared: objects grouped by their masked names.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::fields::{Aspect, Field, Fields};
use crate::ignore::Ignores;
use crate::ignored::Ignored;
use crate::names::{Masks, Naming};
use crate::object_id::ObjectId;
use crate::observation::{Checkpoint, Object, Snapshot};
use crate::pairing::Records;
use crate::secrets;
use crate::text::OF_A_DELETED;

/// What a group of objects is known by in every run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct Key {
    pub fate: Fate,
    pub id: ObjectId,
}

/// What the run did to an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Fate {
    Made,
    /// It was there before the run. Only the fields that have changed are compared.
    Changed,
    /// It was there before the run, and is gone.
    Removed,
}

/// The objects that share a key. There are several if their names differ only at random.
#[derive(Clone, Debug, Default)]
pub struct Group {
    /// Their real names.
    pub members: Vec<ObjectId>,
    /// The values of all of them together.
    pub fields: Fields,
    pub records: Records,
    /// The finalizers of each that is terminating.
    pub terminating: Vec<Vec<String>>,
    pub lineage: Lineage,
    /// How many of them were there before this step.
    pub kept: usize,
}

/// How many there are of some objects or lines.
#[derive(Clone, Copy, Debug, Default)]
pub struct Count {
    pub all: usize,
    /// Those that were there before this step.
    pub kept: usize,
}

/// What decides whether a difference in a group is a cause or a consequence.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct Lineage {
    /// The kind and masked name of the owner.
    pub owner: Option<(String, String)>,
    /// Whether Kubernetes' own controllers made it.
    pub derived: bool,
}

/// The state at one checkpoint, without what is ignored.
#[derive(Default)]
pub struct State {
    pub groups: BTreeMap<Key, Group>,
    /// The masked lines of `--observe`.
    pub lines: BTreeMap<String, Count>,
    /// The masked names of what was deleted in this step.
    pub deleted: BTreeSet<ObjectId>,
    /// What was deleted and made again in this step while its owner stayed.
    pub remade: BTreeMap<ObjectId, Group>,
    /// What was still being written, if the writes never stopped.
    pub restless: Option<Vec<ObjectId>>,
}

impl State {
    /// The state at `checkpoint`, which follows those in `earlier`.
    pub fn at(
        checkpoint: &Checkpoint,
        earlier: &[Checkpoint],
        naming: &Naming,
        ignores: &Ignores,
    ) -> Self {
        let snapshot = &checkpoint.snapshot;
        let masks = naming.masks(snapshot);
        let ignored = Ignored::within(snapshot, ignores);
        let origins = secret_origins(checkpoint, earlier, &masks, &ignored);
        let nothing = Snapshot::default();
        let before = earlier.last().map_or(&nothing, |last| &last.snapshot);
        let uids_before: BTreeSet<&str> = before.objects.iter().map(|it| &*it.uid).collect();

        let mut state = Self::default();
        for object in snapshot.objects.iter().filter(|it| !ignored.has(&it.id)) {
            let is_kept = uids_before.contains(object.uid.as_str());
            let group = state.add(object, &masks, ignores, &origins);
            group.kept += usize::from(is_kept);
        }
        state.add_deleted(snapshot, &masks, &ignored);
        state.add_lines(snapshot, before, &masks, ignores);
        state.restless = ignored.restless(checkpoint);
        for group in state.groups.values_mut().chain(state.remade.values_mut()) {
            group.fields.sort();
            group.members.sort();
            group.terminating.sort();
        }
        state
    }

    fn add(
        &mut self,
        object: &Object,
        masks: &Masks,
        ignores: &Ignores,
        origins: &Origins,
    ) -> &mut Group {
        let visible = |fields: &Fields| {
            let mut fields = fields.clone();
            fields.retain(|field, _| !ignores.hide_field(&object.id, field));
            fields
        };
        let recorded = visible(&object.fields);
        let (fate, mut fields) = match &object.initial {
            Some(initial) => (Fate::Changed, changes(&visible(initial), &recorded)),
            None => (Fate::Made, recorded.pooled()),
        };
        if object.id.is_core("Secret") {
            add_origins(&mut fields, origins);
        }
        let group = self.group(fate, masks.id(&object.id));
        group.join(object, masks);
        group.terminating.extend(object.terminating.clone());
        group.records.add(&masks.fields(&recorded));
        for (field, mut values) in masks.fields(&fields) {
            group.fields.entry(field).or_default().append(&mut values);
        }
        group
    }

    fn add_lines(&mut self, now: &Snapshot, before: &Snapshot, masks: &Masks, ignores: &Ignores) {
        let earlier = tally(&before.outside);
        for (line, times) in tally(&now.outside) {
            let masked = masks.name(line);
            if ignores.hide_line(line) || ignores.hide_line(&masked) {
                continue;
            }
            // A line that names an object read differently while the object was there.
            let forms = BTreeSet::from([line.to_owned(), line.replace(OF_A_DELETED, " of ")]);
            let times_before = forms.iter().filter_map(|form| earlier.get(form.as_str()));
            let count = self.lines.entry(masked).or_default();
            count.all += times;
            count.kept += times.min(times_before.sum());
        }
    }

    fn add_deleted(&mut self, snapshot: &Snapshot, masks: &Masks, ignored: &Ignored) {
        let gone = snapshot.deleted.iter();
        let deleted_uids: BTreeSet<&str> = gone.map(|each| &*each.object.uid).collect();
        // A name that exists now, or was deleted later, is accounted for.
        let mut seen: BTreeSet<&ObjectId> = snapshot.objects.iter().map(|it| &it.id).collect();
        for deleted in snapshot.deleted.iter().rev() {
            let object = &deleted.object;
            if ignored.has(&object.id) {
                continue;
            }
            let id = masks.id(&object.id);
            if seen.insert(&object.id) && object.initial.is_some() {
                self.group(Fate::Removed, id.clone()).join(object, masks);
            }
            // Whether a new owner adopts a child before the garbage collector takes it is a race.
            let owner = object.owner.as_ref();
            let lost_owner = owner.is_some_and(|owner| deleted_uids.contains(&*owner.uid));
            if deleted.made_again && !lost_owner {
                let group = self.remade.entry(id.clone()).or_default();
                group.join(object, masks);
            }
            if deleted.in_this_step {
                self.deleted.insert(id);
            }
        }
    }

    fn group(&mut self, fate: Fate, id: ObjectId) -> &mut Group {
        self.groups.entry(Key { fate, id }).or_default()
    }
}

impl Group {
    pub fn count(&self) -> Count {
        Count {
            all: self.members.len(),
            kept: self.kept,
        }
    }

    fn join(&mut self, object: &Object, masks: &Masks) {
        let owner = object.owner.as_ref();
        let lineage = Lineage {
            owner: owner.map(|owner| (owner.kind.clone(), masks.name(&owner.name))),
            derived: object.derived,
        };
        // The least is taken, as the order in which the members came is a race.
        if self.members.is_empty() || lineage < self.lineage {
            self.lineage = lineage;
        }
        self.members.push(object.id.clone());
    }
}

fn tally(lines: &[String]) -> BTreeMap<&str, usize> {
    let mut times = BTreeMap::new();
    for line in lines {
        *times.entry(line.as_str()).or_default() += 1;
    }
    times
}

/// The fields of an object from before the run that have changed.
fn changes(initial: &Fields, now: &Fields) -> Fields {
    let now = now.pooled();
    let mut changed = now.clone();
    for (field, before) in initial.pooled() {
        match now.get(&field) {
            Some(values) if *values == before => {
                changed.remove(&field);
            }
            Some(_) => {}
            // The fields inside it tell what became of it.
            None if field.is_of_collection() && has_fields_inside(&now, &field.path) => {}
            None => changed.add(Field::new(field.path, Aspect::Removal), String::new()),
        }
    }
    changed
}

fn has_fields_inside(fields: &Fields, path: &str) -> bool {
    ['.', '['].iter().any(|separator| {
        let first = Field::new(format!("{path}{separator}"), Aspect::Removal);
        let next = fields.range(&first..).next();
        next.is_some_and(|(field, _)| field.path.starts_with(&first.path))
    })
}

/// Where each secret value was first seen, by its label.
type Origins = BTreeMap<String, String>;

/// A random password cannot be compared between runs, but its history can: whether it was kept from
/// an earlier step, and whether two Secrets share it.
fn secret_origins(
    checkpoint: &Checkpoint,
    earlier: &[Checkpoint],
    masks: &Masks,
    ignored: &Ignored,
) -> Origins {
    let mut origins = Origins::new();
    for each in earlier.iter().chain([checkpoint]) {
        let mut places = BTreeSet::new();
        for object in &each.snapshot.objects {
            if !object.id.is_core("Secret") || ignored.has(&object.id) {
                continue;
            }
            let id = masks.id(&object.id);
            for (field, values) in object.fields.iter().filter(|(field, _)| is_data(field)) {
                for value in values.iter().filter(|value| secrets::is_label(value)) {
                    places.insert((format!("{} of {id}", masks.name(&field.path)), value));
                }
            }
        }
        for (place, value) in places {
            let origin = format!("the value that {place} got in step {:?}", each.step);
            origins.entry(value.clone()).or_insert(origin);
        }
    }
    origins
}

fn add_origins(fields: &mut Fields, origins: &Origins) {
    let mut added = Fields::default();
    for (field, values) in fields.iter().filter(|(field, _)| is_data(field)) {
        if let [value] = values.as_slice()
            && let Some(origin) = origins.get(value)
        {
            added.add(Field::new(&field.path, Aspect::Origin), origin.clone());
        }
    }
    fields.append(&mut added);
}

fn is_data(field: &Field) -> bool {
    field.aspect == Aspect::Value && field.path.starts_with("data.")
}
