//! Each change of a run, in the order in which it was seen.
//!
//! Every kind has a watch of its own, so only the revisions say in which order two kinds were written.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::fields::Fields;
use crate::object_id::ObjectId;

/// A history keeps about this many bytes of its start, and as many of its end.
const KEPT_AT_EACH_END: usize = 2 << 20;

/// About what a change takes in JSON apart from its text, and what a field does.
const CHANGE_OVERHEAD: usize = 160;
const FIELD_OVERHEAD: usize = 8;

/// One thing that happened to an object.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Change {
    /// The object's `resourceVersion`. There is none for a gap, or for a deletion within one.
    pub revision: Option<u64>,
    /// The name of the step in which it was seen.
    pub step: String,
    /// The object. For a gap it has no name, and for omitted changes it is all empty.
    pub id: ObjectId,
    /// The object's uid.
    pub uid: String,
    /// What happened.
    pub event: Event,
    /// The new values of the fields that changed. A field that was removed has no values.
    pub fields: Fields,
}

/// What a [`Change`] did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    /// The object appeared.
    Made,
    /// A field that is compared changed.
    Changed,
    /// The object was deleted.
    Deleted,
    /// It is still there, but no longer counts, as with a Deployment's old ReplicaSet.
    Retired,
    /// The kind was listed again, so changes to it may have been missed. What the list showed follows.
    Gap,
    /// This many changes were left out here, as a history keeps only its first and last 2 MiB.
    Omitted(usize),
}

#[derive(Default)]
pub struct History {
    start: Vec<Change>,
    start_size: usize,
    omitted: usize,
    end: VecDeque<Change>,
    end_size: usize,
}

impl History {
    pub fn push(&mut self, change: Change) {
        let size = change.size();
        let is_start = self.end.is_empty() && self.omitted == 0;
        if is_start && self.start_size + size <= KEPT_AT_EACH_END {
            self.start_size += size;
            self.start.push(change);
            return;
        }
        self.end_size += size;
        self.end.push_back(change);
        while self.end_size > KEPT_AT_EACH_END
            && let Some(oldest) = self.end.pop_front()
        {
            self.end_size -= oldest.size();
            self.omitted += 1;
        }
    }

    pub fn changes(&self) -> Vec<Change> {
        let mut changes = self.start.clone();
        if self.omitted > 0 {
            let step = changes.last().map(|last| last.step.clone());
            changes.push(Change {
                revision: None,
                step: step.unwrap_or_default(),
                id: ObjectId::default(),
                uid: String::new(),
                event: Event::Omitted(self.omitted),
                fields: Fields::default(),
            });
        }
        changes.extend(self.end.iter().cloned());
        changes
    }
}

impl Change {
    fn size(&self) -> usize {
        let id = &self.id;
        let names = [&id.group, &id.kind, &id.resource, &id.namespace, &id.name];
        let mut size = CHANGE_OVERHEAD + self.step.len() + self.uid.len();
        size += names.iter().map(|name| name.len()).sum::<usize>();
        for (field, values) in self.fields.iter() {
            size += FIELD_OVERHEAD + field.path.len();
            size += values.iter().map(|value| value.len() + 3).sum::<usize>();
        }
        size
    }
}

/// The fields of `after` that `before` has otherwise, and with no values those that it has lost.
pub fn changed_fields(before: &Fields, after: &Fields) -> Fields {
    let before = before.pooled();
    let mut changed = after.pooled();
    for (field, values) in before {
        match changed.get(&field) {
            Some(now) if *now == values => changed.remove(&field),
            Some(_) => continue,
            None => changed.insert(field, Vec::new()),
        };
    }
    changed
}
