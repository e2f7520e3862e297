//! Finds how a step differs from its reference, and puts causes before their consequences.

use std::collections::{BTreeMap, BTreeSet};

use super::difference::{Difference, DifferenceKind};
use super::expectation::{Expectation, Step};
use super::names::Naming;
use super::noise::Expected;
use super::observation::{Checkpoint, ObjectId, START};
use super::state::{Fate, Group, Key, Lineage, ORIGIN, State};
use super::{scope, wording};

/// What is wrong with one group of objects.
enum Symptom {
    Stuck {
        finalizers: Vec<String>,
    },
    Count {
        found: usize,
        expected: usize,
    },
    Remade,
    /// The most telling field comes first.
    Fields(Vec<WrongField>),
}

struct WrongField {
    path: String,
    found: Vec<String>,
    expected: Vec<String>,
}

struct Mismatch {
    key: Key,
    symptom: Symptom,
    members: Vec<ObjectId>,
    lineage: Lineage,
    /// How many of the members are from before this step, where that is known.
    kept: usize,
}

/// The differences of one step, the most telling first.
pub fn differences(
    step: &Step,
    checkpoint: &Checkpoint,
    state: &State,
    naming: &Naming,
) -> Vec<Difference> {
    let mut differences = Vec::new();
    if checkpoint.crashes.len() > step.crashes {
        differences.push(crashed(checkpoint));
    }
    let findings = findings(step, state);
    let owners = owners(step, state);
    let mut causes: Vec<&Mismatch> = findings
        .iter()
        .filter(|finding| !is_consequence(finding, &findings, &owners))
        .collect();
    causes.sort_by_key(|finding| finding.precedence());
    for finding in causes {
        differences.push(finding.describe(&step.name, naming));
    }
    if let Some(written) = &checkpoint.restless
        && !step.pace.restless
    {
        // What never stops changing differs too, in whatever way it was caught.
        let is_written =
            |difference: &Difference| difference.objects.iter().any(|id| written.contains(id));
        let place = differences.iter().position(is_written);
        differences.insert(
            place.unwrap_or(differences.len()),
            restless(checkpoint, written),
        );
    }
    differences
}

/// What is wrong with a step by any measure, and needs no reference to tell.
pub fn troubles(checkpoint: &Checkpoint) -> Vec<Difference> {
    let mut troubles = Vec::new();
    if !checkpoint.crashes.is_empty() {
        troubles.push(crashed(checkpoint));
    }
    for object in &checkpoint.snapshot.objects {
        if let Some(finalizers) = &object.terminating {
            troubles.push(Difference {
                kind: DifferenceKind::Stuck,
                step: checkpoint.step.clone(),
                sentence: wording::stuck(&checkpoint.step, &object.id, finalizers),
                signature: format!("stuck {}", object.id.kind),
                missing: false,
                objects: vec![object.id.clone()],
                permanent: false,
            });
        }
    }
    if let Some(written) = &checkpoint.restless {
        troubles.push(restless(checkpoint, written));
    }
    troubles
}

fn crashed(checkpoint: &Checkpoint) -> Difference {
    // Many controllers exit on any error as they start. A panic at work must not be hidden in that group.
    let signature = match checkpoint.step.as_str() {
        START => "crashed while starting",
        _ => "crashed",
    };
    Difference {
        kind: DifferenceKind::Crashed,
        step: checkpoint.step.clone(),
        sentence: wording::crashed(&checkpoint.step, &checkpoint.crashes),
        signature: signature.to_owned(),
        missing: false,
        objects: Vec::new(),
        permanent: true,
    }
}

fn restless(checkpoint: &Checkpoint, written: &[ObjectId]) -> Difference {
    let kinds: BTreeSet<&str> = written.iter().map(|id| id.kind.as_str()).collect();
    Difference {
        kind: DifferenceKind::Restless,
        step: checkpoint.step.clone(),
        sentence: wording::restless(&checkpoint.step, written),
        signature: format!("restless {}", Vec::from_iter(kinds).join(" ")),
        missing: false,
        objects: written.to_vec(),
        permanent: false,
    }
}

