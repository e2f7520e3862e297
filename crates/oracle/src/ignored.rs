//! The objects of one snapshot that `--ignore` leaves out.

use std::collections::{BTreeMap, BTreeSet};

use crate::ignore::Ignores;
use crate::object_id::ObjectId;
use crate::observation::{Checkpoint, Object, Snapshot};

pub struct Ignored<'a> {
    ignores: &'a Ignores,
    /// What Kubernetes' own controllers made from an ignored object, such as the Pods of a Job.
    derived: BTreeSet<&'a ObjectId>,
}

impl<'a> Ignored<'a> {
    pub fn within(snapshot: &'a Snapshot, ignores: &'a Ignores) -> Self {
        let mut children: BTreeMap<&str, Vec<&Object>> = BTreeMap::new();
        let mut parents = Vec::new();
        for object in snapshot.every_object() {
            if ignores.hide_object(&object.id) {
                parents.push(object);
            } else if let Some(owner) = &object.owner
                && object.derived
            {
                children.entry(&owner.uid).or_default().push(object);
            }
        }
        let mut derived = BTreeSet::new();
        while let Some(parent) = parents.pop() {
            for child in children.remove(parent.uid.as_str()).unwrap_or_default() {
                derived.insert(&child.id);
                parents.push(child);
            }
        }
        Self { ignores, derived }
    }

    pub fn has(&self, id: &ObjectId) -> bool {
        self.derived.contains(id) || self.ignores.hide_object(id)
    }

    /// What was still being written, unless the writes that never stopped were to ignored objects.
    pub fn restless(&self, checkpoint: &Checkpoint) -> Option<Vec<ObjectId>> {
        let written = checkpoint.restless.as_ref()?;
        let mut visible: Vec<ObjectId> = written.clone();
        visible.retain(|id| !self.has(id));
        visible.sort();
        visible.dedup();
        // A run that is told to ignore an object does not say that it was written.
        let mut suspects = written.iter().chain(&checkpoint.snapshot.busy);
        if visible.is_empty() && suspects.any(|id| self.has(id)) {
            return None;
        }
        Some(visible)
    }
}
