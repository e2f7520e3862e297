//! One HTTP/2 stream on both hops, and the exchange between them.

use bytes::{Buf, BytesMut};

use super::hop::{Flow, Hop, Side};
use crate::journal::EndedBy;
use crate::relay::exchange::{BodyEnd, Effect, Exchange, ExchangeSink};
use crate::relay::{Buffers, ConnContext};
use crate::wire::http2::frame::{self, Error, Frame};
use crate::wire::head::Head;

pub struct Stream {
    pub exchange: Exchange,
    /// Whether it is in the connection's queue of waiting streams.
    pub waiting: bool,
    ends: Ends,
}

struct Ends {
    client: Flow,
    /// `None` until the request is forwarded.
    upstream: Option<Flow>,
    upload: BytesMut,
    upload_trailers: Option<Head>,
    has_response: bool,
    /// It was to be forwarded when the upstream took no more streams.
    refused: bool,
}

/// The connection, as a stream needs it.
pub struct Wires<'a> {
    /// The client's and the upstream's.
    pub hops: (&'a mut Hop, &'a mut Hop),
    pub client: &'a mut Buffers,
    pub upstream: &'a mut Buffers,
}

struct StreamLegs<'a, 'b> {
    ends: &'a mut Ends,
    wires: &'a mut Wires<'b>,
    may_forward: bool,
}

impl Stream {
    pub fn new(id: u32, exchange: Exchange, end: bool) -> Self {
        let mut client = Flow::new(id);
        client.received_end = end;
        let ends = Ends {
            client,
            upstream: None,
            upload: BytesMut::new(),
            upload_trailers: None,
            has_response: false,
            refused: false,
        };
        Self {
            exchange,
            waiting: false,
            ends,
        }
    }

    pub fn upstream_id(&self) -> Option<u32> {
        self.ends.upstream.as_ref().map(|flow| flow.id)
    }

    pub fn is_waiting(&self) -> bool {
        self.exchange.is_waiting() || !self.ends.upload.is_empty()
    }

    pub fn needs_upstream(&self) -> bool {
        self.ends.upstream.is_some()
            && !self.exchange.has_more_to_give()
            && !self.exchange.is_held()
    }

    /// Takes in a frame. Returns who ended the stream, if that did.
    pub fn handle(
        &mut self,
        side: Side,
        frame: Frame,
        wires: &mut Wires,
        cx: &ConnContext,
    ) -> Result<Option<EndedBy>, Error> {
        let (ends, exchange) = (&mut self.ends, &mut self.exchange);
        let Some(flow) = (if side == Side::Client {
            Some(&mut ends.client)
        } else {
            ends.upstream.as_mut()
        }) else {
            return Ok(None);
        };
        match (side, frame) {
            (_, Frame::WindowUpdate { increment, .. }) => flow.credit += i64::from(increment),
            (Side::Client, Frame::Reset { code, .. }) => {
                flow.forget();
                ends.upstream
                    .iter_mut()
                    .for_each(|upstream| upstream.reset(code, &mut wires.upstream.outbox));
                return Ok(Some(EndedBy::Client));
            }
            (Side::Upstream, Frame::Reset { code, .. }) => {
                flow.forget();
                exchange.on_end(BodyEnd::Broken(code), cx);
            }
            _ if flow.received_end => {}
            (
                Side::Client,
                Frame::Data {
                    data, cost, end, ..
                },
            ) => {
                flow.receive(side, cost, end)?;
                ends.upload.extend_from_slice(data);
                exchange.note_activity(cx);
            }
            (Side::Client, Frame::Headers { head, .. }) => {
                (flow.received_end, ends.upload_trailers) = (true, Some(head))
            }
            (
                Side::Upstream,
                Frame::Data {
                    data, cost, end, ..
                },
            ) if ends.has_response => {
                flow.receive(side, cost, end)?;
                let finished = exchange.on_data(
                    data,
                    end,
                    &mut StreamLegs {
                        ends,
                        wires,
                        may_forward: false,
                    },
                    cx,
                );
                return Ok(finished.then_some(EndedBy::Complete));
            }
            (Side::Upstream, Frame::Headers { head, .. }) if ends.has_response => {
                flow.received_end = true;
                exchange.on_end(BodyEnd::Complete(Some(head)), cx);
            }
            (
                Side::Upstream,
                Frame::Headers {
                    head, end: false, ..
                },
            ) if matches!(head.status(), 100..200) => {
                frame::write_headers(
                    &mut wires.client.outbox,
                    &mut wires.hops.0.encoder,
                    ends.client.id,
                    &head,
                    false,
                );
            }
            (Side::Upstream, Frame::Headers { head, end, .. }) => {
                (flow.received_end, ends.has_response) = (end, true);
                exchange.on_response(head);
                if end {
                    exchange.on_end(BodyEnd::Complete(None), cx);
                }
            }
            _ => return Err(Error::Protocol("HTTP/2 data before its headers")),
        }
        Ok(None)
    }

