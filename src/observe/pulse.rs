//! The clocks by which a step is judged to be over. They advance only when told to.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::oracle::{ObjectId, StateChange};

/// What was seen during one short wait.
#[derive(Default)]
pub struct Tick {
    pub elapsed: Duration,
    pub effects: Vec<StateChange>,
    /// A write of the command's began or ended.
    pub wrote: bool,
    /// The command opened a watch, as it does when it starts and after it has listed again.
    pub watched: bool,
    /// The command is computing, or is waiting for the answer to a read.
    pub is_working: bool,
    /// A write of the command's has not been answered yet.
    pub is_writing: bool,
    /// Something is known to be on its way: a restart, a lease or the cluster's own work.
    pub is_pending: bool,
    /// A fault fired, or the controller ended.
    pub disturbed: bool,
}

/// How lively the current step is.
#[derive(Default)]
pub struct Pulse {
    pub since_start: Duration,
    /// The time for which nobody has had anything to do. On a loaded machine it runs slow.
    pub idle: Duration,
    pub since_write: Duration,
    /// The time since the state last changed in a way that is compared.
    pub since_change: Duration,
    /// The time that the program has had to recover: since the last fault, less what it spent waiting
    /// for a restart or the like.
    pub recovery: Duration,
    /// For how long the writes have gone on with no gap that would count as quiet.
    pub unbroken: Duration,
    /// How many ticks of that stream have seen a write, and how many since the state last changed.
    pub stream_writes: usize,
    pub idle_writes: usize,
    pub was_disturbed: bool,
    pub command_wrote: bool,
    /// The longest idle time that a change has followed, in any step so far.
    pub longest_pause: Duration,
    /// The gap between two writes that ends a stream of them.
    settle_time: Duration,
    /// When the latest stream of writes began.
    stream_began: Option<Duration>,
    /// The idle time before the latest burst of writes.
    last_pause: Duration,
    /// When each object was last written.
    written: Vec<(ObjectId, Duration)>,
}

/// The longest that one tick waits. A tick that took longer was kept from the CPU, as others were.
pub const TICK: Duration = Duration::from_millis(25);

/// A program that polls or spins is never idle. This long after its last write, it is taken to be.
const LONGEST_WORK: Duration = Duration::from_secs(10);

/// How many of the objects that were written last are kept, to name if the writes never stop.
const WRITTEN_KEPT: usize = 64;

impl Pulse {
    pub fn new(settle_time: Duration) -> Self {
        Self {
            settle_time,
            ..Self::default()
        }
    }

    pub fn begin_step(&mut self) {
        *self = Self {
            longest_pause: self.longest_pause,
            ..Self::new(self.settle_time)
        };
    }

    pub fn advance(&mut self, tick: Tick) {
        self.since_start += tick.elapsed;
        self.since_write += tick.elapsed;
        self.since_change += tick.elapsed;
        // One write that stays open is being delayed by a fault.
        let is_delayed = tick.is_writing && !tick.wrote;
        if !tick.is_pending && !is_delayed {
            self.recovery += tick.elapsed;
        }
        if !tick.is_pending && !tick.is_working {
            self.idle += tick.elapsed.min(2 * TICK);
        }
        let is_stirred =
            tick.wrote || tick.is_writing || tick.is_pending || !tick.effects.is_empty();
        // A write is seen to begin a little before its effect is.
        if is_stirred && self.idle > 4 * TICK {
            self.last_pause = self.idle;
        }
        if tick
            .effects
            .iter()
            .any(|effect| matches!(effect, StateChange::Changed(_)))
        {
            self.longest_pause = self.longest_pause.max(self.last_pause);
            self.since_change = Duration::ZERO;
            self.idle_writes = 0;
        }
        if is_stirred {
            self.idle = Duration::ZERO;
            self.since_write = Duration::ZERO;
        }
        self.follow_stream(tick.wrote || !tick.effects.is_empty());
        if tick.watched {
            self.idle = Duration::ZERO;
        }
        if tick.disturbed {
            self.disturb();
        }
        self.command_wrote |= tick.wrote;
        for effect in tick.effects {
            if let StateChange::Touched(id) | StateChange::Changed(id) = effect {
                self.note_written(id);
            }
        }
    }

    /// Starts every wait afresh, since the program has something new to react to.
    pub fn disturb(&mut self) {
        self.restart_waits();
        self.was_disturbed = true;
    }

    pub fn restart_waits(&mut self) {
        self.last_pause = Duration::ZERO;
        self.idle = Duration::ZERO;
        self.since_write = Duration::ZERO;
        self.since_change = Duration::ZERO;
        self.recovery = Duration::ZERO;
    }

    pub fn is_quiet_for(&self, window: Duration) -> bool {
        self.idle >= window || self.since_write >= window + LONGEST_WORK
    }

    /// The objects that were written within the last `window`.
    pub fn written_within(&self, window: Duration) -> Vec<ObjectId> {
        let recent = self
            .written
            .iter()
            .filter(|(_, time)| *time + window >= self.since_start);
        let ids: BTreeSet<&ObjectId> = recent.map(|(id, _)| id).collect();
        ids.into_iter().cloned().collect()
    }

    fn follow_stream(&mut self, is_written: bool) {
        let now = self.since_start;
        if self.is_quiet_for(self.settle_time) {
            self.stream_began = None;
            self.unbroken = Duration::ZERO;
            self.stream_writes = 0;
            self.idle_writes = 0;
        }
        if is_written {
            self.unbroken = now - *self.stream_began.get_or_insert(now);
            self.stream_writes += 1;
            self.idle_writes += 1;
        }
    }

    fn note_written(&mut self, id: ObjectId) {
        self.written.retain(|(known, _)| *known != id);
        if self.written.len() == WRITTEN_KEPT {
            self.written.remove(0);
        }
        self.written.push((id, self.since_start));
    }
}
