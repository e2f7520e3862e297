//! What the dispatcher asks of whatever chooses the next run.

use super::inquiry::Conclusion;
use crate::search::plan::PlannedTrial;

/// A trial, and its number in the whole plan.
#[derive(Clone)]
pub struct Numbered {
    pub number: usize,
    pub trial: PlannedTrial,
}

/// What became of a run that carried several trials' faults.
pub struct PackOutcome {
    /// The trials that it has not cleared, and that must be run again.
    pub uncleared: Vec<Numbered>,
    /// The numbers of those among them that must be run alone.
    pub suspects: Vec<usize>,
    pub survived: bool,
}

pub trait Strategy {
    /// The trials whose faults the next run is to carry. There are none if there is nothing to run
    /// now, and it is asked again after each result.
    fn next(&mut self, most: usize) -> Vec<Numbered>;

    /// Takes trials that have been planned since the search began.
    fn add(&mut self, trials: Vec<Numbered>);

    fn learn(&mut self, trial: &PlannedTrial, conclusion: &Conclusion);

    /// `first` is the first trial of the pack.
    fn learn_of_pack(&mut self, first: &PlannedTrial, outcome: PackOutcome);
}
