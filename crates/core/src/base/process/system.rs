//! The calls about processes that differ between operating systems.

use std::sync::LazyLock;

use rustix::process::{Pid, Resource, Rlimit, getrlimit, setrlimit};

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

/// Makes orphaned descendants our children, so that [`descendants`] still finds them.
pub(super) fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    {
        _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
    }
}

/// Sets the name that `ps` shows and `pkill` matches, where that is possible.
pub(super) fn rename(name: &str) {
    if cfg!(target_os = "linux") {
        _ = std::fs::write("/proc/self/comm", name);
    }
}

/// Every process below `root`, parents before their children. It is empty where there is no `/proc`.
pub fn descendants(root: Pid) -> Vec<Pid> {
    let Ok(entries) = std::fs::read_dir("/proc") else {
        return Vec::new();
    };
    let mut others: Vec<_> = entries.flatten().filter_map(pid_and_parent).collect();
    let mut family = vec![root];
    let mut visited = 0;
    while let Some(&elder) = family.get(visited) {
        let children = others.extract_if(.., |(_, parent)| *parent == elder);
        family.extend(children.map(|(pid, _)| pid));
        visited += 1;
    }
    family.split_off(1)
}

fn pid_and_parent(entry: std::fs::DirEntry) -> Option<(Pid, Pid)> {
    let pid = entry.file_name().to_str()?.parse().ok()?;
    let stat = std::fs::read(entry.path().join("stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The line reads "PID (NAME) STATE PARENT …", and the name may hold any character.
    let (_, after_name) = stat.rsplit_once(')')?;
    let parent = after_name.split_whitespace().nth(1)?.parse().ok()?;
    Some((Pid::from_raw(pid)?, Pid::from_raw(parent)?))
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
