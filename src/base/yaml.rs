//! YAML and JSON documents. The only module that names serde_yaml.

use std::cell::Cell;
use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::node::{Invalid, Node, Step};
use super::text::printable;

/// libyaml takes quadratic time on nested brackets, so they are counted before it runs.
const MAX_BRACKET_DEPTH: usize = 1000;

/// A parsed document that remembers its text, so that an error can point into it.
pub struct Document {
    origin: String,
    text: String,
    value: Value,
}

/// What is wrong with a document, and where.
#[derive(Debug, thiserror::Error)]
#[error("{origin}:{line}:{column}: {}", printable(.message))]
pub struct Error {
    origin: String,
    line: usize,
    column: usize,
    message: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    /// A repeated key or a second document is an error.
    Strict,
    /// As kubectl reads: the last of a repeated key, and the first document.
    Kubectl,
}

impl Document {
    pub fn parse(origin: &str, bytes: &[u8], dialect: Dialect) -> Result<Self, Error> {
        let mut document = Self {
            origin: origin.into(),
            text: String::new(),
            value: Value::Null,
        };
        document.text = decode(bytes).map_err(|line| {
            document.error(
                (line, 1),
                "this is not UTF-8 text; save the file as UTF-8".into(),
            )
        })?;
        if bracket_depth(&document.text) > MAX_BRACKET_DEPTH {
            return Err(document.error(
                (1, 1),
                format!("brackets nest over the limit of {MAX_BRACKET_DEPTH}"),
            ));
        }
        document.value = document.build(dialect)?;
        Ok(document)
    }

    pub fn root(&self) -> Node<'_> {
        Node::root(&self.value)
    }

    pub fn describe(&self, all: Vec<Invalid>) -> Vec<String> {
        let located = all.into_iter().map(|one| self.read::<()>(|_| Err(one)));
        located
            .filter_map(Result::err)
            .map(|e| e.to_string())
            .collect()
    }

    /// Runs `reader` over the document, giving its complaint a line and column.
    pub fn read<T>(&self, reader: impl FnOnce(Node<'_>) -> Result<T, Invalid>) -> Result<T, Error> {
        reader(Node::root(&self.value)).map_err(|invalid| {
            // serde_yaml gives positions only to errors, so one is raised at the node.
            let seeker = Seeker {
                path: &invalid.path,
                at_key: invalid.at_key,
            };
            let raised = seeker
                .deserialize(serde_yaml::Deserializer::from_str(&self.text))
                .err();
            self.error(raised.as_ref().map_or((1, 1), position), invalid.message)
        })
    }

    fn build(&self, dialect: Dialect) -> Result<Value, Error> {
        // Without aliases no document weighs more than this; see `Builder::spend`.
        let budget = self.text.len() * 10 + (1 << 20);
        let left = Cell::new(budget);
        let builder = Builder {
            left: &left,
            dialect,
        };
        // JSON has escapes and tab rules that YAML 1.1 lacks.
        let mut json = serde_json::Deserializer::from_str(&self.text);
        if let (Ok(value), Ok(())) = (builder.deserialize(&mut json), json.end()) {
            return Ok(value);
        }
        left.set(budget);
        let mut values = serde_yaml::Deserializer::from_str(&self.text).map(|each| {
            builder
                .deserialize(each)
                .map_err(|error| self.error(position(&error), explain(&error, &self.text)))
        });
        let first = values.next().unwrap_or(Ok(Value::Null))?;
        if dialect == Dialect::Strict {
            for later in values {
                if !later?.is_null() {
                    let line = self
                        .text
                        .lines()
                        .skip(1)
                        .position(|line| line.starts_with("---"));
                    let message = "a second document starts here; keep one in each file";
                    return Err(self.error((line.map_or(1, |line| line + 2), 1), message.into()));
                }
            }
        }
        Ok(first)
    }

    fn error(&self, (line, column): (usize, usize), message: String) -> Error {
        Error {
            origin: self.origin.clone(),
            line,
            column,
            message,
        }
    }
}

pub fn to_string(value: &Value) -> String {
    // JSON is YAML too, and quotes every string.
    let yaml = serde_yaml::to_string(value)
        .ok()
        .filter(|_| !misread_unquoted(value));
    yaml.unwrap_or_else(|| format!("{value:#}\n"))
}

