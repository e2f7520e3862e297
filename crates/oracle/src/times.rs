//! Masks the times that say when a run took place.
//!
//! They are masked rather than learned, because reference runs can start in the same second.

use std::sync::LazyLock;
use std::time::UNIX_EPOCH;

use regex_lite::{Captures, Regex};

use crate::text::{is_number, tokens};

pub const MASK: &str = "<time>";

/// How far from now a time may be, in seconds, to be taken for the present.
const NEAR_NOW: u64 = 2 * 24 * 3600;

/// Nothing that reads a clock gets a time before this year. Such a time is one that was never set.
const FIRST_YEAR: &str = "1971";

/// RFC 3339 as programs print it, and the same with no punctuation.
static TIME: LazyLock<Regex> = LazyLock::new(|| {
    let time = r"(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d)(?:\.\d+)?(?:Z| ?[+-]\d\d:?\d\d)?";
    let compact = r"\b20\d{6}[-Tt]?\d{6}[Zz]?\b";
    Regex::new(&format!("{time}|{compact}")).expect("the pattern is valid")
});

/// Replaces each time in a status or the like with `<time>`. `now` is the Unix time in seconds.
pub fn mask_times(text: &str, now: u64) -> String {
    mask(text, now, |time| time < FIRST_YEAR)
}

/// Does the same in a setting, but keeps a date that somebody chose: one that is long past, or a
/// midnight that is far ahead.
pub fn mask_times_in_setting(text: &str, now: u64) -> String {
    mask(text, now, |time| {
        let parsed = humantime::parse_rfc3339_weak(time).ok();
        let Some(since) = parsed.and_then(|time| time.duration_since(UNIX_EPOCH).ok()) else {
            return true;
        };
        let is_far = since.as_secs().abs_diff(now) > NEAR_NOW;
        is_far && (since.as_secs() < now || time.ends_with("00:00:00"))
    })
}

fn mask(text: &str, now: u64, is_fixed: impl Fn(&str) -> bool) -> String {
    const FEWEST_DIGITS: usize = 10;
    if text.bytes().filter(u8::is_ascii_digit).count() < FEWEST_DIGITS {
        return text.to_owned();
    }
    let without_dates = TIME.replace_all(text, |found: &Captures| match found.get(1) {
        Some(time) if is_fixed(time.as_str()) => found[0].to_owned(),
        _ => MASK.to_owned(),
    });
    let mut masked = String::new();
    for token in tokens(&without_dates) {
        let is_fraction = masked
            .strip_suffix('.')
            .is_some_and(|it| it.ends_with(MASK));
        if is_unix_time(token, now) {
            masked.push_str(MASK);
        } else if is_number(token) && is_fraction {
            masked.pop();
        } else {
            masked.push_str(token);
        }
    }
    masked
}

/// Whether `token` is a time near now in seconds, milliseconds, microseconds or nanoseconds.
fn is_unix_time(token: &str, now: u64) -> bool {
    if !is_number(token) || ![10, 13, 16, 19].contains(&token.len()) {
        return false;
    }
    let seconds = token[..10].parse::<u64>();
    seconds.is_ok_and(|seconds| seconds.abs_diff(now) < NEAR_NOW)
}
