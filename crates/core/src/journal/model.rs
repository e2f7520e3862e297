//! A journal in memory.

use std::collections::{HashMap, HashSet};
use std::io::BufRead;
use std::path::Path;

use super::reader::{Entry, Epoch, Error, Kind, Reader, RecordedFiring};
use super::record::{
    ConnectionRecord, EndRecord, EventRecord, Note, ProcessRecord, RequestRecord, StartRecord,
    StepChange, StepRecord, TallyRecord,
};
use super::text::{Interner, Text};
use crate::profile::Rule;

#[derive(Clone, Default)]
pub struct Journal {
    /// Never empty.
    pub epochs: Vec<Epoch>,
    pub firings: Vec<RecordedFiring>,
    /// In the order that they started.
    pub requests: Vec<RequestRecord<Text>>,
    /// In the order that they started.
    pub connections: Vec<ConnectionRecord<Text>>,
    /// In the order that they were delivered.
    pub events: Vec<EventRecord<Text>>,
    pub processes: Vec<ProcessRecord>,
    pub steps: Vec<StepRecord>,
    pub tallies: Vec<TallyRecord>,
    pub notes: Vec<Note>,
    /// `None` if the journal was cut short.
    pub end: Option<EndRecord>,
}

impl Journal {
    /// Reads every record, and so takes memory in proportion to the traffic.
    pub fn read(path: &Path) -> Result<Self, Error> {
        Self::whole(Reader::open(path)?)
    }

    pub fn whole(mut reader: Reader<impl BufRead>) -> Result<Self, Error> {
        let mut journal = Self::default();
        let mut interner = Interner::default();
        while let Some(entry) = reader.next(|_| true)? {
            journal.add(entry, &mut interner);
        }
        journal.sort();
        journal.name_steps();
        Ok(journal)
    }

    /// Leaves out the events, and the requests and connections on which no fault fired, and so
    /// takes memory in proportion to the firings.
    pub fn outline(reader: &mut Reader<impl BufRead>) -> Result<Self, Error> {
        let mut journal = Self::default();
        let mut interner = Interner::default();
        // A request or connection is recorded when it ends, which is after any fault on it.
        let mut awaited_requests = HashSet::new();
        let mut awaited_connections = HashSet::new();
        while let Some(entry) = reader.next(|kind| match kind {
            Kind::Request => !awaited_requests.is_empty(),
            Kind::Connection => !awaited_connections.is_empty(),
            Kind::Event => false,
            _ => true,
        })? {
            let is_kept = match &entry {
                Entry::Firing(firing) => {
                    awaited_requests.extend(firing.record.request);
                    awaited_connections.extend(firing.record.conn);
                    true
                }
                Entry::Request(request) => awaited_requests.remove(&request.request),
                Entry::Connection(connection) => awaited_connections.remove(&connection.conn),
                _ => true,
            };
            if is_kept {
                journal.add(entry, &mut interner);
            }
        }
        journal.sort();
        journal.name_steps();
        Ok(journal)
    }

    pub fn start(&self) -> &StartRecord {
        &self.epochs[0].start
    }

    /// The notes that say that the run, or a part of it, tested nothing.
    pub fn untested_notes(&self) -> Vec<String> {
        let notes = self.notes.iter().filter(|note| note.untested);
        notes.map(|note| note.message.clone()).collect()
    }

    pub fn request(&self, id: u64) -> Option<&RequestRecord<Text>> {
        let found = self
            .requests
            .binary_search_by_key(&id, |request| request.request);
        Some(&self.requests[found.ok()?])
    }

    pub fn connection(&self, id: u64) -> Option<&ConnectionRecord<Text>> {
        let found = self
            .connections
            .binary_search_by_key(&id, |connection| connection.conn);
        Some(&self.connections[found.ok()?])
    }

    pub fn epoch(&self, number: u64) -> Option<&Epoch> {
        let found = self
            .epochs
            .binary_search_by_key(&number, |epoch| epoch.start.epoch);
        Some(&self.epochs[found.ok()?])
    }

