//! Moving a file or a folder to a place that may be taken, or on another file system.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use super::folder::{create_private, is_there, names_in};

/// A file replaces a file, and a folder is merged into a folder. No folder is ever replaced.
pub fn put(from: &Path, to: &Path) -> io::Result<()> {
    let is_folder = from.symlink_metadata()?.is_dir();
    if is_folder && to.is_dir() {
        return merge(from, to);
    }
    let is_in_the_way = match to.symlink_metadata() {
        Ok(there) => is_folder || there.is_dir(),
        Err(_) => false,
    };
    if is_in_the_way {
        return put(from, &free_name_beside(to));
    }
    match fs::rename(from, to) {
        Err(cause) if cause.kind() == ErrorKind::CrossesDevices => copy_and_remove(from, to),
        // Another run has just made the same folder.
        Err(cause) if cause.kind() == ErrorKind::DirectoryNotEmpty => merge(from, to),
        other => other,
    }
}

fn merge(from: &Path, to: &Path) -> io::Result<()> {
    // Go's module cache, for one, makes its folders read-only.
    fs::set_permissions(from, Permissions::from_mode(0o700))?;
    let mut result = Ok(());
    for name in names_in(from) {
        result = result.and(put(&from.join(&name), &to.join(&name)));
    }
    result?;
    fs::remove_dir(from)
}

pub(super) fn copy_and_remove(from: &Path, to: &Path) -> io::Result<()> {
    let found = from.symlink_metadata()?;
    if found.is_dir() {
        create_private(to)?;
        merge(from, to)?;
        return fs::set_permissions(to, found.permissions());
    }
    // The draft gets its name only when it is whole.
    let folder = to.parent().unwrap_or(to);
    let drafts = tempfile::Builder::new();
    if found.is_symlink() {
        let target = fs::read_link(from)?;
        let draft = drafts.make_in(folder, |path| symlink(&target, path))?;
        draft.persist(to)?;
    } else if found.is_file() {
        let mut draft = drafts.tempfile_in(folder)?;
        io::copy(&mut File::open(from)?, draft.as_file_mut())?;
        draft.as_file().set_permissions(found.permissions())?;
        draft.as_file().set_modified(found.modified()?)?;
        draft.persist(to)?;
    }
    // A socket or a pipe holds nothing once its program has gone.
    fs::remove_file(from)
}

fn free_name_beside(path: &Path) -> PathBuf {
    let mut free = path.to_owned();
    while is_there(&free) {
        free.as_mut_os_string().push(".new");
    }
    free
}
