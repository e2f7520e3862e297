//! The number of an HTTP/2 stream (RFC 9113, section 5.1.1).

use std::fmt;

/// Identifies a stream on one connection. A client numbers its streams 1, 3, 5 and so on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct StreamId(u32);

impl StreamId {
    /// Stands for the connection itself in a frame, and for "no stream" in a GOAWAY.
    pub const ZERO: Self = Self(0);
    pub const MAX: Self = Self((1 << 31) - 1);

    /// Drops the top bit, which is reserved and must be ignored.
    pub const fn new(number: u32) -> Self {
        Self(number & Self::MAX.0)
    }

    pub const fn to_be_bytes(self) -> [u8; 4] {
        self.0.to_be_bytes()
    }

    pub const fn is_client_initiated(self) -> bool {
        !self.0.is_multiple_of(2)
    }

    /// The id of the client's next stream, or `None` when the ids are used up.
    pub fn next(self) -> Option<Self> {
        let next = Self((self.0 + 1) | 1);
        (next <= Self::MAX).then_some(next)
    }

    /// The id of the client's stream before this one, or [`Self::ZERO`] for its first.
    pub const fn previous(self) -> Self {
        Self(self.0.saturating_sub(2))
    }
}

impl fmt::Display for StreamId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}
