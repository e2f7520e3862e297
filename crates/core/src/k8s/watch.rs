//! Finds, reads and writes the events of a watch, in each encoding that clients ask for.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::object::{Encoded, ObjectIdentity, Scanner};
use super::protobuf::{self, Message, field};
use super::request::Request;
use super::status::Status;
use crate::wire::head::Head;
use crate::wire::websocket::{self, Boundaries};

/// The size of the length before each protobuf event.
const PREFIX_BYTES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Framing {
    /// JSON, one event to a line.
    Lines,
    /// Protobuf after a big-endian length of four bytes.
    Prefixed,
    /// One event to a frame: text for JSON, binary for protobuf.
    WebSocket { binary: bool },
}

/// What rules can ask about an event.
#[derive(Debug, Default, PartialEq)]
pub struct Event {
    pub kind: String,
    pub namespace: String,
    pub name: String,
}

/// An event where it lies in its frame.
pub struct EventView<'a> {
    pub kind: Cow<'a, str>,
    pub identity: ObjectIdentity<'a>,
    /// The encoded object, as [`Encoded::new`] takes it.
    pub object: &'a [u8],
}

impl EventView<'_> {
    pub fn to_event(&self) -> Event {
        Event {
            kind: self.kind.to_string(),
            namespace: self.identity.namespace.to_string(),
            name: self.identity.name.to_string(),
        }
    }
}

impl Framing {
    /// The framing of a response to a watch, unless it is one we cannot read, such as CBOR.
    pub fn of(request: &Request, response: &Head) -> Option<Self> {
        match (response.status(), response.text("content-type")) {
            (101, _) => Some(Self::WebSocket {
                binary: request.gets_protobuf(),
            }),
            (200, media) if media.starts_with("application/json") => Some(Self::Lines),
            (200, media) if media.starts_with(protobuf::MEDIA_TYPE) => Some(Self::Prefixed),
            _ => None,
        }
    }

    /// A 101 does not say what encoding follows, so [`Self::of`] infers it. A frame settles it.
    pub fn as_shown_by(self, frame: &[u8]) -> Self {
        match (self, self.payload(frame)) {
            (Self::WebSocket { .. }, Some(Payload::Json(_))) => Self::WebSocket { binary: false },
            (Self::WebSocket { .. }, Some(Payload::Protobuf(_))) => {
                Self::WebSocket { binary: true }
            }
            _ => self,
        }
    }

    /// Reads a whole frame. Returns `None` for what is no event, such as a WebSocket ping.
    pub fn view(self, frame: &[u8]) -> Option<EventView<'_>> {
        let (kind, object) = match self.payload(frame)? {
            Payload::Json(text) => split_json(text)?,
            Payload::Protobuf(message) => split_protobuf(message)?,
        };
        let identity = Encoded::new(object)?.identity();
        Some(EventView {
            kind,
            identity,
            object,
        })
    }

    /// Parses a whole frame, if it holds JSON.
    pub fn to_json(self, frame: &[u8]) -> Option<Value> {
        match self.payload(frame)? {
            Payload::Json(text) => serde_json::from_slice(text).ok(),
            Payload::Protobuf(_) => None,
        }
    }

    pub fn write_json(self, event: &Value) -> Vec<u8> {
        let line = format!("{event}\n").into_bytes();
        if matches!(self, Self::WebSocket { .. }) {
            return websocket::frame(websocket::TEXT, &line);
        }
        line
    }

    pub fn write_error(self, status: &Status) -> Vec<u8> {
        match self {
            Self::Lines | Self::WebSocket { binary: false } => {
                self.write_json(&json!({"type": "ERROR", "object": status.to_json()}))
            }
            Self::Prefixed => {
                let event = protobuf_error(status);
                let length = event.as_ref().len() as u32;
                [&length.to_be_bytes(), event.as_ref()].concat()
            }
            Self::WebSocket { binary: true } => {
                websocket::frame(websocket::BINARY, protobuf_error(status).as_ref())
            }
        }
    }

    fn payload(self, frame: &[u8]) -> Option<Payload<'_>> {
        match self {
            Self::Lines => Some(Payload::Json(frame)),
            Self::Prefixed => Some(Payload::Protobuf(frame.get(PREFIX_BYTES..)?)),
            Self::WebSocket { .. } => {
                let header = websocket::Header::parse(frame)?;
                if !header.last || header.compressed {
                    return None;
                }
                match header.opcode {
                    websocket::TEXT => Some(Payload::Json(&frame[header.size..])),
                    websocket::BINARY => Some(Payload::Protobuf(&frame[header.size..])),
                    _ => None,
                }
            }
        }
    }
}

