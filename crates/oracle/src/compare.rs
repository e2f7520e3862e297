//! Tells how a step differs from its reference, and puts causes before their consequences.
//!
//! The order depends only on what is wrong, and never on the order in which objects appeared. So
//! the first difference can name a finding.

use std::collections::{BTreeMap, BTreeSet};

use kubefault_text::resource::qualified;

use crate::difference::Difference;
use crate::expectation::Step;
use crate::ignore::Ignores;
use crate::ignored::Ignored;
use crate::mismatch::{self, Flaw, Miscount, Mismatch, Reason, field_precedence};
use crate::names::Naming;
use crate::object_id::ObjectId;
use crate::observation::{Checkpoint, START, StepEnd};
use crate::state::State;
use crate::symptom::{CrashExit, Symptom};
use crate::{scope, wording};

/// How telling a difference is. The least comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Precedence {
    /// What a release's own record says comes before what it installed.
    is_installed: bool,
    is_derived: bool,
    class: Class,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    Stuck,
    StuckNamespace,
    Missing,
    Surplus,
    Line,
    Remade,
    Field(u8),
}

/// The differences of one step, the most telling first.
pub fn differences(
    step: &Step,
    checkpoint: &Checkpoint,
    state: &State,
    naming: &Naming,
) -> Vec<Difference> {
    let mismatches = mismatch::of_objects(step, state);
    let causes = Causes::among(&mismatches, step, state);
    let mut ranked = Vec::new();
    for mismatch in mismatches.iter().filter(|each| !causes.explain(each)) {
        ranked.push((precedence(mismatch), describe(mismatch, step, naming)));
    }
    for (line, miscount) in mismatch::of_lines(step, state) {
        let precedence = Precedence {
            is_installed: true,
            is_derived: false,
            class: Class::Line,
        };
        ranked.push((precedence, describe_line(line, miscount, step, naming)));
    }
    ranked.sort_by(|(a, one), (b, other)| (a, &one.symptom).cmp(&(b, &other.symptom)));

    let mut differences = broken(checkpoint);
    if checkpoint.crashes.len() > step.crashes && !has_only_started_over(checkpoint) {
        differences.push(crashed(checkpoint, step.crashes));
    }
    differences.extend(merged(ranked.into_iter().map(|(_, each)| each)));
    if let Some(written) = &state.restless
        && !step.restless
    {
        // What never stops changing differs too, in whatever way it was caught.
        let ids: BTreeSet<&ObjectId> = written.iter().collect();
        let is_written = |each: &Difference| each.objects.iter().any(|id| ids.contains(id));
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
    let ignores = Ignores::from(checkpoint.snapshot.ignored.clone());
    troubles_under(checkpoint, &Naming::default(), &ignores)
}

pub fn troubles_under(
    checkpoint: &Checkpoint,
    naming: &Naming,
    ignores: &Ignores,
) -> Vec<Difference> {
    let Checkpoint { step, snapshot, .. } = checkpoint;
    let ignored = Ignored::within(snapshot, ignores);
    let masks = naming.masks(snapshot);
    let mut stuck = Vec::new();
    for object in snapshot.objects.iter().filter(|it| !ignored.has(&it.id)) {
        if let Some(finalizers) = &object.terminating {
            let symptom = Symptom::Stuck {
                object: naming.pattern(&masks.id(&object.id)),
            };
            let sentence = wording::stuck(step, &object.id, finalizers);
            let objects = vec![object.id.clone()];
            stuck.push(Difference::new(symptom, step, sentence, objects));
        }
    }
    stuck.sort_by(|a, b| (&a.symptom, &a.objects).cmp(&(&b.symptom, &b.objects)));

    let mut troubles = broken(checkpoint);
    if !checkpoint.crashes.is_empty() {
        troubles.push(crashed(checkpoint, 0));
    }
    troubles.extend(merged(stuck));
    if let Some(written) = ignored.restless(checkpoint) {
        troubles.push(restless(checkpoint, &written));
    }
    troubles
}

/// Tells each symptom once, where it first comes, with all of its objects.
fn merged(differences: impl IntoIterator<Item = Difference>) -> Vec<Difference> {
    let mut places: BTreeMap<Symptom, usize> = BTreeMap::new();
    let mut merged: Vec<(Difference, usize)> = Vec::new();
    for mut difference in differences {
        if let Some(&place) = places.get(&difference.symptom) {
            let (first, others) = &mut merged[place];
            first.objects.append(&mut difference.objects);
            *others += 1;
        } else {
            places.insert(difference.symptom.clone(), merged.len());
            merged.push((difference, 0));
        }
    }
    for (difference, others) in &mut merged {
        difference.sentence += &wording::more_like_it(*others);
    }
    merged.into_iter().map(|(first, _)| first).collect()
}

fn broken(checkpoint: &Checkpoint) -> Vec<Difference> {
    let step = &checkpoint.step;
    let mut differences = Vec::new();
    for breach in &checkpoint.breaches {
        let expression = breach.expression.clone();
        let objects = Vec::from_iter(breach.object.clone());
        let sentence = wording::broken(step, breach);
        let symptom = Symptom::Broken { expression };
        differences.push(Difference::new(symptom, step, sentence, objects));
    }
    differences
}

/// Most controllers exit on an error at start-up, and rely on being restarted. What counts then is
/// the state that they go on to.
fn has_only_started_over(checkpoint: &Checkpoint) -> bool {
    let is_chosen = |crash: &String| matches!(CrashExit::of(crash), CrashExit::Code(_));
    let was_starting =
        checkpoint.step == START || checkpoint.failed_starts == checkpoint.crashes.len();
    was_starting && checkpoint.end != StepEnd::CrashLoop && checkpoint.crashes.iter().all(is_chosen)
}

/// `usual` is how many crashes the reference runs have too.
fn crashed(checkpoint: &Checkpoint, usual: usize) -> Difference {
    let symptom = Symptom::Crashed {
        exit: CrashExit::of(&checkpoint.crashes[usual]),
        while_starting: checkpoint.step == START,
    };
    let sentence = wording::crashed(&checkpoint.step, &checkpoint.crashes);
    Difference::new(symptom, &checkpoint.step, sentence, Vec::new())
}

fn restless(checkpoint: &Checkpoint, written: &[ObjectId]) -> Difference {
    // Which of a Deployment's Pods and ReplicaSets were written just then is chance.
    let objects = checkpoint.snapshot.every_object();
    let derived: BTreeSet<&ObjectId> = objects.filter(|it| it.derived).map(|it| &it.id).collect();
    let mut own: Vec<&ObjectId> = written.iter().filter(|id| !derived.contains(id)).collect();
    if own.is_empty() {
        own = written.iter().collect();
    }
    let kinds = own.iter().map(|id| qualified(&id.kind, &id.group));
    let symptom = Symptom::Restless {
        kinds: kinds.collect(),
    };
    let sentence = wording::restless(&checkpoint.step, written);
    Difference::new(symptom, &checkpoint.step, sentence, written.to_vec())
}

fn precedence(mismatch: &Mismatch) -> Precedence {
    let class = match &mismatch.flaw {
        Flaw::Stuck { .. } if mismatch.key.id.is_core("Namespace") => Class::StuckNamespace,
        Flaw::Stuck { .. } => Class::Stuck,
        Flaw::Count(miscount) if miscount.reason == Reason::Missing => Class::Missing,
        Flaw::Count(_) => Class::Surplus,
        Flaw::Remade => Class::Remade,
        Flaw::Fields(fields) => Class::Field(field_precedence(&fields[0].field.path)),
        Flaw::Swapped { path } => Class::Field(field_precedence(path)),
    };
    Precedence {
        is_installed: scope::revisions(&mismatch.key.id).is_none(),
        is_derived: mismatch.lineage.derived,
        class,
    }
}

fn describe(mismatch: &Mismatch, step: &Step, naming: &Naming) -> Difference {
    let (step, key) = (&step.name, &mismatch.key);
    let object = naming.pattern(&key.id);
    let (symptom, sentence) = match &mismatch.flaw {
        Flaw::Stuck { finalizers } => (
            Symptom::Stuck { object },
            wording::stuck(step, &key.id, finalizers),
        ),
        Flaw::Count(miscount) => {
            let symptom = match miscount.reason {
                Reason::Missing => Symptom::Missing { object },
                Reason::Extra => Symptom::Extra { object },
                Reason::LeftOver => Symptom::LeftOver { object },
            };
            (symptom, wording::count(step, key, *miscount))
        }
        Flaw::Remade => (Symptom::Remade { object }, wording::remade(step, &key.id)),
        Flaw::Fields(fields) => {
            let path = naming.path_family(&fields[0].field.path);
            let mut sentence = wording::field(step, key, &fields[0]);
            sentence += &wording::more_fields(fields.len() - 1);
            (Symptom::Field { object, path }, sentence)
        }
        Flaw::Swapped { path } => {
            let sentence = wording::swapped(step, &key.id, path);
            let path = naming.path_family(path);
            (Symptom::Field { object, path }, sentence)
        }
    };
    Difference::new(symptom, step, sentence, mismatch.members.clone())
}

fn describe_line(text: &str, miscount: Miscount, step: &Step, naming: &Naming) -> Difference {
    let line = naming.line_family(text);
    let symptom = match miscount.reason {
        Reason::Missing => Symptom::MissingLine { line },
        Reason::Extra => Symptom::ExtraLine { line },
        Reason::LeftOver => Symptom::LeftOverLine { line },
    };
    let sentence = wording::line_count(&step.name, text, miscount);
    Difference::new(symptom, &step.name, sentence, Vec::new())
}

/// An object's namespace, kind and masked name.
type Place<'a> = (&'a str, &'a str, &'a str);

