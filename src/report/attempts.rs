//! Finds the attempts that followed a failure, in time that grows with the journal and not its square.

/// One request or connection among those that are tries at the same thing.
#[derive(Clone, Copy)]
pub struct Attempt {
    pub id: u64,
    pub started: f64,
    pub ended: f64,
    /// When it got an answer that ends the retrying, if it did.
    pub settled: Option<f64>,
    /// Whether that answer was a no.
    pub rejected: bool,
}

pub struct Series {
    attempts: Vec<Attempt>,
    /// From each attempt: where its run ends, the most attempts in any second of the run, and the next success.
    runs: Vec<(usize, usize, Option<f64>)>,
}

/// Attempts up to and including the first that settled.
#[derive(Default)]
pub struct Run<'a> {
    pub attempts: &'a [Attempt],
    pub peak_rate: usize,
    /// When one first succeeded, in this run or after it.
    pub succeeded: Option<f64>,
}

impl Series {
    pub fn new(mut attempts: Vec<Attempt>) -> Self {
        attempts.sort_by(|a, b| a.started.total_cmp(&b.started));
        let mut runs = vec![(0, 0, None); attempts.len()];
        let (mut end, mut peak, mut succeeded) = (attempts.len(), 0, None);
        for (index, attempt) in attempts.iter().enumerate().rev() {
            if attempt.settled.is_some() {
                (end, peak) = (index + 1, 0);
            }
            peak = peak.max(
                attempts[index..end].partition_point(|later| later.started < attempt.started + 1.0),
            );
            succeeded = attempt.settled.filter(|_| !attempt.rejected).or(succeeded);
            runs[index] = (end, peak, succeeded);
        }
        Self { attempts, runs }
    }

    /// The run that begins at or after `time`, other than with the attempt `except`.
    pub fn after(&self, time: f64, except: Option<u64>) -> Run<'_> {
        let mut first = self
            .attempts
            .partition_point(|attempt| attempt.started < time);
        let mut simultaneous = self.attempts[first..]
            .iter()
            .take_while(|attempt| attempt.started == time);
        first += simultaneous
            .position(|attempt| Some(attempt.id) == except)
            .map_or(0, |own| own + 1);
        self.runs
            .get(first)
            .map_or(Run::default(), |&(end, peak_rate, succeeded)| Run {
                attempts: &self.attempts[first..end],
                peak_rate,
                succeeded,
            })
    }
}

impl Run<'_> {
    /// The attempt that settled, and when.
    pub fn settled(&self) -> Option<(&Attempt, f64)> {
        self.attempts
            .last()
            .and_then(|last| Some((last, last.settled?)))
    }
}
