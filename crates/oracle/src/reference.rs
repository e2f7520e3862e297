//! What fault-free runs agree on, step by step.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::compare;
use super::difference::Difference;
use super::expectation::{Expectation, Pace, Step};
use super::ignore::Ignore;
use super::names::Naming;
use super::noise::Expected;
use super::observation::{Checkpoint, Observation};
use super::state::{Fate, Group, Key, State};
use super::wording;

/// The measure that a faulted run is held to.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Reference {
    ignore: Vec<Ignore>,
    naming: Naming,
    steps: Vec<Step>,
    disagreements: Vec<String>,
    troubles: Vec<Difference>,
}

impl Reference {
    /// Fewer runs than this cannot tell noise from a state that is reached only sometimes.
    pub const FEWEST_RUNS: usize = 3;

    pub fn learn(observations: &[Observation], ignore: &[Ignore]) -> Self {
        let mut reference = Self {
            ignore: ignore.to_vec(),
            naming: Naming::learn(observations),
            ..Self::default()
        };
        let mut learner = Learner::default();
        for checkpoint in observations.iter().flat_map(|each| &each.checkpoints) {
            let name = &checkpoint.step;
            if reference.step(name).is_none() {
                let runs = reference.runs_at(name, observations);
                let step = learner.learn_step(name, &runs, observations.len());
                reference.steps.push(step);
            }
            for trouble in compare::troubles(checkpoint) {
                let is_same = |known: &Difference| known.signature == trouble.signature;
                if !reference.troubles.iter().any(is_same) {
                    reference.troubles.push(trouble);
                }
            }
        }
        for step in &mut reference.steps {
            learner.allow_races(step);
        }
        reference.disagreements = learner.sentences;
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

    /// How `checkpoint`, which follows those in `earlier`, differs from the same step here.
    pub fn compare(&self, checkpoint: &Checkpoint, earlier: &[Checkpoint]) -> Vec<Difference> {
        let Some(step) = self.step(&checkpoint.step) else {
            return Vec::new();
        };
        let state = State::at(checkpoint, earlier, &self.naming, &self.ignore);
        compare::differences(step, checkpoint, &state, &self.naming)
    }

    /// How a step went, if a reference run took it.
    pub fn pace(&self, step: &str) -> Option<Pace> {
        Some(self.step(step)?.pace)
    }

    /// The name of the step that came after `taken` others.
    pub fn step_after(&self, taken: usize) -> Option<&str> {
        Some(&self.steps.get(taken)?.name)
    }

    fn step(&self, name: &str) -> Option<&Step> {
        self.steps.iter().find(|step| step.name == name)
    }

    fn runs_at<'a>(&self, step: &str, observations: &'a [Observation]) -> Vec<ReferenceRun<'a>> {
        let mut runs = Vec::new();
        for observation in observations {
            let all = &observation.checkpoints;
            if let Some(index) = all.iter().position(|each| each.step == step) {
                runs.push(ReferenceRun {
                    checkpoint: &all[index],
                    state: State::at(&all[index], &all[..index], &self.naming, &self.ignore),
                });
            }
        }
        runs
    }
}

/// One reference run at one step.
struct ReferenceRun<'a> {
    checkpoint: &'a Checkpoint,
    state: State,
}

/// Learns steps, and collects what the runs disagree on.
#[derive(Default)]
struct Learner {
    sentences: Vec<String>,
    /// A disagreement that lasts through many steps is told once.
    told: BTreeSet<(Key, String)>,
    races: Vec<Race>,
}

/// A field that the runs left with different values in some step.
struct Race {
    key: Key,
    path: String,
    outcomes: Vec<Vec<String>>,
}

