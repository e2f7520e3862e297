//! The `expect` of a rule: what must be true of the client for a run to pass.

use std::ops::RangeInclusive;
use std::time::Duration;

use serde_json::{Value, json};

use super::present;
use super::timing::{range_value, read_range};
use crate::base::node::{Invalid, Node};
use crate::base::text;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Expect {
    pub fired: Option<RangeInclusive<u64>>,
    pub recovered: Option<Duration>,
    pub max_rate: Option<f64>,
    pub honours_retry_after: bool,
}

impl Expect {
    pub(super) fn read(node: &Node) -> Result<Self, Invalid> {
        node.only(&["fired", "recovered", "max-rate", "honours-retry-after"])?;
        let rate = |text: &str| {
            let rate = text
                .parse()
                .ok()
                .filter(|rate: &f64| rate.is_finite() && *rate >= 0.0);
            rate.ok_or_else(|| format!("`{text}` is not a rate; write retries a second, such as 5"))
        };
        Ok(Self {
            fired: node.optional("fired", read_range)?,
            recovered: node.optional("recovered", Node::duration)?,
            max_rate: node.optional("max-rate", |node| node.parse(rate))?,
            honours_retry_after: node
                .optional("honours-retry-after", Node::flag)?
                .unwrap_or(false),
        })
    }

    /// What it asks of the client, if anything: all but `fired`, which a search changes.
    pub fn of_client(&self) -> Option<Self> {
        Some(Self {
            fired: None,
            ..self.clone()
        })
        .filter(|rest| *rest != Self::default())
    }

    pub fn to_value(&self) -> Value {
        present([
            ("fired", self.fired.as_ref().map(range_value)),
            (
                "recovered",
                self.recovered.map(|within| json!(text::duration(within))),
            ),
            ("max-rate", self.max_rate.map(Value::from)),
            (
                "honours-retry-after",
                self.honours_retry_after.then_some(json!(true)),
            ),
        ])
    }
}
