//! The report on one run.

use std::collections::HashMap;
use std::path::Path;

use serde::Serialize;

use super::expect;
use super::judge::{self, Sieve};
use super::traffic::{RequestKinds, Traffic};
use super::verdict::{Duplicate, Verdict};
use crate::journal::{self, Entry, Journal, Kind, Reader};
use crate::profile::{Fault, Mode, Stage};

/// This is also the form of `report --json`.
#[derive(Serialize)]
pub struct Report {
    /// That of the first firing, since a switch may change it.
    pub seed: u64,
    pub mode: Mode,
    pub duration: f64,
    /// False if the journal was cut short.
    pub whole: bool,
    pub exit: Option<u8>,
    pub timed_out: bool,
    pub stopped: bool,
    /// Why `--must-fire` did not hold, if it did not.
    pub unfired: Option<String>,
    pub connections: usize,
    pub requests: usize,
    /// Requests that the upstream itself broke off or answered with a 5xx.
    pub real_errors: usize,
    pub rules: Vec<RuleReport>,
    /// One for each firing, in order.
    pub verdicts: Vec<Verdict>,
    pub notes: Vec<String>,
    /// Those of the notes that say that the run, or a part of it, tested nothing.
    #[serde(skip)]
    pub(super) untested_notes: Vec<String>,
    /// Whether the proxy is still adding to the journal.
    #[serde(skip)]
    pub is_running: bool,
    /// The seed that the run began with.
    #[serde(skip)]
    pub first_seed: u64,
    #[serde(skip)]
    pub(super) via_connect: bool,
    #[serde(skip)]
    pub(super) request_kinds: RequestKinds,
}

/// One rule during one epoch.
#[derive(Serialize)]
pub struct RuleReport {
    pub name: String,
    pub epoch: u64,
    pub seed: u64,
    pub at: Stage,
    pub fault: String,
    pub firings: usize,
    /// How often it matched, whether or not it fired. `None` if the journal does not say.
    pub matches: Option<u64>,
    /// A sentence for each part of its `expect` that did not hold.
    pub unmet: Vec<String>,
    #[serde(skip)]
    pub(super) has_expect: bool,
    /// Its `expect` says that it may never fire, as does a rule that guards against a request.
    #[serde(skip)]
    pub(super) may_stay_idle: bool,
    /// Its places in the report's `verdicts`.
    #[serde(skip)]
    verdicts: Vec<usize>,
}

impl Report {
    /// Takes memory in proportion to the firings, whatever the traffic, by reading the file three
    /// times: for the firings, for the process behind each connection, and for the retries.
    pub fn read(path: &Path) -> Result<Self, journal::Error> {
        if !path.is_file() {
            // A pipe can be read only once.
            return Ok(Self::of(&Journal::read(path)?));
        }
        let mut reader = Reader::open(path)?;
        let outline = Journal::outline(&mut reader)?;
        let length = reader.bytes_read();

        let mut sieve = Sieve::new(&outline);
        let mut traffic = Traffic::default();
        let mut reader = Reader::open_prefix(path, length)?;
        while let Some(Entry::Connection(connection)) =
            reader.next(|kind| kind == Kind::Connection)?
        {
            sieve.see_connection(&connection);
            traffic.count_connection(&connection);
        }
        let mut reader = Reader::open_prefix(path, length)?;
        while let Some(entry) = reader.next(|kind| matches!(kind, Kind::Request | Kind::Event))? {
            if let Entry::Request(request) = &entry {
                sieve.see_request(request);
                traffic.count_request(request);
            } else if let Entry::Event(event) = &entry {
                sieve.see_event(event);
            }
        }
        Ok(Self::assemble(&outline, sieve, traffic))
    }

    /// The same report, for a whole journal that is already in memory.
    pub fn of(journal: &Journal) -> Self {
        let mut sieve = Sieve::new(journal);
        let mut traffic = Traffic::default();
        for connection in &journal.connections {
            sieve.see_connection(connection);
            traffic.count_connection(connection);
        }
        for request in &journal.requests {
            sieve.see_request(request);
            traffic.count_request(request);
        }
        for event in &journal.events {
            sieve.see_event(event);
        }
        Self::assemble(journal, sieve, traffic)
    }

    /// Leaves out the rules and the verdicts of all other epochs.
    pub fn keep_epochs(&mut self, is_wanted: impl Fn(u64) -> bool) {
        let mut kept_places = Vec::new();
        for (place, verdict) in self.verdicts.iter().enumerate() {
            if is_wanted(verdict.epoch) {
                kept_places.push(place);
            }
        }
        self.verdicts.retain(|verdict| is_wanted(verdict.epoch));
        self.rules.retain(|rule| is_wanted(rule.epoch));
        for place in self.rules.iter_mut().flat_map(|rule| &mut rule.verdicts) {
            *place = kept_places.partition_point(|kept| kept < place);
        }
        let first_fired = self.rules.iter().find(|rule| rule.firings > 0);
        if let Some(rule) = first_fired.or(self.rules.first()) {
            self.seed = rule.seed;
        }
    }

