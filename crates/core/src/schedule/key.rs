//! The keys that a rule counts occurrences under.

use std::fmt;

use serde_json::{Map, Value, json};

use super::suite;
use crate::profile::{Per, RequestFacts, Stage, Subject};

/// What shares one counter. Decisions hash a key's text, so that may never change.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CounterKey<'a> {
    /// `*`: the key of `per: rule`, and of the stages that know nothing about the client.
    Everything,
    /// `overflow`: shared by the new keys once there are too many to count apart.
    Overflow,
    /// `alpn h2`
    Connection { alpn: &'a str },
    /// `/version`
    Path(&'a str),
    /// `update deployments.apps/scale`
    Resource(ResourceKey<'a>),
    /// `get pods default/box`
    Object {
        resource: ResourceKey<'a>,
        namespace: &'a str,
        name: &'a str,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ResourceKey<'a> {
    pub verb: &'a str,
    pub group: &'a str,
    pub resource: &'a str,
    pub subresource: &'a str,
}

impl<'a> CounterKey<'a> {
    /// The key under which a rule at `stage` counts `subject`.
    pub fn of<R: RequestFacts>(subject: &Subject<'a, R>, stage: Stage, per: Per) -> Self {
        if per == Per::Rule || stage < Stage::Handshake {
            return Self::Everything;
        }
        let Some(request) = subject.request else {
            let alpn = subject.client.alpn.name();
            return Self::Connection { alpn };
        };
        let key = Self::of_request(request);
        if per == Per::Resource {
            return key;
        }
        match subject.event {
            Some(event) => key.for_object(&event.namespace, &event.name),
            None => key.for_object(request.namespace(), request.name()),
        }
    }

    /// Narrows a resource's key to one object, and leaves any other as it is.
    pub fn for_object(self, namespace: &'a str, name: &'a str) -> Self {
        match self {
            Self::Resource(resource) => Self::Object {
                resource,
                namespace,
                name,
            },
            other => other,
        }
    }

    /// The key of a request under the default, `per: resource`.
    pub fn of_request(request: &'a impl RequestFacts) -> Self {
        if request.resource().is_empty() {
            return Self::Path(request.path());
        }
        Self::Resource(ResourceKey {
            verb: request.verb(),
            group: request.group(),
            resource: request.resource(),
            subresource: request.subresource(),
        })
    }

    /// Reads a key from a journal, which holds only its text. Its suite is passed over.
    pub fn from_journal(text: &'a str) -> Self {
        let (_, text) = suite::split(text);
        if text.starts_with('/') {
            return Self::Path(text);
        }
        let Some((verb, rest)) = text.split_once(' ') else {
            return match text {
                "overflow" => Self::Overflow,
                _ => Self::Everything,
            };
        };
        if verb == "alpn" {
            return Self::Connection { alpn: rest };
        }
        let (qualified, object) = rest.split_once(' ').unwrap_or((rest, ""));
        let (qualified, subresource) = qualified.split_once('/').unwrap_or((qualified, ""));
        let (resource, group) = qualified.split_once('.').unwrap_or((qualified, ""));
        let resource = ResourceKey {
            verb,
            group,
            resource,
            subresource,
        };
        match object.split_once('/') {
            Some((namespace, name)) => Self::Object {
                resource,
                namespace,
                name,
            },
            None => Self::Resource(resource),
        }
    }

    /// The fields of a `match` that hold for this key and for no other.
    pub fn to_match(self) -> Map<String, Value> {
        let fields = match self {
            Self::Everything | Self::Overflow => Vec::new(),
            Self::Connection { alpn } => vec![("alpn", alpn)],
            Self::Path(path) => vec![("path", path)],
            Self::Resource(resource) => resource.fields(),
            Self::Object {
                resource,
                namespace,
                name,
            } => [
                resource.fields(),
                vec![("namespace", namespace), ("name", name)],
            ]
            .concat(),
        };
        fields
            .into_iter()
            .map(|(field, value)| (field.into(), json!(value)))
            .collect()
    }

    /// The same as `to_string`, in one allocation, since every match of every rule pays for it.
    pub fn text(self) -> String {
        let mut text = String::with_capacity(64);
        match self {
            Self::Everything => text.push('*'),
            Self::Overflow => text.push_str("overflow"),
            Self::Connection { alpn } => text.extend(["alpn ", alpn]),
            Self::Path(path) => text.push_str(path),
            Self::Resource(resource) => resource.write_to(&mut text),
            Self::Object {
                resource,
                namespace,
                name,
            } => {
                resource.write_to(&mut text);
                text.extend([" ", namespace, "/", name]);
            }
        }
        text
    }
}

impl fmt::Display for CounterKey<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text())
    }
}

impl<'a> ResourceKey<'a> {
    fn write_to(self, text: &mut String) {
        text.extend([self.verb, " ", self.resource]);
        if !self.group.is_empty() {
            text.extend([".", self.group]);
        }
        if !self.subresource.is_empty() {
            text.extend(["/", self.subresource]);
        }
    }

    fn fields(self) -> Vec<(&'static str, &'a str)> {
        let group = match self.group {
            "" => "core",
            group => group,
        };
        vec![
            ("verb", self.verb),
            ("group", group),
            ("resource", self.resource),
            ("subresource", self.subresource),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::k8s::request::Request;
    use crate::profile::ClientFacts;

    const SCALE: &str = "PUT /apis/apps/v1/namespaces/a/deployments/b/scale";

    #[test]
    fn keys_keep_their_text_and_read_back_from_a_journal() {
        let client = ClientFacts::default();
        for (line, per, expected) in [
            (SCALE, Per::Resource, "update deployments.apps/scale"),
            (SCALE, Per::Object, "update deployments.apps/scale a/b"),
            (SCALE, Per::Rule, "*"),
            ("GET /api/v1/pods", Per::Resource, "list pods"),
            ("GET /api/v1/pods", Per::Object, "list pods /"),
            ("GET /version?a=b", Per::Object, "/version"),
        ] {
            let request = Request::from_line(line);
            let subject = Subject {
                client: &client,
                request: Some(&request),
                code: None,
                event: None,
            };
            let key = CounterKey::of(&subject, Stage::Request, per);
            assert_eq!(key.text(), expected);
            assert_eq!(CounterKey::from_journal(expected), key);
            assert_eq!(
                CounterKey::of(&subject, Stage::Tunnel, per),
                CounterKey::Everything
            );
        }
        assert_eq!(CounterKey::Connection { alpn: "h2" }.text(), "alpn h2");
        assert_eq!(
            CounterKey::from_journal("alpn h2"),
            CounterKey::Connection { alpn: "h2" }
        );
    }

    #[test]
    fn a_key_leads_to_a_match() {
        let key = CounterKey::from_journal("update deployments.apps/scale a/b");
        let expected = json!({
            "verb": "update", "group": "apps", "resource": "deployments", "subresource": "scale",
            "namespace": "a", "name": "b",
        });
        assert_eq!(json!(key.to_match()), expected);
    }
}
