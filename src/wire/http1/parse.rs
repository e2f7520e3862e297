//! Reads the heads of requests and responses, and trailers.

use httparse::{EMPTY_HEADER, Header, Status};

use super::error::Error;
use crate::wire::head::{Head, MAX_HEAD};

/// A head with no more fields than this is parsed on the stack.
const USUAL_FIELD_COUNT: usize = 32;

/// A head and the number of bytes it took, or `None` until all of it has arrived.
pub type Parsed = Result<Option<(Head, usize)>, Error>;

/// Parses one kind of head, given a slot for each of its fields.
type Parser = for<'a> fn(&'a [u8], &mut [Header<'a>]) -> Parsed;

pub fn parse_request(input: &[u8]) -> Parsed {
    parse(input, request_head)
}

pub fn parse_response(input: &[u8]) -> Parsed {
    parse(input, response_head)
}

pub fn parse_trailers(input: &[u8]) -> Parsed {
    parse(input, trailers)
}

fn parse(input: &[u8], parser: Parser) -> Parsed {
    let input = &input[..input.len().min(MAX_HEAD)];
    let mut parsed = parser(input, &mut [EMPTY_HEADER; USUAL_FIELD_COUNT]);
    if matches!(parsed, Err(Error::Head(httparse::Error::TooManyHeaders))) {
        let lines = memchr::memchr_iter(b'\n', input).count();
        parsed = parser(input, &mut vec![EMPTY_HEADER; lines + 1]);
    }
    if matches!(parsed, Ok(None)) && input.len() == MAX_HEAD {
        return Err(Error::HeadTooLarge);
    }
    parsed
}

fn request_head<'a>(input: &'a [u8], slots: &mut [Header<'a>]) -> Parsed {
    let mut request = httparse::Request::new(slots);
    let Status::Complete(used) = request.parse(input)? else {
        return Ok(None);
    };
    let mut head = Head::new();
    head.push(":method", request.method.unwrap_or_default());
    head.push(":path", request.path.unwrap_or_default());
    head.push(":version", version_name(request.version));
    push_fields(&mut head, request.headers);
    Ok(Some((head, used)))
}

fn response_head<'a>(input: &'a [u8], slots: &mut [Header<'a>]) -> Parsed {
    let mut response = httparse::Response::new(slots);
    let Status::Complete(used) = response.parse(input)? else {
        return Ok(None);
    };
    let mut head = Head::new();
    head.push(":status", three_digits(response.code.unwrap_or_default()));
    head.push(":reason", response.reason.unwrap_or_default());
    head.push(":version", version_name(response.version));
    push_fields(&mut head, response.headers);
    Ok(Some((head, used)))
}

fn trailers<'a>(input: &'a [u8], slots: &mut [Header<'a>]) -> Parsed {
    let Status::Complete((used, fields)) = httparse::parse_headers(input, slots)? else {
        return Ok(None);
    };
    let mut head = Head::default();
    push_fields(&mut head, fields);
    Ok(Some((head, used)))
}

fn push_fields(head: &mut Head, fields: &[Header]) {
    for field in fields {
        head.push(field.name, field.value);
    }
}

fn version_name(minor: Option<u8>) -> &'static str {
    match minor {
        Some(0) => "HTTP/1.0",
        _ => "HTTP/1.1",
    }
}

/// Spells a status code without allocating.
fn three_digits(code: u16) -> [u8; 3] {
    let digits = [code / 100, code / 10 % 10, code % 10];
    digits.map(|digit| b'0' + digit as u8)
}

#[cfg(test)]
mod tests {
    use bytes::BytesMut;

    use super::*;
    use crate::wire::http1::write_request;

    #[test]
    fn a_head_is_written_as_it_was_read() {
        let fields: String = (0..200).map(|i| format!("x-MiXed-{i}: {i}\r\n")).collect();
        let text = format!("GET /a?b=c HTTP/1.1\r\nHost: h\r\n{fields}\r\n");
        let (head, used) = parse_request(text.as_bytes()).unwrap().unwrap();
        assert_eq!(used, text.len());

        let mut out = BytesMut::new();
        write_request(&head, &mut out);
        assert_eq!(out, text.as_bytes());
    }
}
