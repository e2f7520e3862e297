//! Relays HTTP/2 frame by frame.
//!
//! No HTTP/2 library lets its user choose a GOAWAY's last stream and debug data, reset a stream
//! right after byte N, or leave a PING for the server to answer, so the frames are handled here.
//! Header compression, flow control and stream ids are per hop; all else is passed on.

mod going_away;
mod hop;
mod stream;

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use bytes::Buf;

use self::hop::{Hop, Side};
use self::stream::{Stream, Wires};
use super::exchange::{Effect, Exchange};
use super::{Buffers, CloseKind, ConnContext, Disconnect, Relay, Signal};
use crate::fault::earliest;
use crate::journal::EndedBy;
use crate::profile::GoAway;
use crate::wire::http2::frame::{self, Error, Frame};
use crate::wire::head::{Head, MAX_HEAD};

/// Offered when the upstream sets no limit or a higher one.
const MAX_STREAMS: u32 = 1000;
/// A peer that leaves this much of our answers unread is not read either.
const MAX_UNSENT: usize = 4 << 20;

#[derive(Default)]
pub struct Http2 {
    client: Hop,
    upstream: Hop,
    /// By the client's id.
    streams: BTreeMap<u32, Box<Stream>>,
    /// The client's id for each of the upstream's.
    client_ids: BTreeMap<u32, u32>,
    /// Streams that wait for room or for a time. They take turns at being first.
    waiting: VecDeque<u32>,
    deadline: Option<Duration>,
    greeted_upstream: bool,
    preface_read: bool,
    /// Known once the upstream's SETTINGS have come, which is when the client gets ours.
    max_streams: Option<u32>,
    /// The last stream that a GOAWAY to the client has allowed, and whose GOAWAY it was.
    went_away: Option<(u32, EndedBy)>,
    upstream_went_away: bool,
    /// The client's latest PING, until the upstream answers it.
    unanswered_ping: Option<[u8; 8]>,
    go_away_due: Option<GoAway>,
    /// Whether the client has acknowledged our SETTINGS.
    settled: bool,
    /// A `reset` has fired, and waits for that.
    resetting: bool,
}

/// The two legs and the moment.
struct Turn<'a> {
    client: &'a mut Buffers,
    upstream: &'a mut Buffers,
    cx: &'a ConnContext<'a>,
}

impl Relay for Http2 {
    fn advance(
        &mut self,
        client: &mut Buffers,
        upstream: &mut Buffers,
        cx: &ConnContext,
    ) -> Option<Signal> {
        let turn = &mut Turn {
            client,
            upstream,
            cx,
        };
        let signal = if self.resetting {
            None
        } else {
            self.take_turn(turn).err()
        };
        self.time_reset(signal, turn)
    }

    fn deadline(&self) -> Option<Duration> {
        self.deadline
    }

    fn rearm(&mut self, cx: &ConnContext) {
        self.waiting = self.streams.keys().copied().collect();
        for stream in self.streams.values_mut() {
            stream.exchange.rearm(cx);
            stream.waiting = true;
        }
    }

    fn go_away(&mut self, go_away: GoAway) {
        self.go_away_due = Some(go_away);
    }

    fn finish(&mut self, end: Disconnect, cx: &ConnContext) {
        std::mem::take(&mut self.streams)
            .values()
            .for_each(|stream| stream.exchange.record(end.by, end.at_stop, cx));
    }
}

impl Http2 {
    fn take_turn(&mut self, turn: &mut Turn) -> Result<(), Signal> {
        if !std::mem::replace(&mut self.greeted_upstream, true) {
            turn.upstream.outbox.extend_from_slice(frame::PREFACE);
            Side::Upstream.greet(&[(frame::ENABLE_PUSH, 0)], &mut turn.upstream.outbox);
        }
        self.read(Side::Upstream, turn)?;
        if self.max_streams.is_some() {
            self.read(Side::Client, turn)?;
            if let Some(go_away) = self.go_away_due.take() {
                self.inject_go_away(&go_away, self.client.last_stream, turn)?;
            }
        }
        self.deadline = None;
        for _ in 0..self.waiting.len() {
            let Some(id) = self.waiting.pop_front() else {
                break;
            };
            if let Some(stream) = self.streams.get_mut(&id) {
                stream.waiting = false;
                self.advance_stream(id, turn)?;
            }
        }
        self.waiting.rotate_left(self.waiting.len().min(1));
        self.ending(turn)
            .map_or(Ok(()), |end| Err(Signal::Disconnect(end)))
    }

