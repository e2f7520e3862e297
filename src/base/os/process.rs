//! Process trees and signals.

pub use system::*;

#[cfg(target_os = "linux")]
mod system {
    use rustix::process::{Pid, getpid};

    /// Makes orphaned descendants our children, so that [`descendants`] still finds them.
    pub fn adopt_orphans() {
        _ = rustix::process::set_child_subreaper(Some(getpid()));
    }

    pub fn descendants() -> Vec<Pid> {
        let with_parent = |entry: std::fs::DirEntry| {
            let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
            let stat = std::fs::read(entry.path().join("stat")).ok()?;
            let parent = String::from_utf8_lossy(&stat)
                .rsplit_once(')')?
                .1
                .split_whitespace()
                .nth(1)?
                .parse()
                .ok()?;
            Some((pid, Pid::from_raw(parent)?))
        };
        let mut others: Vec<_> = std::fs::read_dir("/proc")
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(with_parent)
            .collect();
        let (mut family, mut visited) = (vec![getpid()], 0);
        while let Some(&elder) = family.get(visited) {
            family.extend(
                others
                    .extract_if(.., |(_, parent)| *parent == elder)
                    .map(|(pid, _)| pid),
            );
            visited += 1;
        }
        family.split_off(1)
    }

    /// Whether a signal came from a terminal, which sends it to the whole foreground group.
    pub fn sent_by_terminal(signal: &libc::siginfo_t) -> bool {
        signal.si_code == libc::SI_KERNEL && signal.si_signo != libc::SIGHUP
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use rustix::process::Pid;

    pub fn adopt_orphans() {}

    pub fn descendants() -> Vec<Pid> {
        Vec::new()
    }

    pub fn sent_by_terminal(signal: &libc::siginfo_t) -> bool {
        matches!(signal.si_signo, libc::SIGINT | libc::SIGQUIT)
    }
}
