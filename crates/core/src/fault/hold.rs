//! `hold`: keeps a watch's events back for a time, or until the scenario releases them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use crate::profile::HoldSpec;

/// All the holds of one proxy.
#[derive(Default)]
pub struct Holds {
    /// How many times [`Holds::release`] has been called.
    releases: AtomicU64,
    /// Each hold has a clone, so the count of references tells whether any is left.
    in_force: Arc<()>,
}

/// One hold. It counts as in force until it is dropped.
pub struct Hold {
    end: HoldEnd,
    /// Whether the watch then ends with a 410.
    pub expires: bool,
    _in_force: Arc<()>,
}

/// When a hold is over.
#[derive(Clone, Copy)]
pub enum HoldEnd {
    At(Duration),
    /// When there have been more releases than this.
    Release(u64),
}

impl Holds {
    pub fn begin(&self, spec: HoldSpec, now: Duration) -> Hold {
        Hold {
            expires: spec.expires,
            ..self.begin_until(self.end_after(spec.length, now))
        }
    }

    pub fn begin_until(&self, end: HoldEnd) -> Hold {
        Hold {
            end,
            expires: false,
            _in_force: self.in_force.clone(),
        }
    }

    /// The end of a hold that begins now. With no `length`, that is the next release.
    pub fn end_after(&self, length: Option<Duration>, now: Duration) -> HoldEnd {
        match length {
            Some(length) => HoldEnd::At(now + length),
            None => HoldEnd::Release(self.releases.load(Ordering::SeqCst)),
        }
    }

    /// Ends the holds that have no length. Their connections must then be woken.
    pub fn release(&self) {
        self.releases.fetch_add(1, Ordering::SeqCst);
    }

    pub fn is_any_in_force(&self) -> bool {
        Arc::strong_count(&self.in_force) > 1
    }

    pub fn is_over(&self, hold: &Hold, now: Duration) -> bool {
        match hold.end {
            HoldEnd::At(end) => end <= now,
            HoldEnd::Release(before) => self.releases.load(Ordering::SeqCst) > before,
        }
    }
}

impl Hold {
    pub fn deadline(&self) -> Option<Duration> {
        match self.end {
            HoldEnd::At(end) => Some(end),
            HoldEnd::Release(_) => None,
        }
    }
}
