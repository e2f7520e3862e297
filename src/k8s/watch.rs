//! Finds, reads and writes the events of a watch, in each encoding that clients ask for.

use serde::Deserialize;
use serde_json::{Value, json};

use super::protobuf::{self, Message, field};
use super::status::Status;
use crate::wire::head::Head;
use crate::wire::websocket::{self, Boundaries};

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

impl Framing {
    /// The framing of a response to a watch, unless it is one we cannot read, such as CBOR.
    pub fn of(request: &Head, response: &Head) -> Option<Self> {
        match (response.status(), response.text("content-type")) {
            (101, _) => Some(Self::WebSocket {
                binary: request.text("accept").starts_with(protobuf::MEDIA_TYPE),
            }),
            (200, media) if media.starts_with("application/json") => Some(Self::Lines),
            (200, media) if media.starts_with(protobuf::MEDIA_TYPE) => Some(Self::Prefixed),
            _ => None,
        }
    }

    /// Reads a whole frame. `None` for what is no event, such as a WebSocket ping.
    pub fn read(self, frame: &[u8]) -> Option<Event> {
        match self.payload(frame)? {
            (payload, false) => read_json(payload),
            (payload, true) => read_protobuf(payload),
        }
    }

    pub fn to_json(self, frame: &[u8]) -> Option<Value> {
        serde_json::from_slice(self.payload(frame).filter(|(_, binary)| !binary)?.0).ok()
    }

    pub fn write_json(self, event: &Value) -> Vec<u8> {
        let line = format!("{event}\n").into_bytes();
        match self {
            Self::WebSocket { .. } => websocket::frame(websocket::TEXT, &line),
            _ => line,
        }
    }

    pub fn write_error(self, status: &Status) -> Vec<u8> {
        let object = Message::default().bytes(1, status.to_protobuf());
        let event = Message::default().bytes(1, "ERROR").bytes(2, object.0).0;
        match self {
            Self::Prefixed => [&(event.len() as u32).to_be_bytes(), event.as_slice()].concat(),
            Self::WebSocket { binary: true } => websocket::frame(websocket::BINARY, &event),
            _ => self.write_json(&json!({"type": "ERROR", "object": status.to_json()})),
        }
    }

    /// A frame's payload, and whether it is protobuf.
    fn payload(self, frame: &[u8]) -> Option<(&[u8], bool)> {
        match self {
            Self::Lines => Some((frame, false)),
            Self::Prefixed => Some((frame.get(4..)?, true)),
            Self::WebSocket { .. } => {
                let header = websocket::Header::parse(frame).filter(|h| h.last && !h.compressed)?;
                let is_data = matches!(header.opcode, websocket::TEXT | websocket::BINARY);
                is_data.then(|| (&frame[header.size..], header.opcode == websocket::BINARY))
            }
        }
    }
}

/// Finds the ends of events in a stream without keeping them.
pub struct Splitter {
    framing: Framing,
    mid_event: bool,
    prefix_seen: u8,
    left: usize,
    frames: Boundaries,
}

impl Splitter {
    pub fn new(framing: Framing) -> Self {
        Self {
            framing,
            mid_event: false,
            prefix_seen: 0,
            left: 0,
            frames: Boundaries::default(),
        }
    }

    pub fn between_events(&self) -> bool {
        !self.mid_event
    }

    /// Reads `input`, which is not empty, up to the end of the current event; returns how much that was.
    pub fn advance(&mut self, input: &[u8]) -> usize {
        let (used, ended) = match self.framing {
            Framing::Lines => {
                memchr::memchr(b'\n', input).map_or((input.len(), false), |at| (at + 1, true))
            }
            Framing::WebSocket { .. } => (self.frames.advance(input), self.frames.between_frames()),
            Framing::Prefixed => {
                let prefix = input.len().min(usize::from(4 - self.prefix_seen));
                self.left = input[..prefix]
                    .iter()
                    .fold(self.left, |sum, byte| sum << 8 | usize::from(*byte));
                self.prefix_seen += prefix as u8;
                let body = self.left.min(input.len() - prefix);
                self.left -= body;
                let ended = self.prefix_seen == 4 && self.left == 0;
                self.prefix_seen = if ended { 0 } else { self.prefix_seen };
                (prefix + body, ended)
            }
        };
        self.mid_event = !ended;
        used
    }
}

fn read_json(payload: &[u8]) -> Option<Event> {
    #[derive(Deserialize)]
    struct Envelope {
        r#type: String,
        object: Object,
    }
    #[derive(Deserialize)]
    struct Object {
        kind: Option<String>,
        metadata: Option<Metadata>,
        rows: Option<Value>,
    }
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Metadata {
        name: String,
        namespace: String,
    }
    let Envelope {
        r#type: kind,
        object,
    } = serde_json::from_slice(payload).ok()?;
    let in_table = object
        .rows
        .filter(|_| object.kind.as_deref() == Some("Table"));
    let in_table =
        in_table.and_then(|rows| Metadata::deserialize(rows.pointer("/0/object/metadata")?).ok());
    let Metadata { name, namespace } = in_table.or(object.metadata).unwrap_or_default();
    Some(Event {
        kind,
        namespace,
        name,
    })
}

fn read_protobuf(payload: &[u8]) -> Option<Event> {
    let text =
        |bytes: Option<&[u8]>| String::from_utf8_lossy(bytes.unwrap_or_default()).into_owned();
    let envelope = field(field(payload, 2)?, 1)?.strip_prefix(protobuf::MAGIC)?;
    let metadata = field(field(envelope, 2)?, 1).unwrap_or_default();
    Some(Event {
        kind: text(field(payload, 1)),
        namespace: text(field(metadata, 3)),
        name: text(field(metadata, 1)),
    })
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
        assert_eq!(Framing::Lines.read(line), Some(expected));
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
            assert_eq!(
                (splitter.advance(&frame), splitter.between_events()),
                (frame.len(), true)
            );
            assert_eq!(framing.read(&frame).unwrap().kind, "ERROR");
        }
    }
}