/// Whether `value` holds a string that we would leave bare and YAML 1.1, as kubectl and Python read it, would retype.
fn misread_unquoted(value: &Value) -> bool {
    match value {
        Value::String(text) => {
            let numeric = text.contains(['_', ':', '-'])
                && text
                    .chars()
                    .all(|c| c.is_ascii_digit() || "_:-.".contains(c));
            numeric || ["y", "n", "yes", "no", "on", "off"].contains(&text.to_lowercase().as_str())
        }
        Value::Array(items) => items.iter().any(misread_unquoted),
        Value::Object(map) => map.values().any(misread_unquoted),
        _ => false,
    }
}

/// UTF-8, or the UTF-16 that PowerShell's `>` writes. The error is a line number.
fn decode(bytes: &[u8]) -> Result<String, usize> {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = rest.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16(&units).map_err(|_| 1)
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8(rest.into()).map_err(|e| {
            1 + memchr::memchr_iter(b'\n', &rest[..e.utf8_error().valid_up_to()]).count()
        }),
    }
}

fn bracket_depth(text: &str) -> usize {
    let step = |depth: &mut usize, byte| {
        match byte {
            b'[' | b'{' => *depth += 1,
            b']' | b'}' => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    };
    text.bytes().scan(0, step).max().unwrap_or(0)
}

fn position(error: &serde_yaml::Error) -> (usize, usize) {
    error
        .location()
        .map_or((1, 1), |at| (at.line(), at.column()))
}

fn explain(error: &serde_yaml::Error, text: &str) -> String {
    let (line, column) = position(error);
    let message = error
        .to_string()
        .replacen(&format!(" at line {line} column {column}"), "", 1);
    let culprit = text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
    let hint = if message.contains("repetition limit") {
        return ALIAS_LIMIT.into();
    } else if message.contains("alias") && message.contains("scanning")
        || message.contains("unknown anchor")
    {
        "; put quotes around a value that starts with *"
    } else if culprit.starts_with("```") {
        "; remove the Markdown fence"
    } else if message.contains("tab character")
        || message.contains("cannot start any token") && culprit.contains('\t')
    {
        "; indent with spaces, not tabs"
    } else if message.contains("cannot start any token") {
        "; put quotes around a value that starts with @, ` or %"
    } else if text
        .lines()
        .take(line)
        .any(|line| line.contains(":\u{a0}") || line.trim_start_matches(' ').starts_with('\u{a0}'))
    {
        "; there is a no-break space on or above this line, as in text copied from a web page: make it a plain one"
    } else if message.contains("mapping values are not allowed") {
        "; check the indentation, and put quotes around a value that holds `: `"
    } else {
        ""
    };
    message + hint
}

const ALIAS_LIMIT: &str =
    "YAML aliases expand this document over the limit; write it out without them";

/// Builds a `Value` while bounding what aliases can expand to.
#[derive(Clone, Copy)]
struct Builder<'a> {
    left: &'a Cell<usize>,
    dialect: Dialect,
}

impl Builder<'_> {
    /// A node weighs 16 and its text; it takes at least two bytes to write one.
    fn spend<E: de::Error>(self, value: Value) -> Result<Value, E> {
        let weight = 16 + value.as_str().map_or(0, str::len);
        self.left.set(
            self.left
                .get()
                .checked_sub(weight)
                .ok_or_else(|| E::custom(ALIAS_LIMIT))?,
        );
        Ok(value)
    }
}

