//! The trials of known findings, which are run before all others, and each alone.

#![deny(clippy::disallowed_types, clippy::disallowed_methods)]

use std::collections::{BTreeSet, VecDeque};

use super::inquiry::Conclusion;
use super::strategy::{Numbered, PackOutcome, Strategy};
use crate::results::KnownFinding;
use crate::search::plan::{PlannedTrial, SearchPlan};

#[derive(Default)]
pub struct Known {
    pub findings: Vec<KnownFinding>,
    /// Trials of theirs that are to be run even if the plan does not have them.
    pub trials: Vec<PlannedTrial>,
}

/// Hands out the trials of known findings, and then those of another strategy.
pub struct KnownFirst<S> {
    keys: BTreeSet<String>,
    first: VecDeque<Numbered>,
    rest: S,
}

impl Known {
    /// They go at the end, so that no other trial moves to another shard.
    pub fn add_to(&self, plan: &mut SearchPlan) {
        let mut keys: BTreeSet<String> = plan.trials.iter().map(PlannedTrial::key).collect();
        for trial in &self.trials {
            if keys.insert(trial.key()) {
                plan.trials.push(trial.clone());
            }
        }
    }
}

impl<S> KnownFirst<S> {
    pub fn new(known: &[KnownFinding], rest: S) -> Self {
        Self {
            keys: known.iter().flat_map(|it| it.trial_key.clone()).collect(),
            first: VecDeque::new(),
            rest,
        }
    }
}

impl<S: Strategy> Strategy for KnownFirst<S> {
    fn add(&mut self, trials: Vec<Numbered>) {
        let is_known = |each: &Numbered| self.keys.contains(&each.trial.key());
        let (first, others): (Vec<_>, Vec<_>) = trials.into_iter().partition(is_known);
        self.first.extend(first);
        self.rest.add(others);
    }

    fn next(&mut self, most: usize) -> Vec<Numbered> {
        match self.first.pop_front() {
            Some(trial) => vec![trial],
            None => self.rest.next(most),
        }
    }

    fn learn(&mut self, trial: &PlannedTrial, conclusion: &Conclusion) {
        self.rest.learn(trial, conclusion);
    }

    fn learn_of_pack(&mut self, first: &PlannedTrial, outcome: PackOutcome) {
        self.rest.learn_of_pack(first, outcome);
    }
}
