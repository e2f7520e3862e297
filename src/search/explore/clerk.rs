//! Writes down a search as it goes: its evidence, its results, and the files of each finding.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::archive;
use super::background::Background;
use super::case::{Case, deserves_files};
use super::error::Error;
use super::folder::{FINDING_MARK, ResultsFolder};
use super::inquiry::Conclusion;
use super::rejudge::rejudge;
use super::strategy::Numbered;
use crate::base::file;
use crate::course::Course;
use crate::oracle::Secrets;
use crate::results::{Exploration, TrialFiles, TrialOutcome, TrialResult};
use crate::run::FaultSource;
use crate::search::censor::Censor;
use crate::search::evidence::References;
use crate::search::examiner::Examiner;
use crate::search::fingerprint::Fingerprint;
use crate::search::judge::Judgement;
use crate::search::plan::PlannedTrial;
use crate::search::spec::SearchSpec;

/// The results are written whole, so a long search must not write them after every trial. A killed
/// search runs again the few uneventful trials that it had not saved.
const SAVE_INTERVAL: Duration = Duration::from_secs(2);
/// How the name of each file of reference runs begins. No trial's name has a dot.
const REFERENCES: &str = "references.";

pub struct Clerk<'a> {
    pub spec: &'a SearchSpec,
    pub fingerprint: &'a Fingerprint<'a>,
    pub background: &'a Background,
    pub folder: &'a ResultsFolder,
    pub results: Exploration,
    /// The name of each file of this search's reference runs, by the key of their course.
    pub references: BTreeMap<Option<String>, String>,
    pub saved: Instant,
}

impl Clerk<'_> {
    /// Saves the reference runs, and the results so far.
    pub fn begin(&mut self, examiner: &Examiner) -> Result<(), Error> {
        file::create_dir(&self.evidence_folder())?;
        self.save_references(None, examiner.references())?;
        self.describe_search(examiner);
        Ok(self.save()?)
    }

    pub fn save_references(
        &mut self,
        course: Option<&Course>,
        references: &References,
    ) -> Result<(), file::Error> {
        // The trials of a search that is being resumed keep the references that they were judged by.
        let mut names = (1..).map(|number| format!("{REFERENCES}{number}.{}", archive::EXTENSION));
        let name = names.find(|name| !self.evidence_folder().join(name).exists());
        let name = name.unwrap_or_default();
        let mut references = references.clone();
        for evidence in &mut references.runs {
            evidence.redact_output();
        }
        archive::write(&self.evidence_folder().join(&name), &references)?;
        self.references.insert(course.map(Course::key), name);
        Ok(())
    }

    /// Adds trials that have been planned since the search began.
    pub fn plan(&mut self, trials: &[Numbered]) {
        self.results.planned += trials.len();
        let titles = trials.iter().map(|each| each.trial.title());
        self.results.not_run.extend(titles);
    }

    pub fn open_case(&self, trials: Vec<PlannedTrial>) -> Case {
        let course = trials[0].reference_course().map(Course::key);
        Case {
            trials,
            in_sandbox: self.spec.in_sandbox(),
            references: self.references.get(&course).cloned().unwrap_or_default(),
            runs: Vec::new(),
        }
    }

    /// Records a trial that has been run alone.
    pub fn record(
        &mut self,
        mut case: Case,
        conclusion: &Conclusion,
        examiner: &Examiner,
    ) -> Result<TrialResult, file::Error> {
        let mut result = case.result(&case.trials[0], conclusion);
        // Another trial may have found a value to be secret since this one's first run was examined.
        if case.runs.len() > 1 {
            case.hide(examiner.secrets());
        }
        result.files = self.save_case(&mut case, &conclusion.judgement)?;
        let is_eventful = deserves_files(conclusion.outcome);
        if is_eventful {
            self.keep_files(&case, conclusion, examiner, &mut result)?;
        }
        self.results.trials.push(result.clone());
        if is_eventful || self.saved.elapsed() >= SAVE_INTERVAL {
            self.save()?;
        }
        Ok(result)
    }

    /// Records the trials that a pack's run has `cleared`.
    pub fn record_pack(
        &mut self,
        mut case: Case,
        cleared: Vec<PlannedTrial>,
        judgement: &Judgement,
    ) -> Result<Vec<TrialResult>, file::Error> {
        if cleared.is_empty() {
            return Ok(Vec::new());
        }
        case.trials = cleared;
        let files = self.save_case(&mut case, judgement)?;
        let conclusion = Conclusion::of_one_run(0, judgement);
        let mut results = Vec::new();
        for trial in &case.trials {
            let files = files.clone();
            results.push(TrialResult {
                files,
                ..case.result(trial, &conclusion)
            });
        }
        self.results.trials.extend_from_slice(&results);
        if self.saved.elapsed() >= SAVE_INTERVAL {
            self.save()?;
        }
        Ok(results)
    }

    pub fn save(&mut self) -> Result<(), file::Error> {
        let trials = &self.results.trials;
        let done: BTreeSet<&str> = trials.iter().map(|trial| trial.name.as_str()).collect();
        let not_run = &mut self.results.not_run;
        not_run.retain(|trial| !done.contains(trial.name.as_str()));
        self.saved = Instant::now();
        self.folder.save(&self.results)
    }

    /// Takes out of all that has been written the values that have turned out to be secret since.
    pub fn hide_late_secrets(&mut self, examiner: &Examiner) -> Result<(), Error> {
        let secrets = examiner.secrets();
        let folder = self.evidence_folder();
        let unreadable = |cause| file::Error::Read(folder.clone(), cause);
        let mut had_any = false;
        for entry in fs::read_dir(&folder).map_err(unreadable)? {
            had_any |= hide_in_evidence(&entry.map_err(unreadable)?.path(), secrets)?;
        }
        let censor = examiner.censor();
        for result in &mut self.results.trials {
            let Some(old_line) = result.files.repeat.clone() else {
                continue;
            };
            let profile = self.folder.file(&result.name, "yaml");
            let new_line = repeat_line(self.spec, &profile, result.result, examiner);
            rewrite(&profile, |text| {
                hide_in_comments(&text.replace(&old_line, &new_line), &censor)
            })?;
            rewrite(&self.folder.file(&result.name, "log"), |text| {
                secrets.hide(text)
            })?;
            result.files.repeat = Some(new_line);
        }
        // A sentence may hold a part of a value, so each is written anew.
        if had_any {
            rejudge(&mut self.results, &[])?;
        }
        self.describe_search(examiner);
        Ok(self.save()?)
    }

    fn save_case(&self, case: &mut Case, judgement: &Judgement) -> Result<TrialFiles, file::Error> {
        case.prepare_for_sharing(judgement);
        let name = format!("{}.{}", case.trials[0].name, archive::EXTENSION);
        archive::write(&self.evidence_folder().join(&name), case)?;
        Ok(TrialFiles {
            evidence: Some(format!("{}/{name}", self.folder.evidence_name())),
            folder: self.folder.path().into(),
            ..TrialFiles::default()
        })
    }

    fn describe_search(&mut self, examiner: &Examiner) {
        self.results.specification = self.fingerprint.specification(&examiner.censor());
        self.results.notes.clear();
        for doubt in examiner.standard().doubts() {
            self.results.notes.push(format!("flaky: {doubt}"));
        }
        for journal in examiner.references().journals().iter().take(1) {
            self.results.notes.extend(journal.untested_notes());
        }
    }

    /// Writes the profile that repeats the trial, with its journal and its output beside it.
    fn keep_files(
        &self,
        case: &Case,
        conclusion: &Conclusion,
        examiner: &Examiner,
        result: &mut TrialResult,
    ) -> Result<(), file::Error> {
        let trial = &case.trials[0];
        let path = self.folder.file(&trial.name, "yaml");
        let repeat = repeat_line(self.spec, &path, conclusion.outcome, examiner);
        let mut comments = vec![
            format!("{FINDING_MARK}: {} at {}.", trial.fault, trial.target),
            format!("Result: {}; {}", result.result.word(), result.detail),
            format!("  {repeat}"),
        ];
        comments.extend(result.id.iter().map(|id| format!("Finding: {id}")));
        let profile = self.background.under(trial, &comments);
        let run = &case.runs[conclusion.run];
        let files = [
            ("yaml", profile.as_str()),
            ("jsonl", run.journal()),
            ("log", &run.log()),
        ];
        self.folder.keep(&trial.name, &files)?;
        result.files = TrialFiles {
            profile: Some(path.display().to_string()),
            journal: (!run.journal().is_empty()).then(|| format!("{}.jsonl", trial.name)),
            log: Some(format!("{}.log", trial.name)),
            repeat: Some(repeat),
            ..result.files.clone()
        };
        Ok(())
    }

    fn evidence_folder(&self) -> PathBuf {
        self.folder.path().join(self.folder.evidence_name())
    }
}

