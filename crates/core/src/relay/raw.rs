//! Relays bytes unread: passthrough, and whatever inside TLS is not HTTP.

use tracing::trace;

use super::{Buffers, CloseKind, ConnContext, Disconnect, Relay, Signal};
use crate::wire::hello::RecordScanner;

pub struct Raw {
    state: RawState,
    /// The side that stopped sending first is the one that ended the connection.
    first_to_close: Option<Disconnect>,
}

enum RawState {
    /// The client's TLS handshake with the upstream is passing through.
    Handshaking {
        scanner: RecordScanner,
        /// How much of the client's inbox the scanner has seen already.
        scanned: usize,
    },
    Established,
}

impl Raw {
    /// For a connection that is established from its first byte.
    pub fn plain() -> Self {
        Self::new(RawState::Established)
    }

    /// For a connection that is established once the client's TLS handshake has passed through.
    pub fn tls() -> Self {
        Self::new(RawState::Handshaking {
            scanner: RecordScanner::default(),
            scanned: 0,
        })
    }

    fn new(state: RawState) -> Self {
        Self {
            state,
            first_to_close: None,
        }
    }

    /// The connection is over when both directions are, or when either side resets it.
    fn disconnect(
        &mut self,
        from_client: Option<CloseKind>,
        from_upstream: Option<CloseKind>,
    ) -> Option<Disconnect> {
        if self.first_to_close.is_none() {
            self.first_to_close = match from_client {
                Some(how) => Some(Disconnect::client(how)),
                None => from_upstream.map(Disconnect::upstream),
            };
        }
        let first = self.first_to_close?;
        match (from_client, from_upstream) {
            (Some(CloseKind::Reset), _) | (_, Some(CloseKind::Reset)) => Some(Disconnect {
                how: CloseKind::Reset,
                ..first
            }),
            (Some(_), Some(_)) => Some(first),
            _ => None,
        }
    }
}

impl Relay for Raw {
    fn advance(
        &mut self,
        client: &mut Buffers,
        upstream: &mut Buffers,
        _cx: &ConnContext,
    ) -> Option<Signal> {
        if let RawState::Handshaking { scanner, scanned } = &mut self.state
            && scanner.finds_encrypted(&client.inbox[*scanned..])
        {
            trace!("the client's TLS handshake is over");
            self.state = RawState::Established;
            return Some(Signal::Established);
        }
        let from_client = copy(client, upstream);
        let from_upstream = copy(upstream, client);
        if let RawState::Handshaking { scanned, .. } = &mut self.state {
            *scanned = client.inbox.len();
        }
        self.disconnect(from_client, from_upstream)
            .map(Signal::Disconnect)
    }

    fn is_established(&self) -> bool {
        matches!(self.state, RawState::Established)
    }

    fn is_verbatim(&self) -> bool {
        self.is_established()
    }
}

/// Moves one direction on, and returns how it ended once it has.
///
/// Each direction ends on its own, so that a half-close works.
fn copy(from: &mut Buffers, to: &mut Buffers) -> Option<CloseKind> {
    from.needs_input = false;
    if to.outbox.is_empty() && !to.is_backed_up() {
        std::mem::swap(&mut from.inbox, &mut to.outbox);
    }
    if !from.inbox.is_empty() {
        return None;
    }
    to.close = from.closed;
    from.closed
}
