//! The kinds of trial that a plan can hold.

/// In the order that they are tried, which puts the likeliest to find something first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TrialKind {
    Crash,
    LostReply,
    Edit,
    Lag,
    Gap,
    Overlap,
    Pod,
    Cascade,
    TimeTravel,
    Conflict,
    SlowWrite,
    Pair,
    Failover,
    CutBody,
    TooManyRequests,
    InternalError,
    Unavailable,
    GoAway,
    ExpiredWatch,
    DeafWatch,
    CutExec,
    Handshake,
}

impl TrialKind {
    pub const ALL: [Self; 22] = [
        Self::Crash,
        Self::LostReply,
        Self::Edit,
        Self::Lag,
        Self::Gap,
        Self::Overlap,
        Self::Pod,
        Self::Cascade,
        Self::TimeTravel,
        Self::Conflict,
        Self::SlowWrite,
        Self::Pair,
        Self::Failover,
        Self::CutBody,
        Self::TooManyRequests,
        Self::InternalError,
        Self::Unavailable,
        Self::GoAway,
        Self::ExpiredWatch,
        Self::DeafWatch,
        Self::CutExec,
        Self::Handshake,
    ];

    /// The word for it in `--faults`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Crash => "crash",
            Self::LostReply => "lost-reply",
            Self::Edit => "edit",
            Self::Overlap => "overlap",
            Self::Pod => "pod",
            Self::Cascade => "cascade",
            Self::Pair => "pair",
            Self::Failover => "failover",
            Self::Lag => "lag",
            Self::Gap => "gap",
            Self::TimeTravel => "time-travel",
            Self::Conflict => "conflict",
            Self::SlowWrite => "slow-write",
            Self::CutBody => "cut-body",
            Self::TooManyRequests => "429",
            Self::InternalError => "500",
            Self::Unavailable => "503",
            Self::GoAway => "goaway",
            Self::ExpiredWatch => "expired-watch",
            Self::DeafWatch => "deaf-watch",
            Self::CutExec => "cut-exec",
            Self::Handshake => "handshake",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }

    /// How many runs it gets for each one of the least likely kinds. The shares follow which kinds
    /// have found bugs in released programs, and an edit has a run to itself.
    pub fn share_of_runs(self) -> usize {
        match self {
            Self::Edit => 8,
            Self::Crash | Self::LostReply | Self::InternalError | Self::Overlap | Self::Cascade => {
                4
            }
            Self::Lag | Self::Gap | Self::Conflict => 2,
            _ => 1,
        }
    }

    /// Whether most client libraries deal with it in one place, by sending the request again.
    pub fn is_about_transport(self) -> bool {
        matches!(
            self,
            Self::TooManyRequests | Self::Unavailable | Self::GoAway | Self::CutBody
        )
    }

    /// Whether a trial of it has its run to itself, since it decides how the scenario goes on.
    pub fn steers_the_run(self) -> bool {
        matches!(
            self,
            Self::Edit | Self::Overlap | Self::Pod | Self::Cascade | Self::Failover
        )
    }

    /// Whether it can be the first fault of a pair.
    pub fn can_lead_a_pair(self) -> bool {
        matches!(
            self,
            Self::Crash | Self::LostReply | Self::Lag | Self::Conflict | Self::InternalError
        )
    }

    /// Whether it is tried in the steps that edits and pods add. The others test the client library
    /// or the controller's start, which are the same in any step.
    pub fn is_tried_in_added_steps(self) -> bool {
        self.can_lead_a_pair() || matches!(self, Self::Gap | Self::Overlap | Self::SlowWrite)
    }

    pub fn help(self) -> &'static str {
        match self {
            Self::Crash => "The command is killed just after a write",
            Self::LostReply => "A write is applied and its reply is lost",
            Self::Edit => "One field of the sample is changed, and changed back",
            Self::Overlap => "The sample is edited or deleted in the middle of a step",
            Self::Pod => {
                "A pod fails, is unready, is evicted or is slow to go; a bad rollout is undone"
            }
            Self::Cascade => {
                "The sample is deleted while its pods are slow to go, or orphans its children"
            }
            Self::Pair => "A second fault, where the first has led",
            Self::Failover => "The leader is frozen or cut off until another replica leads",
            Self::Lag => "One kind's watch is late",
            Self::Gap => "A watch loses events to a 410",
            Self::TimeTravel => "A controller restarts against an apiserver that lags",
            Self::Conflict => "Another client writes the object first",
            Self::SlowWrite => "A write lands late, or its reply does",
            Self::CutBody => "A read is cut in its body",
            Self::TooManyRequests => "A request is answered with 429",
            Self::InternalError => "A request is answered with 500",
            Self::Unavailable => "A request is answered with 503",
            Self::GoAway => "GOAWAY, and the connection closes",
            Self::ExpiredWatch => "A watch that resumes gets the 410 event",
            Self::DeafWatch => "A watch is answered and then silent for ever",
            Self::CutExec => "An exec, attach or port-forward is cut half way",
            Self::Handshake => "A connection is closed in its TLS handshake",
        }
    }

    /// Whether it is tried when `--faults` is not given.
    pub fn is_default(self, in_sandbox: bool) -> bool {
        match self {
            // Only the oracle can judge these, and plans without a sandbox must not grow.
            Self::Crash
            | Self::Edit
            | Self::Overlap
            | Self::Pod
            | Self::Cascade
            | Self::Pair
            | Self::Failover
            | Self::Lag
            | Self::Gap
            | Self::TimeTravel
            | Self::Conflict
            | Self::SlowWrite => in_sandbox,
            // No real watch is silent for ever, so it would blame sound programs.
            Self::DeafWatch => false,
            Self::LostReply
            | Self::CutBody
            | Self::TooManyRequests
            | Self::InternalError
            | Self::Unavailable
            | Self::GoAway
            | Self::ExpiredWatch
            | Self::CutExec
            | Self::Handshake => true,
        }
    }
}
