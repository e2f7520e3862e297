//! HTTP/2 frames (RFC 9113, sections 4 and 6).

use bytes::{BufMut, BytesMut};

use crate::wire::head::{Head, MAX_HEAD};
use super::hpack;

pub const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
/// The largest frame that every peer accepts.
pub const DEFAULT_FRAME: usize = 16_384;
/// The largest frame we accept, as the apiserver does.
pub const LARGEST_FRAME: usize = 256 << 10;
pub const DEFAULT_WINDOW: i64 = 65_535;
pub const MAX_STREAM_ID: u32 = (1 << 31) - 1;

pub const NO_ERROR: u32 = 0;
pub const PROTOCOL_ERROR: u32 = 1;
pub const REFUSED_STREAM: u32 = 7;
pub const CANCEL: u32 = 8;

pub const ENABLE_PUSH: u16 = 2;
pub const MAX_STREAMS: u16 = 3;
pub const INITIAL_WINDOW: u16 = 4;
pub const MAX_FRAME: u16 = 5;
pub const MAX_HEADER_LIST: u16 = 6;

const DATA: u8 = 0;
const HEADERS: u8 = 1;
const RST_STREAM: u8 = 3;
const SETTINGS: u8 = 4;
const PUSH_PROMISE: u8 = 5;
const PING: u8 = 6;
const GOAWAY: u8 = 7;
const WINDOW_UPDATE: u8 = 8;
const CONTINUATION: u8 = 9;

const END_STREAM: u8 = 1;
const ACK: u8 = 1;
const END_HEADERS: u8 = 4;
const PADDED: u8 = 8;
const PRIORITY: u8 = 0x20;

#[derive(Debug, PartialEq)]
pub enum Frame<'a> {
    /// `cost` counts padding too, as flow control does.
    Data {
        stream: u32,
        data: &'a [u8],
        cost: usize,
        end: bool,
    },
    Headers {
        stream: u32,
        head: Head,
        end: bool,
    },
    Reset {
        stream: u32,
        code: u32,
    },
    Settings(Vec<(u16, u32)>),
    SettingsAck,
    Ping {
        payload: [u8; 8],
        ack: bool,
    },
    GoAway {
        last: u32,
        code: u32,
        debug: &'a [u8],
    },
    WindowUpdate {
        stream: u32,
        increment: u32,
    },
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Protocol(&'static str),
    #[error("more data than its HTTP/2 window allows")]
    FlowControl,
    #[error("an HTTP/2 frame of the wrong size")]
    FrameSize,
    #[error(transparent)]
    Compression(#[from] hpack::Error),
}

impl Error {
    /// The code for the GOAWAY that answers this error.
    pub fn code(&self) -> u32 {
        match self {
            Self::Protocol(_) => PROTOCOL_ERROR,
            Self::FlowControl => 3,
            Self::FrameSize => 6,
            Self::Compression(_) => 9,
        }
    }
}

/// Reads one peer's frames, joining and decompressing header blocks.
#[derive(Default)]
pub struct Reader {
    headers: hpack::Decoder,
    /// A header block awaiting CONTINUATION: its stream, END_STREAM and bytes so far.
    open_block: Option<(u32, bool, Vec<u8>)>,
}

impl Reader {
    /// Takes the next frame of interest off the front of `input`, if it is whole.
    pub fn next<'a>(&mut self, input: &mut &'a [u8]) -> Result<Option<Frame<'a>>, Error> {
        while let [a, b, c, kind, flags, s0, s1, s2, s3, ref rest @ ..] = **input {
            let length = u32::from_be_bytes([0, a, b, c]) as usize;
            if length > LARGEST_FRAME {
                return Err(Error::FrameSize);
            }
            let Some((payload, rest)) = rest.split_at_checked(length) else {
                break;
            };
            *input = rest;
            let stream = u32::from_be_bytes([s0, s1, s2, s3]) & MAX_STREAM_ID;
            if let Some(frame) = self.read(kind, flags, stream, payload)? {
                return Ok(Some(frame));
            }
        }
        Ok(None)
    }

    fn read<'a>(
        &mut self,
        kind: u8,
        flags: u8,
        stream: u32,
        payload: &'a [u8],
    ) -> Result<Option<Frame<'a>>, Error> {
        if self.open_block.as_ref().map(|block| block.0) != (kind == CONTINUATION).then_some(stream)
        {
            return Err(Error::Protocol("an HTTP/2 header block out of sequence"));
        }
        let word = |bytes: &[u8]| {
            bytes
                .try_into()
                .map(u32::from_be_bytes)
                .map_err(|_| Error::FrameSize)
        };
        let end = flags & END_STREAM != 0;
        Ok(Some(match (kind, stream) {
            (DATA | HEADERS | RST_STREAM, 0)
            | (SETTINGS | PING | GOAWAY, 1..)
            | (PUSH_PROMISE, _) => {
                return Err(Error::Protocol(
                    "an HTTP/2 frame on a stream where it is not allowed",
                ));
            }
            (DATA, _) => Frame::Data {
                stream,
                data: unpad(flags, payload)?,
                cost: payload.len(),
                end,
            },
            (HEADERS, _) => {
                let priority = if flags & PRIORITY != 0 { 5 } else { 0 };
                let block = unpad(flags, payload)?
                    .get(priority..)
                    .ok_or(Error::FrameSize)?;
                if flags & END_HEADERS == 0 {
                    self.open_block = Some((stream, end, block.into()));
                    return Ok(None);
                }
                Frame::Headers {
                    stream,
                    head: self.headers.decode(block)?,
                    end,
                }
            }
            (CONTINUATION, _) => {
                let (_, end, mut block) = self.open_block.take().unwrap_or_default();
                block.extend_from_slice(payload);
                if block.len() > 2 * MAX_HEAD {
                    return Err(hpack::Error::TooLarge.into());
                } else if flags & END_HEADERS == 0 {
                    self.open_block = Some((stream, end, block));
                    return Ok(None);
                }
                Frame::Headers {
                    stream,
                    head: self.headers.decode(&block)?,
                    end,
                }
            }
            (RST_STREAM, _) => Frame::Reset {
                stream,
                code: word(payload)?,
            },
            (SETTINGS, _) if flags & ACK != 0 => Frame::SettingsAck,
            (SETTINGS, _) => {
                let (entries, []) = payload.as_chunks() else {
                    return Err(Error::FrameSize);
                };
                let entry = |&[a, b, value @ ..]: &[u8; 6]| {
                    (u16::from_be_bytes([a, b]), u32::from_be_bytes(value))
                };
                Frame::Settings(entries.iter().map(entry).collect())
            }
            (PING, _) => Frame::Ping {
                payload: payload.try_into().map_err(|_| Error::FrameSize)?,
                ack: end,
            },
            (GOAWAY, _) => {
                let (fixed, debug) = payload.split_at_checked(8).ok_or(Error::FrameSize)?;
                Frame::GoAway {
                    last: word(&fixed[..4])? & MAX_STREAM_ID,
                    code: word(&fixed[4..])?,
                    debug,
                }
            }
            (WINDOW_UPDATE, _) => Frame::WindowUpdate {
                stream,
                increment: word(payload)? & MAX_STREAM_ID,
            },
            // PRIORITY is deprecated, and extensions concern one hop.
            _ => return Ok(None),
        }))
    }
}

