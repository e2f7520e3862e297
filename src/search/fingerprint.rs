//! Writes down all that a search's results depend on, so that those of two searches are never mixed.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use sha2::{Digest, Sha256};

use super::censor::Censor;
use super::spec::SearchSpec;
use crate::base::redact;
use crate::cluster::{ChartOptions, ManifestReader, Source};
use crate::results::{self, Specification};

/// These say where things are on one machine, and shards may run on several.
const LOCAL_OPTIONS: [&str; 3] = ["--assets", "--kubeconfig", "--offline"];
/// Tools fill these folders as they run. Hidden ones are left out too.
const GENERATED_FOLDERS: [&str; 3] = ["__pycache__", "node_modules", "target"];
/// A folder with more entries than this is a place such as `/usr`, and not an input.
const MAX_ENTRIES: usize = 20_000;
/// A file this small may be just a password, which could be guessed from a long digest.
const GUESSABLE_BYTES: u64 = 128;

/// The options of a search, and the files that its command line names.
pub struct Fingerprint<'a> {
    spec: &'a SearchSpec,
    options: Vec<(&'static str, Option<String>)>,
    files: BTreeMap<String, InputFile>,
}

struct InputFile {
    path: PathBuf,
    modified: Option<SystemTime>,
    digest: String,
}

impl<'a> Fingerprint<'a> {
    /// `extra` has options that the spec does not, each after its flag.
    pub fn take(spec: &'a SearchSpec, extra: Vec<(&'static str, String)>) -> Self {
        let mut options = spec.run.options();
        for (flag, script) in spec.hooks() {
            options.push((flag, Some(script.into())));
        }
        options.retain(|(flag, _)| !LOCAL_OPTIONS.contains(flag));

        let mut words: Vec<String> = Vec::new();
        for word in &spec.run.command {
            words.push(word.to_string_lossy().into_owned());
        }
        words.extend(options.iter().filter_map(|(_, value)| value.clone()));
        for (flag, value) in extra {
            options.push((flag, Some(value)));
        }
        let mut fingerprint = Self {
            spec,
            options,
            files: BTreeMap::new(),
        };
        for name in words.iter().flat_map(|word| possible_names(word)) {
            fingerprint.add_input(&name);
        }
        let deploy = spec.run.cluster.sandbox().and_then(|it| it.deploy.as_ref());
        let samples = spec.run.workload.controller().map(|it| &it.samples);
        for path in samples
            .into_iter()
            .flatten()
            .chain(deploy.map(|it| &it.path))
        {
            fingerprint.add_kustomization(path);
        }
        fingerprint
    }

    /// Leaves out the files that have been written since, which the command makes and does not read.
    pub fn forget_outputs(&mut self) {
        self.files
            .retain(|_, file| modified(&file.path) == file.modified);
    }

    /// What may be saved and shared. It has no credential.
    pub fn specification(&self, censor: &Censor) -> Specification {
        let mut options: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for (flag, value) in &self.options {
            let values = options.entry((*flag).into()).or_default();
            if let Some(value) = value {
                values.push(redact::text(&censor.hide(value)));
            }
        }
        let mut files = BTreeMap::new();
        for (name, file) in &self.files {
            files.insert(censor.hide(name), file.digest.clone());
        }
        Specification {
            command: self.spec.command_line(censor),
            options: Some(options),
            files,
        }
    }

    /// Adds the file, the folder or the program on PATH that has this name, if one has.
    fn add_input(&mut self, name: &str) {
        let path = Path::new(name);
        if path.is_dir() {
            for file in files_in(path).unwrap_or_default() {
                self.add_file(&file.to_string_lossy(), &file);
            }
        } else if path.is_file() {
            self.add_file(name, path);
        } else if let Some(program) = find_program(name) {
            self.add_file(name, &program);
        }
    }

    /// A kustomization reads files outside its folder, so what it renders counts too.
    fn add_kustomization(&mut self, path: &Path) {
        let source @ Source::Kustomization(_) = Source::at(path) else {
            return;
        };
        let rendered = source.render(&mut ManifestReader::default(), &ChartOptions::default());
        let mut hasher = Sha256::new();
        // One that cannot be rendered ends the search at its first run.
        for manifest in rendered.into_iter().flatten() {
            hasher.update(manifest.object.to_string());
        }
        let file = InputFile {
            path: path.into(),
            modified: modified(path),
            digest: hex::encode(&hasher.finalize()[..12]),
        };
        self.files
            .insert(format!("{}, as rendered", path.display()), file);
    }

    fn add_file(&mut self, name: &str, path: &Path) {
        if self.files.contains_key(name) {
            return;
        }
        let modified = modified(path);
        // What we cannot read, the command cannot either.
        if let Ok(digest) = digest_of(path) {
            let path = path.into();
            let file = InputFile {
                path,
                modified,
                digest,
            };
            self.files.insert(name.into(), file);
        }
    }
}

/// The word itself, and its parts if it is a script or an assignment.
fn possible_names(word: &str) -> Vec<String> {
    let mut names = vec![word.to_owned()];
    let is_separator = |c: char| c.is_whitespace() || "=,:;&|<>()'\"".contains(c);
    for part in word.split(is_separator) {
        // Go's `./...` means a folder and all below it.
        names.push(part.trim_end_matches("/...").to_owned());
    }
    // What the system keeps in these changes all the time.
    let is_system = |name: &String| {
        let path = Path::new(name);
        path.parent().is_none()
            || ["/dev", "/proc", "/sys"]
                .iter()
                .any(|it| path.starts_with(it))
    };
    names.retain(|name| !is_system(name) && Path::new(name) != std::env::temp_dir());
    names
}

/// The files below a folder that a command may read. `None` if there are too many.
pub(super) fn files_in(folder: &Path) -> Option<Vec<PathBuf>> {
    let mut entries_left = MAX_ENTRIES;
    let mut files = Vec::new();
    list_files(folder, &mut files, &mut entries_left)?;
    Some(files)
}

/// Returns `None` if there are too many. Links to folders are not followed.
fn list_files(folder: &Path, files: &mut Vec<PathBuf>, entries_left: &mut usize) -> Option<()> {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        *entries_left = entries_left.checked_sub(1)?;
        let path = entry.path();
        if is_generated(&entry.file_name()) {
            continue;
        }
        if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            if path.is_file() {
                files.push(path);
            }
        } else if !results::is_folder_of_a_search(&path) {
            list_files(&path, files, entries_left)?;
        }
    }
    Some(())
}

fn is_generated(name: &OsStr) -> bool {
    name.as_bytes().starts_with(b".") || GENERATED_FOLDERS.iter().any(|it| name == *it)
}

fn find_program(name: &str) -> Option<PathBuf> {
    if name.contains('/') {
        return None;
    }
    let folders = std::env::var_os("PATH")?;
    let mut paths = std::env::split_paths(&folders).map(|folder| folder.join(name));
    paths.find(|path| path.is_file())
}

fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).ok()?.modified().ok()
}

fn digest_of(path: &Path) -> io::Result<String> {
    let file = File::open(path)?;
    let is_guessable = file.metadata()?.len() <= GUESSABLE_BYTES;
    let mut reader = BufReader::with_capacity(1 << 16, file);
    let mut hasher = Sha256::new();
    loop {
        let bytes = reader.fill_buf()?;
        if bytes.is_empty() {
            break;
        }
        hasher.update(bytes);
        let length = bytes.len();
        reader.consume(length);
    }
    let length = if is_guessable { 2 } else { 12 };
    Ok(hex::encode(&hasher.finalize()[..length]))
}
