//! What each parser makes of bytes that arrive in pieces.

use std::fmt::Debug;

use crate::k8s::request::Request;
use crate::wire::head::Head;
use crate::wire::hello::{Hello, RecordScanner};
use crate::wire::http1::{self, Body, Piece};
use crate::wire::{connect, http2};

pub fn client_hello(pieces: &[&[u8]]) -> impl PartialEq + Debug + use<> {
    let mut scanner = RecordScanner::default();
    let is_established = pieces.iter().any(|piece| scanner.finds_encrypted(piece));
    (first_answer(pieces, Hello::parse), is_established)
}

pub fn connect_head(pieces: &[&[u8]]) -> impl PartialEq + Debug + use<> {
    first_answer(pieces, connect::parse)
}

pub fn http1_request(pieces: &[&[u8]]) -> impl PartialEq + Debug + use<> {
    let mut message = PartialRequest::default();
    let mut error = None;
    feed(pieces, |input, closed| {
        if error.is_none() {
            error = message.read(input, closed).err();
        }
    });
    (message.head, message.data, message.end, error)
}

/// Describes each frame, up to and including the first error.
pub fn http2_frames(pieces: &[&[u8]]) -> Vec<String> {
    let mut reader = http2::FrameReader::default();
    let mut seen = Vec::new();
    let mut failed = false;
    feed(pieces, |input, _| {
        while !failed && let Some(next) = reader.next(input).transpose() {
            seen.push(format!("{next:?}"));
            failed = next.is_err();
        }
    });
    seen
}

/// As much of an HTTP/1.1 request as has been read.
#[derive(Default)]
struct PartialRequest {
    head: Option<Head>,
    /// Present between the head and the end.
    body: Option<Body>,
    data: Vec<u8>,
    /// Present once it has ended, and then holds the trailers if there were any.
    end: Option<Option<Head>>,
}

impl PartialRequest {
    fn read(&mut self, input: &mut &[u8], closed: bool) -> Result<(), http1::Error> {
        if self.head.is_none()
            && let Some((mut head, used)) = http1::parse_request(input)?
        {
            *input = &input[used..];
            self.body = Some(Body::declared(&head)?.unwrap_or(Body::EMPTY));
            http1::use_origin_form(&mut head);
            // Classifying the request shows that no target makes that panic.
            self.head = Some(Request::new(head, false).head);
        }
        while let Some(body) = &mut self.body
            && let Some(piece) = body.next(input, closed)?
        {
            match piece {
                Piece::Data(data) => self.data.extend_from_slice(data),
                Piece::End(trailers) => {
                    self.end = Some(trailers);
                    self.body = None;
                }
            }
        }
        Ok(())
    }
}

/// Tries `parse` on all that has arrived, after each piece, until it stops asking for more.
fn first_answer<T, E>(
    pieces: &[&[u8]],
    parse: impl Fn(&[u8]) -> Result<Option<T>, E>,
) -> Result<Option<T>, E> {
    let mut arrived = Vec::new();
    for piece in pieces {
        arrived.extend_from_slice(piece);
        if let Some(answer) = parse(&arrived)? {
            return Ok(Some(answer));
        }
    }
    Ok(None)
}

/// After each piece, gives `take` what has arrived and not been taken, and whether that is all.
fn feed(pieces: &[&[u8]], mut take: impl FnMut(&mut &[u8], bool)) {
    let mut inbox = Vec::new();
    for (index, piece) in pieces.iter().enumerate() {
        inbox.extend_from_slice(piece);
        let mut input = &inbox[..];
        take(&mut input, index + 1 == pieces.len());
        inbox = input.into();
    }
}
