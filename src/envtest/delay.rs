//! How long a fault holds up even a sound client.

use std::time::Duration;

use crate::journal::RecordedFiring;
use crate::profile::{Fault, Stage};

/// An informer of client-go waits from 0.8 to 1.6 s before it lists again.
const RELIST_BACKOFF: Duration = Duration::from_millis(1600);
/// What the apiserver's own 429 asks for.
const USUAL_RETRY_AFTER: Duration = Duration::from_secs(1);

/// The longest that any one of these firings does.
pub fn longest(firings: &[RecordedFiring]) -> Duration {
    let of_firing = |firing: &RecordedFiring| -> Duration {
        let stage = firing.record.at;
        firing.faults.iter().map(|one| of_fault(one, stage)).sum()
    };
    firings.iter().map(of_firing).max().unwrap_or_default()
}

fn of_fault(fault: &Fault, stage: Stage) -> Duration {
    match fault {
        Fault::Delay(span) | Fault::Latency(span) => span.1,
        Fault::Blackhole(length) => length.unwrap_or_default(),
        Fault::Hold(hold) if hold.expires => hold.length.unwrap_or_default() + RELIST_BACKOFF,
        Fault::Hold(hold) => hold.length.unwrap_or_default(),
        Fault::Expire | Fault::ErrorEvent(_) => RELIST_BACKOFF,
        Fault::Status(status) => match status.retry_after {
            Some(seconds) => Duration::from_secs(seconds.unwrap_or_default().min(u32::MAX.into())),
            None if status.code == 429 => USUAL_RETRY_AFTER,
            None => Duration::ZERO,
        },
        _ if stage == Stage::Event && fault.is_final() => RELIST_BACKOFF,
        _ => Duration::ZERO,
    }
}
