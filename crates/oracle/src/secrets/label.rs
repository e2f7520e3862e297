//! Labels, which stand for secret values: equal for equal values, and of no use without the key.

use std::ops::Range;

use siphasher::sip::SipHasher24;

/// What stands for a secret value in text that people read.
pub const HIDDEN: &str = "<hidden>";

const START: &str = "<secret:";
const DIGITS: usize = 16;

/// A label says whether its value is shorter than this, so that a stub shows where a password was.
const SHORTEST_USUAL: usize = 6;
const SHORT: &str = "short:";

/// An empty value is no secret, and stays empty.
pub fn label(key: &[u8; 16], value: &[u8]) -> String {
    if value.is_empty() {
        return String::new();
    }
    let digest = SipHasher24::new_with_key(key).hash(value);
    let size = if value.len() < SHORTEST_USUAL {
        SHORT
    } else {
        ""
    };
    format!("{START}{size}{digest:016x}>")
}

pub fn is_label(text: &str) -> bool {
    length_at_start(text) == Some(text.len())
}

/// Whether `text` begins with the label of a value of only a few characters.
pub fn starts_with_short_label(text: &str) -> bool {
    let rest = text.strip_prefix(START);
    rest.is_some_and(|rest| rest.starts_with(SHORT))
}

/// Where the labels in `text` are.
pub fn labels(text: &str) -> impl Iterator<Item = Range<usize>> {
    let starts = text.match_indices(START).map(|(start, _)| start);
    starts.filter_map(|start| Some(start..start + length_at_start(&text[start..])?))
}

/// Puts `with` in place of each label.
pub fn replace_labels(text: &str, with: &str) -> String {
    splice(text, labels(text), |_| with.to_owned())
}

/// Replaces each of `spans`, which are in order and apart.
pub fn splice(
    text: &str,
    spans: impl IntoIterator<Item = Range<usize>>,
    mut replace: impl FnMut(&str) -> String,
) -> String {
    let mut spliced = String::new();
    let mut copied = 0;
    for span in spans {
        spliced.push_str(&text[copied..span.start]);
        copied = span.end;
        spliced.push_str(&replace(&text[span]));
    }
    spliced + &text[copied..]
}

fn length_at_start(text: &str) -> Option<usize> {
    let rest = text.strip_prefix(START)?;
    let rest = rest.strip_prefix(SHORT).unwrap_or(rest);
    let (digits, rest) = rest.split_at_checked(DIGITS)?;
    let rest = rest.strip_prefix('>')?;
    let is_hex = digits.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_hex.then_some(text.len() - rest.len())
}
