//! The settings of the `goaway` fault.

use serde_json::{Value, json};

use super::codes::HTTP2_ERRORS;
use crate::base::node::{Invalid, Node};
use crate::profile::schema_parts as schema;
use crate::wire::http2::ErrorCode;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct GoAway {
    pub code: ErrorCode,
    pub debug: String,
    /// Whether to tell the client that its request was never processed, so that it may send it again.
    pub unprocessed: bool,
    /// Whether to close the connection straight afterwards.
    pub close: bool,
}

impl GoAway {
    /// Reads an error code alone, or a map of settings.
    pub(super) fn read(node: &Node) -> Result<Self, Invalid> {
        if !node.value.is_object() {
            return Ok(Self {
                code: ErrorCode(HTTP2_ERRORS.read(node)?),
                ..Self::default()
            });
        }
        node.only(&["code", "debug", "unprocessed", "close"])?;
        let code = node.optional("code", |code| HTTP2_ERRORS.read(code))?;
        Ok(Self {
            code: code.map_or(ErrorCode::NO_ERROR, ErrorCode),
            debug: node.optional("debug", Node::text)?.unwrap_or_default(),
            unprocessed: node.optional("unprocessed", Node::flag)?.unwrap_or(false),
            close: node.optional("close", Node::flag)?.unwrap_or(false),
        })
    }

    pub(super) fn to_value(&self) -> Value {
        // A null becomes a map when it is first given a key.
        let mut value = Value::Null;
        if self.code != ErrorCode::NO_ERROR {
            value["code"] = HTTP2_ERRORS.value_of(self.code.0);
        }
        if !self.debug.is_empty() {
            value["debug"] = json!(self.debug);
        }
        if self.unprocessed {
            value["unprocessed"] = json!(true);
        }
        if self.close {
            value["close"] = json!(true);
        }
        value
    }

    pub(super) fn schema() -> Value {
        let settings = schema::object(json!({
            "code": HTTP2_ERRORS.schema(),
            "debug": schema::text(),
            "unprocessed": schema::flag(),
            "close": schema::flag(),
        }));
        json!({"anyOf": [HTTP2_ERRORS.schema(), settings]})
    }
}
