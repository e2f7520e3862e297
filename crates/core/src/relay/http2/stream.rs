//! Gives one stream's frames to its exchange.

use super::ends::{Ends, Http2Sink, UpstreamEnd};
use super::flow::Flow;
use super::link::{Links, Side, check_window};
use crate::journal::EndedBy;
use crate::relay::ConnContext;
use crate::relay::exchange::{BodyEnd, Effect, Exchange};
use crate::relay::request_body::{MAX_GATHERED, may_gather};
use crate::wire::head::Head;
use crate::wire::http2::{Error, ErrorCode, StreamFrame, StreamId};

pub struct Stream {
    pub exchange: Exchange,
    ends: Ends,
}

/// What a frame has done to its stream.
pub enum FrameOutcome {
    /// The stream goes on, and should be advanced.
    Continues,
    Ended(EndedBy),
}

impl Stream {
    /// `end` says that the request has no body.
    pub fn open(id: StreamId, request: Head, end: bool, cx: &ConnContext) -> Self {
        let mut ends = Ends::new(id);
        if end {
            ends.client.receive_end();
        }
        Self {
            exchange: Exchange::new(request, !end, cx),
            ends,
        }
    }

    /// `None` unless the request has been forwarded.
    pub fn upstream_id(&self) -> Option<StreamId> {
        self.ends.upstream.flow().map(Flow::id)
    }

    /// Whether the request has been forwarded, or answered by a fault in the upstream's place.
    pub fn was_processed(&self) -> bool {
        self.upstream_id().is_some() || self.exchange.is_injected()
    }

    /// Whether it must be advanced again even if no frame arrives for it.
    pub fn is_waiting(&self) -> bool {
        self.exchange.is_waiting() || !self.ends.upload.is_empty()
    }

    /// Whether nothing more can happen to it until the upstream sends something.
    pub fn needs_upstream(&self) -> bool {
        self.upstream_id().is_some()
            && !self.exchange.has_more_to_give()
            && !self.exchange.is_held()
    }

    /// Takes in a frame. One that breaks the protocol costs this stream, and no other.
    pub fn receive(&mut self, side: Side, frame: StreamFrame, links: &mut Links) -> FrameOutcome {
        let received = match side {
            Side::Client => self.receive_from_client(frame, links),
            Side::Upstream => self.receive_from_upstream(frame, links),
        };
        match received {
            Ok(received) => received,
            Err(cause) => self.stream_error(side, &cause, links),
        }
    }

    /// Checks the stream's window with a peer that has changed its initial window.
    pub fn check_window(&self, side: Side, links: &Links) -> Result<(), Error> {
        match (side, self.ends.upstream.flow()) {
            (Side::Client, _) => check_window(self.ends.client.send_window(&links.client)),
            (Side::Upstream, Some(upstream)) => check_window(upstream.send_window(&links.upstream)),
            (Side::Upstream, None) => Ok(()),
        }
    }

    fn receive_from_client(
        &mut self,
        frame: StreamFrame,
        links: &mut Links,
    ) -> Result<FrameOutcome, Error> {
        let client = &mut self.ends.client;
        match frame {
            StreamFrame::WindowUpdate(increment) => {
                client.receive_window_update(increment, &links.client)?
            }
            StreamFrame::Malformed(cause) => return Err(cause),
            StreamFrame::Reset(code) => {
                client.receive_reset();
                self.reset_upstream(code, links);
                return Ok(FrameOutcome::Ended(EndedBy::Client));
            }
            StreamFrame::Data { .. } | StreamFrame::Headers { .. } if !client.can_receive() => {
                return Err(Error::StreamClosed);
            }
            StreamFrame::Data { data, cost, end } => {
                client.receive_data(cost, end)?;
                self.ends.upload.extend_from_slice(data);
                self.exchange.on_upload(data);
                self.exchange.note_activity(links.cx);
            }
            StreamFrame::Headers { end: false, .. } => {
                return Err(Error::Protocol(
                    "HTTP/2 trailers that do not end their stream",
                ));
            }
            StreamFrame::Headers { head, end: true } => {
                client.receive_end();
                self.ends.upload_trailers = Some(head);
            }
        }
        Ok(FrameOutcome::Continues)
    }

