//! `latency`, `throttle`, `rechunk` and `buffer`: faults that last, and change when bytes go but
//! not which.

use std::time::Duration;

use super::wake::Wake;
use crate::fault::{Arrivals, BudgetShare, ConnContext};

/// A throttled second is sent in this many slices.
const SLICES_PER_SECOND: u64 = 20;
/// How late a timer may be without costing a throttle any of its rate.
const TIMER_SLACK: Duration = Duration::from_millis(10);

/// The most of one connection or stream that waits out a latency. Under 200 ms, that lets through
/// 160 MiB a second.
const MAX_IN_FLIGHT: usize = 32 << 20;

pub(super) enum Shape {
    Latency(Duration),
    /// In bytes a second.
    Rate(u64),
    /// In bytes.
    Chunk(u64),
    /// In bytes. The stream does the buffering, and asks here for the size.
    Buffer(u64),
}

/// The shaping faults that have fired on one subject.
#[derive(Default)]
pub(super) struct Shaper {
    /// Each has the index of its rule, since it is in effect only while that rule's window is open.
    shapes: Vec<(Shape, usize)>,
    /// When the throttle next lets anything through.
    next_send: Duration,
    /// The bytes that are serving a latency, as of the last [`Shaper::absorb`].
    in_flight: usize,
    lease: BudgetShare,
}

/// The shapes in effect, taken together.
#[derive(Default)]
struct Combined {
    latency: Duration,
    rate: Option<u64>,
    chunk: Option<u64>,
    buffer: Option<u64>,
}

impl Shaper {
    pub fn add(&mut self, shape: Shape, rule: usize) {
        self.shapes.push((shape, rule));
    }

    /// How much of `backlog` may go now, where `offered` would go if nothing were shaped.
    pub fn allowance(
        &self,
        backlog: &Arrivals,
        offered: usize,
        wake: &mut Wake,
        cx: &ConnContext,
    ) -> u64 {
        let Some(first) = backlog.first() else {
            return 0;
        };
        if !self.is_due(first.time, wake, cx) {
            return 0;
        }
        let shape = self.in_effect(wake, cx);
        let due = backlog.waited(shape.latency, cx.now) as u64;
        let allowed = shape.chunk.unwrap_or(offered as u64).min(due);
        let Some(rate) = shape.rate else {
            return allowed;
        };
        if self.next_send > cx.now {
            wake.by(self.next_send);
            return 0;
        }
        let slice = (rate / SLICES_PER_SECOND).max(1);
        allowed.min(slice)
    }

    /// Whether something that `arrived` has served its latency.
    pub fn is_due(&self, arrived: Duration, wake: &mut Wake, cx: &ConnContext) -> bool {
        let due = arrived + self.in_effect(wake, cx).latency;
        if due > cx.now {
            wake.by(due);
        }
        due <= cx.now
    }

    pub fn absorb(&mut self, backlog: &Arrivals, wake: &mut Wake, cx: &ConnContext) {
        let latency = self.in_effect(wake, cx).latency;
        let mut wanted = 0;
        if !latency.is_zero() {
            wanted = MAX_IN_FLIGHT.min(backlog.total() - backlog.waited(latency, cx.now));
        }
        self.lease.resize(&cx.commons.in_flight, wanted);
        self.in_flight = wanted.min(self.lease.bytes());
    }

    pub fn buffer_size(&self, wake: &mut Wake, cx: &ConnContext) -> Option<u64> {
        self.in_effect(wake, cx).buffer
    }

    pub fn in_flight(&self) -> usize {
        self.in_flight
    }

    /// Makes the throttle wait for as long as `count` bytes take at its rate.
    pub fn charge(&mut self, count: usize, wake: &mut Wake, cx: &ConnContext) {
        if let Some(rate) = self.in_effect(wake, cx).rate {
            let start = self.next_send.max(cx.now.saturating_sub(TIMER_SLACK));
            self.next_send = start + Duration::from_secs_f64(count as f64 / rate as f64);
        }
    }

    /// Latencies add up, and the lowest rate, the smallest chunk and the largest buffer hold.
    fn in_effect(&self, wake: &mut Wake, cx: &ConnContext) -> Combined {
        let mut combined = Combined::default();
        for (shape, rule) in &self.shapes {
            if let Some(change) = cx.plan.window_changes(*rule, cx.now) {
                wake.by(change);
            }
            if cx.plan.window_opened(*rule, cx.now).is_none() {
                continue;
            }
            match *shape {
                Shape::Latency(time) => combined.latency += time,
                Shape::Rate(rate) => lower(&mut combined.rate, rate),
                Shape::Chunk(size) => lower(&mut combined.chunk, size),
                Shape::Buffer(size) => combined.buffer = combined.buffer.max(Some(size)),
            }
        }
        combined
    }
}

fn lower(limit: &mut Option<u64>, to: u64) {
    if limit.is_none_or(|current| to < current) {
        *limit = Some(to);
    }
}
