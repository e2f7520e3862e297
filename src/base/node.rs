//! A cursor over a parsed document that knows its own path, for errors that point at a place.

use std::time::Duration;

use serde_json::Value;

use super::text;

#[derive(Clone, Debug)]
pub enum Step {
    Key(String),
    Index(usize),
}

#[derive(Debug)]
pub struct Invalid {
    pub path: Vec<Step>,
    /// Whether the key is at fault rather than its value.
    pub at_key: bool,
    pub message: String,
}

#[derive(Clone)]
pub struct Node<'a> {
    pub value: &'a Value,
    path: Vec<Step>,
}

impl<'a> Node<'a> {
    pub fn root(value: &'a Value) -> Self {
        Self {
            value,
            path: Vec::new(),
        }
    }

    pub fn invalid(&self, message: impl Into<String>) -> Invalid {
        Invalid {
            path: self.path.clone(),
            at_key: false,
            message: message.into(),
        }
    }

    pub fn invalid_key(&self, message: impl Into<String>) -> Invalid {
        Invalid {
            at_key: true,
            ..self.invalid(message)
        }
    }

    /// The value under `key`. A null counts as absent.
    pub fn get(&self, key: &str) -> Option<Self> {
        let value = self.value.get(key).filter(|value| !value.is_null())?;
        Some(self.child(value, Step::Key(key.into())))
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
        let map = self
            .value
            .as_object()
            .ok_or_else(|| self.invalid("expected a map of `key: value`"))?;
        Ok(map
            .iter()
            .map(|(key, value)| (key.as_str(), self.child(value, Step::Key(key.clone()))))
            .collect())
    }

    /// Checks that this is a map with no key but `known`.
    pub fn only(&self, known: &[&str]) -> Result<(), Invalid> {
        self.only_or(known, |_| false)
    }

    pub fn only_or(&self, known: &[&str], allowed: impl Fn(&str) -> bool) -> Result<(), Invalid> {
        if !self.value.is_object() {
            return Err(self.invalid(format!("expected a map with the keys {}", known.join(", "))));
        }
        match self
            .entries()?
            .into_iter()
            .find(|(key, _)| !known.contains(key) && !allowed(key))
        {
            Some((key, node)) => {
                let hint = text::suggestion(key, known.iter().copied());
                Err(node.invalid_key(format!("unknown key `{key}`; {hint}")))
            }
            None => Ok(()),
        }
    }

    /// The items of a list; a single value is a list of one.
    pub fn items(&self) -> Vec<Self> {
        match self.value {
            Value::Array(items) => items
                .iter()
                .enumerate()
                .map(|(i, item)| self.child(item, Step::Index(i)))
                .collect(),
            _ => vec![self.clone()],
        }
    }

    /// Reads each item of a list that must not be empty.
    pub fn each<T>(
        &self,
        read: impl FnMut(&Self) -> Result<T, Invalid>,
    ) -> Result<Vec<T>, Invalid> {
        match self.items() {
            items if items.is_empty() => {
                Err(self.invalid("this list is empty; give a value or remove the key"))
            }
            items => items.iter().map(read).collect(),
        }
    }

    pub fn text(&self) -> Result<String, Invalid> {
        match self.value {
            Value::String(text) => Ok(text.clone()),
            Value::Number(_) | Value::Bool(_) => Ok(self.value.to_string()),
            Value::Null => Err(self.invalid("a value is missing here")),
            _ => Err(self.invalid("expected a single value, not a list or a map")),
        }
    }

    pub fn parse<T>(&self, parser: impl FnOnce(&str) -> Result<T, String>) -> Result<T, Invalid> {
        parser(&self.text()?).map_err(|message| self.invalid(message))
    }

    pub fn number(&self) -> Result<u64, Invalid> {
        self.parse(|text| {
            text.trim()
                .parse()
                .map_err(|_| format!("`{text}` is not a whole number from 0 to 2^64 - 1"))
        })
    }

    pub fn positive(&self) -> Result<u64, Invalid> {
        self.number()
            .ok()
            .filter(|n| *n > 0)
            .ok_or_else(|| self.invalid("write a whole number, 1 or more"))
    }

    pub fn duration(&self) -> Result<Duration, Invalid> {
        self.parse(text::parse_duration)
    }

    pub fn flag(&self) -> Result<bool, Invalid> {
        self.parse(|text| match text.to_lowercase().as_str() {
            "true" | "yes" | "y" | "on" => Ok(true),
            "false" | "no" | "n" | "off" => Ok(false),
            _ => Err(format!("`{text}` is neither true nor false")),
        })
    }

    /// One of `options`, whatever the letter case and with `_` for `-`.
    pub fn choice<T: Copy>(&self, what: &str, options: &[(&str, T)]) -> Result<T, Invalid> {
        self.parse(|given| choose(what, given, options))
    }

    fn child(&self, value: &'a Value, step: Step) -> Self {
        Self {
            value,
            path: self.path.iter().cloned().chain([step]).collect(),
        }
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
