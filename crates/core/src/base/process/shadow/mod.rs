//! A folder of links that stands for another, but for a few paths in it.
//!
//! Writing through a link changes the original at once. An entry that a program makes beside the
//! links, or puts in place of one, is moved to the original when the shadow's last user leaves.
//! Removing a link never removes what it leads to.

mod folder;
mod transfer;

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use self::folder::{create_private, is_there, names_in};

/// The shadows of one original share a parent folder, and show each other's new entries.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shadow {
    // JSON can carry any `OsString`, but only those paths that are UTF-8.
    original: OsString,
    path: OsString,
    hidden: Vec<OsString>,
}

/// A shadow in use. Dropping the last one moves what is new to the original.
pub struct ShadowUse {
    shadow: Shadow,
    /// Each user holds a shared lock on the shadow's folder.
    folder: File,
}

/// One folder of a shadow: its top, or one on the way to a hidden path.
struct Level {
    original: PathBuf,
    path: PathBuf,
    /// The same folder in the other shadows.
    siblings: Vec<PathBuf>,
    /// The names that are neither linked nor moved back.
    reserved: Vec<OsString>,
}

impl Shadow {
    /// The `hidden` paths, which are relative, are neither shown nor ever written in the original.
    pub fn new(original: &Path, path: &Path, hidden: &[&str]) -> Self {
        Self {
            original: original.into(),
            path: path.into(),
            hidden: hidden.iter().map(OsString::from).collect(),
        }
    }

    pub fn original(&self) -> &Path {
        Path::new(&self.original)
    }

    pub fn path(&self) -> &Path {
        Path::new(&self.path)
    }

    /// Makes the shadow, or brings its links up to date.
    pub fn refresh(&self) -> io::Result<()> {
        let _turn = self.take_turn()?;
        self.link_all()
    }

    /// A [`ProcessTree`](super::ProcessTree) does this for its program's shadows.
    pub fn enter(&self) -> io::Result<ShadowUse> {
        let _turn = self.take_turn()?;
        self.link_all()?;
        let folder = File::open(self.path())?;
        folder.lock_shared()?;
        Ok(ShadowUse {
            shadow: self.clone(),
            folder,
        })
    }

    fn parent(&self) -> &Path {
        self.path().parent().unwrap_or(self.path())
    }

    /// One process at a time changes the shadows of an original.
    fn take_turn(&self) -> io::Result<File> {
        create_private(self.parent())?;
        let parent = File::open(self.parent())?;
        parent.lock()?;
        Ok(parent)
    }

    fn link_all(&self) -> io::Result<()> {
        self.levels().iter().try_for_each(Level::link)
    }

    fn siblings(&self) -> Vec<Self> {
        let mut siblings = Vec::new();
        for name in names_in(self.parent()) {
            let path = self.parent().join(name).into_os_string();
            if path != self.path {
                siblings.push(Self {
                    path,
                    ..self.clone()
                });
            }
        }
        siblings
    }

    /// A folder comes before those inside it.
    fn levels(&self) -> Vec<Level> {
        let mut reserved: Vec<&Path> = Vec::new();
        let mut folders = vec![Path::new("")];
        for hidden in &self.hidden {
            reserved.extend(Path::new(hidden).ancestors());
            folders.extend(Path::new(hidden).ancestors().skip(1));
        }
        folders.sort();
        folders.dedup();

        let siblings = self.siblings();
        let level = |folder: &Path| Level {
            original: self.original().join(folder),
            path: self.path().join(folder),
            siblings: siblings.iter().map(|one| one.path().join(folder)).collect(),
            reserved: reserved
                .iter()
                .filter(|path| path.parent() == Some(folder))
                .filter_map(|path| Some(path.file_name()?.to_owned()))
                .collect(),
        };
        folders.into_iter().map(level).collect()
    }
}

impl ShadowUse {
    fn leave(&self) -> io::Result<()> {
        self.folder.unlock()?;
        if !self.shadow.path().exists() {
            return Ok(());
        }
        let _turn = self.shadow.take_turn()?;
        let mut moved = Ok(());
        if self.folder.try_lock().is_ok() {
            for level in self.shadow.levels() {
                moved = moved.and(level.move_back());
            }
            self.folder.unlock()?;
            self.shadow.link_all()?;
        }
        for sibling in self.shadow.siblings() {
            sibling.link_all()?;
        }
        moved
    }
}

impl Drop for ShadowUse {
    fn drop(&mut self) {
        if let Err(cause) = self.leave() {
            let original = self.shadow.original().display();
            // Unlike `eprintln`, this does not panic if nobody reads it any more.
            let line = format!("kubefault: cannot keep what was written in {original}: {cause}\n");
            _ = io::Write::write_all(&mut io::stderr(), line.as_bytes());
        }
    }
}

impl Level {
    fn link(&self) -> io::Result<()> {
        // A program may have put a link here, and nothing may be made or removed behind that.
        if self.is_link() {
            fs::remove_file(self.folder())?;
        }
        create_private(&self.path)?;
        for name in self.names(&self.path) {
            let link = self.path.join(&name);
            if self.is_our_link(&name) && fs::read_link(&link).is_ok_and(|to| !is_there(&to)) {
                _ = fs::remove_file(link);
            }
        }
        for name in self.names(&self.original) {
            self.add_link(&self.original, &name)?;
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
    fn move_back(&self) -> io::Result<()> {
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

#[cfg(test)]
mod tests;
