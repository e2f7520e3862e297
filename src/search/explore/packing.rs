//! The usual strategy: each kind of trial gets its share of the runs, and a run has several faults where that is sound.

#![deny(clippy::disallowed_types, clippy::disallowed_methods)]

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::inquiry::Conclusion;
use super::strategy::{Numbered, PackOutcome, Strategy};
use crate::profile::Glob;
use crate::search::judge::Aim;
use crate::search::plan::{PlannedTrial, TrialKind};

/// A client waits a second before it sends a request again, so a larger pack would take too long.
const LARGEST_PACK: usize = 16;
/// How many more of a kind's packs may fail than pass, before it is tried more cautiously.
const FAILURES_ALLOWED: usize = 2;
/// How far into a kind's queue the choice of a run looks, so that a long plan costs no more.
const LOOK_AHEAD: usize = 256;

pub struct InTurn {
    may_pack: bool,
    scarce: Scarce,
    /// In the order of the plan.
    kinds: Vec<Kind>,
    /// Trials that a pack has cast suspicion on. They go first, and alone.
    suspects: VecDeque<Numbered>,
    /// Where something has been found. Other faults there would most likely find the same.
    fruitful: BTreeSet<(Aim, Option<String>)>,
}

/// What a search may run out of, and so what the kinds share.
#[derive(Clone, Copy)]
pub enum Scarce {
    /// A run takes about as long however many trials it carries.
    Time,
    /// The budget is this many trials, so a pack costs as much as all of its trials alone.
    Trials(usize),
}

struct Kind {
    name: String,
    waiting: VecDeque<Numbered>,
    packing: Packing,
    share: usize,
    /// How many runs it has had, or how many trials if those are scarce.
    spent: usize,
    passed_packs: usize,
    failed_packs: usize,
    /// How many trials have been handed out in each step.
    tried_in: BTreeMap<Option<String>, usize>,
}

/// Which trials of a kind may share a run. Those of different kinds never do, since a restart or
/// a relist could mend what another kind of fault had broken.
#[derive(Clone, Copy, PartialEq)]
enum Packing {
    /// Any whose rules cannot count each other's retries. Client libraries hide these faults.
    Together,
    /// Those of different steps, so that a difference shows which one is to blame.
    OneToAStep,
    Alone,
}

impl InTurn {
    /// With `may_pack` false, every run carries one trial's faults.
    pub fn new(may_pack: bool, scarce: Scarce) -> Self {
        Self {
            may_pack,
            scarce,
            kinds: Vec::new(),
            suspects: VecDeque::new(),
            fruitful: BTreeSet::new(),
        }
    }

    fn kind_named(&mut self, name: &str) -> Option<&mut Kind> {
        self.kinds.iter_mut().find(|kind| kind.name == name)
    }
}

impl Strategy for InTurn {
    fn add(&mut self, trials: Vec<Numbered>) {
        for each in trials {
            match self.kind_named(&each.trial.fault) {
                Some(kind) => kind.waiting.push_back(each),
                None => self.kinds.push(Kind::beginning_with(each, self.may_pack)),
            }
        }
    }

    fn next(&mut self, most: usize) -> Vec<Numbered> {
        if let Some(suspect) = self.suspects.pop_front() {
            return vec![suspect];
        }
        let all_shares: usize = self.kinds.iter().map(|kind| kind.share).sum();
        let unfinished = self.kinds.iter_mut().filter(|it| !it.waiting.is_empty());
        let Some(kind) = unfinished.min_by(|one, other| one.due().total_cmp(&other.due())) else {
            return Vec::new();
        };
        let mut most = most.min(LARGEST_PACK);
        if let Scarce::Trials(budget) = self.scarce {
            let own_part = budget.saturating_mul(kind.share) / all_shares;
            most = most.min(own_part.max(1));
        }
        let run = kind.take(most, &self.fruitful);
        kind.spent += match self.scarce {
            Scarce::Time => 1,
            Scarce::Trials(_) => run.len(),
        };
        run
    }

    fn learn(&mut self, trial: &PlannedTrial, conclusion: &Conclusion) {
        if conclusion.outcome.is_finding() {
            self.fruitful.insert((trial.aim(), trial.step.clone()));
        }
    }

    fn learn_of_pack(&mut self, first: &PlannedTrial, outcome: PackOutcome) {
        let is_suspect = |each: &Numbered| outcome.suspects.contains(&each.number);
        let (suspects, others): (Vec<_>, Vec<_>) =
            outcome.uncleared.into_iter().partition(is_suspect);
        self.suspects.extend(suspects);
        let Some(kind) = self.kind_named(&first.fault) else {
            return;
        };
        for each in others.into_iter().rev() {
            kind.waiting.push_front(each);
        }
        kind.count_pack(outcome.survived);
    }
}

