//! The proxy's one clock. The layers below are told the time and never read it.

use std::future::pending;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

/// Tells the time as the duration since the proxy started.
#[derive(Clone, Copy)]
pub struct Clock {
    started: Instant,
}

impl Clock {
    pub fn start() -> Self {
        Self {
            started: Instant::now(),
        }
    }

    pub fn now(self) -> Duration {
        self.started.elapsed()
    }

    /// Converts a time on this clock for tokio's timers.
    pub fn instant(self, time: Duration) -> Instant {
        self.started + time
    }

    /// Waits until `time`, or for ever if there is none.
    pub async fn wait_until(self, time: Option<Duration>) {
        match time {
            Some(time) => sleep_until(self.instant(time)).await,
            None => pending().await,
        }
    }
}
