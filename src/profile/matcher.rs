//! The `match` of a rule: which traffic it is about.

use serde_json::{Map, Value, json};

use super::glob::Glob;
use super::{Stage, name_in, one_or_list};
use crate::base::node::{Invalid, Node};
use crate::base::text;
use crate::k8s::request::Request;
use crate::k8s::watch::Event;

/// What a client's connection shows before any request.
#[derive(Clone, Debug, Default)]
pub struct Client {
    pub sni: String,
    /// Its offer: `h2`, `http/1.1` or `none`.
    pub alpn: &'static str,
    /// Whether the proxy and it speak HTTP/2.
    pub http2: bool,
}

/// The traffic that a rule is held against. What is not known yet is `None`.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub client: &'a Client,
    pub request: Option<&'a Request>,
    pub code: Option<u16>,
    pub event: Option<&'a Event>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Match {
    /// In the order of `FIELDS`.
    conditions: Vec<(Field, Vec<Glob>)>,
    query: Vec<(String, Vec<Glob>)>,
    not: Vec<Match>,
    /// Names are an event's, not the request's.
    of_events: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Field {
    Resource,
    Subresource,
    Verb,
    Group,
    Namespace,
    Name,
    Method,
    Path,
    UserAgent,
    Protocol,
    Upgrade,
    Code,
    Event,
    Sni,
    Alpn,
}

/// The most selective come first, since matching stops at the first that fails.
pub(super) const FIELDS: [(&str, Field); 15] = [
    ("resource", Field::Resource),
    ("subresource", Field::Subresource),
    ("verb", Field::Verb),
    ("group", Field::Group),
    ("namespace", Field::Namespace),
    ("name", Field::Name),
    ("method", Field::Method),
    ("path", Field::Path),
    ("user-agent", Field::UserAgent),
    ("protocol", Field::Protocol),
    ("upgrade", Field::Upgrade),
    ("code", Field::Code),
    ("event", Field::Event),
    ("sni", Field::Sni),
    ("alpn", Field::Alpn),
];

/// The verbs of requests that name no resource are their methods.
const METHOD_VERBS: [&str; 4] = ["post", "put", "head", "options"];

impl Subject<'_> {
    pub fn fingerprint(&self) -> u128 {
        self.request.map_or(u128::MAX, |r| {
            fingerprint([r.resource(), r.subresource(), r.namespace(), r.name()])
        })
    }
}

/// One bit for each name.
fn fingerprint<'a>(names: impl IntoIterator<Item = &'a str>) -> u128 {
    let hash = |name: &str| {
        name.bytes()
            .fold(0u8, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte))
    };
    names
        .into_iter()
        .fold(0, |bits, name| bits | 1 << (hash(name) % 128))
}

impl Match {
    pub(super) fn read(node: &Node, stage: Stage) -> Result<Self, Invalid> {
        let matcher = Self::read_level(node, stage, &["mode"])?;
        match matcher.contradiction(stage) {
            Some(message) => Err(node.invalid(message)),
            None => Ok(matcher),
        }
    }

    pub fn holds(&self, subject: &Subject) -> bool {
        // Bookmarks come by the clock, so counting them unasked would move every later decision.
        let unasked = |event: &Event| {
            matches!(&*event.kind, "BOOKMARK" | "ERROR") && self.globs(Field::Event).is_none()
        };
        self.judge(subject) == Some(true) && !subject.event.is_some_and(unasked)
    }

    /// Whether it could hold once the rest of `subject` is known.
    pub fn may_hold(&self, subject: &Subject) -> bool {
        self.judge(subject) != Some(false)
    }

    /// A quick first test: it can hold only for a subject whose [`Subject::fingerprint`] shares a bit with this.
    pub fn fingerprint(&self) -> u128 {
        let listed = |(field, globs): &&(Field, Vec<Glob>)| {
            let of_request = matches!(field, Field::Resource | Field::Subresource)
                || matches!(field, Field::Namespace | Field::Name) && !self.of_events;
            of_request && globs.iter().all(|glob| !glob.wild)
        };
        let names = self
            .conditions
            .iter()
            .find(listed)
            .map(|(_, globs)| globs.iter().flat_map(|glob| glob.text.split('/')));
        names.map_or(u128::MAX, fingerprint)
    }

    /// Whether `field` could be `value`, given as a profile writes them.
    pub(super) fn admits(&self, field: Field, value: &str) -> bool {
        self.globs(field)
            .is_none_or(|globs| globs.iter().any(|glob| glob.matches(value)))
    }

