//! The oracle's sentences. In each, "it" is the fault, which the sentence's first half names.

use kubefault_text::{self as text, printable};

use crate::fields::{Aspect, Field};
use crate::measure::Way;
use crate::mismatch::{Miscount, WrongField};
use crate::noise::without;
use crate::object_id::ObjectId;
use crate::observation::{Breach, END};
use crate::secrets::{HIDDEN, replace_labels};
use crate::state::{Fate, Key};

/// How many characters of a value are shown, and how many of them come before the first difference.
const SHOWN_LENGTH: usize = 100;
const SHOWN_BEFORE: usize = 30;

/// How many values or objects a sentence lists.
const SHOWN_ITEMS: usize = 3;

pub fn count(step: &str, key: &Key, miscount: Miscount) -> String {
    let Miscount {
        found, expected, ..
    } = miscount;
    let step = step_name(step);
    if key.fate == Fate::Removed && found + expected == 1 {
        let fates = match found {
            0 => "still there; without it, deleted",
            _ => "deleted; without it, still there",
        };
        return format!("{step} ends with {} {fates}", object(&key.id));
    }
    let usual = usual_count(expected);
    format!(
        "{step} ends with {}; without it, {usual}",
        counted(key, found)
    )
}

pub fn line_count(step: &str, line: &str, miscount: Miscount) -> String {
    format!(
        "{} ends with {}; without it, {}",
        step_name(step),
        counted_lines(line, miscount.found),
        usual_count(miscount.expected)
    )
}

pub fn field(step: &str, key: &Key, wrong: &WrongField) -> String {
    let WrongField {
        field,
        found,
        expected,
    } = wrong;
    let start = format!("{} ends with {}", step_name(step), object(&key.id));
    let path = plain(&field.path);
    if field.aspect == Aspect::Removal {
        return removal(&start, &path, found, expected);
    }
    // Of a list, only the items that differ are of interest.
    let surplus = without(found, expected);
    let lacking = without(expected, found);
    if field.aspect == Aspect::Origin {
        let (found, expected) = (surplus.join(" and "), lacking.join(" and "));
        return plain(&format!(
            "{start} holding in {path} {found}; without it, {expected}"
        ));
    }
    let skipped = common_start(&surplus, &lacking);
    let has = values(field.aspect, &surplus, skipped);
    let usual = values(field.aspect, &lacking, skipped);
    let is_initial = key.fate == Fate::Changed;
    if field.aspect == Aspect::Order && !surplus.is_empty() && !lacking.is_empty() {
        format!("{start} having {path} in the order {has}; without it, {usual}")
    } else if found.is_empty() && is_initial {
        format!("{start} unchanged in {path}; without it, {usual}")
    } else if found.is_empty() {
        format!("{start} having no {path}; without it, {usual}")
    } else if surplus.is_empty() {
        format!("{start} lacking {usual} in {path}")
    } else if expected.is_empty() && is_initial {
        format!("{start} having {path} {has}; without it, unchanged")
    } else if lacking.is_empty() {
        format!("{start} having {path} {has}; without it, that is not there")
    } else if has == usual && has.contains(HIDDEN) {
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

pub fn more_like_it(others: usize) -> String {
    if others == 0 {
        return String::new();
    }
    format!(" (and {others} more like it)")
}

pub fn swapped(step: &str, id: &ObjectId, path: &str) -> String {
    format!(
        "{} ends with {} having the same values in {} as without it, but paired differently",
        step_name(step),
        object(id),
        plain(path)
    )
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

pub fn replaced(step: &str, id: &ObjectId, path: &str) -> String {
    format!(
        "{} replaces the password in {} of {}; without it, that keeps its first value",
        step_name(step),
        plain(path),
        object(id)
    )
}

pub fn destroyed(step: &str, id: &ObjectId) -> String {
    format!(
        "{} deletes {}; without it, that is never deleted",
        step_name(step),
        object(id)
    )
}

pub fn revived(step: &str, id: &ObjectId, owner: &ObjectId) -> String {
    format!(
        "{} makes {} again after {} has gone; without it, that stays deleted",
        step_name(step),
        object(id),
        object(owner)
    )
}

pub fn haunted(step: &str, id: &ObjectId, owner: &ObjectId) -> String {
    format!(
        "{} makes {} again and again, though {} has gone",
        step_name(step),
        object(id),
        object(owner)
    )
}

pub fn undying(step: &str, id: &ObjectId, owner: &ObjectId) -> String {
    format!(
        "{} makes {} again, though {} is terminating and waits for it to go",
        step_name(step),
        object(id),
        object(owner)
    )
}

pub fn lost_finalizer(step: &str, id: &ObjectId) -> String {
    format!(
        "{} takes another client's finalizer off {}; without it, no finalizer is lost",
        step_name(step),
        object(id)
    )
}

pub fn broken(step: &str, breach: &Breach) -> String {
    let when = match &breach.object {
        Some(id) => format!("at a change of {} in {}", object(id), step_name(step)),
        None => "as the run begins".to_owned(),
    };
    let expression = plain(&breach.expression);
    match &breach.error {
        Some(error) => format!("`{expression}` has no value {when} ({})", plain(error)),
        None => format!("`{expression}` is false {when}"),
    }
}

/// Turns a sentence about a fault into one about an edit.
pub fn of_edit(sentence: &str, step: &str, way: Way) -> String {
    let subject = match way {
        Way::Edit | Way::Overlap => "the controller leaves",
        Way::Undo => "changing it back leaves",
        Way::Rollback => "undoing that leaves",
    };
    sentence
        .replacen(&format!("{} ends with", step_name(step)), subject, 1)
        .replace("; without it, ", "; created so, ")
        .replace(" without it", " if it is created so")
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
    disagreement(step, &counted(key, counts[0]), &counts[1..])
}

pub fn line_counts_disagree(step: &str, line: &str, counts: &[usize]) -> String {
    disagreement(step, &counted_lines(line, counts[0]), &counts[1..])
}

pub fn values_disagree(step: &str, key: &Key, field: &Field, runs: &[&[String]]) -> String {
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
            values(field.aspect, seen, skipped),
            text::count(times, "run")
        ));
    }
    format!(
        "with no fault, {} ends with {} having {} {}",
        step_name(step),
        object(&key.id),
        plain(&field.path),
        parts.join(", and ")
    )
}

