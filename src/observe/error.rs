//! Why a run could not be observed, or a scenario could not be carried out.

use std::io;
use std::time::Duration;

use crate::base::file;
use crate::base::process::Exit;
use crate::base::text::{duration, printable};
use crate::{cluster, journal};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot observe the cluster: {0}")]
    Cluster(#[from] cluster::Error),
    #[error(transparent)]
    Manifest(cluster::Error),
    #[error("{origin}: {source}")]
    Sample {
        origin: String,
        source: cluster::Error,
    },
    #[error(
        "{origin}: a sample needs a metadata.name, so that later steps can update and delete it"
    )]
    UnnamedSample { origin: String },
    #[error("cannot run {}: {source}", printable(.program))]
    Spawn { program: String, source: io::Error },
    #[error(
        "the controller keeps ending ({0}) before any fault has fired; see its output. If it cannot \
         bind a port, as when trials run side by side, turn its servers off or let them take any \
         port: for a kubebuilder project, add --metrics-bind-address=0 --health-probe-bind-address=0"
    )]
    KeepsEnding(Exit),
    #[error(
        "the controller sent no request through the proxy in {}; does it read KUBECONFIG? \
         docs/controllers.md has a recipe for one that only connects from inside a pod",
        duration(*.0)
    )]
    NeverConnected(Duration),
    #[error("the shell cannot run the command of --observe ({0})")]
    ObserveNotRun(Exit),
    #[error("the command of --observe has not ended after {}", duration(*.0))]
    ObserveHung(Duration),
    #[error("cannot listen for `kubefault settle`: {0}")]
    Listen(#[source] io::Error),
    #[error("`kubefault settle` only works inside the command of --scenario")]
    NotInScenario,
    #[error("the run that this scenario belongs to is over")]
    RunIsOver(#[source] io::Error),
    #[error(transparent)]
    File(#[from] file::Error),
    #[error(transparent)]
    Journal(#[from] journal::Error),
    /// The run was interrupted, or is out of time.
    #[error("interrupted")]
    Interrupted,
}
