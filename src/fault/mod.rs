//! What faults do. Every stage, in every protocol, runs its rules through a [`Gate`].

mod backlog;
pub mod body;
mod event;
mod gate;
mod gzip;
pub mod handshake;
mod recorder;
pub mod stale;
pub mod status;

use std::time::Duration;

pub use self::backlog::Backlog;
pub use self::event::Watch;
pub use self::gate::{Gate, Step, earliest};
pub use self::recorder::{Firing, Recorder};
use crate::profile::{Client, Subject};
use crate::schedule::Plan;

/// The most of one event or body that is held in order to edit it.
pub const MAX_EDITED: usize = 16 << 20;

/// One connection at one moment.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub plan: &'a Plan,
    pub recorder: &'a Recorder,
    pub client: &'a Client,
    pub conn: u64,
    /// Since the proxy started.
    pub now: Duration,
}

impl<'a> Scene<'a> {
    /// The connection itself, for the stages before any request.
    pub fn subject(&self) -> Subject<'a> {
        Subject {
            client: self.client,
            request: None,
            code: None,
            event: None,
        }
    }

    pub fn note(&self, message: &str) {
        self.recorder.note(self.plan, Some(self.conn), message);
    }
}
