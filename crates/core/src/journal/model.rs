//! A journal in memory.

use std::collections::HashSet;
use std::io::BufRead;
use std::path::Path;

use super::reader::{Entry, Epoch, Error, Kind, Reader, RecordedFiring};
use super::record::{
    ConnectionRecord, EndRecord, EventRecord, Note, ProcessRecord, RequestRecord, StartRecord,
    StepRecord, TallyRecord,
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

    /// Ids are given out in order of starting, but records are written in order of ending.
    fn sort(&mut self) {
        self.requests
            .sort_unstable_by_key(|request| request.request);
        self.connections
            .sort_unstable_by_key(|connection| connection.conn);
    }
}
