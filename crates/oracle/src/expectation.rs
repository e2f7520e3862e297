//! What the reference runs expect of one step.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::fields::FieldMap;
use crate::noise::Expected;
use crate::object_id::ObjectId;
use crate::pairing::Pairing;
use crate::state::{Count, Key, Lineage};

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Step {
    pub name: String,
    pub pace: Pace,
    /// The most times that the controller ended by itself.
    pub crashes: usize,
    /// Whether some run never stopped writing to what is not ignored.
    pub restless: bool,
    /// What some run deleted.
    pub deleted: BTreeSet<ObjectId>,
    pub groups: Vec<(Key, Expectation)>,
    /// The masked lines of `--observe`.
    pub lines: BTreeMap<String, Counts>,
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
    pub counts: Counts,
    /// Describes the usual number of objects.
    pub fields: Option<FieldMap<Expected>>,
    pub pairings: Vec<Pairing>,
    /// The most that were terminating.
    pub terminating: usize,
    pub lineage: Lineage,
}

/// How many there were of some objects or lines.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Counts {
    /// The number in each run.
    pub seen: BTreeSet<usize>,
    /// The most frequent number above zero.
    pub usual: usize,
    /// The most that were from before the step.
    pub kept: usize,
}

impl Counts {
    pub fn learn(runs: &[Count]) -> Self {
        let numbers = runs.iter().map(|count| count.all);
        let frequency = |number: &usize| runs.iter().filter(|count| count.all == *number).count();
        let present = numbers.clone().filter(|number| *number > 0);
        let usual = present.max_by_key(|number| (frequency(number), *number));
        Self {
            seen: numbers.collect(),
            usual: usual.unwrap_or_default(),
            kept: runs.iter().map(|count| count.kept).max().unwrap_or(0),
        }
    }

    /// Expects none.
    pub fn none() -> Self {
        Self::learn(&[Count::default()])
    }
}

impl Default for Expectation {
    /// Expects no such object.
    fn default() -> Self {
        Self {
            counts: Counts::none(),
            fields: Some(FieldMap::default()),
            pairings: Vec::new(),
            terminating: 0,
            lineage: Lineage::default(),
        }
    }
}
