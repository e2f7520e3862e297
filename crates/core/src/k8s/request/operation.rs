//! What a request does. Live requests and journal records both answer "is it a write?" and "is it
//! endless?" through [`Operation`], so that the proxy, the verdicts and the search agree.

use crate::wire::head::Head;

/// The parts of a request that say what sort of thing it is.
#[derive(Clone, Copy, Debug)]
pub struct Operation<'a> {
    pub verb: Verb,
    pub subresource: &'a str,
    pub upgrade: Upgrade,
    /// Whether the client asked for more as it comes, as `kubectl logs --follow` does.
    pub follow: bool,
}

/// A verb, as RBAC knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verb {
    Get,
    List,
    Watch,
    Create,
    Update,
    Patch,
    Delete,
    DeleteCollection,
    Proxy,
    /// A POST to a path that names no resource.
    Post,
    /// A PUT to a path that names no resource.
    Put,
    /// Any other method.
    Other,
}

/// The protocol that a request asks to switch to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Upgrade {
    None,
    Spdy,
    WebSocket,
    Other,
}

impl Operation<'_> {
    /// Whether it asks to change something. An exec over SPDY is a `create`, but is not a write.
    pub fn is_write(self) -> bool {
        self.verb.is_write() && !self.upgrade.opens_stream()
    }

    /// Whether its response may go on until one side leaves.
    pub fn is_endless(self) -> bool {
        matches!(self.verb, Verb::Watch | Verb::Proxy)
            || self.subresource == "proxy"
            || self.upgrade.opens_stream()
            || self.follow
    }
}

impl Verb {
    /// Reads a verb as keys and journals write it.
    pub fn named(name: &str) -> Self {
        match name {
            "get" => Self::Get,
            "list" => Self::List,
            "watch" => Self::Watch,
            "create" => Self::Create,
            "update" => Self::Update,
            "patch" => Self::Patch,
            "delete" => Self::Delete,
            "deletecollection" => Self::DeleteCollection,
            "proxy" => Self::Proxy,
            "post" => Self::Post,
            "put" => Self::Put,
            _ => Self::Other,
        }
    }

    /// The verb as keys and journals write it. `Other` has no name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Get => "get",
            Self::List => "list",
            Self::Watch => "watch",
            Self::Create => "create",
            Self::Update => "update",
            Self::Patch => "patch",
            Self::Delete => "delete",
            Self::DeleteCollection => "deletecollection",
            Self::Proxy => "proxy",
            Self::Post => "post",
            Self::Put => "put",
            Self::Other => "",
        }
    }

    /// Whether the verb changes something. To judge a whole request, use [`Operation::is_write`].
    pub fn is_write(self) -> bool {
        match self {
            Self::Create | Self::Update | Self::Patch | Self::Post | Self::Put => true,
            Self::Delete | Self::DeleteCollection => true,
            Self::Get | Self::List | Self::Watch | Self::Proxy | Self::Other => false,
        }
    }
}

impl Upgrade {
    pub(super) fn asked_by(request: &Head) -> Self {
        let Some(protocol) = request.get("upgrade") else {
            return Self::None;
        };
        if !request.lists("connection", "upgrade") {
            return Self::None;
        }
        let protocol = protocol.to_ascii_lowercase();
        if protocol == b"websocket" {
            Self::WebSocket
        } else if protocol.starts_with(b"spdy") {
            Self::Spdy
        } else {
            Self::Other
        }
    }

    /// Reads an upgrade as profiles and journals write it.
    pub fn named(name: &str) -> Self {
        match name {
            "" | "none" => Self::None,
            "spdy" => Self::Spdy,
            "websocket" => Self::WebSocket,
            _ => Self::Other,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Spdy => "spdy",
            Self::WebSocket => "websocket",
            Self::Other => "other",
        }
    }

    /// The apiserver switches to these two, and serves a request that offers any other, such as
    /// `h2c`, as an ordinary one.
    fn opens_stream(self) -> bool {
        matches!(self, Self::Spdy | Self::WebSocket)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn operation(verb: &str, subresource: &'static str, upgrade: &str) -> Operation<'static> {
        Operation {
            verb: Verb::named(verb),
            subresource,
            upgrade: Upgrade::named(upgrade),
            follow: false,
        }
    }

    #[test]
    fn an_exec_is_endless_and_is_not_a_write() {
        let exec = operation("create", "exec", "spdy");
        assert!(exec.is_endless());
        assert!(!exec.is_write());
    }

    #[test]
    fn a_create_that_offers_h2c_is_still_a_write() {
        let create = operation("create", "", "other");
        assert!(create.is_write());
        assert!(!create.is_endless());
    }
}
