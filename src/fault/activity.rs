//! When the client last wrote, which tells a scenario that a controller has gone quiet.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::base::lock;
use crate::k8s::request::Request;

#[derive(Default)]
pub struct Activity {
    last_write: Mutex<Option<Duration>>,
    /// Each open write has a clone, so the count of references tells whether there is any.
    open_writes: Arc<()>,
}

/// A write counts as open until this is dropped.
pub struct OpenWrite {
    _open: Arc<()>,
}

impl Activity {
    /// Notes the start of a request. Returns `None` unless it is a write that counts as activity.
    pub fn begin(&self, request: &Request, now: Duration) -> Option<OpenWrite> {
        if !request.is_write() || request.is_housekeeping() {
            return None;
        }
        self.note_write(now);
        Some(OpenWrite {
            _open: self.open_writes.clone(),
        })
    }

    pub fn note_write(&self, now: Duration) {
        let mut last = lock(&self.last_write);
        *last = Some(now).max(*last);
    }

    /// When a write last began or ended.
    pub fn last_write(&self) -> Option<Duration> {
        *lock(&self.last_write)
    }

    pub fn has_open_write(&self) -> bool {
        Arc::strong_count(&self.open_writes) > 1
    }
}
