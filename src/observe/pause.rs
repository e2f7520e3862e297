//! Holds a run still while its user looks at it. The run asks over a socket, since it has no terminal.

use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::pulse::TICK;
use crate::base::os::unix_socket;
use crate::oracle::START;

#[derive(Clone, Deserialize, Serialize)]
pub struct Pause {
    pub socket: PathBuf,
    /// The step in which the fault fires. With none, the run pauses before its first.
    pub step: Option<String>,
}

/// What a run says as it pauses. It goes on when the socket is closed.
#[derive(Deserialize, Serialize)]
pub struct Paused {
    pub moment: Moment,
    /// It leads past the proxy.
    pub kubeconfig: PathBuf,
    /// The controller's, if it is running.
    pub processes: Vec<u32>,
}

#[derive(Deserialize, Serialize)]
pub enum Moment {
    BeforeCommand,
    BeforeStep(String),
    /// This step has not ended as it does with no faults.
    Difference(String),
}

impl Pause {
    pub(super) fn is_due(&self, moment: &Moment) -> bool {
        match moment {
            Moment::BeforeStep(step) => step == self.step.as_deref().unwrap_or(START),
            Moment::BeforeCommand | Moment::Difference(_) => true,
        }
    }

    /// If nobody listens, nobody is looking either, and the run goes on.
    pub(super) fn wait(&self, paused: &Paused, must_stop: impl Fn() -> bool) {
        let Ok(mut socket) = unix_socket::connect(&self.socket) else {
            return;
        };
        let asked = writeln!(socket, "{}", serde_json::json!(paused));
        if asked
            .and_then(|()| socket.set_read_timeout(Some(TICK)))
            .is_err()
        {
            return;
        }
        let is_unanswered = |cause: io::Error| {
            matches!(
                cause.kind(),
                io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted
            )
        };
        while socket.read(&mut [0]).is_err_and(is_unanswered) && !must_stop() {}
    }
}

impl Paused {
    pub fn read(socket: impl Read) -> io::Result<Self> {
        let mut line = String::new();
        BufReader::new(socket).read_line(&mut line)?;
        Ok(serde_json::from_str(&line)?)
    }
}

/// Whether a debugger or a signal has stopped the process. Only Linux tells.
pub fn is_stopped(pid: u32) -> bool {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    // The state follows the program's name, which is in brackets and may hold any text.
    let after_name = stat.rsplit_once(") ").unwrap_or_default().1;
    after_name.starts_with(['t', 'T'])
}
