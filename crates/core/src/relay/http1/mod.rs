//! Relays HTTP/1.1, one exchange at a time, and the SPDY or WebSocket stream that one may become.
//!
//! This file holds what happens between requests. A [`RoundTrip`] carries one request and its
//! response. Pipelined requests wait in the client's inbox for their turn.

mod download;
mod preview;
mod round_trip;
mod sink;
mod step;
mod upload;

use std::ops::ControlFlow::{Break, Continue};
use std::time::Duration;

use bytes::Buf;
use tracing::trace;

use self::round_trip::{RoundTrip, Sequel, TripEvent};
use self::step::{StepProgress, StepResult, malformed_request};
use self::upload::Upload;
use super::raw::Raw;
use super::{Buffers, CloseKind, ConnContext, Disconnect, Relay, Signal};
use crate::wire::head::Head;
use crate::wire::http1::{self, Body};

#[derive(Default)]
pub struct Http1 {
    state: Http1State,
    /// We have dropped the upstream connection, so the next request to be forwarded dials another.
    hung_up: bool,
}

#[derive(Default)]
enum Http1State {
    /// Waiting for the head of a request.
    #[default]
    Idle,
    Busy(Box<RoundTrip>),
    /// The response is over, but the body of its request is still arriving.
    Draining(Upload),
    /// The connection is no longer HTTP.
    Raw(Raw),
}

impl Relay for Http1 {
    fn advance(
        &mut self,
        client: &mut Buffers,
        upstream: &mut Buffers,
        cx: &ConnContext,
    ) -> Option<Signal> {
        loop {
            match self.step(client, upstream, cx) {
                Continue(StepProgress::Moved) => {}
                Continue(StepProgress::Blocked) => break,
                Break(signal) => return Some(signal),
            }
        }
        client.held = match &self.state {
            Http1State::Busy(round_trip) => {
                round_trip.exchange.is_held() || round_trip.exchange.has_upload_gate()
            }
            Http1State::Idle | Http1State::Draining(_) | Http1State::Raw(_) => false,
        };
        None
    }

    fn deadline(&self) -> Option<Duration> {
        match &self.state {
            Http1State::Busy(round_trip) => round_trip.exchange.deadline(),
            Http1State::Idle | Http1State::Draining(_) | Http1State::Raw(_) => None,
        }
    }

    fn rearm(&mut self, cx: &ConnContext) {
        if let Http1State::Busy(round_trip) = &mut self.state {
            round_trip.exchange.rearm(cx);
        }
    }

    fn finish(&mut self, disconnect: Disconnect, cx: &ConnContext) {
        if let Http1State::Busy(mut round_trip) = std::mem::take(&mut self.state) {
            round_trip
                .exchange
                .record(disconnect.by, disconnect.at_stop, cx);
        }
    }
}

impl Http1 {
    fn step(
        &mut self,
        client: &mut Buffers,
        upstream: &mut Buffers,
        cx: &ConnContext,
    ) -> StepResult {
        client.needs_input = false;
        upstream.needs_input = false;
        match &mut self.state {
            Http1State::Idle => {
                expect_silence(client, upstream)?;
                self.read_request(client, cx)
            }
            Http1State::Busy(round_trip) => match round_trip.step(client, upstream, cx)? {
                TripEvent::Continues(progress) => Continue(progress),
                TripEvent::Forwarded if self.hung_up => self.redial(),
                TripEvent::Forwarded => Continue(StepProgress::Moved),
                TripEvent::UpstreamClosedUnused => self.hang_up(),
                TripEvent::Finished(sequel) => self.follow(sequel),
            },
            Http1State::Draining(upload) => {
                upload.relay(None, client, upstream, cx)?;
                if upload.is_complete() {
                    self.enter(Http1State::Idle);
                    return Continue(StepProgress::Moved);
                }
                expect_silence(client, upstream)?;
                wait_for_client(client)
            }
            Http1State::Raw(raw) => match raw.advance(client, upstream, cx) {
                Some(signal) => Break(signal),
                None => Continue(StepProgress::Blocked),
            },
        }
    }

