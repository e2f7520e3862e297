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

/// Keeps a scratch folder from being cleared away after its owner has died. It is a shared lock on the folder itself.
pub struct Hold {
    _folder: Option<File>,
}

impl Hold {
    /// Holds the scratch folder that `path` is in. A path outside any needs no hold.
    pub fn on_folder_of(path: &Path) -> io::Result<Self> {
        let Some(folder) = path.ancestors().find(|folder| is_scratch(folder)) else {
            return Ok(Self { _folder: None });
        };
        let folder = File::open(folder)?;
        folder.lock_shared()?;
        Ok(Self {
            _folder: Some(folder),
        })
    }
}

fn is_scratch(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default();
    name.to_string_lossy().starts_with(PREFIX) && folder.join(OWNER).exists()
}

/// Waits until nothing holds a scratch folder, and then removes it.
pub fn remove_once_free(folder: &Path) -> io::Result<()> {
    let lock = File::open(folder)?;
    lock.lock()?;
    fs::remove_dir_all(folder)
}

/// Removes this user's scratch folders whose process has died, and that nothing holds.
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
    let path = entry.path();
    if !is_scratch(&path) {
        return false;
    }
    // This does not follow a link.
    let Ok(found) = entry.metadata() else {
        return false;
    };
    if !found.is_dir() || found.uid() != rustix::process::geteuid().as_raw() {
        return false;
    }
    let has_died = File::open(path.join(OWNER)).is_ok_and(|owner| owner.try_lock_shared().is_ok());
    has_died && File::open(&path).is_ok_and(|folder| folder.try_lock().is_ok())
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

    #[test]
    fn a_folder_outlasts_its_owner_while_a_path_in_it_is_held() {
        let parent = tempfile::tempdir().unwrap();
        let dead = parent.path().join("kubefault-dead");
        fs::create_dir(&dead).unwrap();
        fs::write(dead.join(OWNER), "").unwrap();
        let _hold = Hold::on_folder_of(&dead.join("home/config")).unwrap();

        remove_abandoned_in(parent.path());

        assert!(dead.exists());
    }
}
