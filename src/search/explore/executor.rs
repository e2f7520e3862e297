//! Carries out the dispatcher's orders. Each run has a thread, which only sends back its recording.

use std::collections::BTreeMap;
use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc::{self, Sender};
use std::thread::{self, Scope};
use std::time::Instant;

use super::case::{Case, CaseRun};
use super::clerk::Clerk;
use super::dispatcher::{Dispatcher, Event, Order};
use super::error::Error;
use super::inquiry::{Conclusion, Purpose};
use crate::report::Report;
use crate::search::Progress;
use crate::search::evidence::Mishap;
use crate::search::examiner::{Examiner, LateSecrets};
use crate::search::plan::PlannedTrial;
use crate::search::trial::{Faults, Interrupted, Recording, TrialSpec, Trials};

pub struct Executor<'a, 'spec> {
    pub trials: &'a dyn Trials,
    pub examiner: &'a mut Examiner<'spec>,
    pub clerk: &'a mut Clerk<'spec>,
    pub progress: &'a dyn Progress,
    /// No trial is begun after this.
    pub deadline: Option<Instant>,
    /// What `--strict` has had against every trial so far. It is `None` before the first.
    pub untested: Option<Vec<String>>,
    /// The evidence of the trials that have not been concluded, by their numbers.
    pub cases: BTreeMap<usize, Case>,
}

/// What a run's thread sends back.
struct Reply {
    number: usize,
    purpose: Purpose,
    recording: Result<Recording, Interrupted>,
}

impl<'a> Executor<'a, '_> {
    /// Returns once the dispatcher has no more orders, and every run has ended.
    pub fn run(&mut self, dispatcher: &mut Dispatcher) -> Result<(), Error> {
        let mut late_secrets = LateSecrets::None;
        let outcome = thread::scope(|scope| self.serve(dispatcher, scope, &mut late_secrets));
        if outcome.is_err() {
            dispatcher.on(Event::Abandoned);
        }
        if late_secrets != LateSecrets::None {
            self.clerk.hide_late_secrets(self.examiner)?;
        }
        outcome
    }

    fn serve<'scope>(
        &mut self,
        dispatcher: &mut Dispatcher,
        scope: &'scope Scope<'scope, '_>,
        late_secrets: &mut LateSecrets,
    ) -> Result<(), Error>
    where
        'a: 'scope,
    {
        let (sender, replies) = mpsc::channel();
        let mut event = Event::Start;
        loop {
            let mut orders = Vec::new();
            if self.deadline.is_some_and(|time| Instant::now() >= time) {
                orders = dispatcher.on(Event::OutOfTime);
            }
            orders.extend(dispatcher.on(event));
            for order in orders {
                self.carry_out(order, scope, &sender)?;
            }
            if dispatcher.is_done() {
                return Ok(());
            }
            let reply = replies.recv().expect("we hold a sender ourselves");
            event = self.take_in(reply)?;
            match self.examiner.take_late_secrets() {
                LateSecrets::None => {}
                LateSecrets::Some => *late_secrets = LateSecrets::Some,
                LateSecrets::InReferences => {
                    self.clerk.hide_late_secrets(self.examiner)?;
                    // The trials that are still open were judged before the value was known.
                    *late_secrets = LateSecrets::InReferences;
                }
            }
        }
    }

    fn carry_out<'scope>(
        &mut self,
        order: Order,
        scope: &'scope Scope<'scope, '_>,
        sender: &Sender<Reply>,
    ) -> Result<(), Error>
    where
        'a: 'scope,
    {
        match order {
            Order::Record { number, conclusion } => self.record(number, &conclusion)?,
            Order::Run {
                number,
                trial,
                purpose,
                freshness,
            } => {
                let mut spec = self.describe_run(number, trial, purpose);
                spec.freshness = freshness;
                let trials = self.trials;
                let sender = sender.clone();
                scope.spawn(move || {
                    let recording = run_or_recover(trials, &spec);
                    // Nobody is listening if the search has ended on an error.
                    _ = sender.send(Reply {
                        number,
                        purpose,
                        recording,
                    });
                });
            }
        }
        Ok(())
    }

    fn describe_run(&mut self, number: usize, trial: PlannedTrial, purpose: Purpose) -> TrialSpec {
        let faults = match purpose {
            Purpose::Control => Faults::None,
            Purpose::Trial | Purpose::Confirmation => {
                Faults::Profile(self.clerk.background.under(&trial, &[]))
            }
        };
        if self.cases.contains_key(&number) {
            let extra = self.examiner.extra_number();
            return self.examiner.trial(extra, faults);
        }
        let case = Case {
            trial,
            in_sandbox: self.clerk.spec.in_sandbox(),
            references: self.clerk.references.clone(),
            runs: Vec::new(),
        };
        self.cases.insert(number, case);
        self.examiner.trial(number, faults)
    }

    fn take_in(&mut self, reply: Reply) -> Result<Event, Interrupted> {
        let number = reply.number;
        let examined = self.examiner.examine(reply.recording?);
        let case = self.cases.get_mut(&number);
        let case = case.expect("a case is opened when its first run is ordered");
        match &examined.result {
            Ok(evidence) if reply.purpose == Purpose::Trial => {
                let failures = Report::of(&evidence.run.journal).strict_failures();
                let common = self.untested.get_or_insert_with(|| failures.clone());
                common.retain(|sentence| failures.contains(sentence));
            }
            Ok(_) => {}
            Err(mishap) => {
                let name = &case.trial.name;
                let line = format!("a run of {name} came to nothing: {}", mishap.reason);
                self.progress.note(&line);
            }
        }
        let run = CaseRun {
            purpose: reply.purpose,
            result: examined.result,
        };
        let sighting = run.sighting(&case.trial, examined.judgement);
        case.runs.push(run);
        Ok(Event::Ran { number, sighting })
    }

    fn record(&mut self, number: usize, conclusion: &Conclusion) -> Result<(), Error> {
        let case = self.cases.remove(&number);
        let case = case.expect("a trial is concluded only after a run");
        let result = self.clerk.record(case, conclusion, self.examiner)?;
        let mut line = format!("{}: {}", result.result.word(), result.title());
        if let Some(id) = &result.id {
            line += &format!(" (finding {id})");
        }
        self.progress.step(&line);
        Ok(())
    }
}

/// A bug of ours in one run must neither end a search of hours nor leave it waiting for ever.
fn run_or_recover(trials: &dyn Trials, spec: &TrialSpec) -> Result<Recording, Interrupted> {
    match panic::catch_unwind(AssertUnwindSafe(|| trials.run(spec))) {
        Ok(recording) => recording,
        Err(_) => Ok(Recording {
            result: Err(Mishap::new("kubefault panicked while it made the run")),
            secrets: spec.guide.secrets.clone(),
        }),
    }
}
