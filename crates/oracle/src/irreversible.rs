//! Reads a run's history for what cannot be undone, and so is wrong even if the state ends right.

use std::collections::{BTreeMap, BTreeSet};

use kubefault_text::conventions::RIVAL_MARK;

use crate::difference::Difference;
use crate::fields::{Aspect, Field};
use crate::history::{Change, Event};
use crate::ignore::Ignores;
use crate::names::Naming;
use crate::object_id::ObjectId;
use crate::observation::Observation;
use crate::symptom::Symptom;
use crate::wording;

/// A key of a Secret with one of these in its name holds something that others may have learned.
const PASSWORD_KEYS: [&str; 3] = ["pass", "pwd", "token"];

/// The garbage collector lifts these, so a controller need not have heard of the deletion by then.
const COLLECTORS_FINALIZERS: [&str; 2] = ["foregroundDeletion", "orphan"];

/// Each such event of a run, once for each symptom.
pub fn events(observation: &Observation, naming: &Naming, ignores: &Ignores) -> Vec<Difference> {
    let Some(last) = observation.checkpoints.last() else {
        return Vec::new();
    };
    let masks = naming.masks(&last.snapshot);
    let pattern = |id: &ObjectId| naming.pattern(&masks.id(id));
    let mut changes: Vec<&Change> = observation.history.iter().collect();
    // With changes missing, it cannot be told what came first.
    if changes.iter().any(|change| change.revision.is_none()) {
        return Vec::new();
    }
    changes.sort_by_key(|change| change.revision);

    let mut past = Past::default();
    let mut found: BTreeMap<Symptom, Difference> = BTreeMap::new();
    for change in changes {
        let Change { id, step, .. } = change;
        let mut report = |symptom: Symptom, sentence: String| {
            let difference = Difference::new(symptom.clone(), step, sentence, vec![id.clone()]);
            if !ignores.hide_object(id) {
                found.entry(symptom).or_insert(difference);
            }
        };
        for field in past.replaced_passwords(change) {
            if !ignores.hide_field(id, field) {
                let object = pattern(id);
                let path = naming.path_family(&field.path);
                let sentence = wording::replaced(step, id, &field.path);
                report(Symptom::Replaced { object, path }, sentence);
            }
        }
        if change.event == Event::Deleted && id.is_core("PersistentVolumeClaim") {
            let object = pattern(id);
            report(Symptom::Destroyed { object }, wording::destroyed(step, id));
        }
        if change.event == Event::Made
            && let Some(owner) = past.finalized_owner(change)
            && past.names.contains(&masks.id(id))
        {
            let object = pattern(id);
            report(
                Symptom::Revived { object },
                wording::revived(step, id, owner),
            );
        }
        if past.has_lost_finalizer(change) {
            let object = pattern(id);
            let sentence = wording::lost_finalizer(step, id);
            report(Symptom::LostFinalizer { object }, sentence);
        }
        past.note(change, masks.id(id));
    }
    found.into_values().collect()
}

/// What the changes so far have shown.
#[derive(Default)]
struct Past<'a> {
    /// The masked names of all that has existed.
    names: BTreeSet<ObjectId>,
    /// The uid of each Secret, with each of its passwords that has a value.
    passwords: BTreeSet<(&'a str, &'a Field)>,
    terminating: BTreeSet<&'a str>,
    /// By uid, the finalizers that each object had last.
    finalizers: BTreeMap<&'a str, BTreeSet<&'a str>>,
    /// By uid, what has gone after a finalizer let it. Its controller cannot but know of that,
    /// where one with no finalizer may only be late to hear.
    finalized: BTreeMap<&'a str, &'a ObjectId>,
}

impl<'a> Past<'a> {
    fn replaced_passwords(&self, change: &'a Change) -> Vec<&'a Field> {
        let mut fields = passwords(change);
        fields.retain(|field| self.passwords.contains(&(&*change.uid, *field)));
        fields
    }

    fn finalized_owner(&self, change: &Change) -> Option<&'a ObjectId> {
        let is_owners_uid = |field: &Field| {
            field.path.starts_with("metadata.ownerReferences") && field.path.ends_with(".uid")
        };
        let owners = change
            .fields
            .iter()
            .filter(|(field, _)| is_owners_uid(field));
        let mut uids = owners.flat_map(|(_, uids)| uids);
        uids.find_map(|uid| self.finalized.get(&**uid).copied())
    }

    /// The other client of a `conflict` takes off its own finalizer and touches no other.
    fn has_lost_finalizer(&self, change: &Change) -> bool {
        let (Some(before), Some(after)) = (self.finalizers.get(&*change.uid), finalizers(change))
        else {
            return false;
        };
        let mut others = before.clone();
        others.remove(RIVAL_MARK) && !after.contains(RIVAL_MARK) && after != others
    }

    fn note(&mut self, change: &'a Change, masked: ObjectId) {
        let uid = &*change.uid;
        self.names.insert(masked);
        for field in passwords(change) {
            self.passwords.insert((uid, field));
        }
        if let Some(finalizers) = finalizers(change) {
            self.finalizers.insert(uid, finalizers);
        }
        let deletion = Field::value("metadata.deletionTimestamp");
        let is_own = |name: &&str| !COLLECTORS_FINALIZERS.contains(name);
        // Those that it had before the run are not in the history.
        let held_by = self.finalizers.get(uid);
        let has_own_finalizer = held_by.is_none_or(|names| names.iter().any(is_own));
        if change.fields.contains_key(&deletion) && has_own_finalizer && !change.id.is_built_in() {
            self.terminating.insert(uid);
        }
        if change.event == Event::Deleted && self.terminating.contains(uid) {
            self.finalized.insert(uid, &change.id);
        }
    }
}

/// `None` if the change leaves them as they were.
fn finalizers(change: &Change) -> Option<BTreeSet<&str>> {
    let names = change.fields.get(&Field::value("metadata.finalizers[]"))?;
    Some(names.iter().map(|name| &**name).collect())
}

/// The passwords that a change gives a value to.
fn passwords(change: &Change) -> Vec<&Field> {
    let mut fields = Vec::new();
    if !change.id.is_core("Secret") {
        return fields;
    }
    for (field, values) in change.fields.iter() {
        let key = field.path.strip_prefix("data.").unwrap_or_default();
        let is_password = PASSWORD_KEYS
            .iter()
            .any(|word| key.to_lowercase().contains(word));
        if is_password && field.aspect == Aspect::Value && !values.is_empty() {
            fields.push(field);
        }
    }
    fields
}
