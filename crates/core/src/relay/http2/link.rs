//! What is agreed with one HTTP/2 peer, and sending to it.

use tracing::trace;

use crate::relay::{Buffers, ConnContext};
use crate::wire::head::Head;
use crate::wire::http2::{
    DEFAULT_FRAME_SIZE, DEFAULT_WINDOW, Error, ErrorCode, Frame, FrameReader, Http2Settings,
    MAX_FRAME_SIZE, MAX_WINDOW, PREFACE, StreamId, hpack, write,
};

/// The connection's window is given back as soon as data arrives, so that a stalled stream never
/// starves the rest. It is the streams' own windows that bound memory.
const CONNECTION_WINDOW: u32 = 1 << 30;
/// The apiserver's own window for a request's body.
const UPLOAD_WINDOW: u32 = 256 << 10;
/// This is enough for 20 MB/s over a round trip of 50 ms.
const DOWNLOAD_WINDOW: u32 = 1 << 20;

/// Both peers and the current time, borrowed for one call to `advance`.
pub struct Links<'a> {
    pub client: Link<'a>,
    pub upstream: Link<'a>,
    pub cx: &'a ConnContext<'a>,
}

/// One peer's state together with its buffers.
pub struct Link<'a> {
    pub hop: &'a mut Hop,
    pub buffers: &'a mut Buffers,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    Client,
    Upstream,
}

/// The state of the connection to one peer.
pub struct Hop {
    pub side: Side,
    /// The highest stream that the client has opened to us, or that we have opened to the upstream.
    pub last_stream: StreamId,
    /// Whether the peer has sent a GOAWAY that allows no new stream.
    pub refuses_streams: bool,
    /// How much we may still send on the connection.
    pub send_window: i64,
    /// The window that the peer gives each new stream.
    pub initial_stream_window: i64,
    pub max_frame_size: usize,
    opening: Opening,
    unacknowledged_settings: u32,
    /// How much of the connection's window the peer has used and not been given back.
    unreturned: u32,
    reader: FrameReader,
    encoder: hpack::Encoder,
}

/// How far the peer is through the start of its connection (RFC 9113, section 3.4).
#[derive(Clone, Copy, PartialEq)]
enum Opening {
    AwaitingPreface,
    AwaitingSettings,
    Done,
}

impl<'a> Links<'a> {
    /// Tells the log and the journal how a peer broke the protocol.
    pub fn note_error(&self, side: Side, cause: &Error) {
        self.cx.note(&format!("the {} sent {cause}", side.name()));
    }

    pub fn to(&mut self, side: Side) -> &mut Link<'a> {
        match side {
            Side::Client => &mut self.client,
            Side::Upstream => &mut self.upstream,
        }
    }
}

impl Side {
    pub fn other(self) -> Self {
        match self {
            Self::Client => Self::Upstream,
            Self::Upstream => Self::Client,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Client => "client",
            Self::Upstream => "upstream",
        }
    }

    /// How much of one stream this side may send before the other side has taken any.
    pub fn stream_window(self) -> u32 {
        match self {
            Self::Client => UPLOAD_WINDOW,
            Self::Upstream => DOWNLOAD_WINDOW,
        }
    }
}

impl Hop {
    pub fn new(side: Side) -> Self {
        let opening = match side {
            Side::Client => Opening::AwaitingPreface,
            Side::Upstream => Opening::AwaitingSettings,
        };
        Self {
            side,
            last_stream: StreamId::ZERO,
            refuses_streams: false,
            send_window: DEFAULT_WINDOW.into(),
            initial_stream_window: DEFAULT_WINDOW.into(),
            max_frame_size: DEFAULT_FRAME_SIZE,
            opening,
            unacknowledged_settings: 0,
            unreturned: 0,
            reader: FrameReader::default(),
            encoder: hpack::Encoder::default(),
        }
    }

    /// Takes the peer's next frame off the front of `input`, if it is whole.
    pub fn next_frame<'a>(&mut self, input: &mut &'a [u8]) -> Result<Option<Frame<'a>>, Error> {
        if self.opening == Opening::AwaitingPreface {
            match input.strip_prefix(PREFACE) {
                Some(rest) => *input = rest,
                None if PREFACE.starts_with(input) => return Ok(None),
                None => return Err(Error::Protocol("no HTTP/2 preface")),
            }
            self.opening = Opening::AwaitingSettings;
        }
        let Some(frame) = self.reader.next(input)? else {
            return Ok(None);
        };
        trace!(from = self.side.name(), "{frame}");
        if self.opening == Opening::AwaitingSettings {
            if !matches!(frame, Frame::Settings(_)) {
                return Err(Error::Protocol("an HTTP/2 frame before its SETTINGS"));
            }
            self.opening = Opening::Done;
        }
        Ok(Some(frame))
    }

    pub fn receive_settings_ack(&mut self) -> Result<(), Error> {
        if self.has_acknowledged_settings() {
            return Err(Error::Protocol(
                "an acknowledgement of HTTP/2 SETTINGS that were not sent",
            ));
        }
        self.unacknowledged_settings -= 1;
        Ok(())
    }

    pub fn has_acknowledged_settings(&self) -> bool {
        self.unacknowledged_settings == 0
    }

    pub fn receive_window_update(&mut self, increment: u32) -> Result<(), Error> {
        self.send_window += i64::from(increment);
        check_window(self.send_window)
    }
}

