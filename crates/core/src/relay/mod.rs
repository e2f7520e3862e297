//! Turns what each side sends into what the other side receives, with no socket and no clock.
//!
//! The connection's driver reads each socket into the inbox of that side's [`Buffers`], calls
//! [`Relay::advance`], and writes out the outboxes. A [`Signal`] asks it for anything else. There
//! are three relays: [`raw`] copies bytes, while [`http1`] and [`http2`] hand each request to an
//! `Exchange`, which is where faults happen.

mod buffers;
mod exchange;
pub mod http1;
pub mod http2;
pub mod raw;
mod request_body;
mod signal;
#[cfg(any(test, fuzzing))]
pub mod simulation;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub use self::buffers::{Buffers, CloseKind};
pub use self::signal::{Disconnect, Signal};
pub use crate::fault::ConnContext;
use crate::profile::GoAway;

/// One protocol's state for one client connection and its upstream connection.
pub trait Relay: Send {
    /// Does all that can be done now, up to the first thing that only the driver can do.
    fn advance(
        &mut self,
        client: &mut Buffers,
        upstream: &mut Buffers,
        cx: &ConnContext,
    ) -> Option<Signal>;

    /// Whether the client's handshake is over, so that the `connection` stage has begun.
    fn is_established(&self) -> bool {
        true
    }

    /// Whether it would pass every byte on unread, so that the driver may splice around it.
    fn is_verbatim(&self) -> bool {
        false
    }

    /// When it must be advanced even if nothing arrives.
    fn deadline(&self) -> Option<Duration> {
        None
    }

    /// Releases what the old profile held, after a switch, and applies the new one to open streams.
    fn rearm(&mut self, _cx: &ConnContext) {}

    /// Takes a `goaway` that fired at the `connection` stage, to be sent by the next advance.
    fn go_away(&mut self, _go_away: GoAway) {}

    /// Records the requests that were still open when the connection ended.
    fn finish(&mut self, _disconnect: Disconnect, _cx: &ConnContext) {}
}
