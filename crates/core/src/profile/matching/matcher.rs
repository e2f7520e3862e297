//! Holds a match against traffic.

use std::ops::RangeInclusive;

use serde_json::{Map, Value, json};

use super::field::Field;
use super::fingerprint::{NamedPart, Prefilter};
use super::pattern::Pattern;
use super::resource::{ResourcePattern, ServedResource};
use super::subject::{RequestFacts, Subject};
use crate::profile::range;
use crate::profile::stage::Stage;
use crate::profile::value::one_or_list;

/// Every field must hold, and a field holds if any of its patterns does.
#[derive(Clone, Debug, PartialEq)]
pub struct Match {
    pub(super) stage: Stage,
    /// The fields `resource` and `kind`.
    pub(super) resources: Vec<(Field, Vec<ResourcePattern>)>,
    /// The other fields, in the order of [`Field`].
    pub(super) fields: Vec<(Field, Vec<Pattern>)>,
    pub(super) query: Vec<(String, Vec<Pattern>)>,
    /// The length of the request's body.
    pub(super) size: Option<RangeInclusive<u64>>,
    pub(super) not: Vec<Match>,
}

/// The moment at which a match is judged.
#[derive(Clone, Copy)]
enum Moment<'a> {
    /// At the rule's own stage, during this step of the scenario.
    Now { step: &'a str },
    /// Ahead of it. The request's body may still be to come, and the step may yet change.
    Early,
}

impl Match {
    pub fn everything(stage: Stage) -> Self {
        Self {
            stage,
            resources: Vec::new(),
            fields: Vec::new(),
            query: Vec::new(),
            size: None,
            not: Vec::new(),
        }
    }

    /// Whether it holds for `subject` during the scenario's `step`, which is empty outside one.
    pub fn holds<R: RequestFacts>(&self, subject: &Subject<R>, step: &str) -> bool {
        self.outcome(subject, step) == Some(true)
    }

    /// As [`Self::holds`], but `None` when the answer rests on something that `subject` lacks.
    pub fn outcome<R: RequestFacts>(&self, subject: &Subject<R>, step: &str) -> Option<bool> {
        // Bookmarks come by the clock, so counting them unasked would move every later decision.
        if let Some(event) = subject.event
            && matches!(&*event.kind, "BOOKMARK" | "ERROR")
            && self.patterns(Field::Event).is_none()
        {
            return Some(false);
        }
        self.judge(subject, Moment::Now { step })
    }

    /// Whether it could hold once the rest of `subject` is known.
    pub fn may_hold<R: RequestFacts>(&self, subject: &Subject<R>) -> bool {
        self.judge(subject, Moment::Early) != Some(false)
    }

    /// A filter that admits every request for which this could hold.
    pub fn prefilter(&self) -> Prefilter {
        for (_, patterns) in &self.resources {
            let selectors = patterns.iter().flat_map(|pattern| &pattern.selectors);
            let resources = selectors.map(|selector| &selector.resource);
            if let Some(filter) = Prefilter::of(NamedPart::Resource, resources) {
                return filter;
            }
        }
        let of_events = self.stage == Stage::Event;
        for (field, patterns) in &self.fields {
            let part = match field {
                Field::Subresource => NamedPart::Subresource,
                Field::Namespace if !of_events => NamedPart::Namespace,
                Field::Name if !of_events => NamedPart::Name,
                _ => continue,
            };
            let readings = patterns.iter().flat_map(|pattern| &pattern.readings);
            if let Some(filter) = Prefilter::of(part, readings) {
                return filter;
            }
        }
        Prefilter::OPEN
    }

    /// Whether `field` is given, here or under `not`.
    pub fn uses(&self, field: Field) -> bool {
        self.patterns(field).is_some() || self.not.iter().any(|inner| inner.uses(field))
    }

    /// Whether `size` is given, here or under `not`.
    pub fn uses_size(&self) -> bool {
        self.size.is_some() || self.not.iter().any(Self::uses_size)
    }

    /// Whether `field` could be one of `values`.
    pub fn admits_any(&self, field: Field, values: &[&str]) -> bool {
        match self.patterns(field) {
            Some(patterns) => values.iter().any(|value| any_matches(patterns, value)),
            None => true,
        }
    }

    pub fn needs_discovery(&self) -> bool {
        let mut own = self.resources.iter().flat_map(|(_, patterns)| patterns);
        own.any(ResourcePattern::needs_discovery) || self.not.iter().any(Self::needs_discovery)
    }

    pub fn resolve(&mut self, served: &[ServedResource]) {
        for pattern in self.resources.iter_mut().flat_map(|(_, patterns)| patterns) {
            pattern.resolve(served);
        }
        for inner in &mut self.not {
            inner.resolve(served);
        }
    }

