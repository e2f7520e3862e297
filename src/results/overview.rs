//! Sorts a search's findings into new, known and gone. Every form of the results begins from this.

use super::exploration::Exploration;
use super::findings::FindingGroup;
use super::known::{KnownFinding, Standing};
use super::trial::TrialResult;
use crate::base::text::count;

#[derive(Default)]
pub(super) struct Overview<'a> {
    /// The worst first.
    pub new: Vec<FindingGroup<'a>>,
    pub known: Vec<(FindingGroup<'a>, &'a KnownFinding)>,
    /// Accepted findings that showed only in runs with another finding, which stands for them.
    pub accompanying: Vec<&'a KnownFinding>,
    pub gone: Vec<&'a KnownFinding>,
    /// The known findings of which this search can say nothing, each with why.
    pub unchecked: Vec<(&'a KnownFinding, Standing)>,
}

impl Exploration {
    pub fn has_new_findings(&self) -> bool {
        let is_new =
            |trial: &TrialResult| trial.result.is_finding() && self.accepted_as(trial).is_none();
        self.trials.iter().any(is_new)
    }

    pub(super) fn overview(&self) -> Overview<'_> {
        let mut overview = Overview::default();
        for group in self.findings() {
            match self.accepted_as(group.example) {
                Some(known) => overview.known.push((group, known)),
                None => overview.new.push(group),
            }
        }
        for known in &self.known {
            let has_group = overview.known.iter().any(|(_, it)| it.id == known.id);
            match known.standing(&self.trials) {
                Standing::Shown if has_group || !known.is_accepted() => {}
                Standing::Shown => overview.accompanying.push(known),
                // That a fixed finding is still fixed is no news.
                Standing::Gone if !known.is_accepted() => {}
                Standing::Gone => overview.gone.push(known),
                standing => overview.unchecked.push((known, standing)),
            }
        }
        overview
    }
}

impl Overview<'_> {
    pub fn known_count(&self) -> usize {
        self.known.len() + self.accompanying.len()
    }

    /// Such as "1 new finding, 2 known, 1 gone".
    pub fn title(&self) -> String {
        let mut title = match self.new.len() {
            0 => "No new findings".to_owned(),
            new => count(new, "new finding"),
        };
        let others = [
            (self.known_count(), "known"),
            (self.gone.len(), "gone"),
            (self.unchecked.len(), "known but not checked"),
        ];
        for (number, what) in others {
            if number > 0 {
                title += &format!(", {number} {what}");
            }
        }
        title
    }
}
