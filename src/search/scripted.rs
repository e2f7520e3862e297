//! A stand-in for real runs, so that a search can be tested with no cluster.
//!
//! Its command creates some ConfigMaps, one after another. A test says how it reacts when a fault
//! strikes one of those requests.

use std::sync::Mutex;
use std::time::Duration;

use serde_json::{Value, json};

use super::Progress;
use super::evidence::{CommandRun, Evidence, KeptJournal, Mishap};
use super::spec::SearchSpec;
use super::trial::{Faults, Interrupted, Recording, Rerun, TrialSpec, Trials};
use crate::base::lock;
use crate::cluster::Resource;
use crate::observe::{ControllerSpec, ObserveSpec};
use crate::oracle::{Checkpoint, END, Ledger, Observation, Secrets};
use crate::profile::{Mode, Profile, Rule};
use crate::run::{Cluster, CommandEnd, FaultSource, RunSpec, Workload};
use crate::sandbox::SandboxSpec;

pub struct Scripted {
    pub spec: SearchSpec,
    creates: Vec<String>,
    react: Box<dyn Fn(&Situation) -> Reaction + Sync>,
    /// A ConfigMap at which no fault fires, though the plan has one.
    pub spares: Option<&'static str>,
    /// The runs that have been asked for, in order.
    pub runs: Mutex<Vec<TrialSpec>>,
}

/// What a run meets.
pub struct Situation<'a> {
    pub number: usize,
    /// The ConfigMap whose create a fault strikes. It is empty if there is none.
    pub struck: &'a str,
    /// The name of the rule that does it.
    pub rule: &'a str,
    /// Whether this is the command once more, after a failure in a sandbox.
    pub is_rerun: bool,
}

pub enum Reaction {
    Ends(Behaviour),
    Mishap(Mishap),
    Interrupted,
}

#[derive(Default)]
pub struct Behaviour {
    pub status: u8,
    pub prints: String,
    /// What it leaves in the cluster, if not just its ConfigMaps.
    pub leaves: Option<Vec<Value>>,
    /// Whether it sends the proxy nothing.
    pub is_silent: bool,
}

/// Progress that nobody watches.
pub struct Unwatched;

impl Scripted {
    /// A command on the user's own cluster, which no oracle watches.
    pub fn new(creates: &[&str], react: impl Fn(&Situation) -> Reaction + Sync + 'static) -> Self {
        let run = RunSpec {
            command: vec!["scripted".into()],
            ..RunSpec::default()
        };
        Self {
            spec: SearchSpec {
                run,
                ..SearchSpec::default()
            },
            creates: creates.iter().map(|name| (*name).to_owned()).collect(),
            react: Box::new(react),
            spares: None,
            runs: Mutex::default(),
        }
    }

    pub fn in_sandbox(mut self) -> Self {
        self.spec.run.cluster = Cluster::Sandbox(SandboxSpec::default());
        self.spec.run.workload = Workload::Observed(ObserveSpec::default());
        self
    }

    pub fn controller(self) -> Self {
        let mut scripted = self.in_sandbox();
        scripted.spec.run.workload =
            Workload::Controller(ControllerSpec::default(), ObserveSpec::default());
        scripted
    }

    /// How many runs had faults whose text holds `text`.
    pub fn runs_with(&self, text: &str) -> usize {
        let has_it =
            |run: &&TrialSpec| matches!(&run.faults, Faults::Profile(it) if it.contains(text));
        lock(&self.runs).iter().filter(has_it).count()
    }

    fn record(&self, trial: &TrialSpec, secrets: &mut Secrets) -> Result<Evidence, Reaction> {
        let run = self.command(trial, &profile_of(&trial.faults), false, secrets)?;
        let is_due = match trial.rerun {
            Rerun::Never => false,
            Rerun::AfterFailure => !run.end.passed(),
            Rerun::AfterPass => run.end.passed(),
        };
        let mut rerun = None;
        if is_due {
            rerun = Some(self.command(trial, &Profile::default(), true, secrets)?);
        }
        Ok(Evidence { run, rerun })
    }

    fn react_to(&self, situation: &Situation) -> Result<Behaviour, Reaction> {
        match (self.react)(situation) {
            Reaction::Ends(behaviour) => Ok(behaviour),
            other => Err(other),
        }
    }

