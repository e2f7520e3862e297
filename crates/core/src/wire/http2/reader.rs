//! Turns one peer's bytes into frames.

use super::error::Error;
use super::error_code::ErrorCode;
use super::frame::{Frame, StreamFrame};
use super::frame_header::{FrameHeader, flag, kind};
use super::hpack;
use super::settings::{Http2Settings, MAX_WINDOW};
use super::stream_id::StreamId;

/// The largest frame that we accept, which is the apiserver's own limit.
pub const MAX_FRAME_SIZE: usize = 256 << 10;
/// A priority is the id of the stream depended on, and a weight.
const PRIORITY_SIZE: usize = 5;
const DEPENDS_ON_ITSELF: Error = Error::Protocol("an HTTP/2 stream that depends on itself");

/// Reads one peer's frames, joining and decompressing header blocks.
#[derive(Default)]
pub struct FrameReader {
    decoder: hpack::Decoder,
    unfinished: Option<UnfinishedBlock>,
}

/// A header block that awaits a CONTINUATION frame.
struct UnfinishedBlock {
    start: BlockStart,
    bytes: Vec<u8>,
}

/// What the HEADERS frame at the start of a block said.
#[derive(Clone, Copy)]
struct BlockStart {
    stream: StreamId,
    end: bool,
    depends_on_itself: bool,
}

impl FrameReader {
    /// Takes the next frame of interest off the front of `input`, if it is whole.
    ///
    /// An error is fatal to the connection.
    pub fn next<'a>(&mut self, input: &mut &'a [u8]) -> Result<Option<Frame<'a>>, Error> {
        while let Some((header, rest)) = input.split_first_chunk() {
            let header = FrameHeader::from_bytes(*header);
            if header.length > MAX_FRAME_SIZE {
                return Err(Error::FrameSize);
            }
            let Some((payload, rest)) = rest.split_at_checked(header.length) else {
                break;
            };
            *input = rest;
            if let Some(frame) = self.read(header, payload)? {
                return Ok(Some(frame));
            }
        }
        Ok(None)
    }

    fn read<'a>(
        &mut self,
        header: FrameHeader,
        payload: &'a [u8],
    ) -> Result<Option<Frame<'a>>, Error> {
        if self.unfinished.is_some() || header.kind == kind::CONTINUATION {
            return self.continue_block(header, payload);
        }
        check_stream_id(header)?;
        let frame = match header.kind {
            kind::DATA => read_data(header, payload)?,
            kind::HEADERS => return self.begin_block(header, payload),
            kind::RST_STREAM => {
                let code = ErrorCode(read_u32(payload)?);
                Frame::Stream(header.stream, StreamFrame::Reset(code))
            }
            kind::SETTINGS => read_settings(header, payload)?,
            kind::PING => read_ping(header, payload)?,
            kind::GOAWAY => read_go_away(payload)?,
            kind::WINDOW_UPDATE => read_window_update(header, payload)?,
            kind::PRIORITY => return read_priority(header, payload),
            // An extension concerns only one hop.
            _ => return Ok(None),
        };
        Ok(Some(frame))
    }

    fn begin_block(
        &mut self,
        header: FrameHeader,
        payload: &[u8],
    ) -> Result<Option<Frame<'static>>, Error> {
        let mut block = strip_padding(header, payload)?;
        let mut start = BlockStart {
            stream: header.stream,
            end: header.has(flag::END_STREAM),
            depends_on_itself: false,
        };
        if header.has(flag::PRIORITY) {
            let (priority, rest) = block.split_first_chunk().ok_or(Error::FrameSize)?;
            start.depends_on_itself = dependency(*priority) == header.stream;
            block = rest;
        }
        if header.has(flag::END_HEADERS) {
            return self.finish_block(start, block).map(Some);
        }
        self.unfinished = Some(UnfinishedBlock {
            start,
            bytes: block.into(),
        });
        Ok(None)
    }

    /// Nothing may come between the frames of one header block.
    fn continue_block(
        &mut self,
        header: FrameHeader,
        payload: &[u8],
    ) -> Result<Option<Frame<'static>>, Error> {
        const OUT_OF_SEQUENCE: Error = Error::Protocol("an HTTP/2 header block out of sequence");
        let mut block = self.unfinished.take().ok_or(OUT_OF_SEQUENCE)?;
        if header.kind != kind::CONTINUATION || header.stream != block.start.stream {
            return Err(OUT_OF_SEQUENCE);
        }
        block.bytes.extend_from_slice(payload);
        if block.bytes.len() > hpack::MAX_DECODED_HEAD {
            return Err(hpack::Error::TooLarge.into());
        }
        if header.has(flag::END_HEADERS) {
            return self.finish_block(block.start, &block.bytes).map(Some);
        }
        self.unfinished = Some(block);
        Ok(None)
    }

    /// Even a block that is to be refused is decoded, to keep the table in step with the peer's.
    ///
    /// Most that can be wrong with a head is left for the far end to refuse. Letter case cannot be,
    /// because our encoder lowers it.
    fn finish_block(&mut self, start: BlockStart, block: &[u8]) -> Result<Frame<'static>, Error> {
        let head = self.decoder.decode(block)?;
        let frame = if start.depends_on_itself {
            StreamFrame::Malformed(DEPENDS_ON_ITSELF)
        } else if self.decoder.finds_upper_case(&head) {
            StreamFrame::Malformed(Error::Protocol(
                "an HTTP/2 header name with an upper-case letter",
            ))
        } else {
            StreamFrame::Headers {
                head,
                end: start.end,
            }
        };
        Ok(Frame::Stream(start.stream, frame))
    }
}

