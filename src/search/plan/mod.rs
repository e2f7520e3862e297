//! From runs with no faults, the list of trials worth making, the likeliest to find something first.

#![deny(clippy::disallowed_types, clippy::disallowed_methods)]

mod draft;
mod handshakes;
mod kind;
mod names;
mod omission;
mod requests;
mod scope;
mod target;
#[cfg(test)]
mod tests;
mod trial;
mod watches;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::json;
use siphasher::sip::SipHasher24;

use self::draft::Drafts;
pub use self::kind::TrialKind;
pub use self::scope::Scope;
pub use self::target::Recorded;
pub use self::trial::{PlannedTrial, loose_match};
use crate::journal::Journal;
use crate::profile::Rule;
use crate::results::Specification;

/// How a plan's file begins.
pub const MARK: &[u8] = b"{\n  \"plan\"";
pub const FORMAT: u64 = 1;

/// What `--dry-run` writes and `--plan` reads.
#[derive(Clone, Serialize, Deserialize)]
pub struct SearchPlan {
    /// The format. It comes first, so that it marks the file.
    pub plan: u64,
    /// The search that the plan was made for.
    #[serde(flatten)]
    pub specification: Specification,
    pub trials: Vec<PlannedTrial>,
    /// A sentence for each sort of trial that was not planned.
    pub left_out: Vec<String>,
}

/// Share `index` of `count`, where `index` may run from 0 or from 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shard {
    pub index: u64,
    pub count: u64,
}

impl SearchPlan {
    /// Plans from the first of `runs`. The others show which names change from run to run.
    pub fn of_runs(runs: &[&Journal], scope: &Scope) -> Self {
        let mut drafts = Drafts::default();
        let targets = target::targets(runs);
        requests::plan(&targets, scope, &mut drafts);
        handshakes::plan(runs, &targets, scope, &mut drafts);
        if let Some(journal) = runs.first() {
            watches::plan(journal, &targets, scope, &mut drafts);
        }
        let (trials, omissions) = drafts.into_trials();
        let mut left_out = omissions.sentences();
        if scope.kinds.is_empty() && watches::has_any(&targets) {
            left_out.push(
                "deaf-watch, since no real watch is silent for ever (--faults deaf-watch tries it)"
                    .into(),
            );
        }
        Self {
            plan: FORMAT,
            specification: Specification::default(),
            trials,
            left_out,
        }
    }

    /// One trial of the same rules for each seed.
    pub fn of_seeds(label: &str, rules: &[Rule], first: u64, count: u64) -> Self {
        let mut trials = Vec::new();
        for offset in 0..count {
            let seed = first.wrapping_add(offset);
            trials.push(PlannedTrial {
                name: format!("seed-{seed}"),
                fault: label.into(),
                target: format!("seed {seed}"),
                cause: format!("{label} with seed {seed}"),
                step: None,
                seed: Some(seed),
                rules: rules.to_vec(),
            });
        }
        Self {
            plan: FORMAT,
            specification: Specification::default(),
            trials,
            left_out: Vec::new(),
        }
    }

    /// Says what is wrong with a plan that was read from a file, which someone may have edited.
    pub fn check(&self) -> Result<(), String> {
        if self.plan > FORMAT {
            return Err(format!(
                "it is of format {}, from a later release",
                self.plan
            ));
        }
        if self.trials.is_empty() {
            return Err("it has no trials".into());
        }
        let mut names = BTreeSet::new();
        for PlannedTrial { name, .. } in &self.trials {
            if !is_file_name(name) || !names.insert(name) {
                return Err(format!(
                    "the name `{name}` is used twice, or has more in it than letters, digits, - and _"
                ));
            }
        }
        Ok(())
    }

    /// Equal for equal plans, so that the results of different plans are never merged.
    pub fn id(&self) -> String {
        let content = json!(self.trials).to_string();
        format!("{:016x}", SipHasher24::new().hash(content.as_bytes()))
    }
}

impl Shard {
    /// For shards that read one plan, and so can take turns.
    pub fn has_place(self, place: usize) -> bool {
        place as u64 % self.count == self.index % self.count
    }

    /// For shards that each made their own plan, in which the order of trials may differ.
    pub fn has_trial(self, trial: &PlannedTrial) -> bool {
        let number = match trial.seed {
            Some(seed) => seed,
            None => SipHasher24::new().hash(trial.name.as_bytes()),
        };
        number % self.count == self.index % self.count
    }
}

/// Whether a trial's name is safe to make a file name from.
pub fn is_file_name(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
    !name.is_empty() && name.chars().all(is_plain)
}
