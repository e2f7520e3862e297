//! Aims at what a request is, and not at its place in a race.
//!
//! A client that sends eight creates at once sends them in another order each time. So a target
//! names the verb, resource and object, and for an object that is written many times, a field that
//! this write changes. Only requests that are alike in all of that are told apart by counting.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use super::names::Names;
use super::trial::parse_match;
use crate::journal::{Journal, RequestRecord, Text};
use crate::profile::{Glob, Match};
use crate::schedule::CounterKey;

pub type Recorded = RequestRecord<Text>;

/// One request of the fault-free run, and how a rule finds it again.
pub struct PlanTarget<'a> {
    pub request: &'a Recorded,
    pub aim: RequestMatch,
    /// Which of the requests that `aim` matches this one is, from 1.
    pub nth: u64,
}

/// What a rule's `match` says about a request. Names may be patterns.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RequestMatch {
    /// `create configmaps`, or the path of a request that names no resource.
    pub key: String,
    pub object: String,
    /// Given only where the object's name is not enough.
    pub namespace: Option<String>,
    pub changes: Option<String>,
    /// Given only where clients of both protocols make this request.
    pub protocol: Option<String>,
    pub step: Option<String>,
    /// Given only where several suites make this request.
    pub suite: Option<String>,
    /// Given only where several clients in one suite do, such as its tests and its manager.
    pub user_agent: Option<String>,
}

/// Every request of the first run. The other runs show which names and fields can be relied on.
pub fn targets<'a>(runs: &[&'a Journal]) -> Vec<PlanTarget<'a>> {
    let mut groups: BTreeMap<(String, Option<&str>), RequestGroup> = BTreeMap::new();
    for (run, journal) in runs.iter().enumerate() {
        for request in journal.requests.iter().filter(|r| !r.verb.is_empty()) {
            let group = groups.entry((
                CounterKey::of_request(request).text(),
                request.step.as_deref(),
            ));
            group.or_default().add(run, request);
        }
    }
    let mut targets = Vec::new();
    for ((key, _), group) in &groups {
        targets.extend(group.targets(key, runs[0]));
    }
    targets.sort_by_key(|target| target.request.request);
    targets
}

impl PlanTarget<'_> {
    pub fn matcher(&self) -> Value {
        let request = self.request;
        let mut fields = Map::new();
        if request.resource.is_empty() {
            fields.insert("path".into(), json!(request.path));
        } else {
            fields.insert("verb".into(), json!(request.verb));
            fields.extend(resource_fields(&request.group, &request.resource));
            if !request.subresource.is_empty() {
                fields.insert("subresource".into(), json!(request.subresource));
            }
            fields.insert("object".into(), json!(self.aim.object));
        }
        let optional = [
            ("namespace", &self.aim.namespace),
            ("changes", &self.aim.changes),
            ("protocol", &self.aim.protocol),
            ("step", &self.aim.step),
            ("suite", &self.aim.suite),
            ("user-agent", &self.aim.user_agent),
        ];
        for (field, value) in optional {
            if let Some(value) = value {
                fields.insert(field.into(), json!(value));
            }
        }
        Value::Object(fields)
    }

    /// Such as `patch widgets/status db (status.phase) #2`. It is true of whatever the rule hits.
    pub fn label(&self) -> String {
        let RequestMatch { key, object, .. } = &self.aim;
        let mut label = match (self.aim.namespace.as_deref(), object.as_str()) {
            (None | Some(""), "") => key.clone(),
            (None | Some(""), object) => format!("{key} {object}"),
            (Some(namespace), "") => format!("{key} in {namespace}"),
            (Some(namespace), object) => format!("{key} {namespace}/{object}"),
        };
        if let Some(field) = &self.aim.changes {
            label += &format!(" ({field})");
        }
        if let Some(protocol) = &self.aim.protocol {
            label += &format!(" over {protocol}");
        }
        if let Some(user_agent) = &self.aim.user_agent {
            label += &format!(" by {user_agent}");
        }
        label += &suite_label(self.aim.suite.as_deref());
        format!("{label} #{}", self.nth)
    }
}

/// What a label ends with, to say which suite it is about.
pub fn suite_label(suite: Option<&str>) -> String {
    match suite {
        Some(suite) => format!(" [{suite}]"),
        None => String::new(),
    }
}

/// The fields of a `match` that name one resource.
pub fn resource_fields(group: &str, resource: &str) -> Map<String, Value> {
    let group = if group.is_empty() { "core" } else { group };
    Map::from_iter([
        ("group".into(), json!(group)),
        ("resource".into(), json!(resource)),
    ])
}

/// The requests of one key in one step.
#[derive(Default)]
struct RequestGroup<'a> {
    /// Those of the first run, in the order that they began.
    requests: Vec<&'a Recorded>,
    objects: Names<'a>,
    namespaces: Names<'a>,
    /// The fields that each run changed.
    fields: BTreeMap<usize, BTreeSet<&'a str>>,
}