    pub fn to_value(&self) -> Map<String, Value> {
        let list = |globs: &[Glob]| one_or_list(globs.iter().map(|glob| json!(glob.text)));
        let name = |field| name_in(&FIELDS, field).unwrap_or_default().to_owned();
        let mut map: Map<_, _> = self
            .conditions
            .iter()
            .map(|(field, globs)| (name(field), list(globs)))
            .collect();
        if !self.query.is_empty() {
            map.insert(
                "query".into(),
                self.query
                    .iter()
                    .map(|(key, globs)| (key.clone(), list(globs)))
                    .collect(),
            );
        }
        if !self.not.is_empty() {
            map.insert(
                "not".into(),
                one_or_list(self.not.iter().map(|inner| inner.to_value().into())),
            );
        }
        map
    }

    /// `None` when the answer rests on something not yet known.
    fn judge(&self, subject: &Subject) -> Option<bool> {
        let mut certain = true;
        for (field, globs) in &self.conditions {
            match self.test(*field, globs, subject) {
                Some(false) => return Some(false),
                outcome => certain &= outcome.is_some(),
            }
        }
        for (key, globs) in &self.query {
            if !subject
                .request?
                .query(key)
                .any(|value| globs.iter().any(|glob| glob.matches(&value)))
            {
                return Some(false);
            }
        }
        for inner in &self.not {
            match inner.judge(subject) {
                Some(true) => return Some(false),
                outcome => certain &= outcome.is_some(),
            }
        }
        certain.then_some(true)
    }

    fn test(&self, field: Field, globs: &[Glob], subject: &Subject) -> Option<bool> {
        let any = |value: &str| globs.iter().any(|glob| glob.matches(value));
        let request = subject.request;
        Some(match field {
            Field::Sni => any(&subject.client.sni),
            Field::Alpn => any(subject.client.alpn),
            Field::Event => any(&subject.event?.kind),
            Field::Name if self.of_events => any(&subject.event?.name),
            Field::Namespace if self.of_events => any(&subject.event?.namespace),
            Field::Code => any(&subject.code?.to_string()),
            Field::Verb => any(request?.verb()),
            Field::Method => any(request?.method()),
            Field::Path => any(request?.path()),
            Field::UserAgent => any(&request?.user_agent()),
            Field::Protocol => any(request?.protocol()),
            Field::Upgrade => any(request?.upgrade) || request?.upgrade != "none" && any("any"),
            _ if !request?.is_resource() => false,
            Field::Resource => {
                let request = request?;
                globs.iter().any(|glob| self.names_resource(glob, request))
            }
            Field::Subresource => any(request?.subresource()),
            Field::Group => any(request?.group()),
            Field::Namespace => any(request?.namespace()),
            Field::Name => any(request?.name()),
        })
    }

    /// As in RBAC: `pods` leaves out subresources, `pods/log` names one and `*` is everything.
    fn names_resource(&self, glob: &Glob, request: &Request) -> bool {
        match request.subresource() {
            "" => glob.matches(request.resource()),
            sub if glob.text.contains('/') => {
                glob.matches(&format!("{}/{sub}", request.resource()))
            }
            _ => {
                glob.text == "*"
                    || self.globs(Field::Subresource).is_some() && glob.matches(request.resource())
            }
        }
    }

    fn globs(&self, field: Field) -> Option<&[Glob]> {
        self.conditions
            .iter()
            .find(|condition| condition.0 == field)
            .map(|condition| &condition.1[..])
    }

    fn read_level(node: &Node, stage: Stage, extra: &[&str]) -> Result<Self, Invalid> {
        let names = FIELDS.map(|field| field.0);
        node.only(&[&names[..], &["query", "not"], extra].concat())?;
        let mut matcher = Self {
            of_events: stage == Stage::Event,
            ..Self::default()
        };
        for (key, value) in node.entries()? {
            let field = FIELDS
                .iter()
                .find(|field| field.0 == key)
                .map(|field| field.1);
            let first = field.map_or(
                if key == "query" {
                    Stage::Request
                } else {
                    Stage::Listen
                },
                Field::first_stage,
            );
            if stage < first {
                let (stage, first) = (stage.name(), first.name());
                return Err(value.invalid_key(format!(
                    "`{key}` is not known yet at `{stage}`; remove it, or use `at: {first}` or later"
                )));
            }
            match (key, field) {
                (_, Some(field)) => matcher.conditions.push((
                    field,
                    value.each(|item| item.parse(|text| field.pattern(text)))?,
                )),
                ("query", _) => {
                    for (name, values) in value.entries()? {
                        matcher
                            .query
                            .push((name.into(), values.each(|item| item.text().map(Glob::new))?));
                    }
                }
                ("not", _) => {
                    matcher.not = value.each(|item| Self::read_level(item, stage, &[]))?
                }
                _ => {}
            }
        }
        matcher
            .conditions
            .sort_by_key(|condition| condition.0 as u8);
        matcher.query.sort_by(|a, b| a.0.cmp(&b.0));
        if matcher.not.iter().any(|inner| inner.to_value().is_empty()) {
            return Err(
                node.invalid("an empty `not` leaves out everything; give it a field or remove it")
            );
        }
        Ok(matcher)
    }

