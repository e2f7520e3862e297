//! Sifts the traffic for what bears on the firings.

use std::collections::{HashMap, HashSet};

use super::edit::{Edit, Sequel};
use super::effect::Impact;
use super::owners::{ConnectionOwner, Owners};
use super::series::{Attempt, Collector, Retries, Series};
use super::topic::{Address, Topic};
use crate::journal::{
    ConnectionRecord, EndedBy, EventRecord, Journal, RecordedFiring, RequestRecord, Text,
};
use crate::k8s::request::Verb;

/// A watch that ran this long was a success, even if it too was broken in the end.
const WATCH_ESTABLISHED_SECONDS: f64 = 1.0;

/// Is shown every connection, and after them every request and event.
#[derive(Default)]
pub struct Sieve {
    topics: HashMap<Topic, ByProcess<Collector>>,
    /// For each topic of writes, the edits among them that met a fault.
    edits: HashMap<Topic, HashSet<Edit>>,
    owners: Owners,
    /// The resources of the requests that met a fault. No other request can matter.
    resources: HashSet<Text>,
    /// Whether any topic is of reads. Most traffic is reads, and most verdicts need none.
    wants_reads: bool,
    /// When a fault first ended each request that one did.
    cut_requests: HashMap<u64, f64>,
    cut_connections: HashSet<u64>,
}

/// What a [`Sieve`] kept.
pub struct Evidence {
    topics: HashMap<Topic, ByProcess<Series>>,
    pub owners: Owners,
}

/// A topic's attempts from all processes together, and from each process that met a fault.
#[derive(Default)]
struct ByProcess<T> {
    anyone: T,
    faulted: HashMap<u32, T>,
}

impl Sieve {
    /// `outline` needs to hold only the requests and connections on which faults fired.
    pub fn new(outline: &Journal) -> Self {
        let mut sieve = Self::default();
        for firing in &outline.firings {
            sieve.prepare_for(firing, outline);
        }
        sieve
    }

    pub fn see_connection(&mut self, connection: &ConnectionRecord<Text>) {
        self.owners.record(connection);
        let worked = connection.bytes_out > 0 && !self.cut_connections.contains(&connection.conn);
        let attempt = Attempt {
            id: connection.conn,
            started: connection.started,
            ended: connection.t,
            settled: worked.then_some(connection.started),
            ..Attempt::default()
        };
        let owner = self.owners.owner(connection.conn);
        let suite = connection.suite.clone();
        self.offer(&Topic::Connection { suite }, owner, &attempt);
    }

    pub fn see_request(&mut self, request: &RequestRecord<Text>) {
        if !self.resources.contains(&request.resource) {
            return;
        }
        let owner = self.owners.owner(request.conn);
        let attempt = self.attempt(request);
        let alike = Topic::like(request);
        self.offer(&alike, owner, &attempt);
        for topic in self.sequel_topics(request, &alike) {
            self.offer(&topic, owner, &attempt);
        }
        if request.object.is_some() {
            self.offer(&Topic::like_for_any_object(request), owner, &attempt);
        }

        if self.wants_reads && is_read(request) && attempt.settled.is_some() {
            let of = Address::of_request(request);
            for user_agent in [Some(request.user_agent.clone()), None] {
                let topic = Topic::Read {
                    of: of.clone(),
                    user_agent,
                };
                self.offer(&topic, owner, &attempt);
            }
        }

        if let Some(topic) = Topic::generated_by(request)
            && request.applied()
            && request.changed != Some(false)
        {
            // The object exists, whether or not the client was told.
            let made = Attempt {
                settled: Some(request.t),
                rejected: false,
                ..attempt
            };
            self.offer(&topic, owner, &made);
        }
    }

    pub fn see_event(&mut self, event: &EventRecord<Text>) {
        let attempt = Attempt {
            id: event.request,
            started: event.t,
            ended: event.t,
            settled: Some(event.t),
            ..Attempt::default()
        };
        // The journal tells whose watch it was only later, when the watch ends.
        self.offer(
            &Topic::Event(Address::of_event(event)),
            ConnectionOwner::Other,
            &attempt,
        );
    }

    pub fn finish(self) -> Evidence {
        let mut topics = HashMap::with_capacity(self.topics.len());
        for (topic, collectors) in self.topics {
            let faulted = collectors.faulted.into_iter();
            let series = ByProcess {
                anyone: collectors.anyone.finish(),
                faulted: faulted.map(|(pid, own)| (pid, own.finish())).collect(),
            };
            topics.insert(topic, series);
        }
        Evidence {
            topics,
            owners: self.owners,
        }
    }

    /// Asks for every series that the verdict on this firing will consult.
    fn prepare_for(&mut self, firing: &RecordedFiring, outline: &Journal) {
        let record = &firing.record;
        let connection = record.conn.and_then(|id| outline.connection(id));
        let pid = connection.and_then(|connection| connection.pid);
        if let Some(pid) = pid {
            self.owners.mark_faulted(pid);
        }
        let is_cut = Impact::of(&firing.faults) >= Impact::Ends;

        let Some(id) = record.request else {
            if is_cut {
                self.cut_connections.extend(record.conn);
            }
            self.want(Topic::connections_after(firing), pid, record.t);
            return;
        };
        if is_cut {
            self.cut_requests.entry(id).or_insert(record.t);
        }
        if let Some(victim) = outline.request(id) {
            self.prepare_for_request(victim, pid, record.t);
        }
    }

