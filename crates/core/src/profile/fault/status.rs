//! The settings of the `status` and `error-event` faults.

use std::ops::RangeInclusive;

use serde_json::{Value, json};

use crate::base::node::{Invalid, Node};
use crate::k8s::status::{StatusCause, StatusDetails};
use crate::profile::schema_parts as schema;

const ERROR_CODES: RangeInclusive<u64> = 400..=599;

/// What is left out is as a real apiserver has it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StatusSpec {
    pub code: u16,
    pub reason: Option<String>,
    pub message: Option<String>,
    pub details: Option<StatusDetails>,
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
        node.only(&[
            "code",
            "reason",
            "message",
            "details",
            "retry-after",
            "plain",
        ])?;
        let Some(code) = node.optional("code", read_code)? else {
            return Err(node.invalid("this status has no `code`"));
        };
        let spec = Self {
            code,
            reason: node.optional("reason", Node::text)?,
            message: node.optional("message", Node::text)?,
            details: node.optional("details", read_details)?,
            retry_after: node.optional("retry-after", read_retry_after)?,
            plain: node.optional("plain", Node::flag)?,
        };
        if spec.plain == Some(true) && spec.details.is_some() {
            return Err(node.invalid("plain text has no `details`; remove one of the two"));
        }
        Ok(spec)
    }

    /// Reads the Status of an ERROR event.
    pub(super) fn read_event(node: &Node) -> Result<Self, Invalid> {
        if let Some(plain) = node.get("plain") {
            return Err(plain.invalid_key("an event is never plain text; remove `plain`"));
        }
        Self::read(node)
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
        if let Some(details) = &self.details {
            value["details"] = details.to_json();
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
        let mut schema = Self::event_schema();
        schema["anyOf"][1]["properties"]["plain"] = schema::flag();
        schema
    }

    pub(super) fn event_schema() -> Value {
        let code = json!({
            "type": "integer",
            "minimum": ERROR_CODES.start(),
            "maximum": ERROR_CODES.end(),
        });
        let settings = schema::object(json!({
            "code": code,
            "reason": schema::text(),
            "message": schema::text(),
            "details": details_schema(),
            "retry-after": {"type": ["integer", "string"]},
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

fn read_details(node: &Node) -> Result<StatusDetails, Invalid> {
    if let Some(seconds) = node.get("retryAfterSeconds") {
        return Err(seconds.invalid_key("write this as `retry-after`, beside `details`"));
    }
    node.only(&["name", "group", "kind", "uid", "causes"])?;
    let causes = node.optional("causes", |causes| causes.each(read_cause))?;
    Ok(StatusDetails {
        name: text_or_empty(node, "name")?,
        group: text_or_empty(node, "group")?,
        kind: text_or_empty(node, "kind")?,
        uid: text_or_empty(node, "uid")?,
        causes: causes.unwrap_or_default(),
    })
}

fn read_cause(node: &Node) -> Result<StatusCause, Invalid> {
    node.only(&["reason", "message", "field"])?;
    Ok(StatusCause {
        reason: text_or_empty(node, "reason")?,
        message: text_or_empty(node, "message")?,
        field: text_or_empty(node, "field")?,
    })
}

fn text_or_empty(node: &Node, key: &str) -> Result<String, Invalid> {
    Ok(node.optional(key, Node::text)?.unwrap_or_default())
}

fn details_schema() -> Value {
    let cause = schema::object(json!({
        "reason": schema::text(),
        "message": schema::text(),
        "field": schema::text(),
    }));
    schema::object(json!({
        "name": schema::text(),
        "group": schema::text(),
        "kind": schema::text(),
        "uid": schema::text(),
        "causes": schema::listable(cause),
    }))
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
