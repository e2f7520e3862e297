//! The oracle's sentences. In each, "it" is the fault, which the sentence's first half names.

use super::noise::without;
use super::observation::{END, ObjectId};
use super::secrets::{hide_digests, is_label};
use super::state::{Fate, Key, ORIGIN};
use crate::base::redact;
use crate::base::text::{self, printable};

/// How many characters of a value are shown, and how many of them come before the first difference.
const SHOWN_LENGTH: usize = 100;
const SHOWN_BEFORE: usize = 30;

/// How many values or objects a sentence lists.
const SHOWN_ITEMS: usize = 3;

pub fn count(step: &str, key: &Key, found: usize, expected: usize) -> String {
    let step = step_name(step);
    if key.fate == Fate::Removed && found + expected == 1 {
        let fates = match found {
            0 => "still there; without it, deleted",
            _ => "deleted; without it, still there",
        };
        return format!("{step} ends with {} {fates}", object(&key.id));
    }
    let usual = match expected {
        0 => "none".to_owned(),
        _ => expected.to_string(),
    };
    format!(
        "{step} ends with {}; without it, {usual}",
        counted(key, found)
    )
}

pub fn field(step: &str, key: &Key, path: &str, found: &[String], expected: &[String]) -> String {
    let start = format!("{} ends with {}", step_name(step), object(&key.id));
    // Of a list, only the items that differ are of interest.
    let surplus = without(found, expected);
    let lacking = without(expected, found);
    if let Some(path) = path.strip_suffix(ORIGIN) {
        let (found, expected) = (surplus.join(" and "), lacking.join(" and "));
        return plain(&format!(
            "{start} holding in {path} {found}; without it, {expected}"
        ));
    }
    let path = plain(path);
    let skipped = common_start(&surplus, &lacking);
    let has = values(&path, &surplus, skipped);
    let usual = values(&path, &lacking, skipped);
    let is_initial = key.fate == Fate::Changed;
    if found.is_empty() && is_initial {
        format!("{start} unchanged in {path}; without it, {usual}")
    } else if found.is_empty() {
        format!("{start} having no {path}; without it, {usual}")
    } else if surplus.is_empty() {
        format!("{start} lacking {usual} in {path}")
    } else if expected.is_empty() && is_initial {
        format!("{start} having {path} {has}; without it, unchanged")
    } else if lacking.is_empty() {
        format!("{start} having {path} {has}; without it, that is not there")
    } else if has == usual
        && (has.contains(redact::MARK) || surplus.iter().any(|value| hide_digests(value) != *value))
    {
        format!("{start} having another secret value in {path} than without it")
    } else {
        format!("{start} having {path} {has}; without it, {usual}")
    }
}

pub fn more_fields(others: usize) -> String {
    if others == 0 {
        return String::new();
    }
    format!(" (and {})", text::count(others, "more field"))
}

pub fn stuck(step: &str, id: &ObjectId, finalizers: &[String]) -> String {
    let start = format!(
        "{} ends with {} still terminating",
        step_name(step),
        object(id)
    );
    if finalizers.is_empty() {
        return start;
    }
    format!(
        "{start}, held by the finalizer {}",
        plain(&finalizers.join(" and "))
    )
}

pub fn remade(step: &str, id: &ObjectId) -> String {
    format!(
        "{} deletes {} and makes it again; without it, that is never deleted",
        step_name(step),
        object(id)
    )
}

pub fn restless(step: &str, written: &[ObjectId]) -> String {
    let step = step_name(step);
    if written.is_empty() {
        return format!("{step} never comes to rest: the writes go on, though they change nothing");
    }
    let names = listed(written.iter().map(object).collect());
    format!("{step} never comes to rest: the writes to {names} go on")
}

pub fn crashed(step: &str, endings: &[String]) -> String {
    let times = match endings.len() {
        1 => String::new(),
        many => format!(" {many} times"),
    };
    let last = endings.last().map_or("", String::as_str);
    format!(
        "the controller ends by itself{times} in {} ({last})",
        step_name(step)
    )
}

pub fn counts_disagree(step: &str, key: &Key, counts: &[usize]) -> String {
    let others: Vec<String> = counts[1..].iter().map(usize::to_string).collect();
    format!(
        "with no fault, {} ends with {} in one run, and with {} in the others",
        step_name(step),
        counted(key, counts[0]),
        others.join(" and ")
    )
}

