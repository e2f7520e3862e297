//! A snapshot in the form in which two runs can be compared: objects grouped by their masked names.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::ignore::Ignore;
use super::names::{Masks, Naming};
use super::observation::{Checkpoint, Fields, Object, ObjectId, Snapshot};
use super::secrets;

/// Ends the path of the field that says where a Secret's value was first seen.
pub const ORIGIN: &str = " (origin)";

/// The value of a field that an object from before the run has lost.
const REMOVED: &str = "<removed>";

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
    /// It is no object, but a line of `--observe`, which is held in the id's name.
    Outside,
}

/// The objects that share a key. There are several if their names differ only at random.
#[derive(Clone, Debug, Default)]
pub struct Group {
    /// Their real names.
    pub members: Vec<ObjectId>,
    /// The values of all of them together.
    pub fields: Fields,
    /// The finalizers of each that is terminating.
    pub terminating: Vec<Vec<String>>,
    pub lineage: Lineage,
    /// How many lines of `--observe` are known by their ids to be from before this step.
    pub kept: usize,
}

/// What decides whether a difference in a group is a cause or a consequence.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Lineage {
    /// The kind and masked name of the owner.
    pub owner: Option<(String, String)>,
    /// Whether Kubernetes' own controllers made it.
    pub derived: bool,
    /// Its place in the order of appearance.
    pub rank: usize,
}

/// The state at one checkpoint.
#[derive(Default)]
pub struct State {
    pub groups: BTreeMap<Key, Group>,
    /// The masked names of what was deleted in this step.
    pub deleted: BTreeSet<ObjectId>,
    /// What was deleted and made again in this step while its owner stayed.
    pub remade: BTreeMap<ObjectId, Group>,
}

impl State {
    /// The state at `checkpoint`, which follows those in `earlier`.
    pub fn at(
        checkpoint: &Checkpoint,
        earlier: &[Checkpoint],
        naming: &Naming,
        ignore: &[Ignore],
    ) -> Self {
        let snapshot = &checkpoint.snapshot;
        let masks = naming.masks(snapshot);
        let origins = secret_origins(checkpoint, earlier, &masks);
        let mut state = Self::default();
        for (rank, object) in snapshot.objects.iter().enumerate() {
            if ignore.iter().any(|each| each.hides_object(&object.id)) {
                continue;
            }
            let mut fields = changed_fields(object);
            if object.id.is_core("Secret") {
                add_origins(&mut fields, &origins);
            }
            fields.retain(|path, _| !ignore.iter().any(|each| each.hides_field(&object.id, path)));
            state.add(object, rank, fields, &masks);
        }
        state.add_deleted(snapshot, &masks, ignore);
        let lines_before = earlier.last().map(|last| &last.snapshot.outside[..]);
        for line in &snapshot.outside {
            state.add_line(line, lines_before.unwrap_or_default(), &masks);
        }
        for group in state.groups.values_mut() {
            for values in group.fields.values_mut() {
                values.sort();
            }
        }
        state
    }

    fn group(&mut self, fate: Fate, id: ObjectId) -> &mut Group {
        self.groups.entry(Key { fate, id }).or_default()
    }

    fn add(&mut self, object: &Object, rank: usize, fields: Fields, masks: &Masks) {
        let fate = match object.initial {
            Some(_) => Fate::Changed,
            None => Fate::Made,
        };
        let group = self.group(fate, masks.id(&object.id));
        group.join(object, rank, masks);
        group.terminating.extend(object.terminating.clone());
        for (path, values) in fields {
            let all = group.fields.entry(masks.name(&path)).or_default();
            all.extend(values.iter().map(|value| masks.value(value)));
        }
    }

    fn add_line(&mut self, line: &String, lines_before: &[String], masks: &Masks) {
        let id = ObjectId {
            name: masks.name(line),
            ..ObjectId::default()
        };
        let has_random_id = id.name != *line;
        let group = self.group(Fate::Outside, id.clone());
        group.members.push(id);
        if has_random_id && lines_before.contains(line) {
            group.kept += 1;
        }
    }

    fn add_deleted(&mut self, snapshot: &Snapshot, masks: &Masks, ignore: &[Ignore]) {
        let is_deleted = |uid: &str| snapshot.deleted.iter().any(|each| each.object.uid == uid);
        // The last deletion of a name decides whether it is still gone.
        let mut seen = BTreeSet::new();
        for deleted in snapshot.deleted.iter().rev() {
            let object = &deleted.object;
            if ignore.iter().any(|each| each.hides_object(&object.id)) {
                continue;
            }
            let id = masks.id(&object.id);
            let is_last = seen.insert(&object.id);
            let is_back = snapshot.objects.iter().any(|each| each.id == object.id);
            if object.initial.is_some() && is_last && !is_back {
                self.group(Fate::Removed, id.clone()).join(object, 0, masks);
            }
            // Whether a new owner adopts a child before the garbage collector takes it is a race.
            let lost_owner = object
                .owner
                .as_ref()
                .is_some_and(|owner| is_deleted(&owner.uid));
            if deleted.made_again && !lost_owner {
                self.remade
                    .entry(id.clone())
                    .or_default()
                    .join(object, 0, masks);
            }
            if deleted.in_this_step {
                self.deleted.insert(id);
            }
        }
    }
}

impl Group {
    fn join(&mut self, object: &Object, rank: usize, masks: &Masks) {
        self.members.push(object.id.clone());
        let owner = object.owner.as_ref();
        self.lineage = Lineage {
            owner: owner.map(|owner| (owner.kind.clone(), masks.name(&owner.name))),
            derived: object.derived,
            rank,
        };
    }
}

/// All the fields of an object that the run made, and the changed ones of any other.
fn changed_fields(object: &Object) -> Fields {
    let mut fields = object.fields.clone();
    for (path, before) in object.initial.iter().flatten() {
        match fields.get(path) {
            Some(now) if now == before => fields.remove(path),
            Some(_) => continue,
            None => fields.insert(path.clone(), vec![REMOVED.to_owned()]),
        };
    }
    fields
}

/// Says for each secret value where it was first seen.
///
/// A random password cannot be compared between runs, but its history can: whether it was kept from
/// an earlier step, and whether two Secrets share it.
fn secret_origins(
    checkpoint: &Checkpoint,
    earlier: &[Checkpoint],
    masks: &Masks,
) -> BTreeMap<String, String> {
    let mut origins = BTreeMap::new();
    for each in earlier.iter().chain([checkpoint]) {
        let mut places = BTreeSet::new();
        for object in each
            .snapshot
            .objects
            .iter()
            .filter(|object| object.id.is_core("Secret"))
        {
            let id = masks.id(&object.id);
            for (path, values) in &object.fields {
                for value in values.iter().filter(|value| secrets::is_label(value)) {
                    places.insert((format!("{path} of {id}"), value));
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

fn add_origins(fields: &mut Fields, origins: &BTreeMap<String, String>) {
    let mut added = Fields::new();
    for (path, values) in fields.iter() {
        if let [value] = values.as_slice()
            && let Some(origin) = origins.get(value)
        {
            added.insert(format!("{path}{ORIGIN}"), vec![origin.clone()]);
        }
    }
    fields.append(&mut added);
}
