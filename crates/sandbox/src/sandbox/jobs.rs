//! Keeps the pods of Jobs running while a controller is taken through its steps.
//!
//! A trial is another process, so it asks for that with a file beside the kubeconfig.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::simulator::{SimulatedKind, is_jobs_pod_about_to_succeed};
use crate::cluster::{self, Client};

const MARKER: &str = "kubefault-jobs-held";

pub struct JobHold(PathBuf);

impl JobHold {
    pub fn beside(kubeconfig: &Path) -> Self {
        Self(kubeconfig.with_file_name(MARKER))
    }

    pub fn begin(&self) {
        _ = File::create(&self.0);
    }

    /// The pods succeed within a moment.
    pub fn end(&self) {
        _ = fs::remove_file(&self.0);
    }

    /// Whether any pod is running that the hold alone would keep from succeeding.
    pub fn has_pods(client: &Client) -> Result<bool, cluster::Error> {
        let pods = client.list(&SimulatedKind::Pod.resource())?.items;
        Ok(pods.iter().any(is_jobs_pod_about_to_succeed))
    }

    pub(super) fn is_on(&self) -> bool {
        self.0.exists()
    }

    pub(super) fn holds(&self, pod: &Value) -> bool {
        is_jobs_pod_about_to_succeed(pod) && self.is_on()
    }
}
