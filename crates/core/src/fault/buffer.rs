//! `buffer`: a balancer that passes a response on only when its buffer is full.

use std::time::Duration;

use super::Backlog;

#[derive(Default)]
pub struct BalancerBuffer {
    /// What has left the buffer and is on its way to the client.
    pub out: Backlog,
    held: Vec<u8>,
    /// When the last of the held bytes arrived.
    arrived: Duration,
}

impl BalancerBuffer {
    /// Takes from `source` until `size` bytes are held, and then lets them go. It takes nothing
    /// while earlier ones wait for the client. Returns whether it took anything.
    pub fn fill(&mut self, source: &mut Backlog, size: usize) -> bool {
        if !self.out.is_empty() {
            return false;
        }
        let before = source.len();
        while self.held.len() < size
            && let Some((piece, arrived)) = source.front()
        {
            let count = piece.len().min(size - self.held.len());
            self.held.extend_from_slice(&piece[..count]);
            self.arrived = arrived;
            source.consume(count);
        }
        if self.held.len() >= size {
            self.flush();
        }
        source.len() < before
    }

    /// Lets go of what is held, although the buffer is not full.
    pub fn flush(&mut self) {
        self.out.push(&self.held, self.arrived);
        self.held.clear();
    }

    pub fn is_empty(&self) -> bool {
        self.out.is_empty() && self.held.is_empty()
    }
}
