//! Reading files of bounded size, and writing them whole or not at all.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {0}: {1}")]
    Read(PathBuf, io::Error),
    #[error("cannot write {0}: {1}")]
    Write(PathBuf, io::Error),
    #[error("{0} is over the size limit of {1} MiB")]
    TooLarge(PathBuf, u64),
    #[error("{0} is {1}, so it will not be overwritten; choose another path")]
    WouldOverwrite(PathBuf, &'static str),
}

pub fn read(path: &Path, limit_mib: u64) -> Result<Vec<u8>, Error> {
    let (limit, mut bytes) = (limit_mib << 20, Vec::new());
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(|cause| Error::Read(path.into(), cause))?;
    match bytes.len() as u64 > limit {
        true => Err(Error::TooLarge(path.into(), limit_mib)),
        false => Ok(bytes),
    }
}

pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<(), Error> {
    replace(path, contents.as_ref(), 0o644).map_err(|cause| Error::Write(path.into(), cause))
}

/// Writes a file that only its owner can read.
pub fn write_private(path: &Path, contents: impl AsRef<[u8]>) -> Result<(), Error> {
    replace(path, contents.as_ref(), 0o600).map_err(|cause| Error::Write(path.into(), cause))
}

pub fn create_dir(path: &Path) -> Result<(), Error> {
    fs::create_dir_all(path).map_err(|cause| Error::Write(path.into(), cause))
}

/// Whether two paths lead to one existing file, through links of either kind.
pub fn same(a: &Path, b: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let identity = |path| {
        fs::metadata(path)
            .ok()
            .filter(|m| m.is_file())
            .map(|m| (m.dev(), m.ino()))
    };
    identity(a).is_some_and(|a| Some(a) == identity(b))
}

/// Whether `path` is a file with contents that do not begin with `mark`.
pub fn holds_other_than(path: &Path, mark: &[u8]) -> bool {
    let mut start = Vec::new();
    if !is_stream(path) {
        _ = File::open(path).and_then(|file| file.take(mark.len() as u64).read_to_end(&mut start));
    }
    !mark.starts_with(&start)
}

/// Refuses a `path` whose contents do not begin with `mark`, saying that it is `otherwise`.
pub fn may_replace(path: &Path, mark: &[u8], otherwise: &'static str) -> Result<(), Error> {
    if holds_other_than(path, mark) {
        Err(Error::WouldOverwrite(path.into(), otherwise))
    } else {
        Ok(())
    }
}

/// Locks and empties a file, but joins a stream where it is.
pub fn create(path: &Path) -> io::Result<File> {
    match path.to_str() {
        // Opened anew, these would have an offset of their own and overwrite the command's output.
        Some("/dev/stdout") => io::stdout().as_fd().try_clone_to_owned().map(File::from),
        Some("/dev/stderr") => io::stderr().as_fd().try_clone_to_owned().map(File::from),
        _ if is_stream(path) => File::options().append(true).open(path),
        _ => {
            let file = File::options().append(true).create(true).open(path)?;
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => Err(io::Error::other(
                    "another proxy is writing it; choose another path",
                )),
                _ => file.set_len(0).map(|()| file),
            }
        }
    }
}

/// A device, a pipe, or a descriptor that we were given.
fn is_stream(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"]
        .iter()
        .any(|name| path.starts_with(name))
        || fs::metadata(path).is_ok_and(|found| !found.is_file())
}

fn replace(path: &Path, contents: &[u8], mode: u32) -> io::Result<()> {
    // A rename would replace it instead of writing to it.
    if is_stream(path) {
        return create(path)?.write_all(contents);
    }
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let parent = path.parent().unwrap_or(Path::new("/"));
    fs::metadata(parent)?;
    let mut draft = tempfile::NamedTempFile::new_in(parent)?;
    draft.write_all(contents)?;
    draft
        .as_file()
        .set_permissions(Permissions::from_mode(mode))?;
    draft.persist(path)?;
    Ok(())
}
