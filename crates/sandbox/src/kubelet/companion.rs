//! Keeps a companion running, as its Deployment would.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::error::Error;
use super::launcher::Launcher;
use crate::base::process::{Output, ProcessTree};
use crate::base::text::shell_line;
use crate::sandbox::last_lines;

/// One that waits for another's work may end a few times. One that ends more often will never run.
const MOST_ENDS: usize = 5;
const RESTART_PAUSE: Duration = Duration::from_secs(1);

pub struct RunningCompanion {
    pub launcher: Launcher,
    state: State,
    ends: usize,
}

enum State {
    Down { until: Instant },
    Running(ProcessTree),
}

impl RunningCompanion {
    /// The first [`Self::tend`] starts it.
    pub fn new(launcher: Launcher) -> Self {
        Self {
            launcher,
            state: State::Down {
                until: Instant::now(),
            },
            ends: 0,
        }
    }

    pub fn tend(&mut self) -> Result<(), Error> {
        match &self.state {
            State::Down { until } if *until <= Instant::now() => self.start(),
            State::Down { .. } => Ok(()),
            State::Running(tree) => {
                let Some(exit) = tree.exit() else {
                    return Ok(());
                };
                self.state = State::Down {
                    until: Instant::now() + RESTART_PAUSE,
                };
                self.ends += 1;
                if self.ends < MOST_ENDS {
                    return Ok(());
                }
                Err(Error::CompanionEnded {
                    command: self.command(),
                    exit,
                    last_words: last_lines(&self.log()).pop().unwrap_or_default(),
                })
            }
        }
    }

    fn start(&mut self) -> Result<(), Error> {
        let mut program = self.launcher.program()?;
        // Its errors must not be taken for the controller's.
        program.output = Output::Capped(self.log());
        let tree = ProcessTree::start(&program).map_err(|source| Error::Spawn {
            program: self.command(),
            source,
        })?;
        self.state = State::Running(tree);
        Ok(())
    }

    fn command(&self) -> String {
        let words = self.launcher.command.words.iter();
        shell_line(words.map(|word| word.to_string_lossy()))
    }

    fn log(&self) -> PathBuf {
        self.launcher.folder.join("log")
    }
}