impl Kind {
    fn beginning_with(first: Numbered, may_pack: bool) -> Self {
        let kind = TrialKind::named(&first.trial.fault);
        let packing = match kind {
            Some(kind) if may_pack && first.trial.seed.is_none() && !kind.steers_the_run() => {
                if kind.is_about_transport() {
                    Packing::Together
                } else {
                    Packing::OneToAStep
                }
            }
            _ => Packing::Alone,
        };
        Self {
            name: first.trial.fault.clone(),
            waiting: VecDeque::from([first]),
            packing,
            share: kind.map_or(1, TrialKind::share_of_runs),
            spent: 0,
            passed_packs: 0,
            failed_packs: 0,
            tried_in: BTreeMap::new(),
        }
    }

    /// The round in which its next run is due. Each kind's runs are spread evenly through a round,
    /// so that a short search too reaches the unlikely kinds.
    fn due(&self) -> f64 {
        (self.spent as f64 + 0.5) / self.share as f64
    }

    fn take(&mut self, most: usize, fruitful: &BTreeSet<(Aim, Option<String>)>) -> Vec<Numbered> {
        let mut places: Vec<usize> = (0..self.waiting.len().min(LOOK_AHEAD)).collect();
        let mut is_fruitful = Vec::new();
        for each in self.waiting.iter().take(LOOK_AHEAD) {
            let trial = &each.trial;
            is_fruitful.push(
                !fruitful.is_empty() && fruitful.contains(&(trial.aim(), trial.step.clone())),
            );
        }
        // The step that has had the fewest goes first, so that any budget reaches every step.
        places.sort_by_key(|place| {
            let tried = self.tried_in.get(&self.waiting[*place].trial.step);
            (is_fruitful[*place], tried.copied().unwrap_or(0))
        });

        let mut chosen: Vec<usize> = Vec::new();
        for place in places {
            let trial = &self.waiting[place].trial;
            let suits = |other: &usize| self.packing.allows(trial, &self.waiting[*other].trial);
            // A fault that will most likely do harm would spoil a pack, so it neither joins nor leads one.
            if chosen.is_empty() || !is_fruitful[place] && chosen.iter().all(suits) {
                chosen.push(place);
            }
            if chosen.len() == most || is_fruitful[place] {
                break;
            }
        }
        chosen.sort_unstable();
        let mut run = Vec::new();
        for place in chosen.into_iter().rev() {
            run.extend(self.waiting.remove(place));
        }
        run.reverse();
        for each in &run {
            *self.tried_in.entry(each.trial.step.clone()).or_default() += 1;
        }
        run
    }

    /// A program that does not get over a kind of fault makes every pack of it a run lost.
    fn count_pack(&mut self, has_survived: bool) {
        if has_survived {
            self.passed_packs += 1;
            return;
        }
        self.failed_packs += 1;
        if self.failed_packs >= self.passed_packs + FAILURES_ALLOWED {
            self.packing = match self.packing {
                Packing::Together => Packing::OneToAStep,
                Packing::OneToAStep | Packing::Alone => Packing::Alone,
            };
            self.passed_packs = 0;
            self.failed_packs = 0;
        }
    }
}

impl Packing {
    fn allows(self, one: &PlannedTrial, other: &PlannedTrial) -> bool {
        if one.steps != other.steps {
            return false;
        }
        match self {
            Self::Together => one.step != other.step || !may_count_alike(one, other),
            Self::OneToAStep => one.step != other.step,
            Self::Alone => false,
        }
    }
}

/// Whether one trial's rule could take the retry of the other's request for its own target.
fn may_count_alike(one: &PlannedTrial, other: &PlannedTrial) -> bool {
    let (Some(one), Some(other)) = (one.rules.first(), other.rules.first()) else {
        return true;
    };
    let mut one = one.matcher.to_value();
    let mut other = other.matcher.to_value();
    let says_the_same = |field: &&str| one.get(*field) == other.get(*field);
    if !["path", "verb", "group", "resource", "subresource"]
        .iter()
        .all(says_the_same)
    {
        return false;
    }
    let objects = [one.remove("object"), other.remove("object")];
    let [Some(one), Some(other)] = objects.each_ref().map(|it| it.as_ref()?.as_str()) else {
        return true;
    };
    Glob::new(one).matches(other) || Glob::new(other).matches(one)
}
