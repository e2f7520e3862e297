//! Adds a finding to `kubefault.known.yaml` as text, so that all else in the file stays as it is.
//!
//! git cannot merge two branches that add lines at one place. So the file has a numbered comment
//! for each range of ids, and a finding goes under its own.

use std::fs::File;
use std::path::Path;

use serde_json::Value;

use super::document;
use super::error::Error;
use super::known::{self, FINDINGS, KNOWN_FILE, KnownEntry};
use super::search_file::SEARCH_FILE;
use crate::base::{file, yaml};

/// The ranges are of this many values of an id's first byte, which makes 64 of them.
const RANGE: u8 = 4;
const HEADER: &str = "\
# The findings that this project has accepted. They are shown, and do not fail a search.
# `kubefault accept ID --reason TEXT` adds one. Set its status to `fixed` to fail if it comes back.
# Each goes under the number that its id begins near, so that two branches can each add one.
";

/// A file with no findings.
pub fn blank() -> String {
    let places = (0..=u8::MAX).step_by(RANGE.into());
    let places: String = places.map(|first| format!("{}\n", place(first))).collect();
    format!("{HEADER}{FINDINGS}:\n{places}")
}

/// The file is replaced whole or not at all. `searches` has the names of the project's searches.
pub fn accept(entry: &KnownEntry, searches: &[&str]) -> Result<(), Error> {
    // Two at once would each write what they had read. A file system with no locks is no reason to refuse.
    let lock =
        File::open(SEARCH_FILE).map_err(|cause| file::Error::Read(SEARCH_FILE.into(), cause))?;
    _ = lock.lock();
    let path = Path::new(KNOWN_FILE);
    let mut bytes = Vec::new();
    if path.exists() {
        bytes = document::read(path)?;
    }
    Ok(file::write(path, with_entry(&bytes, entry, searches)?)?)
}

pub(super) fn with_entry(
    bytes: &[u8],
    entry: &KnownEntry,
    searches: &[&str],
) -> Result<String, Error> {
    let before = known::parse(bytes, searches)?;
    if let Some(same) = before
        .iter()
        .find(|it| it.id == entry.id && it.search == entry.search)
    {
        let (id, line) = (same.id.clone(), same.line);
        return Err(Error::AlreadyKnown { id, line });
    }
    let mut text = yaml::decode(bytes).unwrap_or_default();
    if text.trim().is_empty() {
        text = blank();
    }
    let changed = match serde_json::from_str(&text) {
        Ok(Value::Object(_)) => into_json(&before, entry),
        _ => into_yaml(&text, entry),
    };

    // Text may land where it means something else, as inside a reason of several lines.
    let mut after = known::parse(changed.as_bytes(), searches).unwrap_or_default();
    let own = after
        .iter()
        .position(|it| it.to_value() == entry.to_value());
    let was_added = own.map(|place| after.remove(place)).is_some();
    let values = |entries: &[KnownEntry]| Vec::from_iter(entries.iter().map(KnownEntry::to_value));
    if !was_added || values(&after) != values(&before) {
        return Err(Error::Layout(KNOWN_FILE.into()));
    }
    Ok(changed)
}

/// JSON has no comments to keep.
fn into_json(before: &[KnownEntry], entry: &KnownEntry) -> String {
    let findings: Vec<_> = before
        .iter()
        .chain([entry])
        .map(KnownEntry::to_value)
        .collect();
    format!("{:#}\n", serde_json::json!({FINDINGS: findings}))
}

fn into_yaml(text: &str, entry: &KnownEntry) -> String {
    let mut lines: Vec<String> = text.lines().map(String::from).collect();
    let key = format!("{FINDINGS}:");
    match lines.iter_mut().find(|line| line.starts_with(&key)) {
        Some(line) => *line = line.replacen(" []", "", 1),
        None => lines.push(key),
    }
    let first_item = lines
        .iter()
        .find(|line| line.trim_start().starts_with('-') && !line.starts_with("---"));
    let indentation = " ".repeat(first_item.map_or(0, |line| line.len() - line.trim_start().len()));

    let first_byte = u8::from_str_radix(&entry.id[..2], 16).unwrap_or_default();
    let own_place = place(first_byte - first_byte % RANGE);
    let at = match lines.iter().position(|line| line.trim() == own_place) {
        Some(comment) => comment + 1,
        None => lines.len(),
    };
    lines.splice(
        at..at,
        entry
            .to_yaml()
            .lines()
            .map(|line| format!("{indentation}{line}")),
    );
    let ending = if text.contains("\r\n") { "\r\n" } else { "\n" };
    lines.join(ending) + ending
}

fn place(first: u8) -> String {
    format!("# {first:02x}")
}
