//! Checks the paths that a proxy is about to write, before it writes any.

use std::path::{Path, PathBuf};

use super::dir::Dir;
use super::kubeconfigs::check_replaceable;
use super::settings::Settings;
use crate::base::file;
use crate::journal;
use crate::k8s::kubeconfig::Kubeconfig;

const OWN_FILE: &str = "a file that the proxy keeps in its directory";

/// Refuses to replace any file that kubefault did not write, and to write two things to one file.
pub fn check(settings: &Settings, dir: &Dir, real: &Kubeconfig) -> Result<(), file::Error> {
    check_replaceable(&dir.kubeconfig(), real)?;
    check_replaceable(&dir.direct_kubeconfig(), real)?;
    if let Some(path) = &settings.write_kubeconfig {
        check_replaceable(path, real)?;
        check_apart(path, &dir.other_files(), OWN_FILE)?;
    }
    if let Some(path) = &settings.journal {
        file::may_replace(path, journal::MARK, "not a journal")?;
        check_apart(path, &dir.other_files(), OWN_FILE)?;
        check_apart(path, &[dir.kubeconfig()], OWN_FILE)?;
        let kubeconfig = settings.write_kubeconfig.as_slice();
        check_apart(path, kubeconfig, "also given as --write-kubeconfig")?;
    }
    Ok(())
}

fn check_apart(path: &Path, others: &[PathBuf], what: &'static str) -> Result<(), file::Error> {
    if file::is_stream(path) {
        return Ok(());
    }
    let is_taken = others.iter().any(|other| resolved(other) == resolved(path));
    if is_taken {
        return Err(file::Error::WouldOverwrite(path.into(), what));
    }
    Ok(())
}

/// The one name of a file that need not exist yet.
fn resolved(path: &Path) -> PathBuf {
    if let Ok(existing) = path.canonicalize() {
        return existing;
    }
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => resolved(folder).join(name),
        _ => path,
    }
}
