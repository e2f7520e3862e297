//! Any bytes in both directions, each followed by a close, through the raw relay.

use super::choices::{Choices, assert_same_bytes};
use super::pair::{Pair, SimulatedPeer, SimulatedProtocol};
use crate::relay::CloseKind;
use crate::schedule::Plan;

pub fn check(no_rules: Plan, choices: &mut Choices) {
    let protocol = if choices.one_in(2) {
        SimulatedProtocol::Plain
    } else {
        SimulatedProtocol::PassthroughTls
    };
    let mut pair = Pair::new(protocol, no_rules);
    // The upload begins with a handshake record and an encrypted one, which the relay looks for.
    let upload = [b"\x16\x03\x01\x00\x02hi\x17", choices.body()].concat();
    let download = choices.body();

    let mut upload_left = &upload[..];
    let mut download_left = download;
    while !upload_left.is_empty() || !download_left.is_empty() {
        send_piece(&mut upload_left, &mut pair.client, choices);
        send_piece(&mut download_left, &mut pair.upstream, choices);
        choices.stall_or_resume(&mut pair);
        pair.drive();
    }
    pair.client.stalled = false;
    pair.upstream.stalled = false;
    pair.drive();

    assert_same_bytes("the upload", &pair.upstream.received, &upload);
    assert_same_bytes("the download", &pair.client.received, download);
    assert!(pair.relay.is_established());
    assert_eq!(pair.client.buffers.close, Some(CloseKind::Abrupt));
    assert_eq!(pair.upstream.buffers.close, Some(CloseKind::Abrupt));
    assert!(pair.disconnect.is_some());
}

fn send_piece(left: &mut &[u8], from: &mut SimulatedPeer, choices: &mut Choices) {
    let (piece, rest) = left.split_at(choices.piece(left.len()));
    from.send(piece);
    *left = rest;
    if left.is_empty() {
        from.close(CloseKind::Abrupt);
    }
}
