//! Bytes waiting to go on, with the boundary and arrival time of each piece.

use std::collections::VecDeque;
use std::time::Duration;

use bytes::{Buf, BytesMut};

/// Further pieces join the last, so that a flood of tiny ones cannot cost more than their bytes.
const MAX_PIECES: usize = 1024;

#[derive(Default)]
pub struct Backlog {
    bytes: BytesMut,
    pieces: VecDeque<Arrival>,
}

struct Arrival {
    length: usize,
    arrived: Duration,
}

impl Backlog {
    pub fn push(&mut self, data: &[u8], arrived: Duration) {
        self.append(arrived, |bytes| bytes.extend_from_slice(data));
    }

    /// Adds, as one piece, whatever `write` appends.
    pub fn append(&mut self, arrived: Duration, write: impl FnOnce(&mut BytesMut)) {
        let before = self.bytes.len();
        write(&mut self.bytes);
        let length = self.bytes.len() - before;
        if length == 0 {
            return;
        }
        if self.pieces.len() < MAX_PIECES {
            self.pieces.push_back(Arrival { length, arrived });
        } else if let Some(last) = self.pieces.back_mut() {
            last.length += length;
            last.arrived = arrived;
        }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// The first piece and when it arrived.
    pub fn front(&self) -> Option<(&[u8], Duration)> {
        let first = self.pieces.front()?;
        Some((&self.bytes[..first.length], first.arrived))
    }

    /// How many bytes have waited for `wait` by `now`.
    pub fn waited(&self, wait: Duration, now: Duration) -> usize {
        self.pieces
            .iter()
            .take_while(|piece| piece.arrived + wait <= now)
            .map(|piece| piece.length)
            .sum()
    }

    /// Drops the first `count` bytes.
    pub fn consume(&mut self, mut count: usize) {
        self.bytes.advance(count);
        while let Some(first) = self.pieces.front_mut() {
            if first.length > count {
                first.length -= count;
                return;
            }
            count -= first.length;
            self.pieces.pop_front();
        }
    }

    /// Gives back the memory of an empty backlog.
    pub fn shrink(&mut self) {
        if self.is_empty() {
            self.bytes = BytesMut::new();
        }
    }
}
