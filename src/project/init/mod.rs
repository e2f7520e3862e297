//! Guesses a project's search from its files. Whether a guess is right is for a run to show.

mod draft;
mod manifests;
mod program;
mod samples;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

pub use self::draft::Guess;
use self::manifests::Installation;
use super::insertion;
use super::known::KNOWN_FILE;
use super::search_file::SEARCH_FILE;
use crate::base::file;
use crate::cluster::{self, Source};

/// Each takes a sandbox and a run to try.
const MAX_GUESSES: usize = 3;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    File(#[from] file::Error),
    #[error(
        "kubefault.yaml is here already, and init overwrites nothing; `kubefault explore` runs its search"
    )]
    Exists,
    #[error(
        "there is no operator, chart, kustomization or manifest here that init knows; run it at the top of the project, or write a kubefault.yaml with `sandbox: true` and a `command`"
    )]
    Unrecognised,
    #[error("{0} looks like what installs this project, and cannot be read: {1}")]
    Unreadable(PathBuf, #[source] Box<cluster::Error>),
    #[error(
        "{0} installs an operator, and its program is not in bin/; build it, as with `make build`, and run init again"
    )]
    NotBuilt(PathBuf),
    #[error(
        "{0} installs an operator with no CRD, so init cannot tell what it acts on; if it has one, run `make manifests`, and otherwise write a kubefault.yaml with `deploy` and `sample`"
    )]
    NoKinds(PathBuf),
    #[error("there is no sample of {0}; put one in config/samples or examples, and run init again")]
    NoSample(String),
}

/// The searches that the project in `root` may have, the likeliest first.
pub fn guesses(root: &Path) -> Result<Vec<Guess>, Error> {
    if root.join(SEARCH_FILE).symlink_metadata().is_ok() {
        return Err(Error::Exists);
    }
    let is_operator = root.join("PROJECT").is_file() || root.join("watches.yaml").is_file();
    let installations = manifests::installations(root, is_operator)?;
    let mut with_kinds = installations
        .iter()
        .filter(|it| it.has_workload && !it.kinds.is_empty() && it.files.is_empty());
    if let Some(installation) = with_kinds.next() {
        match program::find(root, installation) {
            Some(command) => return of_operator(root, installation, &command),
            None if is_operator || root.join("go.mod").is_file() => {
                return Err(Error::NotBuilt(installation.path.clone()));
            }
            None => {}
        }
    } else if is_operator && let Some(installation) = installations.first() {
        return Err(Error::NoKinds(installation.path.clone()));
    }
    let installers = installations.iter().map(|it| of_installer(root, it));
    let guesses: Vec<Guess> = installers.take(MAX_GUESSES).collect();
    if guesses.is_empty() {
        return Err(Error::Unrecognised);
    }
    Ok(guesses)
}

/// Writes the project's two files. One that is there already stays as it is.
pub fn write(root: &Path, guess: &Guess) -> Result<(), Error> {
    create(&root.join(SEARCH_FILE), &guess.text)?;
    // With this committed, the first findings that two branches accept are changes to one file.
    if root.join(KNOWN_FILE).symlink_metadata().is_err() {
        create(&root.join(KNOWN_FILE), &insertion::blank())?;
    }
    Ok(())
}

fn create(path: &Path, text: &str) -> Result<(), file::Error> {
    let written = File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes()));
    written.map_err(|cause| file::Error::Write(path.into(), cause))
}

fn of_operator(
    root: &Path,
    installation: &Installation,
    command: &[String],
) -> Result<Vec<Guess>, Error> {
    let samples = samples::find(root, &installation.kinds);
    if samples.is_empty() {
        let kinds: Vec<&str> = installation
            .kinds
            .iter()
            .map(|it| it.kind.as_str())
            .collect();
        return Err(Error::NoSample(kinds.join(" or ")));
    }
    let likeliest = samples.iter().take(MAX_GUESSES);
    Ok(likeliest
        .map(|sample| Guess::of_operator(installation, sample, command))
        .collect())
}

fn of_installer(root: &Path, installation: &Installation) -> Guess {
    match Source::at(&root.join(&installation.path)) {
        Source::Chart(_) => Guess::of_chart(root, &installation.path),
        Source::Kustomization(_) => Guess::of_kubectl(root, "-k", installation),
        Source::Plain(_) => Guess::of_kubectl(root, "-f", installation),
    }
}
