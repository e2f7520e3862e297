//! The settings of the `behind` fault.

use std::time::Duration;

use serde_json::{Value, json};

use crate::base::node::{Invalid, Node};
use crate::base::text;
use crate::profile::schema_parts as schema;

/// Which past a cached list shows.
#[derive(Clone, Debug, PartialEq)]
pub enum Behind {
    /// The cluster as it was this long ago. The watch that follows stays as far behind.
    By(Duration),
    /// The cluster as it was just after the first change in a step of the scenario.
    AtStep {
        step: String,
        /// When the watch that follows catches up. Without it, that is when holds are released.
        length: Option<Duration>,
    },
}

impl Behind {
    /// Reads a time alone, or a map of settings.
    pub(super) fn read(node: &Node) -> Result<Self, Invalid> {
        if !node.value.is_object() {
            return Ok(Self::By(node.duration()?));
        }
        node.only(&["step", "for"])?;
        let Some(step) = node.optional("step", Node::text)? else {
            return Err(node.invalid(
                "this has no `step`; write {behind: {step: create, for: 3s}} or {behind: 10s}",
            ));
        };
        let length = node.optional("for", Node::duration)?;
        Ok(Self::AtStep { step, length })
    }

    pub(super) fn to_value(&self) -> Value {
        match self {
            Self::By(lag) => json!(text::duration(*lag)),
            Self::AtStep { step, length: None } => json!({"step": step}),
            Self::AtStep {
                step,
                length: Some(length),
            } => json!({"step": step, "for": text::duration(*length)}),
        }
    }

    pub(super) fn schema() -> Value {
        let mut settings = schema::object(json!({"step": schema::text(), "for": schema::time()}));
        settings["required"] = json!(["step"]);
        json!({"anyOf": [schema::time(), settings]})
    }
}
