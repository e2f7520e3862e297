//! Finds each way in which a state is not what a step expects.

use std::collections::{BTreeMap, BTreeSet};

use crate::expectation::{Counts, Expectation, Step};
use crate::fields::{Aspect, Field, FieldMap, paths_above};
use crate::noise::{Expected, is_count_of_tries};
use crate::object_id::ObjectId;
use crate::state::{Count, Fate, Group, Key, Lineage, State};

/// What is wrong with one group of objects.
pub struct Mismatch {
    pub key: Key,
    pub flaw: Flaw,
    pub members: Vec<ObjectId>,
    pub lineage: Lineage,
}

pub enum Flaw {
    Stuck {
        finalizers: Vec<String>,
    },
    Count(Miscount),
    Remade,
    /// The most telling field comes first.
    Fields(Vec<WrongField>),
    /// The values are right, but are paired differently among the items or objects.
    Swapped {
        path: String,
    },
}

#[derive(Clone, Copy)]
pub struct Miscount {
    pub found: usize,
    pub expected: usize,
    pub reason: Reason,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reason {
    Missing,
    Extra,
    /// What was not removed and what was made twice are two bugs.
    LeftOver,
}

pub struct WrongField {
    pub field: Field,
    pub found: Vec<String>,
    pub expected: Vec<String>,
}

pub fn of_objects(step: &Step, state: &State) -> Vec<Mismatch> {
    let nothing = Expectation::default();
    let absent = Group::default();
    let mut expectations: BTreeMap<&Key, &Expectation> = BTreeMap::new();
    for key in state.groups.keys() {
        expectations.insert(key, &nothing);
    }
    for (key, expectation) in &step.groups {
        expectations.insert(key, expectation);
    }

    let mut mismatches = Vec::new();
    for (key, expectation) in expectations {
        let group = state.groups.get(key);
        if let Some(flaw) = examine(key, group.unwrap_or(&absent), expectation, state) {
            let lineage = group.map_or(&expectation.lineage, |group| &group.lineage);
            mismatches.push(Mismatch {
                key: key.clone(),
                flaw,
                members: group.map_or(vec![key.id.clone()], |group| group.members.clone()),
                lineage: lineage.clone(),
            });
        }
    }
    for (id, group) in &state.remade {
        if !step.deleted.contains(id) {
            mismatches.push(Mismatch {
                key: Key {
                    fate: Fate::Made,
                    id: id.clone(),
                },
                flaw: Flaw::Remade,
                members: group.members.clone(),
                lineage: group.lineage.clone(),
            });
        }
    }
    mismatches
}

/// The masked lines of `--observe` of which there are too few or too many.
pub fn of_lines<'a>(step: &'a Step, state: &'a State) -> Vec<(&'a str, Miscount)> {
    let none = Counts::none();
    let lines: BTreeSet<&String> = step.lines.keys().chain(state.lines.keys()).collect();
    let mut miscounts = Vec::new();
    for line in lines {
        let found = state.lines.get(line).copied().unwrap_or_default();
        if let Some(miscount) = miscount(found, step.lines.get(line).unwrap_or(&none)) {
            miscounts.push((line.as_str(), miscount));
        }
    }
    miscounts
}

/// The order in which fields are told: what was asked for, whose it is, what came of it, the rest.
pub fn field_precedence(path: &str) -> u8 {
    if !path.starts_with("metadata.") && !path.starts_with("status.") {
        0
    } else if path.starts_with("metadata.ownerReferences") {
        1
    } else if path == "status.phase" {
        2
    } else if path.starts_with("status.conditions") && path.ends_with(".status") {
        3
    } else if path.ends_with(".observedGeneration") {
        6
    } else if path.starts_with("status.") {
        4
    } else if path.starts_with("metadata.annotations.") {
        7
    } else {
        5
    }
}

fn miscount(found: Count, expected: &Counts) -> Option<Miscount> {
    if expected.seen.contains(&found.all) {
        return None;
    }
    let reason = if found.all < expected.usual {
        Reason::Missing
    } else if found.kept > expected.kept {
        Reason::LeftOver
    } else {
        Reason::Extra
    };
    Some(Miscount {
        found: found.all,
        expected: expected.usual,
        reason,
    })
}

fn examine(key: &Key, group: &Group, expectation: &Expectation, state: &State) -> Option<Flaw> {
    if group.terminating.len() > expectation.terminating {
        let finalizers = group.terminating[0].clone();
        return Some(Flaw::Stuck { finalizers });
    }
    if key.fate == Fate::Changed {
        let removal = Key {
            fate: Fate::Removed,
            id: key.id.clone(),
        };
        if group.members.is_empty() && state.groups.contains_key(&removal) {
            return None;
        }
    } else if let Some(mut miscount) = miscount(group.count(), &expectation.counts) {
        // Of objects from before the run, it is the deleted ones that are counted.
        if key.fate == Fate::Removed {
            miscount.reason = match miscount.reason {
                Reason::Missing => Reason::LeftOver,
                Reason::Extra | Reason::LeftOver => Reason::Missing,
            };
        }
        return Some(Flaw::Count(miscount));
    } else if group.members.len() != expectation.counts.usual {
        return None;
    }
    let wrong = wrong_fields(group, expectation.fields.as_ref()?);
    if !wrong.is_empty() {
        return Some(Flaw::Fields(wrong));
    }
    // An inner list comes after the one that holds it, and says more nearly where the swap is.
    let mut pairings = expectation.pairings.iter().rev();
    let broken = pairings.find(|pairing| pairing.is_broken_by(&group.records))?;
    let path = broken.path().to_owned();
    Some(Flaw::Swapped { path })
}

fn wrong_fields(group: &Group, expected: &FieldMap<Expected>) -> Vec<WrongField> {
    let absent = Expected::OneOf(vec![Vec::new()]);
    let fields: BTreeSet<&Field> = group.fields.keys().chain(expected.keys()).collect();
    let mut wrong: Vec<WrongField> = Vec::new();
    for field in fields {
        let found = group.fields.get(field).map_or(&[][..], Vec::as_slice);
        let expected = match expected.get(field) {
            Some(expected) => expected,
            None if is_count_of_tries(field, found) => continue,
            None => &absent,
        };
        if !expected.allows(found) {
            wrong.push(WrongField {
                field: field.clone(),
                found: found.to_vec(),
                expected: expected.example(),
            });
        }
    }

    // That a list has another order, or is not empty, is of no interest if it has another item.
    let mut reshaped = BTreeSet::new();
    for each in &wrong {
        if each.found.is_empty() || each.expected.is_empty() {
            reshaped.extend(paths_above(&each.field.path).map(String::from));
        }
    }
    wrong.retain(|each| !each.field.is_of_collection() || !reshaped.contains(&each.field.path));
    // A path is told once. Where a value came from is of no interest if the value itself is wrong.
    wrong.dedup_by(|next, first| {
        let is_same_path = next.field.path == first.field.path;
        if is_same_path && first.field.aspect == Aspect::Removal && first.expected.is_empty() {
            first.expected = std::mem::take(&mut next.expected);
        }
        is_same_path
    });
    wrong.sort_by_key(|each| field_precedence(&each.field.path));
    wrong
}