impl<'a> RequestGroup<'a> {
    fn add(&mut self, run: usize, request: &'a Recorded) {
        if run == 0 {
            self.requests.push(request);
        }
        self.objects.add(run, request.object_name());
        self.namespaces.add(run, &request.namespace);
        let changed = request.changes.iter().map(|field| &**field);
        self.fields.entry(run).or_default().extend(changed);
    }

    fn targets(&self, key: &str, journal: &Journal) -> Vec<PlanTarget<'a>> {
        let mut patterns = BTreeSet::new();
        let mut own_pattern = BTreeMap::new();
        let mut by_name: BTreeMap<&str, Vec<&Recorded>> = BTreeMap::new();
        for request in &self.requests {
            let name = request.object_name();
            by_name.entry(name).or_default().push(request);
            if !own_pattern.contains_key(name) {
                let pattern = self.objects.pattern(name);
                patterns.insert(pattern.clone());
                own_pattern.insert(name, pattern);
            }
        }
        let mut targets = Vec::new();
        for pattern in patterns {
            let glob = Glob::new(pattern.clone());
            let rivals = match glob.literal() {
                Some(name) => by_name.remove(name).unwrap_or_default(),
                // A pattern can match more requests than it was made from, and the rule counts them all.
                None => {
                    let mut rivals = self.requests.clone();
                    rivals.retain(|request| glob.matches(request.object_name()));
                    rivals
                }
            };
            let mut found = self.tell_apart(key, &pattern, &rivals, journal);
            found.retain(|target| own_pattern[target.request.object_name()] == pattern);
            targets.extend(found);
        }
        targets
    }

    /// Makes a target of each of the requests that one object pattern matches.
    fn tell_apart(
        &self,
        key: &str,
        object: &str,
        rivals: &[&'a Recorded],
        journal: &Journal,
    ) -> Vec<PlanTarget<'a>> {
        let needs_namespace = differ(rivals, |request| &request.namespace);
        let needs_protocol = differ(rivals, |request| &request.protocol);
        let needs_suite = differ(rivals, Recorded::suite_name);
        let needs_user_agent = has_suite_with_several_clients(rivals);
        let mut writes_by_field = BTreeMap::new();
        for field in rivals.iter().flat_map(|request| &request.changes) {
            *writes_by_field.entry(&**field).or_insert(0) += 1;
        }
        // A field tells writes apart if some lack it, and can be relied on if every run changed it.
        writes_by_field.retain(|field, writes| {
            *writes < rivals.len() && self.fields.values().all(|run| run.contains(field))
        });

        let mut targets = Vec::new();
        let mut counts: BTreeMap<RequestMatch, RivalCount> = BTreeMap::new();
        for (index, request) in rivals.iter().enumerate() {
            let rarest_field = request
                .changes
                .iter()
                .filter_map(|field| Some((writes_by_field.get(&**field)?, field)))
                .min();
            let aim = RequestMatch {
                key: key.into(),
                object: object.into(),
                namespace: needs_namespace.then(|| self.namespaces.pattern(&request.namespace)),
                changes: rarest_field.map(|(_, field)| field.to_string()),
                protocol: needs_protocol.then(|| request.protocol.to_string()),
                step: request.step.as_deref().map(String::from),
                suite: needs_suite.then(|| request.suite_name().into()),
                user_agent: needs_user_agent.then(|| client_name(request).into()),
            };
            let mut target = PlanTarget {
                request,
                aim,
                nth: 1,
            };
            if index > 0 {
                let count = counts.entry(target.aim.clone());
                let count = count.or_insert_with(|| RivalCount::new(&target));
                target.nth += count.among(&rivals[..index], journal);
            }
            targets.push(target);
        }
        targets
    }
}

/// Counts the requests that a target's rule will count, with the proxy's own matcher.
struct RivalCount {
    matcher: Option<Match>,
    /// How many of the rivals have been looked at, and how many of those it matches.
    seen: usize,
    matched: u64,
}

impl RivalCount {
    fn new(target: &PlanTarget) -> Self {
        Self {
            matcher: parse_match(&target.matcher()),
            seen: 0,
            matched: 0,
        }
    }

    /// `rivals` must begin with those of the last call.
    fn among(&mut self, rivals: &[&Recorded], journal: &Journal) -> u64 {
        let Some(matcher) = &self.matcher else {
            return 0;
        };
        for rival in &rivals[self.seen..] {
            if journal.matches(matcher, rival) == Some(true) {
                self.matched += 1;
            }
        }
        self.seen = rivals.len();
        self.matched
    }
}

fn has_suite_with_several_clients(requests: &[&Recorded]) -> bool {
    let mut first_clients = BTreeMap::new();
    for request in requests {
        let Some(suite) = request.suite.as_deref() else {
            continue;
        };
        let name = client_name(request);
        if *first_clients.entry(suite).or_insert(name) != name {
            return true;
        }
    }
    false
}

/// The part of a User-Agent that comes before the version.
fn client_name(request: &Recorded) -> &str {
    request.user_agent.split('/').next().unwrap_or_default()
}

fn differ(requests: &[&Recorded], part: impl Fn(&Recorded) -> &str) -> bool {
    requests
        .windows(2)
        .any(|pair| part(pair[0]) != part(pair[1]))
}
