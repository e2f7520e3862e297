//! Starts the kubefault process that makes one run, and ends them all on an interruption.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex};

use rustix::process::Signal;

use super::{Error, log};
use crate::base::lock;
use crate::base::process::{Output, ProcessTree, Program};
use crate::journal::{EndRecord, Journal};
use crate::run::RunSpec;

#[derive(Default)]
pub struct Launcher(Mutex<Runs>);

#[derive(Default)]
struct Runs {
    under_way: Vec<Arc<ProcessTree>>,
    interrupted: bool,
}

/// One run to make, and where its files go.
pub struct TrialLaunch<'a> {
    pub spec: RunSpec,
    pub environment: Vec<(&'a str, OsString)>,
    pub journal: &'a Path,
    /// The output is added to this file.
    pub log: &'a Path,
}

impl Launcher {
    /// Makes the run, and returns its journal and how it ended.
    pub fn run(&self, mut launch: TrialLaunch) -> Result<(Journal, EndRecord), Error> {
        // A journal from an earlier run must not pass for this one's.
        _ = fs::remove_file(launch.journal);
        let spec_file = launch.journal.with_extension("spec");
        launch.spec.proxy.journal = Some(launch.journal.into());
        launch.spec.write(&spec_file)?;

        let executable = std::env::current_exe()?;
        // It runs in the background, so Ctrl-C reaches it only through `interrupt`.
        let mut program =
            Program::new([executable.as_os_str(), "trial".as_ref(), spec_file.as_ref()]);
        program.output = Output::Append(launch.log.into());
        for (name, value) in launch.environment {
            program = program.with_env(name, value);
        }
        let tree = self.start(&program)?;
        tree.wait(None);
        self.forget(&tree)?;
        _ = fs::remove_file(spec_file);

        if let Ok(journal) = Journal::read(launch.journal)
            && let Some(end) = journal.end
            && end.exit.is_some()
        {
            return Ok((journal, end));
        }
        let last_line = log::last_line(&log::read_tail(launch.log, 0)?);
        Err(Error::Proxy(
            last_line.trim_start_matches("kubefault: ").into(),
        ))
    }

    /// Ends the runs under way and refuses more.
    pub fn interrupt(&self) {
        let mut runs = lock(&self.0);
        runs.interrupted = true;
        for tree in &runs.under_way {
            // To a run, an alarm means that its time is up.
            tree.signal(Signal::ALARM);
        }
    }

    pub fn is_interrupted(&self) -> bool {
        lock(&self.0).interrupted
    }

    fn start(&self, program: &Program) -> Result<Arc<ProcessTree>, Error> {
        let mut runs = lock(&self.0);
        if runs.interrupted {
            return Err(Error::Interrupted);
        }
        let tree = Arc::new(ProcessTree::start(program)?);
        runs.under_way.push(tree.clone());
        Ok(tree)
    }

    fn forget(&self, tree: &Arc<ProcessTree>) -> Result<(), Error> {
        let mut runs = lock(&self.0);
        runs.under_way.retain(|other| !Arc::ptr_eq(other, tree));
        if runs.interrupted {
            return Err(Error::Interrupted);
        }
        Ok(())
    }
}
