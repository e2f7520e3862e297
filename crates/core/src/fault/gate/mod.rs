//! The one mechanism behind every stage. A gate waits for the triggers of the rules that picked
//! its subject, fires them, and then pauses or shapes the traffic. It hands any other fault back.

mod shaping;
#[cfg(test)]
mod tests;
mod trigger;
mod wake;

use std::collections::VecDeque;
use std::time::Duration;

use self::shaping::{Shape, Shaper};
use self::trigger::{Armed, GateTraffic};
use self::wake::Wake;
pub use self::wake::earliest;
use super::{Arrivals, ConnContext};
use crate::profile::{Fault, Span};
use crate::schedule::Pick;

/// Stands between one subject and the client, or the upstream if it is an upload. When no rule
/// picked the subject, as with nearly all traffic, it is empty and costs nothing.
#[derive(Default)]
pub struct Gate(Option<Box<Active>>);

pub enum GateStep {
    /// Traffic may move, as far as [`Gate::allowance`] says.
    Open,
    /// Nothing of the subject may move.
    Held,
    /// A fault that only the caller can carry out. Step again afterwards.
    Do(Fault),
}

struct Active {
    /// The request that firings are recorded against, if the subject is part of one.
    request: Option<u64>,
    /// Picks that wait for their trigger.
    armed: Vec<Armed>,
    /// Faults that have fired and are still to be done, each with the index of its rule.
    script: VecDeque<(Fault, usize)>,
    pause: Option<GatePause>,
    shaper: Shaper,
    traffic: GateTraffic,
    wake: Wake,
}

#[derive(Clone, Copy, PartialEq)]
enum GatePause {
    /// A `delay`.
    Until(Duration),
    /// A `stall`, which ends only when the gate is dropped.
    Forever,
}

