//! Decides when a step is over. It reads the [`Pulse`], and no clock.

use std::time::Duration;

use super::pulse::Pulse;
use super::spec::ObserveSpec;
use crate::oracle::Pace;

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

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rest {
    NotYet,
    Quiet,
    Restless,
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
    pub fn alone(self, pulse: &Pulse, leftovers: Leftovers) -> Rest {
        let longest = self.settle_time * UNFINISHED_FACTOR;
        let mut window = (pulse.longest_pause * 2).clamp(self.settle_time, longest);
        if leftovers.unanswered {
            window = window.max(self.settle_time * 2);
        }
        if leftovers.unfinished {
            window = longest;
        }
        let awaits_deletion = leftovers.terminating && pulse.recovery < self.patience;
        if awaits_deletion && !self.is_in_overtime(pulse) {
            return Rest::NotYet;
        }
        if pulse.is_quiet_for(window) {
            return Rest::Quiet;
        }

        let mut unchanged_limit = longest.max(RESTLESS_AFTER);
        let mut limit = self.patience.max(unchanged_limit);
        if leftovers.was_restless {
            limit = unchanged_limit;
            unchanged_limit = window;
        }
        let is_unchanged = pulse.since_change.min(pulse.recovery) >= unchanged_limit;
        if !is_unchanged && pulse.recovery < limit && !self.is_in_overtime(pulse) {
            return Rest::NotYet;
        }
        self.at_limit(pulse)
    }

    /// Whether the step is over, should its state turn out to equal the reference.
    pub fn may_be_done(self, pulse: &Pulse, pace: Pace) -> bool {
        if pace.restless {
            return pulse.recovery >= self.settle_time;
        }
        // The harm of a fault can come after the state has looked right, as a retry's duplicate does.
        let is_unanswered = pace.wrote && !pulse.command_wrote;
        if !pulse.was_disturbed && !is_unanswered {
            return pulse.is_quiet_for(BRIEF.min(self.settle_time));
        }
        // Writes that the reference runs could just tell apart must not make a trial restless.
        if pulse.recovery > self.settle_time * 2 {
            return pulse.is_quiet_for(self.settle_time / 2);
        }
        pulse.is_quiet_for(self.settle_time)
    }

    /// For a step that is not done: whether to stop waiting for it to heal.
    pub fn give_up(self, pulse: &Pulse, pace: Pace) -> Rest {
        let allowed = pace.busy_for + self.patience;
        if pulse.recovery >= allowed && pulse.is_quiet_for(self.settle_time) {
            return Rest::Quiet;
        }
        let limit = allowed.max(pace.busy_for + RESTLESS_AFTER) + self.settle_time;
        if pulse.recovery < limit && !self.is_in_overtime(pulse) {
            return Rest::NotYet;
        }
        self.at_limit(pulse)
    }

    /// Whether the controller has done all that it will do while a watch of its is held.
    pub fn may_release(self, pulse: &Pulse) -> bool {
        // With a stale cache it may retry for ever.
        pulse.is_quiet_for(self.settle_time)
            || self.is_restless(pulse)
            || self.is_in_overtime(pulse)
    }

    pub fn is_in_overtime(self, pulse: &Pulse) -> bool {
        pulse.since_start >= self.patience * 2 + self.settle_time * UNFINISHED_FACTOR + OVERTIME
    }

    fn is_restless(self, pulse: &Pulse) -> bool {
        let are_many =
            pulse.stream_writes >= RESTLESS_WRITES || pulse.idle_writes >= RESTLESS_IDLE_WRITES;
        pulse.unbroken >= self.settle_time * 2 && (are_many || self.is_in_overtime(pulse))
    }

    /// Time is up, but a controller that is merely late or slow may finish what it is doing.
    fn at_limit(self, pulse: &Pulse) -> Rest {
        if self.is_restless(pulse) {
            return Rest::Restless;
        }
        if pulse.is_quiet_for(self.settle_time) || self.is_in_overtime(pulse) {
            return Rest::Quiet;
        }
        Rest::NotYet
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
    fn play(happens: impl Fn(u128) -> Tick, judge: impl Fn(&Pulse) -> Rest) -> (u64, Rest) {
        let mut pulse = Pulse::new(WAITS.settle_time);
        loop {
            let tick = happens(pulse.since_start.as_millis());
            pulse.advance(Tick {
                elapsed: TICK,
                ..tick
            });
            let rest = judge(&pulse);
            if rest != Rest::NotYet {
                return (pulse.since_start.as_secs(), rest);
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

    fn alone(pulse: &Pulse) -> Rest {
        WAITS.alone(pulse, Leftovers::default())
    }

    fn equal(pulse: &Pulse) -> Rest {
        if WAITS.may_be_done(pulse, Pace::default()) {
            return Rest::Quiet;
        }
        WAITS.give_up(pulse, Pace::default())
    }

    #[test]
    fn a_reference_run_learns_a_slow_controllers_pace() {
        let slower_and_slower = |now| change_if([0, 1500, 4000].contains(&now));
        assert_eq!(play(slower_and_slower, alone), (9, Rest::Quiet));
    }

    #[test]
    fn time_spent_computing_or_waiting_for_a_lease_is_not_quiet() {
        let computing = |now| Tick {
            is_working: now < 7000,
            ..Tick::default()
        };
        assert_eq!(play(computing, alone), (9, Rest::Quiet));
        let waiting = |now| Tick {
            is_pending: now < 40_000,
            ..Tick::default()
        };
        assert_eq!(play(waiting, alone), (42, Rest::Quiet));
        let spinning = |_| Tick {
            is_working: true,
            ..Tick::default()
        };
        assert_eq!(play(spinning, alone), (12, Rest::Quiet));
    }

    #[test]
    fn a_reference_run_ends_whatever_the_controller_does() {
        assert_eq!(play(|_| change_if(true), alone), (75, Rest::Restless));
        let heartbeat = |now| Tick {
            wrote: now % 1000 == 0,
            ..Tick::default()
        };
        assert_eq!(play(heartbeat, alone), (10, Rest::Restless));
        let terminating = Leftovers {
            terminating: true,
            ..Leftovers::default()
        };
        assert_eq!(
            play(|_| Tick::default(), |pulse| WAITS.alone(pulse, terminating)),
            (75, Rest::Quiet)
        );
        let never_up = |_| Tick {
            is_pending: true,
            ..Tick::default()
        };
        assert_eq!(play(never_up, alone).1, Rest::Quiet);
    }

    #[test]
    fn only_a_difference_waits_out_patience() {
        assert_eq!(play(|now| change_if(now == 0), equal), (0, Rest::Quiet));
        let faulted = |now| Tick {
            disturbed: now == 0,
            ..Tick::default()
        };
        assert_eq!(play(faulted, equal), (2, Rest::Quiet));
        let differing = |pulse: &Pulse| WAITS.give_up(pulse, Pace::default());
        assert_eq!(play(faulted, differing), (75, Rest::Quiet));
        assert_eq!(play(|_| change_if(true), equal), (77, Rest::Restless));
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
            (42, Rest::Quiet)
        );
        assert_eq!(
            play(starved, |pulse| impatient.give_up(pulse, Pace::default())),
            (42, Rest::Quiet)
        );
    }

    #[test]
    fn a_retry_as_patience_runs_out_is_not_restlessness() {
        let late = |now| change_if([74_000, 75_500, 77_000].contains(&now));
        assert_eq!(
            play(late, |pulse| WAITS.give_up(pulse, Pace::default())),
            (79, Rest::Quiet)
        );
    }
}
