//! Waiting for what offers no event to wait on.

use std::thread::sleep;
use std::time::{Duration, Instant};

use super::error::Error;

/// A start takes a few seconds on an idle machine, and many times that on a busy CI runner.
const LIMIT: Duration = Duration::from_secs(180);
const FIRST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(40);

pub fn until(
    what: &str,
    mut has_happened: impl FnMut() -> Result<bool, Error>,
) -> Result<(), Error> {
    let deadline = Instant::now() + LIMIT;
    let mut pause = FIRST_PAUSE;
    while !has_happened()? {
        if Instant::now() > deadline {
            return Err(Error::TimedOut {
                what: what.into(),
                limit: LIMIT,
            });
        }
        sleep(pause);
        pause = LONGEST_PAUSE.min(pause * 2);
    }
    Ok(())
}
