//! Relays HTTP/1.1, one exchange at a time, and the SPDY or WebSocket stream that one may become.

use std::time::Duration;

use bytes::Buf;

use super::exchange::{BodyEnd, Effect, Exchange, ExchangeSink};
use super::raw::Raw;
use super::{Buffers, CloseKind, ConnContext, Disconnect, Relay, Signal};
use crate::journal::EndedBy;
use crate::wire::head::Head;
use crate::wire::http1::{self, Body, Piece};

/// With this much waiting in the exchange, the upstream is left unread.
const MAX_QUEUED: usize = 256 << 10;

#[derive(Default)]
pub struct Http1 {
    exchange: Option<Box<Exchange>>,
    progress: Progress,
    /// What is left of the client's body, which may outlast its exchange.
    upload: Option<Body>,
    download: Option<Download>,
    /// A fault has cost us the upstream connection; the next request dials another.
    hung_up: bool,
    /// The connection is no longer HTTP.
    raw: Option<Raw>,
}

enum Download {
    Head,
    Body(Body),
}

/// What the latest exchange has written.
#[derive(Default)]
struct Progress {
    asked_head: bool,
    forwarded: bool,
    chunked: bool,
    upgraded: bool,
    /// The response has no length, so only a close can end it.
    until_close: bool,
}

struct Wires<'a> {
    client: &'a mut Buffers,
    upstream: &'a mut Buffers,
    progress: &'a mut Progress,
}

impl Relay for Http1 {
    fn advance(
        &mut self,
        client: &mut Buffers,
        upstream: &mut Buffers,
        cx: &ConnContext,
    ) -> Option<Signal> {
        loop {
            if let Some(raw) = &mut self.raw {
                return raw.advance(client, upstream, cx);
            }
            (client.needs_input, upstream.needs_input) = (false, false);
            let moved = match self.exchange {
                Some(_) => self.carry_on(client, upstream, cx),
                None => self.begin(client, upstream, cx),
            };
            match moved {
                Ok(true) => {}
                Ok(false) => {
                    client.held = self
                        .exchange
                        .as_ref()
                        .is_some_and(|exchange| exchange.is_held());
                    return None;
                }
                Err(signal) => return Some(signal),
            }
        }
    }

    fn deadline(&self) -> Option<Duration> {
        self.exchange.as_ref()?.deadline()
    }

    fn rearm(&mut self, cx: &ConnContext) {
        if let Some(exchange) = &mut self.exchange {
            exchange.rearm(cx);
        }
    }

    fn finish(&mut self, end: Disconnect, cx: &ConnContext) {
        if let Some(exchange) = self.exchange.take() {
            exchange.record(end.by, end.at_stop, cx);
        }
    }
}

/// Each step returns whether it moved anything, or the signal that stops it.
impl Http1 {
    fn begin(
        &mut self,
        client: &mut Buffers,
        upstream: &mut Buffers,
        cx: &ConnContext,
    ) -> Result<bool, Signal> {
        self.relay_upload(client, upstream, cx)?;
        if !upstream.inbox.is_empty() || upstream.closed.is_some() {
            // It speaks unasked, as with a 408, or has gone: pass that on as it is.
            client.outbox.extend_from_slice(&upstream.inbox.split());
            return Err(Signal::Disconnect(Disconnect::upstream(
                upstream.closed.unwrap_or(CloseKind::Clean),
            )));
        }
        let parsed = match self.upload.is_some() || client.inbox.is_empty() {
            _ if client.is_backed_up() => return Ok(false),
            true => Ok(None),
            false => http1::parse_request(&client.inbox),
        };
        match parsed.and_then(|parsed| {
            parsed
                .map(|(head, used)| Ok((Body::declared(&head)?, head, used)))
                .transpose()
        }) {
            Ok(Some((upload, head, used))) => {
                client.inbox.advance(used);
                self.upload = upload.filter(|body| *body != Body::Sized(0));
                self.progress = Progress {
                    asked_head: head.text(":method") == "HEAD",
                    ..Progress::default()
                };
                self.exchange = Some(Box::new(Exchange::new(head, cx)));
            }
            Ok(None) => {
                client.needs_input |= self.upload.is_none();
                return client
                    .closed
                    .filter(|_| client.needs_input)
                    .map_or(Ok(false), |how| {
                        Err(Signal::Disconnect(Disconnect::client(how)))
                    });
            }
            // It may be another protocol inside TLS, and if not, the upstream's complaint is the true one.
            Err(_) if cx.upstream.is_tls() && !self.hung_up => self.raw = Some(Raw::plain()),
            Err(cause) => {
                return Err(malformed(
                    Disconnect::client(CloseKind::Abrupt),
                    "client",
                    cause,
                    cx,
                ));
            }
        }
        Ok(true)
    }

