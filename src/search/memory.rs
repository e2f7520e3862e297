//! Keeps a search's reference runs for `repeat`, for as long as nothing that they depend on changes.
//!
//! They go with the values of Secrets and the key of their labels, so the file is a private one.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::censor::Censor;
use super::examiner::{Examiner, Learned};
use super::fingerprint::{self, Fingerprint};
use super::spec::SearchSpec;
use crate::base::file;

const MAX_FILE_MIB: u64 = 1024;
/// Whatever else a command depends on, such as the date, is given this long to change unnoticed.
const LIFETIME: Duration = Duration::from_secs(12 * 60 * 60);
/// A shell changes these between one command and the next.
const PASSING_VARIABLES: [&str; 6] = ["_", "OLDPWD", "PWD", "SHLVL", "COLUMNS", "LINES"];

pub struct Memory {
    pub file: PathBuf,
    /// Any file in here may be one that the command reads, as a kustomization reads its bases.
    pub project: PathBuf,
    /// A file in there that no run reads.
    pub unread: PathBuf,
}

/// A digest of all that the reference runs depend on. It is taken before they are made.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Stamp(String);

#[derive(Serialize, Deserialize)]
struct Kept {
    stamp: Stamp,
    learned: Learned,
}

impl Memory {
    /// `None` if runs cannot be reused: any cluster but a sandbox may have changed, and so may a
    /// folder that is too large to look through.
    pub fn stamp(&self, spec: &SearchSpec, fingerprint: &Fingerprint) -> Option<Stamp> {
        if !spec.in_sandbox() {
            return None;
        }
        let mut files = fingerprint::files_in(&self.project)?;
        files.retain(|path| *path != self.unread);
        files.extend(std::env::current_exe());
        files.sort();
        let mut variables: Vec<_> = std::env::vars_os().collect();
        variables.retain(|(name, _)| !PASSING_VARIABLES.iter().any(|it| name == it));
        variables.sort();

        let mut hasher = Sha256::new();
        let named = fingerprint.specification(&Censor::default()).files;
        hasher.update(format!(
            "{:?} {:?} {named:?} {variables:?}",
            spec.run,
            spec.hooks()
        ));
        for path in files {
            let found = fs::metadata(&path).ok()?;
            hasher.update(format!(
                "{path:?} {} {:?}",
                found.len(),
                found.modified().ok()?
            ));
        }
        Some(Stamp(hex::encode(hasher.finalize())))
    }

    /// Runs that cannot be kept are only made again, so a failure is no error.
    pub fn keep(&self, stamp: Stamp, examiner: &Examiner) {
        let learned = examiner.learned();
        _ = file::write_private(&self.file, json!(Kept { stamp, learned }).to_string());
    }

    pub fn recall<'a>(&self, stamp: &Stamp, spec: &'a SearchSpec) -> Option<Examiner<'a>> {
        if age(&self.file)? > LIFETIME {
            return None;
        }
        let kept: Kept =
            serde_json::from_slice(&file::read(&self.file, MAX_FILE_MIB).ok()?).ok()?;
        if kept.stamp != *stamp {
            return None;
        }
        Examiner::recall(spec, kept.learned).ok()
    }
}

fn age(path: &Path) -> Option<Duration> {
    fs::metadata(path).ok()?.modified().ok()?.elapsed().ok()
}
