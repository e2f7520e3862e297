//! Temporary folders that only their owner can read, and that do not pile up after a SIGKILL.

use std::fs::{self, DirEntry, File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use tempfile::{NamedTempFile, TempDir};

use super::file;

const PREFIX: &str = "kubefault-";
/// The process that made a folder holds a lock on this file in it, until it ends in any way.
const OWNER: &str = ".owner";

/// A private folder in `TMPDIR`, removed when this is dropped.
pub struct Scratch {
    folder: TempDir,
    _owner: File,
}

impl Scratch {
    /// Also removes the folders of kubefault processes that were killed.
    pub fn new() -> Result<Self, file::Error> {
        let parent = std::env::temp_dir();
        remove_abandoned_in(&parent);
        Self::create_in(&parent).map_err(|cause| file::Error::Write(parent, cause))
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    fn create_in(parent: &Path) -> io::Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix(PREFIX)
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(parent)?;
        // The file is locked before it gets its name, so that it is never seen unlocked.
        let draft = NamedTempFile::new_in(&folder)?;
        draft.as_file().lock()?;
        let owner = draft.persist(folder.path().join(OWNER))?;
        Ok(Self {
            folder,
            _owner: owner,
        })
    }
}

/// Removes this user's scratch folders whose process has died.
pub fn remove_abandoned() {
    remove_abandoned_in(&std::env::temp_dir());
}

fn remove_abandoned_in(parent: &Path) {
    let Ok(entries) = fs::read_dir(parent) else {
        return;
    };
    for entry in entries.flatten() {
        if is_abandoned(&entry) {
            _ = fs::remove_dir_all(entry.path());
        }
    }
}

fn is_abandoned(entry: &DirEntry) -> bool {
    if !entry.file_name().to_string_lossy().starts_with(PREFIX) {
        return false;
    }
    // This does not follow a link.
    let Ok(found) = entry.metadata() else {
        return false;
    };
    if !found.is_dir() || found.uid() != rustix::process::geteuid().as_raw() {
        return false;
    }
    File::open(entry.path().join(OWNER)).is_ok_and(|owner| owner.try_lock_shared().is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_folder_whose_owner_has_died_is_removed() {
        let parent = tempfile::tempdir().unwrap();
        let live = Scratch::create_in(parent.path()).unwrap();
        let dead = parent.path().join("kubefault-dead");
        let users_own = parent.path().join("kubefault-results");
        fs::create_dir(&dead).unwrap();
        fs::write(dead.join(OWNER), "").unwrap();
        fs::create_dir(&users_own).unwrap();

        remove_abandoned_in(parent.path());

        assert!(!dead.exists());
        assert!(users_own.exists());
        assert_eq!(live.path().metadata().unwrap().mode() & 0o777, 0o700);
    }
}
