//! How a run ended, and the exit status that says so.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::replay;
use crate::base::text::count;
use crate::journal::{self, EndRecord, Journal, Reader};
use crate::report::{self, Report};

/// The exit statuses that `run` and `replay` add to the command's own. Most are those of `timeout`.
pub mod status {
    pub const DID_NOT_HOLD: u8 = 123;
    pub const TIMED_OUT: u8 = 124;
    pub const OWN_ERROR: u8 = 125;
    pub const CANNOT_START: u8 = 126;
    pub const NOT_FOUND: u8 = 127;
}

/// The most unreached faults of a replay that are listed one by one.
const MAX_UNREACHED_LISTED: usize = 20;

pub struct RunOutcome {
    pub end: CommandEnd,
    /// The seed that the run began with, which was drawn if none was given.
    pub seed: u64,
    /// A few printable lines on what fired and what the client did about it.
    pub summary: String,
    /// A sentence for each thing that was asked of the run and did not hold.
    pub unmet: Vec<String>,
    /// A sentence for each `expect` that held only because it tested nothing, unless that is `unmet`.
    pub warnings: Vec<String>,
    /// For a replay, a line that says how much of the recording happened again.
    pub replayed: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CommandEnd {
    /// It ended by itself or by a signal, with this status.
    Exited(u8),
    /// It ran out of time and was ended, with this status.
    TimedOut(u8),
    /// It was still running when `--for` was up, which counts as a pass.
    Stopped,
}

impl RunOutcome {
    /// Reads the run's journal in memory that follows the firings, however long the run was.
    pub fn judge(
        end: CommandEnd,
        journal: &Path,
        recording: Option<&Journal>,
        strict: bool,
    ) -> Result<Self, journal::Error> {
        let mut outcome = Self::of_report(end, &Report::read(journal)?, strict);
        if let Some(recording) = recording {
            let replayed = Journal::outline(&mut Reader::open(journal)?)?;
            outcome.compare(recording, &replayed);
        }
        Ok(outcome)
    }

    /// The same for a journal that has been read already.
    pub fn of(
        end: CommandEnd,
        journal: &Journal,
        recording: Option<&Journal>,
        strict: bool,
    ) -> Self {
        let mut outcome = Self::of_report(end, &Report::of(journal), strict);
        if let Some(recording) = recording {
            outcome.compare(recording, journal);
        }
        outcome
    }

    pub fn exit_status(&self) -> u8 {
        match self.end {
            CommandEnd::TimedOut(_) => status::TIMED_OUT,
            CommandEnd::Exited(status @ 1..) => status,
            CommandEnd::Exited(0) | CommandEnd::Stopped if self.unmet.is_empty() => 0,
            CommandEnd::Exited(0) | CommandEnd::Stopped => status::DID_NOT_HOLD,
        }
    }

    fn of_report(end: CommandEnd, report: &Report, strict: bool) -> Self {
        let mut outcome = Self {
            end,
            seed: report.first_seed,
            summary: report::text::summary(report),
            unmet: Vec::new(),
            warnings: Vec::new(),
            replayed: None,
        };
        if strict {
            outcome.unmet.extend(report.strict_failures());
        } else {
            outcome.unmet.extend(report.unmet().cloned());
            outcome.warnings = report.warnings();
        }
        outcome
    }

    fn compare(&mut self, recording: &Journal, journal: &Journal) {
        let unreached = replay::unreached(recording, journal);
        for firing in unreached.iter().take(MAX_UNREACHED_LISTED) {
            let record = &firing.record;
            self.unmet.push(format!(
                "never reached: {} on {} #{} (epoch {})",
                &*record.rule, &*record.key, record.n, record.epoch
            ));
        }
        if unreached.len() > MAX_UNREACHED_LISTED {
            let more = unreached.len() - MAX_UNREACHED_LISTED;
            self.unmet.push(format!("never reached: {more} more"));
        }
        let recorded = recording.firings.len();
        self.replayed = Some(format!(
            "replayed {} of {}",
            recorded - unreached.len(),
            count(recorded, "recorded fault")
        ));
    }
}

impl CommandEnd {
    pub fn passed(self) -> bool {
        matches!(self, Self::Exited(0) | Self::Stopped)
    }

    pub fn status(self) -> u8 {
        match self {
            Self::Exited(status) | Self::TimedOut(status) => status,
            Self::Stopped => 0,
        }
    }

    pub(super) fn to_record(self) -> EndRecord {
        EndRecord {
            exit: Some(self.status()),
            timed_out: matches!(self, Self::TimedOut(_)),
            stopped: self == Self::Stopped,
            ..EndRecord::default()
        }
    }
}
