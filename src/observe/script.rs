//! The user's own scenario: a shell command that calls `kubefault settle` at the end of each step.
//!
//! `settle` connects to a socket of the run, sends its name, and waits for one byte.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::Duration;

use super::error::Error;
use super::host::Host;
use super::monitor::Monitor;
use super::observer::{Next, Observer};
use super::rules::unknown_step;
use crate::base::os::unix_socket;
use crate::base::process::{Exit, ProcessTree};
use crate::oracle::{END, START};
use crate::profile::Rule;
use crate::schedule::Step;

const SOCKET_VARIABLE: &str = "KUBEFAULT_SETTLE";
const LONGEST_NAME: u64 = 200;
/// More steps than any scenario has, since each takes seconds.
const MOST_STEPS: usize = 10_000;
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
    Settle { name: String, socket: UnixStream },
    Ended(Exit),
}

/// Fails if a rule could not fire, in a run that learns the name of each step too late for it.
pub fn check_rules(rules: &[Rule]) -> Result<(), Error> {
    let places: Vec<Step> = (1..=MOST_STEPS).map(|n| Step::numbered(n, None)).collect();
    let mut known = vec![START];
    known.extend(places.iter().map(|step| &*step.name));
    for rule in rules {
        if let Some(step) = unknown_step(rule, &known) {
            return Err(Error::StepNotKnown {
                rule: rule.name.clone(),
                step: step.to_owned(),
            });
        }
    }
    Ok(())
}

/// Runs the scenario, and returns its exit status. It is 0 if the scenario was stopped for a difference.
pub fn play(host: &dyn Host, command: &str, observer: &mut Observer<Monitor>) -> Result<u8, Error> {
    let path = host.dir().join("settle");
    let listener = unix_socket::bind(&path).map_err(Error::Listen)?;
    listener.set_nonblocking(true).map_err(Error::Listen)?;
    let program = host.direct_shell(command).with_env(SOCKET_VARIABLE, &path);

    let mut number = 1;
    observer.begin_step(Step::numbered(number, observer.expected_step()));
    let script = ProcessTree::start(&program).map_err(|source| Error::Spawn {
        program: "sh".to_owned(),
        source,
    })?;
    loop {
        let expected = observer.expected_step().unwrap_or(END).to_owned();
        let mut pause = None;
        observer.wait_for_scenario(&expected, &mut || {
            pause = find_pause(&script, &listener).map_err(Error::Listen)?;
            Ok(pause.is_some())
        })?;
        match pause {
            Some(Pause::Settle { name, mut socket }) => {
                observer.note_action();
                let name = unique(&name, number, |name| observer.has_checkpoint(name));
                if observer.settle(&name)? == Next::Stop {
                    return Ok(0);
                }
                number += 1;
                observer.begin_step(Step::numbered(number, observer.expected_step()));
                // If it has gone, the next round finds that the script has ended.
                _ = socket.write_all(b"\n");
            }
            Some(Pause::Ended(Exit::Code(0))) => {
                observer.note_action();
                observer.settle(END)?;
                return Ok(0);
            }
            Some(Pause::Ended(failure)) => {
                observer.settle(&expected)?;
                return Ok(failure.status());
            }
            // It is waiting for something that will not happen.
            None => {
                observer.settle(&expected)?;
                return Ok(0);
            }
        }
    }
}

fn find_pause(script: &ProcessTree, listener: &UnixListener) -> io::Result<Option<Pause>> {
    match listener.accept() {
        Ok((socket, _)) => read_name(socket).map(Some),
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
            Ok(script.exit().map(Pause::Ended))
        }
        Err(error) => Err(error),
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

/// A name that no other step has. One that comes again, as in a loop, is counted by itself, so that
/// it stays the same when another step is added.
fn unique(given: &str, number: usize, is_taken: impl Fn(&str) -> bool) -> String {
    let wanted = match given {
        "" => Step::numbered(number, None).name.to_string(),
        given => given.to_owned(),
    };
    let mut name = wanted.clone();
    let mut count = 1;
    while name == END || is_taken(&name) {
        count += 1;
        name = format!("{wanted} ({count})");
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::Profile;

    #[test]
    fn a_name_that_comes_again_does_not_depend_on_the_steps_between() {
        let is_taken = |name: &str| ["start", "scale", "scale (2)"].contains(&name);
        assert_eq!(unique("grow", 7, is_taken), "grow");
        assert_eq!(unique("scale", 7, is_taken), "scale (3)");
        assert_eq!(unique("end", 7, is_taken), "end (2)");
        assert_eq!(unique("", 7, is_taken), "step-7");
    }

    #[test]
    fn with_no_reference_a_rule_can_go_only_by_a_steps_place() {
        let is_refused = |rule: &str| {
            let profile = Profile::parse_rules("f", rule, None).unwrap();
            check_rules(&profile.rules).is_err()
        };
        assert!(!is_refused("{match: {step: [start, step-12]}, fault: eof}"));
        assert!(is_refused("{match: {step: [step-1, scale]}, fault: eof}"));
        assert!(is_refused("{match: {not: {step: scale}}, fault: eof}"));
        assert!(is_refused("{fault: {behind: {step: scale}}}"));
    }
}
