//! What observing needs from the run that it is part of.

use std::path::{Path, PathBuf};

use super::error::Error;
use crate::base::process::{Exit, Program};
use crate::proxy::ProxyHandle;

pub trait Host {
    fn proxy(&self) -> &ProxyHandle;

    /// A folder that lasts as long as the run, and that only its user can read.
    fn dir(&self) -> &Path;

    /// Whether kubefault started the cluster, so that nothing in it is the user's.
    fn is_sandbox(&self) -> bool;

    /// A kubeconfig that leads past the proxy.
    fn direct_kubeconfig(&self) -> PathBuf;

    /// A shell command whose requests go past the proxy.
    fn direct_shell(&self, command: &str) -> Program;

    /// The command under test, with requests that go past the proxy.
    fn direct_command(&self) -> Program;

    /// Whether the cluster's own controllers are known to be about to write.
    fn is_cluster_busy(&self) -> bool;

    /// Whether the run has been interrupted or is out of time.
    fn must_stop(&self) -> bool;

    /// Starts the command under test in the background, and returns its pid.
    fn start_command(&self) -> Result<u32, Error>;

    /// How the command that was last started has ended, if it has.
    fn command_exit(&self) -> Option<Exit>;

    /// Whether it was the `kill` fault that ended it.
    fn was_killed_by_fault(&self) -> bool;

    /// Ends the command and every process that it has started.
    fn stop_command(&self);
}