    fn read_request(&mut self, client: &mut Buffers, cx: &ConnContext) -> StepResult {
        // A client that does not read its responses gets no more of them.
        if client.is_backed_up() {
            return Continue(StepProgress::Blocked);
        }
        // The upstream believes the identity headers of a client that we vouch for. So it must
        // never get bytes that it could take for a request which we have not read.
        let is_vouched_for = cx.caller.attestation.is_some();
        match take_request(client) {
            Ok(Some((head, body))) if is_vouched_for && is_chunked_in_http_1_0(&head, body) => {
                return Break(malformed_request(&http1::Error::ChunkedInHttp10, cx));
            }
            Ok(Some((head, body))) => {
                self.enter(Http1State::Busy(Box::new(RoundTrip::new(head, body, cx))));
            }
            Ok(None) => {
                client.needs_input = true;
                return wait_for_client(client);
            }
            // This may be another protocol inside TLS. If it is bad HTTP instead, the client should
            // get the upstream's own complaint. A plain-text upstream is never sent unread bytes,
            // because they might hold a credential.
            Err(cause) if cx.upstream.is_tls() && !self.hung_up && !is_vouched_for => {
                cx.note(&format!(
                    "the client sent {cause}, so the rest of this connection is relayed unread: \
                     its requests meet no rules and are not in the journal"
                ));
                cx.commons.secrets.note_miss();
                self.enter(Http1State::Raw(Raw::plain()));
            }
            Err(cause) => return Break(malformed_request(&cause, cx)),
        }
        Continue(StepProgress::Moved)
    }

    /// Leaves a round trip that is over and recorded.
    fn follow(&mut self, sequel: Sequel) -> StepResult {
        match sequel {
            Sequel::NextRequest(upload) => {
                self.enter_after(upload);
                Continue(StepProgress::Moved)
            }
            Sequel::NewUpstream(upload) => {
                self.enter_after(upload);
                self.hang_up()
            }
            Sequel::Raw => {
                self.enter(Http1State::Raw(Raw::plain()));
                Continue(StepProgress::Moved)
            }
            Sequel::Disconnect(disconnect) => {
                self.enter(Http1State::Idle);
                Break(disconnect.into())
            }
        }
    }

    fn enter_after(&mut self, upload: Upload) {
        if upload.is_complete() {
            self.enter(Http1State::Idle);
        } else {
            self.enter(Http1State::Draining(upload));
        }
    }

    fn enter(&mut self, state: Http1State) {
        trace!(
            from = self.state.name(),
            to = state.name(),
            "HTTP/1.1 state"
        );
        self.state = state;
    }

    fn hang_up(&mut self) -> StepResult {
        trace!("hanging up on the upstream");
        self.hung_up = true;
        Break(Signal::HangUp)
    }

    fn redial(&mut self) -> StepResult {
        trace!("a request needs a new upstream connection");
        self.hung_up = false;
        Break(Signal::Redial)
    }
}

impl Http1State {
    fn name(&self) -> &'static str {
        match self {
            Self::Idle => "idle",
            Self::Busy(_) => "busy",
            Self::Draining(_) => "draining",
            Self::Raw(_) => "raw",
        }
    }
}

/// Takes a request's head out of the inbox, if it is whole, and returns how its body is framed.
fn take_request(client: &mut Buffers) -> Result<Option<(Head, Body)>, http1::Error> {
    if client.inbox.is_empty() {
        return Ok(None);
    }
    let Some((mut head, used)) = http1::parse_request(&client.inbox)? else {
        return Ok(None);
    };
    http1::use_origin_form(&mut head);
    let body = Body::declared(&head)?.unwrap_or(Body::EMPTY);
    client.inbox.advance(used);
    trace!(names = ?head, framing = ?body, "request head from the client");
    Ok(Some((head, body)))
}

/// Go's server takes no notice of Transfer-Encoding there, and reads the body as the next request.
fn is_chunked_in_http_1_0(request: &Head, body: Body) -> bool {
    body.is_chunked() && request.text(":version") == "HTTP/1.0"
}

/// An upstream that closes between requests, or speaks unasked as with a 408, ends the connection.
/// The client gets whatever it said.
fn expect_silence(client: &mut Buffers, upstream: &mut Buffers) -> StepResult<()> {
    if upstream.inbox.is_empty() && upstream.closed.is_none() {
        return Continue(());
    }
    client.outbox.extend_from_slice(&upstream.inbox.split());
    let how = upstream.closed.unwrap_or(CloseKind::Clean);
    Break(Disconnect::upstream(how).into())
}

/// Ends the connection if we need more from a client that has closed.
fn wait_for_client(client: &Buffers) -> StepResult {
    match client.closed {
        Some(how) if client.needs_input => Break(Disconnect::client(how).into()),
        _ => Continue(StepProgress::Blocked),
    }
}
