//! Writes records from a thread of its own, so that a slow disk never holds up traffic.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::{self, Thread};
use std::time::Duration;

use super::Record;
use crate::base::{file, lock};

/// How long lines gather before a write, and so the most that a kill can lose.
const BATCH: Duration = Duration::from_millis(10);
/// Past this the caller writes, and waits: slow is better than unbounded or lossy.
const MAX_WAITING: usize = 8 << 20;

pub struct Writer {
    sink: Arc<Sink>,
    flusher: Thread,
}

struct Sink {
    path: PathBuf,
    waiting: Mutex<Vec<u8>>,
    /// The file, and a spare buffer to swap for `waiting`.
    output: Mutex<(File, Vec<u8>)>,
    failure: OnceLock<io::Error>,
    closed: AtomicBool,
}

impl Writer {
    pub fn create(path: &Path) -> Result<Self, file::Error> {
        let failed = |cause| file::Error::Write(path.into(), cause);
        let output = Mutex::new((file::create(path).map_err(failed)?, Vec::new()));
        let sink = Arc::new(Sink {
            path: path.into(),
            waiting: Mutex::default(),
            output,
            failure: OnceLock::new(),
            closed: false.into(),
        });
        let shared = sink.clone();
        let flusher = thread::Builder::new()
            .name("journal".into())
            .spawn(move || shared.keep_flushing())
            .map_err(failed)?;
        Ok(Self {
            sink,
            flusher: flusher.thread().clone(),
        })
    }

    pub fn write(&self, record: &Record) {
        let mut waiting = lock(&self.sink.waiting);
        let before = waiting.len();
        // Neither these types nor a Vec can fail to serialise.
        _ = serde_json::to_writer(&mut *waiting, record);
        waiting.push(b'\n');
        drop(waiting);
        match before {
            0 => self.flusher.unpark(),
            MAX_WAITING.. => self.sink.flush(),
            _ => {}
        }
    }

    /// Writes what is waiting, and reports whether any write has ever failed.
    pub fn flush(&self) -> Result<(), file::Error> {
        self.sink.flush();
        match self.sink.failure.get() {
            Some(cause) => Err(file::Error::Write(
                self.sink.path.clone(),
                io::Error::new(cause.kind(), cause.to_string()),
            )),
            None => Ok(()),
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.sink.flush();
        // The flusher keeps the file open a moment longer.
        _ = lock(&self.sink.output).0.unlock();
        self.sink.closed.store(true, Ordering::Release);
        self.flusher.unpark();
    }
}

impl Sink {
    fn keep_flushing(&self) {
        while !self.closed.load(Ordering::Acquire) {
            thread::park();
            thread::sleep(BATCH);
            self.flush();
        }
    }

    fn flush(&self) {
        let (file, lines) = &mut *lock(&self.output);
        std::mem::swap(lines, &mut lock(&self.waiting));
        // After a failure nothing more is written, so the file stays a true prefix with no hole.
        if self.failure.get().is_none()
            && let Err(cause) = file.write_all(lines)
        {
            tracing::error!(
                "cannot write the journal {}: {cause}; proxying goes on without it",
                self.path.display()
            );
            _ = self.failure.set(cause);
        }
        lines.clear();
    }
}
