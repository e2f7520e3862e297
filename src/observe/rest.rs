//! Decides when a step is over. It reads the [`Pulse`], and no clock.

use std::time::Duration;

use super::progress::{Progress, WaitingFor};
use super::pulse::Pulse;
use super::spec::ObserveSpec;
use crate::oracle::{Pace, StepEnd};

/// How long a state that equals the reference must last. A controller that has more to do shows that
/// sooner, by computing or by sending a request.
const BRIEF: Duration = Duration::from_millis(150);

/// How many settle times an object that says that it is not ready is waited for.
const UNFINISHED_FACTOR: u32 = 5;

/// The shortest time for which writes must go on before they are said never to stop.
const RESTLESS_AFTER: Duration = Duration::from_secs(10);

/// On a loaded machine a few writes can take any time, so it takes a number of them to be restless:
/// this many in all, or this many in a row that change nothing.
const RESTLESS_WRITES: usize = 200;
const RESTLESS_IDLE_WRITES: usize = 10;

/// Faults that keep firing put off the end of patience. A step ends anyway after this much more.
const OVERTIME: Duration = Duration::from_secs(120);

/// The waits of one run.
#[derive(Clone, Copy)]
pub struct Waits {
    pub settle_time: Duration,
    pub patience: Duration,
}

/// What the objects themselves say about work that is left.
#[derive(Clone, Copy, Default)]
pub struct Leftovers {
    pub unfinished: bool,
    pub terminating: bool,
    /// The controller has not reacted to this step at all.
    pub unanswered: bool,
    /// The writes never stopped in an earlier step, so they are not likely to in this one.
    pub was_restless: bool,
}

impl Waits {
    pub fn of_controller(spec: &ObserveSpec) -> Self {
        Self {
            settle_time: spec.settle_time,
            patience: spec.patience,
        }
    }

    /// A command that has ended makes no pauses. Only the cluster's own controllers are left.
    pub fn of_one_shot(spec: &ObserveSpec) -> Self {
        Self {
            settle_time: spec.settle_time / 2,
            patience: spec.patience,
        }
    }

    /// For a step with nothing to compare with, where only a long enough silence shows the end.
    pub fn alone(self, pulse: &Pulse, leftovers: Leftovers) -> Progress {
        let longest = self.longest_pause();
        // A controller that works on a timer may have a slower one still, as for its next phase.
        let most = longest.max(self.patience / 2);
        let usual = (pulse.longest_pause * 2).clamp(self.settle_time, most);
        let (window, extension) = if leftovers.unfinished {
            (usual.max(longest), WaitingFor::Readiness)
        } else if leftovers.unanswered {
            (usual.max(self.settle_time * 2), WaitingFor::Reaction)
        } else {
            (usual, WaitingFor::Quiet)
        };
        if leftovers.terminating && pulse.recovery < self.patience {
            return waiting(pulse, WaitingFor::Deletion);
        }
        if pulse.is_quiet_for(window) {
            return Progress::Over(StepEnd::Quiet);
        }

        let mut unchanged_limit = longest.max(usual).max(RESTLESS_AFTER);
        let mut limit = self.patience.max(unchanged_limit);
        if leftovers.was_restless {
            limit = unchanged_limit;
            unchanged_limit = window;
        }
        let is_unchanged = pulse.since_change.min(pulse.recovery) >= unchanged_limit;
        if (is_unchanged || pulse.recovery >= limit)
            && let Some(end) = self.at_limit(pulse)
        {
            return Progress::Over(end);
        }
        if pulse.is_quiet_for(usual) {
            return waiting(pulse, extension);
        }
        Progress::Waiting(pulse.obstacle)
    }

    /// For a pause within a step. Writes that never stop are not waited out, since nothing is to heal.
    pub fn lull(self, pulse: &Pulse) -> Progress {
        if pulse.since_action >= RESTLESS_AFTER && self.is_restless(pulse) {
            return Progress::Over(StepEnd::Restless);
        }
        self.alone(pulse, Leftovers::default())
    }

    /// What would keep the step from being over, even if its state equalled the reference.
    pub fn unrest(self, pulse: &Pulse, pace: Pace) -> Option<WaitingFor> {
        let is_unanswered = pace.wrote && !pulse.command_wrote;
        let is_at_rest = if pace.restless {
            pulse.recovery >= self.settle_time
        } else if !pulse.was_disturbed && !is_unanswered {
            pulse.is_quiet_for(BRIEF.min(self.settle_time))
        } else if pulse.recovery > self.settle_time * 2 {
            // Writes that the reference runs could just tell apart must not make a trial restless.
            pulse.is_quiet_for(self.settle_time / 2)
        } else {
            // The harm of a fault can come after the state has looked right, as a retry's duplicate does.
            pulse.is_quiet_for(self.settle_time)
        };
        if is_at_rest {
            return None;
        }
        Some(pulse.obstacle)
    }

