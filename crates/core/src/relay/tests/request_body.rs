//! A rule on an object's name makes the relays gather a write's body before they forward it.

use std::time::Duration;

use super::http2_support::*;
use super::support::pair;
use crate::fault::{Budget, BudgetShare};
use crate::relay::request_body::MAX_GATHERED;
use crate::relay::simulation::{Pair, SimulatedProtocol};
use crate::wire::http2::{ErrorCode, StreamId, write};

const DELAY_THE_BOX: &str = "{match: {object: box}, fault: {delay: 1s}}";
const PODS: &str = "/api/v1/namespaces/default/pods";
const JSON: &str = "application/json";
const CONTINUE: &str = "HTTP/1.1 100 Continue\r\n\r\n";
const SECOND: Duration = Duration::from_secs(1);

fn pod(padding: usize) -> String {
    format!(r#"{{"metadata":{{"name":"box"}}{}}}"#, " ".repeat(padding))
}

fn http1_head(fields: &str) -> String {
    format!("POST {PODS} HTTP/1.1\r\nHost: localhost:1\r\nContent-Type: {JSON}\r\n{fields}\r\n\r\n")
}

/// Sends the body in pieces, each only once the one before has had its window given back.
fn upload_over_http2(pair: &mut Pair, body: &str) {
    let fields = [(":method", "POST"), (":path", PODS), ("content-type", JSON)];
    pair.client_sends(headers(1, &fields, MORE));
    for piece in body.as_bytes().chunks_exact(128 << 10) {
        pair.client_sends(written(|out| {
            write::data(out, StreamId::new(1), piece, MORE)
        }));
        assert_eq!(pair.client.frames(), ["WINDOW_UPDATE 1 131072"]);
    }
    let rest = body.as_bytes().chunks_exact(128 << 10).remainder();
    pair.client_sends(written(|out| write::data(out, StreamId::new(1), rest, END)));
}

#[test]
fn http2_opens_its_window_for_a_body_that_a_rule_must_see() {
    let mut pair = http2(DELAY_THE_BOX);
    upload_over_http2(&mut pair, &pod(1 << 20));
    assert_eq!(pair.upstream.frames(), NOTHING);
    assert_eq!(pair.wait(), SECOND);
    assert_eq!(pair.upstream.frames()[0], format!("HEADERS 1 {PODS}"));
}

#[test]
fn http2_forwards_a_body_that_is_too_large_to_see() {
    let mut pair = http2(DELAY_THE_BOX);
    upload_over_http2(&mut pair, &pod(MAX_GATHERED));
    assert_eq!(pair.upstream.frames()[0], format!("HEADERS 1 {PODS}"));
}

#[test]
fn http1_forwards_a_gathered_body_in_its_own_chunks() {
    let mut request = http1_head("Transfer-Encoding: chunked");
    for chunk in pod(1 << 20).as_bytes().chunks(50_000) {
        request += &format!(
            "{:x}\r\n{}\r\n",
            chunk.len(),
            str::from_utf8(chunk).unwrap()
        );
    }
    request += "0\r\n\r\n";
    let mut pair = pair(SimulatedProtocol::Http1, DELAY_THE_BOX);
    pair.client_sends(&request);
    assert_eq!(pair.upstream.text(), "");
    assert_eq!(pair.wait(), SECOND);
    assert!(pair.upstream.text() == request);
}

#[test]
fn http1_forwards_a_body_that_is_too_large_to_see() {
    let body = pod(MAX_GATHERED);
    let request = http1_head(&format!("Content-Length: {}", body.len())) + &body;
    let mut pair = pair(SimulatedProtocol::Http1, DELAY_THE_BOX);
    pair.client_sends(&request);
    assert!(pair.upstream.text() == request);
}

#[test]
fn a_client_that_waits_for_100_continue_gets_just_one() {
    let body = pod(0);
    let mut pair = pair(SimulatedProtocol::Http1, DELAY_THE_BOX);
    pair.client_sends(http1_head(&format!(
        "Expect: 100-continue\r\nContent-Length: {}",
        body.len()
    )));
    assert_eq!(pair.client.text(), CONTINUE);
    pair.client_sends(body);
    assert_eq!(pair.wait(), SECOND);
    pair.upstream_sends(format!("{CONTINUE}HTTP/1.1 204 No Content\r\n\r\n"));
    assert_eq!(pair.client.text(), "HTTP/1.1 204 No Content\r\n\r\n");
}

#[test]
fn http2_stops_gathering_when_other_bodies_hold_the_budget() {
    let mut pair = http2(DELAY_THE_BOX);
    pair.fixture.commons.uploads = Budget::of_mib(0);
    upload_over_http2(&mut pair, &pod(256 << 10));
    assert_eq!(pair.upstream.frames()[0], format!("HEADERS 1 {PODS}"));
}

#[test]
fn http1_stops_gathering_when_other_bodies_hold_the_budget() {
    let body = pod(1 << 20);
    let request = http1_head(&format!("Content-Length: {}", body.len())) + &body;
    let all_but_the_end = &request[..request.len() - 1];
    let mut pair = pair(SimulatedProtocol::Http1, DELAY_THE_BOX);
    pair.fixture.commons.uploads = Budget::of_mib(0);
    pair.client_sends(all_but_the_end);
    assert!(pair.upstream.text() == all_but_the_end);
}

#[test]
fn a_small_body_is_seen_whatever_other_bodies_hold() {
    let mut pair = http2(DELAY_THE_BOX);
    pair.fixture.commons.uploads = Budget::of_mib(0);
    upload_over_http2(&mut pair, &pod(200 << 10));
    assert_eq!(pair.upstream.frames(), NOTHING);
}

#[test]
fn a_gathered_body_counts_for_as_long_as_it_is_held() {
    let budget = Budget::of_mib(1);
    let mut pair = http2(DELAY_THE_BOX);
    pair.fixture.commons.uploads = budget.clone();
    upload_over_http2(&mut pair, &pod(512 << 10));
    assert!(!BudgetShare::default().resize(&budget, 1 << 20));
    pair.client_sends(reset(1, ErrorCode::CANCEL));
    assert!(BudgetShare::default().resize(&budget, 1 << 20));
}
