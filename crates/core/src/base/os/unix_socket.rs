//! Unix sockets whose paths may be of any length.

use std::io;
use std::os::unix::fs::symlink;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::path::Path;

pub fn bind(path: &Path) -> io::Result<UnixListener> {
    with_address(path, UnixListener::bind_addr)
}

pub fn connect(path: &Path) -> io::Result<UnixStream> {
    with_address(path, UnixStream::connect_addr)
}

/// A socket's address holds about 100 bytes, so a longer path is reached through a short-lived link
/// to its folder.
fn with_address<T>(path: &Path, open: impl FnOnce(&SocketAddr) -> io::Result<T>) -> io::Result<T> {
    if let Ok(address) = SocketAddr::from_pathname(path) {
        return open(&address);
    }
    let path = std::path::absolute(path)?;
    let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
        return Err(io::ErrorKind::InvalidInput.into());
    };
    let link = tempfile::Builder::new().make_in("/tmp", |link| symlink(folder, link))?;
    open(&SocketAddr::from_pathname(link.path().join(name))?)
}
