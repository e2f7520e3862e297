//! What to run, and how it ended.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::shadow::Shadow;

/// A program to start. Unlike a `Command` it is plain data, so it can be kept and started again.
#[derive(Clone, Default)]
pub struct Program {
    /// The program and its arguments.
    pub words: Vec<OsString>,
    /// Variables to add to our own environment.
    pub env: Vec<(OsString, OsString)>,
    /// Variables of our own to leave out, unless `env` sets them.
    pub unset: Vec<OsString>,
    /// These are in use for as long as the tree lives.
    pub shadows: Vec<Shadow>,
    /// The working directory, if it is not ours.
    pub dir: Option<PathBuf>,
    pub output: Output,
    /// A foreground program shares our standard input and process group, so it can read the
    /// terminal and gets Ctrl-C from it. Any other has no input and a group of its own.
    pub foreground: bool,
}

/// Where a program's standard output and standard error go.
#[derive(Clone, Default)]
pub enum Output {
    #[default]
    Inherit,
    /// Both go to the end of this file, which is created if need be.
    Append(PathBuf),
    /// The same, but the file never passes [`LOG_CAP`](super::LOG_CAP): it keeps its start and its end.
    /// It holds all of the program's own output by the time that its exit is known.
    Capped(PathBuf),
}

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    Code(u8),
    Signal(u8),
}

impl Program {
    /// A background program that writes to our own output.
    pub fn new(words: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        Self {
            words: words.into_iter().map(Into::into).collect(),
            ..Self::default()
        }
    }

    pub fn with_env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    pub fn without_env(mut self, name: impl Into<OsString>) -> Self {
        let name = name.into();
        self.env.retain(|(other, _)| *other != name);
        self.unset.push(name);
        self
    }

    /// Every variable that the program would have, inherited or not.
    pub fn environment(&self) -> BTreeMap<OsString, OsString> {
        let mut all: BTreeMap<_, _> = std::env::vars_os().collect();
        for name in &self.unset {
            all.remove(name);
        }
        all.extend(self.env.iter().cloned());
        all
    }
}

impl Exit {
    pub const KILLED: Self = Self::Signal(libc::SIGKILL as u8);

    /// The status as a shell gives it, which is 128 + N for signal N.
    pub fn status(self) -> u8 {
        match self {
            Self::Code(code) => code,
            Self::Signal(number) => number.saturating_add(128),
        }
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exit {code}"),
            Self::Signal(number) => write!(f, "signal {number}"),
        }
    }
}
