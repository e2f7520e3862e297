//! Owns the state of a search. It is told what has happened, and answers with what to do.

#![deny(clippy::disallowed_types, clippy::disallowed_methods)]

use std::collections::{BTreeMap, VecDeque};

use super::inquiry::{Conclusion, Confirmed, Inquiry, Purpose, Sighting};
use super::strategy::{Numbered, Strategy};
use crate::search::plan::PlannedTrial;
use crate::search::trial::Freshness;

pub struct Dispatcher<'a> {
    strategy: &'a mut dyn Strategy,
    policy: Policy,
    confirmed: Confirmed,
    /// The trials that have a run under way, by their numbers.
    running: BTreeMap<usize, (OpenTrial, Company)>,
    /// The trials that are between two of their runs.
    waiting: VecDeque<OpenTrial>,
    begun: usize,
    halt: Option<Halt>,
}

#[derive(Clone, Copy)]
pub struct Policy {
    pub jobs: usize,
    pub in_sandbox: bool,
    pub most_trials: Option<usize>,
    pub stop_at_first: bool,
}

pub enum Event {
    Start,
    /// The run that was ordered for this trial has ended.
    Ran {
        number: usize,
        sighting: Sighting,
    },
    /// The time of `--budget` is up.
    OutOfTime,
    /// The runs under way will not be heard of again, and no more may be ordered.
    Abandoned,
}

pub enum Order {
    Run {
        number: usize,
        trial: PlannedTrial,
        purpose: Purpose,
        freshness: Freshness,
    },
    Record {
        number: usize,
        conclusion: Conclusion,
    },
}

/// Why no more trials are begun, though there may be some.
#[derive(Clone, Debug, PartialEq)]
pub enum Halt {
    Budget,
    FirstFinding,
    /// Since this trial, the command fails in this way with no faults too.
    Wrecked {
        trial: String,
        failure: String,
    },
    Abandoned,
}

struct OpenTrial {
    number: usize,
    trial: PlannedTrial,
    inquiry: Inquiry,
}

#[derive(Clone, Copy, PartialEq)]
enum Company {
    Shared,
    /// Nothing else runs meanwhile, so that neither load nor another trial can be the cause.
    Alone,
}

impl<'a> Dispatcher<'a> {
    /// `confirmed` has what a search that is being resumed had found.
    pub fn new(strategy: &'a mut dyn Strategy, policy: Policy, confirmed: Confirmed) -> Self {
        let mut halt = None;
        if policy.stop_at_first && !confirmed.is_empty() {
            halt = Some(Halt::FirstFinding);
        }
        Self {
            strategy,
            policy,
            confirmed,
            running: BTreeMap::new(),
            waiting: VecDeque::new(),
            begun: 0,
            halt,
        }
    }

    pub fn on(&mut self, event: Event) -> Vec<Order> {
        match event {
            Event::Start => {}
            Event::Ran { number, sighting } => self.take_in(number, sighting),
            Event::OutOfTime => _ = self.halt.get_or_insert(Halt::Budget),
            Event::Abandoned => {
                self.running.clear();
                self.waiting.clear();
                self.halt = Some(Halt::Abandoned);
            }
        }
        let mut orders = Vec::new();
        self.conclude(&mut orders);
        self.carry_on(&mut orders);
        self.begin_trials(&mut orders);
        orders
    }

    pub fn is_done(&self) -> bool {
        self.running.is_empty()
    }

    pub fn halt(&self) -> Option<&Halt> {
        self.halt.as_ref()
    }

    fn take_in(&mut self, number: usize, sighting: Sighting) {
        let Some((mut open, company)) = self.running.remove(&number) else {
            return;
        };
        open.inquiry.add(sighting);
        match company {
            // Another trial with the same suspicion need not be run again if this one is confirmed.
            Company::Alone => self.waiting.push_front(open),
            Company::Shared => self.waiting.push_back(open),
        }
    }

    /// One conclusion can confirm a finding, and so settle a trial that stood before it.
    fn conclude(&mut self, orders: &mut Vec<Order>) {
        while let Some(open) = self.take_settled() {
            let Some(conclusion) = open.inquiry.conclude(&self.confirmed) else {
                continue;
            };
            self.strategy.learn(&open.trial, &conclusion);
            self.confirmed.extend(conclusion.id.clone());
            if let Some(failure) = conclusion.wreck.clone() {
                let trial = open.trial.name;
                self.halt = Some(Halt::Wrecked { trial, failure });
                self.waiting.clear();
            } else if conclusion.id.is_some() && self.policy.stop_at_first {
                self.halt.get_or_insert(Halt::FirstFinding);
            }
            let number = open.number;
            orders.push(Order::Record { number, conclusion });
        }
    }

    fn take_settled(&mut self) -> Option<OpenTrial> {
        let is_settled = |open: &OpenTrial| open.inquiry.next(&self.confirmed).is_none();
        let place = self.waiting.iter().position(is_settled)?;
        self.waiting.remove(place)
    }

    /// Orders the further runs of the trials that are waiting, in turn.
    fn carry_on(&mut self, orders: &mut Vec<Order>) {
        while let Some(open) = self.waiting.pop_front() {
            let purpose = open.inquiry.next(&self.confirmed);
            let purpose = purpose.unwrap_or(Purpose::Trial);
            let suspect = open.inquiry.suspect();
            let is_new = suspect.is_some_and(|id| !self.confirmed.contains(&id));
            // Neither a busy machine nor a reset is the cause of what has shown without them.
            let mut company = Company::Shared;
            if purpose != Purpose::Trial && (is_new || !self.policy.in_sandbox) {
                company = Company::Alone;
            }
            if !self.has_room_for(company) {
                self.waiting.push_front(open);
                return;
            }
            let mut freshness = Freshness::Reset;
            if is_new && !open.inquiry.has_been_repeated() {
                freshness = Freshness::NewlyStarted;
            }
            orders.push(self.start(open, purpose, freshness, company));
        }
    }

    fn begin_trials(&mut self, orders: &mut Vec<Order>) {
        while self.halt.is_none() && self.waiting.is_empty() && self.has_room_for(Company::Shared) {
            if self.policy.most_trials == Some(self.begun) {
                self.halt = Some(Halt::Budget);
                return;
            }
            let Some(Numbered { number, trial }) = self.strategy.next() else {
                return;
            };
            self.begun += 1;
            let open = OpenTrial {
                number,
                inquiry: Inquiry::new(trial.aim(), self.policy.in_sandbox),
                trial,
            };
            orders.push(self.start(open, Purpose::Trial, Freshness::Reset, Company::Shared));
        }
    }

    fn has_room_for(&self, company: Company) -> bool {
        if company == Company::Alone {
            return self.running.is_empty();
        }
        let mut companies = self.running.values().map(|(_, company)| *company);
        self.running.len() < self.policy.jobs && companies.all(|it| it == Company::Shared)
    }

    fn start(
        &mut self,
        open: OpenTrial,
        purpose: Purpose,
        freshness: Freshness,
        company: Company,
    ) -> Order {
        let order = Order::Run {
            number: open.number,
            trial: open.trial.clone(),
            purpose,
            freshness,
        };
        self.running.insert(open.number, (open, company));
        order
    }
}
