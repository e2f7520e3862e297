//! Making the links of one folder, and moving back what is not a link.

use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::folder::{create_private, is_there, names_in};
use super::names::Names;
use super::transfer;

/// One folder of a shadow: its top, or one on the way to a hidden path.
pub struct Level {
    pub original: PathBuf,
    pub path: PathBuf,
    /// The same folder in the other shadows.
    pub siblings: Vec<PathBuf>,
    /// The names that are neither linked nor moved back.
    pub reserved: Vec<OsString>,
    /// The original's entries that a program has removed from a shadow.
    pub removed: Names,
}

impl Level {
    pub fn link(&self) -> io::Result<()> {
        // A program may have put a link here, and nothing may be made or removed behind that.
        if self.is_link() {
            fs::remove_file(self.folder())?;
        }
        create_private(&self.path)?;
        for name in self.names(&self.path) {
            if self.is_stale_link(&name) {
                _ = fs::remove_file(self.path.join(name));
            }
        }
        for name in self.names(&self.original) {
            if !self.removed.contains(&name) {
                self.add_link(&self.original, &name)?;
            }
        }
        for sibling in &self.siblings {
            for name in self.names(sibling) {
                if !sibling.join(&name).is_symlink() {
                    self.add_link(sibling, &name)?;
                }
            }
        }
        Ok(())
    }

    fn add_link(&self, folder: &Path, name: &OsString) -> io::Result<()> {
        match symlink(folder.join(name), self.path.join(name)) {
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            other => other,
        }
    }

    /// One entry that cannot be moved does not hold back the others.
    pub fn move_back(&self) -> io::Result<()> {
        if self.is_link() {
            return Ok(());
        }
        let mut result = Ok(());
        for name in self.names(&self.path) {
            result = result.and(self.repeat_rename(&name));
        }
        for name in self.names(&self.path) {
            if !self.is_our_link(&name) {
                result = result.and(self.move_entry(&name));
            }
        }
        result
    }

    /// After `mv x x.old`, the link `x.old` leads to the original's `x`, which a new `x` must not replace.
    fn repeat_rename(&self, name: &OsString) -> io::Result<()> {
        let link = self.path.join(name);
        let Ok(target) = fs::read_link(&link) else {
            return Ok(());
        };
        let Some(old_name) = target.file_name().map(OsString::from) else {
            return Ok(());
        };
        let was_renamed = target == self.original.join(&old_name)
            && !self.reserved.contains(&old_name)
            && !self.is_our_link(&old_name);
        if was_renamed && is_there(&target) {
            transfer::put(&target, &self.original.join(name))?;
            fs::remove_file(link)?;
        }
        Ok(())
    }

    fn move_entry(&self, name: &OsString) -> io::Result<()> {
        let entry = self.path.join(name);
        // A link that the program made by way of the shadow would lead nowhere afterwards.
        if let Ok(target) = fs::read_link(&entry)
            && let Ok(inside) = target.strip_prefix(&self.path)
        {
            fs::remove_file(&entry)?;
            symlink(self.original.join(inside), &entry)?;
        }
        create_private(&self.original)?;
        transfer::put(&entry, &self.original.join(name))
    }

    fn is_our_link(&self, name: &OsString) -> bool {
        let Ok(target) = fs::read_link(self.path.join(name)) else {
            return false;
        };
        let leads_into = |folder: &PathBuf| target == folder.join(name);
        leads_into(&self.original) || self.siblings.iter().any(leads_into)
    }

    fn is_stale_link(&self, name: &OsString) -> bool {
        let Ok(target) = fs::read_link(self.path.join(name)) else {
            return false;
        };
        let is_removed = self.removed.contains(name) && target == self.original.join(name);
        self.is_our_link(name) && (is_removed || !is_there(&target))
    }

    fn is_link(&self) -> bool {
        self.folder().is_symlink()
    }

    /// The path with no slash at its end, which would make the system follow a link.
    fn folder(&self) -> &Path {
        self.path.components().as_path()
    }

    fn names(&self, folder: &Path) -> Vec<OsString> {
        let mut names = names_in(folder);
        names.retain(|name| !self.reserved.contains(name));
        names
    }
}
