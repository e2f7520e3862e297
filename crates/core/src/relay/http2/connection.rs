//! Reads both peers' frames, and acts on those that concern the whole connection.

use std::ops::ControlFlow::{self, Break, Continue};
use std::time::Duration;

use bytes::Buf;
use tracing::trace;

use super::going_away::GoingAway;
use super::link::{Links, Side};
use super::stream::{FrameOutcome, Stream};
use super::streams::Streams;
use crate::journal::EndedBy;
use crate::profile::GoAway;
use crate::relay::exchange::Effect;
use crate::relay::{CloseKind, Disconnect, Signal};
use crate::wire::head::Head;
use crate::wire::http2::hpack::MAX_DECODED_HEAD;
use crate::wire::http2::{Error, ErrorCode, Frame, Http2Settings, StreamFrame, StreamId};

/// The client is offered this many streams if the upstream sets no limit or a higher one.
const MAX_STREAMS: u32 = 1000;
/// A peer that leaves this much unread is not read either, or its PINGs and SETTINGS could make our
/// answers pile up without bound.
const MAX_UNSENT: usize = 4 << 20;
/// The longest that an injected reset waits for the client to acknowledge our SETTINGS.
const SETTINGS_ACK_TIMEOUT: Duration = Duration::from_secs(1);

const INJECTED_RESET: Signal = Signal::Disconnect(Disconnect::injected(CloseKind::Reset));

#[derive(Default)]
pub struct Http2Connection {
    pub streams: Streams,
    /// A `goaway` that has fired at the `connection` stage, and has not been sent yet.
    pub go_away_due: Option<GoAway>,
    state: ConnectionState,
    going_away: GoingAway,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum ConnectionState {
    /// Nothing has been sent to either peer.
    #[default]
    New,
    /// The client is neither read nor greeted yet, so that we offer it no more than the upstream does.
    AwaitingUpstreamSettings,
    Open {
        max_streams: u32,
    },
    /// An injected TCP reset is being held back; see [`Http2Connection::reset_when_ready`].
    Resetting {
        deadline: Duration,
    },
}

impl Http2Connection {
    pub fn advance(&mut self, links: &mut Links) -> ControlFlow<Signal> {
        if let ConnectionState::Resetting { deadline } = self.state {
            return Self::reset_when_ready(deadline, links);
        }
        let outcome = self.relay(links);
        if outcome != Break(INJECTED_RESET) {
            return outcome;
        }
        let deadline = links.cx.now + SETTINGS_ACK_TIMEOUT;
        self.enter(ConnectionState::Resetting { deadline });
        Self::reset_when_ready(deadline, links)
    }

    pub fn deadline(&self) -> Option<Duration> {
        match self.state {
            ConnectionState::Resetting { deadline } => Some(deadline),
            ConnectionState::New
            | ConnectionState::AwaitingUpstreamSettings
            | ConnectionState::Open { .. } => self.streams.deadline(),
        }
    }

    fn relay(&mut self, links: &mut Links) -> ControlFlow<Signal> {
        if self.state == ConnectionState::New {
            links.upstream.greet(Http2Settings {
                enable_push: Some(false),
                ..Http2Settings::default()
            });
            self.enter(ConnectionState::AwaitingUpstreamSettings);
        }
        self.read(Side::Upstream, links)?;
        if self.is_open() {
            // The requests that have just arrived are forwarded first, unless the GOAWAY is to
            // disown them.
            if let Some(fault) = self.go_away_due.take_if(|fault| fault.unprocessed) {
                self.inject_go_away(&fault, None, links)?;
            }
            self.read(Side::Client, links)?;
            if let Some(fault) = self.go_away_due.take() {
                self.inject_go_away(&fault, None, links)?;
            }
        }
        for _ in 0..self.streams.begin_round() {
            if let Some(id) = self.streams.next_turn() {
                self.advance_stream(id, links)?;
            }
        }
        self.streams.end_round();
        match self.disconnect(links) {
            Some(disconnect) => Break(disconnect.into()),
            None => Continue(()),
        }
    }

    fn read(&mut self, side: Side, links: &mut Links) -> ControlFlow<Signal> {
        // The inbox is moved out, so that frames can borrow from it while we write to the links.
        let mut inbox = std::mem::take(&mut links.to(side).buffers.inbox);
        let mut input = &inbox[..];
        let outcome = self.read_frames(side, &mut input, links);
        inbox.advance(inbox.len() - input.len());
        links.to(side).buffers.inbox = inbox;
        outcome
    }

    /// Handles one side's frames until they run out or either side cannot keep up.
    fn read_frames(
        &mut self,
        side: Side,
        input: &mut &[u8],
        links: &mut Links,
    ) -> ControlFlow<Signal> {
        loop {
            let can_read = links.to(side).buffers.waiting() < MAX_UNSENT
                && !links.to(side.other()).buffers.is_backed_up();
            links.to(side).buffers.needs_input = can_read;
            if !can_read {
                return Continue(());
            }
            let frame = match links.to(side).hop.next_frame(input) {
                Ok(Some(frame)) => frame,
                Ok(None) => return Continue(()),
                Err(cause) => return Break(connection_error(side, &cause, links)),
            };
            match self.receive(side, frame, links) {
                Ok(Some(id)) => self.advance_stream(id, links)?,
                Ok(None) => {}
                Err(cause) => return Break(connection_error(side, &cause, links)),
            }
        }
    }

