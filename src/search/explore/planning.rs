//! Where a search's trials come from, and which of them are this search's to run.

#![deny(clippy::disallowed_types, clippy::disallowed_methods)]

use std::collections::{BTreeMap, BTreeSet};

use super::error::Error;
use super::strategy::Numbered;
use crate::course::{Course, Wishes};
use crate::results::TrialResult;
use crate::run::Cluster;
use crate::search::evidence::References;
use crate::search::examiner::Examiner;
use crate::search::judge::Aim;
use crate::search::plan::{
    self, Choice, PlannedTrial, Recorded, Sampled, Scope, SearchPlan, Shard, TrialKind,
};
use crate::search::spec::SearchSpec;
use crate::search::trial::Trials;

/// The options by which [`PlanSource::options`] says how the trials were chosen. A plan in a file
/// stands in for them.
pub const CHOOSING: [&str; 7] = [
    "--faults",
    "--only",
    "--skip",
    "--edit-skip",
    "--edit-value",
    "--seeds",
    "--plan",
];

pub enum PlanSource {
    /// Each of these kinds, or of the default ones, at each request that is chosen.
    Requests { choice: Choice, wishes: Wishes },
    /// A plan of seeds, which every shard makes alike.
    Seeds(SearchPlan),
    /// A plan that `--dry-run` wrote.
    File(SearchPlan),
}

/// Plans for one command and one choice, at the start of a search and as it goes.
pub struct Planner<'a> {
    pub spec: &'a SearchSpec,
    pub choice: Choice,
}

impl PlanSource {
    pub fn options(&self) -> Vec<(&'static str, String)> {
        let mut options = Vec::new();
        match self {
            Self::Requests { choice, wishes } => {
                let Choice { kinds, only, skip } = choice;
                options.extend(wishes.skip.iter().map(|it| ("--edit-skip", it.clone())));
                options.extend(
                    wishes
                        .values
                        .iter()
                        .map(|it| ("--edit-value", it.to_string())),
                );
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
                let first = plan.trials.first().map(PlannedTrial::key);
                options.push((
                    "--seeds",
                    format!("from trial {}", first.unwrap_or_default()),
                ));
            }
            Self::File(plan) => options.push(("--plan", plan.id())),
        }
        options
    }

    /// What the user wants of edits, if the plan needs a survey of them.
    pub fn wishes_to_survey(&self, spec: &SearchSpec) -> Option<&Wishes> {
        match self {
            Self::Requests { choice, wishes } if needs_survey(spec, choice) => Some(wishes),
            _ => None,
        }
    }

    /// This may make one more run, to learn which edits are allowed.
    pub fn plan(
        &self,
        spec: &SearchSpec,
        examiner: &mut Examiner,
        trials: &dyn Trials,
    ) -> Result<SearchPlan, Error> {
        match self {
            Self::Requests { choice, wishes } => {
                let choice = choice.clone();
                Planner { spec, choice }.first_plan(wishes, examiner, trials)
            }
            Self::Seeds(plan) => Ok(plan.clone()),
            Self::File(plan) => {
                require_current(plan, examiner.references())?;
                Ok(plan.clone())
            }
        }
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

impl Planner<'_> {
    pub fn includes(&self, kind: TrialKind) -> bool {
        self.scope(None, &|_| true).includes(kind)
    }

    pub fn tries_added_steps(&self) -> bool {
        let mut kinds = TrialKind::ALL.into_iter();
        kinds.any(|kind| kind.is_tried_in_added_steps() && self.includes(kind))
    }

    pub fn on_course(&self, course: &Course, references: &References) -> Vec<PlannedTrial> {
        let journals = references.journals();
        let is_chosen = |request: &Recorded| self.choice.has(request, journals[0]);
        plan::on_course(course, &journals, &self.scope(Some(course), &is_chosen))
    }

    fn first_plan(
        &self,
        wishes: &Wishes,
        examiner: &mut Examiner,
        trials: &dyn Trials,
    ) -> Result<SearchPlan, Error> {
        let mut sampled = None;
        let mut failure = None;
        if needs_survey(self.spec, &self.choice) {
            match examiner.survey(trials, wishes)? {
                Ok(survey) => {
                    if let Some(field) = survey.unknown_fields.first() {
                        return Err(Error::UnknownField(field.clone()));
                    }
                    let has_pods = examiner.references().has_pods();
                    sampled = Some(Sampled { survey, has_pods });
                }
                Err(reason) => {
                    failure = Some(format!(
                        "edit, pod and cascade, since the run that looks for edits failed: {reason}"
                    ))
                }
            }
        }
        let journals = examiner.references().journals();
        let is_chosen = |request: &Recorded| self.choice.has(request, journals[0]);
        let mut scope = self.scope(None, &is_chosen);
        scope.has_room_for_a_standby &= !examiner.needs_the_machine_alone();
        let mut plan = SearchPlan::of_runs(&journals, sampled.as_ref(), &scope);
        if plan.trials.is_empty() {
            return Err(Error::NothingToTry(
                plan.left_out.into_iter().chain(failure).collect(),
            ));
        }
        plan.left_out.extend(failure);
        plan.choice = Some(self.choice.clone());
        Ok(plan)
    }

    fn scope<'a>(
        &'a self,
        course: Option<&'a Course>,
        is_chosen: &'a dyn Fn(&Recorded) -> bool,
    ) -> Scope<'a> {
        let run = &self.spec.run;
        Scope {
            kinds: &self.choice.kinds,
            in_sandbox: self.spec.in_sandbox(),
            in_envtest: matches!(run.cluster, Cluster::Envtest),
            is_controller: run.workload.controller().is_some(),
            has_samples: has_samples(self.spec),
            // Only Linux tells which process a request is of.
            has_room_for_a_standby: !self.spec.shares_ports() && cfg!(target_os = "linux"),
            course,
            has_outside_state: run
                .workload
                .observe()
                .is_some_and(|it| it.observe_command.is_some()),
            is_chosen,
        }
    }
}

fn has_samples(spec: &SearchSpec) -> bool {
    let controller = spec.run.workload.controller();
    controller.is_some_and(|controller| !controller.samples.is_empty())
}

fn needs_survey(spec: &SearchSpec, choice: &Choice) -> bool {
    spec.in_sandbox() && has_samples(spec) && choice.has_courses()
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
    for trial in plan.trials.iter().filter(|trial| trial.steps.is_none()) {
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
