//! A client that breaks the protocol gets what Go's server, and so the apiserver, would give it.

use super::http2_support::*;
use super::support::pair;
use crate::relay::simulation::SimulatedProtocol;
use crate::relay::{CloseKind, Disconnect};
use crate::wire::http2::{ErrorCode, Http2Settings, MAX_WINDOW, PREFACE};

const HEADERS: u8 = 1;
const PRIORITY: u8 = 2;
const SETTINGS: u8 = 4;
const ACK: u8 = 1;
const END_STREAM_AND_HEADERS: u8 = 5;
/// A header block with the one field `X: y`.
const UPPER_CASE_FIELD: &[u8] = b"\x00\x01X\x01y";

#[track_caller]
fn assert_connection_error(frames: &[Vec<u8>], go_away: &str) {
    let mut pair = http2("");
    pair.client_sends(frames.concat());
    assert_eq!(pair.client.frames().last().unwrap(), go_away);
    assert_eq!(pair.disconnect, Some(Disconnect::client(CloseKind::Clean)));
}

#[track_caller]
fn assert_stream_error(frames: &[Vec<u8>], reset: &str) {
    let mut pair = http2("");
    pair.client_sends(frames.concat());
    assert_eq!(pair.client.frames(), [reset]);
    pair.client_sends(get(9, "/next"));
    assert!(
        pair.upstream
            .frames()
            .last()
            .unwrap()
            .ends_with("/next end")
    );
}

#[test]
fn an_upper_case_header_name_is_refused_and_not_forwarded() {
    let request = raw_frame(HEADERS, END_STREAM_AND_HEADERS, 1, UPPER_CASE_FIELD);
    let mut pair = http2("");
    pair.client_sends(request);
    assert_eq!(pair.client.frames(), ["RST_STREAM 1 PROTOCOL_ERROR"]);
    assert_eq!(pair.upstream.frames(), NOTHING);
}

#[test]
fn an_upper_case_header_name_from_the_upstream_costs_its_stream() {
    let mut pair = http2("");
    pair.client_sends(get(1, "/a"));
    pair.upstream_sends(raw_frame(
        HEADERS,
        END_STREAM_AND_HEADERS,
        1,
        UPPER_CASE_FIELD,
    ));
    assert_eq!(pair.client.frames(), ["RST_STREAM 1 PROTOCOL_ERROR"]);
    assert_eq!(pair.disconnect, None);
}

#[test]
fn a_window_update_of_zero_is_refused() {
    assert_connection_error(&[window_update(0, 0)], "GOAWAY 0 PROTOCOL_ERROR");
    assert_stream_error(
        &[get(1, "/a"), window_update(1, 0)],
        "RST_STREAM 1 PROTOCOL_ERROR",
    );
}

#[test]
fn a_window_that_overflows_is_refused() {
    assert_connection_error(
        &[window_update(0, MAX_WINDOW)],
        "GOAWAY 0 FLOW_CONTROL_ERROR",
    );
    assert_connection_error(
        &[initial_window(MAX_WINDOW + 1)],
        "GOAWAY 0 FLOW_CONTROL_ERROR",
    );
    assert_connection_error(
        &[
            get(1, "/a"),
            window_update(1, 1),
            initial_window(MAX_WINDOW),
        ],
        "GOAWAY 1 FLOW_CONTROL_ERROR",
    );
    assert_stream_error(
        &[get(1, "/a"), window_update(1, MAX_WINDOW)],
        "RST_STREAM 1 FLOW_CONTROL_ERROR",
    );
}

#[test]
fn data_beyond_the_window_costs_its_stream() {
    let frames = [
        post(1, "/a"),
        data(1, 200 << 10, MORE),
        data(1, 200 << 10, MORE),
    ];
    assert_stream_error(&frames, "RST_STREAM 1 FLOW_CONTROL_ERROR");
}

#[test]
fn a_stream_id_must_be_odd_and_above_the_last() {
    assert_connection_error(&[get(5, "/a"), get(3, "/b")], "GOAWAY 5 PROTOCOL_ERROR");
    assert_connection_error(&[get(2, "/a")], "GOAWAY 0 PROTOCOL_ERROR");
}

#[test]
fn only_headers_may_open_a_stream() {
    for frame in [
        data(1, 1, END),
        reset(1, ErrorCode::CANCEL),
        window_update(1, 1),
    ] {
        assert_connection_error(&[frame], "GOAWAY 0 PROTOCOL_ERROR");
    }
}

#[test]
fn nothing_may_follow_the_end_of_a_request() {
    let closed = "RST_STREAM 1 STREAM_CLOSED";
    assert_stream_error(&[get(1, "/a"), data(1, 1, END)], closed);
    assert_stream_error(&[get(1, "/a"), get(1, "/a")], closed);
    assert_stream_error(
        &[post(1, "/a"), reset(1, ErrorCode::CANCEL), data(1, 1, END)],
        closed,
    );
}

#[test]
fn trailers_must_end_their_stream() {
    let frames = [post(1, "/a"), headers(1, &[("x-sum", "1")], MORE)];
    assert_stream_error(&frames, "RST_STREAM 1 PROTOCOL_ERROR");
}

#[test]
fn frames_that_cross_an_injected_reset_do_not_cost_the_connection() {
    let mut pair = http2("{fault: {rst-stream: cancel}}");
    pair.client_sends(
        [
            post(1, "/a"),
            window_update(1, 1),
            headers(1, &[("x-sum", "1")], END),
        ]
        .concat(),
    );
    assert_eq!(pair.client.frames(), ["RST_STREAM 1 CANCEL"]);
    assert_eq!(pair.disconnect, None);
}

#[test]
fn a_priority_is_checked_before_it_is_dropped() {
    assert_connection_error(
        &[raw_frame(PRIORITY, 0, 0, &[0; 5])],
        "GOAWAY 0 PROTOCOL_ERROR",
    );
    assert_connection_error(
        &[raw_frame(PRIORITY, 0, 1, &[0; 4])],
        "GOAWAY 0 FRAME_SIZE_ERROR",
    );
    assert_stream_error(
        &[raw_frame(PRIORITY, 0, 1, &[0, 0, 0, 1, 0])],
        "RST_STREAM 1 PROTOCOL_ERROR",
    );
}

#[test]
fn bad_settings_are_refused() {
    let push_of_two = [0, 2, 0, 0, 0, 2];
    let no_push_twice = [0, 2, 0, 0, 0, 0].repeat(2);
    assert_connection_error(
        &[raw_frame(SETTINGS, 0, 0, &push_of_two)],
        "GOAWAY 0 PROTOCOL_ERROR",
    );
    assert_connection_error(
        &[raw_frame(SETTINGS, 0, 0, &no_push_twice)],
        "GOAWAY 0 PROTOCOL_ERROR",
    );
    assert_connection_error(
        &[raw_frame(SETTINGS, ACK, 0, &[0; 6])],
        "GOAWAY 0 FRAME_SIZE_ERROR",
    );
    assert_connection_error(&[settings_ack()], "GOAWAY 0 PROTOCOL_ERROR");
}

#[test]
fn the_first_frame_must_be_settings() {
    let mut pair = pair(SimulatedProtocol::Http2, "");
    pair.upstream_sends(settings(Http2Settings::default()));
    pair.client_sends([PREFACE, &ping()].concat());
    assert_eq!(
        pair.client.frames().last().unwrap(),
        "GOAWAY 0 PROTOCOL_ERROR"
    );
}