    /// Returns the stream that the frame may have set moving.
    fn receive(
        &mut self,
        side: Side,
        frame: Frame,
        links: &mut Links,
    ) -> Result<Option<StreamId>, Error> {
        match frame {
            Frame::Stream(id, frame) => return self.receive_on_stream(side, id, frame, links),
            Frame::WindowUpdate(increment) => {
                links.to(side).hop.receive_window_update(increment)?
            }
            Frame::Settings(settings) => {
                links.to(side).receive_settings(&settings)?;
                for stream in self.streams.iter() {
                    stream.check_window(side, links)?;
                }
                if side == Side::Upstream {
                    self.pass_on_limits(&settings, links);
                }
            }
            Frame::SettingsAck => links.to(side).hop.receive_settings_ack()?,
            // A PING is left for the far end to answer, so that we do not hide a silent upstream.
            Frame::Ping(payload) => {
                if side == Side::Client {
                    self.going_away.unanswered_ping = Some(payload);
                }
                links.to(side.other()).send_ping(payload);
            }
            Frame::PingAck(payload) => {
                if side == Side::Upstream {
                    self.going_away.unanswered_ping = None;
                }
                links.to(side.other()).send_ping_ack(payload);
            }
            Frame::GoAway { last, code, debug } => match side {
                // A client's last stream counts pushed streams, and there are none.
                Side::Client => links.upstream.send_go_away(StreamId::ZERO, code, debug),
                Side::Upstream => {
                    self.going_away
                        .relay(last, code, debug, &mut self.streams, links)
                }
            },
        }
        Ok(None)
    }

    fn receive_on_stream(
        &mut self,
        side: Side,
        hop_id: StreamId,
        frame: StreamFrame,
        links: &mut Links,
    ) -> Result<Option<StreamId>, Error> {
        if let StreamFrame::Data { cost, .. } = frame {
            links.to(side).receive_data(cost);
        }
        let id = match side {
            Side::Client => Some(hop_id),
            Side::Upstream => self.streams.client_id(hop_id),
        };
        if let Some(id) = id
            && let Some(stream) = self.streams.get_mut(id)
        {
            let FrameOutcome::Ended(by) = stream.receive(side, frame, links) else {
                return Ok(Some(id));
            };
            self.streams.close(id, by, links);
            return Ok(None);
        }
        match side {
            Side::Client => self.receive_without_stream(hop_id, frame, links),
            // The frame was already on its way when we closed its stream.
            Side::Upstream => Ok(None),
        }
    }

    /// Takes a client's frame for a stream that is not open. Errors are answered as the apiserver
    /// answers them, so that a client that it would refuse does not work through us.
    fn receive_without_stream(
        &mut self,
        id: StreamId,
        frame: StreamFrame,
        links: &mut Links,
    ) -> Result<Option<StreamId>, Error> {
        // The client sent this before it had our GOAWAY.
        if self.going_away.has_disowned(id) {
            return Ok(None);
        }
        let was_opened = id.is_client_initiated() && id <= links.client.hop.last_stream;
        match frame {
            StreamFrame::Malformed(cause) => {
                links.note_error(Side::Client, &cause);
                links.client.send_reset(id, cause.code());
            }
            StreamFrame::Headers { head, end } if !was_opened => {
                return self.open_stream(id, head, end, links);
            }
            _ if !was_opened => {
                return Err(Error::Protocol(
                    "a frame on an HTTP/2 stream that it had not opened",
                ));
            }
            StreamFrame::Headers { head, .. } if head.get(":method").is_some() => {
                return Err(Error::Protocol(
                    "an HTTP/2 stream id that is not above its last",
                ));
            }
            StreamFrame::Data { .. } => links.client.send_reset(id, ErrorCode::STREAM_CLOSED),
            // Trailers and these two may have been on their way when we closed the stream.
            StreamFrame::Headers { .. } | StreamFrame::Reset(_) | StreamFrame::WindowUpdate(_) => {}
        }
        Ok(None)
    }

    fn open_stream(
        &mut self,
        id: StreamId,
        request: Head,
        end: bool,
        links: &mut Links,
    ) -> Result<Option<StreamId>, Error> {
        if !id.is_client_initiated() {
            return Err(Error::Protocol("an even HTTP/2 stream id"));
        }
        links.client.hop.last_stream = id;
        if !self.has_room_for_a_stream() {
            links.client.send_reset(id, ErrorCode::REFUSED_STREAM);
            return Ok(None);
        }
        self.streams
            .insert(id, Stream::open(id, request, end, links.cx));
        Ok(Some(id))
    }

