//! The time that `delay` and `latency` take.

use std::time::Duration;

use serde_json::{Value, json};

use crate::base::node::{Invalid, Node};
use crate::base::text;

/// The least and the most that a time can be. They are equal for a fixed time, and in a fault that
/// has fired, whose time has been drawn from the seed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span(pub Duration, pub Duration);

impl Span {
    /// Reads `2s` or `100ms..2s`.
    pub(super) fn read(node: &Node) -> Result<Self, Invalid> {
        node.parse(|given| {
            let (least, most) = given.split_once("..").unwrap_or((given, given));
            let span = Self(text::parse_duration(least)?, text::parse_duration(most)?);
            if span.0 > span.1 {
                return Err(format!("put the shorter time first: {most}..{least}"));
            }
            Ok(span)
        })
    }

    pub(super) fn to_value(self) -> Value {
        let least = text::duration(self.0);
        let most = text::duration(self.1);
        if least == most {
            json!(least)
        } else {
            json!(format!("{least}..{most}"))
        }
    }
}
