//! Compares states that were reached by different ways: an edit with a creation, or steps that
//! overlap with steps in turn.
//!
//! Much may rightly differ then. An outcome is what is left of a state without all that.

use std::collections::BTreeSet;

use kubefault_text::conventions;

use crate::difference::Difference;
use crate::fields::{Field, Fields};
use crate::ignore::Ignore;
use crate::measure::{CreatedSo, Measure, Way};
use crate::observation::{Checkpoint, Object, Observation, Snapshot};
use crate::reference::Reference;
use crate::symptom::Symptom;
use crate::{times, wording};

/// Kubernetes keeps these on purpose when a workload shrinks, and changes little in them.
const KEPT_ON_PURPOSE: [&str; 2] = ["PersistentVolume", "PersistentVolumeClaim"];
/// Of a built-in kind's status, only these say whether the workload has come up.
const READINESS: [&str; 2] = ["status.readyReplicas", "status.numberReady"];
/// A status with these values says no more than one without the field.
const ZEROS: [&str; 3] = ["", "0", "false"];
const POD_TEMPLATE: &str = "spec.template";

/// How a step that changed a sample differs from the steps that created it so.
pub fn of_edit(
    checkpoint: &Checkpoint,
    earlier: &[Checkpoint],
    measure: &CreatedSo,
    ignore: &[Ignore],
) -> Vec<Difference> {
    let created: Vec<usize> = (0..earlier.len())
        .filter(|index| measure.steps.contains(&earlier[*index].step))
        .collect();
    let Some(original) = earlier.iter().find(|it| it.step == measure.original) else {
        return Vec::new();
    };
    let is_refused_in = |step: &Checkpoint| is_refused(step, original);
    // After a failed rollout, a status that speaks of failure is the very thing to look for.
    if measure.way != Way::Rollback && is_refused_in(checkpoint) {
        return Vec::new();
    }
    // A rollout in stages may wait for someone to promote it, which a creation has no need of.
    // To undo the edit then is to abort that rollout, which rightly leaves its traces.
    let mut steps = earlier.iter().chain([checkpoint]);
    let edit =
        steps.find(|it| matches!(&it.measure, Measure::CreatedSo(so) if so.way == Way::Edit));
    if edit.is_some_and(is_paused) && !is_paused(original) {
        return Vec::new();
    }
    let is_barren = |step: &Checkpoint| children(step) == 0 && children(original) > 0;
    let has_failed = |index: &usize| is_refused_in(&earlier[*index]) || is_barren(&earlier[*index]);
    if created.iter().any(has_failed) {
        return Vec::new();
    }

    let step = &checkpoint.step;
    let usual = created
        .iter()
        .map(|index| outcome(step, &earlier[*index], &earlier[..*index]));
    let mut differences = compare(usual, &outcome(step, checkpoint, earlier), ignore);
    // A webhook's defaults may depend on the spec that an object began with. The two are then not the same spec.
    if differences
        .iter()
        .any(|it| is_about_spec(it, &measure.kind))
    {
        return Vec::new();
    }
    // A controller that can make nothing of a value stops early, and so makes fewer things.
    let has_surplus = differences.iter().any(is_surplus);
    if measure.is_guess && measure.way == Way::Edit && has_surplus {
        return Vec::new();
    }
    // Kubernetes makes no pod of some templates, and a Job that exists cannot be given such a one.
    let has_fewer_pods = |index: &usize| derived_pods(&earlier[*index]) < derived_pods(checkpoint);
    if created.iter().any(has_fewer_pods) && differences.iter().all(is_about_status) {
        return Vec::new();
    }
    for difference in &mut differences {
        blame_whole_part(difference, checkpoint, earlier);
        difference.sentence = wording::of_edit(&difference.sentence, step, measure.way);
        qualify(difference, measure.way);
    }
    differences
}

/// How a step that began in the middle of another differs from `usual`, which are the reference
/// runs at one step.
pub fn of_overlap(
    checkpoint: &Checkpoint,
    usual: &[&Checkpoint],
    ignore: &[Ignore],
) -> Vec<Difference> {
    let step = &checkpoint.step;
    let usual = usual.iter().map(|each| outcome(step, each, &[]));
    let mut differences = compare(usual, &outcome(step, checkpoint, &[]), ignore);
    if checkpoint.measure == Measure::Remains {
        // What a controller keeps on purpose, it may not have had the time to make.
        differences.retain(is_surplus);
    }
    for difference in &mut differences {
        qualify(difference, Way::Overlap);
    }
    differences
}

