//! Finding, signalling and waiting for the processes that one program has started.

use std::collections::HashSet;
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, WaitOptions, WaitStatus, getpid, kill_process_group, wait,
    waitid, waitpid,
};

use super::program::Exit;
use super::system::{self, Process};
use crate::base::lock;

/// How often a tracked program is asked whether it has ended.
const EXIT_INTERVAL: Duration = Duration::from_millis(10);
/// Listing every process takes milliseconds, so a running program's children are noted less often.
const CHECKS_PER_LISTING: u32 = 20;

/// A child of this process, and its descendants.
pub(super) struct Family {
    program: Pid,
    orphans: Orphans,
    state: Mutex<State>,
}

/// How a process is found once its parent has died.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Orphans {
    /// The system makes it our child. Only Linux does.
    Adopted,
    /// It is in the program's own process group, or was seen while its parent lived.
    Tracked,
}

#[derive(Default)]
struct State {
    /// Once the program has been reaped, its number may be another process's, or another group's.
    reaped: bool,
    /// The tracked processes, each with its start time, since a number can be given out again.
    seen: HashSet<(Pid, u64)>,
}

impl Family {
    pub fn new(program: Pid, orphans: Orphans) -> Self {
        Self {
            program,
            orphans,
            state: Mutex::default(),
        }
    }

    pub fn signal_program(&self, signal: Signal) {
        if !lock(&self.state).reaped {
            system::signal(self.program, signal);
        }
    }

    /// The program goes first, so that it cannot react to the death of a child.
    pub fn signal_all(&self, signal: Signal) {
        let others = match self.orphans {
            Orphans::Adopted => {
                self.signal_program(signal);
                system::descendants(getpid())
            }
            Orphans::Tracked => self.signal_group(signal),
        };
        for other in others {
            if other != self.program {
                system::signal(other, signal);
            }
        }
    }

    /// Signals the program, with its group if it has one, and returns the processes outside that.
    fn signal_group(&self, signal: Signal) -> Vec<Pid> {
        let mut state = lock(&self.state);
        if state.reaped {
            return Vec::new();
        }
        // They are listed first, since the program's death cuts its children's ties to it.
        let members = self.track(&mut state);
        let outsiders = members.iter().filter(|one| !self.is_in_own_group(one));
        let outsiders: Vec<Pid> = outsiders.map(|one| one.pid).collect();
        // No group but the program's own can have its number. This also reaches a process that was
        // forked since the listing.
        let has_group = system::may_be_signalled(self.program)
            && kill_process_group(self.program, signal).is_ok();
        if !has_group || outsiders.contains(&self.program) {
            system::signal(self.program, signal);
        }
        outsiders
    }

    /// Returns when every process has gone. `on_exit` is called when the program itself has.
    pub fn wait(&self, on_exit: impl Fn(Exit)) {
        match self.orphans {
            Orphans::Adopted => self.reap_all(on_exit),
            Orphans::Tracked => self.outlast_all(on_exit),
        }
    }

    fn reap_all(&self, on_exit: impl Fn(Exit)) {
        loop {
            match wait(WaitOptions::empty()) {
                Ok(Some((pid, status))) if pid == self.program => {
                    lock(&self.state).reaped = true;
                    on_exit(exit_of(status));
                }
                Ok(_) | Err(Errno::INTR) => {}
                Err(_) => return,
            }
        }
    }

    /// The program is reaped last. Until then its number is taken, so a group of that number is its own.
    fn outlast_all(&self, on_exit: impl Fn(Exit)) {
        let mut checks = 0_u32;
        let exit = loop {
            if let Some(exit) = self.exit_without_reaping() {
                break exit;
            }
            if checks.is_multiple_of(CHECKS_PER_LISTING) {
                self.track(&mut lock(&self.state));
            }
            checks = checks.wrapping_add(1);
            thread::sleep(EXIT_INTERVAL);
        };
        on_exit(exit);
        while !self.track(&mut lock(&self.state)).is_empty() {
            thread::sleep(EXIT_INTERVAL * 5);
        }
        lock(&self.state).reaped = true;
        _ = waitpid(Some(self.program), WaitOptions::empty());
    }

    fn exit_without_reaping(&self) -> Option<Exit> {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT | WaitIdOptions::NOHANG;
        let status = waitid(WaitId::Pid(self.program), options).ok()??;
        match status.terminating_signal() {
            Some(number) => Some(Exit::Signal(number as u8)),
            None => Some(Exit::Code(status.exit_status()? as u8)),
        }
    }

