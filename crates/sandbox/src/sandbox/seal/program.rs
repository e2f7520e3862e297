//! Sealing a program that kubefault starts.

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use uzers::os::unix::UserExt;

use super::{caches, java, resolver, variables};
use crate::base::file;
use crate::base::process::{Program, Shadow};

const HOME_KUBECONFIG: &str = ".kube/config";
/// What the program does not see of the user's home folder, and never changes there.
const HIDDEN: &[&str] = &[HOME_KUBECONFIG, ".kube/config.lock", ".kube/kuberc"];

/// Returns `program` with no usual way to a cluster but `kubeconfig`, whose folder gets the shadows.
///
/// It judges the variables that `program` has so far. Those that are set afterwards stand.
pub fn seal(program: Program, kubeconfig: &Path) -> Result<Program, file::Error> {
    let kubeconfig = std::path::absolute(kubeconfig)
        .map_err(|cause| file::Error::Read(kubeconfig.into(), cause))?;
    seal_in(
        program,
        &kubeconfig,
        kubeconfig.parent().unwrap_or(&kubeconfig),
    )
}

/// The shadows go in `folder`. Both paths are absolute.
pub fn seal_in(
    mut program: Program,
    kubeconfig: &Path,
    folder: &Path,
) -> Result<Program, file::Error> {
    let before = program.environment();
    let earlier = std::mem::take(&mut program.shadows);
    let accounts_home = accounts_home();
    let home = match before.get(&OsString::from("HOME")) {
        Some(home) if !home.is_empty() => original_of(Path::new(home), &earlier),
        _ => accounts_home.clone(),
    };
    let java_home = match java::chosen_home(&before) {
        Some(chosen) => original_of(&chosen, &earlier),
        None => accounts_home,
    };
    let shadow = make_shadow(&home, kubeconfig, folder)?;
    let java_shadow = make_shadow(&java_home, kubeconfig, folder)?;

    program = variables::redirect(program, &before, kubeconfig);
    program = caches::pin(program, &before, &home);
    program = java::redirect(program, &before, java_shadow.path());
    program = resolver::hide_apiserver(program, &before);
    program = program.with_env("HOME", shadow.path());
    program.shadows = vec![shadow, java_shadow];
    program.shadows.dedup();
    Ok(program)
}

/// A container's user may have no account, and then has `/` for a home.
fn accounts_home() -> PathBuf {
    match uzers::get_user_by_uid(uzers::get_current_uid()) {
        Some(user) if user.home_dir().is_absolute() => user.home_dir().into(),
        _ => "/".into(),
    }
}

/// A program that is sealed again gets a shadow of its real home, and not of its first shadow.
fn original_of(home: &Path, earlier: &[Shadow]) -> PathBuf {
    match earlier.iter().find(|shadow| shadow.path() == home) {
        Some(shadow) => shadow.original().into(),
        None => std::path::absolute(home).unwrap_or_else(|_| home.into()),
    }
}

/// Each pair of a home and a kubeconfig has its own shadow. The name is short, for the sake of sockets in it.
fn make_shadow(home: &Path, kubeconfig: &Path, folder: &Path) -> Result<Shadow, file::Error> {
    let mut hasher = DefaultHasher::new();
    home.hash(&mut hasher);
    let mut path = folder.join(format!("home-{:08x}", hasher.finish() as u32));
    path.extend(kubeconfig.file_name());

    let shadow = Shadow::new(home, &path, HIDDEN);
    let failed = |cause| file::Error::Write(path.clone(), cause);
    shadow.refresh().map_err(failed)?;
    point(&path.join(HOME_KUBECONFIG), kubeconfig, folder).map_err(failed)?;
    Ok(shadow)
}

/// An earlier program may have put a file of its own there.
fn point(link: &Path, kubeconfig: &Path, folder: &Path) -> io::Result<()> {
    if fs::read_link(link).is_ok_and(|target| target == kubeconfig) {
        return Ok(());
    }
    let draft = tempfile::Builder::new().make_in(folder, |path| symlink(kubeconfig, path))?;
    draft.persist(link)?;
    Ok(())
}
