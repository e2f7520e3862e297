//! The folder that a search leaves: its results, and a profile, journal and log for each finding.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::Error;
use crate::base::file;
use crate::report::exploration::{self, Exploration};
use crate::search::plan::{self, SearchPlan, Shard};
use crate::search::trial::Runner;

/// How the first line of a finding's profile begins, after its `# `.
pub const FINDING_MARK: &str = "Found by kubefault explore";
/// What an earlier search left is moved here, since someone may have edited or relied on it.
const EARLIER: &str = "earlier";
/// The name under which a run with no faults is kept, if it fails.
const BASELINE: &str = "baseline";
const MAX_PLAN_MIB: u64 = 256;

pub struct ResultsFolder {
    path: PathBuf,
    shard: Shard,
}

impl ResultsFolder {
    /// Fails now, and not after the first trials, if the results could not be written.
    pub fn open(path: &Path, shard: Shard) -> Result<Self, file::Error> {
        file::create_dir(path)?;
        let folder = Self {
            path: path.into(),
            shard,
        };
        file::may_replace(
            &folder.results_path(),
            exploration::MARK,
            "not a result of explore",
        )?;
        tempfile::tempfile_in(path).map_err(|cause| file::Error::Write(path.into(), cause))?;
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn file(&self, name: &str, extension: &str) -> PathBuf {
        self.path.join(format!("{name}.{extension}"))
    }

    /// The results that an earlier search by this shard saved, if there are any.
    pub fn earlier_results(&self) -> Result<Option<Exploration>, exploration::Error> {
        let path = self.results_path();
        if !path.exists() {
            return Ok(None);
        }
        Exploration::merge(&[path]).map(Some)
    }

    /// Moves what an earlier search left out of the way, so that it is not taken for this one's.
    pub fn set_earlier_aside(&self) -> Result<(), file::Error> {
        let mut names = Vec::new();
        if let Ok(Some(earlier)) = self.earlier_results() {
            names.extend(earlier.trials.into_iter().map(|trial| trial.name));
        }
        // Other shards may be writing their findings to this folder right now.
        if self.shard.count == 1 {
            names.extend(self.finding_names());
        }
        let mut files = vec![self.results_path()];
        for name in names.iter().filter(|name| plan::is_file_name(name)) {
            files.extend(["yaml", "jsonl", "log"].map(|extension| self.file(name, extension)));
        }
        files.extend(["jsonl", "log"].map(|extension| self.file(BASELINE, extension)));

        let aside = self.path.join(EARLIER);
        for path in files.iter().filter(|path| path.exists()) {
            file::create_dir(&aside)?;
            let moved = aside.join(path.file_name().unwrap_or_default());
            fs::rename(path, &moved).map_err(|cause| file::Error::Write(moved, cause))?;
        }
        Ok(())
    }

    pub fn save(&self, results: &Exploration) -> Result<(), file::Error> {
        file::write(&self.results_path(), format!("{:#}\n", json!(results)))
    }

    pub fn save_plan(&self, plan: &SearchPlan) -> Result<PathBuf, file::Error> {
        let path = self.file("plan", "json");
        file::may_replace(&path, plan::MARK, "not a plan")?;
        file::write(&path, format!("{:#}\n", json!(plan)))?;
        Ok(path)
    }

    /// Copies a run's journal and output out of the runner's scratch folder.
    pub fn keep_run(&self, runner: &Runner, number: usize, name: &str) -> Result<(), file::Error> {
        for extension in ["jsonl", "log"] {
            let kept = self.file(name, extension);
            copy(&runner.path(number, extension), &kept)
                .map_err(|cause| file::Error::Write(kept, cause))?;
        }
        Ok(())
    }

    /// Keeps a run with no faults that failed, and returns where its output is.
    pub fn keep_baseline(&self, runner: &Runner, number: usize) -> Result<PathBuf, file::Error> {
        self.keep_run(runner, number, BASELINE)?;
        Ok(self.file(BASELINE, "log"))
    }

    fn results_path(&self) -> PathBuf {
        match self.shard {
            Shard { count: 1, .. } => self.path.join("results.json"),
            Shard { index, count } => self.path.join(format!("results-{index}-of-{count}.json")),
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

pub fn read_plan(path: &Path) -> Result<SearchPlan, Error> {
    let bad = |cause: String| Error::BadPlan(path.into(), cause);
    let bytes = file::read(path, MAX_PLAN_MIB)?;
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let plan: SearchPlan = serde_json::from_slice(json).map_err(|cause| bad(cause.to_string()))?;
    plan.check().map_err(bad)?;
    Ok(plan)
}

/// Unlike `fs::copy`, this gives the new file the permissions that the umask allows.
fn copy(from: &Path, to: &Path) -> io::Result<()> {
    io::copy(&mut File::open(from)?, &mut File::create(to)?)?;
    Ok(())
}
