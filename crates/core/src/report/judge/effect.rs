//! What a fault means for the client that meets it.

use crate::profile::Fault;

/// From the mildest to the most severe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Impact {
    /// The client gets what it asked for, if it waits.
    Slows,
    /// The client gets wrong data. Whether it noticed does not show on the wire.
    Misleads,
    /// The request goes on without its upgrade, so the client has to ask again.
    Downgrades,
    /// The request or connection is over, or will never go on.
    Ends,
    /// The client's process is killed, so only another can carry on.
    Kills,
}

impl Impact {
    /// The most severe effect of the faults of one firing.
    pub fn of(faults: &[Fault]) -> Self {
        faults.iter().map(Self::of_one).max().unwrap_or(Self::Slows)
    }

    fn of_one(fault: &Fault) -> Self {
        match fault {
            Fault::Delay(_)
            | Fault::Latency(_)
            | Fault::Throttle(_)
            | Fault::Rechunk(_)
            | Fault::Buffer(_) => Self::Slows,
            Fault::Drop
            | Fault::Duplicate
            | Fault::Stale
            | Fault::Patch(_)
            | Fault::Behind(_)
            | Fault::Headers(_)
            | Fault::Rewind(_) => Self::Misleads,
            // Whether the request then fails is the apiserver's decision, as it is after a delay.
            Fault::Conflict(_) | Fault::Overlap(_) | Fault::Freeze => Self::Slows,
            Fault::Kill => Self::Kills,
            Fault::StripUpgrade => Self::Downgrades,
            Fault::Eof
            | Fault::Reset
            | Fault::Stall
            | Fault::Refuse
            | Fault::Garbage(_)
            | Fault::Alert(_)
            | Fault::BadCert(_)
            | Fault::Status(_)
            | Fault::RstStream(_)
            | Fault::End
            | Fault::Expire
            | Fault::ErrorEvent(_)
            | Fault::Revoke
            | Fault::CutOff
            | Fault::Corrupt => Self::Ends,
            // A client may well be content with such an answer, so it owes no retry.
            Fault::Respond(response) if response.code < 400 => Self::Misleads,
            Fault::Respond(_) => Self::Ends,
            // The effect of these depends on their settings.
            Fault::Blackhole(_) | Fault::GoAway(_) | Fault::Hold(_) => {
                if fault.is_final() {
                    Self::Ends
                } else {
                    Self::Slows
                }
            }
        }
    }
}
