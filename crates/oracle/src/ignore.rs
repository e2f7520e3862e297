//! `--ignore KIND[/NAME][:PATH]`: objects and fields that are left out of the comparison.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::observation::ObjectId;
use super::text::fits;

/// One `--ignore`. Each of its parts may have `*` in it.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct Ignore {
    kind: String,
    name: Option<String>,
    path: Option<String>,
}

/// Text that is not `KIND[/NAME][:PATH]`.
#[derive(Debug, thiserror::Error)]
#[error(
    "{0:?} is not KIND[/NAME][:PATH]; write for example Job, Secret/tls-* or Widget:status.attempts"
)]
pub struct InvalidIgnore(String);

impl Ignore {
    /// Whether it names this object, for all of its fields or for some.
    pub fn names(&self, id: &ObjectId) -> bool {
        if let Some(name) = &self.name
            && !fits(name, &id.name)
        {
            return false;
        }
        let wanted = self.kind.to_lowercase();
        let kind = id.kind.to_lowercase();
        [&kind, &id.resource].into_iter().any(|word| {
            let qualified = format!("{word}.{}", id.group);
            fits(&wanted, word) || fits(&wanted, &qualified)
        })
    }

    /// Whether it leaves out the whole of this object.
    pub fn hides_object(&self, id: &ObjectId) -> bool {
        self.path.is_none() && self.names(id)
    }

    /// Whether it leaves out this field, by its own path or by that of a field above it.
    pub fn hides_field(&self, id: &ObjectId, path: &str) -> bool {
        let Some(ignored) = &self.path else {
            return false;
        };
        let mut ends = path.match_indices(['.', '[', ' ']).map(|(end, _)| end);
        let covered = fits(ignored, path) || ends.any(|end| fits(ignored, &path[..end]));
        covered && self.names(id)
    }
}

impl FromStr for Ignore {
    type Err = InvalidIgnore;

    fn from_str(text: &str) -> Result<Self, InvalidIgnore> {
        let (object, path) = match text.trim().split_once(':') {
            Some((object, path)) => (object, Some(path.trim_start_matches('.'))),
            None => (text.trim(), None),
        };
        let (kind, name) = match object.split_once('/') {
            Some((kind, name)) => (kind, Some(name)),
            None => (object, None),
        };
        let is_word = |c: char| c.is_ascii_alphanumeric() || ".-*".contains(c);
        if kind.is_empty() || !kind.chars().all(is_word) || name == Some("") || path == Some("") {
            return Err(InvalidIgnore(text.to_owned()));
        }
        Ok(Self {
            kind: kind.to_owned(),
            name: name.map(str::to_owned),
            path: path.map(str::to_owned),
        })
    }
}

impl std::fmt::Display for Ignore {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.kind)?;
        if let Some(name) = &self.name {
            write!(formatter, "/{name}")?;
        }
        if let Some(path) = &self.path {
            write!(formatter, ":{path}")?;
        }
        Ok(())
    }
}

impl TryFrom<String> for Ignore {
    type Error = InvalidIgnore;

    fn try_from(text: String) -> Result<Self, InvalidIgnore> {
        text.parse()
    }
}

impl From<Ignore> for String {
    fn from(ignore: Ignore) -> Self {
        ignore.to_string()
    }
}
