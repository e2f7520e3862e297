//! When each line of a run's output was printed, so that it can be read beside the journal.

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

/// How often a log is looked at. A line's time is late by no more than this, unless the machine is busy.
pub const INTERVAL: Duration = Duration::from_millis(40);

/// By each of these times on the journal's clock, so many whole lines had been printed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct LineTimes(Vec<(f64, usize)>);

/// Counts the lines of a log as it grows.
pub struct LogWatcher {
    path: PathBuf,
    file: Option<File>,
    counts: Vec<(SystemTime, usize)>,
}

impl LineTimes {
    /// There are none if `output` has since been cut, or has lost a Secret of several lines.
    pub fn of_each_line(&self, output: &str) -> Vec<f64> {
        let total = output.matches('\n').count();
        if self.0.last().is_none_or(|(_, lines)| *lines != total) {
            return Vec::new();
        }
        let mut times = Vec::new();
        for (time, lines) in &self.0 {
            times.resize(total.min(*lines), *time);
        }
        times
    }

    /// The part of `output` that is known to have been printed by `time`, or all if the times are not known.
    pub fn printed_by<'a>(&self, output: &'a str, time: f64) -> &'a str {
        let times = self.of_each_line(output);
        if times.is_empty() {
            return output;
        }
        let lines = times.iter().take_while(|printed| **printed <= time).count();
        let length = output.split_inclusive('\n').take(lines).map(str::len).sum();
        &output[..length]
    }
}

impl LogWatcher {
    pub fn new(path: PathBuf) -> Self {
        Self {
            path,
            file: None,
            counts: Vec::new(),
        }
    }

    /// A log that cannot be read only goes without times.
    pub fn look(&mut self) {
        if self.file.is_none() {
            self.file = File::open(&self.path).ok();
        }
        let mut added = Vec::new();
        if let Some(file) = &mut self.file {
            _ = file.read_to_end(&mut added);
        }
        let lines = added.iter().filter(|byte| **byte == b'\n').count();
        if lines > 0 {
            let before = self.counts.last().map_or(0, |(_, lines)| *lines);
            self.counts.push((SystemTime::now(), before + lines));
        }
    }

    /// `zero` is when the journal's clock began.
    pub fn finish(mut self, zero: SystemTime) -> LineTimes {
        self.look();
        let mut times = Vec::new();
        for (time, lines) in self.counts {
            let since = time.duration_since(zero).unwrap_or_default();
            times.push((since.as_millis() as f64 / 1e3, lines));
        }
        LineTimes(times)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_have_times_only_while_the_output_is_whole() {
        let times = LineTimes(vec![(1.0, 2), (5.0, 3)]);
        assert_eq!(times.of_each_line("a\nb\nc\n"), [1.0, 1.0, 5.0]);
        assert_eq!(times.printed_by("a\nb\nc\n", 4.0), "a\nb\n");
        assert_eq!(times.of_each_line("b\nc\n"), [0.0; 0]);
        assert_eq!(times.printed_by("b\nc\n", 4.0), "b\nc\n");
    }
}
