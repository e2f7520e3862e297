//! The control socket in a proxy's directory, however long that directory's path is.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::path::Path;

pub const NAME: &str = "control.sock";

/// Replaces any socket that is there, so the caller must own the directory.
pub fn bind(dir: &Path) -> io::Result<UnixListener> {
    let path = dir.join(NAME);
    _ = fs::remove_file(&path);
    let listener = with_address(dir, UnixListener::bind_addr)?;
    // A directory that was there before may be open to others.
    fs::set_permissions(&path, Permissions::from_mode(0o600))?;
    Ok(listener)
}

pub fn connect(dir: &Path) -> io::Result<UnixStream> {
    with_address(dir, UnixStream::connect_addr)
}

/// A socket's address holds about 100 bytes, so a longer path is reached through a short-lived link.
fn with_address<T>(dir: &Path, open: impl FnOnce(&SocketAddr) -> io::Result<T>) -> io::Result<T> {
    if let Ok(address) = SocketAddr::from_pathname(dir.join(NAME)) {
        return open(&address);
    }
    let target = std::path::absolute(dir)?;
    let link = tempfile::Builder::new().make_in("/tmp", |link| symlink(&target, link))?;
    open(&SocketAddr::from_pathname(link.path().join(NAME))?)
}
