//! From runs with no faults, the list of trials worth making, the likeliest to find something first.

#![deny(clippy::disallowed_types, clippy::disallowed_methods)]

mod choice;
mod courses;
mod draft;
mod failovers;
mod handshakes;
mod kind;
mod names;
mod omission;
mod overlaps;
pub mod pairs;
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

pub use self::choice::Choice;
use self::draft::Drafts;
pub use self::kind::TrialKind;
pub use self::scope::Scope;
use self::target::PlanTarget;
pub use self::target::Recorded;
pub use self::trial::{PlannedTrial, is_under_way, loose_match};
use crate::course::{CREATE, Course, DELETE, Survey};
use crate::journal::Journal;
use crate::oracle::START;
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
    /// What may follow from those trials. With none, nothing does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub choice: Option<Choice>,
}

/// What is known about the first sample, for the trials that have no faults.
pub struct Sampled {
    pub survey: Survey,
    pub has_pods: bool,
}

/// Share `index` of `count`, where `index` may run from 0 or from 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shard {
    pub index: u64,
    pub count: u64,
}

impl SearchPlan {
    /// Plans from the first of `runs`. The others show which names change from run to run.
    pub fn of_runs(runs: &[&Journal], sampled: Option<&Sampled>, scope: &Scope) -> Self {
        let mut drafts = Drafts::default();
        let targets = target::targets(runs);
        draft_faults(runs, &targets, scope, &mut drafts);
        if let Some(Sampled { survey, has_pods }) = sampled {
            courses::plan(survey, *has_pods, scope, &mut drafts);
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
            choice: None,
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
                steps: None,
                rules: rules.to_vec(),
            });
        }
        Self {
            plan: FORMAT,
            specification: Specification::default(),
            trials,
            left_out: Vec::new(),
            choice: None,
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

/// The trials with faults in the steps that a course adds. `runs` took it with no faults.
pub fn on_course(course: &Course, runs: &[&Journal], scope: &Scope) -> Vec<PlannedTrial> {
    let mut drafts = Drafts::following(&course.key());
    draft_faults(runs, &target::targets(runs), scope, &mut drafts);
    let (mut trials, _) = drafts.into_trials();
    trials.retain(|trial| match trial.step.as_deref() {
        None | Some(START | DELETE) => false,
        Some(CREATE) => trial.fault == TrialKind::Overlap.name(),
        Some(_) => true,
    });
    for trial in &mut trials {
        trial.steps = Some(course.clone());
        if let Some(edit) = course.edit() {
            trial.target += &format!(" [{} {}]", edit.field, edit.change);
            trial.cause += &format!(", where the edit is that {}", edit.clause());
        }
    }
    trials
}

fn draft_faults(runs: &[&Journal], targets: &[PlanTarget], scope: &Scope, drafts: &mut Drafts) {
    requests::plan(targets, scope, drafts);
    handshakes::plan(runs, targets, scope, drafts);
    if let Some(journal) = runs.first() {
        watches::plan(journal, targets, scope, drafts);
        overlaps::plan(journal, targets, scope, drafts);
        failovers::plan(journal, targets, scope, drafts);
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
