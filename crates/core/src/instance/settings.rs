//! How to set a proxy up, apart from its profile.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::profile::Mode;

/// Each field is the command-line option of the same name, which `cli/options.rs` describes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Settings {
    pub mode: Mode,
    pub envtest: bool,
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    pub upstream: Option<String>,
    pub upstream_ca: Option<PathBuf>,
    pub wait_for_upstream: Option<Duration>,
    pub no_probe: bool,
    pub listen: Option<String>,
    pub advertise: Option<String>,
    pub san: Vec<String>,
    pub ca_cert: Option<PathBuf>,
    pub ca_key: Option<PathBuf>,
    pub service_account: bool,
    pub via_connect: bool,
    pub write_kubeconfig: Option<PathBuf>,
    pub journal: Option<PathBuf>,
    pub metrics_listen: Option<String>,
}
