//! Whole runs of a scripted controller, with no cluster and no clock.

use std::time::Duration;

use serde_json::{Value, json};

use super::error::Error;
use super::guide::Guide;
use super::observer::{Next, Observed, Observer};
use super::process::Crash;
use super::progress::WaitingFor;
use super::pulse::{TICK, Tick};
use super::rest::Waits;
use super::spec::ObserveSpec;
use super::surroundings::Surroundings;
use crate::base::process::Exit;
use crate::cluster::Resource;
use crate::journal::{StepChange, StepRecord};
use crate::oracle::{Ledger, Reference, StepEnd};
use crate::schedule::Step;

const STEPS: [&str; 3] = ["create", "update", "delete"];

/// Says what happens in a step at some millisecond of it.
type Script<'a> = &'a dyn Fn(&str, u128, &mut Ledger) -> Tick;

struct Scripted<'a> {
    script: Script<'a>,
    faulted_step: &'a str,
    ledger: Ledger,
    step: Step,
    now: Duration,
    records: Vec<StepRecord>,
}

impl Surroundings for Scripted<'_> {
    fn tick(&mut self) -> Result<Tick, Error> {
        let tick = (self.script)(&self.step.name, self.now.as_millis(), &mut self.ledger);
        self.now += TICK;
        Ok(Tick {
            elapsed: TICK,
            ..tick
        })
    }

    fn catch_up(&mut self) -> Result<(), Error> {
        Ok(())
    }

    fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    fn ledger_mut(&mut self) -> &mut Ledger {
        &mut self.ledger
    }

    fn look_outside(&self, _: &str) -> Result<String, Error> {
        Ok(String::new())
    }

    fn begin_step(&mut self, step: &Step) {
        self.step = step.clone();
        self.now = Duration::ZERO;
    }

    fn record(&mut self, record: StepRecord) {
        if record.what == StepChange::Settled {
            let t = self.now.as_secs_f64();
            self.records.push(StepRecord { t, ..record });
        }
    }

    fn may_fire_in(&self, step: &Step) -> bool {
        step.is_called(self.faulted_step)
    }

    fn is_holding(&self) -> bool {
        false
    }

    fn release_holds(&mut self) {}
}

struct Run {
    observed: Observed,
    /// The end of each step, at a time that counts from its beginning.
    records: Vec<StepRecord>,
}

fn observer<'a>(
    guide: &Guide,
    faulted_step: &'a str,
    script: Script<'a>,
) -> Observer<Scripted<'a>> {
    let spec = ObserveSpec {
        ignore: vec!["Secret".parse().unwrap()],
        ..ObserveSpec::default()
    };
    let secrets = guide.secrets.clone();
    let surroundings = Scripted {
        script,
        faulted_step,
        ledger: Ledger::with_secrets(secrets, spec.ignore.clone(), 0, Vec::new(), None),
        step: Step::default(),
        now: Duration::ZERO,
        records: Vec::new(),
    };
    Observer::new(surroundings, &spec, Waits::of_controller(&spec), guide)
}

fn run(guide: &Guide, faulted_step: &str, script: Script) -> Result<Run, Error> {
    let mut observer = observer(guide, faulted_step, script);
    let mut next = observer.start_controller()?;
    for name in STEPS {
        if next == Next::GoOn {
            observer.begin_step(Step::named(name));
            next = observer.settle(name)?;
        }
    }
    let records = std::mem::take(&mut observer.surroundings().records);
    let observed = observer.finish(0);
    Ok(Run { observed, records })
}

fn guide_from(script: Script) -> Guide {
    let mut guide = Guide::default();
    for _ in 0..Reference::FEWEST_RUNS {
        let first = Guide {
            secrets: guide.secrets,
            ..Guide::default()
        };
        let observed = run(&first, "", script).unwrap().observed;
        guide.references.push(observed.observation.into());
        guide.secrets = observed.secrets;
    }
    guide
}

impl Run {
    fn ends(&self) -> Vec<StepEnd> {
        let checkpoints = self.observed.observation.checkpoints.iter();
        checkpoints.map(|each| each.end.clone()).collect()
    }

    fn seconds(&self) -> Vec<f64> {
        self.records.iter().map(|record| record.t).collect()
    }
}

fn write(ledger: &mut Ledger, kind: &str, data: Value) -> Tick {
    let resource = Resource::known("v1", kind, &format!("{}s", kind.to_lowercase()), true);
    let object =
        json!({"metadata": {"name": "a", "namespace": "default", "uid": kind}, "data": data});
    Tick {
        wrote: true,
        effects: vec![ledger.put(&resource, &object)],
        ..Tick::default()
    }
}

/// Writes the step's name at once.
fn prompt(step: &str, now: u128, ledger: &mut Ledger) -> Tick {
    match now {
        0 => write(ledger, "ConfigMap", json!({"step": step})),
        _ => Tick::default(),
    }
}

/// Does as `prompt` but in the step `update`, where `faulted` says what happens.
fn trial(faulted: impl Fn(u128) -> Tick) -> Result<Run, Error> {
    let script = |step: &str, now, ledger: &mut Ledger| match step {
        "update" => faulted(now),
        _ => prompt(step, now, ledger),
    };
    run(&guide_from(&prompt), "update", &script)
}