    fn receive_from_upstream(
        &mut self,
        frame: StreamFrame,
        links: &mut Links,
    ) -> Result<FrameOutcome, Error> {
        let is_responding = matches!(self.ends.upstream, UpstreamEnd::Responding(_));
        let Some(upstream) = self.ends.upstream.flow_mut() else {
            return Ok(FrameOutcome::Continues);
        };
        let cx = links.cx;
        match frame {
            StreamFrame::WindowUpdate(increment) => {
                upstream.receive_window_update(increment, &links.upstream)?
            }
            StreamFrame::Malformed(cause) => return Err(cause),
            // The client is reset too, but only after it has had all that came before.
            StreamFrame::Reset(code) => {
                upstream.receive_reset();
                self.exchange.on_end(BodyEnd::Broken(code), cx);
            }
            StreamFrame::Data { .. } | StreamFrame::Headers { .. } if !upstream.can_receive() => {}
            StreamFrame::Data { .. } if !is_responding => {
                return Err(Error::Protocol("HTTP/2 data before its headers"));
            }
            StreamFrame::Data { data, cost, end } => {
                upstream.receive_data(cost, end)?;
                let ends = &mut self.ends;
                let finished = self
                    .exchange
                    .on_data(data, end, &mut Http2Sink { ends, links }, cx);
                if finished {
                    return Ok(FrameOutcome::Ended(EndedBy::Complete));
                }
            }
            StreamFrame::Headers { head: trailers, .. } if is_responding => {
                upstream.receive_end();
                self.exchange.on_end(BodyEnd::Complete(Some(trailers)), cx);
            }
            // An interim response, such as 100 Continue, meets no fault. The real one follows it.
            StreamFrame::Headers { head, end: false } if matches!(head.status(), 100..200) => {
                if !self.ends.invitation.is_repeated_by(&head) {
                    self.ends
                        .client
                        .send_headers(&head, false, &mut links.client);
                }
            }
            StreamFrame::Headers { head, end } => {
                self.exchange.on_response(head);
                if end {
                    upstream.receive_end();
                    self.exchange.on_end(BodyEnd::Complete(None), cx);
                }
                self.ends.upstream.receive_response();
            }
        }
        Ok(FrameOutcome::Continues)
    }

    /// Does all that can be done now, up to the first thing that only the connection can do.
    pub fn advance(&mut self, links: &mut Links) -> Option<Effect> {
        if self.exchange.wants_request_body() {
            self.gather_request_body(links);
        }
        let cx = links.cx;
        loop {
            let ends = &mut self.ends;
            let effect = self.exchange.advance(&mut Http2Sink { ends, links }, cx);
            if matches!(self.ends.upstream, UpstreamEnd::Refused) {
                return Some(Effect::Broken(ErrorCode::REFUSED_STREAM));
            }
            if effect.is_some() {
                return effect;
            }
            if !self.relay_upload(links) {
                break;
            }
        }
        if let Some(upstream) = self.ends.upstream.flow_mut() {
            upstream.give_back_window(self.exchange.queued(), &mut links.upstream);
        }
        None
    }

    pub fn reset_client(&mut self, code: ErrorCode, links: &mut Links) {
        self.ends.client.send_reset(code, &mut links.client);
    }

    /// Tells each side that has not finished to stop, and records the exchange.
    pub fn close(&mut self, by: EndedBy, links: &mut Links) {
        // The apiserver stops an upload in this way when it has answered without reading all of it.
        if by == EndedBy::Complete {
            self.reset_client(ErrorCode::NO_ERROR, links);
        }
        self.reset_upstream(ErrorCode::CANCEL, links);
        self.exchange.record(by, false, links.cx);
    }

    /// Passes on the request's body. Returns whether some went through a gate, which may now fire.
    fn relay_upload(&mut self, links: &mut Links) -> bool {
        if self.exchange.holds_upload() {
            return false;
        }
        let mut gate = self.exchange.upload_gate();
        let limit = match &mut gate {
            Some(gate) => gate.allowance(self.ends.upload.len(), links.cx),
            None => usize::MAX,
        };
        let sent = self.ends.relay_upload(limit, links);
        let mut may_fire = false;
        if let Some(gate) = gate {
            gate.passed(sent, sent, links.cx);
            may_fire = sent > 0;
        }
        if self.ends.is_upload_over() {
            self.exchange.on_upload_end();
        }
        may_fire
    }

    /// Keeps the client sending until its whole body is here, and then shows that to the exchange.
    fn gather_request_body(&mut self, links: &mut Links) {
        let ends = &mut self.ends;
        let length = ends.upload.len();
        if length > MAX_GATHERED || !may_gather(length, &mut ends.upload_lease, links.cx) {
            self.exchange.on_request_body(None, length, links.cx);
            return;
        }
        if !ends.client.can_receive() {
            self.exchange
                .on_request_body(Some(&ends.upload), length, links.cx);
            return;
        }
        if let Some(head) = ends.invitation.for_gathering(&self.exchange.request().head) {
            ends.client.send_headers(&head, false, &mut links.client);
        }
        // Nothing moves on until all has come, so what we hold must not count against the window.
        ends.client.give_back_window(0, &mut links.client);
    }

    fn stream_error(&mut self, side: Side, cause: &Error, links: &mut Links) -> FrameOutcome {
        links.note_error(side, cause);
        match side {
            Side::Client => {
                self.reset_client(cause.code(), links);
                FrameOutcome::Ended(EndedBy::Client)
            }
            Side::Upstream => {
                self.reset_upstream(cause.code(), links);
                self.exchange
                    .on_end(BodyEnd::Broken(cause.code()), links.cx);
                FrameOutcome::Continues
            }
        }
    }

    fn reset_upstream(&mut self, code: ErrorCode, links: &mut Links) {
        if let Some(upstream) = self.ends.upstream.flow_mut() {
            upstream.send_reset(code, &mut links.upstream);
        }
    }
}