fn repeat_line(
    spec: &SearchSpec,
    profile: &Path,
    outcome: TrialOutcome,
    examiner: &Examiner,
) -> String {
    let hung_after = (outcome == TrialOutcome::Hung).then(|| examiner.limit());
    spec.repeat_line(
        FaultSource::of_profile(profile),
        hung_after,
        &examiner.censor(),
    )
}

/// Returns whether the file held any of `secrets`.
fn hide_in_evidence(path: &Path, secrets: &Secrets) -> Result<bool, archive::Error> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if !name.ends_with(archive::EXTENSION) {
        return Ok(false);
    }
    if name.starts_with(REFERENCES) {
        let mut references: References = archive::read(path)?;
        let had_any = references.hide(secrets);
        if had_any {
            archive::write(path, &references)?;
        }
        return Ok(had_any);
    }
    let mut case: Case = archive::read(path)?;
    let had_any = case.hide(secrets);
    if had_any {
        archive::write(path, &case)?;
    }
    Ok(had_any)
}

/// A profile's rules hold only names, and must go on matching them.
fn hide_in_comments(profile: &str, censor: &Censor) -> String {
    let mut hidden = String::new();
    for line in profile.split_inclusive('\n') {
        if line.starts_with('#') {
            hidden += &censor.hide(line);
        } else {
            hidden += line;
        }
    }
    hidden
}

/// A file that someone has removed since holds nothing to hide.
fn rewrite(path: &Path, change: impl Fn(&str) -> String) -> Result<(), file::Error> {
    let Ok(text) = fs::read_to_string(path) else {
        return Ok(());
    };
    let changed = change(&text);
    if changed == text {
        return Ok(());
    }
    file::write(path, changed)
}
