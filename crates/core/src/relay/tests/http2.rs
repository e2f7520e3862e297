use std::time::Duration;

use super::http2_support::*;
use super::support::pair;
use crate::relay::simulation::SimulatedProtocol;
use crate::relay::{CloseKind, Disconnect};
use crate::wire::http2::{ErrorCode, Http2Settings, PREFACE, write};

#[test]
fn the_client_is_greeted_after_the_upstream_and_given_its_stream_limit() {
    let mut pair = pair(SimulatedProtocol::Http2, "");
    pair.client_sends(
        [
            PREFACE,
            &settings(Http2Settings::default()),
            &get(1, "/a"),
            &get(3, "/b"),
        ]
        .concat(),
    );
    assert_eq!(pair.client.frames(), NOTHING);

    pair.upstream_sends(settings(Http2Settings {
        max_concurrent_streams: Some(1),
        ..Http2Settings::default()
    }));
    let frames = pair.client.frames();
    assert_eq!(frames[0], "SETTINGS streams=Some(1)");
    assert_eq!(frames[2..], ["SETTINGS ack", "RST_STREAM 3 REFUSED_STREAM"]);
    assert_eq!(pair.upstream.frames().last().unwrap(), "HEADERS 1 /a end");
}

#[test]
fn a_delayed_request_gets_a_later_upstream_id_and_its_own_answer() {
    let mut pair = http2("{match: {path: /slow}, fault: {delay: 90s}}");
    pair.client_sends([get(1, "/slow"), get(3, "/quick")].concat());
    assert_eq!(pair.upstream.frames(), ["HEADERS 1 /quick end"]);
    assert_eq!(pair.wait(), Duration::from_secs(90));
    assert_eq!(pair.upstream.frames(), ["HEADERS 3 /slow end"]);

    pair.upstream_sends([ok(3, MORE), data(3, 5, END)].concat());
    assert_eq!(pair.client.frames(), ["HEADERS 1 200", "DATA 1 5 end"]);
    assert_eq!(pair.relay.deadline(), None);
}

#[test]
fn a_ping_is_answered_by_the_far_end() {
    let mut pair = http2("");
    pair.client_sends(ping());
    assert_eq!(pair.client.frames(), NOTHING);
    assert_eq!(pair.upstream.frames(), ["PING"]);
    pair.upstream_sends(written(|out| write::ping_ack(out, [1; 8])));
    assert_eq!(pair.client.frames(), ["PING ack"]);
}

#[test]
fn a_clients_reset_reaches_the_upstream_with_its_code() {
    let mut pair = http2("");
    let journal = pair.start_journal();
    pair.client_sends([get(1, "/a"), reset(1, ErrorCode(0x63))].concat());
    assert_eq!(
        pair.upstream.frames(),
        ["HEADERS 1 /a end", "RST_STREAM 1 0x63"]
    );
    pair.upstream_sends([ok(1, MORE), data(1, 5, END)].concat());
    assert_eq!(pair.client.frames(), NOTHING);
    assert_eq!(journal.column(&pair, "request", "ended_by"), ["client"]);
}

#[test]
fn an_upstreams_reset_waits_behind_data_that_the_client_has_no_window_for() {
    let mut pair = http2("");
    pair.client_sends([initial_window(3), get(1, "/a")].concat());
    pair.upstream_sends([ok(1, MORE), data(1, 5, MORE), reset(1, ErrorCode::CANCEL)].concat());
    assert_eq!(
        pair.client.frames(),
        ["SETTINGS ack", "HEADERS 1 200", "DATA 1 3"]
    );
    pair.client_sends(window_update(1, 2));
    assert_eq!(pair.client.frames(), ["DATA 1 2", "RST_STREAM 1 CANCEL"]);
}

#[test]
fn a_streams_window_is_given_back_only_as_its_data_moves_on() {
    let mut pair = http2("");
    pair.client_sends([initial_window(0), window_update(0, 1 << 30), get(1, "/a")].concat());
    pair.upstream.frames();
    pair.upstream_sends([ok(1, MORE), data(1, 256 << 10, MORE).repeat(4)].concat());
    assert_eq!(pair.upstream.frames(), NOTHING);
    pair.client_sends(window_update(1, 256 << 10));
    assert_eq!(pair.upstream.frames(), ["WINDOW_UPDATE 1 262144"]);
}

#[test]
fn a_response_that_ends_before_its_upload_stops_the_upload() {
    let mut pair = http2("");
    pair.client_sends(post(1, "/a"));
    pair.upstream_sends(ok(1, END));
    assert_eq!(
        pair.client.frames(),
        ["HEADERS 1 200 end", "RST_STREAM 1 NO_ERROR"]
    );
    assert_eq!(
        pair.upstream.frames(),
        ["HEADERS 1 /a", "RST_STREAM 1 CANCEL"]
    );
}

#[test]
fn an_injected_reset_waits_for_the_client_to_acknowledge_our_settings() {
    let injected = Some(Disconnect::injected(CloseKind::Reset));
    let mut prompt = unacknowledged("{fault: reset}");
    prompt.client_sends(get(1, "/a"));
    assert_eq!(prompt.disconnect, None);
    prompt.client_sends(settings_ack());
    assert_eq!(prompt.disconnect, injected);

    let mut silent = unacknowledged("{fault: reset}");
    silent.client_sends(get(1, "/a"));
    assert_eq!(silent.wait(), Duration::from_secs(1));
    assert_eq!(silent.disconnect, injected);
}
