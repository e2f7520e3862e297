//! What a client gets of a watch under rules that edit it.

use std::time::Duration;

use flate2::read::MultiGzDecoder;

use super::plans::{EVENT_RULES, plan};
use crate::fault::{Backlog, Fixture, Watch};
use crate::k8s::request::Request;
use crate::k8s::watch::Framing;
use crate::profile::{ClientFacts, Subject};
use crate::wire::http1;

const REQUEST: &[u8] = b"GET /api/v1/pods?watch=1 HTTP/1.1\r\n\r\n";

/// `variant` chooses the framing, and whether the pieces are gzipped.
pub fn edited(variant: u8, pieces: &[&[u8]]) -> Vec<u8> {
    let framing = match variant % 3 {
        0 => Framing::Lines,
        1 => Framing::Prefixed,
        _ => Framing::WebSocket { binary: false },
    };
    let gzipped = variant % 2 == 1;
    let plan = plan(EVENT_RULES, 0);
    let fixture = Fixture::new(ClientFacts::default());
    let cx = fixture.context(&plan, Duration::ZERO);
    let (head, _) = http1::parse_request(REQUEST).unwrap().unwrap();
    let request = Request::new(head, false);
    let subject = Subject {
        request: Some(&request),
        ..cx.subject()
    };
    let mut watch = Watch::new(1, &request, framing, gzipped);
    assert!(watch.arm(&subject, &cx));

    let mut input = Backlog::default();
    let mut output = Vec::new();
    // One more turn after the last piece tells the watch that the stream has ended.
    for index in 0..=pieces.len() {
        let ended = index == pieces.len();
        if !ended {
            input.push(pieces[index], cx.now);
        }
        while watch
            .advance(&mut input, ended, &subject, &cx, |_| true)
            .is_none()
            && !watch.out.is_empty()
        {
            output.extend_from_slice(std::mem::take(&mut watch.out).bytes());
        }
    }
    assert!(watch.is_drained());
    assert!(input.is_empty());

    // Where a broken gzip stream stops being edited depends on how it arrived, so it is not compared.
    if gzipped && !is_valid_gzip(&pieces.concat()) {
        return Vec::new();
    }
    output
}

fn is_valid_gzip(bytes: &[u8]) -> bool {
    std::io::copy(&mut MultiGzDecoder::new(bytes), &mut std::io::sink()).is_ok()
}
