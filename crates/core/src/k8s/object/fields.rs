//! The names of protobuf fields, which the wire gives only as numbers.

use std::collections::HashMap;
use std::sync::LazyLock;

/// The table's row for `metadata`, which is field 1 of every kind.
const ANY: &str = "*";
pub(super) const METADATA: u64 = 1;

/// A top-level field of a kind, such as `spec`.
pub(super) struct Section {
    pub name: &'static str,
    pub inside: Inside,
}

pub(super) enum Inside {
    /// A scalar or a list, which has no second level.
    Opaque,
    /// A map, whose keys are the second level.
    Map,
    Fields(HashMap<u64, &'static str>),
}

/// The sections by apiVersion, kind and field number.
type SectionTable = HashMap<(&'static str, &'static str), HashMap<u64, Section>>;

static TABLE: LazyLock<SectionTable> = LazyLock::new(|| read_table(include_str!("fields.txt")));

/// The sections of a kind but for its metadata. Only the stable built-in kinds are known.
pub(super) fn sections_of(api_version: &str, kind: &str) -> Option<&'static HashMap<u64, Section>> {
    let (_, sections) = TABLE.iter().find(|(key, _)| **key == (api_version, kind))?;
    Some(sections)
}

pub(super) fn metadata() -> Option<&'static Section> {
    TABLE.get(&(ANY, ANY))?.get(&METADATA)
}

fn read_table(text: &'static str) -> SectionTable {
    let mut table = SectionTable::new();
    for line in text.lines().filter(|line| !line.starts_with('#')) {
        let words: Vec<&str> = line.split(' ').collect();
        let [api_version, kind, section, inner @ ..] = words.as_slice() else {
            continue;
        };
        let Some((number, name)) = read_field(section) else {
            continue;
        };
        let inside = match inner {
            [] => Inside::Opaque,
            ["map"] => Inside::Map,
            fields => Inside::Fields(fields.iter().copied().filter_map(read_field).collect()),
        };
        let sections = table.entry((api_version, kind)).or_default();
        sections.insert(number, Section { name, inside });
    }
    table
}

/// Reads `2=spec`.
fn read_field(word: &'static str) -> Option<(u64, &'static str)> {
    let (number, name) = word.split_once('=')?;
    Some((number.parse().ok()?, name))
}
