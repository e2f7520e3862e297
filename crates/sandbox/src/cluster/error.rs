//! What can go wrong in talking to a cluster or reading manifests.

use std::path::PathBuf;
use std::time::Duration;

use crate::base::file;
use crate::base::text::{duration, printable};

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
    #[error("{origin}: {}", printable(.message))]
    Manifest { origin: String, message: String },
    #[error(transparent)]
    File(#[from] file::Error),
}

impl Error {
    /// The HTTP status, if the apiserver answered with one.
    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Refused { code, .. } => Some(*code),
            _ => None,
        }
    }
}
