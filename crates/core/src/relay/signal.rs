//! What a relay asks its driver to do.

use std::time::Duration;

use super::buffers::CloseKind;
use crate::journal::EndedBy;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Signal {
    /// The client's handshake is over, so the `connection` stage begins.
    Established,
    /// Drop the upstream connection, and keep the client's.
    HangUp,
    /// Open a new upstream connection, and send it the upstream's outbox.
    Redial,
    /// Drop the client's packets for this long, or until the profile is switched.
    Blackhole(Option<Duration>),
    /// End both connections, once the outboxes have been sent.
    Disconnect(Disconnect),
}

/// Who ended a connection, and how.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Disconnect {
    pub by: EndedBy,
    pub how: CloseKind,
    /// Whether it ended only because the proxy was stopped.
    pub at_stop: bool,
}

impl Disconnect {
    pub const STOPPED: Self = Self {
        at_stop: true,
        ..Self::injected(CloseKind::Abrupt)
    };

    pub const fn injected(how: CloseKind) -> Self {
        Self::new(EndedBy::Injected, how)
    }

    pub const fn client(how: CloseKind) -> Self {
        Self::new(EndedBy::Client, how)
    }

    pub const fn upstream(how: CloseKind) -> Self {
        Self::new(EndedBy::Upstream, how)
    }

    const fn new(by: EndedBy, how: CloseKind) -> Self {
        Self {
            by,
            how,
            at_stop: false,
        }
    }
}

impl From<Disconnect> for Signal {
    fn from(disconnect: Disconnect) -> Self {
        Self::Disconnect(disconnect)
    }
}

impl From<Disconnect> for Option<Signal> {
    fn from(disconnect: Disconnect) -> Self {
        Some(Signal::Disconnect(disconnect))
    }
}
