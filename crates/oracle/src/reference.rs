//! What fault-free runs agree on, step by step.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::difference::Difference;
use crate::expectation::{Pace, Step};
use crate::ignore::{Ignore, Ignores};
use crate::learner::{Learner, ReferenceRun};
use crate::names::Naming;
use crate::observation::{Checkpoint, Observation};
use crate::state::State;
use crate::symptom::Symptom;
use crate::{compare, irreversible};

/// The measure that a faulted run is held to.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Reference {
    pub(crate) ignores: Ignores,
    pub(crate) naming: Naming,
    steps: Vec<Step>,
    disagreements: Vec<String>,
    pub(crate) troubles: Vec<Difference>,
    /// What the runs did that cannot be undone.
    irreversible: BTreeSet<Symptom>,
    /// The steps of all the runs, which a step that overlaps another is compared with.
    pub(crate) checkpoints: Vec<Checkpoint>,
}

impl Reference {
    /// Fewer runs than this cannot tell noise from a state that is reached only sometimes.
    pub const FEWEST_RUNS: usize = 3;

    /// Learns from runs with no faults. `ignore` is all that is left out, whatever the runs were told.
    pub fn learn(observations: &[Observation], ignore: &[Ignore]) -> Self {
        let mut reference = Self {
            ignores: Ignores::from(ignore.to_vec()),
            naming: Naming::learn(observations),
            ..Self::default()
        };
        let mut learner = Learner::default();
        let mut symptoms = BTreeSet::new();
        for checkpoint in observations.iter().flat_map(|each| &each.checkpoints) {
            let name = &checkpoint.step;
            if reference.step(name).is_none() {
                let runs = reference.runs_at(name, observations);
                let step = learner.learn_step(name, &runs, observations.len());
                reference.steps.push(step);
            }
            let Self {
                naming, ignores, ..
            } = &reference;
            for trouble in compare::troubles_under(checkpoint, naming, ignores) {
                if symptoms.insert(trouble.symptom.clone()) {
                    reference.troubles.push(trouble);
                }
            }
        }
        for step in &mut reference.steps {
            learner.allow_races(step);
        }
        reference.disagreements = learner.sentences;
        for observation in observations {
            let events = irreversible::events(observation, &reference.naming, &reference.ignores);
            let symptoms = events.into_iter().map(|event| event.symptom);
            reference.irreversible.extend(symptoms);
            reference
                .checkpoints
                .extend_from_slice(&observation.checkpoints);
        }
        reference
    }

    /// A sentence for each thing that the runs disagree on and that is not noise. A faulted run
    /// may end as any of them did.
    pub fn disagreements(&self) -> &[String] {
        &self.disagreements
    }

    /// What was stuck, restless or crashed with no fault at all.
    pub fn troubles(&self) -> &[Difference] {
        &self.troubles
    }

    /// What a run did that cannot be undone, and that none of these runs does.
    pub fn irreversible(&self, observation: &Observation) -> Vec<Difference> {
        let mut events = irreversible::events(observation, &self.naming, &self.ignores);
        // A step that these runs did not take may rightly do anything.
        events.retain(|it| self.step(&it.step).is_some());
        events.retain(|it| !self.irreversible.contains(&it.symptom));
        events
    }

    /// How a step went, if a reference run took it.
    pub fn pace(&self, step: &str) -> Option<Pace> {
        Some(self.step(step)?.pace)
    }

    /// The names of the steps that the runs took, in order.
    pub fn steps(&self) -> Vec<&str> {
        self.steps.iter().map(|step| step.name.as_str()).collect()
    }

    /// How `checkpoint` differs from the step of its name, if these runs took one.
    pub(crate) fn unlike_its_step(
        &self,
        checkpoint: &Checkpoint,
        earlier: &[Checkpoint],
    ) -> Option<Vec<Difference>> {
        let step = self.step(&checkpoint.step)?;
        let state = State::at(checkpoint, earlier, &self.naming, &self.ignores);
        Some(compare::differences(step, checkpoint, &state, &self.naming))
    }

    pub(crate) fn step(&self, name: &str) -> Option<&Step> {
        self.steps.iter().find(|step| step.name == name)
    }

    fn runs_at<'a>(&self, step: &str, observations: &'a [Observation]) -> Vec<ReferenceRun<'a>> {
        let mut runs = Vec::new();
        for observation in observations {
            let all = &observation.checkpoints;
            if let Some(index) = all.iter().position(|each| each.step == step) {
                runs.push(ReferenceRun {
                    checkpoint: &all[index],
                    state: State::at(&all[index], &all[..index], &self.naming, &self.ignores),
                });
            }
        }
        runs
    }
}
