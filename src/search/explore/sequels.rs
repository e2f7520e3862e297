//! Plans the trials that follow from others: second faults, and faults in the steps that an edit or
//! a pod adds. What it plans does not depend on the order in which results come in.

#![deny(clippy::disallowed_types, clippy::disallowed_methods)]

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::dispatcher::Event;
use super::planning::Planner;
use super::strategy::Numbered;
use crate::course::{Course, EDIT, UNDO};
use crate::journal::Journal;
use crate::oracle::name_family;
use crate::results::TrialOutcome;
use crate::schedule::CounterKey;
use crate::search::evidence::References;
use crate::search::plan::{PlannedTrial, Recorded, TrialKind, pairs};

/// Each costs three reference runs, and about as many trials as two of the usual steps.
const MOST_EDITS_AS_STEPS: usize = 6;

pub struct Sequels<'a> {
    /// `None` if nothing is to follow.
    planner: Option<Planner<'a>>,
    /// Those of every trial that is planned or done.
    keys: BTreeSet<String>,
    last_number: usize,
    /// The courses whose reference runs are wanted and not yet made, by their keys.
    awaited: BTreeMap<String, Awaited>,
    learned: BTreeSet<String>,
    /// The trials that have survived, and that could be one half of a pair.
    lost_replies: Vec<PlannedTrial>,
    lags: Vec<PlannedTrial>,
    /// The edits that have not been considered as steps yet, in the order of the plan.
    edits: VecDeque<PendingEdit>,
    /// The sorts of write that the edits taken as steps make.
    covered_writes: BTreeSet<String>,
    edits_taken: usize,
}

#[derive(Default)]
struct Awaited {
    /// The trials that cannot run before then.
    held: Vec<Numbered>,
    /// Whether faults are to be planned in its steps.
    is_to_be_planned: bool,
}

struct PendingEdit {
    trial: PlannedTrial,
    /// The sorts of write that it leads to and the usual steps do not. `None` until it has run.
    new_writes: Option<BTreeSet<String>>,
}

impl<'a> Sequels<'a> {
    /// `share` has this search's trials, with any that are done. `last_number` is the whole plan's.
    pub fn new(planner: Option<Planner<'a>>, share: &[Numbered], last_number: usize) -> Self {
        let trials = share.iter().map(|each| &each.trial);
        let edits = trials
            .clone()
            .filter(|it| matches!(it.steps, Some(Course::Edit(_))));
        let pending = |trial: &PlannedTrial| PendingEdit {
            trial: trial.clone(),
            new_writes: None,
        };
        Self {
            planner,
            keys: trials.map(PlannedTrial::key).collect(),
            last_number,
            awaited: BTreeMap::new(),
            learned: BTreeSet::new(),
            lost_replies: Vec::new(),
            lags: Vec::new(),
            edits: edits.map(pending).collect(),
            covered_writes: BTreeSet::new(),
            edits_taken: 0,
        }
    }

    /// For the trials of a search that is being resumed, so that none is planned again.
    pub fn note_done(&mut self, keys: impl Iterator<Item = String>) {
        self.keys.extend(keys);
    }

    /// Whether trials are still to be planned, or are waiting for reference runs.
    pub fn is_waiting(&self) -> bool {
        !self.awaited.is_empty()
    }

    /// Hands out the trials that can run now, and asks for what the others need.
    pub fn admit(&mut self, trials: Vec<Numbered>) -> Vec<Event> {
        let mut events = Vec::new();
        let mut ready = Vec::new();
        for each in trials {
            match each.trial.reference_course().cloned() {
                Some(course) if !self.learned.contains(&course.key()) => {
                    self.want(course, &mut events).held.push(each);
                }
                _ => ready.push(each),
            }
        }
        events.push(Event::Planned { trials: ready });
        events
    }

    /// `journal` is of the run that the outcome rests on, and `usual` what that was held to. Gives
    /// the new trials, which must then be admitted, and asks in `events` for reference runs.
    pub fn after_trial(
        &mut self,
        trial: &PlannedTrial,
        outcome: TrialOutcome,
        journal: Option<&Journal>,
        usual: &References,
        events: &mut Vec<Event>,
    ) -> Vec<Numbered> {
        let Some(planner) = &self.planner else {
            return Vec::new();
        };
        let has_pairs = planner.includes(TrialKind::Pair);
        let has_added_steps = planner.tries_added_steps();
        let has_survived = matches!(outcome, TrialOutcome::Survived | TrialOutcome::Healed);
        let journal = journal.filter(|_| has_survived);
        let mut trials = Vec::new();
        match (&trial.steps, journal) {
            (Some(Course::Edit(_)), _) if has_added_steps => {
                let writes = journal.map(|journal| new_writes(journal, usual));
                self.after_edit(trial, writes.unwrap_or_default(), events);
            }
            (Some(Course::Pods), Some(_)) if trial.rules.is_empty() && has_added_steps => {
                self.want(Course::Pods, events).is_to_be_planned = true;
            }
            (_, Some(journal)) if has_pairs => trials = self.pairs(trial, journal, usual),
            _ => {}
        }
        self.number(trials)
    }

