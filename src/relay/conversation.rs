//! Plays both peers to a relay with no sockets, for property tests and the fuzzer.

use std::time::Duration;

use super::http1::Http1;
use super::http2::Http2;
use super::{Buffers, CloseKind, Disconnect, Relay, Signal};
use crate::fault::Fixture;
use crate::profile::Client;
use crate::schedule::Plan;

/// `script` is a run of steps, a millisecond apart: an action, a length and that many bytes.
pub fn converse(http2: bool, plan: &Plan, mut script: &[u8]) {
    let mut relay: Box<dyn Relay> = if http2 {
        Box::new(Http2::default())
    } else {
        Box::new(Http1::default())
    };
    let fixture = Fixture::new(Client {
        http2,
        ..Client::default()
    });
    let mut cx = fixture.context(plan, Duration::ZERO);
    let mut sink = [Buffers::default(), Buffers::default()];
    while let Some(&[action, length]) = script.split_off(..2) {
        let bytes = script
            .split_off(..script.len().min(length.into()))
            .unwrap_or_default();
        let buffers = &mut sink[usize::from(action & 1)];
        match action >> 1 {
            1 => relay.rearm(&cx),
            2 => buffers.closed = Some(CloseKind::Abrupt),
            3 => buffers.unsent = usize::from(length) << 13,
            _ if buffers.closed.is_none() => buffers.inbox.extend_from_slice(bytes),
            _ => {}
        }
        cx.now += Duration::from_millis(1);
        let [client, upstream] = &mut sink;
        loop {
            match relay.advance(client, upstream, &cx) {
                Some(Signal::Disconnect(end)) => return relay.finish(end, &cx),
                Some(Signal::HangUp | Signal::Redial) => *upstream = Buffers::default(),
                Some(_) => {}
                None => break,
            }
        }
        // The pump would spin on a time that has already come.
        assert!(relay.deadline().is_none_or(|deadline| deadline > cx.now));
        sink.iter_mut().for_each(|buffers| buffers.outbox.clear());
    }
    relay.finish(Disconnect::STOPPED, &cx);
}
