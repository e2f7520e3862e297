//! Carries one request and its response over HTTP/1.1.

use std::ops::ControlFlow::{Break, Continue};

use super::download::{Download, Read};
use super::preview::{Preview, Previewed};
use super::sink::{Http1Sink, ResponseFraming, Written};
use super::step::{StepProgress, StepResult, malformed_response};
use super::upload::Upload;
use crate::journal::EndedBy;
use crate::relay::exchange::{Effect, Exchange};
use crate::relay::request_body::Invitation;
use crate::relay::{Buffers, CloseKind, ConnContext, Disconnect};
use crate::wire::head::Head;
use crate::wire::http1::{self, Body};

/// With this much waiting in the exchange, the upstream is left unread.
const MAX_QUEUED: usize = 256 << 10;

pub struct RoundTrip {
    pub exchange: Exchange,
    /// Present while the exchange waits to see the request's body.
    preview: Option<Preview>,
    upload: Upload,
    download: Download,
    written: Written,
}

/// What a step of a round trip means for the connection.
pub enum TripEvent {
    Continues(StepProgress),
    /// The request's head is now in the upstream's outbox.
    Forwarded,
    /// While we hold a request the upstream sees an idle connection, and in time it closes that.
    UpstreamClosedUnused,
    /// The response has been written, and the exchange recorded.
    Finished(Sequel),
}

/// What becomes of the connection after a response.
pub enum Sequel {
    /// The next request follows what is left of this one's body.
    NextRequest(Upload),
    /// The same, but the upstream connection is in the middle of a message and cannot be used again.
    NewUpstream(Upload),
    /// Both sides have switched to another protocol.
    Raw,
    Disconnect(Disconnect),
}

impl RoundTrip {
    pub fn new(request: Head, body: Body, cx: &ConnContext) -> Self {
        let written = Written::new(&request);
        let exchange = Exchange::new(request, body != Body::EMPTY, cx);
        let mut preview = None;
        if exchange.wants_request_body() {
            preview = Some(Preview::new(body));
        }
        Self {
            exchange,
            preview,
            upload: Upload::new(body),
            download: Download::Unasked,
            written,
        }
    }

    /// Takes one piece of the response, advances the exchange, and passes on the request's body.
    pub fn step(
        &mut self,
        client: &mut Buffers,
        upstream: &mut Buffers,
        cx: &ConnContext,
    ) -> StepResult<TripEvent> {
        self.check_client(client)?;
        if !self.written.forwarded && upstream.closed.is_some() {
            return Continue(TripEvent::UpstreamClosedUnused);
        }

        self.preview_request_body(client, cx);
        let read = self.read_response(client, upstream, cx)?;
        if read == Read::Finished {
            return Continue(TripEvent::Finished(self.finish(client, upstream, cx)));
        }
        let mut sink = Http1Sink {
            client,
            upstream,
            written: &mut self.written,
        };
        match self.exchange.advance(&mut sink, cx) {
            None => {}
            Some(Effect::Finished) => {
                return Continue(TripEvent::Finished(self.finish(client, upstream, cx)));
            }
            Some(Effect::Connection(signal)) => return Break(signal),
            // HTTP/1.1 can break off a response only by closing the connection.
            Some(Effect::Broken(_) | Effect::ResetStream(_) | Effect::GoAway(_)) => {
                return Break(broken_off(client, upstream).into());
            }
        }
        if self.written.forwarded && matches!(self.download, Download::Unasked) {
            self.download = Download::Head;
            self.upload.start_forwarding();
            return Continue(TripEvent::Forwarded);
        }

        let waiting = client.inbox.len();
        self.relay_upload(client, upstream, cx)?;
        // A gate lets only so much through at a time, and may then fire.
        if self.exchange.has_upload_gate() && client.inbox.len() < waiting {
            return Continue(TripEvent::Continues(StepProgress::Moved));
        }
        // Advancing the exchange may have made room for a piece that could not be read before.
        let can_read_more = self.has_room(client) && !upstream.needs_input;
        if read == Read::Piece || (can_read_more && !self.exchange.is_held()) {
            return Continue(TripEvent::Continues(StepProgress::Moved));
        }
        Continue(TripEvent::Continues(StepProgress::Blocked))
    }

    /// A FIN may be a half-close from a client that still wants its answer, so normally it is passed
    /// on for the upstream to judge. While a fault holds the exchange, we take it as leaving.
    fn check_client(&self, client: &Buffers) -> StepResult<()> {
        let Some(how) = client.closed else {
            return Continue(());
        };
        if how == CloseKind::Reset || self.exchange.is_held() || self.exchange.is_upload_stalled() {
            return Break(Disconnect::client(how).into());
        }
        Continue(())
    }

