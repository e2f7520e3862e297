//! The settings of the `status` fault.

use std::ops::RangeInclusive;

use serde_json::{Value, json};

use crate::base::node::{Invalid, Node};
use crate::profile::schema_parts as schema;

const ERROR_CODES: RangeInclusive<u64> = 400..=599;

/// What is left out is as a real apiserver has it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StatusSpec {
    pub code: u16,
    pub reason: Option<String>,
    pub message: Option<String>,
    /// `Some(None)` removes the usual header.
    pub retry_after: Option<Option<u64>>,
    pub plain: Option<bool>,
}

impl StatusSpec {
    /// Reads a code alone, or a map of settings.
    pub(super) fn read(node: &Node) -> Result<Self, Invalid> {
        if !node.value.is_object() {
            return Ok(Self::usual(read_code(node)?));
        }
        node.only(&["code", "reason", "message", "retry-after", "plain"])?;
        let Some(code) = node.optional("code", read_code)? else {
            return Err(node.invalid("this status has no `code`"));
        };
        Ok(Self {
            code,
            reason: node.optional("reason", Node::text)?,
            message: node.optional("message", Node::text)?,
            retry_after: node.optional("retry-after", read_retry_after)?,
            plain: node.optional("plain", Node::flag)?,
        })
    }

    pub(super) fn to_value(&self) -> Value {
        if *self == Self::usual(self.code) {
            return json!(self.code);
        }
        let mut value = json!({"code": self.code});
        if let Some(reason) = &self.reason {
            value["reason"] = json!(reason);
        }
        if let Some(message) = &self.message {
            value["message"] = json!(message);
        }
        match self.retry_after {
            Some(Some(seconds)) => value["retry-after"] = json!(seconds),
            Some(None) => value["retry-after"] = json!("none"),
            None => {}
        }
        if let Some(plain) = self.plain {
            value["plain"] = json!(plain);
        }
        value
    }

    pub(super) fn schema() -> Value {
        let code = json!({
            "type": "integer",
            "minimum": ERROR_CODES.start(),
            "maximum": ERROR_CODES.end(),
        });
        let settings = schema::object(json!({
            "code": code,
            "reason": schema::text(),
            "message": schema::text(),
            "retry-after": {"type": ["integer", "string"]},
            "plain": schema::flag(),
        }));
        json!({"anyOf": [code, settings]})
    }

    fn usual(code: u16) -> Self {
        Self {
            code,
            ..Self::default()
        }
    }
}

fn read_code(node: &Node) -> Result<u16, Invalid> {
    match node.number() {
        Ok(code) if ERROR_CODES.contains(&code) => Ok(code as u16),
        _ => Err(node.invalid(format!(
            "write an error code, from {} to {}",
            ERROR_CODES.start(),
            ERROR_CODES.end()
        ))),
    }
}

fn read_retry_after(node: &Node) -> Result<Option<u64>, Invalid> {
    if matches!(node.text()?.to_lowercase().as_str(), "none" | "false") {
        return Ok(None);
    }
    if let Ok(seconds) = node.number() {
        return Ok(Some(seconds));
    }
    match node.duration() {
        Ok(time) if time.subsec_nanos() == 0 => Ok(Some(time.as_secs())),
        _ => Err(node.invalid("write whole seconds, such as 5, or `none`")),
    }
}
