//! Lets both peers send anything at all, to show that no input makes a relay panic or spin.

use std::time::Duration;

use super::pair::{Pair, SimulatedProtocol};
use crate::relay::{CloseKind, Disconnect};
use crate::schedule::Plan;

const REARM: u8 = 1;
const CLOSE: u8 = 2;
const STALL_OR_RESUME: u8 = 3;

/// Plays `script`, which is a run of steps a millisecond apart.
///
/// A step is an action, a length and that many bytes. The action's low bit picks the peer, and the
/// rest is one of the constants above, or else means that the peer sends the bytes.
pub fn converse(http2: bool, plan: Plan, mut script: &[u8]) {
    let protocol = if http2 {
        SimulatedProtocol::Http2
    } else {
        SimulatedProtocol::Http1
    };
    let mut pair = Pair::new(protocol, plan);
    while let &[action, length, ref rest @ ..] = script {
        let (bytes, later) = rest.split_at(rest.len().min(length.into()));
        script = later;
        let peer = if action & 1 == 0 {
            &mut pair.client
        } else {
            &mut pair.upstream
        };
        match action >> 1 {
            REARM => pair.rearm(),
            CLOSE => peer.close(CloseKind::Abrupt),
            STALL_OR_RESUME => {
                peer.stalled = !peer.stalled;
                // A script is too short to fill the buffers, so it says how full they are.
                peer.buffers.outbox.resize(usize::from(length) << 13, 0);
            }
            _ => peer.send(bytes),
        }
        pair.now += Duration::from_millis(1);
        pair.drive();
        pair.client.received.clear();
        pair.upstream.received.clear();
    }
    let cx = pair.fixture.context(&pair.plan, pair.now);
    pair.relay.finish(Disconnect::STOPPED, &cx);
}
