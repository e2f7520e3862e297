//! What a wait is waiting for, and how far it has come.

use std::fmt;

use crate::oracle::StepEnd;

#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    Waiting(WaitingFor),
    Over(StepEnd),
}

/// What keeps a step from being over. Its text follows the words "waiting for".
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum WaitingFor {
    Start,
    Lease,
    OldLeader,
    Cluster,
    List,
    HeldEvents,
    Faults,
    Answer,
    Work,
    #[default]
    Quiet,
    Reaction,
    Readiness,
    Deletion,
    Healing,
    Stragglers,
    Webhook,
    Scenario,
}

impl fmt::Display for WaitingFor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Start => "the controller to start",
            Self::Lease => "the controller to get its lease",
            Self::OldLeader => "the old leader to step down",
            Self::Cluster => "the cluster's own controllers",
            Self::List => "the apiserver to list a kind",
            Self::HeldEvents => "a held watch to be released",
            Self::Faults => "the faults to stop",
            Self::Answer => "the answer to a write",
            Self::Work => "the controller to finish reading or computing",
            Self::Quiet => "a pause in the writes",
            Self::Reaction => "the controller to react",
            Self::Readiness => "an object to become ready",
            Self::Deletion => "a deleted object to go",
            Self::Healing => "the state to equal the reference",
            Self::Stragglers => "the controller's last requests before a fault",
            Self::Webhook => "a webhook to answer",
            Self::Scenario => "the scenario's command",
        })
    }
}
