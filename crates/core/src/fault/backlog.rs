//! Bytes waiting to go on, with the boundary and arrival time of each piece.

use std::collections::VecDeque;
use std::time::Duration;

use bytes::{Buf, BytesMut};

/// Further pieces join the last, so that a flood of tiny ones cannot cost more than their bytes.
const MAX_PIECES: usize = 1024;

#[derive(Default)]
pub struct Backlog {
    bytes: BytesMut,
    arrivals: Arrivals,
}

/// The pieces in which some waiting bytes came. It is all that a gate needs to know of them.
#[derive(Default)]
pub struct Arrivals {
    pieces: VecDeque<Arrival>,
    total: usize,
}

#[derive(Clone, Copy)]
pub struct Arrival {
    pub length: usize,
    pub time: Duration,
}

impl Backlog {
    pub fn push(&mut self, data: &[u8], arrived: Duration) {
        self.append(arrived, |bytes| bytes.extend_from_slice(data));
    }

    /// Adds, as one piece, whatever `write` appends.
    pub fn append(&mut self, arrived: Duration, write: impl FnOnce(&mut BytesMut)) {
        write(&mut self.bytes);
        self.arrivals.grow_to(self.bytes.len(), arrived);
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.bytes
    }

    pub fn arrivals(&self) -> &Arrivals {
        &self.arrivals
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// The first piece and when it arrived.
    pub fn front(&self) -> Option<(&[u8], Duration)> {
        let first = self.arrivals.first()?;
        Some((&self.bytes[..first.length], first.time))
    }

    /// Drops the first `count` bytes.
    pub fn consume(&mut self, count: usize) {
        self.bytes.advance(count);
        self.arrivals.consume(count);
    }

    /// Gives back the memory of an empty backlog.
    pub fn shrink(&mut self) {
        if self.is_empty() {
            self.bytes = BytesMut::new();
        }
    }
}

impl Arrivals {
    /// Notes that `total` bytes are now waiting. Those that are new make one piece.
    pub fn grow_to(&mut self, total: usize, time: Duration) {
        let length = total.saturating_sub(self.total);
        if length == 0 {
            return;
        }
        self.total = total;
        if self.pieces.len() < MAX_PIECES {
            self.pieces.push_back(Arrival { length, time });
        } else if let Some(last) = self.pieces.back_mut() {
            last.length += length;
            last.time = time;
        }
    }

    pub fn total(&self) -> usize {
        self.total
    }

    pub fn first(&self) -> Option<Arrival> {
        self.pieces.front().copied()
    }

    /// How many bytes have waited for `wait` by `now`.
    pub fn waited(&self, wait: Duration, now: Duration) -> usize {
        self.pieces
            .iter()
            .take_while(|piece| piece.time + wait <= now)
            .map(|piece| piece.length)
            .sum()
    }

    /// Forgets the first `count` bytes.
    pub fn consume(&mut self, mut count: usize) {
        self.total = self.total.saturating_sub(count);
        while let Some(first) = self.pieces.front_mut() {
            if first.length > count {
                first.length -= count;
                return;
            }
            count -= first.length;
            self.pieces.pop_front();
        }
    }
}
