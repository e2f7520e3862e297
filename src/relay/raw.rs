//! Relays bytes unread: passthrough, and whatever inside TLS is not HTTP.

use super::{Buffers, CloseKind, ConnContext, Disconnect, Relay, Signal};
use crate::wire::hello::RecordScanner;

pub struct Raw {
    /// Present until the client's handshake is over.
    handshake: Option<RecordScanner>,
    /// How much of the client's inbox the scanner has seen.
    scanned: usize,
    first_to_close: Option<Disconnect>,
}

impl Raw {
    pub fn plain() -> Self {
        Self {
            handshake: None,
            scanned: 0,
            first_to_close: None,
        }
    }

    pub fn tls() -> Self {
        Self {
            handshake: Some(RecordScanner::default()),
            ..Self::plain()
        }
    }
}

impl Relay for Raw {
    fn advance(
        &mut self,
        client: &mut Buffers,
        upstream: &mut Buffers,
        _: &ConnContext,
    ) -> Option<Signal> {
        if self
            .handshake
            .take_if(|scanner| scanner.finds_encrypted(&client.inbox[self.scanned..]))
            .is_some()
        {
            return Some(Signal::Established);
        }
        let (client_done, upstream_done) = (carry(client, upstream), carry(upstream, client));
        self.scanned = client.inbox.len();
        self.first_to_close = self
            .first_to_close
            .or(client_done.map(Disconnect::client))
            .or(upstream_done.map(Disconnect::upstream));
        match (client_done, upstream_done) {
            (Some(CloseKind::Reset), _) | (_, Some(CloseKind::Reset)) => Disconnect {
                how: CloseKind::Reset,
                ..self.first_to_close?
            }
            .into(),
            (Some(_), Some(_)) => self.first_to_close?.into(),
            _ => None,
        }
    }

    fn is_established(&self) -> bool {
        self.handshake.is_none()
    }

    fn is_verbatim(&self) -> bool {
        self.is_established()
    }
}

/// Moves one direction on, and returns how it ended once it has. Each ends alone, so half-close works.
fn carry(from: &mut Buffers, to: &mut Buffers) -> Option<CloseKind> {
    from.needs_input = false;
    if to.outbox.is_empty() && !to.is_backed_up() {
        std::mem::swap(&mut from.inbox, &mut to.outbox);
    }
    let closed = from.closed.filter(|_| from.inbox.is_empty());
    to.close = closed;
    closed
}
