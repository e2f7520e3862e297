//! Waiting for what offers no event to wait on.

use std::thread::sleep;
use std::time::{Duration, Instant};

use super::error::Error;

/// A start takes a few seconds on an idle machine, and many times that on a busy CI runner.
const LIMIT: Duration = Duration::from_secs(180);
const SHORTEST_PAUSE: Duration = Duration::from_millis(5);
/// A pause is this fraction of the wait so far, so that asking does not slow a machine that is slow already.
const PAUSE_DIVISOR: u32 = 64;

pub fn until(
    what: &str,
    mut has_happened: impl FnMut() -> Result<bool, Error>,
) -> Result<(), Error> {
    let began = Instant::now();
    while !has_happened()? {
        if began.elapsed() > LIMIT {
            return Err(Error::TimedOut {
                what: what.into(),
                limit: LIMIT,
            });
        }
        sleep(SHORTEST_PAUSE.max(began.elapsed() / PAUSE_DIVISOR));
    }
    Ok(())
}