impl<'de> DeserializeSeed<'de> for Builder<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Value, D::Error> {
        input.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Builder<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value with no !tag")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Value, E> {
        self.spend(Value::Null)
    }

    fn visit_none<E: de::Error>(self) -> Result<Value, E> {
        self.spend(Value::Null)
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Value, E> {
        self.spend(value.into())
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Value, E> {
        self.spend(value.into())
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Value, E> {
        self.spend(value.into())
    }

    fn visit_u128<E: de::Error>(self, value: u128) -> Result<Value, E> {
        self.spend(value.to_string().into())
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Value, E> {
        self.spend(if value.is_finite() {
            value.into()
        } else {
            value.to_string().into()
        })
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<Value, E> {
        self.spend(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let mut list = Vec::new();
        while let Some(item) = items.next_element_seed(self)? {
            list.push(item);
        }
        self.spend(list.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut map = Map::new();
        while let Some(key) = entries.next_key::<String>()? {
            self.spend(key.as_str().into())?;
            let value = entries.next_value_seed(self)?;
            if map.insert(key.clone(), value).is_some() && self.dialect == Dialect::Strict {
                return Err(de::Error::custom(format!(
                    "`{key}` is given twice in this map; keep one"
                )));
            }
        }
        let bases = match map.shift_remove("<<") {
            Some(Value::Array(bases)) => bases,
            base => base.into_iter().collect(),
        };
        for base in bases {
            let Value::Object(base) = base else {
                return Err(de::Error::custom("`<<` takes a map, or a list of maps"));
            };
            base.into_iter()
                .for_each(|(key, value)| _ = map.entry(key).or_insert(value));
        }
        self.spend(map.into())
    }
}

/// Walks to a node and fails there. Scalars fail by the visitor's defaults.
struct Seeker<'a> {
    path: &'a [Step],
    at_key: bool,
}

impl<'de> DeserializeSeed<'de> for Seeker<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        input.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Seeker<'_> {
    type Value = ();

    fn expecting(&self, _: &mut fmt::Formatter) -> fmt::Result {
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        if let [Step::Index(index), path @ ..] = self.path {
            for _ in 0..*index {
                items.next_element::<IgnoredAny>()?;
            }
            items.next_element_seed(Seeker { path, ..self })?;
        }
        Err(de::Error::custom(""))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        if let [Step::Key(wanted), path @ ..] = self.path {
            let key = KeySeeker {
                wanted,
                fail: self.at_key && path.is_empty(),
            };
            while let Some(found) = entries.next_key_seed(key)? {
                match found {
                    true => entries.next_value_seed(Seeker { path, ..self })?,
                    false => _ = entries.next_value::<IgnoredAny>()?,
                }
            }
        }
        Err(de::Error::custom(""))
    }
}

#[derive(Clone, Copy)]
struct KeySeeker<'a> {
    wanted: &'a str,
    fail: bool,
}

impl<'de> DeserializeSeed<'de> for KeySeeker<'_> {
    type Value = bool;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<bool, D::Error> {
        input.deserialize_str(self)
    }
}

impl Visitor<'_> for KeySeeker<'_> {
    type Value = bool;

    fn expecting(&self, _: &mut fmt::Formatter) -> fmt::Result {
        Ok(())
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<bool, E> {
        match key == self.wanted {
            true if self.fail => Err(E::custom("")),
            found => Ok(found),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parse(bytes: impl AsRef<[u8]>) -> Result<Value, String> {
        Document::parse("f", bytes.as_ref(), Dialect::Strict)
            .map(|d| d.value)
            .map_err(|e| e.to_string())
    }

    #[test]
    fn files_as_people_save_them_read_alike() {
        let utf16: Vec<u8> = "\u{feff}a: [b/c]\r\n"
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        for bytes in [
            &b"\xef\xbb\xbfa: [b/c]\r\n"[..],
            b"{\n\t\"a\": [\"b\\/c\"]\n}",
            b"---\na: [b/c]\n---\n",
            &utf16,
        ] {
            assert_eq!(parse(bytes), Ok(json!({"a": ["b/c"]})));
        }
        assert_eq!(
            parse("a: &x {b: 1, c: 2}\nd: {<<: *x, c: 3}").unwrap()["d"],
            json!({"b": 1, "c": 3})
        );
    }

    #[test]
    fn expansion_through_aliases_is_refused() {
        let wide = format!("a: &a {}\nb: [{}]", "x".repeat(100_000), "*a,".repeat(1000));
        let mut deep = "a0: &a0 [x, x]\n".to_owned();
        (1..40).for_each(|i| deep += &format!("a{i}: &a{i} [*a{0}, *a{0}]\n", i - 1));
        for text in [wide, deep] {
            assert!(parse(text).unwrap_err().contains("aliases expand"));
        }
        assert!(
            parse("[".repeat(500_000))
                .unwrap_err()
                .contains("limit of 1000")
        );
    }

    #[test]
    fn a_hint_names_the_real_cause() {
        let cases = [
            ("```yaml\na: 1", "fence"),
            ("a:\n\tb: 1", "tabs"),
            ("a: @b", "quotes"),
            ("a:\u{a0}b\nc: d", "no-break"),
        ];
        cases
            .iter()
            .for_each(|(text, cause)| assert!(parse(text).unwrap_err().contains(cause), "{text}"));
    }

    #[test]
    fn nothing_is_silently_dropped() {
        assert!(
            parse("a: 1\na: 2")
                .unwrap_err()
                .contains("`a` is given twice")
        );
        assert!(
            parse("a: 1\n---\nb: 2")
                .unwrap_err()
                .starts_with("f:2:1: a second document")
        );
        assert!(
            parse(b"a: 1\nb: \xe9")
                .unwrap_err()
                .starts_with("f:2:1: this is not UTF-8")
        );
    }
}
