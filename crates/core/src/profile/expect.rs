//! The `expect` of a rule: what must be true of the client for a run to pass.

use std::ops::RangeInclusive;
use std::time::Duration;

use serde_json::{Value, json};

use super::range;
use crate::base::node::{Invalid, Node};
use crate::base::text;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Expect {
    /// How many times the rule must fire.
    pub fired: Option<RangeInclusive<u64>>,
    /// How soon after each firing the client must have succeeded.
    pub recovered: Option<Duration>,
    /// The most retries that the client may make in any one second.
    pub max_rate: Option<f64>,
    pub honours_retry_after: bool,
}

impl Expect {
    /// What it asks of the client, if anything. That leaves out `fired`, because shrink and explore
    /// change how many faults fire.
    pub fn of_client(&self) -> Option<Self> {
        let mut rest = self.clone();
        rest.fired = None;
        if rest == Self::default() {
            return None;
        }
        Some(rest)
    }

    pub fn to_value(&self) -> Value {
        let mut value = json!({});
        if let Some(fired) = &self.fired {
            value["fired"] = range::to_value(fired);
        }
        if let Some(within) = self.recovered {
            value["recovered"] = json!(text::duration(within));
        }
        if let Some(rate) = self.max_rate {
            value["max-rate"] = json!(rate);
        }
        if self.honours_retry_after {
            value["honours-retry-after"] = json!(true);
        }
        value
    }

    pub(super) fn read(node: &Node) -> Result<Self, Invalid> {
        node.only(&["fired", "recovered", "max-rate", "honours-retry-after"])?;
        let honours_retry_after = node.optional("honours-retry-after", Node::flag)?;
        Ok(Self {
            fired: node.optional("fired", range::read)?,
            recovered: node.optional("recovered", Node::duration)?,
            max_rate: node.optional("max-rate", |rate| rate.parse(parse_rate))?,
            honours_retry_after: honours_retry_after.unwrap_or(false),
        })
    }
}

fn parse_rate(text: &str) -> Result<f64, String> {
    match text.parse::<f64>() {
        Ok(rate) if rate.is_finite() && rate >= 0.0 => Ok(rate),
        _ => Err(format!(
            "`{text}` is not a rate; write retries a second, such as 5"
        )),
    }
}