fn findings(step: &Step, state: &State) -> Vec<Mismatch> {
    let nothing = Expectation::default();
    let absent = Group::default();
    let mut expectations: BTreeMap<&Key, &Expectation> = BTreeMap::new();
    for key in state.groups.keys() {
        expectations.insert(key, &nothing);
    }
    for (key, expectation) in &step.groups {
        expectations.insert(key, expectation);
    }

    let mut findings = Vec::new();
    for (key, expectation) in expectations {
        let group = state.groups.get(key);
        if let Some(symptom) = examine(key, group.unwrap_or(&absent), expectation, state) {
            findings.push(Mismatch {
                key: key.clone(),
                symptom,
                members: group.map_or(vec![key.id.clone()], |group| group.members.clone()),
                lineage: group
                    .map_or(&expectation.lineage, |group| &group.lineage)
                    .clone(),
                kept: group.map_or(0, |group| group.kept),
            });
        }
    }
    for (id, group) in &state.remade {
        if !step.deleted.contains(id) {
            findings.push(Mismatch {
                key: Key {
                    fate: Fate::Made,
                    id: id.clone(),
                },
                symptom: Symptom::Remade,
                members: group.members.clone(),
                lineage: group.lineage.clone(),
                kept: 0,
            });
        }
    }
    findings
}

fn examine(key: &Key, group: &Group, expectation: &Expectation, state: &State) -> Option<Symptom> {
    if group.terminating.len() > expectation.terminating {
        let finalizers = group.terminating[0].clone();
        return Some(Symptom::Stuck { finalizers });
    }
    let found = group.members.len();
    if key.fate == Fate::Changed {
        let removal = Key {
            fate: Fate::Removed,
            id: key.id.clone(),
        };
        if found == 0 && state.groups.contains_key(&removal) {
            return None;
        }
    } else if !expectation.counts.contains(&found) {
        let expected = expectation.usual;
        return Some(Symptom::Count { found, expected });
    } else if found != expectation.usual {
        return None;
    }
    let wrong = wrong_fields(group, expectation.fields.as_ref()?);
    if wrong.is_empty() {
        return None;
    }
    Some(Symptom::Fields(wrong))
}

fn wrong_fields(group: &Group, expected: &BTreeMap<String, Expected>) -> Vec<WrongField> {
    let absent = Expected::OneOf(vec![Vec::new()]);
    let paths: BTreeSet<&String> = group.fields.keys().chain(expected.keys()).collect();
    let mut wrong: Vec<WrongField> = Vec::new();
    for path in paths {
        let found = group.fields.get(path).map_or(&[][..], Vec::as_slice);
        let expected = expected.get(path).unwrap_or(&absent);
        // Where a value came from is of no interest if the value itself is wrong.
        let value_path = path.strip_suffix(ORIGIN);
        if expected.allows(found) || wrong.iter().any(|each| Some(&*each.path) == value_path) {
            continue;
        }
        wrong.push(WrongField {
            path: path.clone(),
            found: found.to_vec(),
            expected: expected.example(),
        });
    }
    wrong.sort_by_key(|field| field_precedence(&field.path));
    wrong
}

