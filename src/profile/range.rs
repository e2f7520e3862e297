//! A count or a range of counts, as `nth` and `expect.fired` take them.

use std::ops::RangeInclusive;

use serde_json::{Value, json};

use crate::base::node::{Invalid, Node};

/// Reads `3`, `1..3`, `1..` or `..3`. Both ends count.
pub fn read(node: &Node) -> Result<RangeInclusive<u64>, Invalid> {
    node.parse(|text| match parse(text) {
        Some(range) if !range.is_empty() => Ok(range),
        _ => Err(format!(
            "`{text}` is not a count or a range; write 3, 1..3 or 2.."
        )),
    })
}

pub fn to_value(range: &RangeInclusive<u64>) -> Value {
    let start = *range.start();
    let end = *range.end();
    if start == end {
        json!(start)
    } else if end == u64::MAX {
        json!(format!("{start}.."))
    } else {
        json!(format!("{start}..{end}"))
    }
}

fn parse(text: &str) -> Option<RangeInclusive<u64>> {
    let Some((start, end)) = text.split_once("..") else {
        let only = text.trim().parse().ok()?;
        return Some(only..=only);
    };
    Some(parse_bound(start, 0)?..=parse_bound(end, u64::MAX)?)
}

fn parse_bound(text: &str, if_open: u64) -> Option<u64> {
    match text.trim() {
        "" => Some(if_open),
        number => number.parse().ok(),
    }
}
