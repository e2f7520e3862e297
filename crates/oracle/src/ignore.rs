//! `--ignore`: objects, fields and lines of `--observe` that are left out of the comparison.

use std::str::FromStr;

use kubefault_text::glob::Glob;
use serde::{Deserialize, Serialize};

use crate::fields::{Field, paths_above, without_positions};
use crate::object_id::ObjectId;

/// What stands in place of a kind, to ignore lines of `--observe`.
const LINES: &str = "observe";

/// One `--ignore`: `KIND[/NAME][:PATH]` or `observe[/LINE]`. Each part may have `*` in it.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct Ignore(Subject);

#[derive(Clone, Debug, PartialEq)]
enum Subject {
    Objects(Objects),
    Fields(Objects, Glob),
    Lines(Option<Glob>),
}

#[derive(Clone, Debug, PartialEq)]
struct Objects {
    /// As it was written.
    kind: String,
    lower_kind: Glob,
    name: Option<Glob>,
}

/// Text that is no `--ignore`.
#[derive(Debug, thiserror::Error)]
#[error(
    "{0:?} is not KIND[/NAME][:PATH]; write for example Job, Secret/tls-* or Widget:status.attempts, \
     or observe/LINE for lines of --observe"
)]
pub struct InvalidIgnore(String);

/// All that was given.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Ignores(Vec<Ignore>);

impl Ignore {
    fn hides_line(&self, line: &str) -> bool {
        match &self.0 {
            Subject::Lines(glob) => glob.as_ref().is_none_or(|glob| glob.matches(line)),
            Subject::Objects(_) | Subject::Fields(..) => false,
        }
    }

    /// A path covers the fields beneath it.
    fn hides_field(&self, id: &ObjectId, field: &Field) -> bool {
        let Subject::Fields(objects, ignored) = &self.0 else {
            return false;
        };
        if !objects.include(id) {
            return false;
        }
        let path = without_positions(&field.path);
        if ignored.matches(&path) || paths_above(&path).any(|above| ignored.matches(above)) {
            return true;
        }
        // A map may be empty just for want of the field that is ignored.
        let mut holders = paths_above(ignored.text()).filter(|above| !above.ends_with('*'));
        field.is_of_collection() && holders.any(|above| Glob::new(above).matches(&path))
    }
}

impl Objects {
    fn include(&self, id: &ObjectId) -> bool {
        if let Some(name) = &self.name
            && !name.matches(&id.name)
            && !(name.text().contains('/')
                && name.matches(&format!("{}/{}", id.namespace, id.name)))
        {
            return false;
        }
        let kind = id.kind.to_lowercase();
        [&kind, &id.resource].into_iter().any(|word| {
            let qualified = format!("{word}.{}", id.group);
            self.lower_kind.matches(word) || self.lower_kind.matches(&qualified)
        })
    }
}

impl Ignores {
    pub fn all(&self) -> &[Ignore] {
        &self.0
    }

    pub fn hide_object(&self, id: &ObjectId) -> bool {
        let mut all = self.0.iter();
        all.any(|each| matches!(&each.0, Subject::Objects(objects) if objects.include(id)))
    }

    pub fn hide_field(&self, id: &ObjectId, field: &Field) -> bool {
        self.0.iter().any(|each| each.hides_field(id, field))
    }

    pub fn hide_line(&self, line: &str) -> bool {
        self.0.iter().any(|each| each.hides_line(line))
    }
}

impl From<Vec<Ignore>> for Ignores {
    fn from(all: Vec<Ignore>) -> Self {
        Self(all)
    }
}

impl FromStr for Ignore {
    type Err = InvalidIgnore;

    fn from_str(given: &str) -> Result<Self, InvalidIgnore> {
        let invalid = || InvalidIgnore(given.to_owned());
        let text = given.trim();
        match text.split_once('/') {
            None if text == LINES => return Ok(Self(Subject::Lines(None))),
            Some((LINES, "")) => return Err(invalid()),
            Some((LINES, line)) => return Ok(Self(Subject::Lines(Some(Glob::new(line))))),
            _ => {}
        }
        let (object, path) = match text.split_once(':') {
            Some((object, path)) => (object, Some(path.trim_start_matches('.'))),
            None => (text, None),
        };
        let (kind, name) = match object.split_once('/') {
            Some((kind, name)) => (kind, Some(name)),
            None => (object, None),
        };
        let is_word = |c: char| c.is_ascii_alphanumeric() || ".-*".contains(c);
        if kind.is_empty() || !kind.chars().all(is_word) || name == Some("") || path == Some("") {
            return Err(invalid());
        }
        let objects = Objects {
            kind: kind.to_owned(),
            lower_kind: Glob::new(kind.to_lowercase()),
            name: name.map(Glob::new),
        };
        match path {
            Some(path) => Ok(Self(Subject::Fields(objects, Glob::new(path)))),
            None => Ok(Self(Subject::Objects(objects))),
        }
    }
}

impl std::fmt::Display for Ignore {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (kind, name, path) = match &self.0 {
            Subject::Objects(objects) => (&*objects.kind, &objects.name, None),
            Subject::Fields(objects, path) => (&*objects.kind, &objects.name, Some(path)),
            Subject::Lines(line) => (LINES, line, None),
        };
        formatter.write_str(kind)?;
        if let Some(name) = name {
            write!(formatter, "/{}", name.text())?;
        }
        if let Some(path) = path {
            write!(formatter, ":{}", path.text())?;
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
