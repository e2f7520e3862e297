//! A bar with the time left on a terminal, and plain lines anywhere else.

use std::cell::Cell;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::terminal::{has_colour, say};
use crate::base::text::{self, count, printable};
use crate::search::Progress;

/// The bar is drawn again this often, so that its clock moves during a long trial.
const REDRAW_INTERVAL: Duration = Duration::from_millis(500);
/// With no terminal, a line is written this often.
const LINE_INTERVAL: Duration = Duration::from_secs(15);
/// Fewer results than this say too little about the pace to estimate from.
const FEWEST_FOR_AN_ESTIMATE: u64 = 5;

pub struct Bar {
    bar: ProgressBar,
    counts: Unit,
    findings: Cell<usize>,
    /// When the plan was known. The runs before that say nothing about the pace.
    planned: Cell<Instant>,
    last_line: Cell<Instant>,
}

#[derive(Clone, Copy, PartialEq)]
enum Unit {
    /// Those of `shrink`, which are few, and each worth a line.
    Runs,
    Trials,
}

impl Bar {
    pub fn of_runs() -> Self {
        Self::new(Unit::Runs)
    }

    pub fn of_trials() -> Self {
        Self::new(Unit::Trials)
    }

    /// Clears the bar, so that a summary can follow.
    pub fn finish(&self) {
        self.bar.finish_and_clear();
    }

    fn new(counts: Unit) -> Self {
        let template = if has_colour() {
            "{bar:30.cyan/blue} {elapsed} gone{msg}"
        } else {
            "{bar:30} {elapsed} gone{msg}"
        };
        let style = ProgressStyle::with_template(template).expect("the template is our own");
        let bar = ProgressBar::new(1)
            .with_style(style)
            .with_finish(ProgressFinish::AndClear);
        bar.enable_steady_tick(REDRAW_INTERVAL);
        Self {
            bar,
            counts,
            findings: Cell::new(0),
            planned: Cell::new(Instant::now()),
            last_line: Cell::new(Instant::now()),
        }
    }

    fn status(&self, budget: Option<Duration>) -> String {
        let done = self.bar.position();
        let total = self.bar.length().unwrap_or(done);
        let mut status = match self.counts {
            Unit::Runs => format!("{done}/{total} runs"),
            Unit::Trials => format!(
                "{done}/{total} trials, {}",
                count(self.findings.get(), "finding")
            ),
        };
        let estimate = time_left(self.planned.get().elapsed(), done, total);
        let whole_seconds = |time: Duration| text::duration(Duration::from_secs(time.as_secs()));
        match (estimate, budget) {
            (Some(estimate), None) => {
                status += &format!(", about {} left", whole_seconds(estimate))
            }
            (Some(estimate), Some(budget)) if estimate < budget => {
                status += &format!(", about {} left", whole_seconds(estimate));
            }
            (_, Some(budget)) => {
                status += &format!(", {} of the budget left", whole_seconds(budget))
            }
            (None, None) => status += ", too soon to say how long is left",
        }
        status
    }
}

impl Progress for Bar {
    fn plan(&self, total: usize) {
        if self.bar.position() == 0 {
            self.planned.set(Instant::now());
        }
        self.bar.set_length(total as u64);
    }

    fn note(&self, line: &str) {
        self.bar.suspend(|| say(&printable(line)));
    }

    fn step(&self, line: &str) {
        self.bar.inc(1);
        let done = self.bar.position();
        let total = self.bar.length().unwrap_or(0).max(done);
        self.bar.set_length(total);
        if self.counts == Unit::Runs {
            self.note(&format!("[{done}/{total}] {line}"));
            self.tick(None);
        } else {
            tracing::debug!("{}", printable(line));
        }
    }

    fn found(&self, text: &str) {
        self.findings.set(self.findings.get() + 1);
        self.bar.suspend(|| say(text));
    }

    fn tick(&self, budget: Option<Duration>) {
        let status = self.status(budget);
        if !self.bar.is_hidden() {
            self.bar.set_message(format!(", {status}"));
            self.bar.tick();
        } else if self.counts == Unit::Trials && self.last_line.get().elapsed() >= LINE_INTERVAL {
            self.last_line.set(Instant::now());
            say(&status);
        }
    }
}

/// The whole search's pace is used, since results come in bursts and a finding holds up the rest.
fn time_left(elapsed: Duration, done: u64, total: u64) -> Option<Duration> {
    if done < FEWEST_FOR_AN_ESTIMATE {
        return None;
    }
    Some(elapsed.mul_f64(total.saturating_sub(done) as f64 / done as f64))
}
