//! What makes two records tries at the same thing.

use super::edit::{Edit, Sequel};
use crate::journal::{EventRecord, RecordedFiring, RecordedRequest, Text};
use crate::k8s::request::Verb;
use crate::schedule::suite;

/// The attempts of one topic form a series. No topic spans two suites, as each has its own cluster.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Topic {
    /// Every connection.
    Connection { suite: Option<Text> },
    /// The same request again.
    Request {
        suite: Option<Text>,
        path: Text,
        user_agent: Text,
        action: Action,
        /// The object that a create names. `None` stands for any.
        object: Option<Text>,
    },
    /// Those requests of the topic `among` that bear on an edit in one way.
    Sequel {
        among: Box<Topic>,
        of: Edit,
        how: Sequel,
    },
    /// Gets and lists. A `user_agent` of `None` stands for any.
    Read {
        of: Address,
        user_agent: Option<Text>,
    },
    /// Watch events.
    Event(Address),
    /// The creates that the upstream applied, of objects with one `generateName`.
    Generated {
        suite: Option<Text>,
        path: Text,
        prefix: Text,
    },
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Action {
    Watch,
    /// kubectl falls back from WebSocket's GET to SPDY's POST, and so these are one action.
    Upgrade,
    Method(Text),
}

/// An object, or a collection if `name` is empty.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Address {
    suite: Option<Text>,
    group: Text,
    resource: Text,
    namespace: Text,
    name: Text,
}

impl Topic {
    /// The connections that would be retries after this firing.
    pub fn connections_after(firing: &RecordedFiring) -> Self {
        let suite = match suite::split(&firing.record.key) {
            ("", _) => None,
            (name, _) => Some(name.into()),
        };
        Self::Connection { suite }
    }

    /// The requests that would be retries of this one.
    pub fn retries_of(request: &RecordedRequest) -> Self {
        Self::sequels_of(request, Sequel::Retry).unwrap_or_else(|| Self::like(request))
    }

    /// `None` unless the journal knows what the request changes.
    pub fn sequels_of(request: &RecordedRequest, how: Sequel) -> Option<Self> {
        Some(Self::Sequel {
            of: Edit::of(request)?,
            among: Box::new(Self::like(request)),
            how,
        })
    }

    /// The requests that are like this one, whatever they change.
    pub fn like(request: &RecordedRequest) -> Self {
        Self::request(request, request.object.clone())
    }

    /// The same, for a create of any object in the collection.
    pub fn like_for_any_object(request: &RecordedRequest) -> Self {
        Self::request(request, None)
    }

    /// `None` unless the request is a create with a `generateName`.
    pub fn generated_by(request: &RecordedRequest) -> Option<Self> {
        let prefix = request.object.as_ref()?;
        if request.operation().verb != Verb::Create || !prefix.ends_with('*') {
            return None;
        }
        Some(Self::Generated {
            suite: request.suite.clone(),
            path: request.path.clone(),
            prefix: prefix.clone(),
        })
    }

    fn request(request: &RecordedRequest, object: Option<Text>) -> Self {
        let action = if request.operation().verb == Verb::Watch {
            Action::Watch
        } else if request.upgrade.is_some() {
            Action::Upgrade
        } else {
            Action::Method(request.method.clone())
        };
        Self::Request {
            suite: request.suite.clone(),
            path: request.path.clone(),
            user_agent: request.user_agent.clone(),
            action,
            object,
        }
    }
}

impl Address {
    /// What the request's URL names.
    pub fn of_request(request: &RecordedRequest) -> Self {
        Self::new(
            request.suite.clone(),
            &request.group,
            &request.resource,
            &request.namespace,
            &request.name,
        )
    }

    pub fn of_event(event: &EventRecord<Text>) -> Self {
        Self::new(
            event.suite.clone(),
            &event.group,
            &event.resource,
            &event.namespace,
            &event.name,
        )
    }

    /// The object that a write wrote, if the journal knows its name.
    pub fn written_by(request: &RecordedRequest) -> Option<Self> {
        let name = request.created.as_deref().unwrap_or(request.object_name());
        if name.is_empty() || name.ends_with('*') {
            return None;
        }
        Some(Self {
            name: name.into(),
            ..Self::of_request(request)
        })
    }

    /// Everything whose reading would show what a write wrote.
    pub fn showing(write: &RecordedRequest) -> Vec<Self> {
        let collection = Self {
            name: Text::default(),
            ..Self::of_request(write)
        };
        let mut addresses = Vec::from_iter(Self::written_by(write));
        if !collection.namespace.is_empty() {
            addresses.push(Self {
                namespace: Text::default(),
                ..collection.clone()
            });
        }
        addresses.push(collection);
        addresses
    }

    fn new(
        suite: Option<Text>,
        group: &Text,
        resource: &Text,
        namespace: &Text,
        name: &Text,
    ) -> Self {
        // A request for a namespace counts as being in it, but its create and its events do not.
        let is_namespace = &**resource == "namespaces" && group.is_empty();
        Self {
            suite,
            group: group.clone(),
            resource: resource.clone(),
            namespace: if is_namespace {
                Text::default()
            } else {
                namespace.clone()
            },
            name: name.clone(),
        }
    }
}
