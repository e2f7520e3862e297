//! Where a search's trials come from, and which of them are this search's to run.

#![deny(clippy::disallowed_types, clippy::disallowed_methods)]

use std::collections::{BTreeMap, BTreeSet};

use super::error::Error;
use super::strategy::Numbered;
use crate::profile::Match;
use crate::results::TrialResult;
use crate::run::Cluster;
use crate::search::evidence::References;
use crate::search::judge::Aim;
use crate::search::plan::{self, Recorded, Scope, SearchPlan, Shard, TrialKind};
use crate::search::spec::SearchSpec;

/// The options by which [`PlanSource::options`] says how the trials were chosen. A plan in a file
/// stands in for them.
pub const CHOOSING: [&str; 5] = ["--faults", "--only", "--skip", "--seeds", "--plan"];

pub enum PlanSource {
    /// Each of these kinds, or of the default ones, at each request that is chosen.
    Requests {
        kinds: Vec<TrialKind>,
        only: Vec<Match>,
        skip: Vec<Match>,
    },
    /// A plan of seeds, which every shard makes alike.
    Seeds(SearchPlan),
    /// A plan that `--dry-run` wrote.
    File(SearchPlan),
}

impl PlanSource {
    pub fn options(&self) -> Vec<(&'static str, String)> {
        let mut options = Vec::new();
        match self {
            Self::Requests { kinds, only, skip } => {
                for kind in BTreeSet::from_iter(kinds) {
                    options.push(("--faults", kind.name().into()));
                }
                for (flag, matches) in [("--only", only), ("--skip", skip)] {
                    for matcher in matches {
                        let fields = serde_json::Value::from(matcher.to_value());
                        options.push((flag, fields.to_string()));
                    }
                }
            }
            // A later search may go on to more seeds, so their number is left out.
            Self::Seeds(plan) => {
                let first = plan.trials.first().map(plan::PlannedTrial::key);
                options.push((
                    "--seeds",
                    format!("from trial {}", first.unwrap_or_default()),
                ));
            }
            Self::File(plan) => options.push(("--plan", plan.id())),
        }
        options
    }

    pub fn plan(&self, spec: &SearchSpec, references: &References) -> Result<SearchPlan, Error> {
        let journals = references.journals();
        let (kinds, only, skip) = match self {
            Self::Requests { kinds, only, skip } => (kinds, only, skip),
            Self::Seeds(plan) => return Ok(plan.clone()),
            Self::File(plan) => {
                require_current(plan, references)?;
                return Ok(plan.clone());
            }
        };
        let is_chosen = |request: &Recorded| {
            let holds = |matcher: &Match| journals[0].matches(matcher, request) == Some(true);
            (only.is_empty() || only.iter().any(holds)) && !skip.iter().any(holds)
        };
        let observe = spec.run.workload.observe();
        let scope = Scope {
            kinds,
            in_sandbox: spec.in_sandbox(),
            in_envtest: matches!(spec.run.cluster, Cluster::Envtest),
            is_controller: references.is_controller,
            has_outside_state: observe.is_some_and(|observe| observe.observe_command.is_some()),
            is_chosen: &is_chosen,
        };
        let plan = SearchPlan::of_runs(&journals, &scope);
        if plan.trials.is_empty() {
            return Err(Error::NothingToTry);
        }
        Ok(plan)
    }

    pub fn share_of(&self, plan: SearchPlan, shard: Shard) -> Vec<Numbered> {
        let mut share = Vec::new();
        for (place, trial) in plan.trials.into_iter().enumerate() {
            let is_ours = match self {
                Self::File(_) => shard.has_place(place),
                Self::Requests { .. } | Self::Seeds(_) => shard.has_trial(&trial),
            };
            if is_ours {
                let number = place + 1;
                share.push(Numbered { number, trial });
            }
        }
        share
    }
}

/// Takes the trials that are `done` out of `share`. They are known by their rules, since a name is
/// only a place among its siblings. So a trial that is left may need another name.
pub fn leave_out_done(share: &mut Vec<Numbered>, done: &[TrialResult]) {
    let keys: BTreeSet<&str> = done.iter().filter_map(|it| it.key.as_deref()).collect();
    share.retain(|each| !keys.contains(each.trial.key().as_str()));

    let taken: BTreeSet<&str> = done.iter().map(|result| result.name.as_str()).collect();
    for each in share {
        if taken.contains(each.trial.name.as_str()) {
            each.trial.name = format!("{}-{}", each.trial.name, each.trial.key());
        }
    }
}

/// A plan whose requests the command no longer makes would test nothing, and pass.
///
/// Steps, counts and fields are not compared, since a race may move those in a sound program.
fn require_current(plan: &SearchPlan, references: &References) -> Result<(), Error> {
    let journals = references.journals();
    let mut examples = BTreeMap::new();
    for trial in &plan.trials {
        if let aim @ (Aim::Request(_) | Aim::Watch(_)) = trial.aim() {
            examples.entry(aim).or_insert(trial);
        }
    }
    for trial in examples.values() {
        let Some(matcher) = trial.rules.first().and_then(plan::loose_match) else {
            continue;
        };
        let is_made = journals.iter().any(|journal| {
            let mut requests = journal.requests.iter();
            requests.any(|request| journal.matches(&matcher, request) != Some(false))
        });
        if !is_made {
            return Err(Error::StalePlan(trial.target.clone()));
        }
    }
    Ok(())
}
