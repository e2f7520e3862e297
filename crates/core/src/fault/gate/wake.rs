//! Keeps the soonest of several deadlines.

use std::time::Duration;

/// When a gate must be stepped again, if ever.
#[derive(Default)]
pub(super) struct Wake(Option<Duration>);

impl Wake {
    /// Asks for a step at `time` or before.
    pub fn by(&mut self, time: Duration) {
        self.0 = earliest(self.0, Some(time));
    }

    pub fn time(&self) -> Option<Duration> {
        self.0
    }
}

/// The earlier of two times, either of which may be absent.
pub fn earliest<T: Ord>(a: Option<T>, b: Option<T>) -> Option<T> {
    match (a, b) {
        (Some(a), Some(b)) => Some(a.min(b)),
        (a, b) => a.or(b),
    }
}
