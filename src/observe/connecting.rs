//! Decides how long to wait for a controller's first request. It reads no clock.

use std::time::Duration;

/// After this long the user is told what the run is waiting for.
const TELL_AFTER: Duration = Duration::from_secs(5);

/// For how many settle times, and for how long at least, the controller may do nothing.
const IDLE_FACTOR: u32 = 8;
const SHORTEST_IDLE_LIMIT: Duration = Duration::from_secs(10);

/// How long it may take while it computes, as `go run` does when it compiles a whole operator.
const BUSY_LIMIT: Duration = Duration::from_secs(300);

pub struct Connecting {
    idle_limit: Duration,
    waited: Duration,
    idle: Duration,
}

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Wait,
    TellAndWait,
    GiveUp,
}

impl Connecting {
    pub fn new(settle_time: Duration) -> Self {
        Self {
            idle_limit: SHORTEST_IDLE_LIMIT.max(settle_time * IDLE_FACTOR),
            waited: Duration::ZERO,
            idle: Duration::ZERO,
        }
    }

    pub fn waited(&self) -> Duration {
        self.waited
    }

    pub fn advance(&mut self, elapsed: Duration, is_computing: bool) -> Verdict {
        let was_told = self.waited >= TELL_AFTER;
        self.waited += elapsed;
        if !is_computing {
            self.idle += elapsed;
        }
        if self.idle >= self.idle_limit || self.waited >= BUSY_LIMIT.max(self.idle_limit) {
            return Verdict::GiveUp;
        }
        if !was_told && self.waited >= TELL_AFTER {
            return Verdict::TellAndWait;
        }
        Verdict::Wait
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds at which the user is told, and at which the wait ends.
    fn wait(computes_for: u64) -> Vec<u64> {
        let mut connecting = Connecting::new(Duration::from_secs(2));
        let mut seconds = Vec::new();
        for second in 1.. {
            let verdict = connecting.advance(Duration::from_secs(1), second <= computes_for);
            if verdict != Verdict::Wait {
                seconds.push(second);
            }
            if verdict == Verdict::GiveUp {
                break;
            }
        }
        seconds
    }

    #[test]
    fn only_a_command_that_computes_is_waited_for_long() {
        assert_eq!(wait(0), [5, 16]);
        assert_eq!(wait(150), [5, 166]);
        assert_eq!(wait(u64::MAX), [5, 300]);
    }
}
