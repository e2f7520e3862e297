//! The keys of a `match` that take a value or a list of values.

use crate::profile::stage::Stage;

/// Matching goes in this order and stops at the first field that fails, so the most selective come
/// first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Field {
    Resource,
    Kind,
    Subresource,
    Verb,
    Group,
    Namespace,
    Name,
    Object,
    Changes,
    Method,
    Path,
    UserAgent,
    Protocol,
    Upgrade,
    Code,
    Event,
    Sni,
    Alpn,
    Process,
    Step,
    Suite,
}

/// The last four are for requests that name no resource, whose verbs are their methods.
const VERBS: &[&str] = &[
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
];

impl Field {
    pub const ALL: [(&str, Self); 21] = [
        ("resource", Self::Resource),
        ("kind", Self::Kind),
        ("subresource", Self::Subresource),
        ("verb", Self::Verb),
        ("group", Self::Group),
        ("namespace", Self::Namespace),
        ("name", Self::Name),
        ("object", Self::Object),
        ("changes", Self::Changes),
        ("method", Self::Method),
        ("path", Self::Path),
        ("user-agent", Self::UserAgent),
        ("protocol", Self::Protocol),
        ("upgrade", Self::Upgrade),
        ("code", Self::Code),
        ("event", Self::Event),
        ("sni", Self::Sni),
        ("alpn", Self::Alpn),
        ("process", Self::Process),
        ("step", Self::Step),
        ("suite", Self::Suite),
    ];

    pub fn named(key: &str) -> Option<Self> {
        let (_, field) = Self::ALL.iter().find(|(name, _)| *name == key)?;
        Some(*field)
    }

    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].0
    }

    /// The earliest stage at which its value is known.
    pub fn first_stage(self) -> Stage {
        match self {
            Self::Step | Self::Suite => Stage::Tunnel,
            Self::Sni | Self::Alpn | Self::Process => Stage::Handshake,
            Self::Code => Stage::Response,
            Self::Event => Stage::Event,
            _ => Stage::Request,
        }
    }

    /// Every value that it can have, or nothing if they cannot be listed.
    pub fn values(self) -> &'static [&'static str] {
        match self {
            Self::Verb => VERBS,
            Self::Protocol => &["h2", "http/1.1"],
            Self::Alpn => &["h2", "http/1.1", "none"],
            Self::Upgrade => &["spdy", "websocket", "any", "none"],
            Self::Event => &["ADDED", "MODIFIED", "DELETED", "BOOKMARK", "ERROR"],
            _ => &[],
        }
    }
}
