//! Reads a request's body from the client.

use std::ops::ControlFlow::{Break, Continue};

use bytes::Buf;
use tracing::trace;

use super::step::{StepResult, malformed_request};
use crate::relay::exchange::Exchange;
use crate::relay::{Buffers, ConnContext};
use crate::wire::http1::{self, Body, Piece};

/// What is left of a request's body. It outlasts its exchange if the response comes early.
#[derive(Default)]
pub enum Upload {
    /// The request has not been forwarded, so its body stays in the client's inbox.
    Waiting(Body),
    Forwarding(Body),
    /// A fault answered the request. The body is read only to find where the next request begins.
    Discarding(Body),
    #[default]
    Complete,
}

impl Upload {
    pub fn new(body: Body) -> Self {
        if body == Body::EMPTY {
            Self::Complete
        } else {
            Self::Waiting(body)
        }
    }

    pub fn is_complete(&self) -> bool {
        matches!(self, Self::Complete)
    }

    pub fn start_forwarding(&mut self) {
        if let Self::Waiting(body) = *self {
            *self = Self::Forwarding(body);
        }
    }

    pub fn start_discarding(&mut self) {
        if let Self::Waiting(body) | Self::Forwarding(body) = *self {
            *self = Self::Discarding(body);
        }
    }

    /// After a 101, all that the client sends goes to the upstream as it is.
    pub fn upgrade(&mut self) {
        *self = Self::Forwarding(Body::UntilClose);
    }

    /// Forwards or discards the body that has arrived, as far as the exchange's gate allows.
    pub fn relay(
        &mut self,
        mut exchange: Option<&mut Exchange>,
        client: &mut Buffers,
        upstream: &mut Buffers,
        cx: &ConnContext,
    ) -> StepResult<()> {
        let forwarding = matches!(self, Self::Forwarding(_));
        let (Self::Forwarding(body) | Self::Discarding(body)) = self else {
            return Continue(());
        };
        if upstream.is_backed_up() {
            return Continue(());
        }
        let chunked = body.is_chunked();
        let limit = match exchange.as_deref_mut().and_then(Exchange::upload_gate) {
            Some(gate) => gate.allowance(client.inbox.len(), cx),
            None => usize::MAX,
        };
        let mut passed = 0;
        let mut input = &client.inbox[..];
        loop {
            match body.next_up_to(&mut input, client.closed.is_some(), (limit - passed) as u64) {
                Ok(Some(Piece::Data(data))) => {
                    passed += data.len();
                    trace!(
                        length = data.len(),
                        forwarding, "request body from the client"
                    );
                    if let Some(exchange) = &mut exchange {
                        exchange.on_upload(data);
                    }
                    if forwarding {
                        http1::write_body(data, chunked, &mut upstream.outbox);
                    }
                }
                Ok(Some(Piece::End(trailers))) => {
                    if forwarding && chunked {
                        http1::write_last_chunk(trailers.as_ref(), &mut upstream.outbox);
                    }
                    *self = Self::Complete;
                    break;
                }
                Ok(None) => break,
                Err(cause) => return Break(malformed_request(&cause, cx)),
            }
        }
        let used = client.inbox.len() - input.len();
        client.inbox.advance(used);
        let waits_at_gate = passed == limit && !client.inbox.is_empty();
        client.needs_input = !self.is_complete() && !waits_at_gate;
        let Some(exchange) = exchange else {
            return Continue(());
        };
        if used > 0 {
            exchange.note_activity(cx);
        }
        if self.is_complete() {
            exchange.on_upload_end();
        } else if let Some(gate) = exchange.upload_gate() {
            gate.passed(passed, used, cx);
        }
        Continue(())
    }
}
