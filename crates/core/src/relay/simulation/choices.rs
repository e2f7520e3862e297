//! Turns a fuzzer's bytes into the decisions that make up a simulated conversation.

use std::sync::LazyLock;

use super::pair::Pair;

/// This is beyond every window and every limit on buffering in the relays.
const HUGE_BODY: usize = 1200 << 10;

/// Bodies are cut from this. Its bytes have no short period, so a lost or repeated run shows.
static NOISE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut choices = Choices::new(&[]);
    (0..2 * HUGE_BODY)
        .map(|_| choices.below(256) as u8)
        .collect()
});

/// Each byte of the input affects one decision and all after it. Decisions go on when it runs out.
pub struct Choices<'a> {
    input: &'a [u8],
    state: u64,
}

impl<'a> Choices<'a> {
    pub fn new(input: &'a [u8]) -> Self {
        Self { input, state: 0 }
    }

    /// A number from 0 up to, and not including, `limit`.
    pub fn below(&mut self, limit: usize) -> usize {
        if let Some(byte) = self.input.split_off_first() {
            self.state ^= u64::from(*byte) << 32;
        }
        // This is Knuth's linear congruential generator, whose high bits are the good ones.
        self.state = self.state.wrapping_mul(6_364_136_223_846_793_005);
        self.state = self.state.wrapping_add(1_442_695_040_888_963_407);
        (self.state >> 33) as usize % limit
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    /// Some bytes, of which there is at least one. Most bodies are small, and a few are huge.
    pub fn body(&mut self) -> &'static [u8] {
        let length = match self.below(24) {
            0 => HUGE_BODY,
            1..4 => 1 + self.below(300 << 10),
            _ => 1 + self.below(200),
        };
        let start = self.below(HUGE_BODY);
        &NOISE[start..start + length]
    }

    /// How many of the `available` bytes to take next. It is often only one to three.
    pub fn piece(&mut self, available: usize) -> usize {
        if self.one_in(2) {
            return available.min(1 + self.below(3));
        }
        available.min(1 + self.below(available / 2 + 8))
    }

    /// Now and then makes a peer stop reading, or start again.
    pub fn stall_or_resume(&mut self, pair: &mut Pair) {
        for peer in [&mut pair.client, &mut pair.upstream] {
            if self.one_in(8) {
                peer.stalled = !peer.stalled;
            }
        }
    }
}

/// Like `assert_eq!`, but says where the bytes differ instead of printing megabytes.
#[track_caller]
pub fn assert_same_bytes(what: &str, received: &[u8], sent: &[u8]) {
    if received == sent {
        return;
    }
    let alike = received
        .iter()
        .zip(sent)
        .take_while(|(a, b)| a == b)
        .count();
    panic!(
        "{what}: {} bytes were sent and {} received, of which the first {alike} are alike",
        sent.len(),
        received.len()
    );
}
