//! kubefault's end of a keeper.

use std::fs::File;
use std::io::{self, BufReader};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Child;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal};

use super::program::{Exit, Output, Program};
use super::protocol::{self, Notice, Order, Start};
use super::system;
use crate::base::lock;

/// A running program with all its descendants. Any thread may use it, and dropping it kills them.
pub struct ProcessTree {
    pid: u32,
    keeper: Pid,
    socket: Mutex<UnixStream>,
    progress: Arc<SharedLife>,
}

#[derive(Clone, Copy)]
enum Life {
    Running,
    /// The program has ended, and processes that it started may live on.
    Exited(Exit),
    Gone(Exit),
}

struct SharedLife {
    life: Mutex<Life>,
    changed: Condvar,
}

impl ProcessTree {
    /// Fails as `Command::spawn` does if the program cannot be started.
    pub fn start(program: &Program) -> io::Result<Self> {
        Self::start_notifying(program, || {})
    }

    /// `on_exit` is called on another thread, once [`ProcessTree::exit`] has an answer.
    pub fn start_notifying(
        program: &Program,
        on_exit: impl FnOnce() + Send + 'static,
    ) -> io::Result<Self> {
        let (socket, keepers_end) = UnixStream::pair()?;
        let mut notices = BufReader::new(socket.try_clone()?);
        let mut keeper = spawn_keeper(program, keepers_end)?;
        let pid = match hand_over(program, &socket, &mut notices) {
            Ok(pid) => pid,
            Err(cause) => {
                _ = socket.shutdown(Shutdown::Both);
                _ = keeper.wait();
                return Err(cause);
            }
        };
        let progress = Arc::new(SharedLife {
            life: Mutex::new(Life::Running),
            changed: Condvar::new(),
        });
        let keeper_pid = Pid::from_child(&keeper);
        let shared = progress.clone();
        thread::Builder::new().name("tree".into()).spawn(move || {
            let exit = match protocol::receive(&mut notices) {
                Some(Notice::Exited(exit)) => exit,
                _ => {
                    kill_without_keeper(pid);
                    Exit::KILLED
                }
            };
            shared.set(Life::Exited(exit));
            on_exit();
            _ = keeper.wait();
            shared.set(Life::Gone(exit));
        })?;
        Ok(Self {
            pid,
            keeper: keeper_pid,
            socket: Mutex::new(socket),
            progress,
        })
    }

    /// The program's own process id.
    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// Whether `pid` is one of the tree's processes now.
    pub fn contains(&self, pid: u32) -> bool {
        if lock(&self.progress.life).is_gone() {
            return false;
        }
        let is_wanted = |member: &Pid| member.as_raw_pid().unsigned_abs() == pid;
        pid == self.pid || system::descendants(self.keeper).iter().any(is_wanted)
    }

    /// How the program ended, if it has.
    pub fn exit(&self) -> Option<Exit> {
        lock(&self.progress.life).exit()
    }

    /// Waits for the program, though not for its descendants. Returns `None` if time runs out.
    pub fn wait(&self, timeout: Option<Duration>) -> Option<Exit> {
        let has_exited = |life: Life| life.exit().is_some();
        self.progress.wait_until(has_exited, timeout).exit()
    }

    /// Signals the program alone.
    pub fn signal(&self, signal: Signal) {
        self.order(&Order::SignalProgram(signal.as_raw()));
    }

    /// Signals the program and all its descendants.
    pub fn signal_all(&self, signal: Signal) {
        self.order(&Order::SignalTree(signal.as_raw()));
    }

    /// Sends SIGTERM to every process, and kills those that are left after `grace`.
    pub fn stop(&self, grace: Duration) -> Exit {
        self.signal_all(Signal::TERM);
        self.progress.wait_until(Life::is_gone, Some(grace));
        self.kill()
    }

    /// Sends SIGKILL to every process, and returns once they have all gone.
    pub fn kill(&self) -> Exit {
        _ = lock(&self.socket).shutdown(Shutdown::Write);
        let life = self.progress.wait_until(Life::is_gone, None);
        life.exit().unwrap_or(Exit::KILLED)
    }

    fn order(&self, order: &Order) {
        // This fails only if the keeper has gone, and then so has the tree.
        _ = protocol::send(&lock(&self.socket), order);
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        self.kill();
    }
}

/// The program inherits its environment, directory and output from the keeper.
fn spawn_keeper(program: &Program, socket: UnixStream) -> io::Result<Child> {
    let mut keeper = system::own_command(protocol::PROCESS_NAME, protocol::SUBCOMMAND)?;
    keeper.stdin(OwnedFd::from(socket));
    for name in &program.unset {
        keeper.env_remove(name);
    }
    keeper.envs(program.env.iter().cloned());
    if let Some(dir) = &program.dir {
        keeper.current_dir(dir);
    }
    if let Output::Append(path) | Output::Capped(path) = &program.output {
        let mut options = File::options();
        options.append(true).create(true);
        options.read(matches!(program.output, Output::Capped(_)));
        let log = options.open(path)?;
        keeper.stdout(log.try_clone()?);
        keeper.stderr(log);
    }
    if !program.foreground {
        keeper.process_group(0);
    }
    keeper.spawn()
}

/// Tells the keeper what to run, and returns the program's pid.
fn hand_over(
    program: &Program,
    socket: &UnixStream,
    notices: &mut BufReader<UnixStream>,
) -> io::Result<u32> {
    if program.foreground {
        protocol::send_descriptor(socket, io::stdin().as_fd())?;
    } else {
        protocol::send_descriptor(socket, File::open("/dev/null")?.as_fd())?;
    }
    let start = Start {
        words: program.words.clone(),
        foreground: program.foreground,
        caps_output: matches!(program.output, Output::Capped(_)),
        shadows: program.shadows.clone(),
        file_limit: system::original_file_limit(),
    };
    protocol::send(socket, &start)?;
    match protocol::receive(notices) {
        Some(Notice::Started { pid }) => Ok(pid),
        Some(Notice::CannotStart { errno }) => Err(io::Error::from_raw_os_error(errno)),
        Some(Notice::Exited(_)) | None => Err(io::Error::other("its keeper process ended early")),
    }
}

/// If the keeper itself is killed, this ends the program and those descendants that can still be found.
fn kill_without_keeper(pid: u32) {
    let Some(program) = Pid::from_raw(pid.cast_signed()) else {
        return;
    };
    let descendants = system::descendants(program);
    system::signal(program, Signal::KILL);
    for descendant in descendants {
        system::signal(descendant, Signal::KILL);
    }
}

impl Life {
    fn exit(self) -> Option<Exit> {
        match self {
            Self::Running => None,
            Self::Exited(exit) | Self::Gone(exit) => Some(exit),
        }
    }

    fn is_gone(self) -> bool {
        matches!(self, Self::Gone(_))
    }
}

impl SharedLife {
    fn set(&self, life: Life) {
        *lock(&self.life) = life;
        self.changed.notify_all();
    }

    fn wait_until(&self, reached: impl Fn(Life) -> bool, timeout: Option<Duration>) -> Life {
        let timeout = timeout.unwrap_or(Duration::MAX);
        let (life, _) = self
            .changed
            .wait_timeout_while(lock(&self.life), timeout, |life| !reached(*life))
            .unwrap_or_else(PoisonError::into_inner);
        *life
    }
}
