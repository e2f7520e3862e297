//! A log that keeps its start and its end, however much is printed.

use std::fs::File;
use std::io::{self, PipeReader, Read, Write};
use std::os::unix::fs::FileExt;
use std::sync::Mutex;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, ioctl_fionread};

use crate::base::lock;

/// The most bytes that an [`Output::Capped`](super::Output::Capped) file ever holds.
pub const LOG_CAP: u64 = 4 << 20;
/// How much of each end is left when a log has reached its cap.
const KEPT: usize = 1 << 20;
/// This line stands for the middle of a log.
const GAP: &[u8] = b"[kubefault: the output passed 4 MiB, so its middle is left out here]\n";
const CHUNK: usize = 64 << 10;

/// Copies a program's output from a pipe to its log.
pub(super) struct Pump {
    pipe: PipeReader,
    /// Whoever holds this may read the pipe, so the bytes stay in order.
    log: Mutex<File>,
}

impl Pump {
    /// `log` must be open for reading and appending.
    pub fn new(pipe: PipeReader, log: File) -> Self {
        Self {
            pipe,
            log: Mutex::new(log),
        }
    }

    /// Returns when the pipe has no writer left.
    pub fn run(&self) {
        loop {
            let mut wanted = [PollFd::new(&self.pipe, PollFlags::IN)];
            match poll(&mut wanted, None) {
                Ok(_) => {}
                Err(Errno::INTR) => continue,
                Err(_) => return,
            }
            let copied = self.drain();
            if copied == 0 && wanted[0].revents().contains(PollFlags::HUP) {
                return;
            }
        }
    }

    /// Copies what has been printed so far, and returns its length. It never waits for more.
    pub fn drain(&self) -> usize {
        let log = lock(&self.log);
        let waiting = ioctl_fionread(&self.pipe).unwrap_or(0);
        let mut bytes = Vec::new();
        _ = (&self.pipe).take(waiting).read_to_end(&mut bytes);
        for chunk in bytes.chunks(CHUNK) {
            // A full disk must not stop the program, which would then seem to hang.
            _ = append(&log, chunk);
        }
        bytes.len()
    }
}

/// Several trees may share one log.
fn append(mut log: &File, chunk: &[u8]) -> io::Result<()> {
    log.lock()?;
    let written = make_room(log, chunk.len()).and_then(|()| log.write_all(chunk));
    log.unlock()?;
    written
}

/// Cuts fall between lines, so that half a secret is not left where nothing would recognise it.
fn make_room(mut log: &File, wanted: usize) -> io::Result<()> {
    let length = log.metadata()?.len();
    if length + wanted as u64 <= LOG_CAP {
        return Ok(());
    }
    let mut start = vec![0; KEPT + 1 + GAP.len()];
    log.read_exact_at(&mut start, 0)?;
    let mut end = vec![0; KEPT];
    log.read_exact_at(&mut end, length - KEPT as u64)?;

    let start = match memchr::memmem::find(&start, GAP) {
        Some(earlier_gap) => &start[..earlier_gap],
        None => without_unfinished_line(&start[..KEPT]),
    };
    log.set_len(start.len() as u64)?;
    if !start.ends_with(b"\n") {
        log.write_all(b"\n")?;
    }
    log.write_all(GAP)?;
    log.write_all(without_first_line(&end))
}

fn without_unfinished_line(text: &[u8]) -> &[u8] {
    match memchr::memrchr(b'\n', text) {
        Some(last) => &text[..=last],
        None => text,
    }
}

fn without_first_line(text: &[u8]) -> &[u8] {
    match memchr::memchr(b'\n', text) {
        Some(first) if first + 1 < text.len() => &text[first + 1..],
        _ => text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What the log holds once `output` has gone through a pump.
    fn logged(output: &[u8]) -> String {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log");
        let mut options = File::options();
        let log = options.read(true).append(true).create(true).open(&path);
        let (reader, mut writer) = io::pipe().unwrap();
        let pump = Pump::new(reader, log.unwrap());
        std::thread::scope(|scope| {
            scope.spawn(|| pump.run());
            for piece in output.chunks(50_000) {
                writer.write_all(piece).unwrap();
                assert!(path.metadata().unwrap().len() <= LOG_CAP);
            }
            drop(writer);
        });
        std::fs::read_to_string(path).unwrap()
    }

    #[test]
    fn output_within_the_cap_is_kept_whole() {
        let output = "a".repeat(LOG_CAP as usize);
        assert!(logged(output.as_bytes()) == output);
    }

    #[test]
    fn long_output_keeps_whole_lines_of_its_start_and_end() {
        let output: String = (0..120_000).map(|n| format!("{n:098}\n")).collect();
        let log = logged(output.as_bytes());

        let (start, end) = log.split_once(str::from_utf8(GAP).unwrap()).unwrap();
        assert!(output.starts_with(start) && output.ends_with(end));
        assert!(start.len() > KEPT - 99 && end.len() > KEPT - 99);
        assert_eq!((start.len() % 99, end.len() % 99), (0, 0));
    }

    #[test]
    fn one_endless_line_is_cut_too() {
        let output = format!("first{}last", ".".repeat(12 << 20));
        let log = logged(output.as_bytes());

        assert!(log.starts_with("first") && log.ends_with("last"));
        assert_eq!(log.lines().count(), 3);
    }
}
