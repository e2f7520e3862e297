//! Concurrent HTTP/2 requests and their responses. Frames belong to one hop, so it is each
//! message's fields, body and trailers that must pass unchanged.

use std::collections::BTreeMap;

use bytes::Buf;

use super::choices::{Choices, assert_same_bytes};
use super::http2_peer::{Http2Message, Http2Peer};
use super::pair::{Pair, SimulatedProtocol};
use crate::schedule::Plan;
use crate::wire::head::Head;
use crate::wire::http2::{DEFAULT_FRAME_SIZE, PREFACE, StreamId};

type Messages = BTreeMap<StreamId, Http2Message>;

pub fn check(no_rules: Plan, choices: &mut Choices) {
    let mut pair = Pair::new(SimulatedProtocol::Http2, no_rules);
    pair.drive();
    assert!(pair.upstream.received.starts_with(PREFACE));
    pair.upstream.received.advance(PREFACE.len());
    let mut client = Http2Peer::new(PREFACE, choices);
    let mut upstream = Http2Peer::new(&[], choices);

    let mut requests = Messages::new();
    for index in 0..=choices.below(3) as u32 {
        let id = StreamId::new(2 * index + 1);
        let request = message(request_head(&pair.fixture.upstream.authority), choices);
        client.begin(id, request.clone());
        requests.insert(id, request);
    }

    let mut responses = Messages::new();
    let mut was_idle = false;
    loop {
        let client_moved = client.take_turn(&mut pair.client, choices);
        let upstream_moved = upstream.take_turn(&mut pair.upstream, choices);
        let unanswered = upstream
            .received
            .keys()
            .find(|id| !responses.contains_key(id));
        let is_idle = !client_moved && !upstream_moved && unanswered.is_none();
        if let Some(&id) = unanswered {
            let response = message(Head::response(200), choices);
            upstream.begin(id, response.clone());
            responses.insert(id, response);
        }
        // One idle turn may be due to a stall. A second means that all is sent, or is stuck.
        if is_idle && was_idle {
            break;
        }
        choices.stall_or_resume(&mut pair);
        if is_idle {
            pair.client.stalled = false;
            pair.upstream.stalled = false;
        }
        was_idle = is_idle;
        pair.drive();
    }

    assert_same_messages("request", &upstream.received, &requests);
    assert_same_messages("response", &client.received, &responses);
    assert_eq!(pair.signals, []);
    assert_eq!(pair.disconnect, None);
}

fn request_head(authority: &str) -> Head {
    let mut head = Head::new();
    head.push(":method", "POST");
    head.push(":scheme", "https");
    head.push(":authority", authority);
    head.push(":path", "/api/v1/pods");
    head.push_never_indexed("authorization", "Bearer token");
    head
}

fn message(mut head: Head, choices: &mut Choices) -> Http2Message {
    head.push("x-twice", "1");
    head.push("x-twice", "");
    if choices.one_in(8) {
        head.push("x-large", "v".repeat(choices.below(3 * DEFAULT_FRAME_SIZE)));
    }
    let mut message = Http2Message {
        head,
        ..Http2Message::default()
    };
    if !choices.one_in(4) {
        message.body = choices.body().into();
    }
    if choices.one_in(4) {
        message.trailers.insert(Head::new()).push("x-sum", "1");
    }
    message
}

fn assert_same_messages(what: &str, received: &Messages, sent: &Messages) {
    assert_eq!(
        Vec::from_iter(received.keys()),
        Vec::from_iter(sent.keys()),
        "whole {what}s"
    );
    for (received, sent) in received.values().zip(sent.values()) {
        assert_eq!(fields(&received.head), fields(&sent.head), "{what} head");
        assert_same_bytes(what, &received.body, &sent.body);
        assert_eq!(received.trailers, sent.trailers, "{what} trailers");
    }
}

/// Each field's name and value, and whether it is never to be indexed.
fn fields(head: &Head) -> Vec<(&[u8], &[u8], bool)> {
    let mut fields = Vec::new();
    for (index, (name, value)) in head.fields().enumerate() {
        fields.push((name, value, head.is_never_indexed(index)));
    }
    fields
}
