//! Finds a controller that goes on working for an object that has been deleted.

use std::collections::BTreeMap;

use crate::difference::Difference;
use crate::ignore::Ignores;
use crate::names::Naming;
use crate::observation::Checkpoint;
use crate::symptom::Symptom;
use crate::wording;

/// A controller that is only late to hear of a deletion may make a child a few more times.
const ROUNDS: usize = 30;

/// The first child that this step makes again and again for an owner that has gone. The garbage
/// collector takes each one, so the step may well end in the right state.
pub fn find(checkpoint: &Checkpoint, naming: &Naming, ignores: &Ignores) -> Option<Difference> {
    let Checkpoint { step, snapshot, .. } = checkpoint;
    let mut gone = BTreeMap::new();
    let mut rounds = BTreeMap::new();
    for deleted in &snapshot.deleted {
        let child = &deleted.object;
        gone.insert(&child.uid, &child.id);
        let Some(owner) = child.owner.as_ref().and_then(|it| gone.get(&it.uid)) else {
            continue;
        };
        if !deleted.made_again || child.derived || ignores.hide_object(&child.id) {
            continue;
        }
        let count = rounds.entry(&child.id).or_insert(0);
        *count += 1;
        if *count == ROUNDS {
            let object = naming.pattern(&naming.masks(snapshot).id(&child.id));
            let sentence = wording::haunted(step, &child.id, owner);
            let objects = vec![child.id.clone()];
            return Some(Difference::new(
                Symptom::Revived { object },
                step,
                sentence,
                objects,
            ));
        }
    }
    None
}
