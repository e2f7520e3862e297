//! What observing needs from the run that it is part of.

use std::path::{Path, PathBuf};

use super::error::Error;
use crate::base::process::{Exit, Program};
use crate::cluster::Client;
use crate::proxy::ProxyHandle;
use crate::sandbox::HeldJobs;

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

    /// Starts each replica of the command that is not running, in the background, and returns their pids.
    fn start_command(&self) -> Result<Vec<u32>, Error>;

    /// The replicas that have ended. Every process that they had started is ended too.
    fn reap_command(&self) -> Result<Vec<Ending>, Error>;

    /// Whether the readiness probes pass, if the command has any.
    fn is_command_ready(&self) -> bool;

    /// Ends the command and every process that it has started.
    fn stop_command(&self);

    /// Marks the replica that has this process as deposed, and if asked returns once it has been
    /// frozen. From then on there are at least two replicas. Gives that replica's own pid.
    fn depose(&self, pid: u32, freeze: bool) -> Option<u32>;

    /// Lets a replica that was frozen go on.
    fn reinstate(&self);

    /// Has a sandbox keep the pods of Jobs running, or lets them finish.
    fn hold_jobs(&self, held: HeldJobs);

    /// Whether any pod is running that only such a hold would keep from finishing.
    fn has_unfinished_jobs(&self, client: &Client) -> Result<bool, Error>;
}

/// How one process of the command has ended.
pub struct Ending {
    pub pid: u32,
    pub exit: Exit,
    /// Whether it was the `kill` fault that ended it.
    pub by_fault: bool,
    /// Its host name, if it is one of several replicas.
    pub replica: Option<String>,
}
