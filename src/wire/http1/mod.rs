//! HTTP/1.1 heads and body framing (RFC 9112).

use std::io::Write;

use bytes::{BufMut, BytesMut};
use httparse::{Header, Status};

use super::head::{Head, MAX_HEAD};

/// A chunk up to this size is passed on whole, since some watch clients take a chunk for an event.
const WHOLE_CHUNK: u64 = 256 << 10;
const MAX_CHUNK_LINE: usize = 4096;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("a malformed HTTP/1.1 head ({0})")]
    Head(#[from] httparse::Error),
    #[error("an HTTP/1.1 head over the limit of 1 MiB")]
    HeadTooLarge,
    #[error("a malformed {0}")]
    Framing(&'static str),
}

/// A head and the bytes it took, or `None` until all of it has arrived.
pub type Parsed = Result<Option<(Head, usize)>, Error>;

pub fn parse_request(input: &[u8]) -> Parsed {
    parse(input, |input, slots, head| {
        let mut request = httparse::Request::new(slots);
        let status = request.parse(input)?;
        head.push(":method", request.method.unwrap_or(""));
        head.push(":path", request.path.unwrap_or(""));
        head.push(":version", version(request.version));
        Ok(status
            .is_complete()
            .then(|| add_fields(head, request.headers, status.unwrap())))
    })
}

pub fn parse_response(input: &[u8]) -> Parsed {
    parse(input, |input, slots, head| {
        let mut response = httparse::Response::new(slots);
        let status = response.parse(input)?;
        let code = response.code.unwrap_or(0);
        head.push(
            ":status",
            [code / 100, code / 10 % 10, code % 10].map(|digit| b'0' + digit as u8),
        );
        head.push(":reason", response.reason.unwrap_or(""));
        head.push(":version", version(response.version));
        Ok(status
            .is_complete()
            .then(|| add_fields(head, response.headers, status.unwrap())))
    })
}

fn parse_trailers(input: &[u8]) -> Parsed {
    parse(input, |input, slots, head| {
        match httparse::parse_headers(input, slots)? {
            Status::Complete((used, fields)) => Ok(Some(add_fields(head, fields, used))),
            Status::Partial => Ok(None),
        }
    })
}

type Attempt =
    for<'a> fn(&'a [u8], &mut [Header<'a>], &mut Head) -> Result<Option<usize>, httparse::Error>;

fn parse(input: &[u8], attempt: Attempt) -> Parsed {
    let input = &input[..input.len().min(MAX_HEAD)];
    let mut head = Head::new();
    let mut outcome = attempt(input, &mut [httparse::EMPTY_HEADER; 32], &mut head);
    if outcome == Err(httparse::Error::TooManyHeaders) {
        let lines = memchr::memchr_iter(b'\n', input).count();
        outcome = attempt(
            input,
            &mut vec![httparse::EMPTY_HEADER; lines + 1],
            &mut head,
        );
    }
    match outcome? {
        None if input.len() == MAX_HEAD => Err(Error::HeadTooLarge),
        used => Ok(used.map(|used| (head, used))),
    }
}

fn add_fields(head: &mut Head, fields: &[Header<'_>], used: usize) -> usize {
    fields
        .iter()
        .for_each(|field| head.push(field.name, field.value));
    used
}

fn version(minor: Option<u8>) -> &'static str {
    if minor == Some(0) {
        "HTTP/1.0"
    } else {
        "HTTP/1.1"
    }
}

pub fn write_request(head: &Head, out: &mut BytesMut) {
    let part = |name| head.get(name).unwrap_or_default();
    write_head(
        [part(":method"), part(":path"), part(":version")],
        head,
        out,
    );
}

pub fn write_response(head: &Head, out: &mut BytesMut) {
    let usual_reason = || {
        hyper::StatusCode::from_u16(head.status())
            .ok()?
            .canonical_reason()
            .map(str::as_bytes)
    };
    let version = head.get(":version").unwrap_or(b"HTTP/1.1");
    let reason = head
        .get(":reason")
        .or_else(usual_reason)
        .unwrap_or_default();
    write_head(
        [version, head.get(":status").unwrap_or_default(), reason],
        head,
        out,
    );
}

fn write_head([a, b, c]: [&[u8]; 3], head: &Head, out: &mut BytesMut) {
    out.reserve(head.size());
    [a, b" ", b, b" ", c, b"\r\n"]
        .iter()
        .for_each(|part| out.extend_from_slice(part));
    write_fields(head, out);
}

fn write_fields(head: &Head, out: &mut BytesMut) {
    for (name, value) in head.fields().filter(|field| !field.0.starts_with(b":")) {
        [name, b": ", value, b"\r\n"]
            .iter()
            .for_each(|part| out.extend_from_slice(part));
    }
    out.extend_from_slice(b"\r\n");
}

pub fn write_body(data: &[u8], chunked: bool, out: &mut BytesMut) {
    if !chunked {
        out.extend_from_slice(data);
    } else if !data.is_empty() {
        _ = write!(out.writer(), "{:x}\r\n", data.len());
        out.extend_from_slice(data);
        out.extend_from_slice(b"\r\n");
    }
}

pub fn write_last_chunk(trailers: Option<&Head>, out: &mut BytesMut) {
    out.extend_from_slice(b"0\r\n");
    write_fields(trailers.unwrap_or(&Head::default()), out);
}

/// Where a body's reader stands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Body {
    Sized(u64),
    UntilClose,
    ChunkLine,
    Chunk(u64),
    ChunkEnd,
    Trailers,
}

#[derive(Debug, PartialEq)]
pub enum Piece<'a> {
    Data(&'a [u8]),
    End(Option<Head>),
}

impl Body {
    /// The framing that `head` declares, if it declares one.
    pub fn declared(head: &Head) -> Result<Option<Self>, Error> {
        if head.lists("transfer-encoding", "chunked") {
            return Ok(Some(Self::ChunkLine));
        }
        match (head.get("content-length"), head.content_length()) {
            (Some(_), None) => Err(Error::Framing("Content-Length")),
            (_, length) => Ok(length.map(Self::Sized)),
        }
    }

    pub fn is_chunked(self) -> bool {
        !matches!(self, Self::Sized(_) | Self::UntilClose)
    }

    /// Takes the next piece off the front of `input`, which `closed` says will not grow.
    pub fn next<'a>(
        &mut self,
        input: &mut &'a [u8],
        closed: bool,
    ) -> Result<Option<Piece<'a>>, Error> {
        loop {
            let take = |input: &mut &'a [u8], most: u64| {
                input
                    .split_off(..most.min(input.len() as u64) as usize)
                    .unwrap_or_default()
            };
            match *self {
                Self::Sized(0) => return Ok(Some(Piece::End(None))),
                _ if input.is_empty() => return Ok(None),
                Self::UntilClose => return Ok(Some(Piece::Data(take(input, u64::MAX)))),
                Self::Sized(left) => {
                    let data = take(input, left);
                    *self = Self::Sized(left - data.len() as u64);
                    return Ok(Some(Piece::Data(data)));
                }
                Self::ChunkLine => {
                    let line = &input[..input.len().min(MAX_CHUNK_LINE)];
                    let (used, size) = match httparse::parse_chunk_size(line) {
                        Ok(Status::Complete(parsed)) => parsed,
                        Ok(Status::Partial) if line.len() < MAX_CHUNK_LINE => return Ok(None),
                        _ => return Err(Error::Framing("chunk size")),
                    };
                    if size <= WHOLE_CHUNK && size > (input.len() - used) as u64 && !closed {
                        return Ok(None);
                    }
                    take(input, used as u64);
                    *self = if size == 0 {
                        Self::Trailers
                    } else {
                        Self::Chunk(size)
                    };
                }
                Self::Chunk(left) => {
                    let data = take(input, left);
                    *self = match left - data.len() as u64 {
                        0 => Self::ChunkEnd,
                        left => Self::Chunk(left),
                    };
                    return Ok(Some(Piece::Data(data)));
                }
                Self::ChunkEnd if *input == b"\r" => return Ok(None),
                Self::ChunkEnd => {
                    *input = input
                        .strip_prefix(b"\r\n")
                        .ok_or(Error::Framing("chunk end"))?;
                    *self = Self::ChunkLine;
                }
                Self::Trailers => {
                    let Some((trailers, used)) = parse_trailers(input)? else {
                        return Ok(None);
                    };
                    take(input, used as u64);
                    *self = Self::Sized(0);
                    return Ok(Some(Piece::End((trailers.size() > 0).then_some(trailers))));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_head_is_written_as_it_was_read() {
        let fields: String = (0..200).map(|i| format!("x-MiXed-{i}: {i}\r\n")).collect();
        let text = format!("GET /a?b=c HTTP/1.1\r\nHost: h\r\n{fields}\r\n");
        let (head, used) = parse_request(text.as_bytes()).unwrap().unwrap();
        let mut out = BytesMut::new();
        write_request(&head, &mut out);
        assert_eq!((used, &out[..]), (text.len(), text.as_bytes()));
    }

    #[test]
    fn a_chunk_split_across_reads_comes_out_whole() {
        let mut body = Body::ChunkLine;
        assert_eq!(body.next(&mut &b"5\r\nhel"[..], false), Ok(None));
        assert_eq!(
            body.next(&mut &b"5\r\nhello"[..], false),
            Ok(Some(Piece::Data(b"hello")))
        );
        assert_eq!(
            Body::ChunkLine.next(&mut &b"5\r\nhel"[..], true),
            Ok(Some(Piece::Data(b"hel")))
        );
    }
}