    fn command(
        &self,
        trial: &TrialSpec,
        profile: &Profile,
        is_rerun: bool,
        secrets: &mut Secrets,
    ) -> Result<CommandRun, Reaction> {
        let mut records = vec![
            json!({"type": "start", "t": 0, "epoch": 0, "format": 1, "seed": 1, "mode": "terminate", "profile": profile.to_value()}),
        ];
        let mut traffic = vec![json!({"type": "connection", "conn": 1, "alpn": "h2"})];
        for (name, id) in self.creates.iter().zip(1..) {
            traffic.push(json!({
                "type": "request", "request": id, "conn": 1, "verb": "create", "method": "POST",
                "resource": "configmaps", "namespace": "default", "object": name, "status": 201,
            }));
        }
        let clean = journal_of(&[records.clone(), traffic.clone()].concat());
        let mut situation = Situation {
            number: trial.number,
            struck: "",
            rule: "",
            is_rerun,
        };
        let mut behaviour = None;
        for request in &clean.requests {
            if self.spares == Some(request.object_name()) {
                continue;
            }
            let hits = |rule: &&Rule| clean.matches(&rule.matcher, request) == Some(true);
            let Some(rule) = profile.rules.iter().find(hits) else {
                continue;
            };
            situation.struck = request.object_name();
            situation.rule = &rule.name;
            records.push(json!({
                "type": "fault", "t": 0, "epoch": 0, "rule": rule.name, "key": "create configmaps",
                "n": 1, "at": rule.at, "fault": rule.to_value()["fault"], "request": request.request,
            }));
            // The command goes on to its next request only if this fault has done it no harm.
            let reaction = self.react_to(&situation)?;
            let is_unharmed = reaction.status == 0 && reaction.leaves.is_none();
            behaviour = Some(reaction);
            if !is_unharmed {
                break;
            }
        }
        let behaviour = match behaviour {
            Some(behaviour) => behaviour,
            None => self.react_to(&situation)?,
        };
        if !behaviour.is_silent {
            records.extend(traffic);
        }
        records.push(json!({"type": "end", "t": 1, "exit": behaviour.status}));
        let usual = || self.creates.iter().map(|it| config_map(it, "")).collect();
        let objects = behaviour.leaves.unwrap_or_else(usual);
        let is_observed = self.spec.run.workload.observe().is_some();
        Ok(CommandRun {
            end: CommandEnd::Exited(behaviour.status),
            seconds: 1.0,
            journal: journal_of(&records),
            output: behaviour.prints,
            may_hold_secrets: false,
            line_times: Default::default(),
            observation: is_observed.then(|| observe(&objects, secrets).into()),
            survey: None,
            check: None,
        })
    }
}

impl Trials for Scripted {
    fn run(&self, trial: &TrialSpec) -> Result<Recording, Interrupted> {
        lock(&self.runs).push(trial.clone());
        let mut secrets = trial.guide.secrets.clone();
        let result = match self.record(trial, &mut secrets) {
            Ok(evidence) => Ok(evidence),
            Err(Reaction::Mishap(mishap)) => Err(mishap),
            Err(Reaction::Interrupted | Reaction::Ends(_)) => return Err(Interrupted),
        };
        Ok(Recording { result, secrets })
    }

    /// A scripted run ends at once, so none is ever under way for long.
    fn interrupt(&self) {}
}

impl Progress for Unwatched {
    fn plan(&self, _: usize) {}
    fn note(&self, _: &str) {}
    fn step(&self, _: &str) {}
    fn found(&self, _: &str) {}
    fn tick(&self, _: Option<Duration>) {}
}

pub fn passes() -> Reaction {
    Reaction::Ends(Behaviour::default())
}

pub fn exits(status: u8) -> Reaction {
    Reaction::Ends(Behaviour {
        status,
        ..Behaviour::default()
    })
}

pub fn leaves(objects: Vec<Value>) -> Reaction {
    Reaction::Ends(Behaviour {
        leaves: Some(objects),
        ..Behaviour::default()
    })
}

pub fn config_map(name: &str, value: &str) -> Value {
    json!({"kind": "ConfigMap", "metadata": metadata(name), "data": {"value": value}})
}

/// `value` is in base64.
pub fn secret(name: &str, value: &str) -> Value {
    json!({"kind": "Secret", "metadata": metadata(name), "data": {"value": value}})
}

fn metadata(name: &str) -> Value {
    json!({"name": name, "namespace": "default", "uid": name, "managedFields": [{"manager": "scripted"}]})
}

fn profile_of(faults: &Faults) -> Profile {
    match faults {
        Faults::None => Profile::default(),
        Faults::Profile(text) => Profile::parse("a test", text.as_bytes(), None).unwrap(),
        Faults::Given(FaultSource::Recipe(recipe)) => recipe.compose(Mode::Terminate).unwrap(),
        Faults::Given(FaultSource::Replay(_)) => panic!("no test replays a file"),
        Faults::Replay(text) => {
            let journal = KeptJournal::try_from(text.clone()).unwrap();
            if journal.firings.is_empty() {
                return Profile::default();
            }
            journal.epochs[0].profile.clone()
        }
    }
}

fn journal_of(records: &[Value]) -> KeptJournal {
    let text: String = records.iter().map(|record| format!("{record}\n")).collect();
    text.try_into().unwrap()
}

fn observe(objects: &[Value], secrets: &mut Secrets) -> Observation {
    let mut ledger = Ledger::with_secrets(secrets.clone(), Vec::new(), 0, Vec::new(), None);
    ledger.begin_step(END);
    for object in objects {
        let kind = object["kind"].as_str().unwrap();
        let plural = format!("{}s", kind.to_lowercase());
        ledger.put(&Resource::known("v1", kind, &plural, true), object);
    }
    secrets.absorb(ledger.secrets());
    let checkpoint = Checkpoint {
        step: END.into(),
        snapshot: ledger.snapshot(""),
        wrote: true,
        busy_for: Duration::from_secs(1),
        ..Checkpoint::default()
    };
    Observation {
        checkpoints: vec![checkpoint],
        history: ledger.history(),
    }
}