fn check_stream_id(header: FrameHeader) -> Result<(), Error> {
    let allowed = match header.kind {
        kind::DATA | kind::HEADERS | kind::PRIORITY | kind::RST_STREAM => {
            header.stream != StreamId::ZERO
        }
        kind::SETTINGS | kind::PING | kind::GOAWAY => header.stream == StreamId::ZERO,
        // A client may never push, and we tell the upstream not to.
        kind::PUSH_PROMISE => false,
        _ => true,
    };
    if !allowed {
        return Err(Error::Protocol(
            "an HTTP/2 frame on a stream where it is not allowed",
        ));
    }
    Ok(())
}

fn read_data(header: FrameHeader, payload: &[u8]) -> Result<Frame<'_>, Error> {
    let data = StreamFrame::Data {
        data: strip_padding(header, payload)?,
        cost: payload.len(),
        end: header.has(flag::END_STREAM),
    };
    Ok(Frame::Stream(header.stream, data))
}

fn read_settings(header: FrameHeader, payload: &[u8]) -> Result<Frame<'_>, Error> {
    if !header.has(flag::ACK) {
        return Ok(Frame::Settings(Http2Settings::parse(payload)?));
    }
    if !payload.is_empty() {
        return Err(Error::FrameSize);
    }
    Ok(Frame::SettingsAck)
}

/// Priorities are deprecated, so one is checked as the apiserver would check it, and then dropped.
fn read_priority(header: FrameHeader, payload: &[u8]) -> Result<Option<Frame<'_>>, Error> {
    let priority = payload.try_into().map_err(|_| Error::FrameSize)?;
    if dependency(priority) == header.stream {
        return Ok(Some(Frame::Stream(
            header.stream,
            StreamFrame::Malformed(DEPENDS_ON_ITSELF),
        )));
    }
    Ok(None)
}

fn dependency(priority: [u8; PRIORITY_SIZE]) -> StreamId {
    let [stream @ .., _weight] = priority;
    StreamId::new(u32::from_be_bytes(stream))
}

fn read_ping(header: FrameHeader, payload: &[u8]) -> Result<Frame<'_>, Error> {
    let payload = payload.try_into().map_err(|_| Error::FrameSize)?;
    if header.has(flag::ACK) {
        Ok(Frame::PingAck(payload))
    } else {
        Ok(Frame::Ping(payload))
    }
}

fn read_go_away(payload: &[u8]) -> Result<Frame<'_>, Error> {
    let (last, rest) = payload.split_first_chunk().ok_or(Error::FrameSize)?;
    let (code, debug) = rest.split_first_chunk().ok_or(Error::FrameSize)?;
    Ok(Frame::GoAway {
        last: StreamId::new(u32::from_be_bytes(*last)),
        code: ErrorCode(u32::from_be_bytes(*code)),
        debug,
    })
}

fn read_window_update(header: FrameHeader, payload: &[u8]) -> Result<Frame<'_>, Error> {
    const GRANTS_NOTHING: Error = Error::Protocol("an HTTP/2 WINDOW_UPDATE of zero");
    // The top bit is reserved, and must be ignored.
    let increment = read_u32(payload)? & MAX_WINDOW;
    match (header.stream, increment) {
        (StreamId::ZERO, 0) => Err(GRANTS_NOTHING),
        (StreamId::ZERO, _) => Ok(Frame::WindowUpdate(increment)),
        (stream, 0) => Ok(Frame::Stream(
            stream,
            StreamFrame::Malformed(GRANTS_NOTHING),
        )),
        (stream, _) => Ok(Frame::Stream(stream, StreamFrame::WindowUpdate(increment))),
    }
}

fn read_u32(payload: &[u8]) -> Result<u32, Error> {
    let bytes = payload.try_into().map_err(|_| Error::FrameSize)?;
    Ok(u32::from_be_bytes(bytes))
}

/// A padded payload begins with the length of the padding at its end.
fn strip_padding(header: FrameHeader, payload: &[u8]) -> Result<&[u8], Error> {
    const TOO_LONG: Error = Error::Protocol("HTTP/2 padding longer than its frame");
    if !header.has(flag::PADDED) {
        return Ok(payload);
    }
    let (&padding, rest) = payload.split_first().ok_or(TOO_LONG)?;
    let length = rest.len().checked_sub(padding.into()).ok_or(TOO_LONG)?;
    Ok(&rest[..length])
}