    fn carry_on(
        &mut self,
        client: &mut Buffers,
        upstream: &mut Buffers,
        cx: &ConnContext,
    ) -> Result<bool, Signal> {
        let Some(exchange) = &self.exchange else {
            return Ok(false);
        };
        match client.closed {
            Some(how) if how == CloseKind::Reset || exchange.is_held() => {
                return Err(Signal::Disconnect(Disconnect::client(how)));
            }
            // While we hold a request the upstream sees an idle connection, and in time closes it.
            _ if !self.progress.forwarded && upstream.closed.is_some() => {
                return Err(self.hang_up());
            }
            _ => {}
        }
        let (downloaded, finished) = self.relay_download(client, upstream, cx)?;
        let was_forwarded = self.progress.forwarded;
        let mut wires = Wires {
            client,
            upstream,
            progress: &mut self.progress,
        };
        let effect = if finished {
            Some(Effect::Finished)
        } else {
            self.exchange
                .as_mut()
                .and_then(|exchange| exchange.advance(&mut wires, cx))
        };
        if self.progress.upgraded {
            self.upload = Some(Body::UntilClose);
        }
        if self.progress.forwarded && !was_forwarded {
            self.download = Some(Download::Head);
            if std::mem::take(&mut self.hung_up) {
                return Err(Signal::Redial);
            }
        }
        match effect {
            Some(Effect::Finished) => self.conclude(client, upstream, cx).map(|()| true),
            Some(Effect::Connection(signal)) => Err(signal),
            Some(_) => {
                let end = if client.closed.is_some() {
                    Disconnect::client
                } else {
                    Disconnect::upstream
                };
                Err(Signal::Disconnect(end(upstream
                    .closed
                    .unwrap_or(CloseKind::Abrupt))))
            }
            None => {
                self.relay_upload(client, upstream, cx)?;
                if self
                    .exchange
                    .as_ref()
                    .is_some_and(|exchange| exchange.is_held())
                {
                    return client.closed.map_or(Ok(downloaded), |how| {
                        Err(Signal::Disconnect(Disconnect::client(how)))
                    });
                }
                upstream.close = client
                    .closed
                    .filter(|_| client.inbox.is_empty() || client.needs_input);
                let has_room = self
                    .exchange
                    .as_ref()
                    .is_some_and(|exchange| exchange.queued() < MAX_QUEUED);
                Ok(downloaded
                    || self.download.is_some()
                        && has_room
                        && !upstream.needs_input
                        && !client.is_backed_up())
            }
        }
    }

