//! A bar with the time left on a terminal, and plain lines anywhere else.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::terminal::{has_colour, say};
use crate::base::text::printable;
use crate::search::Progress;

/// The bar is drawn again this often, so that its clock moves during a long trial.
const REDRAW_INTERVAL: Duration = Duration::from_millis(500);

pub struct Bar(ProgressBar);

impl Bar {
    pub fn new() -> Self {
        let shape = if has_colour() {
            "{bar:30.cyan/blue}"
        } else {
            "{bar:30}"
        };
        let template =
            format!("{shape} {{pos}}/{{len}} runs, {{elapsed}} gone, about {{eta}} left");
        let style = ProgressStyle::with_template(&template).expect("the template is our own");
        let bar = ProgressBar::new(1)
            .with_style(style)
            .with_finish(ProgressFinish::AndClear);
        bar.enable_steady_tick(REDRAW_INTERVAL);
        Self(bar)
    }

    /// Clears the bar, so that a summary can follow.
    pub fn finish(&self) {
        self.0.finish_and_clear();
    }
}

impl Progress for Bar {
    fn plan(&self, total: usize) {
        self.0.set_length(total as u64);
    }

    fn note(&self, line: &str) {
        if self.0.is_hidden() {
            say(line);
        } else {
            self.0.println(line);
        }
    }

    fn step(&self, line: &str) {
        self.0.inc(1);
        let done = self.0.position();
        let total = self.0.length().unwrap_or(0).max(done);
        self.0.set_length(total);
        let line = printable(line);
        if self.0.is_hidden() {
            say(&format!("[{done}/{total}] {line}"));
        } else {
            self.0.println(line);
        }
    }
}
