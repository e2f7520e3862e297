//! Runs the command under test, passes signals on to it, and leaves none of its processes behind.

use std::io;
use std::process::Command;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, kill_process, wait};
use signal_hook::consts::{SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

use super::signals::{self, Received};
use crate::base::os;

/// Between asking processes to end and killing them.
const GRACE: Duration = Duration::from_secs(2);

pub struct Supervisor {
    signals: Receiver<Received>,
    child: Option<Pid>,
    status: Option<u8>,
}

pub struct Exit {
    /// 128 + N for a signal.
    pub status: u8,
    pub timed_out: bool,
}

impl Supervisor {
    /// Catches signals from now on, so make it before anything that needs cleaning up.
    pub fn new() -> io::Result<Self> {
        let (sender, signals) = mpsc::channel();
        signals::catch(
            &[
                SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM,
            ],
            move |signal| _ = sender.send(signal),
        )?;
        os::adopt_orphans();
        Ok(Self {
            signals,
            child: None,
            status: None,
        })
    }

    /// SIGALRM ends the command as `timeout` does.
    pub fn run(mut self, command: &mut Command, timeout: Option<Duration>) -> io::Result<Exit> {
        let child = Pid::from_child(&command.spawn()?);
        self.child = Some(child);
        // Only now, so that the command keeps the limit it would have had.
        os::raise_file_limit();
        let deadline = timeout.map(|timeout| Instant::now() + timeout);
        while self.reap() && self.status.is_none() {
            match self.next_signal(deadline) {
                None
                | Some(Received {
                    number: SIGALRM, ..
                }) => break,
                Some(
                    Received {
                        number: SIGCHLD, ..
                    }
                    | Received {
                        from_terminal: true,
                        ..
                    },
                ) => {}
                // As Ctrl-C would: a shell does not pass it on.
                Some(Received { number: SIGINT, .. }) => self.signal_all(Signal::INT),
                Some(Received { number, .. }) => {
                    _ = Signal::from_named_raw(number).map(|signal| kill_process(child, signal))
                }
            }
        }
        let timed_out = self.status.is_none();
        self.sweep();
        Ok(Exit {
            status: self.status.unwrap_or(128 + 9),
            timed_out,
        })
    }

    /// Ends whatever the command left running.
    fn sweep(&mut self) {
        for signal in [Signal::TERM, Signal::KILL, Signal::KILL] {
            if !self.reap() {
                return;
            }
            self.signal_all(signal);
            let deadline = Some(Instant::now() + GRACE);
            while self.reap() && self.next_signal(deadline).is_some() {}
        }
    }

    /// Collects the children that have ended, and returns whether any is left.
    fn reap(&mut self) -> bool {
        loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if Some(pid) == self.child => {
                    self.status = status
                        .exit_status()
                        .or(status.terminating_signal().map(|signal| 128 + signal))
                        .map(|code| code as u8);
                    self.child = None;
                }
                Ok(Some(_)) | Err(Errno::INTR) => {}
                left => return left.is_ok(),
            }
        }
    }

    fn signal_all(&self, signal: Signal) {
        let mut family = os::descendants();
        family.extend(self.child.filter(|_| family.is_empty()));
        family
            .into_iter()
            .for_each(|pid| _ = kill_process(pid, signal));
    }

    fn next_signal(&self, deadline: Option<Instant>) -> Option<Received> {
        match deadline {
            Some(deadline) => self
                .signals
                .recv_timeout(deadline.saturating_duration_since(Instant::now()))
                .ok(),
            None => self.signals.recv().ok(),
        }
    }
}