    fn conclude(
        &mut self,
        client: &Buffers,
        upstream: &Buffers,
        cx: &ConnContext,
    ) -> Result<(), Signal> {
        let Some(exchange) = self.exchange.take() else {
            return Ok(());
        };
        // A watch, a log or an exec ends in good order once its client has left.
        let abandoned =
            client.closed.is_some() && (self.progress.upgraded || exchange.request().is_endless());
        exchange.record(
            if abandoned {
                EndedBy::Client
            } else {
                EndedBy::Complete
            },
            false,
            cx,
        );
        let request = &exchange.request().head;
        if !exchange.is_injected() {
            if self.progress.upgraded {
                self.raw = Some(Raw::plain());
            } else if self.progress.until_close {
                return Err(Signal::Disconnect(Disconnect::upstream(
                    upstream.closed.unwrap_or(CloseKind::Clean),
                )));
            }
            return Ok(());
        }
        // A client that was waiting for 100 Continue may or may not send its body now.
        if request.is_last()
            || self.progress.until_close
            || self.upload.is_some() && request.get("expect").is_some()
        {
            return Err(Signal::Disconnect(Disconnect::injected(CloseKind::Clean)));
        }
        let unfinished = self.download.is_some() || self.upload.is_some();
        if std::mem::take(&mut self.progress.forwarded) && unfinished {
            Err(self.hang_up())
        } else {
            Ok(())
        }
    }

    fn hang_up(&mut self) -> Signal {
        (self.hung_up, self.download) = (true, None);
        Signal::HangUp
    }

    /// Forwards the client's body, or discards it if its request never was forwarded.
    fn relay_upload(
        &mut self,
        client: &mut Buffers,
        upstream: &mut Buffers,
        cx: &ConnContext,
    ) -> Result<(), Signal> {
        let Some(body) = &mut self.upload else {
            return Ok(());
        };
        let forwarded = self.progress.forwarded;
        if upstream.is_backed_up()
            || self
                .exchange
                .as_ref()
                .is_some_and(|exchange| !forwarded || exchange.holds_upload())
        {
            return Ok(());
        }
        let (mut input, chunked) = (&client.inbox[..], body.is_chunked());
        let ended = loop {
            match body.next(&mut input, client.closed.is_some()) {
                Ok(Some(Piece::Data(data))) if forwarded => {
                    http1::write_body(data, chunked, &mut upstream.outbox)
                }
                Ok(Some(Piece::Data(_))) => {}
                Ok(Some(Piece::End(trailers))) => {
                    if forwarded && chunked {
                        http1::write_last_chunk(trailers.as_ref(), &mut upstream.outbox);
                    }
                    break true;
                }
                Ok(None) => break false,
                Err(cause) => {
                    return Err(malformed(
                        Disconnect::client(CloseKind::Abrupt),
                        "client",
                        cause,
                        cx,
                    ));
                }
            }
        };
        let used = client.inbox.len() - input.len();
        client.inbox.advance(used);
        client.needs_input = !ended;
        self.upload.take_if(|_| ended);
        if let Some(exchange) = self.exchange.as_mut().filter(|_| used > 0) {
            exchange.note_activity(cx);
        }
        Ok(())
    }

    /// Gives the exchange the next piece of the response. Returns whether there was one, and whether it finished the exchange.
    fn relay_download(
        &mut self,
        client: &mut Buffers,
        upstream: &mut Buffers,
        cx: &ConnContext,
    ) -> Result<(bool, bool), Signal> {
        let (Some(exchange), Some(download)) = (&mut self.exchange, &mut self.download) else {
            return Ok((false, false));
        };
        if exchange.queued() >= MAX_QUEUED || client.is_backed_up() {
            return Ok((false, false));
        }
        let (mut inbox, closed) = (std::mem::take(&mut upstream.inbox), upstream.closed);
        let mut input = &inbox[..];
        let mut wires = Wires {
            client,
            upstream,
            progress: &mut self.progress,
        };
        let fed = download.feed(&mut input, closed, exchange, &mut wires, cx);
        inbox.advance(inbox.len() - input.len());
        upstream.inbox = inbox;
        let fed = fed.map_err(|cause| {
            malformed(
                Disconnect::upstream(CloseKind::Abrupt),
                "upstream",
                cause,
                cx,
            )
        })?;
        upstream.needs_input = fed == Fed::Nothing;
        self.download
            .take_if(|_| matches!(fed, Fed::Last | Fed::LastAndSent));
        Ok((fed != Fed::Nothing, fed == Fed::LastAndSent))
    }
}

