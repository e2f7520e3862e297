//! kubefault's cache, which has a folder for each release. A program appears in it whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Seek};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use flate2::read::GzDecoder;

use super::error::Error;
use super::places::{cache, platform};
use super::transfer::SIZE_LIMIT;
use crate::sandbox::need::{APISERVER, CONTROLLER_MANAGER, ETCD};

/// In the order in which they are kept. A run that finds the apiserver then finds its etcd too.
pub const IN_ARCHIVE: [&str; 3] = [ETCD, "kubectl", APISERVER];

pub struct Store(PathBuf);

pub fn is_whole(folder: &Path) -> bool {
    let has = |name: &str| folder.join(name).exists();
    IN_ARCHIVE.into_iter().all(has) && has(CONTROLLER_MANAGER)
}

impl Store {
    pub fn open() -> Result<Self, Error> {
        cache().map(Self).ok_or(Error::NoCache)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn folder_of(&self, version: &str) -> PathBuf {
        self.0.join(format!("{version}-{}", platform()))
    }

    /// Makes other runs wait while the file is open. The methods below need that.
    pub fn lock(&self) -> Result<File, Error> {
        let lock = || {
            fs::create_dir_all(&self.0)?;
            let file = File::create(self.0.join("lock"))?;
            file.lock()?;
            Ok(file)
        };
        lock().map_err(|source| self.unwritable(source))
    }

    /// A file of which nothing is left, however the download ends.
    pub fn unnamed_file(&self) -> Result<File, Error> {
        tempfile::tempfile_in(&self.0).map_err(|source| self.unwritable(source))
    }

    pub fn keep_archive(&self, archive: File, url: &str, folder: &Path) -> Result<(), Error> {
        self.keep(&IN_ARCHIVE, folder, |partial| {
            unpack(archive, partial).map_err(|source| Error::Unpack {
                url: url.into(),
                source,
            })
        })
    }

    pub fn keep_program(&self, mut program: File, name: &str, folder: &Path) -> Result<(), Error> {
        self.keep(&[name], folder, |partial| {
            program.rewind().map_err(|source| self.unwritable(source))?;
            write_program(program, &partial.join(name)).map_err(|source| self.unwritable(source))
        })
    }

    /// Has `fill` write the programs in a folder apart, and then moves them to theirs.
    fn keep(
        &self,
        names: &[&str],
        folder: &Path,
        fill: impl FnOnce(&Path) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let unwritable = |source| self.unwritable(source);
        // The lock makes this name ours, so what a killed run left is cleared by the next.
        let partial = self.0.join("partial");
        _ = fs::remove_dir_all(&partial);
        fs::create_dir(&partial).map_err(unwritable)?;
        if let Err(error) = fill(&partial) {
            _ = fs::remove_dir_all(&partial);
            return Err(error);
        }
        fs::create_dir_all(folder).map_err(unwritable)?;
        for name in names {
            fs::rename(partial.join(name), folder.join(name)).map_err(unwritable)?;
        }
        fs::remove_dir(&partial).map_err(unwritable)
    }

    fn unwritable(&self, source: io::Error) -> Error {
        Error::Cache {
            folder: self.0.clone(),
            source,
        }
    }
}

/// Takes the programs by their file names, so that no path in the archive decides where anything is written.
fn unpack(mut archive: File, folder: &Path) -> io::Result<()> {
    archive.rewind()?;
    for entry in tar::Archive::new(GzDecoder::new(archive)).entries()? {
        let entry = entry?;
        let path = entry.path()?.into_owned();
        let known = IN_ARCHIVE.into_iter().find(|name| path.ends_with(name));
        if let Some(name) = known
            && entry.header().entry_type().is_file()
        {
            write_program(entry.take(SIZE_LIMIT), &folder.join(name))?;
        }
    }
    match IN_ARCHIVE
        .into_iter()
        .find(|name| !folder.join(name).exists())
    {
        Some(name) => Err(io::Error::other(format!("it has no {name}"))),
        None => Ok(()),
    }
}

fn write_program(mut contents: impl Read, path: &Path) -> io::Result<()> {
    let mut file = File::create(path)?;
    file.set_permissions(Permissions::from_mode(0o755))?;
    io::copy(&mut contents, &mut file)?;
    file.sync_all()
}
