//! An object as paths and values.
//!
//! An item of a list is known by its name, as in `containers[app]`, or by its index if the order has
//! a meaning, as in `envFrom[0]`. Any other item is recorded with a position after `#`, which says
//! only which values belong together. [`Fields::pooled`] takes the positions away.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut, Range};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// One thing that is known about a path.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Field {
    /// Such as `spec.containers[app].image`.
    pub path: String,
    /// What is known about it.
    pub aspect: Aspect,
}

/// What a field's values say about its path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Aspect {
    /// An object from before the run has lost it. It has one value, which is empty.
    Removal,
    /// The text, number or boolean that it holds.
    Value,
    /// It holds `{}` or `[]`.
    Empty,
    /// The order of a list whose items have names.
    Order,
    /// Where a Secret's value was first seen.
    Origin,
}

/// Something for each field. In JSON it is a map of paths for each aspect.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FieldMap<T>(BTreeMap<Field, T>);

/// The sorted values of each field. A path through a list whose items have no name has many.
pub type Fields = FieldMap<Vec<String>>;

impl Field {
    /// The given aspect of a path.
    pub fn new(path: impl Into<String>, aspect: Aspect) -> Self {
        let path = path.into();
        Self { path, aspect }
    }

    /// The value at a path.
    pub fn value(path: impl Into<String>) -> Self {
        Self::new(path, Aspect::Value)
    }

    /// Whether it describes a map or a list, and so changes along with the fields inside that.
    pub fn is_of_collection(&self) -> bool {
        matches!(self.aspect, Aspect::Empty | Aspect::Order)
    }
}

impl Fields {
    /// Adds a value, and leaves the field's values unsorted.
    pub(crate) fn add(&mut self, field: Field, value: String) {
        self.entry(field).or_default().push(value);
    }

    pub(crate) fn sort(&mut self) {
        for values in self.values_mut() {
            values.sort();
        }
    }

    /// The same fields, with the values of items that have no name of their own taken together.
    pub fn pooled(&self) -> Self {
        let mut pooled = Self::default();
        for (field, values) in self.iter() {
            let field = Field::new(without_positions(&field.path), field.aspect);
            pooled.entry(field).or_default().extend_from_slice(values);
        }
        pooled.sort();
        pooled
    }
}

/// Where each `#` and its number stand in a recorded path.
pub fn positions(path: &str) -> impl Iterator<Item = Range<usize>> {
    path.match_indices('#').filter_map(|(start, _)| {
        let after = path[start + 1..].trim_start_matches(|c: char| c.is_ascii_digit());
        let end = path.len() - after.len();
        (end > start + 1 && after.starts_with(']')).then_some(start..end)
    })
}

pub fn without_positions(path: &str) -> String {
    let mut plain = String::new();
    let mut copied = 0;
    for position in positions(path) {
        plain.push_str(&path[copied..position.start]);
        copied = position.end;
    }
    plain + &path[copied..]
}

/// The paths of the maps and lists that hold `path`, outermost first. A key may have a dot in it,
/// so some of them may be of nothing.
pub fn paths_above(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices(['.', '[']).map(|(end, _)| &path[..end])
}

impl<T> Default for FieldMap<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T> Deref for FieldMap<T> {
    type Target = BTreeMap<Field, T>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<T> DerefMut for FieldMap<T> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl<T> IntoIterator for FieldMap<T> {
    type Item = (Field, T);
    type IntoIter = std::collections::btree_map::IntoIter<Field, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<T: Serialize> Serialize for FieldMap<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut by_aspect: BTreeMap<Aspect, BTreeMap<&str, &T>> = BTreeMap::new();
        for (field, each) in &self.0 {
            let paths = by_aspect.entry(field.aspect).or_default();
            paths.insert(&field.path, each);
        }
        by_aspect.serialize(serializer)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for FieldMap<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let by_aspect: BTreeMap<Aspect, BTreeMap<String, T>> = BTreeMap::deserialize(deserializer)?;
        let mut fields = Self::default();
        for (aspect, paths) in by_aspect {
            for (path, each) in paths {
                fields.insert(Field::new(path, aspect), each);
            }
        }
        Ok(fields)
    }
}
