//! The process that stands between kubefault and one program.

use std::io::{self, BufReader};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, WaitStatus, getpid, kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

use super::program::Exit;
pub use super::protocol::SUBCOMMAND;
use super::protocol::{self, Notice, Order, Start};
use super::system;

/// How long to go on killing. A process that runs as another user cannot be killed at all.
const KILL_TIMEOUT: Duration = Duration::from_secs(4);
/// A process may fork between being listed and being killed, so the tree is listed again this often.
const KILL_INTERVAL: Duration = Duration::from_millis(10);

/// The program, as the keeper's two threads see it.
struct Kept {
    pid: Pid,
    /// Once it has been reaped, its pid may be another process's.
    reaped: AtomicBool,
}

/// Runs the program that kubefault names, and returns when its whole tree has gone.
pub fn main() -> io::Result<()> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdin(protocol::receive_descriptor(&socket)?)?;
    let mut orders = BufReader::new(socket.try_clone()?);
    let start: Start = protocol::receive(&mut orders).ok_or(io::ErrorKind::UnexpectedEof)?;

    // These are caught and not ignored, since the program would inherit an ignored signal.
    for signal in [SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2] {
        signal_hook::flag::register(signal, Arc::default())?;
    }
    system::rename(protocol::PROCESS_NAME);
    system::adopt_orphans();
    let pid = match spawn(&start) {
        Ok(pid) => pid,
        Err(cause) => {
            let errno = cause.raw_os_error().unwrap_or(libc::EINVAL);
            return protocol::send(&socket, &Notice::CannotStart { errno });
        }
    };
    // Out of kubefault's group, the keeper survives a SIGKILL to that group and can clean up. Out of
    // its session, it has no bearing on job control. A background keeper has its own group already.
    _ = rustix::process::setsid();
    let started = Notice::Started {
        pid: pid.as_raw_pid().unsigned_abs(),
    };
    // If kubefault has gone already, `obey` finds that out and kills the program.
    _ = protocol::send(&socket, &started);

    let kept = Arc::new(Kept {
        pid,
        reaped: AtomicBool::new(false),
    });
    let shared = kept.clone();
    thread::spawn(move || shared.obey(orders));
    kept.reap_all(&socket);
    Ok(())
}

fn spawn(start: &Start) -> io::Result<Pid> {
    let (program, arguments) = start.words.split_first().ok_or(Errno::NOENT)?;
    system::set_file_limit(start.file_limit);
    let mut command = Command::new(program);
    command.args(arguments);
    if !start.foreground {
        command.process_group(0);
    }
    Ok(Pid::from_child(&command.spawn()?))
}

impl Kept {
    /// Passes on signals until the socket closes, and then kills the tree.
    fn obey(&self, mut orders: BufReader<UnixStream>) {
        while let Some(order) = protocol::receive(&mut orders) {
            match order {
                Order::SignalProgram(number) => self.signal_program(named(number)),
                Order::SignalTree(number) => self.signal_tree(named(number)),
            }
        }
        // The main thread ends the process as soon as it has reaped the last of them.
        let deadline = Instant::now() + KILL_TIMEOUT;
        while Instant::now() < deadline {
            // The program goes first, so that it cannot react to the death of a child.
            self.signal_program(Signal::KILL);
            self.signal_tree(Signal::KILL);
            thread::sleep(KILL_INTERVAL);
        }
        std::process::exit(1);
    }

    fn signal_program(&self, signal: Signal) {
        if !self.reaped.load(Ordering::SeqCst) {
            _ = kill_process(self.pid, signal);
        }
    }

    fn signal_tree(&self, signal: Signal) {
        let tree = system::descendants(getpid());
        if tree.is_empty() {
            // Only Linux can list them.
            self.signal_program(signal);
        }
        for pid in tree {
            _ = kill_process(pid, signal);
        }
    }

    fn reap_all(&self, socket: &UnixStream) {
        loop {
            match rustix::process::wait(WaitOptions::empty()) {
                Ok(Some((pid, status))) if pid == self.pid => {
                    self.reaped.store(true, Ordering::SeqCst);
                    _ = protocol::send(socket, &Notice::Exited(exit_of(status)));
                }
                Ok(_) | Err(Errno::INTR) => {}
                Err(_) => return,
            }
        }
    }
}

/// kubefault sends only signals that have a name.
fn named(number: i32) -> Signal {
    Signal::from_named_raw(number).unwrap_or(Signal::TERM)
}

fn exit_of(status: WaitStatus) -> Exit {
    match status.terminating_signal() {
        Some(number) => Exit::Signal(number as u8),
        None => Exit::Code(status.exit_status().unwrap_or_default() as u8),
    }
}
