//! The findings that a project has accepted, and what a search says about each.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::outcome::TrialOutcome;
use super::trial::TrialResult;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct KnownFinding {
    pub id: String,
    pub status: KnownStatus,
    pub reason: String,
    /// How it was described when it was accepted.
    pub finding: String,
    /// The ids of the other differences that came with it.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub with: BTreeSet<String>,
    /// The key of the trial that showed it. There is none if this search makes its runs otherwise,
    /// and so cannot tell that it has gone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trial_key: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum KnownStatus {
    #[default]
    Bug,
    ByDesign,
    /// Its trial is still run, and it is new if it comes back.
    Fixed,
}

/// What a search has learned of a known finding.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    Shown,
    /// Its fault fired and did no harm, and no other trial showed it.
    Gone,
    /// Its trial ended so, which says neither that it is there nor that it has gone.
    Unanswered(TrialOutcome),
    NotTried,
}

impl KnownStatus {
    pub const ALL: [Self; 3] = [Self::Bug, Self::ByDesign, Self::Fixed];

    pub fn word(self) -> &'static str {
        match self {
            Self::Bug => "bug",
            Self::ByDesign => "by-design",
            Self::Fixed => "fixed",
        }
    }
}

impl KnownFinding {
    pub fn is_accepted(&self) -> bool {
        self.status != KnownStatus::Fixed
    }

    pub fn standing(&self, trials: &[TrialResult]) -> Standing {
        let shows_it = |trial: &TrialResult| trial.id.is_some() && trial.ids().contains(&self.id);
        if trials.iter().any(shows_it) {
            return Standing::Shown;
        }
        let is_its_own = |trial: &&TrialResult| trial.key.is_some() && trial.key == self.trial_key;
        match trials.iter().find(is_its_own).map(|trial| trial.result) {
            Some(TrialOutcome::Survived | TrialOutcome::Healed) => Standing::Gone,
            Some(outcome) => Standing::Unanswered(outcome),
            None => Standing::NotTried,
        }
    }
}

impl Standing {
    pub fn sentence(self) -> &'static str {
        match self {
            Self::Shown => "it is still there",
            Self::Gone => "its fault fired, and did no harm",
            Self::Unanswered(TrialOutcome::NotReached) => "its fault did not fire",
            Self::Unanswered(outcome) if outcome.is_finding() => {
                "its trial went wrong in another way"
            }
            Self::Unanswered(_) => "its trial gave no answer",
            Self::NotTried => "its trial was not run",
        }
    }
}

/// The place of the first of a run's `ids` that no accepted finding accounts for.
///
/// What came with a finding is accounted for only beside it. Alone, it has another cause.
pub fn first_new(ids: &[String], known: &[KnownFinding]) -> Option<usize> {
    let mut covered = BTreeSet::new();
    for finding in known {
        if finding.is_accepted() && ids.contains(&finding.id) {
            covered.insert(&finding.id);
            covered.extend(&finding.with);
        }
    }
    ids.iter().position(|id| !covered.contains(id))
}
