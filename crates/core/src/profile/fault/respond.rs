//! The settings of the `respond` fault.

use std::ops::RangeInclusive;

use serde_json::{Value, json};

use super::headers::HeaderValues;
use crate::base::node::{Invalid, Node};
use crate::profile::schema_parts as schema;

/// An interim response or an upgrade is not a whole answer.
const FINAL_CODES: RangeInclusive<u64> = 200..=599;
/// The most text that a fault may send, in KiB. The journal repeats it with each firing.
const MAX_TEXT_KIB: usize = 64;

/// An answer that is sent just as the profile gives it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CannedResponse {
    pub code: u16,
    pub headers: HeaderValues,
    pub body: String,
}

impl CannedResponse {
    /// HTTP allows neither a body nor a length with these two codes.
    pub fn may_have_body(&self) -> bool {
        !matches!(self.code, 204 | 304)
    }

    /// Reads a code alone, or a map of settings.
    pub(super) fn read(node: &Node) -> Result<Self, Invalid> {
        if !node.value.is_object() {
            return Ok(Self {
                code: read_code(node)?,
                ..Self::default()
            });
        }
        node.only(&["code", "headers", "body"])?;
        let Some(code) = node.optional("code", read_code)? else {
            return Err(node.invalid("this answer has no `code`; add one, such as `code: 200`"));
        };
        let headers = node.optional("headers", HeaderValues::read)?;
        let response = Self {
            code,
            headers: headers.unwrap_or_default(),
            body: node.optional("body", read_text)?.unwrap_or_default(),
        };
        if !response.may_have_body() && !response.body.is_empty() {
            return Err(node.invalid(format!("a {code} has no body; remove `body`")));
        }
        Ok(response)
    }

    pub(super) fn to_value(&self) -> Value {
        let mut value = json!({"code": self.code});
        if !self.headers.is_empty() {
            value["headers"] = self.headers.to_value();
        }
        if !self.body.is_empty() {
            value["body"] = json!(self.body);
        }
        value
    }

    pub(super) fn schema() -> Value {
        let code = json!({
            "type": "integer",
            "minimum": FINAL_CODES.start(),
            "maximum": FINAL_CODES.end(),
        });
        let mut settings = schema::object(json!({
            "code": code,
            "headers": HeaderValues::schema(),
            "body": {"description": "Text, or a map or a list to send as JSON."},
        }));
        settings["required"] = json!(["code"]);
        json!({"anyOf": [code, settings]})
    }
}

/// Reads text for a fault to send. A map or a list stands for its JSON.
pub(super) fn read_text(node: &Node) -> Result<String, Invalid> {
    let text = match node.value {
        Value::Object(_) | Value::Array(_) => node.value.to_string(),
        _ => node.text()?,
    };
    if text.len() > MAX_TEXT_KIB << 10 {
        return Err(node.invalid(format!("this is over the limit of {MAX_TEXT_KIB} KiB")));
    }
    Ok(text)
}

fn read_code(node: &Node) -> Result<u16, Invalid> {
    match node.number() {
        Ok(code) if FINAL_CODES.contains(&code) => Ok(code as u16),
        _ => Err(node.invalid(format!(
            "write a status code, from {} to {}",
            FINAL_CODES.start(),
            FINAL_CODES.end()
        ))),
    }
}
