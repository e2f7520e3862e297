//! A view of this machine's files with the pod's mounts in it, and a /tmp of its own.
//!
//! A mount needs a point to stand on, and none may be made in a folder of this machine's. So each folder on the way
//! to a mount is made anew in memory, and its other entries are bound into it.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use rustix::mount::{MountFlags, MountPropagationFlags, mount, mount_bind_recursive, mount_change};

use super::namespaces::PrivateMounts;
use super::{Error, Isolation, cannot};

struct View<'a> {
    root: &'a Path,
    /// The paths that do not show what this machine has there.
    replaced: Vec<&'a Path>,
}

/// Builds the view, and makes it this process's root. The working directory keeps its path.
pub fn enter(private: &PrivateMounts, isolation: &Isolation) -> Result<(), Error> {
    let working = std::env::current_dir().map_err(cannot("find the working directory"))?;
    let tmp = fs::canonicalize("/tmp").unwrap_or("/tmp".into());
    let mut mounts = isolation.mounts.clone();
    mounts.sort_by_key(|mount| mount.target.components().count());
    let mut view = View {
        root: &isolation.root,
        replaced: mounts.iter().map(|mount| &*mount.target).collect(),
    };
    view.replaced.push(&tmp);

    mount_empty(private, view.root)?;
    // The new root lies under a folder that is bound into it, and must not be copied along with that.
    mount_change(view.root, MountPropagationFlags::UNBINDABLE)
        .map_err(cannot("prepare the new root"))?;
    view.copy_folder(Path::new("/"))
        .map_err(cannot("show this machine's files"))?;
    fs::create_dir_all(view.inside(&tmp)).map_err(cannot("make /tmp"))?;
    for mount in &mounts {
        let what = format!("mount {}", mount.target.display());
        view.bind(&mount.source, &mount.target)
            .map_err(cannot(what))?;
    }
    // These come last, so that no point for a mount is made inside one of them.
    for name in &isolation.kept_in_tmp {
        let kept = tmp.join(name);
        let what = format!("show {}", kept.display());
        view.copy_entry(&kept).map_err(cannot(what))?;
    }

    rustix::process::chroot(view.root).map_err(cannot("change the root"))?;
    std::env::set_current_dir(&working).map_err(cannot(format!("enter {}", working.display())))
}

pub fn mount_empty(_: &PrivateMounts, folder: &Path) -> Result<(), Error> {
    mount("tmpfs", folder, "tmpfs", MountFlags::empty(), None).map_err(cannot("mount a tmpfs"))
}

impl View<'_> {
    fn copy_folder(&self, folder: &Path) -> io::Result<()> {
        fs::create_dir_all(self.inside(folder))?;
        // What the user cannot list has nothing to show.
        for entry in fs::read_dir(folder).into_iter().flatten() {
            self.copy_entry(&entry?.path())?;
        }
        Ok(())
    }

    fn copy_entry(&self, path: &Path) -> io::Result<()> {
        if self.replaced.contains(&path) {
            return Ok(());
        }
        if self.replaced.iter().any(|other| other.starts_with(path)) {
            return self.copy_folder(path);
        }
        let copied = match fs::read_link(path) {
            Ok(leads_to) => symlink(leads_to, self.inside(path)),
            Err(_) => self.bind(path, path),
        };
        // It may have gone meanwhile, be another user's, or be left in an emptyDir by the last start.
        let harmless = [
            io::ErrorKind::NotFound,
            io::ErrorKind::PermissionDenied,
            io::ErrorKind::AlreadyExists,
        ];
        match copied {
            Err(cause) if harmless.contains(&cause.kind()) => Ok(()),
            other => other,
        }
    }

    fn bind(&self, source: &Path, target: &Path) -> io::Result<()> {
        let point = self.inside(target);
        if fs::metadata(source)?.is_dir() {
            fs::create_dir_all(&point)?;
        } else if !point.exists() {
            fs::create_dir_all(point.parent().unwrap_or(self.root))?;
            File::create_new(&point)?;
        }
        Ok(mount_bind_recursive(source, &point)?)
    }

    fn inside(&self, path: &Path) -> PathBuf {
        self.root.join(path.strip_prefix("/").unwrap_or(path))
    }
}
