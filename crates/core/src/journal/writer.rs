//! Writes records from a thread of its own, so that a slow disk never holds up traffic.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use super::record::Record;
use crate::base::{file, lock, text};

/// How long lines gather before a write, and so the most that a kill can lose.
const BATCH_TIME: Duration = Duration::from_millis(10);
/// With this much unwritten, a caller waits: slow is better than unbounded or lossy.
const MAX_UNWRITTEN_BYTES: u64 = 8 << 20;
/// A pipe that takes nothing for this long is given up on, as a full disk is.
const STALL_TIMEOUT: Duration = Duration::from_secs(3);
/// The size of a pipe's buffer. Writing no more at once lets a slow reader show its progress.
const CHUNK_BYTES: usize = 64 << 10;

pub struct Writer {
    queue: Arc<Queue>,
}

/// What the callers share with the writing thread.
struct Queue {
    path: PathBuf,
    /// `None` for a regular file: a disk that is merely slow is waited for.
    stall_timeout: Option<Duration>,
    state: Mutex<QueueState>,
    /// Wakes the writing thread.
    work: Condvar,
    /// Wakes those who wait for the writing thread.
    progress: Condvar,
}

#[derive(Default)]
struct QueueState {
    /// Lines that the writing thread has not yet taken.
    lines: Vec<u8>,
    queued_bytes: u64,
    written_bytes: u64,
    /// Someone is waiting for `lines`, so they should not wait for the rest of their batch.
    urgent: bool,
    /// After a failure nothing more is written, so the file stays a true prefix with no hole.
    failure: Option<io::Error>,
    phase: WriterPhase,
}

#[derive(Default, PartialEq)]
enum WriterPhase {
    #[default]
    Open,
    Closing,
    Closed,
}

impl Writer {
    pub fn create(path: &Path) -> Result<Self, file::Error> {
        Self::with_stall_timeout(path, STALL_TIMEOUT)
    }

    fn with_stall_timeout(path: &Path, timeout: Duration) -> Result<Self, file::Error> {
        let failed = |cause| file::Error::Write(path.into(), cause);
        let file_type = path.metadata().map(|found| found.file_type());
        // Opening a FIFO blocks until it has a reader, so that is left to the thread.
        let opened = match &file_type {
            Ok(file_type) if file_type.is_fifo() => None,
            _ => Some(file::create(path).map_err(failed)?),
        };
        let stall_timeout = match &file_type {
            Ok(file_type) if !file_type.is_file() => Some(timeout),
            _ => None,
        };
        let queue = Arc::new(Queue {
            path: path.into(),
            stall_timeout,
            state: Mutex::default(),
            work: Condvar::new(),
            progress: Condvar::new(),
        });
        let shared = queue.clone();
        thread::Builder::new()
            .name("journal".into())
            .spawn(move || shared.run(opened))
            .map_err(failed)?;
        Ok(Self { queue })
    }

    pub fn write(&self, record: &Record) {
        let mut state = lock(&self.queue.state);
        if state.failure.is_some() {
            return;
        }
        let length_before = state.lines.len();
        // Neither these types nor a Vec can fail to serialise.
        _ = serde_json::to_writer(&mut state.lines, record);
        state.lines.push(b'\n');
        state.queued_bytes += (state.lines.len() - length_before) as u64;
        if state.queued_bytes - state.written_bytes > MAX_UNWRITTEN_BYTES {
            drop(self.queue.drain(state));
        } else if length_before == 0 {
            self.queue.work.notify_one();
        }
    }

    /// Writes what is waiting, and reports whether any write has ever failed.
    pub fn flush(&self) -> Result<(), file::Error> {
        let state = self.queue.drain(lock(&self.queue.state));
        match &state.failure {
            Some(cause) => {
                let cause = io::Error::new(cause.kind(), cause.to_string());
                Err(file::Error::Write(self.queue.path.clone(), cause))
            }
            None => Ok(()),
        }
    }
}

impl Drop for Writer {
    /// Waits for the file to be closed, so that another proxy can lock it at once.
    fn drop(&mut self) {
        let mut state = lock(&self.queue.state);
        if state.phase == WriterPhase::Open {
            state.phase = WriterPhase::Closing;
        }
        drop(
            self.queue
                .wait_until(state, |state| state.phase == WriterPhase::Closed),
        );
    }
}