    /// Handles one side's frames until they run out or the other side cannot keep up.
    fn read(&mut self, side: Side, turn: &mut Turn) -> Result<(), Signal> {
        let mut inbox = std::mem::take(&mut turn.sink(side).0.inbox);
        let mut input = &inbox[..];
        let outcome = loop {
            let (own, other) = turn.sink(side);
            own.needs_input = own.waiting() < MAX_UNSENT && !other.is_backed_up();
            if !own.needs_input {
                break Ok(());
            }
            let handled = match self.next_frame(side, &mut input) {
                Ok(None) => break Ok(()),
                Ok(Some(frame)) => self.handle(side, frame, turn),
                Err(cause) => Err(cause),
            };
            let advanced = match handled {
                Ok(touched) => touched.map_or(Ok(()), |id| self.advance_stream(id, turn)),
                Err(cause) => Err(self.protocol_error(side, &cause, turn)),
            };
            if advanced.is_err() {
                break advanced;
            }
        };
        inbox.advance(inbox.len() - input.len());
        turn.sink(side).0.inbox = inbox;
        outcome
    }

    fn next_frame<'a>(
        &mut self,
        side: Side,
        input: &mut &'a [u8],
    ) -> Result<Option<Frame<'a>>, Error> {
        if side == Side::Client && !self.preface_read {
            match input.strip_prefix(frame::PREFACE) {
                Some(rest) => (*input, self.preface_read) = (rest, true),
                None if frame::PREFACE.starts_with(input) => return Ok(None),
                None => return Err(Error::Protocol("no HTTP/2 preface")),
            }
        }
        self.hop(side).reader.next(input)
    }

    /// Returns the stream that the frame may have set moving.
    fn handle(&mut self, side: Side, frame: Frame, turn: &mut Turn) -> Result<Option<u32>, Error> {
        match frame {
            Frame::Headers { stream, head, end }
                if side == Side::Client && stream > self.client.last_stream =>
            {
                return self.open(stream, head, end, turn);
            }
            Frame::WindowUpdate {
                stream: 0,
                increment,
            } => self.hop(side).window += i64::from(increment),
            Frame::Data { stream, .. }
            | Frame::Headers { stream, .. }
            | Frame::Reset { stream, .. }
            | Frame::WindowUpdate { stream, .. } => {
                if let Frame::Data { cost, .. } = frame {
                    self.hop(side).received(cost, &mut turn.sink(side).0.outbox);
                }
                let id = if side == Side::Client {
                    Some(stream)
                } else {
                    self.client_ids.get(&stream).copied()
                };
                // Frames for a stream that we have closed were already on their way.
                let Some((id, stream)) = id.and_then(|id| Some((id, self.streams.get_mut(&id)?)))
                else {
                    return Ok(None);
                };
                let mut wires = Wires {
                    hops: (&mut self.client, &mut self.upstream),
                    client: turn.client,
                    upstream: turn.upstream,
                };
                match stream.handle(side, frame, &mut wires, turn.cx)? {
                    Some(by) => self.close(id, by, turn),
                    None => return Ok(Some(id)),
                }
            }
            Frame::Settings(settings) => self.settle(side, &settings, turn)?,
            Frame::SettingsAck => self.settled |= side == Side::Client,
            Frame::Ping { payload, ack } => {
                if (side == Side::Client) != ack {
                    self.unanswered_ping = (!ack).then_some(payload);
                }
                frame::write_ping(&mut turn.sink(side).1.outbox, payload, ack);
            }
            Frame::GoAway { code, debug, .. } if side == Side::Client => {
                frame::write_go_away(&mut turn.upstream.outbox, 0, code, debug)
            }
            Frame::GoAway { last, code, debug } => self.relay_go_away(last, code, debug, turn),
        }
        Ok(None)
    }

    fn open(
        &mut self,
        id: u32,
        head: Head,
        end: bool,
        turn: &mut Turn,
    ) -> Result<Option<u32>, Error> {
        if id.is_multiple_of(2) {
            return Err(Error::Protocol("an even HTTP/2 stream id"));
        }
        self.client.last_stream = id;
        if self.went_away.is_some_and(|(last, _)| id > last) {
            return Ok(None);
        } else if self.streams.len() >= self.max_streams.unwrap_or(0) as usize {
            frame::write_reset(&mut turn.client.outbox, id, frame::REFUSED_STREAM);
            return Ok(None);
        }
        self.streams.insert(
            id,
            Box::new(Stream::new(id, Exchange::new(head, turn.cx), end)),
        );
        Ok(Some(id))
    }

    fn settle(
        &mut self,
        side: Side,
        settings: &[(u16, u32)],
        turn: &mut Turn,
    ) -> Result<(), Error> {
        self.hop(side).apply(settings)?;
        frame::write_settings_ack(&mut turn.sink(side).0.outbox);
        let value = |wanted| {
            settings
                .iter()
                .rfind(|setting| setting.0 == wanted)
                .map(|setting| setting.1)
        };
        let offered = value(frame::MAX_STREAMS)
            .or(self.max_streams)
            .map_or(MAX_STREAMS, |limit| limit.min(MAX_STREAMS));
        match (side == Side::Upstream).then(|| self.max_streams.replace(offered)) {
            Some(None) => {
                let head_limit = value(frame::MAX_HEADER_LIST)
                    .unwrap_or(u32::MAX)
                    .min(2 * MAX_HEAD as u32);
                Side::Client.greet(
                    &[
                        (frame::MAX_STREAMS, offered),
                        (frame::MAX_HEADER_LIST, head_limit),
                    ],
                    &mut turn.client.outbox,
                );
            }
            Some(Some(before)) if before != offered => {
                frame::write_settings(&mut turn.client.outbox, &[(frame::MAX_STREAMS, offered)])
            }
            _ => {}
        }
        Ok(())
    }

    fn advance_stream(&mut self, id: u32, turn: &mut Turn) -> Result<(), Signal> {
        while let Some(stream) = self.streams.get_mut(&id) {
            let may_forward = !self.upstream_went_away && turn.upstream.closed.is_none();
            let unforwarded = stream.upstream_id().is_none();
            let mut wires = Wires {
                hops: (&mut self.client, &mut self.upstream),
                client: turn.client,
                upstream: turn.upstream,
            };
            let effect = stream.advance(may_forward, &mut wires, turn.cx);
            self.client_ids.extend(
                stream
                    .upstream_id()
                    .filter(|_| unforwarded)
                    .map(|upstream_id| (upstream_id, id)),
            );
            if (effect.is_some() || stream.is_waiting())
                && !std::mem::replace(&mut stream.waiting, true)
            {
                self.waiting.push_back(id);
            }
            let (code, by) = match effect {
                None => {
                    self.deadline = earliest(self.deadline, stream.exchange.deadline());
                    break;
                }
                Some(Effect::Connection(signal)) => return Err(signal),
                Some(Effect::GoAway(go_away)) => {
                    self.inject_go_away(&go_away, id, turn)?;
                    continue;
                }
                Some(Effect::Finished) => (None, EndedBy::Complete),
                Some(Effect::Broken(code)) => (Some(code), EndedBy::Upstream),
                Some(Effect::ResetStream(code)) => (Some(code), EndedBy::Injected),
            };
            if let Some(code) = code {
                stream.reset_client(code, &mut turn.client.outbox);
            }
            self.close(id, by, turn);
        }
        Ok(())
    }

    fn close(&mut self, id: u32, by: EndedBy, turn: &mut Turn) {
        let Some(mut stream) = self.streams.remove(&id) else {
            return;
        };
        if let Some(upstream_id) = stream.upstream_id() {
            self.client_ids.remove(&upstream_id);
        }
        stream.close(by, &mut turn.client.outbox, &mut turn.upstream.outbox);
        stream.exchange.record(by, false, turn.cx);
    }

    fn protocol_error(&mut self, side: Side, cause: &Error, turn: &mut Turn) -> Signal {
        let (name, last, end) = match side {
            Side::Client => (
                "client",
                self.client.last_stream,
                Disconnect::client(CloseKind::Clean),
            ),
            Side::Upstream => ("upstream", 0, Disconnect::upstream(CloseKind::Abrupt)),
        };
        turn.cx.note(&format!("the {name} sent {cause}"));
        frame::write_go_away(&mut turn.sink(side).0.outbox, last, cause.code(), &[]);
        Signal::Disconnect(end)
    }

    fn hop(&mut self, side: Side) -> &mut Hop {
        if side == Side::Client {
            &mut self.client
        } else {
            &mut self.upstream
        }
    }
}

impl Turn<'_> {
    /// That side's leg, and the other's.
    fn sink(&mut self, side: Side) -> (&mut Buffers, &mut Buffers) {
        if side == Side::Client {
            (self.client, self.upstream)
        } else {
            (self.upstream, self.client)
        }
    }
}
