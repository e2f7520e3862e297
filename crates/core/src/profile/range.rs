//! A count or a range of counts, as `nth` and `expect.fired` take them, and a range of sizes.

use std::ops::RangeInclusive;

use serde_json::{Value, json};

use crate::base::node::{Invalid, Node};
use crate::base::text::parse_size;

/// Reads `3`, `1..3`, `1..` or `..3`. Both ends count.
pub fn read(node: &Node) -> Result<RangeInclusive<u64>, Invalid> {
    node.parse(|text| match parse(text, |count| count.parse().ok()) {
        Some(range) if !range.is_empty() => Ok(range),
        _ => Err(format!(
            "`{text}` is not a count or a range; write 3, 1..3 or 2.."
        )),
    })
}

/// Reads the same forms with sizes, as in `100KiB..`.
pub fn read_sizes(node: &Node) -> Result<RangeInclusive<u64>, Invalid> {
    node.parse(|text| match parse(text, |size| parse_size(size).ok()) {
        Some(range) if !range.is_empty() => Ok(range),
        _ => Err(format!(
            "`{text}` is not a size or a range; write 100KiB.., ..512 or 1KiB..1MiB"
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

fn parse(text: &str, number: fn(&str) -> Option<u64>) -> Option<RangeInclusive<u64>> {
    let Some((start, end)) = text.split_once("..") else {
        let only = number(text.trim())?;
        return Some(only..=only);
    };
    let bound = |text: &str, if_open: u64| match text.trim() {
        "" => Some(if_open),
        given => number(given),
    };
    Some(bound(start, 0)?..=bound(end, u64::MAX)?)
}
