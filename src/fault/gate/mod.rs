//! The one mechanism behind every stage: waits for triggers, fires rules, and holds or shapes traffic.

use std::collections::VecDeque;
use std::time::Duration;

use super::{Backlog, ConnContext};
use crate::profile::{After, Fault, Span};
use crate::schedule::{Pick, Plan};

/// A throttled second is sent in this many slices.
const SLICES: u64 = 20;
/// How late a timer may be without costing a throttle any of its rate.
const TIMER_SLACK: Duration = Duration::from_millis(10);

/// Stands between one subject and the client. Empty, as for nearly all traffic, it costs nothing.
#[derive(Default)]
pub struct Gate(Option<Box<Active>>);

pub enum Step {
    Open,
    Held,
    /// A fault that only the caller can carry out. Step again afterwards.
    Do(Fault),
}

#[derive(Default)]
struct Active {
    request: Option<u64>,
    armed: Vec<Armed>,
    /// Faults that have fired and are still to be done, each with its rule.
    script: VecDeque<(Fault, usize)>,
    /// `Duration::MAX` for a stall.
    held_until: Option<Duration>,
    shapes: Vec<(Fault, usize)>,
    created: Duration,
    last_activity: Duration,
    passed: u64,
    next_send: Duration,
    wake: Option<Duration>,
}

struct Armed {
    pick: Pick,
    /// The time and byte count from which its `after` runs; `None` outside its window.
    origin: Option<(Duration, u64)>,
}

#[derive(Default)]
struct Shape {
    latency: Duration,
    rate: Option<u64>,
    chunk: Option<u64>,
}

impl Gate {
    pub fn new(picks: Vec<Pick>, request: Option<u64>, now: Duration) -> Self {
        if picks.is_empty() {
            return Self(None);
        }
        let armed = picks
            .into_iter()
            .map(|pick| Armed { pick, origin: None })
            .collect();
        Self(Some(Box::new(Active {
            request,
            armed,
            created: now,
            ..Active::default()
        })))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn is_held(&self) -> bool {
        self.0
            .as_ref()
            .is_some_and(|active| active.held_until.is_some())
    }

    pub fn is_stalled(&self) -> bool {
        self.0
            .as_ref()
            .is_some_and(|active| active.held_until == Some(Duration::MAX))
    }

    /// Whether a firing is under way.
    pub fn is_busy(&self) -> bool {
        self.is_held()
            || self
                .0
                .as_ref()
                .is_some_and(|active| !active.script.is_empty())
    }

    /// When to step again even if nothing arrives.
    pub fn deadline(&self) -> Option<Duration> {
        self.0.as_ref()?.wake
    }

    pub fn step(&mut self, cx: &ConnContext) -> Step {
        let Some(active) = &mut self.0 else {
            return Step::Open;
        };
        active.wake = None;
        loop {
            active.held_until.take_if(|until| *until <= cx.now);
            if let Some(until) = active.held_until {
                active.wake = (until != Duration::MAX).then_some(until);
                return Step::Held;
            }
            if active.script.is_empty() {
                active.fire_triggered(cx);
            }
            match active.script.pop_front() {
                None => return Step::Open,
                Some((Fault::Stall, _)) => active.held_until = Some(Duration::MAX),
                Some((Fault::Delay(Span(time, _)), _)) => active.held_until = Some(cx.now + time),
                Some(shape @ (Fault::Latency(_) | Fault::Throttle(_) | Fault::Rechunk(_), _)) => {
                    active.shapes.push(shape)
                }
                Some((fault, _)) => return Step::Do(fault),
            }
        }
    }

    /// In place of a step, for a subject that is over: what has not triggered never will.
    pub fn disarm(&mut self) -> Step {
        if let Some(active) = &mut self.0 {
            (active.armed, active.wake) = (Vec::new(), None);
        }
        Step::Open
    }

    /// How much of `backlog` an open gate lets through now. With `by_piece`, it keeps to the first
    /// piece unless a `rechunk` says otherwise.
    pub fn allowance(&mut self, backlog: &Backlog, by_piece: bool, cx: &ConnContext) -> usize {
        let Some((first, arrived)) = backlog.front() else {
            return 0;
        };
        let natural = if by_piece { first.len() } else { backlog.len() };
        if !self.is_due(arrived, cx) {
            return 0;
        }
        let Some(active) = &mut self.0 else {
            return natural;
        };
        let shape = active.shape(cx);
        if shape.rate.is_some() && active.next_send > cx.now {
            active.wake = earliest(active.wake, Some(active.next_send));
            return 0;
        }
        let limits = [
            Some(shape.chunk.unwrap_or(natural as u64)),
            Some(backlog.waited(shape.latency, cx.now) as u64),
            shape.rate.map(|rate| (rate / SLICES).max(1)),
            active
                .armed
                .iter()
                .filter_map(|armed| armed.bytes_left(active.passed, cx.plan))
                .min(),
        ];
        limits.into_iter().flatten().min().unwrap_or(0) as usize
    }

    /// Whether something that `arrived` has served its latency.
    pub fn is_due(&mut self, arrived: Duration, cx: &ConnContext) -> bool {
        let Some(active) = &mut self.0 else {
            return true;
        };
        let due = arrived + active.shape(cx).latency;
        if due > cx.now {
            active.wake = earliest(active.wake, Some(due));
        }
        due <= cx.now
    }

    /// Counts bytes that went to the client.
    pub fn passed(&mut self, count: usize, cx: &ConnContext) {
        let Some(active) = self.0.as_mut().filter(|_| count > 0) else {
            return;
        };
        active.passed += count as u64;
        active.last_activity = cx.now;
        if let Some(rate) = active.shape(cx).rate {
            let from = active.next_send.max(cx.now.saturating_sub(TIMER_SLACK));
            active.next_send = from + Duration::from_secs_f64(count as f64 / rate as f64);
        }
    }

    /// Notes bytes from the client, which end an idle spell.
    pub fn note_activity(&mut self, now: Duration) {
        if let Some(active) = &mut self.0 {
            active.last_activity = now;
        }
    }
}

impl Active {
    /// Delays and shaping add up; of the rules that end the subject, only the first fires.
    fn fire_triggered(&mut self, cx: &ConnContext) {
        let mut triggered = Vec::new();
        for mut armed in std::mem::take(&mut self.armed) {
            match self.has_triggered(&mut armed, cx) {
                true => triggered.push(armed.pick),
                false => self.armed.push(armed),
            }
        }
        triggered.sort_by_key(|pick| cx.plan.rule(pick.rule).is_final());
        for pick in triggered {
            let Some(faults) =
                cx.recorder
                    .fire(cx.plan, &pick, cx.now, Some(cx.conn), self.request)
            else {
                continue;
            };
            self.script
                .extend(faults.into_iter().map(|fault| (fault, pick.rule)));
            if cx.plan.rule(pick.rule).is_final() {
                return self.armed.clear();
            }
        }
    }

