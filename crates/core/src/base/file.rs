//! Reading files of bounded size, and writing them whole or not at all.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

/// The mode that a new file asks for. The umask takes away from it.
const ORDINARY: u32 = 0o666;
const PRIVATE: u32 = 0o600;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {0}: {1}")]
    Read(PathBuf, #[source] io::Error),
    #[error("cannot write {0}: {1}")]
    Write(PathBuf, #[source] io::Error),
    #[error("{0} is over the size limit of {1} MiB")]
    TooLarge(PathBuf, u64),
    #[error("{0} is {1}, so it will not be overwritten; choose another path")]
    WouldOverwrite(PathBuf, &'static str),
}

pub fn read(path: &Path, limit_mib: u64) -> Result<Vec<u8>, Error> {
    let limit = limit_mib << 20;
    let bytes = read_start(path, limit + 1).map_err(|cause| Error::Read(path.into(), cause))?;
    if bytes.len() as u64 > limit {
        return Err(Error::TooLarge(path.into(), limit_mib));
    }
    Ok(bytes)
}

/// Writes a file that is no more open than the umask allows, or than the one it replaces.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<(), Error> {
    let mode = match fs::metadata(path) {
        Ok(existing) => existing.mode() & ORDINARY,
        Err(_) => ORDINARY,
    };
    replace(path, contents.as_ref(), mode).map_err(|cause| Error::Write(path.into(), cause))
}

/// Writes a file that only its owner can read.
pub fn write_private(path: &Path, contents: impl AsRef<[u8]>) -> Result<(), Error> {
    replace(path, contents.as_ref(), PRIVATE).map_err(|cause| Error::Write(path.into(), cause))
}

pub fn create_dir(path: &Path) -> Result<(), Error> {
    fs::create_dir_all(path).map_err(|cause| Error::Write(path.into(), cause))
}

/// Whether two paths lead to one existing file, through links of either kind.
pub fn same(a: &Path, b: &Path) -> bool {
    let (Ok(a), Ok(b)) = (fs::metadata(a), fs::metadata(b)) else {
        return false;
    };
    a.is_file() && a.dev() == b.dev() && a.ino() == b.ino()
}

/// Whether `path` is a file with contents that do not begin with `mark`, or that cannot be read.
pub fn holds_other_than(path: &Path, mark: &[u8]) -> bool {
    if is_stream(path) {
        return false;
    }
    match read_start(path, mark.len() as u64) {
        Ok(start) => !mark.starts_with(&start),
        // A rename needs no access to the file that it replaces.
        Err(_) => path.exists(),
    }
}

/// Refuses a `path` whose contents do not begin with `mark`, saying that it is `otherwise`.
pub fn may_replace(path: &Path, mark: &[u8], otherwise: &'static str) -> Result<(), Error> {
    if holds_other_than(path, mark) {
        return Err(Error::WouldOverwrite(path.into(), otherwise));
    }
    Ok(())
}

/// The same for a format that others write too, in which one of `marks` must stand near the start.
pub fn may_replace_if_marked(
    path: &Path,
    marks: &[&str],
    otherwise: &'static str,
) -> Result<(), Error> {
    const NEAR: u64 = 1024;
    if is_stream(path) || !path.exists() {
        return Ok(());
    }
    let start = read_start(path, NEAR).map_err(|cause| Error::Read(path.into(), cause))?;
    let start = String::from_utf8_lossy(&start);
    if start.is_empty() || marks.iter().any(|mark| start.contains(mark)) {
        return Ok(());
    }
    Err(Error::WouldOverwrite(path.into(), otherwise))
}

/// Opens a file to be written bit by bit. A file is locked and emptied; a stream is joined where it is.
pub fn create(path: &Path) -> io::Result<File> {
    // Opened anew, these would have an offset of their own and overwrite the command's output.
    if path == Path::new("/dev/stdout") {
        return Ok(io::stdout().as_fd().try_clone_to_owned()?.into());
    }
    if path == Path::new("/dev/stderr") {
        return Ok(io::stderr().as_fd().try_clone_to_owned()?.into());
    }
    if is_stream(path) {
        return File::options().append(true).open(path);
    }
    let file = File::options().append(true).create(true).open(path)?;
    // Any other failure means a file system with no locks, which is no reason to refuse.
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        return Err(io::Error::other(
            "another proxy is writing it; choose another path",
        ));
    }
    file.set_len(0)?;
    Ok(file)
}

/// Whether `path` is a device, a pipe, or a descriptor that we were given.
pub fn is_stream(path: &Path) -> bool {
    let descriptors = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"];
    descriptors.iter().any(|name| path.starts_with(name))
        || fs::metadata(path).is_ok_and(|found| !found.is_file())
}

fn read_start(path: &Path, length: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn replace(path: &Path, contents: &[u8], mode: u32) -> io::Result<()> {
    // A rename would replace the stream instead of writing to it.
    if is_stream(path) {
        return create(path)?.write_all(contents);
    }
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let parent = path.parent().unwrap_or(Path::new("/"));
    // If the folder is missing, the error should not name a temporary file that the user never asked for.
    fs::metadata(parent)?;
    let mut draft = tempfile::Builder::new()
        .permissions(Permissions::from_mode(mode))
        .tempfile_in(parent)?;
    draft.write_all(contents)?;
    draft.persist(path)?;
    Ok(())
}
