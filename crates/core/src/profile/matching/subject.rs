//! The traffic that a rule is held against.

use std::borrow::Cow;

use crate::k8s::request::Request;
use crate::k8s::watch::Event;
use crate::profile::client::ClientFacts;

/// A connection, a request or a watch event. What is not known yet is `None`.
pub struct Subject<'a, R = Request> {
    pub client: &'a ClientFacts,
    pub request: Option<&'a R>,
    /// The upstream's status.
    pub code: Option<u16>,
    pub event: Option<&'a Event>,
}

/// What a match can ask about a request. Both a live request and a journal's record of one answer
/// it, so that a match means the same in the proxy and in a search.
pub trait RequestFacts {
    fn verb(&self) -> &str;
    fn group(&self) -> &str;
    /// Empty for a request such as `/version`.
    fn resource(&self) -> &str;
    fn subresource(&self) -> &str;
    fn namespace(&self) -> &str;
    fn name(&self) -> &str;
    fn object(&self) -> &str;
    fn changes(&self) -> impl Iterator<Item = &str>;
    fn method(&self) -> &str;
    fn path(&self) -> &str;
    fn user_agent(&self) -> Cow<'_, str>;
    fn protocol(&self) -> &str;
    fn upgrade(&self) -> &str;
    /// The length of the body. A journal does not know.
    fn size(&self) -> Option<u64>;
    /// Whether `wanted` holds for a value of the query parameter. A journal does not know.
    fn has_query(&self, parameter: &str, wanted: impl Fn(&str) -> bool) -> Option<bool>;
}

// A derive would demand that the request be `Copy` too.
impl<R> Copy for Subject<'_, R> {}

impl<R> Clone for Subject<'_, R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl RequestFacts for Request {
    fn verb(&self) -> &str {
        self.verb()
    }

    fn group(&self) -> &str {
        self.group()
    }

    fn resource(&self) -> &str {
        self.resource()
    }

    fn subresource(&self) -> &str {
        self.subresource()
    }

    fn namespace(&self) -> &str {
        self.namespace()
    }

    fn name(&self) -> &str {
        self.name()
    }

    fn object(&self) -> &str {
        self.object()
    }

    fn changes(&self) -> impl Iterator<Item = &str> {
        self.changes().iter().map(String::as_str)
    }

    fn method(&self) -> &str {
        self.method()
    }

    fn path(&self) -> &str {
        self.path()
    }

    fn user_agent(&self) -> Cow<'_, str> {
        self.user_agent()
    }

    fn protocol(&self) -> &str {
        self.protocol()
    }

    fn upgrade(&self) -> &str {
        self.upgrade().name()
    }

    fn size(&self) -> Option<u64> {
        self.size()
    }

    fn has_query(&self, parameter: &str, wanted: impl Fn(&str) -> bool) -> Option<bool> {
        Some(self.query(parameter).any(|value| wanted(&value)))
    }
}
