//! The calls about processes that differ between operating systems.

use std::collections::HashMap;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::LazyLock;

use rustix::process::{Pid, Resource, Rlimit, Signal, getpid, getrlimit, kill_process, setrlimit};

/// macOS reports no maximum, but refuses more than its `OPEN_MAX`.
const MACOS_OPEN_MAX: u64 = 10_240;

static ORIGINAL_FILE_LIMIT: LazyLock<Rlimit> = LazyLock::new(|| getrlimit(Resource::Nofile));

/// Lets this process open as many files as it may ask for. A
/// [`ProcessTree`](super::ProcessTree) keeps the old limit.
pub fn raise_file_limit() {
    let original = *ORIGINAL_FILE_LIMIT;
    let fallback = original.current.max(Some(MACOS_OPEN_MAX));
    set_file_limit(original.maximum.or(fallback));
}

pub(super) fn original_file_limit() -> Option<u64> {
    ORIGINAL_FILE_LIMIT.current
}

pub(super) fn set_file_limit(current: Option<u64>) {
    let maximum = ORIGINAL_FILE_LIMIT.maximum;
    _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });
}

/// Makes orphaned descendants our children, so that [`descendants`] still finds them. Says whether it could.
#[cfg(target_os = "linux")]
pub(super) fn adopt_orphans() -> bool {
    rustix::process::set_child_subreaper(Some(getpid())).is_ok()
}

#[cfg(not(target_os = "linux"))]
pub(super) fn adopt_orphans() -> bool {
    false
}

pub(super) fn signal(pid: Pid, signal: Signal) {
    if may_be_signalled(pid) {
        _ = kill_process(pid, signal);
    }
}

/// No child has a number below 2. To `kill`, those mean init, a whole group, or every process.
pub(super) fn may_be_signalled(pid: Pid) -> bool {
    pid.as_raw_pid() > 1 && pid != getpid()
}

/// Runs a hidden subcommand of our own binary, under another name.
pub(super) fn own_command(name: &str, subcommand: &str) -> io::Result<Command> {
    let executable = std::env::current_exe()?;
    // Otherwise the error would say that the program to be kept does not exist.
    if !executable.exists() {
        return Err(io::Error::other(
            "kubefault's own file was replaced or removed while it ran; start it again",
        ));
    }
    let mut command = Command::new(executable);
    command.arg0(name);
    command.arg(subcommand);
    Ok(command)
}

/// Sets the name that `ps` shows and `pkill` matches, where that is possible.
pub(super) fn rename(name: &str) {
    if cfg!(target_os = "linux") {
        _ = std::fs::write("/proc/self/comm", name);
    }
}

/// A row of the system's table of processes.
pub(super) struct Process {
    pub pid: Pid,
    pub parent: Option<Pid>,
    pub group: Option<Pid>,
    /// When it started, in the system's own unit.
    pub started: u64,
    /// Whether it only waits to be reaped.
    pub has_ended: bool,
}

/// Every process below `root`, parents before their children.
pub fn descendants(root: Pid) -> Vec<Pid> {
    let family = with_descendants(processes(), |process| process.parent == Some(root));
    family.iter().map(|process| process.pid).collect()
}

/// The processes that are wanted, and then all below them.
pub(super) fn with_descendants(
    table: Vec<Process>,
    is_wanted: impl Fn(&Process) -> bool,
) -> Vec<Process> {
    let mut family = Vec::new();
    let mut children: HashMap<Option<Pid>, Vec<Process>> = HashMap::new();
    for process in table {
        if is_wanted(&process) {
            family.push(process);
        } else {
            children.entry(process.parent).or_default().push(process);
        }
    }
    let mut visited = 0;
    while let Some(elder) = family.get(visited) {
        family.extend(children.remove(&Some(elder.pid)).unwrap_or_default());
        visited += 1;
    }
    family
}

pub(super) fn processes() -> Vec<Process> {
    processes_among(|_| true)
}

/// `is_wanted` is asked about every process there is.
#[cfg(target_os = "linux")]
pub(super) fn processes_among(mut is_wanted: impl FnMut(Pid) -> bool) -> Vec<Process> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = entries.filter_map(|entry| pid_of(entry.file_name().to_str()?.parse().ok()?));
    pids.filter(|pid| is_wanted(*pid))
        .filter_map(read_process)
        .collect()
}

#[cfg(target_os = "linux")]
fn read_process(pid: Pid) -> Option<Process> {
    let stat = std::fs::read(format!("/proc/{}/stat", pid.as_raw_nonzero())).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The line reads "PID (NAME) STATE PARENT …", and the name may hold any character.
    let (_, after_name) = stat.rsplit_once(')')?;
    let fields: Vec<_> = after_name.split_whitespace().collect();
    Some(Process {
        pid,
        parent: pid_of(fields.get(1)?.parse().ok()?),
        group: pid_of(fields.get(2)?.parse().unwrap_or(0)),
        started: fields.get(19)?.parse().ok()?,
        has_ended: *fields.first()? == "Z",
    })
}

#[cfg(not(target_os = "linux"))]
pub(super) fn processes_among(mut is_wanted: impl FnMut(Pid) -> bool) -> Vec<Process> {
    use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

    let Ok(mut system) = System::new() else {
        return Vec::new();
    };
    let details = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
    let row = |process: &sysinfo::Process| {
        // This leaves out the kernel, which has the number 0 and the group 0.
        let pid = pid_of(process.pid().as_u32())?;
        Some(Process {
            pid,
            group: rustix::process::getpgid(Some(pid)).ok(),
            parent: process.parent().and_then(|parent| pid_of(parent.as_u32())),
            started: process.start_time(),
            has_ended: process.status() == ProcessStatus::Zombie,
        })
    };
    let table = system.processes().values().filter_map(row);
    table.filter(|process| is_wanted(process.pid)).collect()
}

fn pid_of(number: u32) -> Option<Pid> {
    Pid::from_raw(number.try_into().ok()?)
}

/// Whether a signal came from a terminal, which sends it to the whole foreground group.
#[cfg(target_os = "linux")]
pub fn sent_by_terminal(signal: &libc::siginfo_t) -> bool {
    signal.si_code == libc::SI_KERNEL && signal.si_signo != libc::SIGHUP
}

/// Whether a signal is one that a terminal sends to the whole foreground group.
#[cfg(not(target_os = "linux"))]
pub fn sent_by_terminal(signal: &libc::siginfo_t) -> bool {
    matches!(signal.si_signo, libc::SIGINT | libc::SIGQUIT)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_that_means_more_than_a_child_is_refused() {
        assert_eq!(pid_of(0), None);
        assert_eq!(pid_of(u32::MAX), None);
        assert!(!may_be_signalled(Pid::INIT));
        assert!(!may_be_signalled(getpid()));
    }
}
