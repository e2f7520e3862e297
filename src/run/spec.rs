//! Everything that describes a run, as plain data.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::instance::Settings;
use crate::observe::{ControllerSpec, ObserveSpec};
use crate::profile::Recipe;
use crate::sandbox::{Sandbox, SandboxSpec};

/// A search sends one of these to each trial, so every field reaches the trial.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RunSpec {
    pub command: Vec<OsString>,
    pub faults: FaultSource,
    /// The run fills in whatever follows from `cluster`.
    pub proxy: Settings,
    pub cluster: Cluster,
    pub workload: Workload,
    pub limit: Option<TimeLimit>,
    /// Whether a run in which no fault fired has failed.
    pub must_fire: bool,
    /// Whether a run that tested nothing has failed.
    pub strict: bool,
}

/// What stands behind the proxy.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum Cluster {
    /// The user's own, which the proxy's settings name.
    #[default]
    Given,
    /// One that the run starts.
    Sandbox(SandboxSpec),
    /// A sandbox that a search has started, and lends to the run.
    Leased(LeasedSandbox),
    /// Each that the command's suites start.
    Envtest,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LeasedSandbox {
    /// It leads straight to the apiserver.
    pub kubeconfig: PathBuf,
    /// What the command needs to serve the sandbox's webhooks.
    pub environment: Vec<(OsString, OsString)>,
}

/// What sort of program the command is.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum Workload {
    /// It runs once, and is judged by its status and its journal.
    #[default]
    OneShot,
    /// It runs once, and the oracle observes what it leaves.
    Observed(ObserveSpec),
    /// It is kept running for as long as a scenario does, and the oracle observes each step.
    Controller(ControllerSpec, ObserveSpec),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum FaultSource {
    /// Profiles and rules, with a seed to decide when they fire.
    Recipe(Recipe),
    /// Exactly the faults in this journal.
    Replay(PathBuf),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum TimeLimit {
    /// A command that is still running after this long has hung.
    Timeout(Duration),
    /// The command is not meant to end. It is stopped after this long, and has then passed.
    For(Duration),
}

impl Cluster {
    /// The sandbox that is to be started, if one is.
    pub fn sandbox(&self) -> Option<&SandboxSpec> {
        match self {
            Self::Sandbox(spec) => Some(spec),
            Self::Given | Self::Leased(_) | Self::Envtest => None,
        }
    }
}

impl LeasedSandbox {
    pub fn of(sandbox: &Sandbox) -> Self {
        let mut environment = Vec::new();
        for (name, value) in sandbox.environment() {
            environment.push((name.into(), value));
        }
        Self {
            kubeconfig: sandbox.kubeconfig().into(),
            environment,
        }
    }
}

impl Workload {
    pub fn observe(&self) -> Option<&ObserveSpec> {
        match self {
            Self::OneShot => None,
            Self::Observed(observe) | Self::Controller(_, observe) => Some(observe),
        }
    }

    pub fn controller(&self) -> Option<&ControllerSpec> {
        match self {
            Self::OneShot | Self::Observed(_) => None,
            Self::Controller(controller, _) => Some(controller),
        }
    }
}

impl FaultSource {
    pub fn of_profile(path: &Path) -> Self {
        Self::Recipe(Recipe {
            profiles: vec![path.to_string_lossy().into_owned()],
            ..Recipe::default()
        })
    }
}

impl Default for FaultSource {
    fn default() -> Self {
        Self::Recipe(Recipe::default())
    }
}

impl TimeLimit {
    pub fn duration(self) -> Duration {
        match self {
            Self::Timeout(duration) | Self::For(duration) => duration,
        }
    }
}
