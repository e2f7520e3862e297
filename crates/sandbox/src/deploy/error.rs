//! What can be wrong with the manifests of `--deploy`.

use std::path::PathBuf;

use crate::base::text::printable;
use crate::{cluster, tls};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("--values is for a helm chart, and {} has no Chart.yaml", .0.display())]
    ValuesWithoutChart(PathBuf),
    #[error(
        "{} has no Deployment, StatefulSet or DaemonSet for the command to stand in for; \
         give --deploy all that users install, such as config/default, or give these to --apply",
        .0.display()
    )]
    NoWorkload(PathBuf),
    #[error(
        "{} has several containers, and the command can stand for only one; choose it with --container: {}",
        .path.display(), printable(&.choices.join(", "))
    )]
    SeveralContainers { path: PathBuf, choices: Vec<String> },
    #[error("{flag}: the manifests have no container `{}`; {}", printable(.given), printable(.suggestion))]
    UnknownContainer {
        flag: &'static str,
        given: String,
        suggestion: String,
    },
    #[error("{flag}: `{}` names several containers; write one of: {}", printable(.given), printable(&.choices.join(", ")))]
    AmbiguousContainer {
        flag: &'static str,
        given: String,
        choices: Vec<String>,
    },
    #[error("--companion: a command already stands for a container of {}, and a pod can have only one", printable(.0))]
    WorkloadTaken(String),
    #[error("--companion `{}` is not a command; write it as in a shell, with its quotes closed", printable(.0))]
    NotACommand(String),
    #[error("--replicas {replicas} needs a network for each process, but {why}")]
    ReplicasSharePorts { replicas: u16, why: &'static str },
    #[error("{origin}: {count} replicas are over the limit of {limit}; give fewer with --replicas")]
    TooManyReplicas {
        origin: String,
        count: u64,
        limit: u16,
    },
    #[error(transparent)]
    Manifests(#[from] cluster::Error),
    #[error(transparent)]
    Certificate(#[from] tls::Error),
}
