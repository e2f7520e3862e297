//! Why there are no reference runs to judge by.

use crate::search::evidence::Mishap;
use crate::search::trial::Interrupted;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// kubefault could not make a run with no faults.
    #[error("{}", .0.reason)]
    Mishap(Mishap),
    #[error("the command must pass with no faults, and did not: {}", .0.reason)]
    Fails(Mishap),
    #[error(
        "with no faults the command passed once but not twice ({}); give --before to reset what it changes",
        .0.reason
    )]
    NeedsReset(Mishap),
    #[error(
        "with no faults the command passed once but not every time ({}), so no fault could be blamed for a failure",
        .0.reason
    )]
    NotRepeatable(Mishap),
    #[error(
        "the command made no connection through the proxy, so there is nothing to test; it must find its cluster in one of the usual ways, such as $KUBECONFIG"
    )]
    NoTraffic,
    #[error("{0}")]
    SuitesUntested(String),
    #[error("cannot draw a key to label Secrets with: {0}")]
    NoRandomness(getrandom::Error),
    #[error(transparent)]
    Interrupted(#[from] Interrupted),
}

impl Error {
    /// The run with no faults that this error is about, if it left anything to look at.
    pub fn failed_run(&self) -> Option<&Mishap> {
        let (Self::Mishap(run)
        | Self::Fails(run)
        | Self::NeedsReset(run)
        | Self::NotRepeatable(run)) = self
        else {
            return None;
        };
        if run.output.is_empty() && run.journal.is_empty() {
            return None;
        }
        Some(run)
    }
}
