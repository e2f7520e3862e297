//! Frames for the HTTP/2 tests to send, and one-line descriptions of those that they receive.

use bytes::{Buf, BytesMut};

use super::support::pair;
use crate::relay::simulation::{Pair, SimulatedPeer, SimulatedProtocol};
use crate::wire::head::Head;
use crate::wire::http2::{
    ErrorCode, Frame, FrameReader, Http2Settings, PREFACE, StreamFrame, StreamId, hpack, write,
};

pub const END: bool = true;
pub const MORE: bool = false;
pub const NOTHING: [&str; 0] = [];

/// A pair whose peers have exchanged and acknowledged their SETTINGS.
pub fn http2(rules: &str) -> Pair {
    let mut pair = unacknowledged(rules);
    pair.client_sends(settings_ack());
    pair
}

/// The same, except that the client has not acknowledged ours.
pub fn unacknowledged(rules: &str) -> Pair {
    let mut pair = pair(SimulatedProtocol::Http2, rules);
    pair.upstream_sends([settings(Http2Settings::default()), settings_ack()].concat());
    pair.client_sends([PREFACE, &settings(Http2Settings::default())].concat());
    pair.client.received.clear();
    pair.upstream.received.clear();
    pair
}

impl SimulatedPeer {
    /// Takes the frames that it has received since the last call, and describes each.
    pub fn frames(&mut self) -> Vec<String> {
        if self.received.starts_with(PREFACE) {
            self.received.advance(PREFACE.len());
        }
        let received = self.received.split();
        let mut input = &received[..];
        // The relay's encoder keeps no table, so a new reader can begin at any frame.
        let mut reader = FrameReader::default();
        let mut frames = Vec::new();
        while let Some(frame) = reader.next(&mut input).unwrap() {
            frames.push(describe(&frame));
        }
        frames
    }
}

fn describe(frame: &Frame) -> String {
    let mark = |end: &bool| if *end { " end" } else { "" };
    match frame {
        Frame::Stream(id, StreamFrame::Headers { head, end }) => {
            format!(
                "HEADERS {id} {}{}{}",
                head.text(":path"),
                head.text(":status"),
                mark(end)
            )
        }
        Frame::Stream(id, StreamFrame::Data { data, end, .. }) => {
            format!("DATA {id} {}{}", data.len(), mark(end))
        }
        Frame::Stream(id, StreamFrame::Reset(code)) => format!("RST_STREAM {id} {code:?}"),
        Frame::Stream(id, StreamFrame::WindowUpdate(increment)) => {
            format!("WINDOW_UPDATE {id} {increment}")
        }
        Frame::GoAway { last, code, .. } => format!("GOAWAY {last} {code:?}"),
        Frame::Settings(settings) => {
            format!("SETTINGS streams={:?}", settings.max_concurrent_streams)
        }
        other => other.to_string(),
    }
}

pub fn get(id: u32, path: &str) -> Vec<u8> {
    headers(id, &[(":method", "GET"), (":path", path)], END)
}

pub fn post(id: u32, path: &str) -> Vec<u8> {
    headers(id, &[(":method", "POST"), (":path", path)], MORE)
}

pub fn ok(id: u32, end: bool) -> Vec<u8> {
    headers(id, &[(":status", "200")], end)
}

pub fn headers(id: u32, fields: &[(&str, &str)], end: bool) -> Vec<u8> {
    let mut head = Head::new();
    for (name, value) in fields {
        head.push(name, value);
    }
    let mut encoder = hpack::Encoder::default();
    written(|out| write::headers(out, &mut encoder, StreamId::new(id), &head, end))
}

pub fn data(id: u32, length: usize, end: bool) -> Vec<u8> {
    written(|out| write::data(out, StreamId::new(id), &vec![b'x'; length], end))
}

pub fn reset(id: u32, code: ErrorCode) -> Vec<u8> {
    written(|out| write::reset(out, StreamId::new(id), code))
}

pub fn window_update(id: u32, increment: u32) -> Vec<u8> {
    written(|out| write::window_update(out, StreamId::new(id), increment))
}

pub fn go_away(last: u32) -> Vec<u8> {
    written(|out| write::go_away(out, StreamId::new(last), ErrorCode::NO_ERROR, &[]))
}

pub fn ping() -> Vec<u8> {
    written(|out| write::ping(out, [1; 8]))
}

pub fn settings(settings: Http2Settings) -> Vec<u8> {
    written(|out| write::settings(out, settings))
}

pub fn initial_window(size: u32) -> Vec<u8> {
    settings(Http2Settings {
        initial_window_size: Some(size),
        ..Http2Settings::default()
    })
}

pub fn settings_ack() -> Vec<u8> {
    written(write::settings_ack)
}

/// Any frame with a short payload, including those that our writer would not write.
pub fn raw_frame(kind: u8, flags: u8, id: u32, payload: &[u8]) -> Vec<u8> {
    let length = u8::try_from(payload.len()).unwrap();
    [&[0, 0, length, kind, flags], &id.to_be_bytes()[..], payload].concat()
}

pub fn written(write: impl FnOnce(&mut BytesMut)) -> Vec<u8> {
    let mut out = BytesMut::new();
    write(&mut out);
    out.into()
}
