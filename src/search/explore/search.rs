//! A whole search: runs with no faults, a plan, a trial for each entry, and the confirmed findings.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::background::Background;
use super::capacity::{self, Gauge};
use super::clerk::Clerk;
use super::dispatcher::{Dispatcher, Halt, Policy};
use super::error::Error;
use super::executor::{Executor, JobLimit, Pacing, SHORT_PATIENCE};
use super::folder::ResultsFolder;
use super::inquiry::Haste;
use super::known::{Known, KnownFirst};
use super::packing::{InTurn, Scarce};
use super::planning::{self, CHOOSING, PlanSource, Planner};
use super::rejudge::rejudge;
use super::sequels::Sequels;
use super::strategy::Numbered;
use crate::base::redact;
use crate::base::text::count;
use crate::results::{self, Exploration, Origin, StoppedBy, TrialOutcome, TrialResult};
use crate::search::Progress;
use crate::search::censor::Censor;
use crate::search::examiner::{Examiner, Pace};
use crate::search::fingerprint::Fingerprint;
use crate::search::memory::Memory;
use crate::search::plan::{SearchPlan, Shard};
use crate::search::spec::SearchSpec;
use crate::search::trial::{Faults, Trials};

/// A second run with no faults shows that the command can be repeated, and which names it makes up.
const PLANNING_RUNS: usize = 2;
/// How many user agents the results name.
const MAX_CLIENTS: usize = 3;

/// What the user asked for.
pub struct Explore<'a> {
    pub spec: &'a SearchSpec,
    pub trials: &'a dyn Trials,
    pub progress: &'a dyn Progress,
    pub folder: &'a ResultsFolder,
    pub source: PlanSource,
    pub background: Background,
    pub jobs: Jobs,
    /// Whether every run carries only one trial's faults.
    pub one_by_one: bool,
    pub budget: Option<SearchBudget>,
    pub shard: Shard,
    pub stop_at_first: bool,
    pub resume: bool,
    pub known: Known,
    /// The search adds what it learns of the cluster and the client.
    pub origin: Origin,
    /// Where to keep the reference runs for `repeat`.
    pub memory: Option<Memory>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Jobs {
    /// In a sandbox, as many as the machine can carry. Anywhere else, one.
    Auto,
    Exactly(usize),
}

#[derive(Clone, Copy)]
pub enum SearchBudget {
    Trials(usize),
    Time(Duration),
}

/// What a search did.
pub struct Searched {
    pub results: Exploration,
    /// The error that cut it short, if one did.
    pub failure: Option<Error>,
    /// What `--strict` has against every one of its trials, such as a rule that nothing matched.
    pub untested: Vec<String>,
}

/// What a search would do.
pub struct DryRun {
    pub plan: SearchPlan,
    pub path: PathBuf,
    /// How long one trial should take if nothing is found.
    pub estimate: Duration,
}