    pub fn advance(
        &mut self,
        may_forward: bool,
        wires: &mut Wires,
        cx: &ConnContext,
    ) -> Option<Effect> {
        let effect = self.exchange.advance(
            &mut StreamLegs {
                ends: &mut self.ends,
                wires,
                may_forward,
            },
            cx,
        );
        if self.ends.refused {
            return Some(Effect::Broken(frame::REFUSED_STREAM));
        } else if effect.is_none() {
            if !self.exchange.holds_upload() {
                self.ends.relay_upload(wires);
            }
            if let Some(upstream) = &mut self.ends.upstream {
                upstream.give_back(
                    Side::Upstream,
                    self.exchange.queued(),
                    &mut wires.upstream.outbox,
                );
            }
        }
        effect
    }

    pub fn reset_client(&mut self, code: u32, out: &mut BytesMut) {
        self.ends.client.reset(code, out);
    }

    /// Tells each side that has not finished to stop.
    pub fn close(&mut self, by: EndedBy, client: &mut BytesMut, upstream: &mut BytesMut) {
        if by == EndedBy::Complete {
            self.ends.client.reset(frame::NO_ERROR, client);
        }
        self.ends
            .upstream
            .iter_mut()
            .for_each(|flow| flow.reset(frame::CANCEL, upstream));
    }
}

impl Ends {
    fn relay_upload(&mut self, wires: &mut Wires) {
        let Some(upstream) = &mut self.upstream else {
            return;
        };
        let (hop, out) = (&mut *wires.hops.1, &mut *wires.upstream);
        if upstream.sent_end {
            return self.upload.clear();
        }
        let count = self.upload.len().min(upstream.room(hop)).min(out.room());
        let all = self.client.received_end && count == self.upload.len();
        let end = all && self.upload_trailers.is_none();
        if count > 0 || end {
            upstream.send(hop, &self.upload[..count], end, &mut out.outbox);
            self.upload.advance(count);
        }
        if let Some(trailers) = self.upload_trailers.take_if(|_| all) {
            frame::write_headers(
                &mut out.outbox,
                &mut hop.encoder,
                upstream.id,
                &trailers,
                true,
            );
            upstream.sent_end = true;
        }
        self.client
            .give_back(Side::Client, self.upload.len(), &mut wires.client.outbox);
    }
}

impl ExchangeSink for StreamLegs<'_, '_> {
    fn forward(&mut self, request: &Head) {
        let (ends, hop) = (&mut *self.ends, &mut *self.wires.hops.1);
        ends.refused = !self.may_forward;
        if self.may_forward {
            hop.last_stream = (hop.last_stream + 1) | 1;
            let flow = ends.upstream.insert(Flow::new(hop.last_stream));
            flow.sent_end = ends.client.received_end
                && ends.upload.is_empty()
                && ends.upload_trailers.is_none();
            frame::write_headers(
                &mut self.wires.upstream.outbox,
                &mut hop.encoder,
                flow.id,
                request,
                flow.sent_end,
            );
        }
    }

    fn respond(&mut self, response: &Head, end: bool) {
        let client = &mut self.ends.client;
        frame::write_headers(
            &mut self.wires.client.outbox,
            &mut self.wires.hops.0.encoder,
            client.id,
            response,
            end,
        );
        client.sent_end = end;
    }

    fn room(&self) -> usize {
        self.ends
            .client
            .room(self.wires.hops.0)
            .min(self.wires.client.room())
    }

    fn send(&mut self, data: &[u8], end: bool) {
        self.ends
            .client
            .send(self.wires.hops.0, data, end, &mut self.wires.client.outbox);
    }

    fn end(&mut self, trailers: Option<&Head>) {
        match trailers {
            Some(trailers) => self.respond(trailers, true),
            None => self.send(&[], true),
        }
    }
}
