//! Gathers the trials that found the same thing.

use std::collections::{BTreeSet, HashMap};

use super::exploration::Exploration;
use super::known::{KnownFinding, first_new};
use super::outcome::TrialOutcome;
use super::trial::TrialResult;

/// The trials that show one finding.
pub struct FindingGroup<'a> {
    /// The one that repeats most surely.
    pub example: &'a TrialResult,
    pub others: Vec<&'a TrialResult>,
}

impl Exploration {
    /// The accepted finding that this trial shows, if it shows nothing else that is new.
    pub fn accepted_as(&self, trial: &TrialResult) -> Option<&KnownFinding> {
        let id = trial.id.as_ref()?;
        if first_new(trial.ids(), &self.known).is_some() {
            return None;
        }
        let mut accepted = self.known.iter().filter(|known| known.is_accepted());
        accepted.find(|known| known.id == *id)
    }

    /// The worst first.
    pub(super) fn findings(&self) -> Vec<FindingGroup<'_>> {
        let mut trials: Vec<_> = self
            .trials
            .iter()
            .filter(|trial| trial.result.is_finding())
            .collect();
        // Names break ties, so that the order depends on neither timing nor sharding.
        trials.sort_by(|a, b| {
            let by_sureness = sureness(b).total_cmp(&sureness(a));
            a.result
                .cmp(&b.result)
                .then(by_sureness)
                .then(a.name.cmp(&b.name))
        });

        let mut groups: Vec<FindingGroup> = Vec::new();
        let mut places: HashMap<(&str, bool), usize> = HashMap::new();
        for trial in trials {
            if let Some(id) = trial.id.as_ref().or(trial.group.as_ref()) {
                let key = (id.as_str(), self.accepted_as(trial).is_some());
                if let Some(place) = places.get(&key) {
                    groups[*place].others.push(trial);
                    continue;
                }
                places.insert(key, groups.len());
            }
            groups.push(FindingGroup {
                example: trial,
                others: Vec::new(),
            });
        }
        groups
    }

    /// The trials of each finding, with the surest first.
    pub fn trials_by_finding(&self) -> Vec<Vec<TrialResult>> {
        let trials_of = |group: FindingGroup| {
            [group.example]
                .into_iter()
                .chain(group.others)
                .cloned()
                .collect()
        };
        self.findings().into_iter().map(trials_of).collect()
    }

    pub(super) fn trials_that(&self, outcome: TrialOutcome) -> Vec<&TrialResult> {
        self.trials
            .iter()
            .filter(|trial| trial.result == outcome)
            .collect()
    }
}

impl FindingGroup<'_> {
    /// Every object that one of the trials found wrong, each once.
    pub fn objects(&self) -> Vec<&str> {
        let trials = self.others.iter().chain([&self.example]);
        let objects = trials.flat_map(|trial| &trial.objects);
        let distinct: BTreeSet<&str> = objects.map(String::as_str).collect();
        distinct.into_iter().collect()
    }
}

/// The share of its runs in which a finding showed.
fn sureness(trial: &TrialResult) -> f64 {
    match trial.repeated {
        Some([times, runs]) if runs > 0 => f64::from(times) / f64::from(runs),
        _ => 0.0,
    }
}
