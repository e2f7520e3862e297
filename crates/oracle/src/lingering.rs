//! Judges a step that ends while the sample is still being deleted, because its pods are slow to go.

use std::collections::{BTreeMap, BTreeSet};

use crate::difference::Difference;
use crate::ignore::Ignores;
use crate::names::Naming;
use crate::observation::{Checkpoint, Object};
use crate::symptom::Symptom;
use crate::wording;

/// The children that this step makes again for an owner that was terminating before it began. Each
/// holds up the deletion, which ends only if the garbage collector happens to be the quicker.
///
/// In the step that deletes the owner, a controller may simply hear of a child's deletion first.
pub fn undying_children(
    checkpoint: &Checkpoint,
    earlier: &[Checkpoint],
    naming: &Naming,
    ignores: &Ignores,
) -> Vec<Difference> {
    let [.., created, deleting] = earlier else {
        return Vec::new();
    };
    let Checkpoint { step, snapshot, .. } = checkpoint;
    let masks = naming.masks(snapshot);
    let pattern = |object: &Object| naming.pattern(&masks.id(&object.id));
    // What is made only now, such as a Job that cleans up, is no mistake.
    let usual = BTreeSet::from_iter(created.snapshot.objects.iter().map(pattern));
    let known = BTreeSet::from_iter(deleting.snapshot.every_object().map(|it| &it.uid));
    let present = BTreeMap::from_iter(deleting.snapshot.objects.iter().map(|it| (&it.uid, it)));

    let mut found = BTreeMap::new();
    for child in snapshot.every_object() {
        let Some(owner) = child.owner.as_ref().and_then(|it| present.get(&it.uid)) else {
            continue;
        };
        let is_new = !known.contains(&child.uid) && !child.derived;
        let object = pattern(child);
        if is_new
            && owner.terminating.is_some()
            && usual.contains(&object)
            && !ignores.hide_object(&child.id)
        {
            let sentence = wording::undying(step, &child.id, &owner.id);
            let symptom = Symptom::Undying { object };
            let difference =
                Difference::new(symptom.clone(), step, sentence, vec![child.id.clone()]);
            found.entry(symptom).or_insert(difference);
        }
    }
    found.into_values().collect()
}
