//! Why a search could not begin, or could not go on.

use std::path::PathBuf;

use super::{archive, rejudge};
use crate::base::file;
use crate::base::text::printable;
use crate::results;
use crate::search::examiner;
use crate::search::trial::Interrupted;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    File(#[from] file::Error),
    #[error(transparent)]
    References(#[from] examiner::Error),
    #[error(transparent)]
    Results(#[from] results::Error),
    #[error(transparent)]
    Archive(#[from] archive::Error),
    #[error(transparent)]
    Rejudge(#[from] rejudge::Error),
    #[error(
        "the command does nothing that those faults apply to; leave out --faults, --only or --skip{}",
        what_was_left_out(.0)
    )]
    NothingToTry(Vec<String>),
    #[error(
        "--edit-value names `{}`, which the first sample's schema does not have; write a path such as spec.replicas or spec.containers[0].image",
        printable(.0)
    )]
    UnknownField(String),
    #[error(
        "no trial met its fault, so nothing was tested; the command must do the same on every run, and a profile must match what it does"
    )]
    NothingReached,
    #[error("no trial could be run and judged, so nothing was tested; the first says: {0}")]
    NothingJudged(String),
    #[error(
        "since the trial {trial} the command fails with no faults too ({failure}), so the search cannot go on; give --before to reset what it changes, or use --sandbox"
    )]
    Wrecked { trial: String, failure: String },
    #[error(
        "the controller wrote nothing in any step, so there is nothing to compare; check that it watches the kind and the namespace of the scenario's objects"
    )]
    IdleController,
    #[error("the command must pass under the background faults alone, and did not: {0}")]
    Background(String),
    #[error("{0} is not a plan that this kubefault can run: {1}; `explore --dry-run` writes one")]
    BadPlan(PathBuf, String),
    #[error("the plan was made for another search: {0}; make one for this search with --dry-run")]
    PlanOfAnother(String),
    #[error(
        "the plan is stale: it aims at {0}, and the command no longer makes such a request; make a new one with --dry-run"
    )]
    StalePlan(String),
    #[error("the results to resume are of another search: {0}; leave out --resume to begin anew")]
    ResultsOfAnother(String),
    #[error(
        "the results to resume do not say which program and options they are of; leave out --resume to begin anew"
    )]
    ResultsUnspecified,
}

impl Error {
    pub fn is_interruption(&self) -> bool {
        matches!(self, Self::References(examiner::Error::Interrupted(_)))
    }
}

impl From<Interrupted> for Error {
    fn from(cause: Interrupted) -> Self {
        Self::References(cause.into())
    }
}

fn what_was_left_out(omissions: &[String]) -> String {
    if omissions.is_empty() {
        return String::new();
    }
    format!(". The plan left out {}", omissions.join("; "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_plan_is_explained_on_one_line() {
        let omissions = vec!["2 reads".into(), "1 write".into()];
        let message = Error::NothingToTry(omissions).to_string();
        assert!(message.ends_with("--skip. The plan left out 2 reads; 1 write"));
    }
}
