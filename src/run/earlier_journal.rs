//! Keeps the journal that a run replaces, in case the run's command cannot start.
//!
//! The proxy must be journalling before the command starts, and only starting the command shows
//! whether it can. A mistyped name should not cost the user the record of a rare failure.

use std::fs::File;
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

use crate::base::file;
use crate::journal;

pub struct EarlierJournal {
    path: PathBuf,
    /// This file has no name, so it goes when it is closed.
    copy: File,
}

impl EarlierJournal {
    /// Copies the journal at `path`, if there is one, into the folder `scratch`.
    pub fn save(path: &Path, scratch: &Path) -> Result<Option<Self>, file::Error> {
        if file::is_stream(path) || file::holds_other_than(path, journal::MARK) {
            return Ok(None);
        }
        let Ok(mut earlier) = File::open(path) else {
            return Ok(None);
        };
        let failed = |cause| file::Error::Write(scratch.into(), cause);
        let mut copy = tempfile::tempfile_in(scratch).map_err(failed)?;
        io::copy(&mut earlier, &mut copy).map_err(failed)?;
        Ok(Some(Self {
            path: path.into(),
            copy,
        }))
    }

    /// The proxy must have finished writing its own journal.
    pub fn restore(mut self) -> Result<(), file::Error> {
        let failed = |cause| file::Error::Write(self.path.clone(), cause);
        self.copy.rewind().map_err(failed)?;
        let mut journal = File::create(&self.path).map_err(failed)?;
        io::copy(&mut self.copy, &mut journal).map_err(failed)?;
        Ok(())
    }
}
