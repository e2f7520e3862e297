//! Makes new namespaces for this process.

use std::fs;

use rustix::mount::{MountPropagationFlags, mount_change};
use rustix::process::{getegid, geteuid};
use rustix::thread::UnshareFlags;

use super::{Error, cannot};

/// Proof that this process has a mount namespace from which no mount spreads. Whatever mounts must show it.
pub struct PrivateMounts(());

pub fn unshare(flags: UnshareFlags) -> rustix::io::Result<()> {
    #[expect(
        deprecated,
        reason = "only the flag that unshares descriptors is unsafe, and no caller gives it"
    )]
    rustix::thread::unshare(flags)
}

/// The user stays who they are, so the command has no privilege in the new namespaces unless they are root.
pub fn enter() -> Result<PrivateMounts, Error> {
    let user = geteuid().as_raw();
    let group = getegid().as_raw();
    unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWNS | UnshareFlags::NEWUTS)
        .map_err(cannot("make a user namespace"))?;
    for (name, text) in [
        ("setgroups", "deny".to_owned()),
        ("uid_map", format!("{user} {user} 1")),
        ("gid_map", format!("{group} {group} 1")),
    ] {
        let path = format!("/proc/self/{name}");
        fs::write(&path, text).map_err(cannot(format!("write {path}")))?;
    }
    let private = MountPropagationFlags::PRIVATE | MountPropagationFlags::REC;
    mount_change("/", private).map_err(cannot("make the mounts private"))?;
    Ok(PrivateMounts(()))
}
