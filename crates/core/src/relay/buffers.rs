//! What a relay and its driver share about one side of a connection.

use bytes::BytesMut;

/// With this much unsent to one side, nothing more is taken from the other.
const BACKED_UP_BYTES: usize = 256 << 10;
/// Body is added up to this much. It is well above the mark, so that what one read brought usually
/// fits and need not be copied to a queue first.
const MAX_WAITING_BYTES: usize = 3 * BACKED_UP_BYTES;

/// The plaintext from and to one side, which is the client or the upstream.
#[derive(Default)]
pub struct Buffers {
    /// The driver adds what it reads, and the relay takes from the front.
    pub inbox: BytesMut,
    /// The relay adds what is to be sent, and the driver takes all of it.
    pub outbox: BytesMut,
    /// Set by the driver: how much it has taken from the outbox and not yet written.
    pub unsent: usize,
    /// Set by the driver: how this side stopped sending, if it has.
    pub closed: Option<CloseKind>,
    /// Set by the relay: it cannot go on without more than the inbox holds.
    pub needs_input: bool,
    /// Set by the relay: a fault keeps it from taking what this side sends.
    pub held: bool,
    /// Set by the relay: how to stop sending to this side, once all is sent.
    pub close: Option<CloseKind>,
}

/// How one direction of a connection ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CloseKind {
    /// A FIN, after TLS's close_notify where there is TLS.
    Clean,
    /// A bare FIN.
    Abrupt,
    /// A TCP reset.
    Reset,
}

impl Buffers {
    /// How many bytes are on their way to this side.
    pub fn waiting(&self) -> usize {
        self.outbox.len() + self.unsent
    }

    pub fn is_backed_up(&self) -> bool {
        self.waiting() >= BACKED_UP_BYTES
    }

    /// How much body may be added to the outbox now.
    pub fn room(&self) -> usize {
        MAX_WAITING_BYTES.saturating_sub(self.waiting())
    }
}
