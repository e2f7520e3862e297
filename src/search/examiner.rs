//! Makes the reference runs, and then judges other runs against them.
//!
//! Every recording passes through here, so this is also where the values of Secrets are taken out.
//! A value that is secret in any run is hidden in all.

use std::thread;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::censor::Censor;
use super::evidence::{Evidence, Mishap, References};
use super::judge::{Judgement, Standard, judge};
use super::spec::SearchSpec;
use super::trial::{
    Faults, Freshness, Interrupted, Recording, Rerun, TrialSpec, Trials, diagnosis,
};
use crate::observe::Guide;
use crate::oracle::{Reference, Secrets};
use crate::results::TrialOutcome;
use crate::run::Cluster;

/// client-go's 10 s for a handshake, or its ten retries a second apart, must fit in a trial.
const RETRY_ALLOWANCE: Duration = Duration::from_secs(16);
/// Runs that are not in a plan are numbered from here, so that `KUBEFAULT_TRIAL` stays unique.
const FIRST_EXTRA_NUMBER: usize = 1_000_001;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// kubefault could not make a run with no faults.
    #[error("{}", .0.reason)]
    Mishap(Mishap),
    #[error("the command must pass with no faults, and did not: {}", .0.reason)]
    Fails(Mishap),
    #[error(
        "with no faults the command passed once but not twice ({}); give --before to reset what it changes",
        .0.reason
    )]
    NeedsReset(Mishap),
    #[error(
        "with no faults the command passed once but not every time ({}), so no fault could be blamed for a failure",
        .0.reason
    )]
    NotRepeatable(Mishap),
    #[error(
        "the command made no connection through the proxy, so there is nothing to test; it must find its cluster in one of the usual ways, such as $KUBECONFIG"
    )]
    NoTraffic,
    #[error("{0}")]
    SuitesUntested(String),
    #[error("cannot draw a key to label Secrets with: {0}")]
    NoRandomness(getrandom::Error),
    #[error(transparent)]
    Interrupted(#[from] Interrupted),
}

pub struct Examiner<'a> {
    spec: &'a SearchSpec,
    references: References,
    standard: Standard,
    /// Every value that any run has met.
    secrets: Secrets,
    /// The values that were known when the references last changed. A run needs no others.
    secrets_of_references: Secrets,
    late_secrets: LateSecrets,
    limit: Option<Duration>,
    next_number: usize,
    company: InCompany,
}

/// All that an examiner has from its reference runs. It holds the values of Secrets.
#[derive(Serialize, Deserialize)]
pub struct Learned {
    references: References,
    secrets: Secrets,
    limit: Option<Duration>,
}

/// How the reference runs after the first are made.
#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    InTurn,
    /// At once, which is sooner over and shows whether trials can be made so too.
    SideBySide,
}

/// What came of making reference runs side by side.
#[derive(Clone, Copy)]
enum InCompany {
    Unharmed,
    Disagreed,
    Failed,
}

/// A run and its judgement. The values of Secrets are gone from both.
pub struct Examined {
    pub result: Result<Evidence, Mishap>,
    pub judgement: Judgement,
}

/// Whether values have turned out to be secret since earlier runs were examined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LateSecrets {
    None,
    /// An earlier trial may hold one, though that is unlikely.
    Some,
    /// The reference runs held one, so most likely every trial does.
    InReferences,
}

impl<'a> Examiner<'a> {
    /// Makes at least `wanted` runs with the faults `none`, and as many as the oracle needs.
    pub fn learn(
        trials: &dyn Trials,
        spec: &'a SearchSpec,
        none: &Faults,
        wanted: usize,
        pace: Pace,
    ) -> Result<Self, Error> {
        let mut examiner = Self::new(spec)?;
        let count = match spec.run.workload.observe() {
            Some(_) => wanted.max(Reference::FEWEST_RUNS),
            None => wanted,
        };
        examiner.make_first_run(trials, none)?;

        if pace == Pace::SideBySide {
            examiner.learn_side_by_side(trials, none, count)?;
        }
        for index in examiner.references.runs.len()..count {
            let trial = examiner.reference_trial(none, index, count);
            let evidence = examiner.require_pass(run_past_a_hiccup(trials, &trial)?)?;
            examiner.references.runs.push(evidence);
        }
        examiner.relearn();
        examiner.late_secrets = LateSecrets::None;
        Ok(examiner)
    }

