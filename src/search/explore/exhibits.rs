//! Reads a trial's saved evidence for those who show it or repeat it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::archive;
use super::case::Case;
use crate::base::text::{count, printable};
use crate::oracle::{Aspect, Field, Fields, Measure, Object, ObjectId, name_family};
use crate::profile::Glob;
use crate::results::TrialResult;
use crate::results::exhibit::{Exhibit, FieldVersions, LogLine, ObjectVersions, pair_writes};
use crate::search::evidence::{CommandRun, Evidence, References};
use crate::search::plan::PlannedTrial;

const MAX_OBJECTS: usize = 3;
const MAX_FIELDS: usize = 200;
/// Of a longer log, this many lines are kept from a little before the fault, and as many from its end.
const LOG_LINES_AT_EACH_END: usize = 150;
const LOG_LINES_BEFORE_THE_FAULT: usize = 30;
/// A line of a log or the value of a field is cut after this many characters.
const MAX_CHARS: usize = 600;

/// Remembers the reference runs, which most trials share.
#[derive(Default)]
pub struct Exhibits {
    references: BTreeMap<PathBuf, Option<References>>,
}

/// The rules and the seed that a result came from. `None` if its evidence is not there.
pub fn planned_trial(result: &TrialResult) -> Option<PlannedTrial> {
    let case: Case = archive::read(&result.evidence_path()?).ok()?;
    case.trials
        .into_iter()
        .find(|trial| trial.name == result.name)
}

impl Exhibits {
    pub fn of(&mut self, result: &TrialResult) -> Option<Exhibit> {
        let path = result.evidence_path()?;
        let case: Case = archive::read(&path).ok()?;
        let run = case.runs.iter().rfind(|run| run.purpose.is_trial())?;
        let Ok(evidence) = &run.result else {
            let lines = run.log().lines().map(|line| log_line(None, line)).collect();
            return Some(Exhibit {
                log: shortened(lines, 0.0),
                ..Exhibit::default()
            });
        };
        let mut exhibit = Exhibit {
            log: log(evidence),
            ..Exhibit::default()
        };
        // Evidence may have come from anyone, so it can name only a file beside it.
        let file = path.with_file_name(Path::new(&case.references).file_name()?);
        let references = self
            .references
            .entry(file)
            .or_insert_with_key(|file| archive::read(file).ok());
        if let Some(references) = references
            && let Some(first) = references.runs.first()
        {
            let journals = [&evidence.run.journal, &first.run.journal];
            let [own, usual] = journals.map(|journal| &journal.epochs[0].profile.steps);
            // Writes can be set side by side only if both runs took the same steps.
            if own == usual {
                exhibit.writes = pair_writes(journals[0], journals[1], name_family);
            }
            exhibit.objects = objects(result, evidence, references);
        }
        Some(exhibit)
    }
}

fn log(evidence: &Evidence) -> Vec<LogLine> {
    let run = &evidence.run;
    let mut times = run.line_times.of_each_line(&run.output).into_iter();
    let lines = evidence
        .log()
        .lines()
        .map(|line| log_line(times.next(), line))
        .collect();
    shortened(
        lines,
        run.journal
            .firings
            .first()
            .map_or(0.0, |firing| firing.record.t),
    )
}

fn log_line(t: Option<f64>, line: &str) -> LogLine {
    let text = cut(&line.replace('\t', "  "));
    LogLine { t, text }
}

fn shortened(mut lines: Vec<LogLine>, fault_time: f64) -> Vec<LogLine> {
    if lines.len() <= 2 * LOG_LINES_AT_EACH_END {
        return lines;
    }
    let end = lines.split_off(lines.len() - LOG_LINES_AT_EACH_END);
    let before = lines
        .iter()
        .take_while(|line| line.t.is_some_and(|t| t < fault_time))
        .count();
    let start = before.saturating_sub(LOG_LINES_BEFORE_THE_FAULT);
    let stop = lines.len().min(start + LOG_LINES_AT_EACH_END);
    let later = gap(&lines[stop..]);
    let mut kept = Vec::from_iter(gap(&lines[..start]));
    kept.extend(lines.drain(start..stop));
    kept.extend(later);
    kept.extend(end);
    kept
}

