//! Runs named children, passes signals on to them, and leaves none of their processes behind.

use std::collections::BTreeMap;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use rustix::process::Signal;
use signal_hook::consts::{SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

use super::signals::{self, Received};
use crate::base::lock;
use crate::base::process::{Exit, ProcessTree, Program};
use crate::fault::KillHook;

/// The time between asking a child's processes to end and killing them.
const GRACE: Duration = Duration::from_secs(2);

const CAUGHT: [i32; 7] = [SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM];

/// A handle to the children of one run, each with a process tree of its own.
///
/// Clones share the children, so one thread can wait for a child while another kills it.
#[derive(Clone)]
pub struct Supervisor(Arc<SharedSupervision>);

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("cannot run {program}: {source}")]
    Spawn { program: String, source: io::Error },
    /// kubefault has been asked to stop, by this signal.
    #[error("interrupted")]
    Interrupted(u8),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Waited {
    Exited(Exit),
    /// The deadline has passed, or SIGALRM has said that the whole run is out of time.
    OutOfTime,
}

#[derive(Default)]
struct SharedSupervision {
    state: Mutex<SupervisorState>,
    changed: Condvar,
}

#[derive(Default)]
struct SupervisorState {
    children: BTreeMap<String, Child>,
    /// The first signal that asked us to stop.
    interruption: Option<u8>,
    alarmed: bool,
    /// When a child that was still running was first asked to end.
    stop_began: Option<Instant>,
}

#[derive(Clone)]
struct Child {
    program: Program,
    tree: Arc<ProcessTree>,
    killed_by_fault: Arc<AtomicBool>,
}

impl Supervisor {
    /// Catches signals from now on, so make it before anything that needs cleaning up.
    pub fn new() -> io::Result<Self> {
        let shared = Arc::new(SharedSupervision::default());
        let weak = Arc::downgrade(&shared);
        signals::catch(&CAUGHT, move |signal| {
            if let Some(shared) = weak.upgrade() {
                shared.handle(&signal);
            }
        })?;
        Ok(Self(shared))
    }

    /// Starts or restarts a child, and returns its pid. What is left of an earlier one of that name is killed.
    pub fn start(&self, name: &str, program: Program) -> Result<u32, StartError> {
        self.kill(name);
        // The lock is held throughout, so a signal either prevents the start or reaches the child.
        let mut state = lock(&self.0.state);
        if let Some(signal) = state.interruption {
            return Err(StartError::Interrupted(signal));
        }
        let weak = Arc::downgrade(&self.0);
        let wake_waiters = move || {
            // Another thread wakes them, since dropping the last handle here would wait for this one.
            std::thread::spawn(move || {
                if let Some(shared) = weak.upgrade() {
                    shared.wake();
                }
            });
        };
        let tree = ProcessTree::start_notifying(&program, wake_waiters).map_err(|source| {
            let first = program.words.first().cloned().unwrap_or_default();
            let program = first.to_string_lossy().into_owned();
            StartError::Spawn { program, source }
        })?;
        let pid = tree.pid();
        tracing::debug!(name, pid, "started a child");
        let child = Child {
            program,
            tree: Arc::new(tree),
            killed_by_fault: Arc::default(),
        };
        state.children.insert(name.into(), child);
        Ok(pid)
    }

    /// Waits for the child that has this name now, though not for its descendants.
    ///
    /// A signal such as Ctrl-C does not end the wait. It is passed on, and the child decides.
    pub fn wait(&self, name: &str, deadline: Option<Instant>) -> Waited {
        let Some(child) = self.child(name) else {
            return Waited::Exited(Exit::KILLED);
        };
        let timeout = match deadline {
            Some(deadline) => deadline.saturating_duration_since(Instant::now()),
            None => Duration::MAX,
        };
        let must_wait = |state: &mut SupervisorState| !state.alarmed && child.tree.exit().is_none();
        let woken = self
            .0
            .changed
            .wait_timeout_while(lock(&self.0.state), timeout, must_wait)
            .unwrap_or_else(PoisonError::into_inner);
        drop(woken);
        match child.tree.exit() {
            Some(exit) => Waited::Exited(exit),
            None => Waited::OutOfTime,
        }
    }

    /// Sends SIGKILL to a child's whole tree, and returns once it has gone.
    pub fn kill(&self, name: &str) -> Option<Exit> {
        Some(self.child(name)?.tree.kill())
    }

