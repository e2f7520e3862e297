//! Reading files of bounded size, and writing them whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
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
    let identity = |path| fs::metadata(path).ok().filter(|m| m.is_file()).map(|m| (m.dev(), m.ino()));
    identity(a).is_some_and(|a| Some(a) == identity(b))
}

/// Whether `path` is a file with contents that do not begin with `mark`.
pub fn holds_other_than(path: &Path, mark: &[u8]) -> bool {
    let mut start = Vec::new();
    if !path.starts_with("/dev") && path.is_file() {
        _ = File::open(path).and_then(|file| file.take(mark.len() as u64).read_to_end(&mut start));
    }
    !mark.starts_with(&start)
}

fn replace(path: &Path, contents: &[u8], mode: u32) -> io::Result<()> {
    // A rename would replace /dev/stdout or a pipe instead of writing to it.
    if path.starts_with("/dev") || fs::metadata(path).is_ok_and(|found| !found.is_file()) {
        return File::options().append(true).open(path)?.write_all(contents);
    }
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let parent = path.parent().unwrap_or(Path::new("/"));
    fs::metadata(parent)?;
    let mut draft = tempfile::NamedTempFile::new_in(parent)?;
    draft.write_all(contents)?;
    draft.as_file().set_permissions(Permissions::from_mode(mode))?;
    draft.persist(path)?;
    Ok(())
}
