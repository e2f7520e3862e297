//! What the runs with no faults teach, and so what a trial is held to.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::storm::{self, Storm};
use crate::base::text::printable;
use crate::journal::Journal;
use crate::k8s::rbac::Permission;
use crate::oracle::{Difference, Measure, Reference, Symptom};
use crate::profile::Fault;
use crate::run;
use crate::search::evidence::{CommandRun, References};

/// The default has learned nothing, and judges the reference runs themselves.
#[derive(Default)]
pub struct Standard {
    pub(super) is_controller: bool,
    /// `None` if the oracle was not watching.
    reference: Option<Reference>,
    /// The step that each reference run ended with.
    last_steps: Vec<String>,
    /// The `steps` of their profile.
    course: Option<serde_json::Value>,
    /// The most objects that a reference run created.
    usual_creates: Option<usize>,
    /// Whether the command passes when it is run a second time on what it left.
    pub(super) passes_twice: bool,
    /// What running the command twice changes even with no faults, as helm's second revision does.
    second_run_changes: Vec<Difference>,
    /// What RBAC refuses even with no faults, by the rule that is missing.
    usual_refusals: BTreeMap<String, Permission>,
    /// The requests that the controller sends all the time even with no faults.
    usual_polls: BTreeSet<String>,
}

impl Standard {
    pub fn learn(references: &References) -> Self {
        let mut standard = Self {
            is_controller: references.is_controller,
            course: references
                .journals()
                .first()
                .and_then(|it| it.epochs[0].profile.steps.clone()),
            usual_creates: references.journals().into_iter().map(creates).max(),
            usual_polls: references
                .journals()
                .into_iter()
                .flat_map(storm::polls)
                .collect(),
            ..Self::default()
        };
        for refused in references.journals().into_iter().flat_map(run::refusals) {
            standard.usual_refusals.insert(refused.rule(), refused);
        }
        let shared = references.observations().into_iter();
        let observations = Vec::from_iter(shared.map(Arc::unwrap_or_clone));
        if observations.is_empty() {
            return standard;
        }
        standard.reference = Some(Reference::learn(&observations, &references.ignore));
        for observation in &observations {
            let last = observation.checkpoints.last();
            standard.last_steps.extend(last.map(|it| it.step.clone()));
        }
        let rerun = references.runs.iter().find_map(|each| each.rerun.as_ref());
        if let Some(rerun) = rerun
            && rerun.end.passed()
        {
            standard.passes_twice = true;
            standard.second_run_changes = standard.lasting_differences(rerun);
        }
        standard
    }

    /// A sentence for each thing that the runs disagreed on, or that was amiss in them.
    pub fn doubts(&self) -> Vec<String> {
        let Some(reference) = &self.reference else {
            return Vec::new();
        };
        let mut sentences = reference.disagreements().to_vec();
        for trouble in reference.troubles() {
            sentences.push(format!("with no faults, {}", trouble.sentence));
        }
        for refused in self.usual_refusals.values() {
            sentences.push(format!("with no faults, {}", printable(&refused.refusal())));
        }
        sentences
    }

    /// The first request that RBAC refused in a run with faults, and in none without.
    pub(super) fn new_refusal(&self, journal: &Journal) -> Option<Permission> {
        let has_other_steps =
            self.reference.is_some() && journal.epochs[0].profile.steps != self.course;
        if journal.firings.is_empty() && !has_other_steps {
            return None;
        }
        let mut refused = run::refusals(journal).into_iter();
        refused.find(|it| !self.usual_refusals.contains_key(&it.rule()))
    }

    pub fn has_disagreements(&self) -> bool {
        let reference = self.reference.as_ref();
        reference.is_some_and(|reference| !reference.disagreements().is_empty())
    }

    /// The most telling comes first.
    pub(super) fn differences(&self, run: &CommandRun) -> Vec<Difference> {
        let (Some(reference), Some(observation)) = (&self.reference, &run.observation) else {
            return Vec::new();
        };
        let differences = reference.differences(observation);
        if differences.is_empty() && !was_shown_the_past(&run.journal) {
            return reference.irreversible(observation);
        }
        differences
    }

    pub(super) fn new_storm(&self, journal: &Journal) -> Option<Storm> {
        self.reference.as_ref()?;
        storm::find(journal, &self.usual_polls)
    }

    /// The same for a second try, which may clear away what the first one left, as helm does with
    /// its hooks.
    pub(super) fn lasting_differences(&self, rerun: &CommandRun) -> Vec<Difference> {
        let mut differences = self.differences(rerun);
        differences.retain(|difference| !difference.permanent);
        differences
    }

    /// Whether any second run of the command would have made this difference.
    pub(super) fn excuses(&self, difference: &Difference) -> bool {
        let changes = &self.second_run_changes;
        let identity = difference.symptom.identity();
        if changes.iter().any(|it| it.symptom.identity() == identity) {
            return true;
        }
        let is_changed = |object| changes.iter().any(|change| change.objects.contains(object));
        let is_about_changed =
            !difference.objects.is_empty() && difference.objects.iter().all(is_changed);
        is_about_changed && !matches!(difference.symptom, Symptom::Missing { .. })
    }

    /// The step after which a scenario was stopped, if it did not come to its end.
    pub(super) fn stopped_after<'a>(&self, run: &'a CommandRun) -> Option<&'a str> {
        let checkpoint = run.observation.as_ref()?.checkpoints.last()?;
        // An overlap ends the scenario, and so does another course than the references took.
        let steps = &run.journal.epochs[0].profile.steps;
        let may_be_its_end = checkpoint.measure != Measure::Reference || *steps != self.course;
        if may_be_its_end && !checkpoint.gave_up {
            return None;
        }
        let last = &checkpoint.step;
        if self.last_steps.is_empty() || self.last_steps.contains(last) {
            return None;
        }
        Some(last)
    }

    /// A command may mean to make several objects from one generateName, so a duplicate must be
    /// one more than usual.
    pub(super) fn is_more_created_in(&self, journal: &Journal) -> bool {
        self.usual_creates
            .is_some_and(|usual| creates(journal) > usual)
    }
}

/// A process that acts on what was true a while ago may rightly make things that then go again.
fn was_shown_the_past(journal: &Journal) -> bool {
    let mut faults = journal.firings.iter().flat_map(|firing| &firing.faults);
    faults.any(|fault| matches!(fault, Fault::Behind(_) | Fault::Freeze | Fault::CutOff))
}

fn creates(journal: &Journal) -> usize {
    let requests = journal.requests.iter();
    requests.filter(|request| request.created.is_some()).count()
}
