//! JSON objects that follow one another, as `jq` prints them.

use std::fmt;

use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Deserializer;

use super::{StreamDocument, count_lines, over_limit};
use crate::base::node::{Invalid, Position};
use crate::base::yaml::allowance::{Allowance, Excess};

/// `None` if the text is not JSON. YAML may start with a brace too.
pub fn read(text: &str, allowance: &mut Allowance) -> Result<Option<Vec<StreamDocument>>, Invalid> {
    let mut tally = Tally {
        allowance: *allowance,
        excess: None,
    };
    let mut documents = Vec::new();
    let mut rest = text;
    let mut line = 1;
    loop {
        let object = rest.trim_start();
        line += count_lines(&rest[..rest.len() - object.len()]);
        if object.is_empty() {
            *allowance = tally.allowance;
            return Ok(Some(documents));
        }
        if !object.starts_with('{') {
            return Ok(None);
        }
        // The values are counted first, so that too many of them never take up memory.
        let counter = Counter {
            tally: &mut tally,
            depth: 0,
        };
        if let Err(error) = counter.deserialize(&mut Deserializer::from_str(object)) {
            let position = Position {
                line: line + error.line().saturating_sub(1),
                column: error.column().max(1),
            };
            return match tally.excess {
                Some(excess) => Err(over_limit(excess, position)),
                None => Ok(None),
            };
        }
        let mut values = Deserializer::from_str(object).into_iter();
        let Some(Ok(value)) = values.next() else {
            return Ok(None);
        };
        documents.push(StreamDocument { line, value });
        let (read, unread) = object.split_at(values.byte_offset());
        line += count_lines(read);
        rest = unread;
    }
}

struct Tally {
    allowance: Allowance,
    /// Why the counting stopped, which serde's error cannot carry.
    excess: Option<Excess>,
}

/// Counts one value, with all that is in it.
struct Counter<'a> {
    tally: &'a mut Tally,
    depth: usize,
}

impl Counter<'_> {
    fn inner(&mut self) -> Counter<'_> {
        Counter {
            tally: self.tally,
            depth: self.depth + 1,
        }
    }
}

impl<'de> DeserializeSeed<'de> for Counter<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        if let Err(excess) = self.tally.allowance.take_value(self.depth) {
            self.tally.excess = Some(excess);
            return Err(de::Error::custom(excess));
        }
        input.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Counter<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_bool<E>(self, _: bool) -> Result<(), E> {
        Ok(())
    }

    fn visit_i64<E>(self, _: i64) -> Result<(), E> {
        Ok(())
    }

    fn visit_u64<E>(self, _: u64) -> Result<(), E> {
        Ok(())
    }

    fn visit_f64<E>(self, _: f64) -> Result<(), E> {
        Ok(())
    }

    fn visit_str<E>(self, _: &str) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(self.inner())?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<(), A::Error> {
        while entries.next_key::<IgnoredAny>()?.is_some() {
            entries.next_value_seed(self.inner())?;
        }
        Ok(())
    }
}