impl Explore<'_> {
    /// Plans, writes the plan, and runs none of it.
    pub fn dry_run(&self) -> Result<DryRun, Error> {
        let mut fingerprint = self.fingerprint();
        let mut examiner = self.learn()?;
        fingerprint.forget_outputs();
        let mut plan = self.source.plan(self.spec, &mut examiner, self.trials)?;

        // A reference run waits at each step, where a trial goes on as soon as the state is right.
        let mut seconds = examiner.references().runs[0].run.seconds;
        if self.spec.run.workload.observe().is_some() {
            let number = examiner.extra_number();
            if let Ok(evidence) = examiner
                .try_faults(self.trials, number, Faults::None)?
                .result
            {
                seconds = evidence.run.seconds;
            }
        }
        plan.specification = fingerprint.specification(&examiner.censor());
        Ok(DryRun {
            path: self.folder.save_plan(&plan)?,
            estimate: Duration::from_secs_f64(seconds),
            plan,
        })
    }

    pub fn run(&self) -> Result<Searched, Error> {
        let began = Instant::now();
        let mut fingerprint = self.fingerprint();
        let done = self.begin(&fingerprint)?;
        let stamp = self
            .memory
            .as_ref()
            .and_then(|memory| memory.stamp(self.spec, &fingerprint));
        let mut examiner = self.learn()?;
        if let Some((memory, stamp)) = self.memory.as_ref().zip(stamp) {
            memory.keep(stamp, &examiner);
        }
        self.try_background(&mut examiner)?;
        fingerprint.forget_outputs();

        let mut plan = self.source.plan(self.spec, &mut examiner, self.trials)?;
        self.known.add_to(&mut plan);
        let left_out = plan.left_out.clone();
        let spec = self.spec;
        let planner = plan.choice.take().map(|choice| Planner { spec, choice });
        let last_number = plan.trials.len();
        let mut share = self.source.share_of(plan, self.shard);
        let sequels = Sequels::new(planner, &share, last_number);
        planning::leave_out_done(&mut share, &done);
        let mut clerk = Clerk {
            spec: self.spec,
            fingerprint: &fingerprint,
            background: &self.background,
            folder: self.folder,
            results: self.first_results(done, &share, left_out),
            references: BTreeMap::new(),
            saved: Instant::now(),
        };
        clerk.results.origin = self.origin(&examiner);
        clerk.begin(&examiner)?;
        self.work_through(share, sequels, &mut examiner, clerk, began)
    }

    fn fingerprint(&self) -> Fingerprint<'_> {
        let mut options = self.source.options();
        for rule in &self.background.rules {
            options.push(("--rule", rule.to_value().to_string()));
        }
        options.extend(self.background.seed.map(|it| ("--seed", it.to_string())));
        Fingerprint::take(self.spec, options)
    }

    /// Refuses a plan or results of another search. Returns the trials that need not be run again.
    fn begin(&self, fingerprint: &Fingerprint) -> Result<Vec<TrialResult>, Error> {
        let own = fingerprint.specification(&Censor::default());
        if let PlanSource::File(plan) = &self.source
            && let Some(differences) = plan.specification.differences(&own, &CHOOSING)
        {
            return Err(Error::PlanOfAnother(differences));
        }
        if !self.resume {
            self.folder.set_earlier_aside()?;
            return Ok(Vec::new());
        }
        let Some(mut earlier) = self.folder.earlier_results()? else {
            return Ok(Vec::new());
        };
        if let Some(differences) = earlier.specification.differences(&own, &[]) {
            return Err(Error::ResultsOfAnother(differences));
        }
        if earlier.specification.options.is_none() {
            return Err(Error::ResultsUnspecified);
        }
        // What kept these from being judged may have passed.
        let is_judged = |result: &TrialResult| result.result != TrialOutcome::Inconclusive;
        earlier.trials.retain(is_judged);
        Ok(earlier.trials)
    }

    fn learn(&self) -> Result<Examiner<'_>, Error> {
        self.progress.note("running the command with no faults");
        let mut pace = Pace::InTurn;
        if self.jobs == Jobs::Auto && self.spec.in_sandbox() {
            pace = Pace::SideBySide;
        }
        let (trials, spec) = (self.trials, self.spec);
        let wishes = self.source.wishes_to_survey(spec);
        let examiner =
            Examiner::learn_and_survey(trials, spec, &Faults::None, PLANNING_RUNS, pace, wishes)?;
        let references = examiner.references();
        let first = &references.runs[0].run;
        if references.is_idle_controller() {
            return Err(Error::IdleController);
        }
        self.progress.note(&format!(
            "no faults: passed {} times, with {} on {}",
            references.runs.len(),
            count(first.journal.requests.len(), "request"),
            count(first.journal.connections.len(), "connection")
        ));
        Ok(examiner)
    }

    /// If the background broke the command by itself, every trial's own fault would get the blame.
    fn try_background(&self, examiner: &mut Examiner) -> Result<(), Error> {
        if self.background.rules.is_empty() {
            return Ok(());
        }
        let number = examiner.extra_number();
        let faults = Faults::Profile(self.background.alone());
        let judgement = examiner.try_faults(self.trials, number, faults)?.judgement;
        if judgement.outcome != TrialOutcome::Survived {
            return Err(Error::Background(judgement.detail));
        }
        Ok(())
    }

    fn first_results(
        &self,
        done: Vec<TrialResult>,
        to_run: &[Numbered],
        left_out: Vec<String>,
    ) -> Exploration {
        let mut plan_id = None;
        if let PlanSource::File(plan) = &self.source {
            plan_id = Some(plan.id());
        }
        Exploration {
            exploration: results::FORMAT,
            done_shards: [self.shard.index % self.shard.count].into(),
            shards: self.shard.count,
            planned: done.len() + to_run.len(),
            plan_id,
            left_out,
            known: self.known.findings.clone(),
            trials: done,
            not_run: to_run.iter().map(|each| each.trial.title()).collect(),
            ..Exploration::default()
        }
    }

    fn origin(&self, examiner: &Examiner) -> Origin {
        let requests = &examiner.references().runs[0].run.journal.requests;
        let mut agents: BTreeSet<&str> = requests
            .iter()
            .map(|request| &*request.user_agent)
            .collect();
        agents.remove("");
        Origin {
            kubernetes: self.trials.kubernetes(),
            clients: agents
                .into_iter()
                .take(MAX_CLIENTS)
                .map(String::from)
                .collect(),
            ..self.origin.clone()
        }
    }

    /// A command that ends has little patience anyway, and so may a user.
    fn haste(&self) -> Haste {
        let workload = &self.spec.run.workload;
        let is_patient = workload
            .observe()
            .is_some_and(|it| it.patience > SHORT_PATIENCE * 2);
        if self.spec.in_sandbox() && workload.controller().is_some() && is_patient {
            return Haste::Allowed;
        }
        Haste::Pointless
    }

    fn job_limit(&self, examiner: &Examiner) -> JobLimit {
        match self.jobs {
            Jobs::Exactly(jobs) => JobLimit::Fixed(jobs),
            Jobs::Auto if !self.spec.in_sandbox() => JobLimit::Fixed(1),
            Jobs::Auto if examiner.needs_the_machine_alone() => {
                self.progress.note(
                    "two runs at once get in each other's way, as with a fixed port or file, so trials run one at a time",
                );
                JobLimit::Fixed(1)
            }
            Jobs::Auto => match Gauge::new() {
                Some(gauge) => JobLimit::Measured(Box::new(gauge)),
                None => JobLimit::Fixed(1),
            },
        }
    }

    fn work_through<'s>(
        &self,
        share: Vec<Numbered>,
        sequels: Sequels<'s>,
        examiner: &mut Examiner<'s>,
        mut clerk: Clerk<'s>,
        began: Instant,
    ) -> Result<Searched, Error> {
        let mut policy = Policy {
            jobs: 0,
            in_sandbox: self.spec.in_sandbox(),
            haste: self.haste(),
            most_trials: None,
            stop_at_first: self.stop_at_first,
        };
        let runs = examiner.references().runs.iter();
        let usual_seconds = runs.map(|it| it.run.seconds).fold(0.0, f64::max);
        let mut pacing = Pacing {
            jobs: self.job_limit(examiner),
            deadline: None,
            most_trials: usize::MAX,
            usual_slowdown: capacity::slowdown(0),
            usual_time: Duration::from_secs_f64(usual_seconds),
        };
        match self.budget {
            Some(SearchBudget::Trials(most)) => policy.most_trials = Some(most),
            Some(SearchBudget::Time(most)) => pacing.deadline = began.checked_add(most),
            None => {}
        }
        pacing.most_trials = policy.most_trials.unwrap_or(usize::MAX);

        let done = clerk.results.trials.iter();
        let new = done.filter(|it| clerk.results.accepted_as(it).is_none());
        let confirmed = new.filter_map(|it| it.id.clone()).collect();
        // Only the oracle can tell that none of a pack's faults has done harm.
        let may_pack = self.spec.in_sandbox() && !self.one_by_one;
        let scarce = policy.most_trials.map_or(Scarce::Time, Scarce::Trials);
        let in_turn = InTurn::new(may_pack, scarce);
        let mut strategy = KnownFirst::new(&self.known.findings, in_turn);
        let mut dispatcher = Dispatcher::new(&mut strategy, policy, confirmed);
        let mut executor = Executor::new(
            self.trials,
            examiner,
            &mut clerk,
            self.progress,
            pacing,
            sequels,
        );
        executor.begin(share);
        let mut failure = executor.run(&mut dispatcher).err();
        let has_planned_all = executor.has_planned_all();
        let untested = executor.untested();

        let results = &mut clerk.results;
        if dispatcher.has_seen_a_race() {
            rejudge(results, &[])?;
        }
        for sentence in dispatcher.unconfirmed() {
            let hidden = examiner.secrets().hide(sentence);
            results.suspected.push(redact::text(&hidden));
        }
        results.complete = has_planned_all && results.trials.len() == results.planned;
        match dispatcher.halt().cloned() {
            Some(Halt::Wrecked {
                trial,
                failure: how,
            }) => {
                results.complete = false;
                failure = Some(Error::Wrecked {
                    trial,
                    failure: how,
                });
            }
            _ if results.complete || failure.is_some() => {}
            Some(Halt::Budget) => results.stopped_by = Some(StoppedBy::Budget),
            Some(Halt::FirstFinding) => results.stopped_by = Some(StoppedBy::First),
            Some(Halt::Abandoned) | None => {}
        }
        clerk.save()?;
        Ok(Searched {
            failure: failure.or_else(|| nothing_tested(&clerk.results.trials)),
            results: clerk.results,
            untested,
        })
    }
}

fn nothing_tested(trials: &[TrialResult]) -> Option<Error> {
    let is_silent = |trial: &TrialResult| {
        matches!(
            trial.result,
            TrialOutcome::NotReached | TrialOutcome::Inconclusive
        )
    };
    if trials.is_empty() || !trials.iter().all(is_silent) {
        return None;
    }
    let mut trials = trials.iter();
    match trials.find(|trial| trial.result == TrialOutcome::Inconclusive) {
        Some(first) => Some(Error::NothingJudged(first.detail.clone())),
        None => Some(Error::NothingReached),
    }
}
