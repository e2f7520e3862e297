use super::support::pair;
use crate::relay::simulation::SimulatedProtocol;
use crate::relay::{CloseKind, Disconnect, Signal};

#[test]
fn each_direction_closes_on_its_own_and_the_first_to_close_is_blamed() {
    let mut pair = pair(SimulatedProtocol::Plain, "");
    pair.client.send(b"question");
    pair.client.close(CloseKind::Abrupt);
    pair.drive();
    assert_eq!(pair.upstream.text(), "question");
    assert_eq!(pair.upstream.buffers.close, Some(CloseKind::Abrupt));
    assert_eq!(pair.disconnect, None);

    pair.upstream.send(b"answer");
    pair.upstream.close(CloseKind::Clean);
    pair.drive();
    assert_eq!(pair.client.text(), "answer");
    assert_eq!(pair.disconnect, Some(Disconnect::client(CloseKind::Abrupt)));
}

#[test]
fn a_reset_ends_both_directions_after_what_came_before_it() {
    let mut pair = pair(SimulatedProtocol::Plain, "");
    pair.upstream.send(b"last words");
    pair.upstream.close(CloseKind::Reset);
    pair.drive();
    assert_eq!(pair.client.text(), "last words");
    assert_eq!(
        pair.disconnect,
        Some(Disconnect::upstream(CloseKind::Reset))
    );
}

#[test]
fn tls_is_established_by_the_clients_first_encrypted_record() {
    let mut pair = pair(SimulatedProtocol::PassthroughTls, "");
    // The payload of this handshake record looks like the type of an encrypted one.
    let handshake = b"\x16\x03\x01\x00\x02\x17\x17";
    for byte in handshake {
        pair.client_sends([*byte]);
    }
    pair.upstream_sends(b"\x17\x03\x03\x00\x00");
    assert_eq!(pair.signals, []);
    assert!(!pair.relay.is_verbatim());

    pair.client_sends(b"\x17");
    assert_eq!(pair.signals, [Signal::Established]);
    assert!(pair.relay.is_verbatim());
    assert_eq!(pair.upstream.received.len(), handshake.len() + 1);
}

#[test]
fn a_client_that_does_not_read_holds_the_upstream_back() {
    let mut pair = pair(SimulatedProtocol::Plain, "");
    pair.client.stalled = true;
    pair.upstream_sends(vec![1; 4 << 20]);
    assert!(pair.upstream.unread.len() > 3 << 20);

    pair.client.stalled = false;
    pair.drive();
    assert_eq!(pair.client.received.len(), 4 << 20);
}

#[test]
fn a_close_waits_behind_bytes_that_a_slow_client_has_no_room_for() {
    let mut pair = pair(SimulatedProtocol::Plain, "");
    pair.client.stalled = true;
    pair.upstream_sends(vec![1; 256 << 10]);
    pair.upstream.send(b"tail");
    pair.upstream.close(CloseKind::Abrupt);
    pair.drive();
    assert_eq!(pair.client.buffers.close, None);

    pair.client.stalled = false;
    pair.drive();
    assert!(pair.client.received.ends_with(b"tail"));
    assert_eq!(pair.client.buffers.close, Some(CloseKind::Abrupt));
}