#[derive(PartialEq)]
enum Fed {
    Nothing,
    Something,
    Last,
    LastAndSent,
}

impl Download {
    fn feed(
        &mut self,
        input: &mut &[u8],
        closed: Option<CloseKind>,
        exchange: &mut Exchange,
        wires: &mut Wires,
        cx: &ConnContext,
    ) -> Result<Fed, http1::Error> {
        let ending = match self {
            Self::Head => match if input.is_empty() {
                None
            } else {
                http1::parse_response(input)?
            } {
                Some((head, used)) => {
                    *input = &input[used..];
                    let body = match head.status() {
                        101 => Body::UntilClose,
                        100..200 => {
                            http1::write_response(&head, &mut wires.client.outbox);
                            return Ok(Fed::Something);
                        }
                        _ if wires.progress.bodiless(&head) => Body::Sized(0),
                        _ => Body::declared(&head)?.unwrap_or(Body::UntilClose),
                    };
                    exchange.on_response(head);
                    *self = Self::Body(body);
                    (body == Body::Sized(0))
                        .then_some(BodyEnd::Complete(None))
                        .ok_or(Fed::Something)
                }
                None => closed.map(|_| BodyEnd::Broken(0)).ok_or(Fed::Nothing),
            },
            Self::Body(body) => match body.next(input, closed.is_some())? {
                Some(Piece::Data(data)) => {
                    let last = *body == Body::Sized(0);
                    let sent = exchange.on_data(data, last, wires, cx);
                    Err(if sent {
                        Fed::LastAndSent
                    } else if last {
                        Fed::Last
                    } else {
                        Fed::Something
                    })
                }
                Some(Piece::End(trailers)) => Ok(BodyEnd::Complete(trailers)),
                None if *body == Body::UntilClose
                    && closed.is_some_and(|how| how != CloseKind::Reset) =>
                {
                    Ok(BodyEnd::Complete(None))
                }
                None => closed.map(|_| BodyEnd::Broken(0)).ok_or(Fed::Nothing),
            },
        };
        Ok(ending.map_or_else(
            |fed| fed,
            |ending| {
                exchange.on_end(ending, cx);
                Fed::Last
            },
        ))
    }
}

impl ExchangeSink for Wires<'_> {
    fn forward(&mut self, request: &Head) {
        http1::write_request(request, &mut self.upstream.outbox);
        self.progress.forwarded = true;
    }

    fn respond(&mut self, response: &Head, end: bool) {
        http1::write_response(response, &mut self.client.outbox);
        let declared = Body::declared(response).ok().flatten();
        self.progress.upgraded = response.status() == 101;
        self.progress.chunked = !self.progress.upgraded && declared.is_some_and(Body::is_chunked);
        self.progress.until_close =
            self.progress.upgraded || declared.is_none() && !self.progress.bodiless(response);
        if end && !self.progress.bodiless(response) {
            self.end(None);
        }
    }

    fn room(&self) -> usize {
        self.client.room()
    }

    fn send(&mut self, data: &[u8], end: bool) {
        http1::write_body(data, self.progress.chunked, &mut self.client.outbox);
        if end {
            self.end(None);
        }
    }

    fn end(&mut self, trailers: Option<&Head>) {
        if self.progress.chunked {
            http1::write_last_chunk(trailers, &mut self.client.outbox);
        }
    }
}

impl Progress {
    fn bodiless(&self, response: &Head) -> bool {
        self.asked_head || matches!(response.status(), 204 | 304)
    }
}

fn malformed(end: Disconnect, side: &str, cause: http1::Error, cx: &ConnContext) -> Signal {
    cx.note(&format!("the {side} sent {cause}"));
    Signal::Disconnect(end)
}