/// Whether a sample that is created with the run's edit comes out as it does without.
pub fn is_edit_without_effect(observation: &Observation) -> bool {
    let all = &observation.checkpoints;
    let measure_of = |way: Way| {
        all.iter().find_map(|checkpoint| match &checkpoint.measure {
            Measure::CreatedSo(measure) if measure.way == way => Some(measure),
            _ => None,
        })
    };
    let (Some(edit), Some(undo)) = (measure_of(Way::Edit), measure_of(Way::Undo)) else {
        return false;
    };
    let outcomes_of = |measure: &CreatedSo| {
        let mut outcomes = Vec::new();
        for (index, checkpoint) in all.iter().enumerate() {
            if measure.steps.contains(&checkpoint.step) {
                outcomes.push(outcome("", checkpoint, &all[..index]));
            }
        }
        outcomes
    };
    // Some frameworks keep a copy of the spec in an annotation.
    let own_fields = ["spec", "metadata"].map(|part| format!("{}:{part}", edit.kind));
    let ignore: Vec<Ignore> = own_fields.iter().flat_map(|it| it.parse()).collect();
    let edited = outcomes_of(edit).pop();
    edited.is_some_and(|edited| compare(outcomes_of(undo), &edited, &ignore).is_empty())
}

fn compare(
    usual: impl IntoIterator<Item = Checkpoint>,
    found: &Checkpoint,
    ignore: &[Ignore],
) -> Vec<Difference> {
    let mut runs = Vec::new();
    for checkpoint in usual {
        runs.push(Observation {
            checkpoints: vec![checkpoint],
            history: Vec::new(),
        });
    }
    let reference = Reference::learn(&runs, ignore);
    reference.unlike_its_step(found, &[]).unwrap_or_default()
}

/// The outcome of `checkpoint`, as a step called `step` that has no past.
fn outcome(step: &str, checkpoint: &Checkpoint, earlier: &[Checkpoint]) -> Checkpoint {
    let nothing = Snapshot::default();
    let cleared = earlier.iter().rfind(|it| it.measure == Measure::Cleared);
    let leftovers = cleared.map_or(&nothing, |cleared| &cleared.snapshot);
    let old_uids: BTreeSet<&str> = leftovers.objects.iter().map(|it| &*it.uid).collect();

    let mut snapshot = Snapshot::default();
    for object in &checkpoint.snapshot.objects {
        let is_kept = KEPT_ON_PURPOSE.iter().any(|kind| object.id.is_core(kind));
        if is_kept || is_history(object) || object.derived || old_uids.contains(&*object.uid) {
            continue;
        }
        snapshot.objects.push(Object {
            fields: lasting_fields(object, &object.fields),
            initial: object.initial.as_ref().map(|it| lasting_fields(object, it)),
            ..object.clone()
        });
    }
    snapshot.outside.clone_from(&checkpoint.snapshot.outside);
    snapshot
        .outside
        .retain(|line| !leftovers.outside.contains(line));
    Checkpoint {
        step: step.to_owned(),
        snapshot,
        ..Checkpoint::default()
    }
}

/// Whether it is a revision that a controller keeps so that it can roll back.
fn is_history(object: &Object) -> bool {
    match (&*object.id.group, &*object.id.kind) {
        ("apps", "ControllerRevision") => true,
        ("apps", "ReplicaSet") => {
            let replicas = object.fields.get(&Field::value("spec.replicas"));
            replicas.is_some_and(|values| *values == ["0"])
        }
        _ => false,
    }
}

fn lasting_fields(object: &Object, fields: &Fields) -> Fields {
    let mut lasting = fields.clone();
    lasting.retain(|field, values| is_lasting(object, &field.path, values));
    lasting
}