    /// Whether the controller has been silent for well over the longest pause that it is known to make.
    pub fn is_past_pause(self, pulse: &Pulse, longest_known: Duration) -> bool {
        let silence = longest_known.min(self.settle_time) * 2;
        // A controller that polls never is, so it is enough that its reads have led to nothing.
        pulse.silence >= silence || pulse.is_quiet_for(silence.max(self.settle_time))
    }

    /// For a step that is not done: how it ends, if it is time to stop waiting for it to heal.
    pub fn give_up(self, pulse: &Pulse, pace: Pace) -> Option<StepEnd> {
        let allowed = pace.busy_for + self.patience;
        if pulse.recovery >= allowed && pulse.is_quiet_for(self.settle_time) {
            return Some(StepEnd::Differs);
        }
        let limit = allowed.max(pace.busy_for + RESTLESS_AFTER) + self.settle_time;
        if pulse.recovery >= limit && self.is_restless(pulse) {
            return Some(StepEnd::Restless);
        }
        None
    }

    /// Whether the controller has done all that it will do while a watch of its is held.
    pub fn may_release(self, pulse: &Pulse) -> bool {
        // With a stale cache it may retry for ever.
        pulse.is_quiet_for(self.settle_time)
            || self.is_restless(pulse)
            || pulse.since_action >= self.patience + OVERTIME
    }

    pub fn is_in_overtime(self, pulse: &Pulse) -> bool {
        pulse.since_action >= self.patience * 2 + self.longest_pause() + OVERTIME
    }

    /// How a step ends that is still waiting for `what` in overtime.
    pub fn cut_short(self, pulse: &Pulse, what: WaitingFor) -> StepEnd {
        let is_stalled = !matches!(pulse.obstacle, WaitingFor::Quiet | WaitingFor::Work);
        let is_still_faulted = pulse.was_disturbed && pulse.recovery < self.patience;
        if pulse.unbroken >= self.settle_time * 2 && pulse.recovery >= self.patience {
            return StepEnd::Restless;
        }
        let cause = if is_stalled {
            pulse.obstacle
        } else if is_still_faulted {
            WaitingFor::Faults
        } else {
            what
        };
        StepEnd::NeverSettled(cause.to_string())
    }

    fn longest_pause(self) -> Duration {
        self.settle_time * UNFINISHED_FACTOR
    }

    fn is_restless(self, pulse: &Pulse) -> bool {
        let are_many =
            pulse.stream_writes >= RESTLESS_WRITES || pulse.idle_writes >= RESTLESS_IDLE_WRITES;
        pulse.unbroken >= self.settle_time * 2 && are_many
    }

    /// Time is up, but a controller that is merely late or slow may finish what it is doing.
    fn at_limit(self, pulse: &Pulse) -> Option<StepEnd> {
        if self.is_restless(pulse) {
            return Some(StepEnd::Restless);
        }
        if pulse.is_quiet_for(self.settle_time) {
            return Some(StepEnd::Quiet);
        }
        None
    }
}

/// Waits for `what`, unless something more pressing is going on.
fn waiting(pulse: &Pulse, what: WaitingFor) -> Progress {
    match pulse.obstacle {
        WaitingFor::Quiet => Progress::Waiting(what),
        obstacle => Progress::Waiting(obstacle),
    }
}

#[cfg(test)]
mod tests {
    use super::super::pulse::{TICK, Tick};
    use super::*;
    use crate::oracle::{ObjectId, StateChange};

    const WAITS: Waits = Waits {
        settle_time: Duration::from_secs(2),
        patience: Duration::from_secs(75),
    };

    /// Plays a step in which `happens` says what each millisecond's tick sees. Returns the second in
    /// which `judge` ends it, and how.
    fn play(happens: impl Fn(u128) -> Tick, judge: impl Fn(&Pulse) -> Progress) -> (u64, StepEnd) {
        let mut pulse = Pulse::new(WAITS.settle_time);
        loop {
            let tick = happens(pulse.since_start.as_millis());
            pulse.advance(Tick {
                elapsed: TICK,
                ..tick
            });
            if let Progress::Over(end) = judge(&pulse) {
                return (pulse.since_start.as_secs(), end);
            }
        }
    }

    fn change_if(happens: bool) -> Tick {
        Tick {
            wrote: happens,
            effects: Vec::from_iter(happens.then(|| StateChange::Changed(ObjectId::default()))),
            ..Tick::default()
        }
    }

    fn alone(pulse: &Pulse) -> Progress {
        WAITS.alone(pulse, Leftovers::default())
    }

