//! Starts the kubefault process that makes one run, and ends them all on an interruption.

use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use rustix::process::Signal;

use crate::base::process::{Exit, Output, ProcessTree, Program};
use crate::base::{file, lock};
use crate::observe::Guide;
use crate::run::{RunSpec, TrialReply, TrialRequest};
use crate::search::line_times::{self, LineTimes, LogWatcher};

/// A search reads each journal whole, and keeps it as evidence.
const MAX_JOURNAL_MIB: u64 = 4096;
/// A log is cut to far less than this as it is written.
const MAX_LOG_MIB: u64 = 64;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    File(#[from] file::Error),
    #[error("cannot start kubefault's process for the run: {0}")]
    Start(#[from] io::Error),
    #[error("kubefault's process for the run ended early ({0})")]
    Died(Exit),
    #[error("interrupted")]
    Interrupted,
}

#[derive(Default)]
pub struct Launcher {
    under_way: Mutex<Vec<Arc<ProcessTree>>>,
    interrupted: AtomicBool,
    saw_traffic: AtomicBool,
}

/// All that one process left.
pub struct Launched {
    pub reply: TrialReply,
    pub output: String,
    pub line_times: LineTimes,
    /// It is empty if the proxy never started.
    pub journal: String,
}

impl Launcher {
    /// Makes a run, whose files go in a folder of their own within the private folder `scratch`.
    pub fn run(
        &self,
        mut spec: RunSpec,
        guide: Guide,
        number: usize,
        scratch: &Path,
    ) -> Result<Launched, Error> {
        let folder = tempfile::tempdir_in(scratch)?;
        let request_file = folder.path().join("request.json");
        let log = folder.path().join("log");
        let journal = folder.path().join("journal.jsonl");
        spec.proxy.journal = Some(journal.clone());
        let request = TrialRequest {
            spec,
            guide,
            reply_to: folder.path().join("reply.json"),
        };
        request.write(&request_file)?;

        let executable = std::env::current_exe()?;
        let words = [
            executable.as_os_str(),
            "trial".as_ref(),
            request_file.as_ref(),
        ];
        // It runs in the background, so Ctrl-C reaches it only through `interrupt`.
        let mut program = Program::new(words).with_env("KUBEFAULT_TRIAL", number.to_string());
        program.output = Output::Capped(log.clone());
        let mut watcher = LogWatcher::new(log.clone());
        let exit = self.run_to_its_end(&program, &mut watcher, &journal)?;
        if !request.reply_to.exists() {
            return Err(Error::Died(exit));
        }
        let reply = request.read_reply()?;
        Ok(Launched {
            line_times: watcher.finish(reply.began),
            reply,
            output: read_text(&log, MAX_LOG_MIB)?,
            journal: read_text(&journal, MAX_JOURNAL_MIB)?,
        })
    }

    /// Ends the runs under way and refuses more.
    pub fn interrupt(&self) {
        let under_way = lock(&self.under_way);
        self.interrupted.store(true, Ordering::SeqCst);
        for tree in under_way.iter() {
            // To a run, an alarm means that its time is up.
            tree.signal(Signal::ALARM);
        }
    }

    pub fn interruption(&self) -> &AtomicBool {
        &self.interrupted
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::SeqCst)
    }

    pub fn has_seen_traffic(&self) -> bool {
        self.saw_traffic.load(Ordering::SeqCst)
    }

    fn look_for_traffic(&self, journal: &Path) {
        let has_request = |text: String| text.contains(r#""type":"request""#);
        if !self.has_seen_traffic() && read_text(journal, MAX_JOURNAL_MIB).is_ok_and(has_request) {
            self.saw_traffic.store(true, Ordering::SeqCst);
        }
    }

    fn run_to_its_end(
        &self,
        program: &Program,
        watcher: &mut LogWatcher,
        journal: &Path,
    ) -> Result<Exit, Error> {
        let tree = self.start(program)?;
        while tree.wait(Some(line_times::INTERVAL)).is_none() {
            watcher.look();
            self.look_for_traffic(journal);
        }
        // The log is whole only once every process that could write to it has gone.
        let exit = tree.kill();
        lock(&self.under_way).retain(|other| !Arc::ptr_eq(other, &tree));
        if self.is_interrupted() {
            return Err(Error::Interrupted);
        }
        Ok(exit)
    }

    fn start(&self, program: &Program) -> Result<Arc<ProcessTree>, Error> {
        // The lock is held throughout, so an interruption either prevents the start or reaches the run.
        let mut under_way = lock(&self.under_way);
        if self.is_interrupted() {
            return Err(Error::Interrupted);
        }
        let tree = Arc::new(ProcessTree::start(program)?);
        under_way.push(tree.clone());
        Ok(tree)
    }
}

/// A file that was never made holds nothing.
fn read_text(path: &Path, limit_mib: u64) -> Result<String, file::Error> {
    if !path.exists() {
        return Ok(String::new());
    }
    Ok(String::from_utf8_lossy(&file::read(path, limit_mib)?).into_owned())
}