    /// Kills a child as [`Supervisor::kill`] does, unless `pid` is known and is not one of its processes.
    /// A connection can outlive its process, and must not get that process's successor killed.
    fn kill_if_owner(&self, name: &str, pid: Option<u32>) -> Option<Exit> {
        let child = self.child(name)?;
        if pid.is_some_and(|pid| !child.tree.contains(pid)) {
            return None;
        }
        // This is noted first, since another thread may see the child end before the kill returns.
        if child.tree.exit().is_none() {
            child.killed_by_fault.store(true, Ordering::SeqCst);
        }
        Some(child.tree.kill())
    }

    /// Whether `pid` is one of a child's processes.
    pub fn has_process(&self, name: &str, pid: u32) -> bool {
        self.child(name)
            .is_some_and(|child| child.tree.contains(pid))
    }

    /// Signals a child's whole tree. It does not wait for that to take effect.
    pub fn signal(&self, name: &str, signal: Signal) {
        if let Some(child) = self.child(name) {
            child.tree.signal_all(signal);
        }
    }

    /// Whether the child that has this name now was ended by the `kill` fault. A SIGKILL may as well
    /// come from the kernel, when memory runs out.
    pub fn was_killed_by_fault(&self, name: &str) -> bool {
        self.child(name)
            .is_some_and(|child| child.killed_by_fault.load(Ordering::SeqCst))
    }

    pub fn pid(&self, name: &str) -> Option<u32> {
        Some(self.child(name)?.tree.pid())
    }

    /// The hook for the `kill` fault. It does not keep the children alive once the supervisor has gone.
    pub fn kill_hook(&self) -> KillHook {
        let shared = Arc::downgrade(&self.0);
        Box::new(move |pid| {
            let Some(supervisor) = shared.upgrade().map(Self) else {
                return false;
            };
            let children = lock(&supervisor.0.state).children.clone();
            let mut names = children.keys();
            names.any(|name| supervisor.kill_if_owner(name, pid).is_some())
        })
    }

    /// Asks a child's whole tree to end, kills what has not after a moment, and says how the child ended.
    pub fn stop(&self, name: &str) -> Option<Exit> {
        let tree = self.child(name)?.tree;
        if tree.exit().is_none() {
            lock(&self.0.state)
                .stop_began
                .get_or_insert_with(Instant::now);
        }
        Some(tree.stop(GRACE))
    }

    pub fn stop_all(&self) {
        let children = lock(&self.0.state).children.clone();
        for name in children.keys() {
            self.stop(name);
        }
    }

    /// When a child that was still running was first asked to end, by us or by a signal to us.
    pub fn stop_began(&self) -> Option<Instant> {
        lock(&self.0.state).stop_began
    }

    /// The signal that asked kubefault to stop, if one has. No child can be started after it.
    pub fn interruption(&self) -> Option<u8> {
        lock(&self.0.state).interruption
    }

    /// Whether SIGALRM has said that the whole run is out of time.
    pub fn is_out_of_time(&self) -> bool {
        lock(&self.0.state).alarmed
    }

    fn child(&self, name: &str) -> Option<Child> {
        lock(&self.0.state).children.get(name).cloned()
    }
}

impl SharedSupervision {
    fn handle(&self, received: &Received) {
        let mut state = lock(&self.state);
        if received.number == SIGALRM {
            state.alarmed = true;
            self.changed.notify_all();
            return;
        }
        if !matches!(received.number, SIGUSR1 | SIGUSR2) {
            state.interruption.get_or_insert(received.number as u8);
            state.stop_began.get_or_insert_with(Instant::now);
        }
        for child in state.children.values() {
            child.pass_on(received);
        }
    }

    fn wake(&self) {
        // Taking the lock ensures that no waiter is between its test and its sleep.
        let _state = lock(&self.state);
        self.changed.notify_all();
    }
}

impl Child {
    fn pass_on(&self, received: &Received) {
        if received.from_terminal && self.program.foreground {
            return;
        }
        match Signal::from_named_raw(received.number) {
            // Ctrl-C goes to every process, and a shell relies on that: it does not pass SIGINT on.
            Some(Signal::INT) => self.tree.signal_all(Signal::INT),
            Some(signal) => self.tree.signal(signal),
            None => {}
        }
    }
}
