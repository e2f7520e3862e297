//! The process that stands between kubefault and one program.

use std::io::{self, BufReader};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{Pid, Signal};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

use super::capped::Pump;
use super::family::{Family, Orphans};
pub use super::protocol::SUBCOMMAND;
use super::protocol::{self, Notice, Order, Start};
use super::shadow::ShadowUse;
use super::system;
use crate::base::scratch::Hold;

/// How long to go on killing. A process that runs as another user cannot be killed at all.
const KILL_TIMEOUT: Duration = Duration::from_secs(4);
/// A process may fork between being listed and being killed, so the tree is listed again this often.
const KILL_INTERVAL: Duration = Duration::from_millis(10);

/// The program, as the keeper's threads see it.
struct Kept {
    family: Family,
    pump: Option<Pump>,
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
    // A program that runs in a scratch folder may write there until it has gone.
    let _hold = std::env::current_dir().and_then(|folder| Hold::on_folder_of(&folder));
    let (pid, kept, shadows) = match spawn(&start) {
        Ok(started) => started,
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

    Arc::new(kept).keep(socket, orders);
    drop(shadows);
    Ok(())
}

fn spawn(start: &Start) -> io::Result<(Pid, Kept, Vec<ShadowUse>)> {
    let (program, arguments) = start.words.split_first().ok_or(Errno::NOENT)?;
    let mut shadows = Vec::new();
    for shadow in &start.shadows {
        shadows.push(shadow.enter()?);
    }
    system::set_file_limit(start.file_limit);
    let mut command = Command::new(program);
    command.args(arguments);
    if !start.foreground {
        command.process_group(0);
    }
    let mut pump = None;
    if start.caps_output {
        let (reader, writer) = io::pipe()?;
        command.stdout(writer.try_clone()?);
        command.stderr(writer);
        let log = io::stdout().as_fd().try_clone_to_owned()?;
        pump = Some(Pump::new(reader, log.into()));
    }
    let orphans = if system::adopt_orphans() {
        Orphans::Adopted
    } else {
        Orphans::Tracked
    };
    let pid = Pid::from_child(&command.spawn()?);
    let family = Family::new(pid, orphans);
    Ok((pid, Kept { family, pump }, shadows))
}

impl Kept {
    /// Returns when the tree has gone, or when killing it has been given up.
    fn keep(self: Arc<Self>, socket: UnixStream, orders: BufReader<UnixStream>) {
        let (gone, ended) = mpsc::channel();
        let given_up = gone.clone();
        let kept = self.clone();
        thread::spawn(move || {
            kept.obey(orders);
            _ = given_up.send(());
        });
        let kept = self.clone();
        thread::spawn(move || {
            kept.family.wait(|exit| {
                // Whoever hears of the exit may read the log at once.
                kept.drain();
                _ = protocol::send(&socket, &Notice::Exited(exit));
            });
            _ = gone.send(());
        });
        let kept = self.clone();
        thread::spawn(move || {
            if let Some(pump) = &kept.pump {
                pump.run();
            }
        });
        _ = ended.recv();
        self.drain();
    }

    /// Passes on signals until the socket closes, and then kills the tree.
    fn obey(&self, mut orders: BufReader<UnixStream>) {
        while let Some(order) = protocol::receive(&mut orders) {
            match order {
                Order::SignalProgram(number) => self.family.signal_program(named(number)),
                Order::SignalTree(number) => self.family.signal_all(named(number)),
            }
        }
        // The main thread ends the process as soon as the last of them has gone.
        let deadline = Instant::now() + KILL_TIMEOUT;
        while Instant::now() < deadline {
            self.family.signal_all(Signal::KILL);
            thread::sleep(KILL_INTERVAL);
        }
    }

    fn drain(&self) {
        if let Some(pump) = &self.pump {
            pump.drain();
        }
    }
}

/// kubefault sends only signals that have a name.
fn named(number: i32) -> Signal {
    Signal::from_named_raw(number).unwrap_or(Signal::TERM)
}