/// A frame without its framing.
enum Payload<'a> {
    Json(&'a [u8]),
    Protobuf(&'a [u8]),
}

/// A `WatchEvent`, whose object is a `RawExtension`.
fn protobuf_error(status: &Status) -> Message {
    let object = Message::default().bytes(1, status.to_protobuf());
    Message::default().bytes(1, "ERROR").bytes(2, object)
}

/// Finds the ends of events in a stream without keeping them.
pub struct Splitter {
    position: EventPosition,
    between_events: bool,
}

/// How far into the current event a splitter is, in the terms of its framing.
enum EventPosition {
    Line,
    Prefixed(Countdown),
    WebSocket(Boundaries),
}

#[derive(Default)]
struct Countdown {
    /// How many bytes of the length have been read.
    prefix_read: usize,
    /// The length as far as it has been read, and then how much of the event is still to come.
    left: usize,
}

impl Splitter {
    pub fn new(framing: Framing) -> Self {
        let position = match framing {
            Framing::Lines => EventPosition::Line,
            Framing::Prefixed => EventPosition::Prefixed(Countdown::default()),
            Framing::WebSocket { .. } => EventPosition::WebSocket(Boundaries::default()),
        };
        Self {
            position,
            between_events: true,
        }
    }

    pub fn between_events(&self) -> bool {
        self.between_events
    }

    /// Reads `input`, which is not empty, up to the end of the current event. Returns how much that was.
    pub fn advance(&mut self, input: &[u8]) -> usize {
        match &mut self.position {
            EventPosition::Line => {
                let newline = memchr::memchr(b'\n', input);
                self.between_events = newline.is_some();
                newline.map_or(input.len(), |at| at + 1)
            }
            EventPosition::Prefixed(countdown) => {
                let used = countdown.advance(input);
                self.between_events = countdown.prefix_read == 0;
                used
            }
            EventPosition::WebSocket(frames) => {
                let used = frames.advance(input);
                self.between_events = frames.between_frames();
                used
            }
        }
    }
}

impl Countdown {
    fn advance(&mut self, input: &[u8]) -> usize {
        let of_prefix = input.len().min(PREFIX_BYTES - self.prefix_read);
        for byte in &input[..of_prefix] {
            self.left = (self.left << 8) | usize::from(*byte);
        }
        self.prefix_read += of_prefix;
        let of_event = self.left.min(input.len() - of_prefix);
        self.left -= of_event;
        if self.prefix_read == PREFIX_BYTES && self.left == 0 {
            self.prefix_read = 0;
        }
        of_prefix + of_event
    }
}

/// The type of an event, and the text from the start of its object on.
fn split_json(event: &[u8]) -> Option<(Cow<'_, str>, &[u8])> {
    let mut start = Scanner::new(event);
    start.enter_object()?;
    let mut at_type = start.clone();
    at_type.find_key(b"type")?;
    let mut at_object = start;
    at_object.find_key(b"object")?;
    Some((at_type.string()?, at_object.rest()))
}

/// The type of a `WatchEvent`, and the bytes in its `RawExtension`.
fn split_protobuf(event: &[u8]) -> Option<(Cow<'_, str>, &[u8])> {
    let kind = String::from_utf8_lossy(field(event, 1)?);
    Some((kind, field(field(event, 2)?, 1)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_event_is_named_after_its_row() {
        let line = br#"{"type":"ADDED","object":{"kind":"Table","metadata":{},"rows":[{"object":{"metadata":{"name":"a","namespace":"n"}}}]}}"#;
        let expected = Event {
            kind: "ADDED".into(),
            namespace: "n".into(),
            name: "a".into(),
        };
        assert_eq!(Framing::Lines.view(line).unwrap().to_event(), expected);
    }

    #[test]
    fn an_error_event_is_one_whole_event_in_every_framing() {
        let sockets = [true, false].map(|binary| Framing::WebSocket { binary });
        for framing in [Framing::Lines, Framing::Prefixed]
            .into_iter()
            .chain(sockets)
        {
            let frame = framing.write_error(&Status::from_balancer(410));
            let mut splitter = Splitter::new(framing);
            assert_eq!(splitter.advance(&frame), frame.len());
            assert!(splitter.between_events());
            assert_eq!(framing.view(&frame).unwrap().kind, "ERROR");
        }
    }
}
