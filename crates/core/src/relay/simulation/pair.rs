//! A relay between two simulated peers. This file does for it what the driver does.

use std::time::Duration;

use bytes::BytesMut;

use crate::fault::Fixture;
use crate::profile::ClientFacts;
use crate::relay::http1::Http1;
use crate::relay::http2::Http2;
use crate::relay::raw::Raw;
use crate::relay::{Buffers, CloseKind, Disconnect, Relay, Signal};
use crate::schedule::Plan;

/// The driver reads only this far ahead of a relay that has not asked for more.
const READ_AHEAD: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum SimulatedProtocol {
    Plain,
    PassthroughTls,
    Http1,
    Http2,
}

pub struct Pair {
    pub relay: Box<dyn Relay>,
    pub plan: Plan,
    pub fixture: Fixture,
    pub now: Duration,
    pub client: SimulatedPeer,
    pub upstream: SimulatedPeer,
    /// Every signal so far but the disconnect.
    pub signals: Vec<Signal>,
    pub disconnect: Option<Disconnect>,
}

/// The client or the upstream, and the socket between it and the relay.
#[derive(Default)]
pub struct SimulatedPeer {
    /// What it has read, and the test has not taken.
    pub received: BytesMut,
    /// While this is set it reads nothing, so what is sent to it backs up.
    pub stalled: bool,
    pub buffers: Buffers,
    /// What it has written, and the relay has not read.
    pub unread: BytesMut,
    closed: Option<CloseKind>,
    /// What the relay has written, and it has not read.
    unsent: BytesMut,
    /// The relay has asked to stop sending to it, so whatever the relay writes later is lost.
    is_shut_off: bool,
}

impl Pair {
    pub fn new(protocol: SimulatedProtocol, plan: Plan) -> Self {
        let relay: Box<dyn Relay> = match protocol {
            SimulatedProtocol::Plain => Box::new(Raw::plain()),
            SimulatedProtocol::PassthroughTls => Box::new(Raw::tls()),
            SimulatedProtocol::Http1 => Box::new(Http1::default()),
            SimulatedProtocol::Http2 => Box::new(Http2::default()),
        };
        let client = ClientFacts {
            http2: protocol == SimulatedProtocol::Http2,
            ..ClientFacts::default()
        };
        Self {
            relay,
            plan,
            fixture: Fixture::new(client),
            now: Duration::ZERO,
            client: SimulatedPeer::default(),
            upstream: SimulatedPeer::default(),
            signals: Vec::new(),
            disconnect: None,
        }
    }

    /// Reads, relays and writes until nothing moves. No time passes.
    pub fn drive(&mut self) {
        while self.disconnect.is_none() {
            self.client.fill_inbox();
            self.upstream.fill_inbox();
            let cx = self.fixture.context(&self.plan, self.now);
            let signal =
                self.relay
                    .advance(&mut self.client.buffers, &mut self.upstream.buffers, &cx);
            if let Some(signal) = signal {
                self.obey(signal);
                continue;
            }
            let wrote = self.client.flush() + self.upstream.flush() > 0;
            if !wrote && !self.client.has_input() && !self.upstream.has_input() {
                let is_past = self
                    .relay
                    .deadline()
                    .is_some_and(|deadline| deadline <= self.now);
                assert!(
                    !is_past,
                    "the driver would spin on a deadline that has come"
                );
                return;
            }
        }
        self.client.flush();
        self.upstream.flush();
    }

    /// Tells the relay that the profile has been switched.
    pub fn rearm(&mut self) {
        self.relay
            .rearm(&self.fixture.context(&self.plan, self.now));
    }

    fn obey(&mut self, signal: Signal) {
        match signal {
            Signal::Disconnect(disconnect) => {
                self.relay
                    .finish(disconnect, &self.fixture.context(&self.plan, self.now));
                self.disconnect = Some(disconnect);
                return;
            }
            Signal::HangUp => self.upstream = SimulatedPeer::default(),
            Signal::Established | Signal::Redial | Signal::Blackhole(_) => {}
        }
        self.signals.push(signal);
    }
}

impl SimulatedPeer {
    pub fn send(&mut self, bytes: &[u8]) {
        if self.closed.is_none() {
            self.unread.extend_from_slice(bytes);
        }
    }

    /// The relay learns of the close after all that was sent before it.
    pub fn close(&mut self, how: CloseKind) {
        self.closed.get_or_insert(how);
    }

    /// Whether the driver would read from this peer now, and get something.
    fn has_input(&self) -> bool {
        let wanted = self.buffers.needs_input || self.buffers.inbox.len() < READ_AHEAD;
        let available = !self.unread.is_empty() || self.buffers.closed != self.closed;
        wanted && available
    }

    fn fill_inbox(&mut self) {
        if !self.has_input() {
            return;
        }
        if self.unread.is_empty() {
            self.buffers.closed = self.closed;
            return;
        }
        let count = self.unread.len().min(READ_AHEAD);
        self.buffers
            .inbox
            .extend_from_slice(&self.unread.split_to(count));
    }

    /// Returns a count of the bytes that moved.
    fn flush(&mut self) -> usize {
        let mut moved = self.buffers.outbox.len();
        if !self.is_shut_off {
            self.unsent.extend_from_slice(&self.buffers.outbox);
        }
        self.buffers.outbox.clear();
        self.is_shut_off = self.buffers.close.is_some();
        if !self.stalled {
            moved += self.unsent.len();
            self.received.extend_from_slice(&self.unsent);
            self.unsent.clear();
        }
        self.buffers.unsent = self.unsent.len();
        moved
    }
}
