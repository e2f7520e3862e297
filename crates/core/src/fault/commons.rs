//! What faults share across all the connections of one proxy, and across switches of profile.

use std::sync::{Arc, OnceLock};

use super::activity::ActivityMeter;
use super::behind::PastLists;
use super::budget::Budget;
use super::conflict::RivalHook;
use super::cue::Cues;
use super::history::VersionHistory;
use super::hold::Holds;
use super::revoke::Revocations;
use super::secrets::SecretValues;
use super::sightings::Sightings;

/// The most that all the copies of bodies, taken to learn their objects, hold together.
const COPIES_MIB: usize = 64;
/// The most that `stale`, `patch` and `rewind` hold together: what is gathered, remembered or edited.
pub const GATHERED_MIB: usize = 256;
/// The most that all the large request bodies, gathered for a rule to see, hold together.
pub const UPLOADS_MIB: usize = 64;
/// The most that waits out a `latency`, over all connections and streams.
const IN_FLIGHT_MIB: usize = 256;

/// Kills the client's whole process tree, and returns once it has gone. The argument is the process
/// behind the connection, if that is known. Returns false if that process is not ours to kill.
pub type KillHook = Box<dyn Fn(Option<u32>) -> bool + Send + Sync>;

pub struct Commons {
    pub holds: Holds,
    pub cues: Cues,
    pub activity: ActivityMeter,
    pub sightings: Sightings,
    pub history: VersionHistory,
    pub past_lists: PastLists,
    pub revocations: Revocations,
    pub secrets: Arc<SecretValues>,
    pub copies: Budget,
    pub gathered: Budget,
    pub uploads: Budget,
    pub in_flight: Budget,
    /// The two hooks are set only where kubefault started the client.
    pub kill: OnceLock<KillHook>,
    pub rival: OnceLock<RivalHook>,
}

impl Default for Commons {
    fn default() -> Self {
        Self {
            holds: Holds::default(),
            cues: Cues::default(),
            activity: ActivityMeter::default(),
            sightings: Sightings::default(),
            history: VersionHistory::default(),
            past_lists: PastLists::default(),
            revocations: Revocations::default(),
            secrets: Arc::default(),
            copies: Budget::of_mib(COPIES_MIB),
            in_flight: Budget::of_mib(IN_FLIGHT_MIB),
            gathered: Budget::of_mib(GATHERED_MIB),
            uploads: Budget::of_mib(UPLOADS_MIB),
            kill: OnceLock::new(),
            rival: OnceLock::new(),
        }
    }
}