fn unpad(flags: u8, payload: &[u8]) -> Result<&[u8], Error> {
    if flags & PADDED == 0 {
        return Ok(payload);
    }
    let unpadded = |(padding, rest): (&u8, _)| {
        <[u8]>::get(rest, ..<[u8]>::len(rest).checked_sub((*padding).into())?)
    };
    payload
        .split_first()
        .and_then(unpadded)
        .ok_or(Error::Protocol("HTTP/2 padding longer than its frame"))
}

fn put(out: &mut BytesMut, kind: u8, flags: u8, stream: u32, payload: &[u8]) {
    out.reserve(9 + payload.len());
    out.put_slice(&header(payload.len(), kind, flags, stream));
    out.put_slice(payload);
}

fn header(length: usize, kind: u8, flags: u8, stream: u32) -> [u8; 9] {
    let ([_, a, b, c], [d, e, f, g]) = ((length as u32).to_be_bytes(), stream.to_be_bytes());
    [a, b, c, kind, flags, d, e, f, g]
}

pub fn write_data(out: &mut BytesMut, stream: u32, data: &[u8], end: bool) {
    put(out, DATA, end.into(), stream, data);
}

pub fn write_headers(
    out: &mut BytesMut,
    encoder: &mut hpack::Encoder,
    stream: u32,
    head: &Head,
    end: bool,
) {
    // The block is encoded in place, since it nearly always fits one frame.
    let start = out.len();
    out.put_slice(&[0; 9]);
    encoder.encode(head, out);
    let length = out.len() - start - 9;
    if length <= DEFAULT_FRAME {
        return out[start..start + 9].copy_from_slice(&header(
            length,
            HEADERS,
            END_HEADERS | u8::from(end),
            stream,
        ));
    }
    let block = out[start + 9..].to_vec();
    out.truncate(start);
    for (index, part) in block.chunks(DEFAULT_FRAME).enumerate() {
        let (kind, flags) = if index == 0 {
            (HEADERS, end.into())
        } else {
            (CONTINUATION, 0)
        };
        let last = if (index + 1) * DEFAULT_FRAME >= length {
            END_HEADERS
        } else {
            0
        };
        put(out, kind, flags | last, stream, part);
    }
}

pub fn write_reset(out: &mut BytesMut, stream: u32, code: u32) {
    put(out, RST_STREAM, 0, stream, &code.to_be_bytes());
}

pub fn write_settings(out: &mut BytesMut, settings: &[(u16, u32)]) {
    let entry = |(id, value): &(u16, u32)| id.to_be_bytes().into_iter().chain(value.to_be_bytes());
    put(
        out,
        SETTINGS,
        0,
        0,
        &settings.iter().flat_map(entry).collect::<Vec<_>>(),
    );
}

pub fn write_settings_ack(out: &mut BytesMut) {
    put(out, SETTINGS, ACK, 0, &[]);
}

pub fn write_ping(out: &mut BytesMut, payload: [u8; 8], ack: bool) {
    put(out, PING, ack.into(), 0, &payload);
}

pub fn write_go_away(out: &mut BytesMut, last: u32, code: u32, debug: &[u8]) {
    let debug = &debug[..debug.len().min(DEFAULT_FRAME - 8)];
    put(
        out,
        GOAWAY,
        0,
        0,
        &[&last.to_be_bytes(), &code.to_be_bytes(), debug].concat(),
    );
}

pub fn write_window_update(out: &mut BytesMut, stream: u32, increment: u32) {
    put(out, WINDOW_UPDATE, 0, stream, &increment.to_be_bytes());
}
