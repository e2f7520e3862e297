//! What kubefault remembers of a project between commands. It may hold credentials, so it is kept in
//! the user's cache folder, and not with the results. Losing it costs only time.

use std::env;
use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::known::KNOWN_FILE;
use super::options::Request;
use crate::base::file;
use crate::sandbox::user_folder;
use crate::search::memory::Memory;

const MAX_SEARCHES: usize = 20;
const MAX_FILE_MIB: u64 = 16;
/// Projects come and go, so a file that has not been written for this long is removed.
const LIFETIME: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// A search that was run in this folder.
#[derive(Serialize, Deserialize)]
pub struct PastSearch {
    pub request: Request,
    pub output: PathBuf,
}

/// The latest comes first. Of those that wrote to one folder, only the last is here.
pub fn past_searches() -> Vec<PastSearch> {
    let bytes = path("searches").and_then(|path| file::read(&path, MAX_FILE_MIB).ok());
    serde_json::from_slice(&bytes.unwrap_or_default()).unwrap_or_default()
}

pub fn remember(request: &Request, output: &Path) {
    let Some(path) = path("searches") else {
        return;
    };
    let mut searches = past_searches();
    searches.retain(|past| past.output != output);
    let (request, output) = (request.clone(), output.into());
    searches.insert(0, PastSearch { request, output });
    searches.truncate(MAX_SEARCHES);
    if let Ok(json) = serde_json::to_vec(&searches) {
        _ = file::write_private(&path, json);
    }
    remove_old(path.parent().unwrap_or(&path));
}

/// Where the reference runs of this search are kept.
pub fn memory(request: &Request) -> Option<Memory> {
    let project = env::current_dir().ok()?;
    Some(Memory {
        file: path(&format!("references {}", json!(request.name)))?,
        unread: project.join(KNOWN_FILE),
        project,
    })
}

fn path(what: &str) -> Option<PathBuf> {
    let folder = user_folder("XDG_CACHE_HOME", ".cache")?.join("kubefault/projects");
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(&folder)
        .ok()?;
    let digest = Sha256::digest(format!("{:?} {what}", env::current_dir().ok()?));
    Some(folder.join(format!("{}.json", hex::encode(&digest[..12]))))
}

fn remove_old(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let modified = entry.metadata().and_then(|found| found.modified());
        if modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > LIFETIME)) {
            _ = fs::remove_file(entry.path());
        }
    }
}