/// Whether a field must be the same however its object came by its spec.
fn is_lasting(object: &Object, path: &str, values: &[String]) -> bool {
    let is_status = path.starts_with("status.");
    if object.id.is_built_in() {
        if is_status {
            return READINESS.contains(&path);
        }
        // A Pod's or a Job's labels come from the template that it was made from, as its spec does.
        let is_from_template = ["Pod", "Job"].contains(&&*object.id.kind);
        if is_from_template && path.starts_with("metadata.") {
            return false;
        }
        if conventions::is_immutable(&object.id.kind, path) {
            return false;
        }
    }
    if !is_status && !path.contains("metadata.") {
        return true;
    }
    let is_time = values.iter().any(|value| value == times::MASK);
    if is_time || conventions::is_remembering(path) || conventions::is_digest_of_inputs(path) {
        return false;
    }
    if is_status && path.contains("conditions[") {
        return path.ends_with("].status") && values == ["True"];
    }
    !is_status || !values.iter().all(|value| ZEROS.contains(&&**value))
}

/// Whether the apiserver would not take what the controller made of a spec, or the controller says
/// that it will not act on it.
fn is_refused(checkpoint: &Checkpoint, original: &Checkpoint) -> bool {
    let is_invalid = checkpoint.wrote_invalid && !original.wrote_invalid;
    let complaints = |step| statuses_that(conventions::is_refusal, step);
    is_invalid || !complaints(checkpoint).is_subset(&complaints(original))
}

fn is_paused(checkpoint: &Checkpoint) -> bool {
    let mentions = statuses_that(conventions::is_pause, checkpoint);
    // A condition of that type is there even when it does not hold.
    mentions
        .iter()
        .any(|(field, _)| !field.path.ends_with("].type"))
}

/// The values in the statuses of custom resources that pass a test, with their fields.
fn statuses_that(test: fn(&str) -> bool, checkpoint: &Checkpoint) -> BTreeSet<(&Field, &String)> {
    let mut found = BTreeSet::new();
    let objects = checkpoint.snapshot.objects.iter();
    for object in objects.filter(|it| !it.id.is_built_in()) {
        for (field, values) in object.fields.iter() {
            if !field.path.starts_with("status.") {
                continue;
            }
            let passing = values.iter().filter(|it| test(it));
            found.extend(passing.map(|value| (field, value)));
        }
    }
    found
}

fn children(checkpoint: &Checkpoint) -> usize {
    let objects = checkpoint.snapshot.objects.iter();
    objects.filter(|it| it.owner.is_some()).count()
}

fn derived_pods(checkpoint: &Checkpoint) -> usize {
    let objects = checkpoint.snapshot.objects.iter();
    objects
        .filter(|it| it.derived && it.id.is_core("Pod"))
        .count()
}

fn is_about_status(difference: &Difference) -> bool {
    matches!(&difference.symptom, Symptom::Field { path, .. } if path.starts_with("status."))
}

fn is_about_spec(difference: &Difference, kind: &str) -> bool {
    matches!(&difference.symptom, Symptom::Field { object, path } if object.kind == kind && path.starts_with("spec."))
}

fn is_surplus(difference: &Difference) -> bool {
    matches!(
        difference.symptom,
        Symptom::Extra { .. }
            | Symptom::LeftOver { .. }
            | Symptom::ExtraLine { .. }
            | Symptom::LeftOverLine { .. }
    )
}

/// A controller that never updates a pod template or a list makes one mistake, and not one for each field.
fn blame_whole_part(difference: &mut Difference, now: &Checkpoint, earlier: &[Checkpoint]) {
    let Symptom::Field { path, .. } = &mut difference.symptom else {
        return;
    };
    let part = match path.split_once('[') {
        _ if path.starts_with(POD_TEMPLATE) => POD_TEMPLATE.to_owned(),
        Some((list, _)) => list.to_owned(),
        None => return,
    };
    let part_in = |checkpoint: &Checkpoint| {
        let mut objects = checkpoint.snapshot.objects.iter();
        let object = objects.find(|it| difference.objects.contains(&it.id))?;
        let mut fields = object.fields.clone();
        fields.retain(|field, _| field.path.starts_with(&part));
        Some(fields)
    };
    if earlier.last().and_then(part_in) == part_in(now) {
        *path = part;
    }
}

/// The same wrong state is another bug if a fault has led to it.
fn qualify(difference: &mut Difference, way: Way) {
    // A field that cannot be unset shows in one sample's edit, and in another sample's undo.
    let way = if way == Way::Undo { Way::Edit } else { way };
    let state = Box::new(difference.symptom.clone());
    difference.symptom = Symptom::After { way, state };
}
