//! Finds the attempts that followed each failure, in time that grows with the journal and not its
//! square, and in memory that grows with the failures and not the traffic.

use crate::journal::Text;

/// One request, connection or event among those that are tries at the same thing.
#[derive(Clone, Default)]
pub struct Attempt {
    pub id: u64,
    pub started: f64,
    pub ended: f64,
    /// When it got an answer that ends the retrying, if it did.
    pub settled: Option<f64>,
    /// Whether that answer was a no.
    pub rejected: bool,
    pub status: Option<u16>,
    /// Whether it was a watch that carried on from a resource version.
    pub resumed: bool,
    /// The name of the object that it made.
    pub created: Option<Text>,
}

/// Is offered every attempt, in any order, and keeps the few that can matter.
///
/// The times of the failures cut the series into periods. After a period's first success nothing
/// more in it can be a retry, so all the rest is dropped.
#[derive(Default)]
pub struct Collector {
    /// In order of time.
    periods: Vec<Period>,
    /// When the two earliest settled attempts started, in any period or before the first.
    earliest: Vec<f64>,
}

/// The attempts that started after one failure and no later than the next.
#[derive(Default)]
struct Period {
    failure: f64,
    /// Those that started before the first rejection or success.
    unsettled: Vec<Attempt>,
    first_rejection: Option<Attempt>,
    first_success: Option<Attempt>,
}

/// What a [`Collector`] kept, ready for questions.
pub struct Series {
    /// In order of starting.
    attempts: Vec<Attempt>,
    /// For each attempt, what is ahead of it.
    outlooks: Vec<Outlook>,
    earliest: Vec<f64>,
}

#[derive(Clone, Copy, Default)]
struct Outlook {
    /// The index just past the first attempt that settled.
    end: usize,
    peak_rate: usize,
    succeeded: Option<f64>,
}

/// The attempts after a failure, up to and including the first that settled.
#[derive(Clone, Copy, Default)]
pub struct Retries<'a> {
    pub attempts: &'a [Attempt],
    /// The most of them that started in any one second.
    pub peak_rate: usize,
    /// When an attempt first succeeded, among these or after them.
    pub succeeded: Option<f64>,
}

impl Collector {
    /// Asks for the attempts that start after `failure`. All such calls come before any `offer`.
    pub fn want_after(&mut self, failure: f64) {
        // Failures come nearly in order, so this is nearly always a push.
        let index = self
            .periods
            .partition_point(|period| period.failure < failure);
        let period = Period {
            failure,
            ..Period::default()
        };
        if self.periods.is_empty() {
            // Most series have one failure, and a Vec would start with room for four.
            self.periods.reserve_exact(1);
        }
        self.periods.insert(index, period);
    }

    pub fn offer(&mut self, attempt: &Attempt) {
        if attempt.settled.is_some() {
            let index = self
                .earliest
                .partition_point(|time| *time <= attempt.started);
            self.earliest.insert(index, attempt.started);
            self.earliest.truncate(2);
        }
        let earlier_failures = self
            .periods
            .partition_point(|period| period.failure < attempt.started);
        if let Some(index) = earlier_failures.checked_sub(1) {
            self.periods[index].offer(attempt);
        }
    }

    pub fn finish(self) -> Series {
        let mut attempts = Vec::new();
        for period in self.periods {
            attempts.extend(period.unsettled);
            attempts.extend(period.first_rejection);
            attempts.extend(period.first_success);
        }
        attempts.sort_by(|a, b| a.started.total_cmp(&b.started).then(a.id.cmp(&b.id)));
        Series {
            outlooks: outlooks(&attempts),
            attempts,
            earliest: self.earliest,
        }
    }
}

impl Period {
    fn offer(&mut self, attempt: &Attempt) {
        let follows =
            |kept: &Option<Attempt>| kept.as_ref().is_some_and(|kept| kept.precedes(attempt));
        if follows(&self.first_success) {
            return;
        }
        let is_success = attempt.settled.is_some() && !attempt.rejected;
        if !is_success && follows(&self.first_rejection) {
            return;
        }
        if attempt.settled.is_none() {
            self.unsettled.push(attempt.clone());
            return;
        }
        self.unsettled
            .retain(|unsettled| unsettled.precedes(attempt));
        if is_success {
            self.first_success = Some(attempt.clone());
        } else {
            self.first_rejection = Some(attempt.clone());
        }
    }
}

