//! Pipelined HTTP/1.1 requests and their responses, which must pass byte for byte.
//!
//! The messages are spelled here by hand, so that the check does not lean on our own writer.

use super::choices::{Choices, assert_same_bytes};
use super::pair::{Pair, SimulatedProtocol};
use crate::relay::CloseKind;
use crate::schedule::Plan;

/// A larger chunk may be passed on as several.
const MAX_WHOLE_CHUNK: usize = 256 << 10;

/// All that each peer will send.
#[derive(Default)]
struct PeerScript {
    requests: Vec<u8>,
    responses: Vec<u8>,
    cues: Vec<Cue>,
}

/// Once the upstream has received `after` bytes, it may send the responses up to byte `until`.
struct Cue {
    after: usize,
    until: usize,
}

pub fn check(no_rules: Plan, choices: &mut Choices) {
    let mut pair = Pair::new(SimulatedProtocol::Http1, no_rules);
    let host = pair.fixture.upstream.authority.clone();
    let mut script = PeerScript::default();
    for _ in 0..=choices.below(3) {
        script.add_exchange(&host, choices);
    }
    if choices.one_in(3) {
        script.add_last_exchange(&host, choices);
    }

    let mut uploaded = 0;
    let mut downloaded = 0;
    loop {
        let upload = choices.piece(script.requests.len() - uploaded);
        pair.client.send(&script.requests[uploaded..][..upload]);
        uploaded += upload;
        let download = choices.piece(script.due(pair.upstream.received.len()) - downloaded);
        pair.upstream
            .send(&script.responses[downloaded..][..download]);
        downloaded += download;

        choices.stall_or_resume(&mut pair);
        let has_nothing_to_send = upload == 0 && download == 0;
        if has_nothing_to_send {
            pair.client.stalled = false;
            pair.upstream.stalled = false;
        }
        pair.drive();
        if has_nothing_to_send && script.due(pair.upstream.received.len()) == downloaded {
            break;
        }
    }

    assert_same_bytes("the requests", &pair.upstream.received, &script.requests);
    assert_same_bytes("the responses", &pair.client.received, &script.responses);
    assert_eq!(pair.signals, []);
    assert_eq!(pair.disconnect, None);

    pair.upstream.close(CloseKind::Clean);
    pair.drive();
    assert_same_bytes("after the close", &pair.client.received, &script.responses);
    let is_half_closed = pair.client.buffers.close == Some(CloseKind::Clean);
    assert!(pair.disconnect.is_some() || is_half_closed);
}

impl PeerScript {
    fn add_exchange(&mut self, host: &str, choices: &mut Choices) {
        let method = ["GET", "HEAD", "POST"][choices.below(3)];
        let head = format!("{method} /api/v1/pods HTTP/1.1\r\nHost: {host}\r\nx-MiXed: a  b\r\n");
        self.requests.extend(head.bytes());
        let mut head_end = self.requests.len() + 2;
        if method == "POST" {
            head_end = add_body(&mut self.requests, choices);
        } else {
            self.requests.extend(b"\r\n");
        }

        if choices.one_in(4) {
            self.responses.extend(b"HTTP/1.1 100 Continue\r\n\r\n");
            self.cue(head_end);
        }
        if method == "HEAD" {
            self.responses
                .extend(b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n");
        } else if choices.one_in(5) {
            self.responses.extend(b"HTTP/1.1 204 No Content\r\n\r\n");
        } else {
            self.responses
                .extend(b"HTTP/1.1 200 Fine\r\nWarning: 1\r\nwarning: 2\r\n");
            add_body(&mut self.responses, choices);
        }
        // A server may answer before it has read the request's body.
        if choices.one_in(2) {
            self.cue(head_end);
        } else {
            self.cue(self.requests.len());
        }
    }

    /// Adds an exchange that only a close can end: an upgrade, or a response with no length.
    fn add_last_exchange(&mut self, host: &str, choices: &mut Choices) {
        const UPGRADE: &str = "Connection: Upgrade\r\nUpgrade: SPDY/3.1\r\n\r\n";
        self.requests
            .extend(format!("GET /a HTTP/1.1\r\nHost: {host}\r\n{UPGRADE}").bytes());
        let head_end = self.requests.len();
        if choices.one_in(2) {
            self.responses
                .extend(format!("HTTP/1.1 101 Switching Protocols\r\n{UPGRADE}").bytes());
            self.requests.extend_from_slice(choices.body());
        } else {
            self.responses.extend(b"HTTP/1.0 200 OK\r\n\r\n");
        }
        self.responses.extend_from_slice(choices.body());
        self.cue(head_end);
    }

    fn cue(&mut self, after: usize) {
        let until = self.responses.len();
        self.cues.push(Cue { after, until });
    }

    /// How much of the responses the upstream may have sent, having received this much.
    fn due(&self, received: usize) -> usize {
        let cue = self.cues.iter().rfind(|cue| cue.after <= received);
        cue.map_or(0, |cue| cue.until)
    }
}

/// Ends a head with a field that gives the framing, and adds a body. Returns where the head ends.
fn add_body(message: &mut Vec<u8>, choices: &mut Choices) -> usize {
    let mut body = if choices.one_in(8) {
        &[]
    } else {
        choices.body()
    };
    if choices.one_in(2) {
        message.extend(format!("Content-Length: {}\r\n\r\n", body.len()).bytes());
        let head_end = message.len();
        message.extend_from_slice(body);
        return head_end;
    }
    message.extend(b"Transfer-Encoding: chunked\r\n\r\n");
    let head_end = message.len();
    while !body.is_empty() {
        let (chunk, rest) = body.split_at(choices.piece(body.len()).min(MAX_WHOLE_CHUNK));
        message.extend(format!("{:x}\r\n", chunk.len()).bytes());
        message.extend_from_slice(chunk);
        message.extend(b"\r\n");
        body = rest;
    }
    message.extend(b"0\r\n");
    if choices.one_in(3) {
        message.extend(b"X-Sum: 1\r\n");
    }
    message.extend(b"\r\n");
    head_end
}
