//! What the other client of a `conflict` writes.

use serde_json::{Value, json};

use crate::base::node::{Invalid, Node};
use crate::profile::schema_parts as schema;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RivalChange {
    /// A label that is taken off at once, so that only the resource version differs.
    Label,
    /// A finalizer that stays until the client has changed the finalizers too.
    Finalizer,
}

const CHANGES: &[(&str, RivalChange)] = &[
    ("label", RivalChange::Label),
    ("finalizer", RivalChange::Finalizer),
];

impl RivalChange {
    pub fn read(node: &Node) -> Result<Self, Invalid> {
        node.choice("change", CHANGES)
    }

    pub fn schema() -> Value {
        schema::names(CHANGES)
    }

    /// The label is what the bare name means.
    pub fn to_value(self) -> Value {
        match self {
            Self::Label => Value::Null,
            Self::Finalizer => json!("finalizer"),
        }
    }
}