    /// A sentence for each `expect`, and for `--must-fire`, that did not hold.
    pub fn unmet(&self) -> impl Iterator<Item = &String> {
        let of_rules = self.rules.iter().flat_map(|rule| &rule.unmet);
        of_rules.chain(&self.unfired)
    }

    /// A sentence about the first duplicate that the client made, if it made one.
    pub fn duplicate(&self) -> Option<String> {
        let mut verdicts = self.verdicts.iter();
        let duplicate = verdicts.find_map(|verdict| verdict.duplicate.as_ref());
        duplicate.map(Duplicate::sentence)
    }

    /// The verdicts on a rule's firings, the worst first.
    pub(super) fn ranked_verdicts(&self, rule: &RuleReport) -> Vec<&Verdict> {
        let mut verdicts: Vec<_> = rule
            .verdicts
            .iter()
            .map(|index| &self.verdicts[*index])
            .collect();
        verdicts.sort_by_key(|verdict| verdict.rank());
        verdicts
    }

    fn assemble(outline: &Journal, sieve: Sieve, traffic: Traffic) -> Self {
        let verdicts = judge::verdicts(outline, sieve);
        let rules = rule_reports(outline, &verdicts);
        let first_fired = rules.iter().find(|rule| rule.firings > 0);
        let end = outline.end.unwrap_or_default();
        let mut unfired = None;
        if end.must_fire && verdicts.is_empty() {
            unfired =
                Some("--must-fire was given, and no fault fired, so nothing was tested".into());
        }
        Self {
            seed: first_fired.map_or(outline.start().seed, |rule| rule.seed),
            mode: outline.start().mode,
            duration: outline.duration().max(traffic.last_time),
            whole: outline.end.is_some(),
            exit: end.exit,
            timed_out: end.timed_out,
            stopped: end.stopped,
            unfired,
            connections: traffic.connections,
            requests: traffic.requests,
            real_errors: traffic.real_errors,
            rules,
            verdicts,
            notes: outline
                .notes
                .iter()
                .map(|note| note.message.clone())
                .collect(),
            untested_notes: outline.untested_notes(),
            is_running: false,
            first_seed: outline.start().seed,
            via_connect: outline.start().via_connect,
            request_kinds: traffic.kinds,
        }
    }
}

impl RuleReport {
    /// The rule's name, and its epoch if that is not the first.
    pub(super) fn label(&self) -> String {
        match self.epoch {
            0 => self.name.clone(),
            epoch => format!("{} after switch {epoch}", self.name),
        }
    }
}

#[derive(PartialEq, Eq, Hash)]
struct RuleId<'a> {
    epoch: u64,
    name: &'a str,
}

fn rule_reports(outline: &Journal, verdicts: &[Verdict]) -> Vec<RuleReport> {
    let mut places: HashMap<RuleId, Vec<usize>> = HashMap::new();
    for (index, verdict) in verdicts.iter().enumerate() {
        let id = RuleId {
            epoch: verdict.epoch,
            name: &verdict.rule,
        };
        places.entry(id).or_default().push(index);
    }
    let mut matches = HashMap::new();
    for tally in &outline.tallies {
        matches.insert(
            RuleId {
                epoch: tally.epoch,
                name: &tally.rule,
            },
            tally.matches,
        );
    }

    let mut reports = Vec::new();
    for epoch in &outline.epochs {
        for rule in &epoch.profile.rules {
            let id = RuleId {
                epoch: epoch.start.epoch,
                name: &rule.name,
            };
            let own_places = places.remove(&id).unwrap_or_default();
            let own: Vec<_> = own_places.iter().map(|index| &verdicts[*index]).collect();
            let expected_firings = rule
                .expect
                .as_ref()
                .and_then(|expect| expect.fired.as_ref());
            reports.push(RuleReport {
                name: rule.name.clone(),
                epoch: epoch.start.epoch,
                seed: epoch.start.seed,
                at: rule.at,
                fault: Fault::describe(&rule.faults),
                firings: own.len(),
                matches: matches.get(&id).copied(),
                unmet: expect::unmet(rule, &own),
                has_expect: rule.expect.is_some(),
                may_stay_idle: expected_firings.is_some_and(|range| range.contains(&0)),
                verdicts: own_places,
            });
        }
    }
    reports
}
