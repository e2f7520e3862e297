//! What faults share across all the connections of one proxy, and across switches of profile.

use std::sync::OnceLock;

use super::activity::ActivityMeter;
use super::hold::Holds;

/// Kills the client's whole process tree, and returns once it has gone. The argument is the process
/// behind the connection, if that is known. Returns false if that process is not ours to kill.
pub type KillHook = Box<dyn Fn(Option<u32>) -> bool + Send + Sync>;

#[derive(Default)]
pub struct Commons {
    pub holds: Holds,
    pub activity: ActivityMeter,
    /// It is set only where kubefault started the client.
    pub kill: OnceLock<KillHook>,
}
