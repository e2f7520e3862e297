//! Puts a search together from a project's files and a command line.

use std::env;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use clap::ArgMatches;
use clap::error::ErrorKind;

use super::document;
use super::error::Error;
use super::known::{self, KnownEntry};
use super::options::{COMMAND, Options, Request, Settings, complaint};
use super::search_file::{SEARCH_FILE, SearchFile, UNNAMED};
use crate::search::explore::Known;

/// Each search has a folder in here, unless it is given another.
pub const RESULTS_FOLDER: &str = ".kubefault";
/// A command line with one of these asks for some trials and no others.
const NARROWING: [&str; 5] = ["faults", "only", "skip", "seeds", "plan"];

/// The project in the current folder, which may have no files of ours.
pub struct Project {
    pub(super) options: Options,
    file: Option<SearchFile>,
    pub(super) known: Vec<KnownEntry>,
}

impl Project {
    pub fn without_files(options: Options) -> Self {
        Self {
            options,
            file: None,
            known: Vec::new(),
        }
    }

    /// A project whose `kubefault.yaml` is to have this text.
    pub fn of_text(text: &str, options: Options) -> Result<Self, Error> {
        Ok(Self {
            file: Some(SearchFile::parse(text.as_bytes(), &options)?),
            ..Self::without_files(options)
        })
    }

    /// Finds `kubefault.yaml` here or above, and changes to its folder, since its paths are relative
    /// to that. Those of `request` are made to mean what they did.
    pub fn enter(options: Options, request: &mut Request, notify: fn(&str)) -> Result<Self, Error> {
        let here = env::current_dir().map_err(|cause| Error::Folder(".".into(), cause))?;
        let Some(folder) = folder_above(&here)? else {
            return Ok(Self::without_files(options));
        };
        if folder != here {
            options.anchor(&mut request.given, &here);
            env::set_current_dir(folder).map_err(|cause| Error::Folder(folder.into(), cause))?;
            notify(&format!(
                "working in {}, which has {SEARCH_FILE}",
                folder.display()
            ));
        }
        let file = SearchFile::parse(&document::read(SEARCH_FILE.as_ref())?, &options)?;
        let known = known::read(&Vec::from_iter(file.names()))?;
        Ok(Self {
            options,
            file: Some(file),
            known,
        })
    }

    /// The names of the file's searches.
    pub fn names(&self) -> Vec<&str> {
        self.file.iter().flat_map(SearchFile::names).collect()
    }

    /// The arguments of `explore`, as if all had been typed.
    pub fn arguments(&self, request: &Request) -> Result<ArgMatches, Error> {
        let mut settings = self.settings(request)?;
        settings.insert("output".into(), vec![self.output(request)?.into()]);
        let Some(file) = self.file.as_ref().filter(|_| request.is_of_the_file()) else {
            return self
                .options
                .parse(&settings)
                .map_err(|it| Error::Flags(complaint(&it)));
        };
        let name = request.name.as_deref();
        if !settings.contains_key(COMMAND) {
            if name.is_none() && !self.names().is_empty() {
                return Err(Error::NameNeeded(self.names().join(", ")));
            }
            let message =
                "this search has no `command`; add one, such as `command: [./bin/manager]`";
            return Err(file.error_at(name, COMMAND, message.into()));
        }
        let keys = settings.keys().map(String::as_str);
        let own: Vec<&str> = keys
            .filter(|key| !request.given.contains_key(*key))
            .collect();
        file.check_paths(name, &own, &self.options)?;
        self.options.parse(&settings).map_err(|error| {
            let message = complaint(&error);
            match own
                .iter()
                .find(|key| self.is_to_blame(key, &settings, error.kind()))
            {
                Some(key) => file.error_at(name, key, format!("for `{key}`, {message}")),
                None => Error::Flags(message),
            }
        })
    }

    pub fn output(&self, request: &Request) -> Result<PathBuf, Error> {
        let given = self
            .settings(request)?
            .remove("output")
            .and_then(|mut it| it.pop());
        let usual = || Path::new(RESULTS_FOLDER).join(request.name.as_deref().unwrap_or(UNNAMED));
        Ok(given.map_or_else(usual, PathBuf::from))
    }

    /// The known findings of the searches that have the same command as this one. Another program
    /// may have a bug with the same id.
    pub fn known(&self, request: &Request) -> Result<Known, Error> {
        let mut known = Known::default();
        if !request.is_of_the_file() {
            return Ok(known);
        }
        let own = self.settings(request)?;
        let is_narrowed = NARROWING.iter().any(|key| request.given.contains_key(*key));
        for entry in &self.known {
            let theirs = self.settings(&entry.request())?;
            let differences = self.options.differences_in_runs(&own, &theirs);
            if differences.contains(&COMMAND) {
                continue;
            }
            let can_tell = differences.is_empty();
            known.findings.push(entry.to_finding(can_tell));
            // A search of seeds has its rules in each trial, and any other has them beside it.
            if can_tell && !is_narrowed && entry.trial.seed.is_some() == own.contains_key("seeds") {
                known.trials.push(entry.trial.clone());
            }
        }
        Ok(known)
    }

    /// What `git describe` calls the source, for a project that has a file of ours.
    pub fn source_version(&self) -> Option<String> {
        self.file.as_ref()?;
        let described = Command::new("git")
            .args(["describe", "--tags", "--always", "--dirty"])
            .output()
            .ok()?;
        let version = String::from_utf8_lossy(&described.stdout).trim().to_owned();
        described.status.success().then_some(version)
    }

    pub(super) fn settings(&self, request: &Request) -> Result<Settings, Error> {
        if !request.is_of_the_file() {
            return Ok(request.given.clone());
        }
        let file = self.file.as_ref().ok_or(Error::NoFile)?;
        let own = file.settings(request.name.as_deref(), &self.options)?;
        Ok(self.options.overlay(&own, &request.given))
    }

    /// Whether this option alone needs one that is missing.
    fn is_to_blame(&self, key: &str, settings: &Settings, kind: ErrorKind) -> bool {
        let mut alone = settings.clone();
        alone.retain(|other, _| other == key);
        kind == ErrorKind::MissingRequiredArgument && self.options.parse(&alone).is_err()
    }
}

impl KnownEntry {
    /// The search that found it.
    pub(super) fn request(&self) -> Request {
        Request {
            name: self.search.clone(),
            ..Request::default()
        }
    }
}

/// The search stops at the top of a repository.
fn folder_above(here: &Path) -> Result<Option<&Path>, Error> {
    for folder in here.ancestors() {
        let path = folder.join(SEARCH_FILE);
        if let Ok(found) = path.metadata() {
            // Anyone can leave a file in a folder such as /tmp.
            if folder != here && found.uid() != rustix::process::geteuid().as_raw() {
                return Err(Error::Foreign(path));
            }
            return Ok(Some(folder));
        }
        if folder.join(".git").exists() {
            break;
        }
    }
    Ok(None)
}
