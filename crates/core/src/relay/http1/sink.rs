//! Writes what an exchange sends as HTTP/1.1.

use tracing::trace;

use crate::relay::Buffers;
use crate::relay::exchange::ExchangeSink;
use crate::relay::request_body::Invitation;
use crate::wire::head::Head;
use crate::wire::http1::{self, Body};

/// Both sides' buffers, borrowed for one call to the exchange.
pub struct Http1Sink<'a> {
    pub client: &'a mut Buffers,
    pub upstream: &'a mut Buffers,
    pub written: &'a mut Written,
}

/// What one exchange has written so far.
pub struct Written {
    /// Whether the request's head has gone to the upstream.
    pub forwarded: bool,
    /// `None` until the response's head has gone to the client.
    pub response: Option<ResponseFraming>,
    pub invitation: Invitation,
    is_head_request: bool,
    /// How much is still to come of a chunk whose size has been written.
    chunk_left: usize,
}

/// How the client will find the end of a response.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ResponseFraming {
    /// It has a length, or no body.
    Sized,
    Chunked,
    UntilClose,
    /// It is a 101, so all that follows in both directions is another protocol.
    Upgraded,
}

impl Written {
    pub fn new(request: &Head) -> Self {
        Self {
            forwarded: false,
            response: None,
            invitation: Invitation::default(),
            is_head_request: request.text(":method") == "HEAD",
            chunk_left: 0,
        }
    }

    pub fn is_upgraded(&self) -> bool {
        self.response == Some(ResponseFraming::Upgraded)
    }

    /// Whether `response` has no body, whatever its fields say (RFC 9112, section 6.3).
    pub fn forbids_body(&self, response: &Head) -> bool {
        self.is_head_request || matches!(response.status(), 204 | 304)
    }

    fn framing_of(&self, response: &Head) -> ResponseFraming {
        if response.status() == 101 {
            return ResponseFraming::Upgraded;
        }
        if self.forbids_body(response) {
            return ResponseFraming::Sized;
        }
        match Body::declared(response) {
            Ok(Some(body)) if body.is_chunked() => ResponseFraming::Chunked,
            Ok(Some(_)) => ResponseFraming::Sized,
            Ok(None) | Err(_) => ResponseFraming::UntilClose,
        }
    }

    fn is_chunked(&self) -> bool {
        self.response == Some(ResponseFraming::Chunked)
    }
}

impl Http1Sink<'_> {
    /// `data` must fit what is left of the open chunk.
    fn continue_chunk(&mut self, data: &[u8]) {
        self.client.outbox.extend_from_slice(data);
        self.written.chunk_left -= data.len();
        if self.written.chunk_left == 0 {
            self.client.outbox.extend_from_slice(b"\r\n");
        }
    }
}

impl ExchangeSink for Http1Sink<'_> {
    fn forward(&mut self, request: &Head) {
        trace!("request head to the upstream");
        http1::write_request(request, &mut self.upstream.outbox);
        self.written.forwarded = true;
    }

    fn respond(&mut self, response: &Head, end: bool) {
        let framing = self.written.framing_of(response);
        trace!(
            status = response.status(),
            ?framing,
            end,
            "response head to the client"
        );
        http1::write_response(response, &mut self.client.outbox);
        self.written.response = Some(framing);
        if end {
            self.end(None);
        }
    }

    fn room(&self) -> usize {
        self.client.room()
    }

    fn open_chunk(&mut self, length: usize) -> bool {
        if !self.written.is_chunked() {
            return false;
        }
        http1::write_chunk_size(length, &mut self.client.outbox);
        self.written.chunk_left = length;
        true
    }

    fn send(&mut self, data: &[u8], end: bool) {
        trace!(length = data.len(), end, "response body to the client");
        if self.written.chunk_left > 0 {
            self.continue_chunk(data);
        } else {
            http1::write_body(data, self.written.is_chunked(), &mut self.client.outbox);
        }
        if end {
            self.end(None);
        }
    }

    fn end(&mut self, trailers: Option<&Head>) {
        if self.written.is_chunked() {
            http1::write_last_chunk(trailers, &mut self.client.outbox);
        }
    }
}