    pub fn to_value(&self) -> Map<String, Value> {
        let mut map = Map::new();
        for (field, patterns) in &self.resources {
            let texts = patterns.iter().map(|pattern| json!(pattern.text));
            map.insert(field.name().into(), one_or_list(texts));
        }
        for (field, patterns) in &self.fields {
            map.insert(field.name().into(), patterns_value(patterns));
        }
        if !self.query.is_empty() {
            let mut query = json!({});
            for (parameter, patterns) in &self.query {
                query[parameter] = patterns_value(patterns);
            }
            map.insert("query".into(), query);
        }
        if let Some(size) = &self.size {
            map.insert("size".into(), range::to_value(size));
        }
        if !self.not.is_empty() {
            let inner = self.not.iter().map(|inner| inner.to_value().into());
            map.insert("not".into(), one_or_list(inner));
        }
        map
    }

    pub(super) fn patterns(&self, field: Field) -> Option<&[Pattern]> {
        let (_, patterns) = self.fields.iter().find(|(own, _)| *own == field)?;
        Some(patterns)
    }

    /// One part that fails decides it. Short of that, one part that is unknown makes it unknown.
    fn judge<R: RequestFacts>(&self, subject: &Subject<R>, moment: Moment) -> Option<bool> {
        let resources = self
            .resources
            .iter()
            .map(|(_, patterns)| self.test_resource(patterns, subject));
        let fields = self
            .fields
            .iter()
            .map(|(field, patterns)| self.test(*field, patterns, subject, moment));
        let query = self.query.iter().map(|(parameter, patterns)| {
            let request = subject.request?;
            request.has_query(parameter, |value| any_matches(patterns, value))
        });
        let size = self.size.iter().map(|range| {
            let size = subject.request?.size()?;
            Some(range.contains(&size))
        });
        let not = self
            .not
            .iter()
            .map(|inner| Some(!inner.judge(subject, moment)?));

        let mut outcome = Some(true);
        for part in resources.chain(fields).chain(query).chain(size).chain(not) {
            match part {
                Some(true) => {}
                Some(false) => return Some(false),
                None => outcome = None,
            }
        }
        outcome
    }

    fn test_resource<R: RequestFacts>(
        &self,
        patterns: &[ResourcePattern],
        subject: &Subject<R>,
    ) -> Option<bool> {
        let request = subject.request?;
        if request.resource().is_empty() {
            return Some(false);
        }
        let has_subresource_field = self.patterns(Field::Subresource).is_some();
        let matches = |pattern: &ResourcePattern| pattern.matches(request, has_subresource_field);
        Some(patterns.iter().any(matches))
    }

    fn test<R: RequestFacts>(
        &self,
        field: Field,
        patterns: &[Pattern],
        subject: &Subject<R>,
        moment: Moment,
    ) -> Option<bool> {
        let matches = |value: &str| any_matches(patterns, value);
        let of_events = self.stage == Stage::Event;
        let holds = match field {
            Field::Sni => matches(&subject.client.sni),
            Field::Alpn => matches(subject.client.alpn.name()),
            Field::Process => matches(subject.client.process.as_deref().unwrap_or("")),
            Field::Suite => matches(&subject.client.suite),
            Field::Code => matches(&subject.code?.to_string()),
            Field::Event => matches(&subject.event?.kind),
            Field::Name | Field::Object if of_events => matches(&subject.event?.name),
            Field::Namespace if of_events => matches(&subject.event?.namespace),
            Field::Step => match moment {
                Moment::Now { step } => matches(step),
                Moment::Early => return None,
            },
            _ => return test_request(field, patterns, subject.request?, moment),
        };
        Some(holds)
    }
}

fn test_request(
    field: Field,
    patterns: &[Pattern],
    request: &impl RequestFacts,
    moment: Moment,
) -> Option<bool> {
    let matches = |value: &str| any_matches(patterns, value);
    let early = matches!(moment, Moment::Early);
    let holds = match field {
        Field::Verb => matches(request.verb()),
        Field::Method => matches(request.method()),
        Field::Path => matches(request.path()),
        Field::UserAgent => matches(&request.user_agent()),
        Field::Protocol => matches(request.protocol()),
        Field::Upgrade => {
            let upgrade = request.upgrade();
            matches(upgrade) || (upgrade != "none" && matches("any"))
        }
        // The remaining fields describe a resource, so no pattern fits a request for `/version`.
        _ if request.resource().is_empty() => false,
        Field::Subresource => matches(request.subresource()),
        Field::Group => matches(request.group()),
        Field::Namespace => matches(request.namespace()),
        Field::Name => matches(request.name()),
        Field::Object if early && request.object().is_empty() => return None,
        Field::Object => matches(request.object()),
        Field::Changes if early => return None,
        Field::Changes => request.changes().any(matches),
        // The caller answers for these.
        Field::Resource
        | Field::Kind
        | Field::Code
        | Field::Event
        | Field::Sni
        | Field::Alpn
        | Field::Process
        | Field::Step
        | Field::Suite => return None,
    };
    Some(holds)
}

fn any_matches(patterns: &[Pattern], value: &str) -> bool {
    patterns.iter().any(|pattern| pattern.matches(value))
}

fn patterns_value(patterns: &[Pattern]) -> Value {
    one_or_list(patterns.iter().map(|pattern| json!(pattern.text)))
}
