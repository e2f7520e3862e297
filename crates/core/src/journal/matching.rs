//! Holds a rule's `match` against recorded traffic, with the meaning that it has in the proxy.

use std::borrow::Cow;

use super::model::Journal;
use super::record::{EventRecord, RequestRecord, StepChange, StepRecord};
use super::text::Text;
use crate::k8s::watch::Event;
use crate::profile::{Alpn, ClientFacts, Match, RequestFacts, Subject};
use crate::schedule::{Step, Target};

impl Journal {
    /// Whether `matcher` holds for `request`. It is `None` when the answer rests on something that
    /// the journal lacks: a query, a size, or the status of a request that the upstream never answered.
    pub fn matches(&self, matcher: &Match, request: &RequestRecord<Text>) -> Option<bool> {
        let subject = Subject {
            client: &self.client_of(request),
            request: Some(request),
            code: request.upstream_status.or(request.status),
            event: None,
        };
        let step = self.step_named(request.step.as_deref().unwrap_or(""));
        matcher.outcome(&subject, step.name_for(matcher))
    }

    /// The same for an event that `watch` delivered.
    pub fn matches_event(
        &self,
        matcher: &Match,
        watch: &RequestRecord<Text>,
        record: &EventRecord<Text>,
    ) -> Option<bool> {
        let event = Event {
            kind: record.event.to_string(),
            namespace: record.namespace.to_string(),
            name: record.name.to_string(),
        };
        let subject = Subject {
            client: &self.client_of(watch),
            request: Some(watch),
            code: watch.status,
            event: Some(&event),
        };
        let step = self.step_named(self.step_at(record.t));
        matcher.outcome(&subject, step.name_for(matcher))
    }

    fn step_named(&self, name: &str) -> Step {
        let record = self.steps.iter().find(|step| step.name == name);
        match record.and_then(|record| record.number) {
            Some(number) => Step::numbered(number, Some(name)),
            None => Step::named(name),
        }
    }

    /// The scenario's step at a time, which is empty before the first.
    pub fn step_at(&self, time: f64) -> &str {
        let earlier = self.steps.partition_point(|step| step.t <= time);
        self.steps[..earlier].last().map_or("", |step| &step.name)
    }

    /// The record of each step's beginning, in order.
    pub fn step_beginnings(&self) -> impl DoubleEndedIterator<Item = &StepRecord> {
        let steps = self.steps.iter();
        steps.filter(|step| step.what == StepChange::Began)
    }

    fn client_of(&self, request: &RequestRecord<Text>) -> ClientFacts {
        let mut client = ClientFacts {
            suite: request.suite_name().into(),
            ..ClientFacts::default()
        };
        if let Some(connection) = self.connection(request.conn) {
            client.alpn = Alpn::named(&connection.alpn);
            client.process = connection.process.as_deref().map(String::from);
        }
        client
    }
}

impl RequestRecord<Text> {
    /// What a pin would aim at, to hit this request again.
    pub fn target(&self) -> Target {
        Target::of_request(self.suite_name(), self)
    }
}

impl RequestFacts for RequestRecord<Text> {
    fn verb(&self) -> &str {
        &self.verb
    }

    fn group(&self) -> &str {
        &self.group
    }

    fn resource(&self) -> &str {
        &self.resource
    }

    fn subresource(&self) -> &str {
        &self.subresource
    }

    fn namespace(&self) -> &str {
        &self.namespace
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn object(&self) -> &str {
        self.object_name()
    }

    fn changes(&self) -> impl Iterator<Item = &str> {
        self.changes.iter().map(|path| &**path)
    }

    fn method(&self) -> &str {
        &self.method
    }

    fn path(&self) -> &str {
        &self.path
    }

    fn user_agent(&self) -> Cow<'_, str> {
        Cow::Borrowed(&self.user_agent)
    }

    fn protocol(&self) -> &str {
        &self.protocol
    }

    fn upgrade(&self) -> &str {
        self.upgrade.as_deref().unwrap_or("none")
    }

    fn size(&self) -> Option<u64> {
        None
    }

    /// A query can hold an exec's command line, so it is never recorded.
    fn has_query(&self, _: &str, _: impl Fn(&str) -> bool) -> Option<bool> {
        None
    }
}