pub fn values_disagree(step: &str, key: &Key, path: &str, runs: &[&[String]]) -> String {
    let other = runs
        .iter()
        .find(|each| **each != runs[0])
        .unwrap_or(&runs[0]);
    let skipped = common_start(runs[0], other);
    let mut tally: Vec<(&[String], usize)> = Vec::new();
    for run in runs {
        match tally.iter_mut().find(|(seen, _)| seen == run) {
            Some((_, times)) => *times += 1,
            None => tally.push((run, 1)),
        }
    }
    let mut parts = Vec::new();
    for (seen, times) in tally {
        parts.push(format!(
            "{} in {}",
            values(path, seen, skipped),
            text::count(times, "run")
        ));
    }
    format!(
        "with no fault, {} ends with {} having {} {}",
        step_name(step),
        object(&key.id),
        plain(path),
        parts.join(", and ")
    )
}

fn step_name(step: &str) -> String {
    if step == END {
        return "the run".to_owned();
    }
    format!("step {step:?}")
}

fn object(id: &ObjectId) -> String {
    plain(&id.to_string())
}

/// Such as `2 Secrets db-*`.
fn counted(key: &Key, count: usize) -> String {
    let number = match count {
        0 => "no".to_owned(),
        _ => count.to_string(),
    };
    let id = &key.id;
    if key.fate == Fate::Outside {
        let noun = if count > 1 { "lines" } else { "line" };
        let line = value(&redact::text(&id.name), 0);
        return format!("{number} {noun} {line} from --observe");
    }
    let kind = if count > 1 {
        plural(id)
    } else {
        id.kind.clone()
    };
    let deleted = if key.fate == Fate::Removed {
        " deleted"
    } else {
        ""
    };
    plain(&format!("{number} {kind} {}{deleted}", id.place()))
}

/// The resource's name, with the capitals of its kind.
fn plural(id: &ObjectId) -> String {
    let mut capitals = id.kind.chars();
    let restore = |letter: char| match capitals.next() {
        Some(capital) if capital.eq_ignore_ascii_case(&letter) => capital,
        _ => letter,
    };
    id.resource.chars().map(restore).collect()
}

fn values(path: &str, values: &[String], skipped: usize) -> String {
    if values.is_empty() {
        return "unset".to_owned();
    }
    // A program may keep a password outside any Secret, as in a container's environment.
    let redacted = values.iter().map(|each| redact::field(path, each));
    listed(redacted.map(|each| value(&each, skipped)).collect())
}

/// Shows a value, or as much of a long one as fits from character `skipped` on.
fn value(value: &str, skipped: usize) -> String {
    let hidden = hide_digests(value);
    let is_placeholder = hidden.starts_with('<') && hidden.ends_with('>');
    let is_bare = is_label(value) || is_placeholder || hidden.parse::<i64>().is_ok();
    let length = hidden.chars().count();
    if length <= SHOWN_LENGTH {
        if is_bare {
            return plain(&hidden);
        }
        return format!("{hidden:?}");
    }
    let part: String = hidden.chars().skip(skipped).take(SHOWN_LENGTH).collect();
    let before = if skipped > 0 { "…" } else { "" };
    let after = if skipped + SHOWN_LENGTH < length {
        "…"
    } else {
        ""
    };
    format!("{before}{part:?}{after}")
}

/// How many characters can be left off the start of two long values.
fn common_start(left: &[String], right: &[String]) -> usize {
    let (Some(left), Some(right)) = (left.first(), right.first()) else {
        return 0;
    };
    let left = hide_digests(left);
    let right = hide_digests(right);
    let same = left.chars().zip(right.chars()).take_while(|(a, b)| a == b);
    same.count().saturating_sub(SHOWN_BEFORE)
}

fn listed(mut items: Vec<String>) -> String {
    if items.len() > SHOWN_ITEMS {
        let more = items.len() - SHOWN_ITEMS;
        items.truncate(SHOWN_ITEMS);
        return format!("{} and {more} more", items.join(", "));
    }
    items.join(", ")
}

fn plain(text: &str) -> String {
    printable(text).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_credential_outside_a_secret_is_not_shown() {
        let shown = |path, value: &str| values(path, &[value.to_owned()], 0);
        assert_eq!(
            shown("spec.env[DB_PASSWORD].value", "hunter2"),
            r#""REDACTED""#
        );
        assert_eq!(
            shown("spec.url", "pg://me:hunter2@db"),
            r#""pg://me:REDACTED@db""#
        );
        assert_eq!(shown("spec.secretName", "db"), r#""db""#);
    }
}
