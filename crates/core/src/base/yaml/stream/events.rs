//! Builds one YAML document from the parser's events, with go-yaml's rules for aliases, merges and repeated keys.

use std::collections::BTreeMap;

use serde_json::{Map, Value};
use serde_saphyr::granit_parser::{
    self, ErrorKind, Event, Marker, Parser, ScalarStyle, ScanError, StrInput,
};

use super::{over_limit, scalar};
use crate::base::node::{Invalid, Position};
use crate::base::yaml::allowance::{Allowance, Excess};
use crate::base::yaml::hints;

pub const LONE_CARRIAGE_RETURNS: &str = "the lines end in CR alone, so kubectl would not take `---` for the start of a document; \
    save the file with LF or CRLF line ends";

/// Null if the text has only comments.
pub fn read(text: &str, allowance: &mut Allowance) -> Result<Value, Invalid> {
    let options = granit_parser::options! { emit_comments: false };
    let mut builder = Builder {
        text,
        parser: Parser::new_from_str_with_options(text, options),
        position: Position::default(),
        anchors: BTreeMap::new(),
        allowance,
    };
    builder.document()
}

struct Builder<'a> {
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    /// Where the latest event starts.
    position: Position,
    anchors: BTreeMap<usize, Value>,
    allowance: &'a mut Allowance,
}

impl<'a> Builder<'a> {
    fn document(&mut self) -> Result<Value, Invalid> {
        self.take(|allowance| allowance.take_value(0))?;
        let mut document = Value::Null;
        loop {
            match self.next()? {
                Event::StreamEnd => return Ok(document),
                Event::StreamStart | Event::DocumentStart(..) | Event::DocumentEnd => {}
                first if document.is_null() => document = self.value(first, 0)?,
                // kubectl drops a second document without a word.
                _ if self.text.contains("\r---") => return Err(self.invalid(LONE_CARRIAGE_RETURNS)),
                _ => {
                    return Err(self
                        .invalid("a second document starts here; put a line of `---` before it"));
                }
            }
        }
    }

    /// The value that starts with `first`, inside `depth` lists and maps.
    fn value(&mut self, first: Event<'a>, depth: usize) -> Result<Value, Invalid> {
        if let Event::Alias(anchor) = first {
            return self.alias(anchor, depth);
        }
        self.take(|allowance| allowance.take_value(depth))?;
        self.written_value(first, depth)
    }

    fn written_value(&mut self, first: Event<'a>, depth: usize) -> Result<Value, Invalid> {
        let anchor = first.anchor_id();
        let value = match first {
            Event::Scalar(text, style, _, tag) => scalar::resolve(&text, style, tag.as_deref())
                .map_err(|message| self.invalid(message))?,
            Event::SequenceStart(..) => self.list(depth + 1)?,
            Event::MappingStart(..) => self.map(depth + 1)?,
            _ => return Err(self.invalid("a value is missing here")),
        };
        if let Some(anchor) = anchor {
            self.take(|allowance| allowance.take_copy(&value, depth))?;
            self.anchors.insert(anchor, value.clone());
        }
        Ok(value)
    }

    fn alias(&mut self, anchor: usize, depth: usize) -> Result<Value, Invalid> {
        let Some(value) = self.anchors.get(&anchor) else {
            return Err(self.invalid("this alias is inside the value that it stands for"));
        };
        self.allowance
            .take_copy(value, depth)
            .map_err(|excess| over_limit(excess, self.position))?;
        Ok(value.clone())
    }

    fn list(&mut self, depth: usize) -> Result<Value, Invalid> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                Event::SequenceEnd => return Ok(items.into()),
                first => items.push(self.value(first, depth)?),
            }
        }
    }

    /// Whatever comes last counts, be it a key or a merge. So a merge overrides the keys before it, unlike in other readers.
    fn map(&mut self, depth: usize) -> Result<Value, Invalid> {
        let mut entries = Map::new();
        loop {
            match self.next()? {
                Event::MappingEnd => return Ok(entries.into()),
                Event::Scalar(text, ScalarStyle::Plain, ..) if text == "<<" => {
                    self.merge(&mut entries, depth)?;
                }
                first => {
                    let key = self.key(first, depth)?;
                    let first = self.next()?;
                    entries.insert(key, self.value(first, depth)?);
                }
            }
        }
    }

    fn key(&mut self, first: Event<'a>, depth: usize) -> Result<String, Invalid> {
        let key = match first {
            Event::Scalar(..) => self.written_value(first, depth)?,
            Event::Alias(anchor) => self.alias(anchor, depth)?,
            _ => Value::Null,
        };
        scalar::key(key).ok_or_else(|| {
            let message = "a key must be text, and this is null, a list or a map";
            self.with_hint(message, self.position)
        })
    }

    fn merge(&mut self, entries: &mut Map<String, Value>, depth: usize) -> Result<(), Invalid> {
        let first = self.next()?;
        let sources = match self.value(first, depth)? {
            Value::Array(several) => several,
            one => vec![one],
        };
        // Of several, the first has the last word.
        for source in sources.into_iter().rev() {
            let Value::Object(source) = source else {
                return Err(self.invalid("`<<` takes a map or a list of maps"));
            };
            entries.extend(source);
        }
        Ok(())
    }

    fn next(&mut self) -> Result<Event<'a>, Invalid> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => {
                self.position = position(span.start);
                Ok(event)
            }
            Some(Err(error)) => Err(self.explain(&error)),
            None => Ok(Event::StreamEnd),
        }
    }

    fn take(
        &mut self,
        count: impl FnOnce(&mut Allowance) -> Result<(), Excess>,
    ) -> Result<(), Invalid> {
        count(self.allowance).map_err(|excess| over_limit(excess, self.position))
    }

    fn explain(&self, error: &ScanError) -> Invalid {
        let position = position(*error.marker());
        match error.kind() {
            ErrorKind::RecursionLimitExceeded => over_limit(Excess::Depth, position),
            _ => self.with_hint(&error.info(), position),
        }
    }

    fn with_hint(&self, message: &str, position: Position) -> Invalid {
        Invalid {
            position,
            message: hints::with_hint(message, self.text, position),
        }
    }

    fn invalid(&self, message: impl Into<String>) -> Invalid {
        Invalid {
            position: self.position,
            message: message.into(),
        }
    }
}

fn position(marker: Marker) -> Position {
    Position {
        line: marker.line().max(1),
        column: marker.col() + 1,
    }
}
