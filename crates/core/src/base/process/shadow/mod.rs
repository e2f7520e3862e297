//! A folder of links that stands for another, but for a few paths in it.
//!
//! Writing through a link changes the original at once. An entry that a program makes beside the
//! links, or puts in place of one, is moved to the original when the shadow's last user leaves.
//! Removing a link never removes what it leads to: the entry is only gone from the original's shadows.

mod folder;
mod level;
mod names;
mod transfer;

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use self::folder::{create_private, is_there, names_in};
use self::level::Level;
use self::names::Names;
use crate::base::scratch::Hold;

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
    /// What is new is not safe until it has been moved, which may be after kubefault has died.
    _hold: Hold,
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
        self.note_removals()?;
        self.link_family()
    }

    /// A [`ProcessTree`](super::ProcessTree) does this for its program's shadows.
    pub fn enter(&self) -> io::Result<ShadowUse> {
        let hold = Hold::on_folder_of(self.path())?;
        let _turn = self.take_turn()?;
        self.note_removals()?;
        self.link_family()?;
        let folder = File::open(self.path())?;
        folder.lock_shared()?;
        Ok(ShadowUse {
            shadow: self.clone(),
            folder,
            _hold: hold,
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

    fn link_family(&self) -> io::Result<()> {
        self.link_all()?;
        self.siblings().iter().try_for_each(Self::link_all)
    }

    fn link_all(&self) -> io::Result<()> {
        self.levels().iter().try_for_each(Level::link)?;
        let shown = names_in(self.path()).into_iter().collect();
        names::write(&self.shown_file(), &shown)
    }

    /// It lists what the shadow's top held when it was last linked.
    fn shown_file(&self) -> PathBuf {
        self.path().with_added_extension("shown")
    }

    fn removed_file(&self) -> PathBuf {
        self.parent().join(".removed")
    }

    /// A hook that clears a file away must not have it come back for the command.
    fn note_removals(&self) -> io::Result<()> {
        let mut removed = names::read(&self.removed_file());
        for shadow in self.siblings().iter().chain([self]) {
            for name in names::read(&shadow.shown_file()) {
                if !is_there(&shadow.path().join(&name)) && is_there(&self.original().join(&name)) {
                    removed.insert(name);
                }
            }
        }
        names::write(&self.removed_file(), &removed)
    }

    /// One entry that cannot be moved does not hold back the others.
    fn move_back(&self) -> io::Result<()> {
        let mut removed = names::read(&self.removed_file());
        // What a program has made again under a removed name is shown from now on.
        removed.retain(|name| !is_there(&self.path().join(name)));
        names::write(&self.removed_file(), &removed)?;
        let mut moved = Ok(());
        for level in self.levels() {
            moved = moved.and(level.move_back());
        }
        moved
    }

    fn siblings(&self) -> Vec<Self> {
        let mut siblings = Vec::new();
        for name in names_in(self.parent()) {
            let path = self.parent().join(name);
            if path != self.path() && path.is_dir() {
                siblings.push(Self {
                    path: path.into(),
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
            removed: if folder == Path::new("") {
                names::read(&self.removed_file())
            } else {
                Names::new()
            },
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
        self.shadow.note_removals()?;
        let mut moved = Ok(());
        if self.folder.try_lock().is_ok() {
            moved = self.shadow.move_back();
            self.folder.unlock()?;
        }
        self.shadow.link_family()?;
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

#[cfg(test)]
mod tests;
