//! The variables that a program would have if it were not sealed.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};

pub type Environment = BTreeMap<OsString, OsString>;

/// A variable's value, if it has one that is text.
pub fn text_of<'a>(environment: &'a Environment, name: &str) -> Option<&'a str> {
    let value = environment.get(OsStr::new(name))?.to_str()?;
    (!value.is_empty()).then_some(value)
}
