//! Holds each step of a run to the measure that its scenario chose.

use crate::difference::Difference;
use crate::measure::Measure;
use crate::observation::{Checkpoint, Observation, StepEnd};
use crate::reference::Reference;
use crate::symptom::Symptom;
use crate::{compare, haunting, lingering, outcome};

impl Reference {
    /// How the first step of a run that differs does so, the most telling difference first.
    pub fn differences(&self, observation: &Observation) -> Vec<Difference> {
        let all = &observation.checkpoints;
        for (index, checkpoint) in all.iter().enumerate() {
            let differences = self.compare(checkpoint, &all[..index]);
            if !differences.is_empty() {
                return differences;
            }
        }
        Vec::new()
    }

    /// How `checkpoint`, which follows those in `earlier`, falls short of its measure.
    pub fn compare(&self, checkpoint: &Checkpoint, earlier: &[Checkpoint]) -> Vec<Difference> {
        if checkpoint.end == StepEnd::Overlapped {
            let mut troubles = self.new_troubles(checkpoint);
            troubles.retain(|trouble| trouble.permanent);
            return troubles;
        }
        if checkpoint.measure == Measure::Reference
            && let Some(differences) = self.unlike_its_step(checkpoint, earlier)
        {
            return differences;
        }
        let mut differences = self.new_troubles(checkpoint);
        if checkpoint.measure == Measure::Lingering {
            // A controller may also poll for as long as it waits.
            differences.retain(|trouble| trouble.permanent);
        }
        if checkpoint.measure == Measure::Remains
            && let Some(haunting) = haunting::find(checkpoint, &self.naming, &self.ignores)
        {
            // It goes first, since it shows whether or not the writes have stopped by now.
            differences.insert(0, haunting);
        }
        differences.extend(match &checkpoint.measure {
            Measure::Reference | Measure::Cleared => Vec::new(),
            Measure::Lingering => {
                lingering::undying_children(checkpoint, earlier, &self.naming, &self.ignores)
            }
            Measure::Remains => {
                self.unlike(&without_first_lines(checkpoint, earlier), &checkpoint.step)
            }
            Measure::Overlapping(steps) => self.unlike_all(checkpoint, steps),
            Measure::CreatedSo(measure) => {
                outcome::of_edit(checkpoint, earlier, measure, self.ignores.all())
            }
        });
        differences
    }

    /// What is wrong with a step by any measure, unless the like is wrong with no fault too.
    fn new_troubles(&self, checkpoint: &Checkpoint) -> Vec<Difference> {
        let is_alike = |one: &Symptom, other: &Symptom| match (one, other) {
            (Symptom::Restless { .. }, Symptom::Restless { .. }) => true,
            _ => one == other,
        };
        let mut troubles = compare::troubles_under(checkpoint, &self.naming, &self.ignores);
        troubles.retain(|new| {
            let mut usual = self.troubles.iter();
            !usual.any(|usual| is_alike(&usual.symptom, &new.symptom))
        });
        troubles
    }

    /// How an outcome differs from that of the first of `steps`, unless it equals that of any.
    fn unlike_all(&self, checkpoint: &Checkpoint, steps: &[String]) -> Vec<Difference> {
        let mut first = None;
        for step in steps.iter().filter(|step| self.step(step).is_some()) {
            let differences = self.unlike(checkpoint, step);
            if differences.is_empty() {
                return differences;
            }
            first.get_or_insert(differences);
        }
        first.unwrap_or_default()
    }

    fn unlike(&self, checkpoint: &Checkpoint, step: &str) -> Vec<Difference> {
        let usual = Vec::from_iter(self.checkpoints.iter().filter(|it| it.step == step));
        outcome::of_overlap(checkpoint, &usual, self.ignores.all())
    }
}

/// What `--observe` printed at the start is no remains of a sample that was deleted before it changed that.
fn without_first_lines(checkpoint: &Checkpoint, earlier: &[Checkpoint]) -> Checkpoint {
    let mut remains = checkpoint.clone();
    if let Some(start) = earlier.first() {
        let first_lines = &start.snapshot.outside;
        remains
            .snapshot
            .outside
            .retain(|line| !first_lines.contains(line));
    }
    remains
}