/// The mismatches that others may follow from.
struct Causes<'a> {
    /// The kind and masked name of the owner of each object in either run.
    owners: BTreeMap<Place<'a>, &'a (String, String)>,
    /// The namespaces that are missing or extra.
    namespaces: BTreeSet<&'a str>,
    /// The objects that are wrong in a way that reaches their children.
    parents: BTreeSet<Place<'a>>,
}

impl<'a> Causes<'a> {
    /// No chain of owners is longer, unless it is a circle, in which nothing is the cause.
    const LONGEST_CHAIN: usize = 32;

    fn among(mismatches: &'a [Mismatch], step: &'a Step, state: &'a State) -> Self {
        let expected = step.groups.iter().map(|(key, each)| (key, &each.lineage));
        let found = state.groups.iter().map(|(key, each)| (key, &each.lineage));
        let mut causes = Self {
            owners: BTreeMap::new(),
            namespaces: BTreeSet::new(),
            parents: BTreeSet::new(),
        };
        for (key, lineage) in expected.chain(found) {
            if let Some(owner) = &lineage.owner {
                causes.owners.insert(place(&key.id), owner);
            }
        }
        for Mismatch { key, flaw, .. } in mismatches {
            if key.id.is_core("Namespace") && matches!(flaw, Flaw::Count(_)) {
                causes.namespaces.insert(&key.id.name);
            }
            // A wrong status is more likely the effect of a wrong child than its cause.
            let reaches_children = match flaw {
                Flaw::Stuck { .. } | Flaw::Count(_) | Flaw::Remade => true,
                Flaw::Fields(fields) => fields[0].field.path.starts_with("spec."),
                Flaw::Swapped { path } => path.starts_with("spec."),
            };
            if reaches_children {
                causes.parents.insert(place(&key.id));
            }
        }
        causes
    }

    /// Whether a mismatch follows from one of the object's namespace or of one of its owners.
    fn explain(&self, mismatch: &Mismatch) -> bool {
        let namespace = mismatch.key.id.namespace.as_str();
        if self.namespaces.contains(namespace) {
            return true;
        }
        let mut is_explained = false;
        let mut next = mismatch.lineage.owner.as_ref();
        for _ in 0..Self::LONGEST_CHAIN {
            let Some((kind, name)) = next else {
                return is_explained;
            };
            // An owner is in the same namespace, or in none.
            let places: [Place; 2] = [(namespace, kind, name), ("", kind, name)];
            is_explained |= places.iter().any(|place| self.parents.contains(place));
            next = places.iter().find_map(|it| self.owners.get(it).copied());
        }
        false
    }
}

fn place(id: &ObjectId) -> Place<'_> {
    (&id.namespace, &id.kind, &id.name)
}