    fn prepare_for_request(
        &mut self,
        victim: &RequestRecord<Text>,
        pid: Option<u32>,
        failure: f64,
    ) {
        self.resources.insert(victim.resource.clone());
        self.want(Topic::retries_of(victim), pid, failure);
        if let Some(undoings) = Topic::sequels_of(victim, Sequel::Undoing) {
            self.want(undoings, pid, failure);
            let edits = self.edits.entry(Topic::like(victim)).or_default();
            edits.extend(Edit::of(victim));
        }

        let mut reads = Vec::new();
        if victim.operation().verb == Verb::Watch {
            reads.push(Address::of_request(victim));
        }
        if victim.operation().is_write() && victim.applied() {
            reads = Address::showing(victim);
            if let Some(topic) = Topic::generated_by(victim) {
                self.want(topic, pid, failure);
            }
            if let Some(object) = Address::written_by(victim) {
                // The event for a write may overtake the reply, and so the fault.
                self.want(Topic::Event(object), None, victim.started);
            }
        }
        self.wants_reads |= !reads.is_empty();
        for of in reads {
            for user_agent in [Some(victim.user_agent.clone()), None] {
                self.want(
                    Topic::Read {
                        of: of.clone(),
                        user_agent,
                    },
                    pid,
                    failure,
                );
            }
        }
    }

    /// A topic for each faulted edit that `request` retries or undoes.
    fn sequel_topics(&self, request: &RequestRecord<Text>, alike: &Topic) -> Vec<Topic> {
        let mut topics = Vec::new();
        for edit in self.edits.get(alike).into_iter().flatten() {
            if let Some(how) = edit.sequel(request) {
                topics.push(Topic::Sequel {
                    among: Box::new(alike.clone()),
                    of: edit.clone(),
                    how,
                });
            }
        }
        topics
    }

    fn want(&mut self, topic: Topic, pid: Option<u32>, failure: f64) {
        let collectors = self.topics.entry(topic).or_default();
        collectors.anyone.want_after(failure);
        if let Some(pid) = pid {
            collectors
                .faulted
                .entry(pid)
                .or_default()
                .want_after(failure);
        }
    }

    fn offer(&mut self, topic: &Topic, owner: ConnectionOwner, attempt: &Attempt) {
        let Some(collectors) = self.topics.get_mut(topic) else {
            return;
        };
        collectors.anyone.offer(attempt);
        match owner {
            ConnectionOwner::Faulted(pid) => {
                if let Some(own) = collectors.faulted.get_mut(&pid) {
                    own.offer(attempt);
                }
            }
            // It may be from any of them, and each gets the benefit of the doubt.
            ConnectionOwner::Unknown => {
                for own in collectors.faulted.values_mut() {
                    own.offer(attempt);
                }
            }
            ConnectionOwner::Other => {}
        }
    }

    fn attempt(&self, request: &RequestRecord<Text>) -> Attempt {
        let answered = request.answered.unwrap_or(request.t);
        let broken_at = match self.cut_requests.get(&request.request) {
            Some(time) => Some(*time),
            None => was_broken(request).then_some(request.t),
        };
        let was_served = match broken_at {
            None => true,
            Some(time) => {
                request.operation().verb == Verb::Watch
                    && time - answered >= WATCH_ESTABLISHED_SECONDS
            }
        };
        let is_final_answer = request.status.is_some_and(|code| code < 500 && code != 429);
        Attempt {
            id: request.request,
            started: request.started,
            ended: request.t,
            settled: (was_served && is_final_answer).then_some(answered),
            rejected: request.status >= Some(400),
            status: request.status,
            resumed: request.resumed,
            created: request.created.clone(),
        }
    }
}

impl Evidence {
    /// The attempts of the process `pid`, or of all processes if it is `None`.
    pub fn series(&self, topic: &Topic, pid: Option<u32>) -> Option<&Series> {
        let series = self.topics.get(topic)?;
        match pid {
            Some(pid) => series.faulted.get(&pid),
            None => Some(&series.anyone),
        }
    }

    pub fn after(&self, topic: &Topic, pid: Option<u32>, failure: f64) -> Retries<'_> {
        match self.series(topic, pid) {
            Some(series) => series.after(failure),
            None => Retries::default(),
        }
    }
}

/// Whether we or the upstream ended it early, other than by the proxy's stopping.
pub fn was_broken(request: &RequestRecord<Text>) -> bool {
    matches!(request.ended_by, EndedBy::Injected | EndedBy::Upstream) && !request.at_stop
}

/// Whether it told the client the state of an object or a collection. A 404 tells that too.
fn is_read(request: &RequestRecord<Text>) -> bool {
    matches!(request.operation().verb, Verb::Get | Verb::List)
        && matches!(&*request.subresource, "" | "status")
        && matches!(request.status, Some(200..300 | 404))
}
