//! What the pump and a protocol's relay say to each other.

#[cfg(any(test, fuzzing))]
mod conversation;
mod exchange;
pub mod http1;
pub mod http2;
pub mod raw;

use std::time::Duration;

use bytes::BytesMut;

#[cfg(any(test, fuzzing))]
pub use self::conversation::converse;
pub use crate::fault::ConnContext;
use crate::journal::EndedBy;
use crate::profile::GoAway;

/// With this much unsent to one side, nothing more is taken from the other.
const BACKED_UP: usize = 256 << 10;

/// Turns each side's input into the other's output. It touches no socket and no clock.
pub trait Relay: Send {
    /// Does all that can be done now, up to the first thing that only the pump can do.
    fn advance(
        &mut self,
        client: &mut Buffers,
        upstream: &mut Buffers,
        cx: &ConnContext,
    ) -> Option<Signal>;

    /// Whether the handshake is over, so that the `connection` stage has begun.
    fn is_established(&self) -> bool {
        true
    }

    /// Whether bytes may go around it.
    fn is_verbatim(&self) -> bool {
        false
    }

    /// When to advance even if nothing arrives.
    fn deadline(&self) -> Option<Duration> {
        None
    }

    /// The profile has been switched.
    fn rearm(&mut self, _: &ConnContext) {}

    /// A `goaway` has fired at the `connection` stage.
    fn go_away(&mut self, _: GoAway) {}

    /// The connection is over; records what was still open.
    fn finish(&mut self, _: Disconnect, _: &ConnContext) {}
}

/// One side's plaintext.
#[derive(Default)]
pub struct Buffers {
    pub inbox: BytesMut,
    pub outbox: BytesMut,
    /// Bytes taken from the outbox that the socket has not taken yet.
    pub unsent: usize,
    /// The relay cannot go on without more than the inbox holds.
    pub needs_input: bool,
    /// A fault keeps the relay from taking what that side sends.
    pub held: bool,
    /// How that side stopped sending, if it has.
    pub closed: Option<CloseKind>,
    /// Asks to stop sending to that side, once all is sent.
    pub close: Option<CloseKind>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CloseKind {
    /// With TLS's close_notify, where there is TLS.
    Clean,
    /// A bare FIN.
    Abrupt,
    Reset,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Signal {
    Established,
    /// The upstream connection is of no more use.
    HangUp,
    /// The upstream's outbox is meant for a new connection.
    Redial,
    Blackhole(Option<Duration>),
    Disconnect(Disconnect),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Disconnect {
    pub by: EndedBy,
    pub how: CloseKind,
    pub at_stop: bool,
}

impl Buffers {
    pub fn waiting(&self) -> usize {
        self.outbox.len() + self.unsent
    }

    pub fn is_backed_up(&self) -> bool {
        self.waiting() >= BACKED_UP
    }

    /// How much body may be added now. Above the backed-up mark, so that what one read brought usually fits.
    pub fn room(&self) -> usize {
        (3 * BACKED_UP).saturating_sub(self.waiting())
    }
}

impl Disconnect {
    pub const STOPPED: Self = Self {
        at_stop: true,
        ..Self::injected(CloseKind::Abrupt)
    };

    pub const fn injected(how: CloseKind) -> Self {
        Self {
            by: EndedBy::Injected,
            how,
            at_stop: false,
        }
    }

    pub const fn client(how: CloseKind) -> Self {
        Self {
            by: EndedBy::Client,
            how,
            at_stop: false,
        }
    }

    pub const fn upstream(how: CloseKind) -> Self {
        Self {
            by: EndedBy::Upstream,
            how,
            at_stop: false,
        }
    }
}

impl From<Disconnect> for Option<Signal> {
    fn from(end: Disconnect) -> Self {
        Some(Signal::Disconnect(end))
    }
}
