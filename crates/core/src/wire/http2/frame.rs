//! The frames that a relay acts on (RFC 9113, section 6).
//!
//! `Display` is for the log, and shows no body and no header value. `Debug` would show a body, so
//! only tests have it.

use std::fmt;

use super::error::Error;
use super::error_code::ErrorCode;
use super::settings::Http2Settings;
use super::stream_id::StreamId;
use crate::wire::head::Head;

#[cfg_attr(any(test, fuzzing), derive(Debug, PartialEq))]
pub enum Frame<'a> {
    Stream(StreamId, StreamFrame<'a>),
    Settings(Http2Settings),
    SettingsAck,
    Ping([u8; 8]),
    PingAck([u8; 8]),
    GoAway {
        last: StreamId,
        code: ErrorCode,
        debug: &'a [u8],
    },
    /// Adds this much to the window of the whole connection.
    WindowUpdate(u32),
}

/// A frame that concerns one stream. `end` is the END_STREAM flag.
#[cfg_attr(any(test, fuzzing), derive(Debug, PartialEq))]
pub enum StreamFrame<'a> {
    Data {
        data: &'a [u8],
        /// How much of the flow-control window the frame uses, which includes its padding.
        cost: usize,
        end: bool,
    },
    /// A HEADERS frame and its CONTINUATION frames, joined and decompressed.
    Headers {
        head: Head,
        end: bool,
    },
    Reset(ErrorCode),
    WindowUpdate(u32),
    /// A frame that is fatal to its stream, but not to the connection.
    Malformed(Error),
}

impl fmt::Display for Frame<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Stream(id, frame) => write!(f, "{frame} stream={id}"),
            Self::Settings(settings) => write!(f, "SETTINGS {settings:?}"),
            Self::SettingsAck => f.write_str("SETTINGS ack"),
            Self::Ping(_) => f.write_str("PING"),
            Self::PingAck(_) => f.write_str("PING ack"),
            Self::GoAway { last, code, .. } => write!(f, "GOAWAY last={last} code={code:?}"),
            Self::WindowUpdate(increment) => write!(f, "WINDOW_UPDATE increment={increment}"),
        }
    }
}

impl fmt::Display for StreamFrame<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Data { data, end, .. } => write!(f, "DATA length={} end={end}", data.len()),
            Self::Headers { head, end } => write!(f, "HEADERS names={head:?} end={end}"),
            Self::Malformed(cause) => write!(f, "malformed ({cause})"),
            Self::Reset(code) => write!(f, "RST_STREAM code={code:?}"),
            Self::WindowUpdate(increment) => write!(f, "WINDOW_UPDATE increment={increment}"),
        }
    }
}