impl Attempt {
    fn precedes(&self, other: &Self) -> bool {
        (self.started, self.id) <= (other.started, other.id)
    }
}

/// Works from the last attempt to the first, so that each outlook builds on the next.
fn outlooks(attempts: &[Attempt]) -> Vec<Outlook> {
    let mut outlooks = vec![Outlook::default(); attempts.len()];
    let mut ahead = Outlook {
        end: attempts.len(),
        ..Outlook::default()
    };
    for (index, attempt) in attempts.iter().enumerate().rev() {
        if let Some(settled) = attempt.settled {
            ahead.end = index + 1;
            ahead.peak_rate = 0;
            if !attempt.rejected {
                ahead.succeeded = Some(settled);
            }
        }
        let within_a_second = attempts[index..ahead.end]
            .partition_point(|later| later.started < attempt.started + 1.0);
        ahead.peak_rate = ahead.peak_rate.max(within_a_second);
        outlooks[index] = ahead;
    }
    outlooks
}

impl Series {
    /// `failure` must be a time that was given to [`Collector::want_after`].
    pub fn after(&self, failure: f64) -> Retries<'_> {
        let first = self
            .attempts
            .partition_point(|attempt| attempt.started <= failure);
        let Some(outlook) = self.outlooks.get(first) else {
            return Retries::default();
        };
        Retries {
            attempts: &self.attempts[first..outlook.end],
            peak_rate: outlook.peak_rate,
            succeeded: outlook.succeeded,
        }
    }

    pub fn ever_settled(&self) -> bool {
        !self.earliest.is_empty()
    }

    /// Whether two or more attempts that settled had started by `time`.
    pub fn settled_twice_by(&self, time: f64) -> bool {
        self.earliest.get(1).is_some_and(|second| *second <= time)
    }
}

/// An attempt that got an answer which ends the retrying.
#[derive(Clone, Copy)]
pub struct Settled<'a> {
    pub attempt: &'a Attempt,
    pub at: f64,
}

impl<'a> Retries<'a> {
    pub fn settled(&self) -> Option<Settled<'a>> {
        let attempt = self.attempts.last()?;
        Some(Settled {
            attempt,
            at: attempt.settled?,
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    /// Whole seconds, so that attempts and failures often coincide.
    fn time() -> impl Strategy<Value = f64> {
        (0..12u8).prop_map(f64::from)
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn what_is_dropped_changes_no_answer(
            failures in prop::collection::vec(time(), 1..5),
            shapes in prop::collection::vec((time(), any::<bool>(), any::<bool>()), 0..30),
        ) {
            let mut collector = Collector::default();
            for failure in &failures {
                collector.want_after(*failure);
            }
            let mut all = Vec::new();
            for (id, (started, settles, rejected)) in (0..).zip(shapes) {
                let settled = settles.then_some(started + 0.5);
                let attempt = Attempt { id, started, settled, rejected, ..Attempt::default() };
                collector.offer(&attempt);
                all.push(attempt);
            }
            all.sort_by(|a, b| a.started.total_cmp(&b.started));
            let series = collector.finish();

            for failure in failures {
                let later: Vec<_> = all.iter().filter(|attempt| attempt.started > failure).collect();
                let settling = later.iter().position(|attempt| attempt.settled.is_some());
                let length = settling.map_or(later.len(), |index| index + 1);
                let expected: Vec<_> = later[..length].iter().map(|attempt| attempt.id).collect();
                let success = later.iter().filter(|attempt| !attempt.rejected).find_map(|attempt| attempt.settled);

                let retries = series.after(failure);
                let ids: Vec<_> = retries.attempts.iter().map(|attempt| attempt.id).collect();
                prop_assert_eq!(ids, expected);
                prop_assert_eq!(retries.succeeded, success);
            }
        }
    }

    #[test]
    fn traffic_after_a_success_is_not_kept() {
        let mut collector = Collector::default();
        collector.want_after(0.0);
        for id in 1..1000u16 {
            let started = f64::from(id);
            let settled = (id % 2 == 0).then_some(started);
            collector.offer(&Attempt {
                id: id.into(),
                started,
                settled,
                ..Attempt::default()
            });
        }
        assert_eq!(collector.finish().attempts.len(), 2);
    }
}
