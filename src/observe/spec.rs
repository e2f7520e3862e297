//! What to run a controller through, and how to observe a run.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::always::Always;
use crate::oracle::Ignore;

/// Long enough for kopf, which tries a failed handler again after 60 s.
pub const DEFAULT_PATIENCE: Duration = Duration::from_secs(75);

/// Twice the one-second requeue that many controllers use between two stages of their work.
pub const DEFAULT_SETTLE_TIME: Duration = Duration::from_secs(2);

/// Makes the command a controller. One of the two fields is set.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct ControllerSpec {
    /// The manifests that kubefault writes a scenario from.
    pub samples: Vec<PathBuf>,
    /// The user's own scenario, as a shell command.
    pub scenario: Option<String>,
}

/// How the cluster is observed during a run.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct ObserveSpec {
    pub ignore: Vec<Ignore>,
    pub always: Vec<Always>,
    /// A shell command whose output counts as state.
    pub observe_command: Option<String>,
    /// How long a state that differs from the reference may take to heal.
    pub patience: Duration,
    /// How long nothing must happen before a step is over, when there is no reference to go by.
    pub settle_time: Duration,
}

impl Default for ObserveSpec {
    fn default() -> Self {
        Self {
            ignore: Vec::new(),
            always: Vec::new(),
            observe_command: None,
            patience: DEFAULT_PATIENCE,
            settle_time: DEFAULT_SETTLE_TIME,
        }
    }
}
