//! A volume's folder, laid out as the kubelet does it, so that a certificate and its key change in one step.
//!
//! Each name is a link into `..data`, which is a link to the folder of the current version.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use super::volumes::Files;
use crate::base::file;

const CURRENT: &str = "..data";
const NEXT: &str = "..data_tmp";

pub struct VolumeFolder {
    path: PathBuf,
    version: u64,
    files: Files,
}

impl VolumeFolder {
    pub fn create(path: PathBuf) -> Result<Self, file::Error> {
        file::create_dir(&path)?;
        Ok(Self {
            path,
            version: 0,
            files: Files::new(),
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn update(&mut self, files: Files) -> Result<(), file::Error> {
        if files != self.files {
            self.swap_in(&files)
                .map_err(|cause| file::Error::Write(self.path.clone(), cause))?;
            self.files = files;
        }
        Ok(())
    }

    fn swap_in(&mut self, files: &Files) -> io::Result<()> {
        let previous = self.path.join(format!("..{}", self.version));
        self.version += 1;
        let version = format!("..{}", self.version);
        let folder = self.path.join(&version);
        fs::create_dir(&folder)?;
        for (name, file) in files {
            let path = folder.join(name);
            fs::create_dir_all(path.parent().unwrap_or(&folder))?;
            fs::write(&path, &file.bytes)?;
            fs::set_permissions(&path, Permissions::from_mode(file.mode))?;
        }
        symlink(&version, self.path.join(NEXT))?;
        fs::rename(self.path.join(NEXT), self.path.join(CURRENT))?;

        let before = top_names(&self.files);
        let after = top_names(files);
        for name in after.difference(&before) {
            symlink(Path::new(CURRENT).join(name), self.path.join(name))?;
        }
        for name in before.difference(&after) {
            fs::remove_file(self.path.join(name))?;
        }
        // The first version has none before it.
        _ = fs::remove_dir_all(previous);
        Ok(())
    }
}

fn top_names(files: &Files) -> BTreeSet<&OsStr> {
    files.keys().filter_map(|path| path.iter().next()).collect()
}

#[cfg(test)]
mod tests {
    use super::super::volumes::VolumeFile;
    use super::*;

    #[test]
    fn files_come_change_and_go() {
        let root = tempfile::tempdir().unwrap();
        let mut folder = VolumeFolder::create(root.path().into()).unwrap();
        let file = |name: &str, text: &str| {
            let bytes = text.into();
            (name.into(), VolumeFile { bytes, mode: 0o400 })
        };
        let read = |name: &str| fs::read_to_string(root.path().join(name)).ok();
        let first = [file("a", "1"), file("in/b", "2")];
        folder.update(first.into()).unwrap();
        assert_eq!(read("in/b").unwrap(), "2");
        folder.update([file("a", "3")].into()).unwrap();
        assert_eq!(read("a").unwrap(), "3");
        assert!(!root.path().join("in").is_symlink());
        assert!(!root.path().join("..1").exists());
    }
}
