//! Chooses which trial to run next.

#![deny(clippy::disallowed_types, clippy::disallowed_methods)]

use std::collections::{BTreeSet, VecDeque};

use super::inquiry::Conclusion;
use crate::search::judge::Aim;
use crate::search::plan::PlannedTrial;

/// A trial, and its number in the whole plan.
#[derive(Clone)]
pub struct Numbered {
    pub number: usize,
    pub trial: PlannedTrial,
}

pub trait Strategy {
    /// `None` if there is nothing to run now. It is asked again after each result.
    fn next(&mut self) -> Option<Numbered>;

    fn learn(&mut self, trial: &PlannedTrial, conclusion: &Conclusion);
}

/// Follows a plan. Once something is found at a request, the other faults at it wait until the end,
/// since they would most likely find the same.
pub struct InPlanOrder {
    waiting: VecDeque<Numbered>,
    put_off: VecDeque<Numbered>,
    fruitful: BTreeSet<Place>,
}

/// An aim within a step.
type Place = (Aim, Option<String>);

impl InPlanOrder {
    pub fn new(trials: Vec<Numbered>) -> Self {
        Self {
            waiting: trials.into(),
            put_off: VecDeque::new(),
            fruitful: BTreeSet::new(),
        }
    }
}

impl Strategy for InPlanOrder {
    fn next(&mut self) -> Option<Numbered> {
        while let Some(next) = self.waiting.pop_front() {
            if !self.fruitful.contains(&place_of(&next.trial)) {
                return Some(next);
            }
            self.put_off.push_back(next);
        }
        self.put_off.pop_front()
    }

    fn learn(&mut self, trial: &PlannedTrial, conclusion: &Conclusion) {
        if conclusion.outcome.is_finding() {
            self.fruitful.insert(place_of(trial));
        }
    }
}

fn place_of(trial: &PlannedTrial) -> Place {
    (trial.aim(), trial.step.clone())
}
