//! From a run with no faults, the list of faults worth trying, the most telling first.

#![deny(clippy::disallowed_types, clippy::disallowed_methods)]

use std::collections::BTreeMap;

use serde_json::{Value, json};
use siphasher::sip::SipHasher24;

use crate::journal::{Journal, RequestRecord, Text};

/// Writes to one object are tried this many times over, since each may be a different step.
const REPEATED_WRITES: u64 = 3;

/// In the order that they are tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Probe {
    /// A write is applied and its reply is lost
    LostReply,
    /// A read is cut in its body
    CutBody,
    #[value(name = "429")]
    TooManyRequests,
    #[value(name = "500")]
    InternalError,
    #[value(name = "503")]
    Unavailable,
    /// GOAWAY, and the connection closes
    Goaway,
    /// A watch gets the 410 event
    ExpiredWatch,
    /// A watch is answered and then silent
    DeafWatch,
    /// An exec, attach or port-forward is cut half way
    CutExec,
    /// A connection is closed in its TLS handshake
    Handshake,
}

/// One trial to run.
pub struct Candidate {
    /// Unique, and fit for a file name.
    pub name: String,
    pub fault: String,
    pub target: String,
    pub seed: Option<u64>,
    pub rules: Vec<Value>,
}

impl Candidate {
    /// By its name and not its place, since each shard has a baseline of its own.
    pub fn is_in_shard(&self, (index, shards): (u64, u64)) -> bool {
        self.seed
            .unwrap_or_else(|| SipHasher24::new().hash(self.name.as_bytes()))
            % shards
            == index % shards
    }
}

pub fn candidates(baseline: &Journal, probes: &[Probe]) -> Vec<Candidate> {
    let mut found = Vec::new();
    let (mut by_key, mut by_path) = (BTreeMap::new(), BTreeMap::new());
    for request in &baseline.requests {
        let (matcher, key) = describe(request);
        let n = *by_key
            .entry(key.clone())
            .and_modify(|n| *n += 1)
            .or_insert(1);
        let repeat = *by_path
            .entry((&request.verb, &request.path))
            .and_modify(|n| *n += 1)
            .or_insert(1);
        // Creates and execs differ in what the journal does not hold.
        let distinct = repeat == 1
            || &*request.verb == "create"
            || request.upgrade.is_some()
            || is_write(request) && repeat <= REPEATED_WRITES;
        for probe in probes.iter().filter(|_| distinct) {
            let Some(strike) = probe.strike(request) else {
                continue;
            };
            let named = if request.name.is_empty() {
                String::new()
            } else {
                format!(" {}", &*request.name)
            };
            let discovery = request.resource.is_empty();
            found.push((
                (discovery, *probe),
                probe.candidate(&matcher, &key, n, &named, strike),
            ));
        }
    }
    for connection in baseline
        .connections
        .iter()
        .filter(|_| probes.contains(&Probe::Handshake))
    {
        let key = format!("connection {}", &*connection.alpn);
        let n = *by_key
            .entry(key.clone())
            .and_modify(|n| *n += 1)
            .or_insert(1);
        let strike = json!({"at": "handshake", "fault": "eof"});
        found.push((
            (false, Probe::Handshake),
            Probe::Handshake.candidate(&json!({"alpn": connection.alpn}), &key, n, "", strike),
        ));
    }
    found.sort_by_key(|entry| entry.0);
    let mut names = BTreeMap::new();
    let unique = |(_, mut candidate): (_, Candidate)| {
        if let again @ 2.. = *names
            .entry(candidate.name.clone())
            .and_modify(|n| *n += 1)
            .or_insert(1)
        {
            candidate.name += &format!("_{again}");
        }
        candidate
    };
    found.into_iter().map(unique).collect()
}

/// The match that counts as this request's key does, and a name for it.
fn describe(request: &RequestRecord<Text>) -> (Value, String) {
    let RequestRecord {
        verb,
        group,
        resource,
        subresource,
        path,
        ..
    } = request;
    if resource.is_empty() {
        return (json!({"path": path}), path.to_string());
    }
    let mut matcher = json!({"verb": verb, "group": if group.is_empty() { "core" } else { group }, "resource": resource});
    if !subresource.is_empty() {
        matcher["subresource"] = json!(subresource);
    }
    (
        matcher,
        crate::schedule::key::of_resource([verb, group, resource, subresource].map(|part| &**part)),
    )
}

fn is_write(request: &RequestRecord<Text>) -> bool {
    request.upgrade.is_none()
        && matches!(
            &*request.verb,
            "create" | "update" | "patch" | "delete" | "deletecollection"
        )
}

impl Probe {
    fn name(self) -> String {
        clap::ValueEnum::to_possible_value(&self)
            .map(|value| value.get_name().into())
            .unwrap_or_default()
    }

    /// The stage and fault, if this probe is relevant to `request`.
    fn strike(self, request: &RequestRecord<Text>) -> Option<Value> {
        let (watch, upgraded) = (&*request.verb == "watch", request.status == Some(101));
        let status = |code: u16| json!({"at": "request", "fault": {"status": code}});
        let cut = |after: Value| json!({"at": "stream", "after": after, "fault": "eof"});
        let lasted_ms = (request.t - request.answered.unwrap_or(request.t)) * 1e3;
        match self {
            _ if request.verb.is_empty() => None,
            Self::LostReply => (is_write(request) && request.applied())
                .then(|| json!({"at": "response", "fault": "eof"})),
            Self::CutBody => (!is_write(request) && request.applied() && request.bytes > 1)
                .then(|| cut(json!({"bytes": (request.bytes / 2).min(256)}))),
            Self::TooManyRequests => Some(status(429)),
            Self::InternalError => Some(status(500)),
            Self::Unavailable => Some(status(503)),
            Self::Goaway => (&*request.protocol == "h2")
                .then(|| json!({"at": "request", "fault": {"goaway": {"close": true}}})),
            Self::ExpiredWatch => watch.then(|| json!({"at": "request", "fault": "expire"})),
            Self::DeafWatch => watch.then(|| json!({"at": "stream", "fault": "stall"})),
            Self::CutExec if watch || !upgraded => None,
            Self::CutExec if lasted_ms >= 400.0 => {
                Some(cut(json!({"time": format!("{:.0}ms", lasted_ms / 2.0)})))
            }
            Self::CutExec => Some(cut(json!({"bytes": request.bytes / 2}))),
            Self::Handshake => None,
        }
    }

    fn candidate(
        self,
        matcher: &Value,
        key: &str,
        n: u64,
        named: &str,
        strike: Value,
    ) -> Candidate {
        let words = key
            .split(|c: char| !c.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty());
        let slug: String = words
            .collect::<Vec<_>>()
            .join("-")
            .to_lowercase()
            .chars()
            .take(100)
            .collect();
        let name = format!("{}-{slug}-{n}", self.name());
        let mut rule = json!({"name": name, "match": matcher, "nth": n});
        json_patch::merge(&mut rule, &strike);
        Candidate {
            name,
            fault: self.name(),
            target: format!("{key}{named} #{n}"),
            seed: None,
            rules: vec![rule],
        }
    }
}
