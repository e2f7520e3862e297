//! The page for the results of `explore`.
//!
//! The page is meant to be shared. So it holds timelines, which are made from journals and have no
//! secret, but only links to logs, which are the command's raw output and may have any.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde::Serialize;

use super::exploration::Exploration;
use super::findings::FindingGroup;
use super::outcome::TrialOutcome;
use super::story::StoryLine;
use super::trial::TrialResult;
use crate::base::text::count;
use crate::journal::Journal;
use crate::report::Report;
use crate::report::html::shell::{Template, all_shown, shown};
use crate::report::html::timeline::Timeline;

/// The journals behind a page's timelines may total this much, which makes about 10 MB of page.
const MAX_JOURNAL_BYTES: u64 = 64 << 20;
/// With `:` escaped, no file's name can pass for a URL's scheme.
const ESCAPED_IN_LINKS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

const TEMPLATE: Template = Template {
    title: "kubefault explore report",
    body: include_str!("page/explore.html"),
    script: include_str!("page/explore.js"),
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ExplorationPage {
    title: String,
    headline: String,
    command: String,
    /// The ways in which the search is not whole.
    failures: Vec<String>,
    findings: Vec<Card>,
    flaky: Vec<Card>,
    healed: Vec<String>,
    left_out: Vec<String>,
    notes: Vec<String>,
    trials: Vec<TrialRow>,
}

/// One trial, explained.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Card {
    outcome: &'static str,
    title: String,
    /// The differences, and how the command ended.
    evidence: Vec<String>,
    id: Option<String>,
    repetition: Option<String>,
    story: Vec<StoryLine>,
    repeat: Option<String>,
    profile: Option<String>,
    log_link: Option<String>,
    timeline: Option<Timeline>,
    /// Why there is no timeline, if one was to be expected.
    timeline_problem: Option<String>,
    /// The other trials that found the same.
    others: Vec<Card>,
}

#[derive(Serialize)]
struct TrialRow {
    outcome: &'static str,
    /// A class of page/style.css.
    tone: &'static str,
    fault: String,
    target: String,
    detail: String,
    seconds: f64,
}

/// `page` is where the page will be saved, since its links are relative to that.
pub fn of_exploration(exploration: &Exploration, page: &Path) -> String {
    let mut cards = CardMaker {
        page,
        journal_bytes_left: MAX_JOURNAL_BYTES,
    };
    let groups = exploration.findings();
    let findings = groups.iter().map(|group| cards.of_group(group)).collect();
    let flaky = exploration.trials_that(TrialOutcome::Flaky);
    let flaky = flaky
        .iter()
        .map(|trial| cards.with_timeline(trial))
        .collect();
    let healed = exploration.trials_that(TrialOutcome::Healed);
    let mut trials: Vec<_> = exploration.trials.iter().collect();
    trials.sort_by_key(|trial| trial.result);

    TEMPLATE.render(&ExplorationPage {
        title: match groups.len() {
            0 => "No findings".into(),
            findings => count(findings, "finding"),
        },
        headline: exploration.headline(),
        command: shown(&exploration.specification.command),
        failures: exploration.strict_failures(),
        findings,
        flaky,
        healed: all_shown(healed.iter().map(|trial| trial.title().to_string())),
        left_out: all_shown(&exploration.left_out),
        notes: all_shown(&exploration.notes),
        trials: trials.into_iter().map(trial_row).collect(),
    })
}

struct CardMaker<'a> {
    page: &'a Path,
    journal_bytes_left: u64,
}

impl CardMaker<'_> {
    fn of_group(&mut self, group: &FindingGroup) -> Card {
        let mut card = self.with_timeline(group.example);
        card.others = group.others.iter().map(|other| self.plain(other)).collect();
        card
    }

    fn with_timeline(&mut self, trial: &TrialResult) -> Card {
        let mut card = self.plain(trial);
        let Some(path) = trial.journal_path() else {
            return card;
        };
        let bytes = path.metadata().map_or(0, |found| found.len());
        if bytes > self.journal_bytes_left {
            card.timeline_problem = Some(shown(format!(
                "There is no room here for the timeline; `kubefault report --html FILE {}` draws it.",
                path.display()
            )));
            return card;
        }
        self.journal_bytes_left -= bytes;
        match Journal::read(&path) {
            Ok(journal) => card.timeline = Some(Timeline::of(&Report::of(&journal), &journal)),
            Err(error) => card.timeline_problem = Some(shown(format!("No timeline: {error}"))),
        }
        card
    }

    fn plain(&self, trial: &TrialResult) -> Card {
        let mut story = trial.story.clone();
        for line in &mut story {
            line.text = shown(&line.text);
        }
        Card {
            outcome: trial.result.word(),
            title: shown(trial.title().to_string()),
            evidence: all_shown(trial.sentences()),
            id: trial.id.as_ref().map(shown),
            repetition: trial.repetition(),
            story,
            repeat: trial.files.repeat.as_ref().map(shown),
            profile: trial.files.profile.as_ref().map(shown),
            log_link: trial.log_path().and_then(|log| link(self.page, &log)),
            timeline: None,
            timeline_problem: None,
            others: Vec::new(),
        }
    }
}

fn trial_row(trial: &TrialResult) -> TrialRow {
    let tone = if trial.result.is_finding() {
        "bad"
    } else if matches!(trial.result, TrialOutcome::Survived | TrialOutcome::Healed) {
        "good"
    } else {
        "faint"
    };
    TrialRow {
        outcome: trial.result.word(),
        tone,
        fault: shown(&trial.fault),
        target: shown(&trial.target),
        detail: shown(trial.sentences().first().unwrap_or(&"")),
        seconds: trial.seconds,
    }
}

/// A relative URL, so that it still works when both files are moved. `None` if `file` is missing.
fn link(page: &Path, file: &Path) -> Option<String> {
    let file = file.canonicalize().ok()?;
    let folder = std::path::absolute(page)
        .ok()?
        .parent()?
        .canonicalize()
        .ok()?;
    let shared = folder.iter().zip(&file).take_while(|(a, b)| a == b).count();
    let mut parts = vec!["..".to_owned(); folder.iter().count() - shared];
    for name in file.iter().skip(shared) {
        parts.push(percent_encode(name.as_bytes(), ESCAPED_IN_LINKS).to_string());
    }
    Some(parts.join("/"))
}