    /// Lists the processes that still run, and remembers them.
    fn track(&self, state: &mut State) -> Vec<Process> {
        if state.reaped {
            return Vec::new();
        }
        let is_known = |process: &Process| {
            process.pid == self.program
                || state.seen.contains(&(process.pid, process.started))
                || self.is_in_own_group(process)
        };
        let mut members = system::with_descendants(system::processes(), is_known);
        members.retain(|member| !member.has_ended);
        state.seen = members.iter().map(|one| (one.pid, one.started)).collect();
        members
    }

    /// A foreground program has no group of its own. It shares kubefault's, which is never signalled.
    fn is_in_own_group(&self, process: &Process) -> bool {
        system::may_be_signalled(self.program) && process.group == Some(self.program)
    }
}

fn exit_of(status: WaitStatus) -> Exit {
    match status.terminating_signal() {
        Some(number) => Exit::Signal(number as u8),
        None => Exit::Code(status.exit_status().unwrap_or_default() as u8),
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Read};
    use std::os::unix::process::CommandExt;
    use std::process::{ChildStdin, ChildStdout, Command, Stdio};
    use std::sync::mpsc;

    use super::*;

    /// A script that is followed as on a system where orphans cannot be adopted.
    struct Script {
        family: Family,
        input: Option<ChildStdin>,
        output: BufReader<ChildStdout>,
    }

    impl Script {
        /// Returns once the script has printed a line.
        #[expect(clippy::zombie_processes, reason = "the family reaps it")]
        fn start(text: &str, has_own_group: bool) -> Self {
            let mut command = Command::new("sh");
            command.args(["-c", text]);
            command.stdin(Stdio::piped()).stdout(Stdio::piped());
            if has_own_group {
                command.process_group(0);
            }
            let mut child = command.spawn().unwrap();
            let mut output = BufReader::new(child.stdout.take().unwrap());
            output.read_line(&mut String::new()).unwrap();
            Self {
                family: Family::new(Pid::from_child(&child), Orphans::Tracked),
                input: child.stdin.take(),
                output,
            }
        }

        /// The output ends only when every process has gone, and holds what a survivor printed.
        fn rest_of_output(mut self) -> String {
            let mut rest = String::new();
            self.output.read_to_string(&mut rest).unwrap();
            rest
        }
    }

    #[test]
    fn a_wrapper_is_killed_with_its_children() {
        for has_own_group in [true, false] {
            // The shell forks no more once it has printed, so one round of signals is enough.
            let text = "(sleep 60 & echo ready; wait; echo survived) & wait";
            let script = Script::start(text, has_own_group);
            script.family.signal_all(Signal::KILL);
            script.family.wait(|exit| assert_eq!(exit, Exit::KILLED));
            assert_eq!(script.rest_of_output(), "");
        }
    }

    #[test]
    fn an_orphan_that_was_never_seen_is_found_by_its_group() {
        let script = Script::start(
            "(sleep 60 & echo ready; wait; echo survived) & exit 3",
            true,
        );
        while script.family.exit_without_reaping().is_none() {
            thread::yield_now();
        }
        let (sender, exits) = mpsc::channel();
        thread::scope(|scope| {
            let family = &script.family;
            let waiting = scope.spawn(move || family.wait(|exit| sender.send(exit).unwrap()));
            assert_eq!(exits.recv().unwrap(), Exit::Code(3));
            assert!(!waiting.is_finished());
            family.signal_all(Signal::KILL);
        });
        assert_eq!(script.rest_of_output(), "");
    }

    #[test]
    fn an_orphan_outside_the_group_is_remembered_and_a_bystander_is_spared() {
        let mut bystander = Script::start("echo ready; read line; echo spared", false);
        let text = "(sleep 60 & echo ready; wait; echo survived) & read line; exit 3";
        let mut script = Script::start(text, false);
        script.family.track(&mut lock(&script.family.state));
        script.input = None;
        script.family.wait(|exit| {
            assert_eq!(exit, Exit::Code(3));
            script.family.signal_all(Signal::KILL);
        });
        assert_eq!(script.rest_of_output(), "");

        bystander.input = None;
        bystander.family.wait(|_| {});
        assert_eq!(bystander.rest_of_output(), "spared\n");
    }

    #[test]
    fn a_number_that_was_given_out_again_is_not_ours() {
        let mut stranger = Script::start("echo ready; read line", true);
        let mut script = Script::start("echo ready; read line", true);
        let family = &script.family;
        let earlier_owner = (stranger.family.program, 0);
        lock(&family.state).seen.insert(earlier_owner);
        let members = family.track(&mut lock(&family.state));
        let members: Vec<_> = members.iter().map(|one| one.pid).collect();
        assert_eq!(members, [family.program]);

        for one in [&mut stranger, &mut script] {
            one.input = None;
            one.family.wait(|_| {});
        }
    }
}