#[test]
fn a_reference_run_waits_for_quiet_and_a_trial_only_for_the_same_state() {
    let reference = run(&Guide::default(), "", &prompt).unwrap();
    assert_eq!(reference.ends(), vec![StepEnd::Quiet; 4]);
    assert!(reference.seconds().iter().all(|time| *time >= 2.0));
    let trial = run(&guide_from(&prompt), "update", &prompt).unwrap();
    assert_eq!(trial.ends(), vec![StepEnd::Matched; 4]);
    assert!(trial.seconds().iter().all(|time| *time < 0.2));
}

#[test]
fn a_state_that_differs_ends_the_run_and_the_record_says_where_the_time_went() {
    let run = trial(|now| Tick {
        fired: now == 0,
        ..Tick::default()
    })
    .unwrap();
    assert_eq!(run.ends()[2..], [StepEnd::Differs]);
    let record = &run.records[2];
    assert_eq!(record.end.as_deref(), Some("differs"));
    assert_eq!(record.waited["a pause in the writes"].round(), 2.0);
    assert_eq!(
        record.waited["the state to equal the reference"].round(),
        73.0
    );
}

#[test]
fn a_step_that_runs_out_of_overtime_never_settled_and_says_why() {
    let never_settled = |what: &str| [StepEnd::NeverSettled(what.to_owned())];
    let never_up = |_| Tick {
        pending: Some(WaitingFor::Start),
        ..Tick::default()
    };
    let ends = trial(never_up).unwrap().ends();
    assert_eq!(ends[2..], never_settled("the controller to start"));
    let faulted_for_ever = |now| Tick {
        fired: now % 5000 == 0,
        ..Tick::default()
    };
    let ends = trial(faulted_for_ever).unwrap().ends();
    assert_eq!(ends[2..], never_settled("the faults to stop"));
    let reference = run(&Guide::default(), "", &|_, now, _| never_up(now)).unwrap();
    assert_eq!(reference.ends(), never_settled("the controller to start"));
}

#[test]
fn a_slow_scenario_does_not_use_up_the_controllers_time() {
    let mut observer = observer(&Guide::default(), "", &prompt);
    observer.begin_step(Step::numbered(1, None));
    let mut ticks = 0..Duration::from_secs(600).div_duration_f64(TICK) as u64;
    let mut has_paused = || Ok(ticks.next().is_none());
    observer.wait_for_scenario("end", &mut has_paused).unwrap();
    assert!(ticks.is_empty());
    observer.note_action();
    assert_eq!(observer.settle("end").unwrap(), Next::GoOn);
}

#[test]
fn only_the_step_before_a_fault_waits_for_the_controllers_last_read() {
    let gathering = |step: &str, now, ledger: &mut Ledger| Tick {
        read: now == 200 || now == 400,
        ..prompt(step, now, ledger)
    };
    let guide = guide_from(&gathering);
    for faulted_step in ["update", "step-2"] {
        let seconds = run(&guide, faulted_step, &gathering).unwrap().seconds();
        assert!(seconds[1] > 0.6 && seconds[1] < 1.0, "{seconds:?}");
        assert!([0, 2, 3].iter().all(|step| seconds[*step] < 0.2));
    }
}

#[test]
fn a_controller_that_polls_does_not_keep_a_fault_waiting() {
    let polling = |step: &str, now, ledger: &mut Ledger| Tick {
        read: now % 500 == 0,
        ..prompt(step, now, ledger)
    };
    let run = run(&guide_from(&polling), "update", &polling).unwrap();
    assert_eq!(run.ends(), vec![StepEnd::Matched; 4]);
    assert_eq!(run.seconds()[1].round(), 2.0);
}

#[test]
fn only_crashes_after_a_fault_are_held_against_a_trial() {
    let crashing = |now: u128| Tick {
        crash: now.is_multiple_of(100).then_some(Crash {
            exit: Exit::Code(now as u8),
            while_starting: false,
        }),
        ..Tick::default()
    };
    assert!(matches!(trial(crashing), Err(Error::KeepsEnding(_))));
    let run = trial(|now| Tick {
        fired: now == 50,
        ..crashing(now)
    })
    .unwrap();
    let last = run.observed.observation.checkpoints.last().unwrap();
    assert_eq!(last.end, StepEnd::CrashLoop);
    assert_eq!(last.crashes, ["exit 100", "exit 200"]);
}

#[test]
fn a_value_that_only_a_trial_finds_in_a_secret_is_hidden_and_makes_no_difference() {
    let plain = |step: &str, now, ledger: &mut Ledger| match now {
        0 => write(
            ledger,
            "ConfigMap",
            json!({"step": step, "url": "db:hunter22@host"}),
        ),
        _ => Tick::default(),
    };
    // These runs ignore Secrets, so the one that the trial makes is no difference itself.
    let with_secret = |step: &str, now, ledger: &mut Ledger| {
        if (step, now) == ("update", 0) {
            write(ledger, "Secret", json!({"password": "aHVudGVyMjI="}));
        }
        plain(step, now, ledger)
    };
    let run = run(&guide_from(&plain), "update", &with_secret).unwrap();
    assert_eq!(run.ends(), vec![StepEnd::Matched; 4]);
    let stored = serde_json::to_string(&run.observed.observation).unwrap();
    assert!(stored.contains("@host") && !stored.contains("hunter22"));
}