    /// Keeps the client sending until its whole body is here, and then shows that to the exchange.
    fn preview_request_body(&mut self, client: &mut Buffers, cx: &ConnContext) {
        // A switch of profile can end the exchange's interest.
        if !self.exchange.wants_request_body() {
            self.preview = None;
        }
        let Some(preview) = &mut self.preview else {
            return;
        };
        match preview.read(client, cx) {
            Previewed::Whole(body) => self.exchange.on_request_body(Some(body), body.len(), cx),
            Previewed::Unavailable { seen } => self.exchange.on_request_body(None, seen, cx),
            Previewed::Partial => {
                let request = &self.exchange.request().head;
                if let Some(head) = self.written.invitation.for_gathering(request) {
                    http1::write_response(&head, &mut client.outbox);
                }
                client.needs_input = true;
                return;
            }
        }
        self.preview = None;
    }

    /// Whether more of the response is due, and could be taken now.
    fn has_room(&self, client: &Buffers) -> bool {
        self.download.is_under_way()
            && self.exchange.queued() < MAX_QUEUED
            && !client.is_backed_up()
    }

    fn read_response(
        &mut self,
        client: &mut Buffers,
        upstream: &mut Buffers,
        cx: &ConnContext,
    ) -> StepResult<Read> {
        if !self.has_room(client) {
            return Continue(Read::Nothing);
        }
        let mut sink = Http1Sink {
            client,
            upstream,
            written: &mut self.written,
        };
        match self.download.read_piece(&mut self.exchange, &mut sink, cx) {
            Ok(read) => {
                upstream.needs_input = read == Read::Nothing;
                Continue(read)
            }
            Err(cause) => Break(malformed_response(&cause, cx)),
        }
    }

    fn relay_upload(
        &mut self,
        client: &mut Buffers,
        upstream: &mut Buffers,
        cx: &ConnContext,
    ) -> StepResult<()> {
        if self.written.is_upgraded() {
            self.upload.upgrade();
        }
        if !self.exchange.holds_upload() {
            self.upload
                .relay(Some(&mut self.exchange), client, upstream, cx)?;
        }
        if self.exchange.is_held() || self.exchange.is_upload_stalled() {
            return self.check_client(client);
        }
        // The client's half-close is passed on after all that it sent before it.
        if client.inbox.is_empty() || client.needs_input {
            upstream.close = client.closed;
        }
        Continue(())
    }

    fn finish(&mut self, client: &Buffers, upstream: &Buffers, cx: &ConnContext) -> Sequel {
        // The upstream ends a watch, a log or an exec in good order once its client has left.
        let was_left = client.closed.is_some()
            && (self.written.is_upgraded() || self.exchange.request().is_endless());
        let ended_by = if was_left {
            EndedBy::Client
        } else {
            EndedBy::Complete
        };
        self.exchange.record(ended_by, false, cx);

        if self.exchange.is_injected() {
            return self.sequel_to_fault();
        }
        match self.written.response {
            Some(ResponseFraming::Upgraded) => Sequel::Raw,
            Some(ResponseFraming::UntilClose) => {
                let how = upstream.closed.unwrap_or(CloseKind::Clean);
                Sequel::Disconnect(Disconnect::upstream(how))
            }
            Some(ResponseFraming::Sized | ResponseFraming::Chunked) | None => {
                Sequel::NextRequest(std::mem::take(&mut self.upload))
            }
        }
    }

    /// A fault has ended the response, so we must do with the connection what the upstream would.
    fn sequel_to_fault(&mut self) -> Sequel {
        let request = &self.exchange.request().head;
        let ends_by_closing = matches!(
            self.written.response,
            Some(ResponseFraming::UntilClose | ResponseFraming::Upgraded)
        );
        // A client that was waiting for 100 Continue may or may not send its body now, so there is
        // no telling where its next request begins.
        let body_in_doubt = !self.upload.is_complete()
            && request.get("expect").is_some()
            && self.written.invitation != Invitation::SentByUs;
        if request.is_last() || ends_by_closing || body_in_doubt {
            return Sequel::Disconnect(Disconnect::injected(CloseKind::Clean));
        }

        let mut upload = std::mem::take(&mut self.upload);
        upload.start_discarding();
        let unfinished = self.download.is_under_way() || !upload.is_complete();
        if self.written.forwarded && unfinished {
            Sequel::NewUpstream(upload)
        } else {
            Sequel::NextRequest(upload)
        }
    }
}

/// An upstream that breaks off after the client's half-close is only reacting to it.
fn broken_off(client: &Buffers, upstream: &Buffers) -> Disconnect {
    let how = upstream.closed.unwrap_or(CloseKind::Abrupt);
    if client.closed.is_some() {
        Disconnect::client(how)
    } else {
        Disconnect::upstream(how)
    }
}
