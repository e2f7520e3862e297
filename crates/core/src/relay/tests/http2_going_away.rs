use super::http2_support::*;
use crate::profile::GoAway;
use crate::relay::{CloseKind, Disconnect};

const DELAY_SLOW: &str = "{match: {path: /slow}, fault: {delay: 1s}}";

#[test]
fn an_injected_goaway_lets_open_streams_finish_and_then_closes() {
    let mut pair = http2("{match: {path: /b}, fault: goaway}");
    pair.client_sends(
        [
            get(1, "/a"),
            get(3, "/b"),
            post(5, "/late"),
            data(5, 1, END),
        ]
        .concat(),
    );
    assert_eq!(pair.client.frames(), ["GOAWAY 3 NO_ERROR"]);
    assert_eq!(
        pair.upstream.frames(),
        ["HEADERS 1 /a end", "HEADERS 3 /b end"]
    );
    pair.upstream_sends(ok(3, END));
    assert_eq!(pair.disconnect, None);
    pair.upstream_sends(ok(1, END));
    assert_eq!(
        pair.disconnect,
        Some(Disconnect::injected(CloseKind::Clean))
    );
}

#[test]
fn unprocessed_disowns_its_subject_by_the_last_stream_where_it_can() {
    let mut pair = http2("{match: {path: /b}, fault: {goaway: {unprocessed: true}}}");
    pair.client_sends([get(1, "/a"), get(3, "/b")].concat());
    assert_eq!(pair.client.frames(), ["GOAWAY 1 NO_ERROR"]);
    assert_eq!(pair.upstream.frames(), ["HEADERS 1 /a end"]);
}

#[test]
fn unprocessed_never_disowns_a_neighbour_that_was_forwarded() {
    let mut pair = http2(
        "{match: {path: /a}, fault: [{delay: 1s}, {goaway: {unprocessed: true}}]},
         {match: {path: /held}, fault: stall}",
    );
    pair.client_sends([get(1, "/a"), get(3, "/forwarded"), get(5, "/held")].concat());
    pair.wait();
    assert_eq!(
        pair.client.frames(),
        ["GOAWAY 3 NO_ERROR", "RST_STREAM 1 REFUSED_STREAM"]
    );
    assert_eq!(pair.upstream.frames(), ["HEADERS 1 /forwarded end"]);
    pair.upstream_sends(ok(1, END));
    assert_eq!(pair.client.frames(), ["HEADERS 3 200 end"]);
    assert_eq!(
        pair.disconnect,
        Some(Disconnect::injected(CloseKind::Clean))
    );
}

#[test]
fn unprocessed_never_disowns_a_neighbour_that_has_finished() {
    let mut pair = http2("{match: {path: /a}, at: response, fault: {goaway: {unprocessed: true}}}");
    pair.client_sends([get(1, "/a"), get(3, "/b")].concat());
    pair.upstream_sends([ok(3, END), ok(1, END)].concat());
    assert_eq!(
        pair.client.frames(),
        [
            "HEADERS 3 200 end",
            "GOAWAY 3 NO_ERROR",
            "RST_STREAM 1 REFUSED_STREAM"
        ]
    );
}

#[test]
fn unprocessed_on_a_connection_disowns_only_what_was_not_forwarded() {
    let mut pair = http2("");
    pair.client_sends(get(1, "/a"));
    pair.relay.go_away(GoAway {
        unprocessed: true,
        ..GoAway::default()
    });
    pair.client_sends(get(3, "/b"));
    assert_eq!(pair.client.frames(), ["GOAWAY 1 NO_ERROR"]);
    assert_eq!(pair.upstream.frames(), ["HEADERS 1 /a end"]);
}

#[test]
fn the_upstreams_warning_disowns_nothing_and_its_second_goaway_does() {
    let mut pair = http2("");
    pair.upstream_sends(go_away(u32::MAX));
    pair.client_sends([get(1, "/a"), get(3, "/b")].concat());
    assert_eq!(
        pair.upstream.frames(),
        ["HEADERS 1 /a end", "HEADERS 3 /b end"]
    );
    pair.upstream_sends(go_away(1));
    assert_eq!(
        pair.client.frames(),
        ["GOAWAY 2147483647 NO_ERROR", "GOAWAY 1 NO_ERROR"]
    );
}

#[test]
fn a_lost_stream_below_a_kept_one_is_refused_alone() {
    let mut pair = http2(DELAY_SLOW);
    pair.client_sends([get(1, "/slow"), get(3, "/quick")].concat());
    pair.wait();
    pair.upstream_sends(go_away(1));
    assert_eq!(
        pair.client.frames(),
        ["GOAWAY 3 NO_ERROR", "RST_STREAM 1 REFUSED_STREAM"]
    );
}

#[test]
fn an_upstream_that_leaves_an_idle_connection_does_not_cut_a_delay_short() {
    let mut pair = http2(DELAY_SLOW);
    pair.client_sends(get(1, "/slow"));
    pair.upstream.send(&go_away(0));
    pair.upstream.close(CloseKind::Clean);
    pair.drive();
    pair.client_sends(ping());
    assert_eq!(pair.client.frames(), ["GOAWAY 1 NO_ERROR", "PING ack"]);
    assert_eq!(pair.disconnect, None);

    pair.wait();
    assert_eq!(pair.client.frames(), ["RST_STREAM 1 REFUSED_STREAM"]);
    assert_eq!(
        pair.disconnect,
        Some(Disconnect::upstream(CloseKind::Clean))
    );
}

#[test]
fn a_response_that_has_arrived_outlives_the_upstream() {
    let mut pair = http2("{at: response, fault: {delay: 1s}}");
    pair.client_sends(get(1, "/a"));
    pair.upstream.send(&ok(1, END));
    pair.upstream.close(CloseKind::Abrupt);
    pair.drive();
    pair.wait();
    assert_eq!(
        pair.client.frames(),
        ["GOAWAY 1 NO_ERROR", "HEADERS 1 200 end"]
    );
    assert_eq!(
        pair.disconnect,
        Some(Disconnect::upstream(CloseKind::Abrupt))
    );
}

#[test]
fn a_stream_that_needs_a_dead_upstream_ends_the_connection_at_once() {
    let mut pair = http2("{at: response, fault: {delay: 1s}}");
    pair.client_sends([get(1, "/a"), get(3, "/b")].concat());
    pair.upstream.send(&ok(1, END));
    pair.upstream.close(CloseKind::Abrupt);
    pair.drive();
    assert_eq!(pair.client.frames(), NOTHING);
    assert_eq!(
        pair.disconnect,
        Some(Disconnect::upstream(CloseKind::Abrupt))
    );
}
