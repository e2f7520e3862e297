//! The objects that a run has deleted, and whether others took their places.

use std::collections::{BTreeMap, BTreeSet};

use crate::object_id::ObjectId;
use crate::observation::{Deleted, Object};
use crate::scope::RANDOM_SUFFIX;

#[derive(Default)]
pub struct Departures {
    records: Vec<Deleted>,
    uids: BTreeSet<String>,
    /// The index of the first record of this step.
    step_began: usize,
    /// The records of this step that nothing has replaced, by what would replace them.
    vacancies: BTreeMap<Vacancy, Vec<usize>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Vacancy {
    Name(ObjectId),
    /// The id's name is a `generateName`.
    Prefix(ObjectId),
}

impl Departures {
    pub fn records(&self) -> &[Deleted] {
        &self.records
    }

    pub fn has_uid(&self, uid: &str) -> bool {
        self.uids.contains(uid)
    }

    pub fn begin_step(&mut self) {
        for record in &mut self.records[self.step_began..] {
            record.in_this_step = false;
            record.made_again = false;
        }
        self.step_began = self.records.len();
        self.vacancies.clear();
    }

    /// `predates_step` is whether the object was there when this step began.
    pub fn add(&mut self, mut object: Object, predates_step: bool) {
        object.fields.clear();
        // A controller that makes one Pod too many and deletes it has replaced nothing.
        let by_prefix = predates_step.then(|| prefix(&object)).flatten();
        for vacancy in by_prefix.into_iter().chain([name(&object)]) {
            let indexes = self.vacancies.entry(vacancy).or_default();
            indexes.push(self.records.len());
        }
        self.uids.insert(object.uid.clone());
        self.records.push(Deleted {
            object,
            in_this_step: true,
            made_again: false,
        });
    }

    pub fn note_arrival(&mut self, object: &Object) {
        for vacancy in prefix(object).into_iter().chain([name(object)]) {
            for index in self.vacancies.remove(&vacancy).unwrap_or_default() {
                let record = &mut self.records[index];
                record.made_again |= record.object.uid != object.uid;
            }
        }
    }
}

fn name(object: &Object) -> Vacancy {
    Vacancy::Name(object.id.clone())
}

fn prefix(object: &Object) -> Option<Vacancy> {
    if !object.generated {
        return None;
    }
    let mut id = object.id.clone();
    id.name = id
        .name
        .get(..id.name.len().checked_sub(RANDOM_SUFFIX)?)?
        .to_owned();
    Some(Vacancy::Prefix(id))
}
