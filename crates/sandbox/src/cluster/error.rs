//! What can go wrong in talking to a cluster or reading manifests.

use std::path::PathBuf;
use std::time::Duration;

use crate::base::text::{duration, printable};
use crate::base::{file, yaml};

pub type Cause = Box<dyn std::error::Error + Send + Sync>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot use the kubeconfig {path}: {source}")]
    Kubeconfig { path: PathBuf, source: Cause },
    #[error("no answer from the apiserver to {request}: {source}")]
    Unreachable { request: String, source: Cause },
    #[error("the apiserver did not answer {request} within {}", duration(*.limit))]
    TimedOut { request: String, limit: Duration },
    #[error("the apiserver answered {code}: {}", printable(.message))]
    Refused { code: u16, message: String },
    #[error("the apiserver's answer is not JSON: {0}")]
    NotJson(#[from] serde_json::Error),
    #[error(
        "the cluster has no kind {} in {}; is its CustomResourceDefinition applied?",
        printable(.kind),
        printable(.api_version)
    )]
    UnknownKind { api_version: String, kind: String },
    #[error("there is no namespace `{}`; {}", printable(.0), namespace_advice(.0))]
    NoNamespace(String),
    #[error("{}: {}", printable(.origin), printable(.message))]
    Manifest { origin: String, message: String },
    #[error(transparent)]
    Syntax(#[from] yaml::Error),
    #[error("interrupted")]
    Interrupted,
    #[error(transparent)]
    File(#[from] file::Error),
}

impl Error {
    /// The HTTP status, if the apiserver answered with one.
    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Refused { code, .. } => Some(*code),
            Self::NoNamespace(_) => Some(404),
            _ => None,
        }
    }
}

fn namespace_advice(namespace: &str) -> &'static str {
    if ["system", "placeholder"].contains(&namespace) {
        "that name is a placeholder for kustomize to replace, so give what `kubectl kustomize config/default` prints, \
         or only the files that do not use it, such as config/webhook/manifests.yaml"
    } else {
        "add a Namespace of that name to the manifests"
    }
}
