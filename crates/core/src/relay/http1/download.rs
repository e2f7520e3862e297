//! Reads a response from the upstream, and gives it to the exchange piece by piece.

use bytes::Buf;
use tracing::trace;

use super::sink::Http1Sink;
use crate::relay::exchange::{BodyEnd, Exchange};
use crate::relay::{CloseKind, ConnContext};
use crate::wire::head::Head;
use crate::wire::http1::{self, Body, Error, Piece};
use crate::wire::http2::ErrorCode;

/// What is expected of the upstream next.
pub enum Download {
    /// Nothing, because the request has not been forwarded.
    Unasked,
    Head,
    Body(Body),
    /// Nothing, because the response has ended or been cut off.
    Over,
}

/// What came of an attempt to read one piece.
#[derive(Clone, Copy, PartialEq)]
pub enum Read {
    Nothing,
    Piece,
    /// It was the last piece and it went straight to the client, so the exchange is finished.
    Finished,
}

impl Download {
    /// Whether the upstream still owes part of a response.
    pub fn is_under_way(&self) -> bool {
        matches!(self, Self::Head | Self::Body(_))
    }

    pub fn read_piece(
        &mut self,
        exchange: &mut Exchange,
        sink: &mut Http1Sink,
        cx: &ConnContext,
    ) -> Result<Read, Error> {
        // The inbox is moved out, so that the exchange can use the sink while we borrow the bytes.
        let mut inbox = std::mem::take(&mut sink.upstream.inbox);
        let mut input = &inbox[..];
        let read = match *self {
            Self::Head => self.read_head(&mut input, exchange, sink, cx),
            Self::Body(body) => self.read_body(body, &mut input, exchange, sink, cx),
            Self::Unasked | Self::Over => Ok(Read::Nothing),
        };
        inbox.advance(inbox.len() - input.len());
        sink.upstream.inbox = inbox;
        read
    }

    fn read_head(
        &mut self,
        input: &mut &[u8],
        exchange: &mut Exchange,
        sink: &mut Http1Sink,
        cx: &ConnContext,
    ) -> Result<Read, Error> {
        let Some(head) = take_response(input)? else {
            if sink.upstream.closed.is_some() {
                return Ok(self.cut_off(exchange, cx));
            }
            return Ok(Read::Nothing);
        };
        let body = match head.status() {
            101 => Body::UntilClose,
            // An interim response, such as 100 Continue, meets no fault. The real one follows it.
            100..200 => {
                if !sink.written.invitation.is_repeated_by(&head) {
                    http1::write_response(&head, &mut sink.client.outbox);
                }
                return Ok(Read::Piece);
            }
            _ if sink.written.forbids_body(&head) => Body::EMPTY,
            _ => Body::declared(&head)?.unwrap_or(Body::UntilClose),
        };
        exchange.on_response(head);
        if body == Body::EMPTY {
            return Ok(self.complete(None, exchange, cx));
        }
        *self = Self::Body(body);
        Ok(Read::Piece)
    }

    fn read_body(
        &mut self,
        mut body: Body,
        input: &mut &[u8],
        exchange: &mut Exchange,
        sink: &mut Http1Sink,
        cx: &ConnContext,
    ) -> Result<Read, Error> {
        let closed = sink.upstream.closed;
        let piece = body.next(input, closed.is_some())?;
        *self = Self::Body(body);
        let read = match piece {
            Some(Piece::Data(data)) => {
                let is_last = body == Body::EMPTY;
                if is_last {
                    *self = Self::Over;
                }
                let finished = exchange.on_data(data, is_last, sink, cx);
                if finished {
                    Read::Finished
                } else {
                    Read::Piece
                }
            }
            Some(Piece::End(trailers)) => self.complete(trailers, exchange, cx),
            None => match closed {
                None => Read::Nothing,
                Some(CloseKind::Clean | CloseKind::Abrupt) if body == Body::UntilClose => {
                    self.complete(None, exchange, cx)
                }
                Some(_) => self.cut_off(exchange, cx),
            },
        };
        Ok(read)
    }

    fn complete(
        &mut self,
        trailers: Option<Head>,
        exchange: &mut Exchange,
        cx: &ConnContext,
    ) -> Read {
        *self = Self::Over;
        exchange.on_end(BodyEnd::Complete(trailers), cx);
        Read::Piece
    }

    fn cut_off(&mut self, exchange: &mut Exchange, cx: &ConnContext) -> Read {
        trace!("the upstream closed before the end of its response");
        *self = Self::Over;
        // HTTP/1.1 has no error codes. Whatever the code, the client's connection is closed.
        exchange.on_end(BodyEnd::Broken(ErrorCode::NO_ERROR), cx);
        Read::Piece
    }
}

fn take_response(input: &mut &[u8]) -> Result<Option<Head>, Error> {
    if input.is_empty() {
        return Ok(None);
    }
    let Some((head, used)) = http1::parse_response(input)? else {
        return Ok(None);
    };
    trace!(status = head.status(), names = ?head, "response head from the upstream");
    *input = &input[used..];
    Ok(Some(head))
}
