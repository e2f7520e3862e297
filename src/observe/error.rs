//! Why a run could not be observed, or a scenario could not be carried out.

use std::io;
use std::time::Duration;

use crate::base::file;
use crate::base::process::Exit;
use crate::base::text::{duration, printable};
use crate::cluster;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot observe the cluster: {0}")]
    Cluster(#[from] cluster::Error),
    #[error("cannot observe the cluster, since its {} cannot be listed: {source}", printable(.plural))]
    List {
        plural: String,
        source: cluster::Error,
    },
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
    #[error(
        "{origin}: the cluster already has {}, and kubefault changes only objects that it has made; \
         give the sample another name, or use --sandbox",
        printable(.object)
    )]
    NameTaken { origin: String, object: String },
    #[error(
        "{origin}: {source}. Nothing answers the webhook: the command must listen on the port that its \
         Service leads to under --deploy, and otherwise on $KUBEFAULT_WEBHOOK_PORT or on the one of \
         --webhook-port"
    )]
    NoWebhook {
        origin: String,
        source: cluster::Error,
    },
    #[error("{origin}: the sample is rejected, so mend it or give another: {source}")]
    SampleRejected {
        origin: String,
        source: cluster::Error,
    },
    /// The command cannot be started as its manifests ask.
    #[error(transparent)]
    Pod(Box<dyn std::error::Error + Send + Sync>),
    #[error("cannot delete {}: {source}", printable(.object))]
    Delete {
        object: String,
        source: cluster::Error,
    },
    #[error("cannot run {}: {source}", printable(.program))]
    Spawn { program: String, source: io::Error },
    #[error("the controller keeps ending ({0}) before any fault has fired")]
    KeepsEnding(Exit),
    #[error("the controller ended ({0}) before it had sent any request through the proxy")]
    EndedUnheard(Exit),
    #[error(
        "the controller did not connect to the proxy in {}; does it read KUBECONFIG? \
         One that only connects from inside a pod needs --deploy",
        duration(*.0)
    )]
    NeverConnected(Duration),
    #[error(
        "the proxy could read no request of the controller's in {}, though it has had a connection",
        duration(*.0)
    )]
    NeverAsked(Duration),
    #[error(
        "the rule \"{}\" goes by the step \"{}\", but a scenario names a step only as it ends, and this \
         run has no reference runs to learn the names from; use `run --compare`, or call the steps \
         step-1, step-2 and so on",
        printable(.rule),
        printable(.step)
    )]
    StepNotKnown { rule: String, step: String },
    #[error(transparent)]
    Course(#[from] crate::course::Unreadable),
    #[error("the profile's `steps` need --sandbox and --sample")]
    CourseWithoutSandbox,
    #[error(
        "the edit of {} does not fit the first sample, which has changed since; search again",
        printable(.0)
    )]
    EditDoesNotFit(String),
    #[error(
        "a second replica ended ({0}) before it could take over; if it needs the first one's ports, use --deploy"
    )]
    NoStandby(Exit),
    #[error(
        "--always '{}' names `{}`, which is no kind that the cluster serves and the oracle follows; {hint}",
        printable(.expression),
        printable(.kind)
    )]
    UnknownKind {
        expression: String,
        kind: String,
        hint: String,
    },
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
    /// The run was interrupted, or is out of time.
    #[error("interrupted")]
    Interrupted,
}
