//! The control socket in a proxy's directory, however long that directory's path is.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;

use crate::base::os::unix_socket;

pub const NAME: &str = "control.sock";

/// Replaces any socket that is there, so the caller must own the directory.
pub fn bind(dir: &Path) -> io::Result<UnixListener> {
    let path = dir.join(NAME);
    _ = fs::remove_file(&path);
    let listener = unix_socket::bind(&path)?;
    // A directory that was there before may be open to others.
    fs::set_permissions(&path, Permissions::from_mode(0o600))?;
    Ok(listener)
}

pub fn connect(dir: &Path) -> io::Result<UnixStream> {
    unix_socket::connect(&dir.join(NAME))
}
