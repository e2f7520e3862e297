//! Standard output and error, either of which may be closed.

use std::io::{self, IsTerminal, Write};

use super::{CommandResult, FINDING};
use crate::base::text::printable;

/// Writes a command's result. A reader that has left, as `head` does, is no error.
pub fn print(text: impl AsRef<[u8]>) -> CommandResult {
    let mut output = io::stdout();
    let written = output
        .write_all(text.as_ref())
        .and_then(|()| output.flush());
    match written {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write the output: {cause}").into())
        }
        _ => Ok(0),
    }
}

pub fn print_json(value: &impl serde::Serialize) -> CommandResult {
    print(serde_json::to_string_pretty(value)? + "\n")
}

/// Writes text that is already printable to standard error.
pub fn say(text: &str) {
    _ = writeln!(io::stderr(), "{}", text.trim_end());
}

/// Writes one line to standard error, in our name.
pub fn complain(message: &str) {
    say(&format!("kubefault: {}", printable(message)));
}

pub fn warn(warnings: &[String]) {
    for warning in warnings {
        complain(&format!("warning: {warning}"));
    }
}

/// Gives each reason to fail, and returns the exit status that follows from them.
pub fn fail_on(failures: &[String]) -> u8 {
    for failure in failures {
        complain(failure);
    }
    if failures.is_empty() { 0 } else { FINDING }
}

pub fn has_colour() -> bool {
    io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}