    /// Makes one run with no faults. That shows that the command works, and is too few to judge by.
    pub fn try_once(trials: &dyn Trials, spec: &'a SearchSpec) -> Result<Self, Error> {
        let mut examiner = Self::new(spec)?;
        examiner.make_first_run(trials, &Faults::None)?;
        examiner.relearn();
        Ok(examiner)
    }

    pub fn recall(spec: &'a SearchSpec, learned: Learned) -> Result<Self, Error> {
        let mut examiner = Self {
            references: learned.references,
            secrets: learned.secrets,
            limit: learned.limit,
            ..Self::new(spec)?
        };
        examiner.relearn();
        Ok(examiner)
    }

    pub fn learned(&self) -> Learned {
        Learned {
            references: self.references.clone(),
            secrets: self.secrets.clone(),
            limit: self.limit,
        }
    }

    pub fn references(&self) -> &References {
        &self.references
    }

    pub fn standard(&self) -> &Standard {
        &self.standard
    }

    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    /// How long a run may take before it has hung.
    pub fn limit(&self) -> Duration {
        self.limit.unwrap_or(Duration::MAX)
    }

    pub fn set_limit(&mut self, limit: Duration) {
        self.limit = Some(limit);
    }

    /// A number for a run that is not in a plan.
    pub fn extra_number(&mut self) -> usize {
        self.next_number += 1;
        self.next_number - 1
    }

    /// Describes a run that is to be held against the references.
    pub fn trial(&self, number: usize, faults: Faults) -> TrialSpec {
        let mut rerun = Rerun::Never;
        if self.spec.can_rerun() {
            rerun = Rerun::AfterFailure;
        }
        TrialSpec {
            number,
            faults,
            limit: self.limit,
            patience: None,
            freshness: Freshness::Reset,
            rerun,
            guide: Guide {
                references: self.references.observations(),
                secrets: self.secrets_of_references.clone(),
                continues: None,
                pause: None,
            },
        }
    }

    /// Makes a run, and makes it once more if it is inconclusive.
    pub fn try_faults(
        &mut self,
        trials: &dyn Trials,
        number: usize,
        faults: Faults,
    ) -> Result<Examined, Interrupted> {
        let examined = self.examine(trials.run(&self.trial(number, faults.clone()))?);
        if examined.judgement.outcome != TrialOutcome::Inconclusive {
            return Ok(examined);
        }
        let number = self.extra_number();
        Ok(self.examine(trials.run(&self.trial(number, faults))?))
    }

    pub fn examine(&mut self, recording: Recording) -> Examined {
        let result = self.take_in(recording);
        let judgement = match &result {
            Ok(evidence) => judge(evidence, &self.standard),
            Err(mishap) => Judgement::inconclusive(&mishap.reason),
        };
        Examined { result, judgement }
    }

    /// What has turned out to be secret since this was last asked.
    pub fn take_late_secrets(&mut self) -> LateSecrets {
        std::mem::replace(&mut self.late_secrets, LateSecrets::None)
    }

    pub fn censor(&self) -> Censor {
        Censor::new(&self.secrets, &self.references.journals())
    }