/// The order in which fields are told: what was asked for, whose it is, what came of it, the rest.
fn field_precedence(path: &str) -> u8 {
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

/// An object's kind and masked name, which is all that an owner reference says.
type KindAndName = (String, String);

/// The owner of each object in either run.
fn owners(step: &Step, state: &State) -> BTreeMap<KindAndName, KindAndName> {
    let expected = step.groups.iter().map(|(key, each)| (key, &each.lineage));
    let found = state.groups.iter().map(|(key, each)| (key, &each.lineage));
    let mut owners = BTreeMap::new();
    for (key, lineage) in expected.chain(found) {
        if let Some(owner) = &lineage.owner {
            owners.insert((key.id.kind.clone(), key.id.name.clone()), owner.clone());
        }
    }
    owners
}

/// Whether a finding follows from one about the object's namespace or one of its owners.
fn is_consequence(
    finding: &Mismatch,
    all: &[Mismatch],
    owners: &BTreeMap<KindAndName, KindAndName>,
) -> bool {
    let own = (finding.key.id.kind.clone(), finding.key.id.name.clone());
    let mut ancestors: Vec<&KindAndName> = Vec::new();
    let mut next = finding.lineage.owner.as_ref();
    while let Some(owner) = next {
        // Owner references can form a circle, in which nothing is the cause.
        if *owner == own || ancestors.contains(&owner) {
            return false;
        }
        ancestors.push(owner);
        next = owners.get(owner);
    }
    all.iter().any(|cause| {
        let id = &cause.key.id;
        if id.is_core("Namespace") && id.name == finding.key.id.namespace {
            return matches!(cause.symptom, Symptom::Count { .. });
        }
        let is_near = id.namespace.is_empty() || id.namespace == finding.key.id.namespace;
        let is_ancestor = ancestors
            .iter()
            .any(|(kind, name)| *kind == id.kind && *name == id.name);
        is_near && is_ancestor && cause.reaches_children()
    })
}

impl Mismatch {
    /// A wrong status is more likely the effect of a wrong child than its cause.
    fn reaches_children(&self) -> bool {
        match &self.symptom {
            Symptom::Stuck { .. } | Symptom::Count { .. } | Symptom::Remade => true,
            Symptom::Fields(fields) => fields[0].path.starts_with("spec."),
        }
    }

    /// Sorts the most telling finding first.
    fn precedence(&self) -> (bool, bool, u8, std::cmp::Reverse<usize>) {
        let class = match &self.symptom {
            Symptom::Stuck { .. } if self.key.id.is_core("Namespace") => 1,
            Symptom::Stuck { .. } => 0,
            Symptom::Count { .. } if self.key.fate == Fate::Outside => 4,
            Symptom::Count { found, expected } if found < expected => 2,
            Symptom::Count { .. } => 3,
            Symptom::Remade => 5,
            Symptom::Fields(fields) => 6 + field_precedence(&fields[0].path),
        };
        let is_release = scope::is_helm_release(&self.key.id);
        // Wherever a program is interrupted, what it makes last is missing. Naming that object
        // first gives all such trials one signature.
        let last_first = std::cmp::Reverse(self.lineage.rank);
        (!is_release, self.lineage.derived, class, last_first)
    }

    fn describe(&self, step: &str, naming: &Naming) -> Difference {
        let id = &self.key.id;
        let subject = match self.key.fate {
            // The lines of one leak differ from step to step in whatever the record holds.
            Fate::Outside => "outside".to_owned(),
            _ => format!("{} {}", id.kind, naming.generalize(&id.name)),
        };
        let mut difference = Difference {
            kind: DifferenceKind::Wrong,
            step: step.to_owned(),
            sentence: String::new(),
            signature: String::new(),
            missing: false,
            objects: self.members.clone(),
            permanent: false,
        };
        match &self.symptom {
            Symptom::Stuck { finalizers } => {
                difference.kind = DifferenceKind::Stuck;
                difference.sentence = wording::stuck(step, id, finalizers);
                difference.signature = format!("stuck {subject}");
            }
            Symptom::Count { found, expected } => {
                // Of objects from before the run, it is the deleted ones that are counted.
                let is_short = (found < expected) != (self.key.fate == Fate::Removed);
                // A record that was not removed and one that was made twice are two bugs.
                let is_left_over = self.kept > 0 && found - self.kept <= *expected;
                let word = if is_short {
                    "missing"
                } else if is_left_over {
                    "left over"
                } else {
                    "extra"
                };
                difference.sentence = wording::count(step, &self.key, *found, *expected);
                difference.signature = format!("{word} {subject}");
                difference.missing = is_short;
            }
            Symptom::Remade => {
                difference.sentence = wording::remade(step, id);
                difference.signature = format!("remade {subject}");
                difference.permanent = true;
            }
            Symptom::Fields(fields) => {
                let WrongField {
                    path,
                    found,
                    expected,
                } = &fields[0];
                difference.sentence = wording::field(step, &self.key, path, found, expected);
                difference.sentence += &wording::more_fields(fields.len() - 1);
                difference.signature = format!("field {subject} {}", naming.generalize(path));
            }
        }
        if self.key.fate == Fate::Outside {
            difference.objects.clear();
        }
        difference
    }
}
