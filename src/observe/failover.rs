//! Follows a leader that a fault has frozen or cut off, until it is one replica among others again.

use std::time::{Duration, Instant};

/// client-go goes on working for 10 s after it has lost its lease, and then exits. Two leaders are
/// no bug of the controller's for that long, so the scenario does not go on meanwhile.
const TIME_TO_STEP_DOWN: Duration = Duration::from_secs(15);

pub struct Failover {
    /// The old leader's first process.
    pub leader: u32,
    /// How many writes of a Lease there had been when it was deposed.
    pub lease_writes: u64,
    phase: Phase,
}

enum Phase {
    Away,
    Back { since: Instant },
    Ended,
}

impl Failover {
    pub fn begin(leader: u32, lease_writes: u64) -> Self {
        Self {
            leader,
            lease_writes,
            phase: Phase::Away,
        }
    }

    pub fn is_away(&self) -> bool {
        matches!(self.phase, Phase::Away)
    }

    pub fn is_stepping_down(&self) -> bool {
        matches!(self.phase, Phase::Back { since } if since.elapsed() < TIME_TO_STEP_DOWN)
    }

    pub fn note_return(&mut self) {
        if self.is_away() {
            let since = Instant::now();
            self.phase = Phase::Back { since };
        }
    }

    pub fn note_end(&mut self) {
        self.phase = Phase::Ended;
    }
}
