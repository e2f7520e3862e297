//! The strings of a journal that has been read.

use std::collections::HashSet;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use serde::de::{Deserializer, Visitor};
use serde::{Deserialize, Serialize, Serializer};

use super::record::{ConnectionRecord, EventRecord, RequestRecord};

/// A string that is cheap to clone.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Text(Arc<str>);

/// Makes equal strings share their memory, since a million lines hold few distinct ones.
#[derive(Default)]
pub(super) struct Interner {
    seen: HashSet<Text>,
}

impl Interner {
    pub fn share_request(&mut self, request: &mut RequestRecord<Text>) {
        let required = [
            &mut request.method,
            &mut request.verb,
            &mut request.group,
            &mut request.resource,
            &mut request.subresource,
            &mut request.namespace,
            &mut request.name,
            &mut request.path,
            &mut request.protocol,
            &mut request.user_agent,
        ];
        self.share(required);
        self.share(&mut request.object);
        self.share(&mut request.step);
        self.share(&mut request.changes);
        self.share(&mut request.removes);
    }

    pub fn share_connection(&mut self, connection: &mut ConnectionRecord<Text>) {
        self.share([&mut connection.alpn]);
        self.share(&mut connection.process);
    }

    pub fn share_event(&mut self, event: &mut EventRecord<Text>) {
        self.share([
            &mut event.event,
            &mut event.group,
            &mut event.resource,
            &mut event.namespace,
            &mut event.name,
        ]);
    }

    fn share<'a>(&mut self, texts: impl IntoIterator<Item = &'a mut Text>) {
        for text in texts {
            if let Some(shared) = self.seen.get(text) {
                *text = shared.clone();
            } else {
                self.seen.insert(text.clone());
            }
        }
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        if text.is_empty() {
            // Many fields are empty, and the default needs no allocation.
            return Self::default();
        }
        Self(text.into())
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Text {
    fn fmt(&self, output: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(output)
    }
}

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.serialize_str(self)
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_str(TextVisitor)
    }
}

/// Copies the string once, where going through a `String` would copy it twice.
struct TextVisitor;

impl Visitor<'_> for TextVisitor {
    type Value = Text;

    fn expecting(&self, output: &mut fmt::Formatter) -> fmt::Result {
        output.write_str("a string")
    }

    fn visit_str<E>(self, text: &str) -> Result<Text, E> {
        Ok(text.into())
    }
}
