//! `overlap`, `freeze` and `cut-off`: a request waits while the scenario around the client acts.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use crate::base::lock;
use crate::profile::Fault;

/// No process has this id.
const NOBODY: u32 = 0;

/// What a fault asks of the scenario.
pub struct Cue {
    pub fault: Fault,
    /// The process that sent the request, if that is known.
    pub pid: Option<u32>,
    /// The scenario sets this once it has acted. An error says why it could not.
    pub outcome: OnceLock<Result<(), String>>,
}

/// All the cues of one proxy.
#[derive(Default)]
pub struct Cues {
    /// It is `None` while no scenario is listening.
    waiting: Mutex<Option<Vec<Arc<Cue>>>>,
    cut_off: AtomicU32,
}

impl Cues {
    /// From now on, somebody must [`take`](Self::take) the cues and answer them.
    pub fn listen(&self) {
        lock(&self.waiting).get_or_insert_default();
    }

    /// The cues that have been given since the last call.
    pub fn take(&self) -> Vec<Arc<Cue>> {
        match lock(&self.waiting).as_mut() {
            Some(waiting) => std::mem::take(waiting),
            None => Vec::new(),
        }
    }

    pub fn give(&self, fault: &Fault, pid: Option<u32>) -> Arc<Cue> {
        let cue = Arc::new(Cue {
            fault: fault.clone(),
            pid,
            outcome: OnceLock::new(),
        });
        match lock(&self.waiting).as_mut() {
            Some(waiting) => waiting.push(cue.clone()),
            None => _ = cue.outcome.set(Err("the run has no scenario".into())),
        }
        cue
    }

    /// Has every request of this process fail, or with `None` lets them through again.
    pub fn cut_off(&self, pid: Option<u32>) {
        self.cut_off.store(pid.unwrap_or(NOBODY), Ordering::SeqCst);
    }

    pub fn is_cut_off(&self, pid: Option<u32>) -> bool {
        pid == Some(self.cut_off.load(Ordering::SeqCst))
    }
}
