//! Why a command cannot be started as its pod would be.

use std::io;

use crate::base::file;
use crate::base::process::Exit;
use crate::base::text::printable;
use crate::cluster;
use crate::k8s::kubeconfig;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "a failover needs a second replica; give --replicas 2, or have the rule in the run's first profile"
    )]
    NoStandby,
    #[error(
        "the pod {pod} needs the {kind} {namespace}/{}, which nothing makes; give it with --apply, or make it in --setup",
        printable(.name)
    )]
    MissingObject {
        pod: String,
        kind: &'static str,
        namespace: String,
        name: String,
    },
    #[error(
        "the pod {pod} needs the key `{}` of the {kind} {}, which has no such key; add it with --apply or --setup",
        printable(.key), printable(.name)
    )]
    MissingKey {
        pod: String,
        kind: &'static str,
        name: String,
        key: String,
    },
    #[error("the pod {pod} has the path `{}`, which leads out of its volume; take out the `..` or the leading `/`", printable(.path))]
    PathEscapes { pod: String, path: String },
    #[error("cannot run {program}: {source}")]
    Spawn { program: String, source: io::Error },
    #[error("the companion `{}` keeps ending ({exit}); its output ends: {}", printable(.command), printable(.last_words))]
    CompanionEnded {
        command: String,
        exit: Exit,
        last_words: String,
    },
    #[error("cannot listen for the apiserver's calls to Services: {0}")]
    Services(io::Error),
    #[error(transparent)]
    Kubeconfig(#[from] kubeconfig::Error),
    #[error(transparent)]
    Cluster(#[from] cluster::Error),
    #[error(transparent)]
    File(#[from] file::Error),
}
