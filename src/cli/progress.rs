//! A bar with the time left on a terminal, and plain lines anywhere else.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::terminal::{has_colour, say};
use crate::base::text::printable;
use crate::search::Progress;

pub struct Bar(ProgressBar);

impl Bar {
    pub fn new() -> Self {
        let bar = if has_colour() {
            "{bar:30.cyan/blue}"
        } else {
            "{bar:30}"
        };
        let style = ProgressStyle::with_template(&format!(
            "{bar} {{pos}}/{{len}} runs, {{elapsed}} gone, about {{eta}} left"
        ));
        let bar = ProgressBar::new(1)
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
            .with_finish(ProgressFinish::AndClear);
        bar.enable_steady_tick(std::time::Duration::from_millis(500));
        Self(bar)
    }

    /// A line that is not a run's.
    pub fn note(&self, line: &str) {
        if self.0.is_hidden() {
            say(line)
        } else {
            self.0.println(line)
        }
    }
}

impl Progress for Bar {
    fn plan(&self, total: usize) {
        self.0.set_length(total as u64);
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