impl Gate {
    pub fn new(picks: Vec<Pick>, request: Option<u64>, now: Duration) -> Self {
        if picks.is_empty() {
            return Self(None);
        }
        Self(Some(Box::new(Active {
            request,
            armed: picks.into_iter().map(Armed::new).collect(),
            script: VecDeque::new(),
            pause: None,
            shaper: Shaper::default(),
            traffic: GateTraffic::since(now),
            wake: Wake::default(),
        })))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn is_held(&self) -> bool {
        self.pause().is_some()
    }

    pub fn is_stalled(&self) -> bool {
        self.pause() == Some(GatePause::Forever)
    }

    /// Whether a firing is under way.
    pub fn is_busy(&self) -> bool {
        match &self.0 {
            Some(active) => active.pause.is_some() || !active.script.is_empty(),
            None => false,
        }
    }

    /// When to step again even if nothing arrives.
    pub fn deadline(&self) -> Option<Duration> {
        self.0.as_ref()?.wake.time()
    }

    /// Fires the rules whose time has come, and says what the caller may or must do now.
    pub fn step(&mut self, cx: &ConnContext) -> GateStep {
        match &mut self.0 {
            Some(active) => active.step(cx),
            None => GateStep::Open,
        }
    }

    /// Forgets the picks that have not triggered, because their subject is over.
    pub fn disarm(&mut self) {
        if let Some(active) = &mut self.0 {
            active.armed.clear();
            active.wake = Wake::default();
        }
    }

    /// How much of `backlog` an open gate lets through now. With `by_piece`, it keeps to the first
    /// piece unless a `rechunk` says otherwise.
    pub fn allowance(&mut self, backlog: &Arrivals, by_piece: bool, cx: &ConnContext) -> usize {
        let Some(first) = backlog.first() else {
            return 0;
        };
        let offered = if by_piece {
            first.length
        } else {
            backlog.total()
        };
        let Some(active) = &mut self.0 else {
            return offered;
        };
        let mut allowed = active
            .shaper
            .allowance(backlog, offered, &mut active.wake, cx);
        // Stop exactly at the next `after: {bytes}`.
        for armed in &active.armed {
            if let Some(left) = armed.bytes_left(&active.traffic, cx.plan) {
                allowed = allowed.min(left);
            }
        }
        allowed as usize
    }

    /// The size of the `buffer` that is in effect, if one is.
    pub fn buffer_size(&mut self, cx: &ConnContext) -> Option<usize> {
        let active = self.0.as_mut()?;
        let size = active.shaper.buffer_size(&mut active.wake, cx)?;
        Some(size as usize)
    }

    /// Whether something that `arrived` has served its latency.
    pub fn is_due(&mut self, arrived: Duration, cx: &ConnContext) -> bool {
        match &mut self.0 {
            Some(active) => active.shaper.is_due(arrived, &mut active.wake, cx),
            None => true,
        }
    }

    /// Works out how much of `backlog` is only serving a latency, as far as the memory for that
    /// allows. Those bytes are on a long wire and not in a full buffer, so they must not hold the
    /// sender back. If they did, a latency would be a throttle too.
    pub fn absorb(&mut self, backlog: &Arrivals, cx: &ConnContext) -> usize {
        if let Some(active) = &mut self.0 {
            active.shaper.absorb(backlog, &mut active.wake, cx);
        }
        self.absorbed()
    }

    /// The result of the last [`Self::absorb`].
    pub fn absorbed(&self) -> usize {
        self.0
            .as_ref()
            .map_or(0, |active| active.shaper.in_flight())
    }

    /// Counts bytes that went through.
    pub fn passed(&mut self, count: usize, cx: &ConnContext) {
        if let Some(active) = &mut self.0
            && count > 0
        {
            active.traffic.passed += count as u64;
            active.traffic.last_activity = cx.now;
            active.shaper.charge(count, &mut active.wake, cx);
        }
    }

    /// Notes bytes that go the other way, which end an idle spell.
    pub fn note_activity(&mut self, now: Duration) {
        if let Some(active) = &mut self.0 {
            active.traffic.last_activity = now;
        }
    }

    fn pause(&self) -> Option<GatePause> {
        self.0.as_ref()?.pause
    }
}

impl Active {
    fn step(&mut self, cx: &ConnContext) -> GateStep {
        self.wake = Wake::default();
        loop {
            match self.pause {
                Some(GatePause::Forever) => return GateStep::Held,
                Some(GatePause::Until(end)) if end > cx.now => {
                    self.wake.by(end);
                    return GateStep::Held;
                }
                Some(GatePause::Until(_)) => {
                    self.pause = None;
                    self.armed.iter_mut().for_each(Armed::resume);
                }
                None => {}
            }
            if self.script.is_empty() {
                self.fire_triggered(cx);
            }
            let Some((fault, rule)) = self.script.pop_front() else {
                return GateStep::Open;
            };
            tracing::trace!(
                conn = cx.conn,
                request = self.request,
                fault = fault.name(),
                "fault begins"
            );
            // A firing has drawn from each range, so both ends of a `Span` are the same by now.
            match fault {
                Fault::Stall => self.pause = Some(GatePause::Forever),
                Fault::Delay(Span(time, _)) => self.pause = Some(GatePause::Until(cx.now + time)),
                Fault::Latency(Span(time, _)) => self.shaper.add(Shape::Latency(time), rule),
                Fault::Throttle(rate) => self.shaper.add(Shape::Rate(rate), rule),
                Fault::Rechunk(size) => self.shaper.add(Shape::Chunk(size), rule),
                Fault::Buffer(size) => self.shaper.add(Shape::Buffer(size), rule),
                Fault::Eof
                | Fault::Reset
                | Fault::Blackhole(_)
                | Fault::Refuse
                | Fault::Garbage(_)
                | Fault::Alert(_)
                | Fault::BadCert(_)
                | Fault::Status(_)
                | Fault::GoAway(_)
                | Fault::RstStream(_)
                | Fault::StripUpgrade
                | Fault::End
                | Fault::Expire
                | Fault::Drop
                | Fault::Duplicate
                | Fault::Stale
                | Fault::Patch(_)
                | Fault::Kill
                | Fault::Hold(_)
                | Fault::Behind(_)
                | Fault::Conflict(_)
                | Fault::Overlap(_)
                | Fault::Freeze
                | Fault::CutOff
                | Fault::ErrorEvent(_)
                | Fault::Respond(_)
                | Fault::Headers(_)
                | Fault::Revoke
                | Fault::Rewind(_)
                | Fault::Corrupt => return GateStep::Do(fault),
            }
        }
    }

    /// Moves the faults of the triggered rules into the script. Delays and shaping add up, so they
    /// all fire. Of the rules that end the subject, only the first does.
    fn fire_triggered(&mut self, cx: &ConnContext) {
        let mut triggered = Vec::new();
        for mut armed in std::mem::take(&mut self.armed) {
            if armed.has_triggered(&self.traffic, &mut self.wake, cx) {
                triggered.push(armed.pick);
            } else {
                self.armed.push(armed);
            }
        }
        triggered.sort_by_key(|pick| cx.plan.rule(pick.rule).is_final());
        for pick in triggered {
            let Some(faults) = cx.fire(&pick, self.request) else {
                continue;
            };
            for fault in faults {
                self.script.push_back((fault, pick.rule));
            }
            if cx.plan.rule(pick.rule).is_final() {
                self.armed.clear();
                return;
            }
        }
    }
}