    fn equal(pulse: &Pulse) -> Progress {
        if WAITS.unrest(pulse, Pace::default()).is_none() {
            return Progress::Over(StepEnd::Matched);
        }
        differing(WAITS, pulse)
    }

    fn differing(waits: Waits, pulse: &Pulse) -> Progress {
        match waits.give_up(pulse, Pace::default()) {
            Some(end) => Progress::Over(end),
            None => Progress::Waiting(WaitingFor::Healing),
        }
    }

    #[test]
    fn a_reference_run_learns_a_slow_controllers_pace() {
        let slower_and_slower = |now| change_if([0, 1500, 4000].contains(&now));
        assert_eq!(play(slower_and_slower, alone), (9, StepEnd::Quiet));

        let unfinished = Leftovers {
            unfinished: true,
            ..Leftovers::default()
        };
        let on_timers = |now| change_if([0, 9000, 24_000].contains(&now));
        let end = play(on_timers, |pulse| WAITS.alone(pulse, unfinished));
        assert_eq!(end, (54, StepEnd::Quiet));
    }

    #[test]
    fn time_spent_computing_or_waiting_for_a_lease_is_not_quiet() {
        let computing = |now| Tick {
            is_working: now < 7000,
            ..Tick::default()
        };
        assert_eq!(play(computing, alone), (9, StepEnd::Quiet));
        let waiting = |now| Tick {
            pending: (now < 40_000).then_some(WaitingFor::Lease),
            ..Tick::default()
        };
        assert_eq!(play(waiting, alone), (42, StepEnd::Quiet));
        let spinning = |_| Tick {
            is_working: true,
            ..Tick::default()
        };
        assert_eq!(play(spinning, alone), (12, StepEnd::Quiet));
    }

    #[test]
    fn a_reference_run_ends_whatever_the_controller_does() {
        assert_eq!(play(|_| change_if(true), alone), (75, StepEnd::Restless));
        let heartbeat = |now| Tick {
            wrote: now % 1000 == 0,
            ..Tick::default()
        };
        assert_eq!(play(heartbeat, alone), (10, StepEnd::Restless));
        let terminating = Leftovers {
            terminating: true,
            ..Leftovers::default()
        };
        assert_eq!(
            play(|_| Tick::default(), |pulse| WAITS.alone(pulse, terminating)),
            (75, StepEnd::Quiet)
        );
    }

    #[test]
    fn only_a_difference_waits_out_patience() {
        assert_eq!(
            play(|now| change_if(now == 0), equal),
            (0, StepEnd::Matched)
        );
        let faulted = |now| Tick {
            fired: now == 0,
            ..Tick::default()
        };
        assert_eq!(play(faulted, equal), (2, StepEnd::Matched));
        let wrong = |pulse: &Pulse| differing(WAITS, pulse);
        assert_eq!(play(faulted, wrong), (75, StepEnd::Differs));
        assert_eq!(play(|_| change_if(true), equal), (77, StepEnd::Restless));
    }

    #[test]
    fn a_starved_controller_is_not_restless_however_short_the_patience() {
        let impatient = Waits {
            patience: Duration::from_secs(1),
            ..WAITS
        };
        let starved = |now| Tick {
            is_working: now < 40_000,
            ..change_if(now <= 40_000 && now % 4000 == 0)
        };
        let after_restless = Leftovers {
            was_restless: true,
            ..Leftovers::default()
        };
        assert_eq!(
            play(starved, |pulse| impatient.alone(pulse, after_restless)),
            (42, StepEnd::Quiet)
        );
        assert_eq!(
            play(starved, |pulse| differing(impatient, pulse)),
            (42, StepEnd::Differs)
        );
    }

    #[test]
    fn a_pause_before_more_work_is_remembered_and_a_timer_is_not() {
        let longest_silence = |reads_at: [u128; 2]| {
            let mut pulse = Pulse::new(WAITS.settle_time);
            while pulse.since_start < Duration::from_secs(40) {
                pulse.advance(Tick {
                    elapsed: TICK,
                    read: reads_at.contains(&(pulse.since_start + TICK).as_millis()),
                    ..Tick::default()
                });
            }
            pulse.longest_silence.as_millis()
        };
        assert_eq!(longest_silence([100, 1600]), 1500);
        assert_eq!(longest_silence([100, 30_100]), 100);
    }

    #[test]
    fn a_retry_as_patience_runs_out_is_not_restlessness() {
        let late = |now| change_if([74_000, 75_500, 77_000].contains(&now));
        assert_eq!(
            play(late, |pulse| differing(WAITS, pulse)),
            (79, StepEnd::Differs)
        );
    }
}
