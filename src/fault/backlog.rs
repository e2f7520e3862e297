//! Bytes waiting to go on, with the boundary and arrival time of each piece.

use std::collections::VecDeque;
use std::time::Duration;

use bytes::{Buf, BytesMut};

/// Further pieces join the last, so that tiny ones cannot cost more than their bytes.
const MAX_PIECES: usize = 1024;

#[derive(Default)]
pub struct Backlog {
    bytes: BytesMut,
    pieces: VecDeque<(usize, Duration)>,
}

impl Backlog {
    pub fn push(&mut self, data: &[u8], arrived: Duration) {
        self.append(arrived, |bytes| bytes.extend_from_slice(data));
    }

    /// Adds, as one piece, whatever `write` appends.
    pub fn append(&mut self, arrived: Duration, write: impl FnOnce(&mut BytesMut)) {
        let before = self.bytes.len();
        write(&mut self.bytes);
        let (added, crowded) = (self.bytes.len() - before, self.pieces.len() >= MAX_PIECES);
        match self.pieces.back_mut() {
            _ if added == 0 => {}
            Some(last) if crowded => *last = (last.0 + added, arrived),
            _ => self.pieces.push_back((added, arrived)),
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
        self.pieces
            .front()
            .map(|(length, arrived)| (&self.bytes[..*length], *arrived))
    }

    /// How many bytes have waited for `wait` by `now`.
    pub fn waited(&self, wait: Duration, now: Duration) -> usize {
        self.pieces
            .iter()
            .take_while(|piece| piece.1 + wait <= now)
            .map(|piece| piece.0)
            .sum()
    }

    pub fn consume(&mut self, mut count: usize) {
        self.bytes.advance(count);
        while let Some(first) = self.pieces.pop_front() {
            if first.0 > count {
                return self.pieces.push_front((first.0 - count, first.1));
            }
            count -= first.0;
        }
    }

    /// Gives back the memory of an empty backlog.
    pub fn shrink(&mut self) {
        if self.is_empty() {
            self.bytes = BytesMut::new();
        }
    }
}
