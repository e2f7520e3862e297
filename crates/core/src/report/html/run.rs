//! The page for one run.

use serde::Serialize;

use super::shell::{Template, all_shown};
use super::timeline::Timeline;
use crate::journal::Journal;
use crate::report::run::Report;
use crate::report::text;

const NOTES_SHOWN: usize = 100;

const TEMPLATE: Template = Template {
    title: "kubefault run report",
    body: include_str!("page/run.html"),
    script: include_str!("page/run.js"),
};

#[derive(Serialize)]
struct RunPage {
    headline: String,
    ending: String,
    /// What did not hold, or held without being tested.
    failures: Vec<String>,
    rules: Vec<String>,
    notes: Vec<String>,
    timeline: Timeline,
}

/// `journal` is the whole journal that `report` is about.
pub fn of_run(report: &Report, journal: &Journal) -> String {
    let rules = report
        .rules
        .iter()
        .map(|rule| text::rule_line(report, rule));
    TEMPLATE.render(&RunPage {
        headline: text::headline(report),
        ending: text::ending(report),
        failures: all_shown(report.unmet().chain(&report.warnings())),
        rules: all_shown(rules),
        notes: all_shown(report.notes.iter().take(NOTES_SHOWN)),
        timeline: Timeline::of(report, journal),
    })
}
