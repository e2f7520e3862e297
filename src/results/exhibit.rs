//! What the page shows of a trial's evidence: its writes beside those of a run with no faults, both
//! versions of each object that differs, and its log.

use serde::Serialize;

use super::story::is_telling_write;
use crate::base::text::printable;
use crate::journal::{Journal, RecordedRequest};
use crate::report::narration;

/// Of each run, this many writes are compared, beginning a little before the fault.
const MAX_WRITES: usize = 200;
const WRITES_BEFORE: usize = 20;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Exhibit {
    pub writes: Vec<WritePair>,
    pub objects: Vec<ObjectVersions>,
    pub log: Vec<LogLine>,
}

/// A write that both runs made, or that only one did.
#[derive(Debug, Serialize)]
pub struct WritePair {
    pub step: Option<String>,
    pub trial: Option<Write>,
    pub reference: Option<Write>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Write {
    pub t: f64,
    pub text: String,
    /// Whether a fault fired on it.
    pub is_hit: bool,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ObjectVersions {
    pub name: String,
    pub is_in_trial: bool,
    pub is_in_reference: bool,
    pub fields: Vec<FieldVersions>,
}

#[derive(Debug, Serialize)]
pub struct FieldVersions {
    pub path: String,
    pub trial: Option<String>,
    pub reference: Option<String>,
    /// Whether the trial has another value than the one that all runs with no faults agree on.
    pub differs: bool,
}

#[derive(Debug, Serialize)]
pub struct LogLine {
    /// On the journal's clock, if that is known.
    pub t: Option<f64>,
    pub text: String,
}

/// Lines up the writes of two runs as a diff does. `family` takes what is random out of a name.
pub fn pair_writes(
    trial: &Journal,
    reference: &Journal,
    family: fn(&str) -> String,
) -> Vec<WritePair> {
    let own = writes(trial);
    let mut usual = writes(reference);
    // A scenario stops at the step that differs, and is not at fault for the writes of later ones.
    let is_taken = |step: &str| trial.steps.iter().any(|taken| taken.name == step);
    usual.retain(|request| request.step.as_deref().is_none_or(is_taken));

    let fault_time = trial.firings.first().map_or(0.0, |firing| firing.record.t);
    let before = own
        .iter()
        .take_while(|request| request.started < fault_time)
        .count();
    let skipped = before.saturating_sub(WRITES_BEFORE);
    let own: Vec<_> = own.into_iter().skip(skipped).take(MAX_WRITES).collect();
    let usual: Vec<_> = usual.into_iter().skip(skipped).take(MAX_WRITES).collect();

    let keys =
        |requests: &[&RecordedRequest]| Vec::from_iter(requests.iter().map(|it| key(it, family)));
    let mut pairs = Vec::new();
    for (left, right) in align(&keys(&own), &keys(&usual)) {
        let (left, right) = (
            left.map(|place| own[place]),
            right.map(|place| usual[place]),
        );
        let step = left.or(right).and_then(|request| request.step.as_deref());
        pairs.push(WritePair {
            step: step.map(|name| printable(name).into()),
            trial: left.map(|request| Write::of(request, trial)),
            reference: right.map(|request| Write::of(request, reference)),
        });
    }
    pairs
}

impl Write {
    fn of(request: &RecordedRequest, journal: &Journal) -> Self {
        let mut firings = journal.firings.iter();
        Self {
            t: request.started,
            text: printable(&narration::request(request)).into(),
            is_hit: firings.any(|firing| firing.record.request == Some(request.request)),
        }
    }
}

fn writes(journal: &Journal) -> Vec<&RecordedRequest> {
    journal
        .requests
        .iter()
        .filter(|request| is_telling_write(request))
        .collect()
}

/// Equal for two requests that are the same write, however each was answered.
fn key(request: &RecordedRequest, family: fn(&str) -> String) -> String {
    let step = request.step.as_deref().unwrap_or_default();
    let name = family(request.object_name());
    let changes: Vec<&str> = request.changes.iter().map(|path| &**path).collect();
    let parts: [&str; 5] = [
        step,
        &request.verb,
        &request.resource,
        &request.subresource,
        &name,
    ];
    format!("{parts:?} {changes:?}")
}

/// The places in each list of a longest common subsequence, with those that are in only one between them.
fn align(left: &[String], right: &[String]) -> Vec<(Option<usize>, Option<usize>)> {
    let mut common = vec![vec![0_usize; right.len() + 1]; left.len() + 1];
    for i in (0..left.len()).rev() {
        for j in (0..right.len()).rev() {
            common[i][j] = if left[i] == right[j] {
                common[i + 1][j + 1] + 1
            } else {
                common[i + 1][j].max(common[i][j + 1])
            };
        }
    }
    let mut pairs = Vec::new();
    let (mut i, mut j) = (0, 0);
    while i < left.len() || j < right.len() {
        if i < left.len() && j < right.len() && left[i] == right[j] {
            pairs.push((Some(i), Some(j)));
            i += 1;
            j += 1;
        } else if j == right.len() || i < left.len() && common[i + 1][j] >= common[i][j + 1] {
            pairs.push((Some(i), None));
            i += 1;
        } else {
            pairs.push((None, Some(j)));
            j += 1;
        }
    }
    pairs
}