    /// Why this could never hold, if it is plain to see.
    fn contradiction(&self, stage: Stage) -> Option<&'static str> {
        let only = |field, values: &[&str]| {
            self.globs(field)
                .is_some_and(|globs| globs.iter().all(|glob| values.contains(&&*glob.text)))
        };
        let has = |field| self.globs(field).is_some();
        let in_subresource = has(Field::Subresource)
            || self
                .globs(Field::Resource)
                .is_some_and(|globs| globs.iter().any(|glob| glob.text.contains('/')));
        if only(Field::Verb, &["create"]) && !self.admits(Field::Name, "") && !in_subresource {
            Some(
                "a create has no name, which is only in its body; remove `name`, and choose one create with `nth`",
            )
        } else if only(Field::Verb, &METHOD_VERBS) && (has(Field::Resource) || in_subresource) {
            Some(
                "requests for resources have RBAC verbs; write create for post, and update for put",
            )
        } else if stage == Stage::Event && !self.admits(Field::Verb, "watch") {
            Some("only a watch has events; remove `verb` or write `verb: watch`")
        } else if only(Field::Protocol, &["h2"])
            && only(Field::Upgrade, &["spdy", "websocket", "any"])
        {
            Some("upgrades happen only on http/1.1; remove `protocol`")
        } else {
            None
        }
    }
}

impl Field {
    fn first_stage(self) -> Stage {
        match self {
            Self::Sni | Self::Alpn => Stage::Handshake,
            Self::Code => Stage::Response,
            Self::Event => Stage::Event,
            _ => Stage::Request,
        }
    }

    /// Every value it can have, or nothing if they cannot be listed.
    pub(super) fn values(self) -> &'static [&'static str] {
        match self {
            Self::Verb => &[
                "get",
                "list",
                "watch",
                "create",
                "update",
                "patch",
                "delete",
                "deletecollection",
                "proxy",
                "post",
                "put",
                "head",
                "options",
            ],
            Self::Protocol => &["h2", "http/1.1"],
            Self::Alpn => &["h2", "http/1.1", "none"],
            Self::Upgrade => &["spdy", "websocket", "any", "none"],
            Self::Event => &["ADDED", "MODIFIED", "DELETED", "BOOKMARK", "ERROR"],
            _ => &[],
        }
    }

    fn pattern(self, given: &str) -> Result<Glob, String> {
        let glob = Glob::new(match self {
            Self::Name | Self::Path | Self::UserAgent => given.into(),
            Self::Method | Self::Event => given.to_uppercase(),
            Self::Code => given.to_lowercase().replace("xx", "*"),
            Self::Group if given.eq_ignore_ascii_case("core") => String::new(),
            _ => given.to_lowercase(),
        });
        let values = self.values();
        match self {
            Self::Code if !(100..600).any(|code: u16| glob.matches(&code.to_string())) => Err(
                format!("`{given}` is not a status code; write one such as 404 or 2xx"),
            ),
            Self::Path if !given.starts_with(['/', '*']) => {
                Err(format!("a path starts with a slash; write /{given}"))
            }
            Self::Path if given.contains('?') => {
                Err("a path has no query; match that with `query`".into())
            }
            Self::Group if given.contains('/') => {
                Err("a group is named without its version, as in `apps`".into())
            }
            Self::Resource if given.contains('.') => {
                Err("a resource is named without its group; put that under `group`".into())
            }
            _ if !values.is_empty() && !values.iter().any(|value| glob.matches(value)) => {
                let name = name_in(&FIELDS, &self).unwrap_or_default();
                Err(format!(
                    "unknown {name} `{given}`; {}",
                    text::suggestion(given, values.iter().copied())
                ))
            }
            _ => Ok(glob),
        }
    }
}