    fn new(spec: &'a SearchSpec) -> Result<Self, Error> {
        // The key is never saved, so no value can be guessed from its label.
        let mut key = [0; 16];
        getrandom::fill(&mut key).map_err(Error::NoRandomness)?;
        let workload = &spec.run.workload;
        let ignore = workload.observe().map(|observe| observe.ignore.clone());
        Ok(Self {
            spec,
            references: References {
                runs: Vec::new(),
                ignore: ignore.unwrap_or_default(),
                is_controller: workload.controller().is_some(),
            },
            standard: Standard::default(),
            secrets: Secrets::with_key(key),
            secrets_of_references: Secrets::with_key(key),
            late_secrets: LateSecrets::None,
            limit: None,
            company: InCompany::Unharmed,
            next_number: FIRST_EXTRA_NUMBER,
        })
    }

    fn make_first_run(&mut self, trials: &dyn Trials, none: &Faults) -> Result<(), Error> {
        let first = self.reference_trial(none, 0, 1);
        let evidence = self.require_pass(run_past_a_hiccup(trials, &first)?)?;
        require_traffic(&evidence)?;
        self.limit = Some(limit_after(&evidence, self.spec));
        self.references.runs.push(evidence);
        Ok(())
    }

    /// Makes the remaining runs at once, and keeps them if that has made no difference. It does if
    /// the command binds a fixed port, or keeps a file in a fixed place.
    fn learn_side_by_side(
        &mut self,
        trials: &dyn Trials,
        none: &Faults,
        count: usize,
    ) -> Result<(), Interrupted> {
        let mut specs = Vec::new();
        for index in 1..count {
            let mut trial = self.reference_trial(none, index, count);
            // Each gets a sandbox of its own anyway, and none waits for the others' starts.
            trial.freshness = Freshness::Reset;
            trial.limit = trial.limit.map(|limit| limit.saturating_mul(count as u32));
            specs.push(trial);
        }
        let recordings = thread::scope(|scope| {
            let mut threads = Vec::new();
            for trial in &specs {
                threads.push(scope.spawn(|| trials.run(trial)));
            }
            Vec::from_iter(threads.into_iter().filter_map(|thread| thread.join().ok()))
        });
        let mut passed = Vec::new();
        for recording in recordings {
            passed.extend(self.require_pass(recording?).ok());
        }
        let mut together = self.references.clone();
        together.runs.extend(passed);
        together.hide(&self.secrets);
        let crashes = |evidence: &Evidence| {
            let steps = evidence
                .run
                .observation
                .iter()
                .flat_map(|it| &it.checkpoints);
            steps.map(|step| step.crashes.len()).sum::<usize>()
        };
        let usual = crashes(&together.runs[0]);
        let has_crashed_more = together.runs.iter().any(|run| crashes(run) > usual);
        // A disagreement that the runs caused in each other would be allowed in every trial.
        if together.runs.len() == count
            && !has_crashed_more
            && !Standard::learn(&together).has_disagreements()
        {
            self.references = together;
        } else {
            self.company = if together.runs.len() < count || has_crashed_more {
                InCompany::Failed
            } else {
                InCompany::Disagreed
            };
        }
        Ok(())
    }

    /// Whether runs that were made side by side got in each other's way.
    pub fn needs_the_machine_alone(&self) -> bool {
        match self.company {
            InCompany::Unharmed => false,
            InCompany::Failed => true,
            // Runs that disagree when they are made in turn too have a race of their own.
            InCompany::Disagreed => !self.standard.has_disagreements(),
        }
    }

    fn reference_trial(&mut self, none: &Faults, index: usize, count: usize) -> TrialSpec {
        let mut trial = TrialSpec {
            number: 0,
            faults: none.clone(),
            limit: self.limit,
            patience: None,
            freshness: Freshness::Reset,
            rerun: Rerun::Never,
            guide: Guide {
                secrets: self.secrets.clone(),
                ..Guide::default()
            },
        };
        if index > 0 {
            trial.number = self.extra_number();
        }
        if index > 0 && index + 1 == count {
            // With one run in another sandbox, what differs between sandboxes is learned as noise.
            trial.freshness = Freshness::NewlyStarted;
            if self.spec.can_rerun() {
                trial.rerun = Rerun::AfterPass;
            }
        }
        trial
    }

