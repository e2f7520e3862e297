//! A cursor over a parsed document, whose complaints point at a line and column.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;

use super::text;

/// One value in a document.
#[derive(Clone)]
pub struct Node<'a> {
    pub value: &'a Value,
    /// `None` for a value that was not read from text.
    source: Option<&'a Source>,
}

/// Where and how a value was written. It has the same shape as the value.
#[derive(Debug, Default)]
pub struct Source {
    pub position: Position,
    /// Where its key is, if it is in a map.
    pub key_position: Option<Position>,
    /// A number as it was typed, since `1.10` and `1e3` are good names.
    pub spelling: Option<String>,
    pub items: Vec<Source>,
    pub entries: BTreeMap<String, Source>,
}

/// Both count from 1.
#[derive(Clone, Copy, Debug)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

/// A reader's complaint about a value.
#[derive(Debug)]
pub struct Invalid {
    pub position: Position,
    pub message: String,
}

impl<'a> Node<'a> {
    /// A cursor over a value that has no text behind it.
    pub fn root(value: &'a Value) -> Self {
        Self {
            value,
            source: None,
        }
    }

    pub fn with_source(value: &'a Value, source: &'a Source) -> Self {
        Self {
            value,
            source: Some(source),
        }
    }

    pub fn invalid(&self, message: impl Into<String>) -> Invalid {
        let position = self.source.map(|source| source.position);
        Invalid {
            position: position.unwrap_or_default(),
            message: message.into(),
        }
    }

    /// A complaint that points at this value's key.
    pub fn invalid_key(&self, message: impl Into<String>) -> Invalid {
        let mut invalid = self.invalid(message);
        if let Some(position) = self.source.and_then(|source| source.key_position) {
            invalid.position = position;
        }
        invalid
    }

    /// The value under `key`. A null counts as absent.
    pub fn get(&self, key: &str) -> Option<Self> {
        match self.value.get(key)? {
            Value::Null => None,
            value => Some(self.entry(key, value)),
        }
    }

    /// Reads the value under `key`, if there is one.
    pub fn optional<T>(
        &self,
        key: &str,
        read: impl FnOnce(&Self) -> Result<T, Invalid>,
    ) -> Result<Option<T>, Invalid> {
        self.get(key).as_ref().map(read).transpose()
    }

    pub fn entries(&self) -> Result<Vec<(&'a str, Self)>, Invalid> {
        let Value::Object(map) = self.value else {
            return Err(self.invalid("expected a map of `key: value`"));
        };
        let entries = map
            .iter()
            .map(|(key, value)| (key.as_str(), self.entry(key, value)));
        Ok(entries.collect())
    }

    /// Checks that this is a map with no key but `known`.
    pub fn only(&self, known: &[&str]) -> Result<(), Invalid> {
        self.only_or(known, |_| false)
    }

    /// The same, but lets through any other key that `is_allowed`.
    pub fn only_or(
        &self,
        known: &[&str],
        is_allowed: impl Fn(&str) -> bool,
    ) -> Result<(), Invalid> {
        if !self.value.is_object() {
            return Err(self.invalid(format!("expected a map with the keys {}", known.join(", "))));
        }
        for (key, node) in self.entries()? {
            if !known.contains(&key) && !is_allowed(key) {
                let hint = text::suggestion(key, known.iter().copied());
                return Err(node.invalid_key(format!("unknown key `{key}`; {hint}")));
            }
        }
        Ok(())
    }

    /// The items of a list. A single value is a list of one.
    pub fn items(&self) -> Vec<Self> {
        let Value::Array(items) = self.value else {
            return vec![self.clone()];
        };
        let item = |(index, value)| Self {
            value,
            source: self.source.and_then(|source| source.items.get(index)),
        };
        items.iter().enumerate().map(item).collect()
    }

    /// Reads each item of a list that must not be empty.
    pub fn each<T>(
        &self,
        read: impl FnMut(&Self) -> Result<T, Invalid>,
    ) -> Result<Vec<T>, Invalid> {
        let items = self.items();
        if items.is_empty() {
            return Err(self.invalid("this list is empty; give a value or remove the key"));
        }
        items.iter().map(read).collect()
    }

    /// A scalar as text. One that looks like a number is given as it was typed.
    pub fn text(&self) -> Result<String, Invalid> {
        match self.source.and_then(|source| source.spelling.clone()) {
            Some(spelling) => Ok(spelling),
            None => self.scalar(),
        }
    }

    /// Hands a scalar to `parser`. A number arrives in its usual form, so `0x10` is `16`.
    pub fn parse<T>(&self, parser: impl FnOnce(&str) -> Result<T, String>) -> Result<T, Invalid> {
        parser(&self.scalar()?).map_err(|message| self.invalid(message))
    }

    pub fn number(&self) -> Result<u64, Invalid> {
        self.parse(|text| {
            text.trim()
                .parse()
                .map_err(|_| format!("`{text}` is not a whole number from 0 to 2^64 - 1"))
        })
    }

    pub fn positive(&self) -> Result<u64, Invalid> {
        match self.number() {
            Ok(number) if number > 0 => Ok(number),
            _ => Err(self.invalid("write a whole number, 1 or more")),
        }
    }

    pub fn duration(&self) -> Result<Duration, Invalid> {
        self.parse(text::parse_duration)
    }

    /// True or false, in any of the spellings of YAML 1.1.
    pub fn flag(&self) -> Result<bool, Invalid> {
        self.parse(|text| match text.to_lowercase().as_str() {
            "true" | "yes" | "y" | "on" => Ok(true),
            "false" | "no" | "n" | "off" => Ok(false),
            _ => Err(format!("`{text}` is neither true nor false")),
        })
    }

    /// See [`choose`].
    pub fn choice<T: Copy>(&self, what: &str, options: &[(&str, T)]) -> Result<T, Invalid> {
        self.parse(|given| choose(what, given, options))
    }

    fn scalar(&self) -> Result<String, Invalid> {
        match self.value {
            Value::String(text) => Ok(text.clone()),
            Value::Number(_) | Value::Bool(_) => Ok(self.value.to_string()),
            Value::Null => Err(self.invalid("a value is missing here")),
            Value::Array(_) | Value::Object(_) => {
                Err(self.invalid("expected a single value, not a list or a map"))
            }
        }
    }

    fn entry(&self, key: &str, value: &'a Value) -> Self {
        Self {
            value,
            source: self.source.and_then(|source| source.entries.get(key)),
        }
    }
}

impl Default for Position {
    fn default() -> Self {
        Self { line: 1, column: 1 }
    }
}

/// The option called `given`, whatever its letter case and with `_` for `-`.
pub fn choose<T: Copy>(what: &str, given: &str, options: &[(&str, T)]) -> Result<T, String> {
    let wanted = given.trim().replace('_', "-");
    for (name, value) in options {
        if name.eq_ignore_ascii_case(&wanted) {
            return Ok(*value);
        }
    }
    let hint = text::suggestion(given, options.iter().map(|(name, _)| *name));
    Err(format!("unknown {what} `{given}`; {hint}"))
}
