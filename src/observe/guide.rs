//! What a run is told about the runs before it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::pause::Pause;
use crate::oracle::{Observation, Secrets};

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Guide {
    /// The runs with no faults. With none, this is such a run itself.
    pub references: Vec<Arc<Observation>>,
    pub secrets: Secrets,
    /// The run of a failed command that this one tries again, with no reset in between.
    pub continues: Option<Arc<Observation>>,
    /// Where the run is to wait for its user.
    pub pause: Option<Pause>,
}