fn disagreement(step: &str, first: &str, others: &[usize]) -> String {
    let others: Vec<String> = others.iter().map(usize::to_string).collect();
    format!(
        "with no fault, {} ends with {first} in one run, and with {} in the others",
        step_name(step),
        others.join(" and ")
    )
}

/// For a field that an object from before the run has lost, in the trial or in the reference runs.
fn removal(start: &str, path: &str, found: &[String], expected: &[String]) -> String {
    if found.is_empty() {
        return format!("{start} still having {path}; without it, that is removed");
    }
    if expected.is_empty() {
        return format!("{start} having lost {path}; without it, unchanged");
    }
    let usual = values(Aspect::Value, expected, 0);
    format!("{start} having lost {path}; without it, {usual}")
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

fn usual_count(count: usize) -> String {
    match count {
        0 => "none".to_owned(),
        _ => count.to_string(),
    }
}

fn number(count: usize) -> String {
    match count {
        0 => "no".to_owned(),
        _ => count.to_string(),
    }
}

fn counted_lines(line: &str, count: usize) -> String {
    let noun = if count > 1 { "lines" } else { "line" };
    format!("{} {noun} {} from --observe", number(count), value(line, 0))
}

/// Such as `2 Secrets db-*`.
fn counted(key: &Key, count: usize) -> String {
    let number = number(count);
    let id = &key.id;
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

fn values(aspect: Aspect, values: &[String], skipped: usize) -> String {
    match aspect {
        Aspect::Removal if values.is_empty() => "kept".to_owned(),
        Aspect::Removal => "removed".to_owned(),
        _ if values.is_empty() => "unset".to_owned(),
        Aspect::Empty => listed(values.to_vec()),
        Aspect::Value | Aspect::Order | Aspect::Origin => {
            listed(values.iter().map(|each| value(each, skipped)).collect())
        }
    }
}

/// Shows a value, or as much of a long one as fits from character `skipped` on.
fn value(value: &str, skipped: usize) -> String {
    let hidden = replace_labels(value, HIDDEN);
    let is_placeholder = hidden.starts_with('<') && hidden.ends_with('>');
    let is_bare = is_placeholder || hidden.parse::<i64>().is_ok();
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
    let left = replace_labels(left, HIDDEN);
    let right = replace_labels(right, HIDDEN);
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
    printable(&replace_labels(text, HIDDEN)).into_owned()
}
