//! What a plan leaves out, so that the summary can say so.

use std::collections::BTreeMap;

use crate::base::text::count;

/// Writes that look alike are tried this many times over, since each may be another stage of the work.
pub const REPEATED_WRITES: u64 = 10;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Omission {
    NotChosen,
    RepeatedWrite,
    RepeatedRead,
    Unchanged,
    Bookkeeping,
    Discovery,
    /// A controller's request that got only the faults that can change a decision.
    TransportFaults,
    /// A step that could have had a time-travel trial, but for the controller's informers.
    ConsistentReads,
    Unnameable,
    RefusedEdit,
    /// An edit that is ranked below the most that a plan holds.
    RemoteEdit,
    NoImage,
    NoStandby,
}

#[derive(Default)]
pub struct Omissions(BTreeMap<Omission, usize>);

impl Omissions {
    pub fn add(&mut self, omission: Omission) {
        self.add_times(omission, 1);
    }

    pub fn add_times(&mut self, omission: Omission, times: usize) {
        if times > 0 {
            *self.0.entry(omission).or_default() += times;
        }
    }

    pub fn sentences(&self) -> Vec<String> {
        self.0
            .iter()
            .map(|(omission, times)| omission.sentence(*times))
            .collect()
    }
}

impl Omission {
    fn sentence(self, times: usize) -> String {
        let requests = count(times, "request");
        let writes = count(times, "write");
        match self {
            Self::NotChosen => format!("{requests} that --only or --skip ruled out"),
            Self::RepeatedWrite => {
                format!("{writes} after the first {REPEATED_WRITES} that looked the same")
            }
            Self::RepeatedRead => format!("{} of something already read", count(times, "read")),
            Self::Unchanged => format!("{writes} that changed nothing"),
            Self::Bookkeeping => format!("{requests} about Events and leases"),
            Self::Discovery => format!("{requests} for discovery"),
            Self::TransportFaults => format!(
                "429, 503, goaway and cut-body at {requests}, each like one that does get them \
                 (name them in --faults to try them everywhere)"
            ),
            Self::RefusedEdit => {
                format!("{} that the apiserver or a webhook refuses", count(times, "edit"))
            }
            Self::RemoteEdit => format!(
                "{} of less likely fields (--edit-value puts a field first, and --edit-skip makes room)",
                count(times, "edit")
            ),
            Self::NoImage => "a failed rollout, since the sample has no image that may be changed".into(),
            Self::NoStandby => "failover, since two processes of the controller cannot run side by side here".into(),
            Self::Unnameable => format!("{} at requests that no rule can name", count(times, "trial")),
            Self::ConsistentReads => "time-travel, since the controller starts from consistent \
                                      reads, which a lagging apiserver does not answer from the past"
                .into(),
        }
    }
}
