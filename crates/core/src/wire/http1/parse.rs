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
    parse_with_folds(input, request_head)
}

pub fn parse_response(input: &[u8]) -> Parsed {
    parse_with_folds(input, response_head)
}

pub fn parse_trailers(input: &[u8]) -> Parsed {
    parse(input, trailers)
}

/// Turns a target such as `https://host/api?watch` into `/api?watch` (RFC 9112, section 3.2.2).
///
/// Go's server routes the two alike, and our rules and the upstream's path prefix need the path.
pub fn use_origin_form(request: &mut Head) {
    let target = request.get(":path").unwrap_or_default();
    if target.starts_with(b"/") {
        return;
    }
    let Some(scheme_end) = memchr::memmem::find(target, b"://") else {
        return;
    };
    let after_scheme = &target[scheme_end + b"://".len()..];
    let host_end = memchr::memchr2(b'/', b'?', after_scheme).unwrap_or(after_scheme.len());
    let mut path = after_scheme[host_end..].to_vec();
    if !path.starts_with(b"/") {
        path.insert(0, b'/');
    }
    request.replace(":path", &path);
}

/// A line that begins with a space continues the field before it. That is obsolete and httparse
/// takes it for a bad name, but Go accepts it, so such a head is unfolded and parsed again.
fn parse_with_folds(input: &[u8], parser: Parser) -> Parsed {
    let parsed = parse(input, parser);
    if !matches!(parsed, Err(Error::Head(httparse::Error::HeaderName))) {
        return parsed;
    }
    let (unfolded, used) = unfold(&input[..input.len().min(MAX_HEAD)]);
    match parse(&unfolded, parser)? {
        Some((head, _)) => Ok(Some((head, used))),
        None if used == MAX_HEAD => Err(Error::HeadTooLarge),
        None => Ok(None),
    }
}

/// Joins each continuation line to its field with one space, as Go does. Returns the head, as far as
/// it has arrived, and how much of `input` that is.
fn unfold(input: &[u8]) -> (Vec<u8>, usize) {
    let mut unfolded = Vec::new();
    let mut used = 0;
    let mut lines = 0;
    for mut line in input.split_inclusive(|byte| *byte == b'\n') {
        used += line.len();
        // The first line and the first field have no field before them.
        if lines >= 2 && matches!(line, [b' ' | b'\t', ..]) {
            unfolded.pop_if(|byte| *byte == b'\n');
            unfolded.pop_if(|byte| *byte == b'\r');
            while let Some(b' ' | b'\t') = unfolded.last() {
                unfolded.pop();
            }
            unfolded.push(b' ');
            while let [b' ' | b'\t', rest @ ..] = line {
                line = rest;
            }
            unfolded.extend_from_slice(line);
            continue;
        }
        unfolded.extend_from_slice(line);
        // Empty lines may come before a head, and one ends it.
        if !matches!(line, b"\r\n" | b"\n") {
            lines += 1;
        } else if lines > 0 {
            break;
        }
    }
    (unfolded, used)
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

    #[test]
    fn a_folded_field_is_joined_with_one_space() {
        let text = b"GET / HTTP/1.1\r\nA: 1 \r\n \t2\n\t3\r\nB: 4\r\n\r\n body";
        let (head, used) = parse_request(text).unwrap().unwrap();
        assert_eq!(head.text("a"), "1 2 3");
        assert_eq!(head.text("b"), "4");
        assert_eq!(&text[used..], b" body");
        for length in 0..used {
            assert_eq!(parse_request(&text[..length]), Ok(None), "{length} bytes");
        }
    }

    #[test]
    fn a_fold_with_no_field_before_it_is_malformed() {
        let parsed = parse_request(b"GET / HTTP/1.1\r\n A: 1\r\n\r\n");
        assert_eq!(parsed, Err(Error::Head(httparse::Error::HeaderName)));
    }

    #[test]
    fn only_an_absolute_target_loses_its_host() {
        let cases = [
            ("https://h:6443/api/v1/pods?watch=1", "/api/v1/pods?watch=1"),
            ("HTTP://h", "/"),
            ("http://h?a=/b", "/?a=/b"),
            ("/proxy/http://h/a", "/proxy/http://h/a"),
            ("h:443", "h:443"),
            ("*", "*"),
        ];
        for (target, expected) in cases {
            let mut head = Head::new();
            head.push(":path", target);
            use_origin_form(&mut head);
            assert_eq!(head.text(":path"), expected);
        }
    }
}
