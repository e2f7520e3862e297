//! What the user asks of `--deploy`.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::container;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DeploySpec {
    /// A manifest, a folder of them, a kustomization or a chart.
    pub path: PathBuf,
    /// A chart's values.
    pub values: Vec<PathBuf>,
    /// The container that the command stands for: its name, its workload's, or `WORKLOAD/CONTAINER`.
    pub container: Option<String>,
    pub replicas: Option<u16>,
    /// Each is a shell command, or `CONTAINER=COMMAND`.
    pub companions: Vec<String>,
    pub network: Network,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Network {
    #[default]
    Private,
    Host,
}

impl DeploySpec {
    /// Why the controller's ports are this machine's, if they are. Only one of it can run at a time then.
    pub fn why_ports_are_shared(&self) -> Option<&'static str> {
        if self.network == Network::Host {
            Some("--network host shares this machine's ports")
        } else if container::obstacle().is_some() {
            Some("with no user namespaces the controller has this machine's ports")
        } else {
            None
        }
    }
}