    pub fn rule_of(&self, firing: &RecordedFiring) -> Option<&Rule> {
        let epoch = self.epoch(firing.record.epoch)?;
        epoch.profile.rule(&firing.record.rule)
    }

    /// The time of the last thing recorded.
    pub fn duration(&self) -> f64 {
        let requests = self.requests.iter().map(|request| request.t);
        let connections = self.connections.iter().map(|connection| connection.t);
        let firings = self.firings.iter().map(|firing| firing.record.t);
        let end = self.end.map(|end| end.t);
        let times = requests.chain(connections).chain(firings).chain(end);
        times.fold(0.0, f64::max)
    }

    fn add(&mut self, entry: Entry, interner: &mut Interner) {
        match entry {
            Entry::Epoch(epoch) => self.epochs.push(epoch),
            Entry::Firing(firing) => self.firings.push(firing),
            Entry::Request(mut request) => {
                interner.share_request(&mut request);
                self.requests.push(request);
            }
            Entry::Connection(mut connection) => {
                interner.share_connection(&mut connection);
                self.connections.push(connection);
            }
            Entry::Event(mut event) => {
                interner.share_event(&mut event);
                self.events.push(event);
            }
            Entry::Process(process) => self.processes.push(process),
            Entry::Step(step) => self.steps.push(step),
            Entry::Tally(tally) => self.tallies.push(tally),
            Entry::Note(note) => self.notes.push(note),
            Entry::End(end) => self.end = Some(end),
        }
    }

    /// Gives each step the name that it settled under, from its beginning and in its requests.
    fn name_steps(&mut self) {
        let mut names: HashMap<Text, Text> = HashMap::new();
        for index in 1..self.steps.len() {
            let Ok([began, settled]) = self.steps.get_disjoint_mut([index - 1, index]) else {
                continue;
            };
            let is_one_step =
                began.what == StepChange::Began && settled.what == StepChange::Settled;
            if is_one_step && began.name != settled.name {
                names.insert(began.name.as_str().into(), settled.name.as_str().into());
                began.name.clone_from(&settled.name);
            }
        }
        for step in self
            .requests
            .iter_mut()
            .flat_map(|request| &mut request.step)
        {
            if let Some(name) = names.get(step) {
                *step = name.clone();
            }
        }
    }

    /// Ids are given out in order of starting, but records are written in order of ending.
    fn sort(&mut self) {
        self.requests
            .sort_unstable_by_key(|request| request.request);
        self.connections
            .sort_unstable_by_key(|connection| connection.conn);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::Profile;

    #[test]
    fn a_step_goes_by_the_name_that_it_settled_under_and_by_its_place() {
        let lines = r#"{"type":"start","t":0,"epoch":0,"format":1,"seed":1,"mode":"terminate","profile":{"rules":[]}}
{"type":"step","t":1,"name":"step-1","what":"began","number":1}
{"type":"step","t":2,"name":"create","what":"settled","number":1}
{"type":"step","t":2,"name":"step-2","what":"began","number":2}
{"type":"request","t":3,"request":1,"started":1.5,"step":"step-1"}
{"type":"request","t":3,"request":2,"started":2.5,"step":"step-2"}
"#;
        let journal = Journal::whole(Reader::new(Path::new("j"), lines.as_bytes())).unwrap();
        let names = Vec::from_iter(journal.steps.iter().map(|step| step.name.as_str()));
        assert_eq!(names, ["create", "create", "step-2"]);
        assert_eq!(journal.requests[0].step.as_deref(), Some("create"));
        for step in ["create", "step-1"] {
            let rule = format!("{{match: {{step: {step}}}, fault: eof}}");
            let profile = Profile::parse_rules("f", &rule, None).unwrap();
            let matches =
                |index| journal.matches(&profile.rules[0].matcher, &journal.requests[index]);
            assert_eq!([0, 1].map(matches), [Some(true), Some(false)], "{step}");
        }
    }
}
