//! What the parser builds: any YAML value, with the place of each of its parts.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};
use serde_saphyr::{Location, Spanned};

use crate::base::node::{Position, Source};

/// How deep lists and maps may nest.
pub const MAX_DEPTH: usize = 128;

pub enum YamlTree {
    Scalar(Value),
    List(Vec<Spanned<YamlTree>>),
    Map(Vec<(Spanned<String>, Spanned<YamlTree>)>),
}

/// Separates the plain value from the record of how it was written in `text`.
pub fn split(tree: Spanned<YamlTree>, text: &str) -> (Value, Source) {
    let mut source = Source {
        position: position(tree.defined),
        ..Source::default()
    };
    let value = match tree.value {
        YamlTree::Scalar(value) => {
            if value.is_number() {
                source.spelling = spelling(tree.defined, text);
            }
            value
        }
        YamlTree::List(items) => {
            let mut values = Vec::new();
            for item in items {
                let (value, item_source) = split(item, text);
                values.push(value);
                source.items.push(item_source);
            }
            Value::Array(values)
        }
        YamlTree::Map(entries) => {
            let mut values = Map::new();
            for (key, entry) in entries {
                let (value, mut entry_source) = split(entry, text);
                entry_source.key_position = Some(position(key.defined));
                values.insert(key.value.clone(), value);
                source.entries.insert(key.value, entry_source);
            }
            Value::Object(values)
        }
    };
    (value, source)
}

pub fn position(location: Location) -> Position {
    // The parser gives 0 for a place that it does not know.
    Position {
        line: location.line().max(1) as usize,
        column: location.column().max(1) as usize,
    }
}

fn spelling(location: Location, text: &str) -> Option<String> {
    let start = location.span().byte_offset()? as usize;
    let length = location.span().byte_len()? as usize;
    Some(text.get(start..start + length)?.into())
}

impl<'de> Deserialize<'de> for YamlTree {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(TreeVisitor)
    }
}

struct TreeVisitor;

impl<'de> Visitor<'de> for TreeVisitor {
    type Value = YamlTree;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value, a list or a map")
    }

    fn visit_unit<E>(self) -> Result<YamlTree, E> {
        Ok(YamlTree::Scalar(Value::Null))
    }

    fn visit_none<E>(self) -> Result<YamlTree, E> {
        Ok(YamlTree::Scalar(Value::Null))
    }

    fn visit_bool<E>(self, value: bool) -> Result<YamlTree, E> {
        Ok(YamlTree::Scalar(value.into()))
    }

    fn visit_i64<E>(self, value: i64) -> Result<YamlTree, E> {
        Ok(YamlTree::Scalar(value.into()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<YamlTree, E> {
        Ok(YamlTree::Scalar(value.into()))
    }

    fn visit_i128<E>(self, value: i128) -> Result<YamlTree, E> {
        Ok(YamlTree::Scalar(value.to_string().into()))
    }

    fn visit_u128<E>(self, value: u128) -> Result<YamlTree, E> {
        Ok(YamlTree::Scalar(value.to_string().into()))
    }

    fn visit_f64<E>(self, value: f64) -> Result<YamlTree, E> {
        Ok(YamlTree::Scalar(value.into()))
    }

    fn visit_str<E>(self, value: &str) -> Result<YamlTree, E> {
        Ok(YamlTree::Scalar(value.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut input: A) -> Result<YamlTree, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = input.next_element()? {
            items.push(item);
        }
        Ok(YamlTree::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut input: A) -> Result<YamlTree, A::Error> {
        let mut entries = Vec::new();
        while let Some(entry) = input.next_entry()? {
            entries.push(entry);
        }
        Ok(YamlTree::Map(entries))
    }
}