    /// Gives the trials that were waiting for these reference runs, and those that are new.
    pub fn after_lesson(&mut self, course: &Course, references: &References) -> [Vec<Numbered>; 2] {
        self.learned.insert(course.key());
        let awaited = self.awaited.remove(&course.key()).unwrap_or_default();
        let mut trials = Vec::new();
        if let Some(planner) = &self.planner
            && awaited.is_to_be_planned
        {
            trials = planner.on_course(course, references);
        }
        [awaited.held, self.number(trials)]
    }

    /// The reference runs of this course could not be made.
    pub fn give_up(&mut self, course: &Course) {
        self.awaited.remove(&course.key());
    }

    fn want(&mut self, course: Course, events: &mut Vec<Event>) -> &mut Awaited {
        let key = course.key();
        if !self.awaited.contains_key(&key) {
            events.push(Event::Wanted { course });
        }
        self.awaited.entry(key).or_default()
    }

    /// An edit becomes steps if it makes a sort of write that none before it in the plan does.
    fn after_edit(
        &mut self,
        trial: &PlannedTrial,
        writes: BTreeSet<String>,
        events: &mut Vec<Event>,
    ) {
        if let Some(pending) = self
            .edits
            .iter_mut()
            .find(|it| it.trial.steps == trial.steps)
        {
            pending.new_writes = Some(writes);
        }
        while let Some(next) = self.edits.pop_front_if(|it| it.new_writes.is_some()) {
            let writes = next.new_writes.unwrap_or_default();
            let Some(Course::Edit(edit)) = next.trial.steps else {
                continue;
            };
            if self.edits_taken < MOST_EDITS_AS_STEPS && !writes.is_subset(&self.covered_writes) {
                self.edits_taken += 1;
                self.covered_writes.extend(writes);
                self.want(Course::EditAndUndo(edit), events)
                    .is_to_be_planned = true;
            }
        }
    }

    fn pairs(
        &mut self,
        trial: &PlannedTrial,
        journal: &Journal,
        usual: &References,
    ) -> Vec<PlannedTrial> {
        let Some(kind) = TrialKind::named(&trial.fault).filter(|it| it.can_lead_a_pair()) else {
            return Vec::new();
        };
        let mut trials = pairs::at_provoked_requests(trial, journal, &usual.journals());
        if kind == TrialKind::LostReply {
            trials.extend(
                self.lags
                    .iter()
                    .flat_map(|lag| pairs::under_a_late_watch(trial, lag)),
            );
            self.lost_replies.push(trial.clone());
        }
        if kind == TrialKind::Lag {
            let lost_replies = self.lost_replies.iter();
            trials.extend(lost_replies.flat_map(|lost| pairs::under_a_late_watch(lost, trial)));
            self.lags.push(trial.clone());
        }
        trials
    }

    fn number(&mut self, trials: Vec<PlannedTrial>) -> Vec<Numbered> {
        let mut numbered = Vec::new();
        for trial in trials {
            if self.keys.insert(trial.key()) {
                self.last_number += 1;
                let number = self.last_number;
                numbered.push(Numbered { number, trial });
            }
        }
        numbered
    }
}

/// The sorts of write that an edit and its undoing lead to, and that no usual step does.
fn new_writes(journal: &Journal, usual: &References) -> BTreeSet<String> {
    let is_work = |request: &&Recorded| request.is_effective_work();
    let sort = |request: &Recorded| {
        let key = CounterKey::of_request(request).text();
        // An apply that makes an object and one that changes it differ only in their status.
        format!(
            "{key} {} {:?}",
            name_family(request.object_name()),
            request.status
        )
    };
    let is_of_the_edit = |request: &&Recorded| matches!(request.step.as_deref(), Some(EDIT | UNDO));
    let own = journal
        .requests
        .iter()
        .filter(is_work)
        .filter(is_of_the_edit);
    let mut writes: BTreeSet<String> = own.map(sort).collect();
    for request in usual
        .journals()
        .iter()
        .flat_map(|it| &it.requests)
        .filter(is_work)
    {
        writes.remove(&sort(request));
    }
    writes
}
