//! The folder that a search leaves. Nothing in it is ever overwritten but the search's own files.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::base::file;
use crate::journal;
use crate::results::{self, Exploration, html};
use crate::search::evidence::Mishap;
use crate::search::plan::{self, SearchPlan, Shard};

/// How the first line of a finding's profile begins, after its `# `.
pub const FINDING_MARK: &str = "Found by kubefault explore";
/// What each earlier search left is moved to a numbered folder in here, since someone may have
/// edited or relied on it.
const EARLIER: &str = "earlier";
/// The name under which a run with no faults is kept, if it fails.
const BASELINE: &str = "baseline";
/// The files that are kept for a finding.
const KEPT: [&str; 3] = ["yaml", "jsonl", "log"];

pub struct ResultsFolder {
    path: PathBuf,
    shard: Shard,
    lock: File,
}

impl Drop for ResultsFolder {
    /// A child that is between fork and exec shares the lock, so closing would not release it.
    fn drop(&mut self) {
        _ = self.lock.unlock();
    }
}

impl ResultsFolder {
    /// Fails now, and not after the first trials, if the results could not be written.
    pub fn open(path: &Path, shard: Shard) -> Result<Self, file::Error> {
        file::create_dir(path)?;
        let unwritable = |cause| file::Error::Write(path.into(), cause);
        let folder = Self {
            path: path.into(),
            shard,
            lock: lock(path, shard).map_err(unwritable)?,
        };
        let results = folder.results_path();
        file::may_replace(&results, results::MARK, "not a result of explore")?;
        tempfile::tempfile_in(path).map_err(unwritable)?;
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn file(&self, name: &str, extension: &str) -> PathBuf {
        self.path.join(format!("{name}.{extension}"))
    }

    /// The name of the folder, within this one, that holds this shard's evidence.
    pub fn evidence_name(&self) -> String {
        format!("{}.evidence", self.stem())
    }

    /// The results that an earlier search by this shard saved, if there are any.
    pub fn earlier_results(&self) -> Result<Option<Exploration>, results::Error> {
        let path = self.results_path();
        if !path.exists() {
            return Ok(None);
        }
        Exploration::read(&path).map(Some)
    }

    /// Moves what an earlier search left out of the way, so that it is not taken for this one's.
    pub fn set_earlier_aside(&self) -> Result<(), file::Error> {
        let mut names = Vec::new();
        if let Ok(Some(earlier)) = self.earlier_results() {
            let kept = earlier.trials.into_iter();
            names.extend(kept.filter(|it| it.files.log.is_some()).map(|it| it.name));
        }
        // Other shards may be writing their findings to this folder right now.
        if self.shard.count == 1 {
            names.extend(self.finding_names());
        }
        let baseline = self.file(BASELINE, "jsonl");
        if baseline.exists() && !file::holds_other_than(&baseline, journal::MARK) {
            names.push(BASELINE.into());
        }
        let mut paths = vec![self.results_path(), self.path.join(self.evidence_name())];
        for name in names.iter().filter(|name| plan::is_file_name(name)) {
            paths.extend(KEPT.map(|extension| self.file(name, extension)));
        }
        let page = self.path.join(html::FILE_NAME);
        let is_ours = file::may_replace_if_marked(&page, &[html::MARK], "not a page").is_ok();
        if is_ours && self.shard.count == 1 {
            paths.push(page);
        }
        self.set_aside(&paths)
    }

    pub fn save(&self, results: &Exploration) -> Result<(), file::Error> {
        file::write(&self.results_path(), format!("{:#}\n", json!(results)))
    }

    pub fn save_plan(&self, plan: &SearchPlan) -> Result<PathBuf, file::Error> {
        let path = self.file("plan", "json");
        file::may_replace(&path, plan::MARK, "not a plan")?;
        let text = format!("{:#}\n", json!(plan));
        if fs::read(&path).is_ok_and(|earlier| earlier != text.as_bytes()) {
            self.set_aside(std::slice::from_ref(&path))?;
        }
        file::write(&path, text)?;
        Ok(path)
    }

    /// Writes `name` with each of these extensions and contents.
    pub fn keep(&self, name: &str, files: &[(&str, &str)]) -> Result<(), file::Error> {
        let mut paths = Vec::new();
        for (extension, _) in files {
            paths.push(self.file(name, extension));
        }
        self.set_aside(&paths)?;
        for (path, (_, contents)) in paths.iter().zip(files) {
            file::write(path, contents)?;
        }
        Ok(())
    }

    /// Keeps a run with no faults that failed, and returns where its output is.
    pub fn keep_baseline(&self, run: &Mishap) -> Result<PathBuf, file::Error> {
        self.keep(
            BASELINE,
            &[("jsonl", &run.journal), ("log", &run.shareable_output())],
        )?;
        Ok(self.file(BASELINE, "log"))
    }

    fn stem(&self) -> String {
        match self.shard {
            Shard { count: 1, .. } => "results".into(),
            Shard { index, count } => format!("results-{index}-of-{count}"),
        }
    }

    fn results_path(&self) -> PathBuf {
        self.file(&self.stem(), "json")
    }

    /// Moves those of `paths` that exist into a folder that has held nothing before.
    fn set_aside(&self, paths: &[PathBuf]) -> Result<(), file::Error> {
        let exists = |path: &&PathBuf| path.symlink_metadata().is_ok();
        if !paths.iter().any(|path| exists(&path)) {
            return Ok(());
        }
        let aside = self.new_earlier_folder()?;
        for path in paths.iter().filter(exists) {
            let moved = aside.join(path.file_name().unwrap_or_default());
            fs::rename(path, &moved).map_err(|cause| file::Error::Write(moved, cause))?;
        }
        Ok(())
    }

    fn new_earlier_folder(&self) -> Result<PathBuf, file::Error> {
        let earlier = self.path.join(EARLIER);
        file::create_dir(&earlier)?;
        let mut number = 1;
        loop {
            let folder = earlier.join(number.to_string());
            match fs::create_dir(&folder) {
                Ok(()) => return Ok(folder),
                Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => number += 1,
                Err(cause) => return Err(file::Error::Write(folder, cause)),
            }
        }
    }

    /// The names of the profiles here that a search wrote.
    fn finding_names(&self) -> Vec<String> {
        let mark = format!("# {FINDING_MARK}");
        let mut names = Vec::new();
        for entry in fs::read_dir(&self.path).into_iter().flatten().flatten() {
            let file_name = entry.file_name();
            if let Some(name) = file_name.to_string_lossy().strip_suffix(".yaml")
                && fs::read(entry.path()).is_ok_and(|text| text.starts_with(mark.as_bytes()))
            {
                names.push(name.to_owned());
            }
        }
        names
    }
}

/// Shards may share a folder. Two whole searches would each replace the other's results.
fn lock(path: &Path, shard: Shard) -> io::Result<File> {
    let folder = File::open(path)?;
    let locked = match shard.count {
        1 => folder.try_lock(),
        _ => folder.try_lock_shared(),
    };
    // Any other failure means a file system with no locks, which is no reason to refuse.
    if let Err(TryLockError::WouldBlock) = locked {
        return Err(io::Error::other(
            "another search is using it; choose another folder",
        ));
    }
    Ok(folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_free_again_while_a_child_shares_its_lock() {
        let output = tempfile::tempdir().unwrap();
        let open = || ResultsFolder::open(output.path(), Shard { index: 1, count: 1 });
        let first = open().unwrap();
        let _childs_copy = first.lock.try_clone().unwrap();
        assert!(open().is_err());
        drop(first);
        open().unwrap();
    }
}
