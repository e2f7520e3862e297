//! Appends frames to a buffer.

use bytes::{BufMut, BytesMut};

use super::error_code::ErrorCode;
use super::frame_header::{FrameHeader, flag, kind};
use super::hpack;
use super::settings::{DEFAULT_FRAME_SIZE, Http2Settings};
use super::stream_id::StreamId;
use crate::wire::head::Head;

/// A GOAWAY's debug data follows a stream id and a code, and all must fit one frame.
const MAX_DEBUG_DATA: usize = DEFAULT_FRAME_SIZE - 8;

/// Writes one frame, so `data` must be within the peer's limit.
pub fn data(out: &mut BytesMut, stream: StreamId, data: &[u8], end: bool) {
    frame(out, kind::DATA, end_flag(end), stream, data);
}

pub fn headers(
    out: &mut BytesMut,
    encoder: &mut hpack::Encoder,
    stream: StreamId,
    head: &Head,
    end: bool,
) {
    // The block nearly always fits one frame, so it is encoded in place, after room for a header.
    let frame_start = out.len();
    out.put_bytes(0, FrameHeader::SIZE);
    let block_start = out.len();
    encoder.encode(head, out);

    let length = out.len() - block_start;
    if length > DEFAULT_FRAME_SIZE {
        let block = out[block_start..].to_vec();
        out.truncate(frame_start);
        split_block(out, stream, &block, end);
        return;
    }
    let header = FrameHeader {
        length,
        kind: kind::HEADERS,
        flags: flag::END_HEADERS | end_flag(end),
        stream,
    };
    out[frame_start..block_start].copy_from_slice(&header.to_bytes());
}

pub fn reset(out: &mut BytesMut, stream: StreamId, code: ErrorCode) {
    frame(
        out,
        kind::RST_STREAM,
        flag::NONE,
        stream,
        &code.0.to_be_bytes(),
    );
}

pub fn settings(out: &mut BytesMut, settings: Http2Settings) {
    frame(
        out,
        kind::SETTINGS,
        flag::NONE,
        StreamId::ZERO,
        &settings.to_payload(),
    );
}

pub fn settings_ack(out: &mut BytesMut) {
    frame(out, kind::SETTINGS, flag::ACK, StreamId::ZERO, &[]);
}

pub fn ping(out: &mut BytesMut, payload: [u8; 8]) {
    frame(out, kind::PING, flag::NONE, StreamId::ZERO, &payload);
}

pub fn ping_ack(out: &mut BytesMut, payload: [u8; 8]) {
    frame(out, kind::PING, flag::ACK, StreamId::ZERO, &payload);
}

pub fn go_away(out: &mut BytesMut, last: StreamId, code: ErrorCode, debug: &[u8]) {
    let debug = &debug[..debug.len().min(MAX_DEBUG_DATA)];
    let payload = [&last.to_be_bytes(), &code.0.to_be_bytes(), debug].concat();
    frame(out, kind::GOAWAY, flag::NONE, StreamId::ZERO, &payload);
}

pub fn window_update(out: &mut BytesMut, stream: StreamId, increment: u32) {
    frame(
        out,
        kind::WINDOW_UPDATE,
        flag::NONE,
        stream,
        &increment.to_be_bytes(),
    );
}

/// Writes a block that is too large for one frame as a HEADERS and one or more CONTINUATIONs.
fn split_block(out: &mut BytesMut, stream: StreamId, block: &[u8], end: bool) {
    let (first, mut rest) = block.split_at(DEFAULT_FRAME_SIZE);
    frame(out, kind::HEADERS, end_flag(end), stream, first);
    while rest.len() > DEFAULT_FRAME_SIZE {
        frame(
            out,
            kind::CONTINUATION,
            flag::NONE,
            stream,
            &rest[..DEFAULT_FRAME_SIZE],
        );
        rest = &rest[DEFAULT_FRAME_SIZE..];
    }
    frame(out, kind::CONTINUATION, flag::END_HEADERS, stream, rest);
}

fn frame(out: &mut BytesMut, kind: u8, flags: u8, stream: StreamId, payload: &[u8]) {
    let header = FrameHeader {
        length: payload.len(),
        kind,
        flags,
        stream,
    };
    out.reserve(FrameHeader::SIZE + payload.len());
    out.put_slice(&header.to_bytes());
    out.put_slice(payload);
}

fn end_flag(end: bool) -> u8 {
    if end { flag::END_STREAM } else { flag::NONE }
}
