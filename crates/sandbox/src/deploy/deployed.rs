//! What a sandbox tells its runs about the pods that their commands stand for.
//!
//! A trial is another process, so this is a file beside the kubeconfig.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::spec::Network;
use crate::base::file;

const FILE: &str = "kubefault-deployed.json";
const SERVICES_SOCKET: &str = "services";
const SIZE_LIMIT_MIB: u64 = 64;

#[derive(Serialize, Deserialize)]
pub struct Deployed {
    pub replicas: Vec<DeployedContainer>,
    pub companions: Vec<Companion>,
    pub network: Network,
    pub has_namespaces: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct DeployedContainer {
    /// As the apiserver has it, with its defaults and its token's volume.
    pub pod: Value,
    pub name: String,
}

#[derive(Serialize, Deserialize)]
pub struct Companion {
    pub words: Vec<String>,
    pub container: Option<DeployedContainer>,
}

impl Deployed {
    /// Gives `None` unless this is the kubeconfig of a sandbox with `--deploy`.
    pub fn beside(kubeconfig: &Path) -> Result<Option<Self>, file::Error> {
        let path = kubeconfig.with_file_name(FILE);
        if !path.exists() {
            return Ok(None);
        }
        let read = serde_json::from_slice(&file::read(&path, SIZE_LIMIT_MIB)?);
        read.map_err(|cause| file::Error::Read(path, cause.into()))
    }

    pub fn write_beside(&self, kubeconfig: &Path) -> Result<(), file::Error> {
        let json = serde_json::json!(self).to_string();
        file::write_private(&kubeconfig.with_file_name(FILE), json)
    }
}

/// Where a run listens for the calls that the apiserver makes to Services. `neighbour` is any file in the sandbox's folder.
pub fn services_socket(neighbour: &Path) -> PathBuf {
    neighbour.with_file_name(SERVICES_SOCKET)
}