    fn require_pass(&mut self, recording: Recording) -> Result<Evidence, Error> {
        let evidence = match self.take_in(recording) {
            Ok(evidence) => evidence,
            Err(mut mishap) => {
                mishap.reason = diagnosis::explain(&mishap, self.spec);
                return Err(Error::Mishap(mishap));
            }
        };
        // What is amiss in the state of a reference run goes into the reference.
        let judgement = judge(&evidence, &Standard::default());
        let idleness = diagnosis::idleness(&evidence.run, self.spec);
        let (reason, is_idle) = match (judgement.outcome, idleness) {
            (TrialOutcome::Survived, None) => return Ok(evidence),
            (TrialOutcome::Survived, Some(idleness)) => (idleness, true),
            _ => (judgement.detail, false),
        };
        let mut failure = Mishap {
            output: evidence.log(),
            may_hold_secrets: evidence.run.may_hold_secrets,
            journal: evidence.run.journal.text().into(),
            ..Mishap::new(reason)
        };
        failure.hide(&self.secrets);
        if self.references.is_controller {
            failure.reason = diagnosis::explain(&failure, self.spec);
        }
        if is_idle {
            return Err(Error::Mishap(failure));
        }
        let is_users_cluster = matches!(self.spec.run.cluster, Cluster::Given);
        if self.references.runs.is_empty() {
            Err(Error::Fails(failure))
        } else if is_users_cluster && self.spec.before.is_none() {
            Err(Error::NeedsReset(failure))
        } else {
            Err(Error::NotRepeatable(failure))
        }
    }

    fn take_in(&mut self, recording: Recording) -> Result<Evidence, Mishap> {
        if self.secrets.absorb(&recording.secrets) {
            self.late_secrets = self.late_secrets.max(LateSecrets::Some);
            if self.references.hide(&self.secrets) {
                self.late_secrets = LateSecrets::InReferences;
                self.relearn();
            }
        }
        let mut result = recording.result;
        match &mut result {
            Ok(evidence) => _ = evidence.hide(&self.secrets),
            Err(mishap) => mishap.hide(&self.secrets),
        }
        result
    }

    fn relearn(&mut self) {
        self.standard = Standard::learn(&self.references);
        self.secrets_of_references = self.secrets.clone();
    }
}

impl Error {
    /// The run with no faults that this error is about, if it left anything to look at.
    pub fn failed_run(&self) -> Option<&Mishap> {
        let (Self::Mishap(run)
        | Self::Fails(run)
        | Self::NeedsReset(run)
        | Self::NotRepeatable(run)) = self
        else {
            return None;
        };
        if run.output.is_empty() && run.journal.is_empty() {
            return None;
        }
        Some(run)
    }
}

fn run_past_a_hiccup(trials: &dyn Trials, trial: &TrialSpec) -> Result<Recording, Interrupted> {
    let recording = trials.run(trial)?;
    if recording.result.as_ref().is_err_and(|it| it.is_transient) {
        return trials.run(trial);
    }
    Ok(recording)
}

/// A command that sends the proxy nothing may be talking to another cluster, so it is not run twice.
fn require_traffic(first: &Evidence) -> Result<(), Error> {
    let journal = &first.run.journal;
    if !journal.connections.is_empty() {
        return Ok(());
    }
    match journal.untested_notes().into_iter().next() {
        Some(note) => Err(Error::SuitesUntested(note)),
        None => Err(Error::NoTraffic),
    }
}

fn limit_after(first: &Evidence, spec: &SearchSpec) -> Duration {
    let mut limit = Duration::from_secs((first.run.seconds * 3.0) as u64) + RETRY_ALLOWANCE;
    let workload = &spec.run.workload;
    if workload.controller().is_some()
        && let Some(observe) = workload.observe()
        && let Some(observation) = &first.run.observation
    {
        // Each step may take all of the oracle's patience and still heal.
        let steps = observation.checkpoints.len() as u32;
        limit = limit.saturating_add(observe.patience.saturating_mul(steps + 1));
    }
    limit
}