impl Queue {
    /// Waits until all that has been queued so far is written, or the journal has failed.
    fn drain<'a>(&self, state: MutexGuard<'a, QueueState>) -> MutexGuard<'a, QueueState> {
        let queued = state.queued_bytes;
        self.wait_until(state, |state| state.written_bytes >= queued)
    }

    fn wait_until<'a>(
        &self,
        mut state: MutexGuard<'a, QueueState>,
        is_done: impl Fn(&QueueState) -> bool,
    ) -> MutexGuard<'a, QueueState> {
        state.urgent = true;
        self.work.notify_one();
        while !is_done(&state) && state.failure.is_none() {
            let Some(timeout) = self.stall_timeout else {
                state = self
                    .progress
                    .wait(state)
                    .unwrap_or_else(PoisonError::into_inner);
                continue;
            };
            let waited = self.progress.wait_timeout(state, timeout);
            let (guard, wait) = waited.unwrap_or_else(PoisonError::into_inner);
            state = guard;
            if wait.timed_out() && !is_done(&state) {
                let cause = format!("nothing has read it for {}", text::duration(timeout));
                self.fail(&mut state, io::Error::new(io::ErrorKind::TimedOut, cause));
            }
        }
        state
    }

    fn fail(&self, state: &mut QueueState, cause: io::Error) {
        if state.failure.is_some() {
            return;
        }
        tracing::error!(
            "cannot write the journal {}: {cause}; proxying goes on without it",
            self.path.display()
        );
        state.failure = Some(cause);
        state.lines = Vec::new();
        self.progress.notify_all();
    }

    /// The writing thread.
    fn run(&self, opened: Option<File>) {
        let result = self.write_batches(opened);
        let mut state = lock(&self.state);
        if let Err(cause) = result {
            self.fail(&mut state, cause);
        }
        state.phase = WriterPhase::Closed;
        self.progress.notify_all();
    }

    fn write_batches(&self, opened: Option<File>) -> io::Result<()> {
        let mut file = match opened {
            Some(file) => file,
            None => file::create(&self.path)?,
        };
        let mut batch = Vec::new();
        while self.take_batch(&mut batch) {
            for chunk in batch.chunks(CHUNK_BYTES) {
                file.write_all(chunk)?;
                lock(&self.state).written_bytes += chunk.len() as u64;
                self.progress.notify_all();
            }
            batch.clear();
        }
        // A child that is between fork and exec shares the lock, so closing would not release it.
        _ = file.unlock();
        Ok(())
    }

    /// Swaps the empty `batch` for the queued lines. Returns false when there will be no more.
    fn take_batch(&self, batch: &mut Vec<u8>) -> bool {
        let is_idle =
            |state: &mut QueueState| state.lines.is_empty() && state.phase == WriterPhase::Open;
        let state = self.work.wait_while(lock(&self.state), is_idle);
        let state = state.unwrap_or_else(PoisonError::into_inner);

        let can_wait = |state: &mut QueueState| !state.urgent && state.phase == WriterPhase::Open;
        let waited = self.work.wait_timeout_while(state, BATCH_TIME, can_wait);
        let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        state.urgent = false;
        std::mem::swap(batch, &mut state.lines);
        !batch.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;
    use crate::journal::record::Note;

    const NOTE_BYTES: usize = 1 << 20;
    /// More than the queue may hold.
    const NOTES: usize = 10;

    fn fifo(folder: &Path) -> PathBuf {
        let path = folder.join("fifo");
        assert!(
            Command::new("mkfifo")
                .arg(&path)
                .status()
                .unwrap()
                .success()
        );
        path
    }

    fn overfill(writer: &Writer) {
        for _ in 0..NOTES {
            writer.write(&Record::Note(Note {
                t: 0.0,
                epoch: 0,
                conn: None,
                message: "x".repeat(NOTE_BYTES),
                untested: false,
            }));
        }
    }

    #[test]
    fn a_fifo_that_nobody_reads_fails_as_a_full_disk_does() {
        for is_opened in [false, true] {
            let folder = tempfile::tempdir().unwrap();
            let path = fifo(folder.path());
            let writer = Writer::with_stall_timeout(&path, Duration::from_millis(20)).unwrap();
            let _idle_reader = is_opened.then(|| File::open(&path).unwrap());
            overfill(&writer);
            let error = writer.flush().unwrap_err().to_string();
            assert!(error.ends_with("nothing has read it for 20ms"), "{error}");
            assert!(lock(&writer.queue.state).lines.is_empty());
        }
    }

    #[test]
    fn a_reader_that_comes_late_gets_every_line() {
        let folder = tempfile::tempdir().unwrap();
        let path = fifo(folder.path());
        let writer = Writer::with_stall_timeout(&path, Duration::from_secs(600)).unwrap();
        let reader = thread::spawn(move || std::fs::read_to_string(path).unwrap());
        overfill(&writer);
        writer.flush().unwrap();
        drop(writer);
        assert_eq!(reader.join().unwrap().lines().count(), NOTES);
    }
}