impl<'a> Link<'a> {
    pub fn new(hop: &'a mut Hop, buffers: &'a mut Buffers) -> Self {
        Self { hop, buffers }
    }

    /// Begins our half of the connection, adding our window and frame size to `settings`.
    pub fn greet(&mut self, settings: Http2Settings) {
        if self.hop.side == Side::Upstream {
            self.buffers.outbox.extend_from_slice(PREFACE);
        }
        self.send_settings(Http2Settings {
            initial_window_size: Some(self.hop.side.stream_window()),
            max_frame_size: Some(MAX_FRAME_SIZE as u32),
            ..settings
        });
        self.send_window_update(StreamId::ZERO, CONNECTION_WINDOW - DEFAULT_WINDOW);
    }

    /// Applies and acknowledges the peer's settings.
    pub fn receive_settings(&mut self, settings: &Http2Settings) -> Result<(), Error> {
        if settings.has_duplicates && self.hop.side == Side::Client {
            return Err(Error::Protocol("an HTTP/2 setting twice in one frame"));
        }
        if let Some(window) = settings.initial_window_size {
            self.hop.initial_stream_window = window.into();
        }
        if let Some(size) = settings.max_frame_size {
            self.hop.max_frame_size = size as usize;
        }
        trace!(to = self.name(), "SETTINGS ack");
        write::settings_ack(&mut self.buffers.outbox);
        Ok(())
    }

    /// Counts a DATA frame against the connection's window, and gives that back in large steps.
    pub fn receive_data(&mut self, cost: usize) {
        self.hop.unreturned += cost as u32;
        if self.hop.unreturned >= CONNECTION_WINDOW / 4 {
            self.send_window_update(StreamId::ZERO, self.hop.unreturned);
            self.hop.unreturned = 0;
        }
    }

    /// Returns the id for a new stream to the upstream, or `None` if it can take no more.
    pub fn open_stream(&mut self) -> Option<StreamId> {
        if self.hop.refuses_streams || self.buffers.closed.is_some() {
            return None;
        }
        self.hop.last_stream = self.hop.last_stream.next()?;
        Some(self.hop.last_stream)
    }

    pub fn send_headers(&mut self, stream: StreamId, head: &Head, end: bool) {
        trace!(
            to = self.name(),
            "HEADERS names={head:?} end={end} stream={stream}"
        );
        write::headers(
            &mut self.buffers.outbox,
            &mut self.hop.encoder,
            stream,
            head,
            end,
        );
    }

    /// Sends `data`, which must fit the windows, in as many frames as it takes.
    pub fn send_data(&mut self, stream: StreamId, mut data: &[u8], end: bool) {
        trace!(
            to = self.name(),
            "DATA length={} end={end} stream={stream}",
            data.len()
        );
        self.hop.send_window -= data.len() as i64;
        while data.len() > self.hop.max_frame_size {
            let (frame, rest) = data.split_at(self.hop.max_frame_size);
            write::data(&mut self.buffers.outbox, stream, frame, false);
            data = rest;
        }
        write::data(&mut self.buffers.outbox, stream, data, end);
    }

    pub fn send_reset(&mut self, stream: StreamId, code: ErrorCode) {
        trace!(to = self.name(), "RST_STREAM code={code:?} stream={stream}");
        write::reset(&mut self.buffers.outbox, stream, code);
    }

    pub fn send_window_update(&mut self, stream: StreamId, increment: u32) {
        trace!(
            to = self.name(),
            "WINDOW_UPDATE increment={increment} stream={stream}"
        );
        write::window_update(&mut self.buffers.outbox, stream, increment);
    }

    pub fn send_settings(&mut self, settings: Http2Settings) {
        trace!(to = self.name(), "SETTINGS {settings:?}");
        self.hop.unacknowledged_settings = self.hop.unacknowledged_settings.saturating_add(1);
        write::settings(&mut self.buffers.outbox, settings);
    }

    pub fn send_ping(&mut self, payload: [u8; 8]) {
        trace!(to = self.name(), "PING");
        write::ping(&mut self.buffers.outbox, payload);
    }

    pub fn send_ping_ack(&mut self, payload: [u8; 8]) {
        trace!(to = self.name(), "PING ack");
        write::ping_ack(&mut self.buffers.outbox, payload);
    }

    pub fn send_go_away(&mut self, last: StreamId, code: ErrorCode, debug: &[u8]) {
        trace!(to = self.name(), "GOAWAY last={last} code={code:?}");
        write::go_away(&mut self.buffers.outbox, last, code, debug);
    }

    pub fn name(&self) -> &'static str {
        self.hop.side.name()
    }
}

/// No window may grow beyond 31 bits (RFC 9113, section 6.9.1).
pub fn check_window(window: i64) -> Result<(), Error> {
    if window > i64::from(MAX_WINDOW) {
        return Err(Error::FlowControl("an HTTP/2 window that overflows"));
    }
    Ok(())
}
