//! The user's own scenario: a shell command that calls `kubefault settle` at the end of each step.
//!
//! `settle` connects to a socket of the run, sends its name, and waits for one byte.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::Duration;

use super::error::Error;
use super::observer::{Next, Observer};
use crate::base::os::unix_socket;
use crate::base::process::{Exit, ProcessTree};
use crate::oracle::END;

const SOCKET_VARIABLE: &str = "KUBEFAULT_SETTLE";
const LONGEST_NAME: u64 = 200;
/// `settle` sends its name at once, so this is reached only if something else has connected.
const NAME_TIMEOUT: Duration = Duration::from_secs(10);

/// Ends a step of the scenario that this process is part of. Returns once the cluster has settled.
pub fn settle(name: Option<&str>) -> Result<(), Error> {
    let path = std::env::var_os(SOCKET_VARIABLE).ok_or(Error::NotInScenario)?;
    let exchange = || {
        let mut socket = unix_socket::connect(path.as_ref())?;
        socket.write_all(name.unwrap_or_default().as_bytes())?;
        socket.shutdown(Shutdown::Write)?;
        socket.read_exact(&mut [0])
    };
    exchange().map_err(Error::RunIsOver)
}

/// Why the script is no longer acting.
enum Pause {
    Settle {
        name: String,
        socket: UnixStream,
    },
    Ended(Exit),
    /// It is waiting for something that will not happen.
    Blocked,
}

/// Runs the scenario, and returns its exit status. It is 0 if the scenario was stopped for a difference.
pub fn play(command: &str, observer: &mut Observer) -> Result<u8, Error> {
    let host = observer.monitor.host;
    let path = host.dir().join("settle");
    let listener = unix_socket::bind(&path).map_err(Error::Listen)?;
    listener.set_nonblocking(true).map_err(Error::Listen)?;
    let program = host.direct_shell(command).with_env(SOCKET_VARIABLE, &path);

    // A step's own name is not known until it ends, too late for a rule to match it by.
    let mut number = 1;
    observer.begin_step(&numbered(number));
    let script = ProcessTree::start(&program).map_err(|source| Error::Spawn {
        program: "sh".to_owned(),
        source,
    })?;
    loop {
        let expected = observer.expected_step().unwrap_or(END).to_owned();
        match wait_for_pause(&script, &listener, observer, &expected)? {
            Pause::Settle { name, mut socket } => {
                observer.monitor.pulse.restart_waits();
                if observer.settle(&unique(name, number, observer))? == Next::Stop {
                    return Ok(0);
                }
                number += 1;
                observer.begin_step(&numbered(number));
                // If it has gone, the next round finds that the script has ended.
                _ = socket.write_all(b"\n");
            }
            Pause::Ended(Exit::Code(0)) => {
                observer.monitor.pulse.restart_waits();
                observer.settle(END)?;
                return Ok(0);
            }
            Pause::Ended(failure) => {
                observer.settle(&expected)?;
                return Ok(failure.status());
            }
            Pause::Blocked => {
                observer.settle(&expected)?;
                return Ok(0);
            }
        }
    }
}

fn wait_for_pause(
    script: &ProcessTree,
    listener: &UnixListener,
    observer: &mut Observer,
    expected: &str,
) -> Result<Pause, Error> {
    loop {
        match listener.accept() {
            Ok((socket, _)) => return read_name(socket).map_err(Error::Listen),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            Err(error) => return Err(Error::Listen(error)),
        }
        if let Some(exit) = script.exit() {
            return Ok(Pause::Ended(exit));
        }
        if observer.is_lost_cause(expected)? {
            return Ok(Pause::Blocked);
        }
        observer.monitor.tick()?;
    }
}

fn read_name(socket: UnixStream) -> io::Result<Pause> {
    socket.set_nonblocking(false)?;
    socket.set_read_timeout(Some(NAME_TIMEOUT))?;
    let mut name = Vec::new();
    (&socket).take(LONGEST_NAME).read_to_end(&mut name)?;
    let name = String::from_utf8_lossy(&name).into_owned();
    Ok(Pause::Settle { name, socket })
}

fn numbered(number: usize) -> String {
    format!("step-{number}")
}

/// A name that no other checkpoint has, as one in a loop would.
fn unique(name: String, number: usize, observer: &Observer) -> String {
    if name.is_empty() {
        return numbered(number);
    }
    if name == END || observer.has_checkpoint(&name) {
        return format!("{name} ({})", numbered(number));
    }
    name
}
