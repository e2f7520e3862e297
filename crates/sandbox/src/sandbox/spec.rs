//! What the user asks of a sandbox.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::deploy::DeploySpec;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SandboxSpec {
    /// The installation whose controller the command stands for.
    pub deploy: Option<DeploySpec>,
    /// Files and folders of manifests for the baseline.
    pub apply: Vec<PathBuf>,
    /// A shell command that adds to the baseline.
    pub setup: Option<String>,
    /// Controllers that the sandbox must not run, as when the command under test takes their place.
    pub without_controllers: Vec<String>,
    /// The only folder in which to look for the programs.
    pub assets: Option<PathBuf>,
    /// Forbids a download.
    pub offline: bool,
    /// Where to download from, in place of the projects' own addresses. It may hold a password, so it is never saved.
    #[serde(skip)]
    pub mirror: Option<String>,
    /// Where the command serves webhooks. Without one, each sandbox picks a free port.
    pub webhook_port: Option<u16>,
}
