//! Learns what to expect of a step from the reference runs, and what they disagree on.

use std::collections::{BTreeMap, BTreeSet};

use crate::expectation::{Counts, Expectation, Step};
use crate::fields::{Field, FieldMap};
use crate::noise::Expected;
use crate::observation::Checkpoint;
use crate::pairing::{Pairing, Records};
use crate::state::{Count, Fate, Group, Key, State};
use crate::wording;

/// One reference run at one step.
pub struct ReferenceRun<'a> {
    pub checkpoint: &'a Checkpoint,
    pub state: State,
}

#[derive(Default)]
pub struct Learner {
    /// One for each disagreement.
    pub sentences: Vec<String>,
    /// A disagreement that lasts through many steps is told once.
    told: BTreeSet<Topic>,
    /// The fields that the runs left with different values in some step.
    races: BTreeMap<Key, Vec<Race>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Topic {
    Count(Key),
    Path(Key, String),
    Line(String),
}

struct Race {
    field: Field,
    outcomes: Vec<Vec<String>>,
}

impl Learner {
    pub fn learn_step(&mut self, name: &str, runs: &[ReferenceRun], all_runs: usize) -> Step {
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
        for ReferenceRun { checkpoint, state } in runs {
            step.crashes = step.crashes.max(checkpoint.crashes.len());
            step.restless |= state.restless.is_some();
            step.pace.restless |= checkpoint.restless.is_some();
            step.pace.busy_for = step.pace.busy_for.max(checkpoint.busy_for);
            step.deleted.extend(state.deleted.iter().cloned());
        }

        let states = || runs.iter().map(|run| &run.state);
        let keys: BTreeSet<&Key> = states().flat_map(|state| state.groups.keys()).collect();
        let absent = Group::default();
        for key in keys {
            let groups = states().map(|state| state.groups.get(key).unwrap_or(&absent));
            let expectation = self.learn_group(name, key, &Vec::from_iter(groups));
            step.groups.push((key.clone(), expectation));
        }
        let lines: BTreeSet<&String> = states().flat_map(|state| state.lines.keys()).collect();
        for line in lines {
            let counts = states().map(|state| state.lines.get(line).copied().unwrap_or_default());
            let counts = self.learn_line(name, line, &Vec::from_iter(counts));
            step.lines.insert(line.clone(), counts);
        }
        step
    }

    /// A race that shows in one step is run in others too, where a few runs may agree by chance.
    pub fn allow_races(&self, step: &mut Step) {
        for (key, expectation) in &mut step.groups {
            let Some(fields) = &mut expectation.fields else {
                continue;
            };
            for race in self.races.get(key).into_iter().flatten() {
                if let Some(expected) = fields.get_mut(&race.field) {
                    expected.widen_to(&race.outcomes);
                }
            }
        }
    }

    fn learn_line(&mut self, step: &str, line: &str, runs: &[Count]) -> Counts {
        let counts = Counts::learn(runs);
        if counts.seen.len() > 1 {
            let numbers: Vec<usize> = runs.iter().map(|count| count.all).collect();
            let sentence = wording::line_counts_disagree(step, line, &numbers);
            self.tell(Topic::Line(line.to_owned()), sentence);
        }
        counts
    }

    fn learn_group(&mut self, step: &str, key: &Key, groups: &[&Group]) -> Expectation {
        let counts: Vec<Count> = groups.iter().map(|group| group.count()).collect();
        let counts = Counts::learn(&counts);
        let mut alike = groups.to_vec();
        // An object from before the run is there whether or not the run has changed it.
        if key.fate != Fate::Changed {
            alike.retain(|group| group.members.len() == counts.usual);
        }
        if alike.len() < groups.len() {
            let numbers: Vec<usize> = groups.iter().map(|group| group.members.len()).collect();
            let sentence = wording::counts_disagree(step, key, &numbers);
            self.tell(Topic::Count(key.clone()), sentence);
        }

        let present = groups.iter().filter(|group| !group.members.is_empty());
        let lineage = present.map(|group| &group.lineage).min();
        let terminating = groups.iter().map(|group| group.terminating.len());
        let mut expectation = Expectation {
            counts,
            fields: None,
            pairings: Vec::new(),
            terminating: terminating.max().unwrap_or_default(),
            lineage: lineage.cloned().unwrap_or_default(),
        };
        // One run alone does not show which of its values are random.
        if alike.len() > 1 || groups.len() == 1 {
            let records: Vec<&Records> = alike.iter().map(|group| &group.records).collect();
            expectation.fields = Some(self.learn_fields(step, key, &alike));
            expectation.pairings = Pairing::learn(&records);
        }
        expectation
    }

    fn learn_fields(&mut self, step: &str, key: &Key, groups: &[&Group]) -> FieldMap<Expected> {
        let all: BTreeSet<&Field> = groups.iter().flat_map(|it| it.fields.keys()).collect();
        let mut fields = FieldMap::default();
        for field in all {
            let values: Vec<&[String]> = groups
                .iter()
                .map(|group| group.fields.get(field).map_or(&[][..], Vec::as_slice))
                .collect();
            let lesson = Expected::learn(field, &values);
            if lesson.is_flaky {
                let sentence = wording::values_disagree(step, key, field, &values);
                self.tell(Topic::Path(key.clone(), field.path.clone()), sentence);
                self.races.entry(key.clone()).or_default().push(Race {
                    field: field.clone(),
                    outcomes: values.iter().map(|each| each.to_vec()).collect(),
                });
            }
            fields.insert(field.clone(), lesson.expected);
        }
        fields
    }

    fn tell(&mut self, topic: Topic, sentence: String) {
        if self.told.insert(topic) {
            self.sentences.push(sentence);
        }
    }
}