    fn has_triggered(&mut self, armed: &mut Armed, cx: &ConnContext) -> bool {
        let (index, plan) = (armed.pick.rule, cx.plan);
        if !plan.rule(index).at.lasts() {
            return true;
        }
        self.wake = earliest(self.wake, plan.window_changes(index, cx.now));
        let Some(opened) = plan.window_opened(index, cx.now) else {
            armed.origin = None;
            return false;
        };
        armed.origin.take_if(|origin| origin.0 < opened);
        let (since, _) = *armed
            .origin
            .get_or_insert((opened.max(self.created), self.passed));
        let due = match plan.rule(index).after {
            None => return true,
            Some(After::Bytes(_)) => return armed.bytes_left(self.passed, plan) == Some(0),
            Some(After::Time(time)) => since + time,
            Some(After::Idle(time)) => since.max(self.last_activity) + time,
        };
        if due > cx.now {
            self.wake = earliest(self.wake, Some(due));
        }
        due <= cx.now
    }

    /// The sum of the shaping whose windows are open.
    fn shape(&mut self, cx: &ConnContext) -> Shape {
        let mut shape = Shape::default();
        for (fault, rule) in &self.shapes {
            self.wake = earliest(self.wake, cx.plan.window_changes(*rule, cx.now));
            match fault {
                _ if cx.plan.window_opened(*rule, cx.now).is_none() => {}
                Fault::Latency(Span(time, _)) => shape.latency += *time,
                Fault::Throttle(rate) => shape.rate = earliest(shape.rate, Some(*rate)),
                Fault::Rechunk(size) => shape.chunk = earliest(shape.chunk, Some(*size)),
                _ => {}
            }
        }
        shape
    }
}

impl Armed {
    fn bytes_left(&self, passed: u64, plan: &Plan) -> Option<u64> {
        let Some(After::Bytes(count)) = plan.rule(self.pick.rule).after else {
            return None;
        };
        Some(count.saturating_sub(passed - self.origin?.1))
    }
}

/// The lesser of those that are given.
pub fn earliest<T: Ord>(a: Option<T>, b: Option<T>) -> Option<T> {
    a.into_iter().chain(b).min()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fault::Fixture;
    use crate::profile::{Client, Profile, Stage};

    /// Plays `arrivals` of (millisecond, bytes) through a connection's gate on a clock that jumps.
    fn play(rules: &str, arrivals: &[(u64, usize)]) -> String {
        let text = format!(
            "rules: [{}]",
            rules.replace("fault:", "at: connection, fault:")
        );
        let plan = Plan::new(
            0,
            String::new(),
            Profile::parse("f", text.as_bytes(), None).unwrap(),
            1,
            Duration::ZERO,
            None,
        );
        let fixture = Fixture::new(Client::default());
        let mut cx = fixture.context(&plan, Duration::ZERO);
        let mut gate = Gate::new(
            plan.select(Stage::Connection, &cx.subject(), cx.now, |_| true),
            None,
            cx.now,
        );
        let mut arrivals = arrivals
            .iter()
            .map(|(at, size)| (Duration::from_millis(*at), *size))
            .peekable();
        let (mut backlog, mut story) = (Backlog::default(), Vec::new());
        loop {
            while let Some((at, size)) = arrivals.next_if(|arrival| arrival.0 <= cx.now) {
                backlog.push(&vec![0; size], at);
            }
            let count = match gate.step(&cx) {
                Step::Do(fault) => {
                    break story.push(format!("{}@{}", fault.name(), cx.now.as_millis()));
                }
                Step::Open => gate.allowance(&backlog, true, &cx),
                Step::Held => 0,
            };
            backlog.consume(count);
            gate.passed(count, &cx);
            match earliest(gate.deadline(), arrivals.peek().map(|arrival| arrival.0)) {
                _ if count > 0 => story.push(format!("{count}@{}", cx.now.as_millis())),
                Some(next) => cx.now = next,
                None => break,
            }
        }
        story.join(" ")
    }

    #[test]
    fn triggers_fire_at_their_exact_point() {
        assert_eq!(
            play("{after: {bytes: 15}, fault: eof}", &[(0, 10), (5, 10)]),
            "10@0 5@5 eof@5"
        );
        assert_eq!(
            play("{after: {time: 1s}, fault: eof}", &[(900, 1)]),
            "1@900 eof@1000"
        );
        assert_eq!(
            play("{after: {idle: 4m}, fault: eof}", &[(200_000, 1)]),
            "1@200000 eof@440000"
        );
        assert_eq!(
            play(
                "{during: {from: 1s}, after: {bytes: 5}, fault: eof}",
                &[(0, 9), (1500, 9)]
            ),
            "9@0 5@1500 eof@1500"
        );
        assert_eq!(
            play(
                "{during: {for: 1s}, after: {time: 2s}, fault: eof}",
                &[(3000, 1)]
            ),
            "1@3000"
        );
    }

    #[test]
    fn latency_counts_from_arrival_and_so_caps_no_rate() {
        assert_eq!(
            play(
                "{fault: {latency: 100ms}}, {fault: {latency: 50ms}}",
                &[(0, 1), (10, 2)]
            ),
            "1@150 2@160"
        );
        assert_eq!(
            play(
                "{during: {for: 1s}, fault: {latency: 100ms}}",
                &[(0, 1), (2000, 2)]
            ),
            "1@100 2@2000"
        );
    }

    #[test]
    fn a_throttle_keeps_its_rate() {
        assert_eq!(
            play("{fault: {throttle: 200}}", &[(0, 35)]),
            "10@0 10@50 10@100 5@150"
        );
    }

    #[test]
    fn delays_add_up_and_the_first_ending_wins() {
        assert_eq!(
            play(
                "{fault: [{delay: 1s}, reset]}, {fault: eof}, {fault: {delay: 2s}}",
                &[(0, 1)]
            ),
            "reset@3000"
        );
        assert_eq!(
            play(
                "{after: {time: 2s}, fault: reset}, {after: {time: 1s}, fault: eof}",
                &[]
            ),
            "eof@1000"
        );
        assert_eq!(
            play("{fault: stall}, {after: {time: 1s}, fault: eof}", &[(0, 1)]),
            ""
        );
    }
}