impl Learner {
    fn learn_step(&mut self, name: &str, runs: &[ReferenceRun], all_runs: usize) -> Step {
        if runs.len() < all_runs {
            self.sentences.push(format!(
                "only {} of {all_runs} fault-free runs reach step {name:?}",
                runs.len()
            ));
        }
        let mut step = Step {
            name: name.to_owned(),
            ..Step::default()
        };
        step.pace.wrote = runs.iter().all(|run| run.checkpoint.wrote);
        for run in runs {
            step.crashes = step.crashes.max(run.checkpoint.crashes.len());
            step.pace.restless |= run.checkpoint.restless.is_some();
            step.pace.busy_for = step.pace.busy_for.max(run.checkpoint.busy_for);
            step.deleted.extend(run.state.deleted.iter().cloned());
        }
        let keys: BTreeSet<&Key> = runs
            .iter()
            .flat_map(|run| run.state.groups.keys())
            .collect();
        let absent = Group::default();
        for key in keys {
            let groups: Vec<&Group> = runs
                .iter()
                .map(|run| run.state.groups.get(key).unwrap_or(&absent))
                .collect();
            let expectation = self.learn_group(name, key, &groups);
            step.groups.push((key.clone(), expectation));
        }
        step
    }

    fn learn_group(&mut self, step: &str, key: &Key, groups: &[&Group]) -> Expectation {
        let counts: Vec<usize> = groups.iter().map(|group| group.members.len()).collect();
        let frequency = |count: &&usize| counts.iter().filter(|each| each == count).count();
        let present = counts.iter().filter(|count| **count > 0);
        let usual = present.max_by_key(frequency).copied().unwrap_or_default();
        let mut alike = groups.to_vec();
        // An object from before the run is there whether or not the run has changed it.
        if key.fate != Fate::Changed {
            alike.retain(|group| group.members.len() == usual);
        }
        let example = groups.iter().find(|group| !group.members.is_empty());
        let lineage = example
            .map(|group| group.lineage.clone())
            .unwrap_or_default();
        if alike.len() < groups.len() {
            self.tell(key, "", wording::counts_disagree(step, key, &counts));
        }

        // One run alone does not show which of its values are random.
        let mut fields = None;
        if alike.len() > 1 || groups.len() == 1 {
            fields = Some(self.learn_fields(step, key, &alike));
        }
        let terminating = groups.iter().map(|group| group.terminating.len());
        Expectation {
            counts: counts.iter().copied().collect(),
            usual,
            fields,
            terminating: terminating.max().unwrap_or_default(),
            lineage,
        }
    }

    fn learn_fields(
        &mut self,
        step: &str,
        key: &Key,
        groups: &[&Group],
    ) -> BTreeMap<String, Expected> {
        let paths: BTreeSet<&String> = groups
            .iter()
            .flat_map(|group| group.fields.keys())
            .collect();
        let mut fields = BTreeMap::new();
        for path in paths {
            let values: Vec<&[String]> = groups
                .iter()
                .map(|group| group.fields.get(path).map_or(&[][..], Vec::as_slice))
                .collect();
            let lesson = Expected::learn(path, &values);
            if lesson.is_flaky {
                self.tell(
                    key,
                    path,
                    wording::values_disagree(step, key, path, &values),
                );
                self.races.push(Race {
                    key: key.clone(),
                    path: path.clone(),
                    outcomes: values.iter().map(|each| each.to_vec()).collect(),
                });
            }
            fields.insert(path.clone(), lesson.expected);
        }
        fields
    }

    /// A race that shows in one step is run in others too, where a few runs may agree by chance.
    fn allow_races(&self, step: &mut Step) {
        for (key, expectation) in &mut step.groups {
            let Some(fields) = &mut expectation.fields else {
                continue;
            };
            for race in self.races.iter().filter(|race| race.key == *key) {
                if let Some(expected) = fields.get_mut(&race.path) {
                    expected.widen_to(&race.outcomes);
                }
            }
        }
    }

    fn tell(&mut self, key: &Key, path: &str, sentence: String) {
        if self.told.insert((key.clone(), path.to_owned())) {
            self.sentences.push(sentence);
        }
    }
}