fn gap(lines: &[LogLine]) -> Option<LogLine> {
    Some(LogLine {
        t: lines.first()?.t,
        text: format!("[{} left out of this page]", count(lines.len(), "line")),
    })
}

fn objects(
    result: &TrialResult,
    evidence: &Evidence,
    references: &References,
) -> Vec<ObjectVersions> {
    let step = result.shown_in.as_deref();
    let own = objects_after(evidence.rerun.as_ref().unwrap_or(&evidence.run), step);
    let mut checkpoints = evidence
        .run
        .observation
        .iter()
        .flat_map(|it| &it.checkpoints);
    let measure = checkpoints
        .find(|it| Some(&*it.step) == step)
        .map(|it| &it.measure);
    let usual: Vec<_> = match measure {
        Some(Measure::CreatedSo(created)) => {
            let steps = created.steps.iter();
            steps
                .map(|step| objects_after(&evidence.run, Some(step)))
                .collect()
        }
        _ => references
            .runs
            .iter()
            .map(|each| objects_after(&each.run, step))
            .collect(),
    };
    let mut versions = Vec::new();
    for name in result.objects.iter().take(MAX_OBJECTS) {
        let fields_in = |objects: &[Object]| Some(find(objects, name)?.fields.pooled());
        let trial = fields_in(own);
        let references: Vec<Fields> = usual
            .iter()
            .filter_map(|objects| fields_in(objects))
            .collect();
        if trial.is_some() || !references.is_empty() {
            versions.push(ObjectVersions {
                name: printable(name).into(),
                is_in_trial: trial.is_some(),
                is_in_reference: !references.is_empty(),
                fields: compare(&trial.unwrap_or_default(), &references),
            });
        }
    }
    versions
}

/// With no step, it is the last.
fn objects_after<'a>(run: &'a CommandRun, step: Option<&str>) -> &'a [Object] {
    let mut checkpoints = run.observation.iter().flat_map(|it| &it.checkpoints);
    match checkpoints.rfind(|checkpoint| step.is_none_or(|step| checkpoint.step == step)) {
        Some(checkpoint) => &checkpoint.snapshot.objects,
        None => &[],
    }
}

/// `name` is an [`ObjectId`] as text. It has a `*` if the object is missing, and another ending in
/// each run if the apiserver chose that.
fn find<'a>(objects: &'a [Object], name: &str) -> Option<&'a Object> {
    let pattern = Glob::new(name);
    let stem = |name: &str| name.rsplit_once('-').map(|(stem, _)| stem.to_owned());
    let is_named = |id: &ObjectId| pattern.matches(&id.to_string());
    let is_sibling =
        |object: &&Object| object.generated && stem(&object.id.to_string()) == stem(name);
    let named = objects.iter().find(|object| is_named(&object.id));
    named.or_else(|| objects.iter().find(is_sibling))
}

/// The fields that differ come first.
fn compare(trial: &Fields, references: &[Fields]) -> Vec<FieldVersions> {
    let first = references.first();
    let mut fields: BTreeSet<&Field> = trial.keys().collect();
    fields.extend(first.iter().flat_map(|fields| fields.keys()));
    fields.retain(|field| matches!(field.aspect, Aspect::Value | Aspect::Empty));

    let mut versions = Vec::new();
    for field in fields {
        let usual = first.and_then(|fields| fields.get(field));
        let is_steady = references.iter().all(|fields| fields.get(field) == usual);
        versions.push(FieldVersions {
            path: cut(&field.path),
            trial: trial.get(field).map(|values| cut(&values.join(", "))),
            reference: usual.map(|values| cut(&values.join(", "))),
            differs: is_steady && trial.get(field) != usual,
        });
    }
    versions.sort_by_key(|field| !field.differs);
    versions.truncate(MAX_FIELDS);
    versions
}

fn cut(text: &str) -> String {
    match text.char_indices().nth(MAX_CHARS) {
        Some((end, _)) => format!("{}…", printable(&text[..end])),
        None => printable(text).into(),
    }
}
