//! What the reference runs expect of one step.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::noise::Expected;
use super::observation::ObjectId;
use super::state::{Key, Lineage};

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Step {
    pub name: String,
    pub pace: Pace,
    /// The most times that the controller ended by itself.
    pub crashes: usize,
    /// What some run deleted.
    pub deleted: BTreeSet<ObjectId>,
    pub groups: Vec<(Key, Expectation)>,
}

/// How a step went in the reference runs, which says how long to wait for it in a trial.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
pub struct Pace {
    /// Whether the command wrote something in every run.
    pub wrote: bool,
    /// Whether the writes never stopped in some run.
    pub restless: bool,
    /// The longest that any run took to reach its state.
    pub busy_for: Duration,
}

/// What is expected of the objects that share a key.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Expectation {
    /// How many there were in each run.
    pub counts: BTreeSet<usize>,
    /// The most frequent count above zero. `fields` describes that many objects.
    pub usual: usize,
    pub fields: Option<BTreeMap<String, Expected>>,
    /// The most that were terminating.
    pub terminating: usize,
    pub lineage: Lineage,
}

impl Default for Expectation {
    /// Expects no such object.
    fn default() -> Self {
        Self {
            counts: BTreeSet::from([0]),
            usual: 0,
            fields: Some(BTreeMap::new()),
            terminating: 0,
            lineage: Lineage::default(),
        }
    }
}
