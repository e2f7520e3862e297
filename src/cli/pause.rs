//! The terminal's half of `repeat --pause`: it says where a run stands, and waits for Enter.

use std::io;
use std::path::PathBuf;
use std::thread;

use super::terminal::{complain, say};
use crate::base::os::unix_socket;
use crate::base::scratch::Scratch;
use crate::base::text::shell_line;
use crate::observe::{Moment, Paused};

pub struct Prompter {
    scratch: Scratch,
}

impl Prompter {
    pub fn start() -> Result<Self, Box<dyn std::error::Error>> {
        let prompter = Self {
            scratch: Scratch::new()?,
        };
        let listener = unix_socket::bind(&prompter.socket())?;
        // It may be reading the terminal when the run ends, so it is never joined.
        thread::Builder::new().spawn(move || {
            for socket in listener.incoming().flatten() {
                if let Ok(paused) = Paused::read(&socket) {
                    prompt(&paused);
                }
            }
        })?;
        Ok(prompter)
    }

    pub fn socket(&self) -> PathBuf {
        self.scratch.path().join("pause")
    }
}

/// With no more input, as under `</dev/null`, the run goes on at once.
fn prompt(paused: &Paused) {
    complain(&match &paused.moment {
        Moment::BeforeCommand => "paused before the command starts".to_owned(),
        Moment::BeforeStep(step) => {
            format!("paused before step {step:?}, in which the fault fires")
        }
        Moment::Difference(step) => {
            format!("paused after step {step:?}, which has not ended as it does with no fault")
        }
    });
    say(&format!(
        "  export KUBECONFIG={}",
        shell_line([paused.kubeconfig.to_string_lossy()])
    ));
    if !paused.processes.is_empty() {
        let pids = Vec::from_iter(paused.processes.iter().map(u32::to_string)).join(" ");
        say(&format!(
            "  The controller's process ids: {pids}. The clock stands still while a debugger holds one."
        ));
    }
    say("  Press Enter to go on.");
    _ = io::stdin().read_line(&mut String::new());
}