    /// Offers the client the upstream's limits, as far as they are within our own.
    fn pass_on_limits(&mut self, upstream: &Http2Settings, links: &mut Links) {
        let offered = upstream
            .max_concurrent_streams
            .map(|limit| limit.min(MAX_STREAMS));
        if self.state == ConnectionState::AwaitingUpstreamSettings {
            let max_streams = offered.unwrap_or(MAX_STREAMS);
            let max_head = upstream.max_header_list_size.unwrap_or(u32::MAX);
            links.client.greet(Http2Settings {
                max_concurrent_streams: Some(max_streams),
                max_header_list_size: Some(max_head.min(MAX_DECODED_HEAD as u32)),
                ..Http2Settings::default()
            });
            self.enter(ConnectionState::Open { max_streams });
        } else if let Some(max_streams) = offered
            && self.state != (ConnectionState::Open { max_streams })
        {
            links.client.send_settings(Http2Settings {
                max_concurrent_streams: Some(max_streams),
                ..Http2Settings::default()
            });
            self.enter(ConnectionState::Open { max_streams });
        }
    }

    /// Advances a stream, and does for it what its exchange cannot.
    fn advance_stream(&mut self, id: StreamId, links: &mut Links) -> ControlFlow<Signal> {
        while let Some(effect) = self.streams.advance(id, links) {
            match effect {
                Effect::Finished => self.streams.close(id, EndedBy::Complete, links),
                Effect::Broken(code) => self.streams.reset(id, code, EndedBy::Upstream, links),
                Effect::ResetStream(code) => self.streams.reset(id, code, EndedBy::Injected, links),
                Effect::GoAway(fault) => self.inject_go_away(&fault, Some(id), links)?,
                Effect::Connection(signal) => return Break(signal),
            }
        }
        Continue(())
    }

    fn inject_go_away(
        &mut self,
        fault: &GoAway,
        subject: Option<StreamId>,
        links: &mut Links,
    ) -> ControlFlow<Signal> {
        self.going_away
            .inject(fault, subject, &mut self.streams, links);
        if fault.close {
            return Break(Disconnect::injected(CloseKind::Abrupt).into());
        }
        Continue(())
    }

    /// Returns how the connection ends, if it is time. A side's FIN counts only after its frames.
    fn disconnect(&mut self, links: &mut Links) -> Option<Disconnect> {
        let client = &links.client.buffers;
        if let Some(how) = client.closed
            && (client.needs_input || !self.is_open() || how == CloseKind::Reset)
        {
            return Some(Disconnect::client(how));
        }
        if self.going_away.is_injected() && self.streams.is_empty() {
            return Some(Disconnect::injected(CloseKind::Clean));
        }
        let upstream = &links.upstream.buffers;
        if let Some(how) = upstream.closed
            && upstream.needs_input
        {
            return self
                .going_away
                .after_upstream_closed(how, &mut self.streams, links);
        }
        None
    }

    /// Holds an injected reset back until the client has acknowledged our SETTINGS.
    ///
    /// A socket reports a reset only once. If the client's write of that acknowledgement met it, the
    /// client's read would see a plain EOF, and the fault would look like another one.
    fn reset_when_ready(deadline: Duration, links: &mut Links) -> ControlFlow<Signal> {
        let client = &mut links.client;
        let mut input = &client.buffers.inbox[..];
        while !client.hop.has_acknowledged_settings()
            && let Ok(Some(frame)) = client.hop.next_frame(&mut input)
        {
            if matches!(frame, Frame::SettingsAck) {
                // This cannot fail, since an acknowledgement is still owed.
                _ = client.hop.receive_settings_ack();
            }
        }
        let used = client.buffers.inbox.len() - input.len();
        client.buffers.inbox.advance(used);
        links.upstream.buffers.needs_input = false;

        if client.hop.has_acknowledged_settings()
            || client.buffers.closed.is_some()
            || deadline <= links.cx.now
        {
            return Break(INJECTED_RESET);
        }
        Continue(())
    }

    fn is_open(&self) -> bool {
        matches!(self.state, ConnectionState::Open { .. })
    }

    fn has_room_for_a_stream(&self) -> bool {
        match self.state {
            ConnectionState::Open { max_streams } => self.streams.len() < max_streams as usize,
            ConnectionState::New
            | ConnectionState::AwaitingUpstreamSettings
            | ConnectionState::Resetting { .. } => false,
        }
    }

    fn enter(&mut self, state: ConnectionState) {
        trace!("HTTP/2 connection: {:?} -> {state:?}", self.state);
        self.state = state;
    }
}

/// Tells the peer that broke the protocol, and the log, why the connection ends.
fn connection_error(side: Side, cause: &Error, links: &mut Links) -> Signal {
    links.note_error(side, cause);
    match side {
        Side::Client => {
            links
                .client
                .send_go_away(links.client.hop.last_stream, cause.code(), &[]);
            Disconnect::client(CloseKind::Clean).into()
        }
        Side::Upstream => {
            links
                .upstream
                .send_go_away(StreamId::ZERO, cause.code(), &[]);
            Disconnect::upstream(CloseKind::Abrupt).into()
        }
    }
}
