//! The control socket in a proxy's directory, however long that directory's path is.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;

use crate::base::os::unix_socket;

pub const NAME: &str = "control.sock";

/// Replaces any socket that is there, so the caller must own the directory.
pub fn bind(dir: &Path) -> io::Result<UnixListener> {
    let path = dir.join(NAME);
    if path.exists() && !remove(dir) {
        let message = format!("{NAME} is there already, and is not a socket that can be replaced");
        return Err(io::Error::new(io::ErrorKind::AlreadyExists, message));
    }
    let listener = unix_socket::bind(&path)?;
    // A directory that was there before may be open to others.
    fs::set_permissions(&path, Permissions::from_mode(0o600))?;
    Ok(listener)
}

/// Says whether there was a socket to remove. Any other file of that name is not ours.
pub fn remove(dir: &Path) -> bool {
    let path = dir.join(NAME);
    let found = path.symlink_metadata();
    found.is_ok_and(|found| found.file_type().is_socket()) && fs::remove_file(path).is_ok()
}

pub fn connect(dir: &Path) -> io::Result<UnixStream> {
    unix_socket::connect(&dir.join(NAME))
}
