//! The settings of the `hold` fault.

use std::time::Duration;

use serde_json::{Value, json};

use crate::base::node::{Invalid, Node};
use crate::base::text;
use crate::profile::schema_parts as schema;

/// The values of `then`, each with whether it means that the watch expires.
const ENDINGS: [(&str, bool); 2] = [("release", false), ("expire", true)];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct HoldSpec {
    /// Without a length, the hold lasts until the scenario releases it.
    pub length: Option<Duration>,
    /// Whether the held events are then lost to a 410, rather than sent.
    pub expires: bool,
}

impl HoldSpec {
    /// Reads a time alone, or a map of settings.
    pub(super) fn read(node: &Node) -> Result<Self, Invalid> {
        if !node.value.is_object() {
            return Ok(Self {
                length: Some(node.duration()?),
                expires: false,
            });
        }
        node.only(&["for", "then"])?;
        let expires = node.optional("then", |then| then.choice("ending", &ENDINGS))?;
        Ok(Self {
            length: node.optional("for", Node::duration)?,
            expires: expires.unwrap_or(false),
        })
    }

    pub(super) fn to_value(self) -> Value {
        let length = self.length.map(text::duration);
        match (length, self.expires) {
            (length, false) => json!(length),
            (None, true) => json!({"then": "expire"}),
            (Some(length), true) => json!({"for": length, "then": "expire"}),
        }
    }

    pub(super) fn schema() -> Value {
        let settings =
            schema::object(json!({"for": schema::time(), "then": schema::names(&ENDINGS)}));
        json!({"anyOf": [schema::time(), settings]})
    }
}
