//! Runs the command in namespaces of its own.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

use super::{Error, Isolation, cannot, cannot_run, namespaces, network, view};

/// Takes each kind of step that [`run`] takes. Ubuntu lets the namespaces be made, and then denies their use.
pub fn try_out() -> Result<(), Error> {
    let private = namespaces::enter()?;
    view::mount_empty(&private, Path::new("/tmp"))?;
    rustix::process::chroot("/").map_err(cannot("change the root"))?;
    network::leave_the_machines()
}

pub fn run(mut command: Command, isolation: &Isolation) -> Result<u8, Error> {
    let program = PathBuf::from(command.get_program());
    let private = namespaces::enter()?;
    rustix::system::sethostname(isolation.hostname.as_bytes())
        .map_err(cannot("set the host name"))?;
    view::enter(&private, isolation)?;
    let Some(private_network) = &isolation.network else {
        return Err(cannot_run(&program, command.exec()));
    };

    // The command gets these signals itself, and needs its network until it has ended.
    for signal in [SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2] {
        signal_hook::flag::register(signal, Arc::default()).map_err(cannot("catch signals"))?;
    }
    // The proxy sees this process as its client, and rules and the journal should have the command's name for it.
    if let Some(name) = program.file_name() {
        _ = fs::write("/proc/self/comm", name.as_bytes());
    }
    network::enter(private_network)?;
    let status = command
        .status()
        .map_err(|cause| cannot_run(&program, cause))?;
    match status.signal() {
        Some(number) => Ok((number as u8).saturating_add(128)),
        None => Ok(status.code().unwrap_or_default() as u8),
    }
}
