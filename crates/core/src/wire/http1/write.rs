//! Writes heads, bodies and trailers.

use std::io::Write;

use bytes::{BufMut, BytesMut};

use crate::wire::head::Head;

pub fn write_request(head: &Head, out: &mut BytesMut) {
    let method = head.get(":method").unwrap_or_default();
    let path = head.get(":path").unwrap_or_default();
    let version = head.get(":version").unwrap_or_default();
    out.reserve(head.size());
    put_all(out, &[method, b" ", path, b" ", version, b"\r\n"]);
    write_fields(head, out);
}

/// A head that a fault made up has no version or reason, and gets the usual ones.
pub fn write_response(head: &Head, out: &mut BytesMut) {
    let version = head.get(":version").unwrap_or(b"HTTP/1.1");
    let status = head.get(":status").unwrap_or_default();
    let reason = match head.get(":reason") {
        Some(reason) => reason,
        None => usual_reason(head.status()).unwrap_or_default().as_bytes(),
    };
    out.reserve(head.size());
    put_all(out, &[version, b" ", status, b" ", reason, b"\r\n"]);
    write_fields(head, out);
}

pub fn write_body(data: &[u8], chunked: bool, out: &mut BytesMut) {
    if !chunked {
        out.extend_from_slice(data);
        return;
    }
    // An empty chunk would end the body.
    if data.is_empty() {
        return;
    }
    write_chunk_size(data.len(), out);
    put_all(out, &[data, b"\r\n"]);
}

pub fn write_chunk_size(size: usize, out: &mut BytesMut) {
    // Writing to memory cannot fail.
    _ = write!(out.writer(), "{size:x}\r\n");
}

pub fn write_last_chunk(trailers: Option<&Head>, out: &mut BytesMut) {
    out.extend_from_slice(b"0\r\n");
    write_fields(trailers.unwrap_or(&Head::default()), out);
}

/// Writes all but the pseudo-fields, and then the empty line.
fn write_fields(head: &Head, out: &mut BytesMut) {
    for (name, value) in head.fields() {
        if !name.starts_with(b":") {
            put_all(out, &[name, b": ", value, b"\r\n"]);
        }
    }
    out.extend_from_slice(b"\r\n");
}

fn put_all(out: &mut BytesMut, parts: &[&[u8]]) {
    for part in parts {
        out.extend_from_slice(part);
    }
}

fn usual_reason(status: u16) -> Option<&'static str> {
    hyper::StatusCode::from_u16(status).ok()?.canonical_reason()
}
