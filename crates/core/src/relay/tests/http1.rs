use std::time::Duration;

use super::support::pair;
use crate::relay::simulation::{Pair, SimulatedProtocol};
use crate::relay::{CloseKind, Disconnect, Signal};
use crate::tls::Attestation;

const GET: &str = "GET /api/v1/pods HTTP/1.1\r\nHost: localhost:1\r\n\r\n";
const POST: &str = "POST /api/v1/pods HTTP/1.1\r\nHost: localhost:1\r\nContent-Length: 4\r\n\r\n";
const OK: &str = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";

fn http1(rules: &str) -> Pair {
    pair(SimulatedProtocol::Http1, rules)
}

#[test]
fn pipelined_requests_go_one_at_a_time() {
    let mut pair = http1("");
    pair.client_sends(GET.repeat(2));
    assert_eq!(pair.upstream.text(), GET);
    pair.upstream_sends(OK);
    assert_eq!(pair.upstream.text(), GET);
    assert_eq!(pair.client.text(), OK);
}

#[test]
fn a_delayed_request_and_its_body_wait_for_exactly_that_long() {
    let mut pair = http1("{fault: {delay: 90s}}");
    pair.client_sends(format!("{POST}body"));
    assert_eq!(pair.upstream.text(), "");
    assert!(pair.client.buffers.held);
    assert_eq!(pair.wait(), Duration::from_secs(90));
    assert_eq!(pair.upstream.text(), format!("{POST}body"));
}

#[test]
fn a_switch_releases_a_stalled_request() {
    let mut pair = http1("{fault: stall}");
    pair.client_sends(GET);
    assert_eq!(pair.upstream.text(), "");
    pair.switch("");
    assert_eq!(pair.upstream.text(), GET);
}

#[test]
fn a_client_that_closes_under_a_stall_has_left() {
    let mut pair = http1("{fault: stall}");
    let journal = pair.start_journal();
    pair.client_sends(GET);
    pair.client.close(CloseKind::Clean);
    pair.drive();
    assert_eq!(pair.disconnect, Some(Disconnect::client(CloseKind::Clean)));
    assert_eq!(journal.column(&pair, "request", "ended_by"), ["client"]);
}

#[test]
fn a_half_closed_client_still_gets_its_answer() {
    let mut pair = http1("");
    pair.client.send(GET.as_bytes());
    pair.client.close(CloseKind::Clean);
    pair.drive();
    assert_eq!(pair.upstream.buffers.close, Some(CloseKind::Clean));
    pair.upstream_sends(OK);
    assert_eq!(pair.client.text(), OK);
    assert_eq!(pair.disconnect, Some(Disconnect::client(CloseKind::Clean)));
}

#[test]
fn the_body_of_a_request_that_a_fault_answered_is_discarded() {
    let mut pair = http1("{match: {method: POST}, fault: {status: 503}}");
    pair.client_sends(format!("{POST}bo"));
    assert!(pair.client.text().starts_with("HTTP/1.1 503 "));
    pair.client_sends(format!("dy{GET}"));
    assert_eq!(pair.upstream.text(), GET);
    assert_eq!(pair.signals, []);
}

#[test]
fn an_upstream_that_closes_during_a_delay_is_dialled_again() {
    let mut pair = http1("{fault: {delay: 5m}}");
    pair.client_sends(GET);
    pair.upstream.close(CloseKind::Clean);
    pair.drive();
    assert_eq!(pair.signals, [Signal::HangUp]);
    pair.wait();
    assert_eq!(pair.signals, [Signal::HangUp, Signal::Redial]);
    assert_eq!(pair.upstream.text(), GET);
}

#[test]
fn replacing_an_unfinished_response_costs_the_upstream_connection() {
    let mut pair = http1("{nth: 1, at: response, fault: {status: 500}}");
    pair.client_sends(GET);
    pair.upstream_sends("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\npart");
    assert!(pair.client.text().starts_with("HTTP/1.1 500 "));
    pair.client_sends(GET);
    assert_eq!(pair.signals, [Signal::HangUp, Signal::Redial]);
    pair.upstream_sends(OK);
    assert_eq!(pair.client.text(), OK);
}

#[test]
fn a_response_that_is_cut_short_is_passed_on_as_far_as_it_got() {
    let mut pair = http1("");
    let partial = "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\npart";
    pair.client_sends(GET);
    pair.upstream.send(partial.as_bytes());
    pair.upstream.close(CloseKind::Reset);
    pair.drive();
    assert_eq!(pair.client.text(), partial);
    assert_eq!(
        pair.disconnect,
        Some(Disconnect::upstream(CloseKind::Reset))
    );
}

#[test]
fn what_the_upstream_says_unasked_is_passed_on_before_the_close() {
    let mut pair = http1("");
    pair.upstream_sends("HTTP/1.1 408 Request Timeout\r\n\r\n");
    assert_eq!(pair.client.text(), "HTTP/1.1 408 Request Timeout\r\n\r\n");
    assert_eq!(
        pair.disconnect,
        Some(Disconnect::upstream(CloseKind::Clean))
    );
}

#[test]
fn a_client_that_does_not_read_holds_the_upstream_back() {
    let mut pair = http1("");
    pair.client_sends(GET);
    pair.client.stalled = true;
    pair.upstream_sends("HTTP/1.1 200 OK\r\n\r\n");
    pair.upstream_sends(vec![1; 4 << 20]);
    assert!(pair.upstream.unread.len() > 3 << 20);
}

#[test]
fn a_folded_header_and_an_absolute_target_meet_the_rules() {
    let requests = [
        "GET /api/v1/pods HTTP/1.1\r\nHost: h\r\nAccept: a,\r\n b\r\n\r\n",
        "GET https://h/api/v1/pods HTTP/1.1\r\nHost: h\r\nAccept: a, b\r\n\r\n",
    ];
    for request in requests {
        let mut pair = http1("{match: {resource: pods}, fault: {delay: 1s}}");
        pair.client_sends(request);
        assert_eq!(pair.wait(), Duration::from_secs(1));
        assert_eq!(
            pair.upstream.text(),
            "GET /api/v1/pods HTTP/1.1\r\nHost: localhost:1\r\nAccept: a, b\r\n\r\n"
        );
    }
}

#[test]
fn what_is_not_http_is_relayed_unread_with_a_note() {
    let mut pair = http1("{fault: eof}");
    let journal = pair.start_journal();
    pair.client_sends("\0\x01 not HTTP");
    pair.client_sends(GET);
    assert_eq!(pair.upstream.text(), format!("\0\x01 not HTTP{GET}"));
    let notes = journal.column(&pair, "note", "message");
    assert_eq!(notes.len(), 1);
    assert!(
        notes[0].contains("the rest of this connection is relayed unread"),
        "{notes:?}"
    );
}

#[test]
fn nothing_unread_goes_upstream_for_a_client_that_we_vouch_for() {
    let requests = [
        "\0\x01 not HTTP",
        "POST /api/v1/pods HTTP/1.1\r\nContent-Length: x\r\n\r\n",
        "POST /api/v1/pods HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n",
    ];
    for request in requests {
        let mut pair = http1("");
        pair.fixture.attestation = Some(Attestation::default());
        pair.client_sends(format!("{request}{GET}"));
        assert_eq!(pair.upstream.text(), "", "{request:?}");
    }
}
