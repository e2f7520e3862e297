//! The clocks by which a step is judged to be over. They advance only when told to.

use std::collections::BTreeSet;
use std::time::Duration;

use super::process::Crash;
use super::progress::WaitingFor;
use crate::oracle::{ObjectId, StateChange};

/// What was seen during one short wait.
#[derive(Default)]
pub struct Tick {
    pub elapsed: Duration,
    pub effects: Vec<StateChange>,
    /// A write of the command's began or ended.
    pub wrote: bool,
    /// A read of the command's began or ended.
    pub read: bool,
    /// The apiserver refused a write of the command's as invalid.
    pub wrote_invalid: bool,
    /// The command opened a watch, as it does when it starts and after it has listed again.
    pub watched: bool,
    /// The command is computing, or is waiting for the answer to a read.
    pub is_working: bool,
    /// A write of the command's has not been answered yet.
    pub is_writing: bool,
    /// Something is known to be on its way: a restart, a lease or the cluster's own work.
    pub pending: Option<WaitingFor>,
    pub fired: bool,
    /// A fault has killed the controller.
    pub killed: bool,
    /// The controller has ended by itself.
    pub crash: Option<Crash>,
}

/// How lively the current step is.
#[derive(Default)]
pub struct Pulse {
    pub since_start: Duration,
    /// The time since the step did its own part, such as to apply a sample.
    pub since_action: Duration,
    /// What kept the latest tick from counting as quiet.
    pub obstacle: WaitingFor,
    /// The time for which nobody has had anything to do. On a loaded machine it runs slow.
    pub idle: Duration,
    /// The same, but a read ends it too.
    pub silence: Duration,
    /// The longest silence in this step that a request has followed. Unlike the last two, it is in
    /// real time, so a loaded machine can only make it too long.
    pub longest_silence: Duration,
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
    pub wrote_invalid: bool,
    /// The longest idle time that a change has followed, in any step so far.
    pub longest_pause: Duration,
    /// The gap between two writes that ends a stream of them.
    settle_time: Duration,
    /// When the latest silence began.
    silence_began: Duration,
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

impl Tick {
    fn obstacle(&self) -> WaitingFor {
        match self.pending {
            Some(what) => what,
            None if self.is_writing => WaitingFor::Answer,
            None if self.is_working => WaitingFor::Work,
            None => WaitingFor::Quiet,
        }
    }
}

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
        self.since_action += tick.elapsed;
        self.since_write += tick.elapsed;
        self.since_change += tick.elapsed;
        // One write that stays open is being delayed by a fault.
        let is_delayed = tick.is_writing && !tick.wrote;
        let is_pending = tick.pending.is_some();
        if !is_pending && !is_delayed {
            self.recovery += tick.elapsed;
        }
        if !is_pending && !tick.is_working {
            self.idle += tick.elapsed.min(2 * TICK);
            self.silence += tick.elapsed.min(2 * TICK);
        }
        self.obstacle = tick.obstacle();
        let is_stirred = tick.wrote || tick.is_writing || is_pending || !tick.effects.is_empty();
        let has_asked = tick.wrote || tick.read || tick.watched;
        let silence = self.since_start - self.silence_began;
        // After a longer one it is a timer that has gone off, which no wait could get past.
        if has_asked && silence <= self.settle_time * 2 {
            self.longest_silence = self.longest_silence.max(silence);
        }
        if has_asked || is_stirred {
            self.end_silence();
        }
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
        if tick.fired || tick.killed || tick.crash.is_some() {
            self.disturb();
        }
        self.command_wrote |= tick.wrote;
        self.wrote_invalid |= tick.wrote_invalid;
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

    /// The same for the step's own action, which alone puts off the end of overtime too.
    pub fn note_action(&mut self) {
        self.restart_waits();
        self.since_action = Duration::ZERO;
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

    fn restart_waits(&mut self) {
        self.last_pause = Duration::ZERO;
        self.idle = Duration::ZERO;
        self.since_write = Duration::ZERO;
        self.since_change = Duration::ZERO;
        self.recovery = Duration::ZERO;
        self.end_silence();
    }

    fn end_silence(&mut self) {
        self.silence = Duration::ZERO;
        self.silence_began = self.since_start;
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
