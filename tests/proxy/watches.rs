//! Watches that the test cluster's apiserver cannot produce: oddly split, gzipped and huge.

use std::io::{Read, Write};
use std::time::{Duration, Instant};

use flate2::{Compression, read::MultiGzDecoder, write::GzEncoder};
use hyper::Request;

use crate::support::{Rig, body};

const WATCH: &str = "/api/v1/things?watch=1";

fn event(name: &str) -> String {
    format!("{{\"type\":\"ADDED\",\"object\":{{\"metadata\":{{\"name\":\"{name}\"}}}}}}\n")
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[tokio::test]
async fn a_switch_joins_an_open_watch_at_its_next_event() {
    let rig = Rig::new("[]");
    let mut connection = rig.client.http1().await;
    let feed = rig.server.feed();
    connection.get(WATCH, "").await;
    let first = event("a");
    let rest = event("b") + &event("c");
    feed.send(first[..10].into()).unwrap();
    assert_eq!(connection.chunk().await, &first.as_bytes()[..10]);
    rig.proxy.switch_to_rules("{nth: 1, fault: drop}").unwrap();
    feed.send([&first[10..], &rest].concat().into()).unwrap();
    assert_eq!(
        [connection.chunk().await, connection.chunk().await],
        [&first.as_bytes()[10..], event("c").as_bytes()]
    );
}

#[tokio::test]
async fn a_gzipped_watch_is_edited_and_stays_gzipped() {
    let rig = Rig::new("[]");
    let client = rig.client.http2().await;
    let feed = rig.server.feed();
    let request =
        Request::get(format!("https://x{WATCH}")).header("reply-content-encoding", "gzip");
    let mut stream = client
        .send(request)
        .await
        .unwrap()
        .await
        .unwrap()
        .into_body();
    feed.send(gzip(&event("a"))).unwrap();
    assert_eq!(stream.data().await.unwrap().unwrap(), gzip(&event("a")));

    rig.proxy.switch_to_rules("[{match: {name: b}, fault: drop}, {match: {name: c}, fault: duplicate}, {match: {name: d}, at: event, fault: expire}]").unwrap();
    let members = [gzip(&(event("b") + &event("c"))), gzip(&event("d"))].concat();
    for piece in members.chunks(7) {
        _ = feed.send(piece.into());
    }
    drop(feed);
    let mut text = String::new();
    MultiGzDecoder::new(&body(stream).await.0[..])
        .read_to_string(&mut text)
        .unwrap();
    assert!(
        text.strip_prefix(&event("c").repeat(2))
            .unwrap()
            .starts_with(r#"{"type":"ERROR","object":{"kind":"Status""#)
    );
}

#[tokio::test]
async fn an_event_over_16_mib_passes_untouched_with_a_note() {
    let rig = Rig::new("{fault: drop}");
    let client = rig.client.http2().await;
    let feed = rig.server.feed();
    let huge = event(&"x".repeat(17 << 20));
    feed.send(
        [event("before"), huge.clone(), event("after")]
            .concat()
            .into(),
    )
    .unwrap();
    drop(feed);
    assert!(client.get(WATCH).await.0 == huge.as_bytes());
    assert!(
        rig.record("note").await["message"]
            .as_str()
            .unwrap()
            .contains("16 MiB")
    );
}

#[tokio::test]
async fn a_delayed_event_keeps_its_place_and_an_ended_watch_frees_its_connection() {
    let rig = Rig::new(
        "[{match: {name: a}, at: event, fault: {delay: 200ms}}, {match: {name: c}, at: event, fault: end}]",
    );
    let mut connection = rig.client.http1().await;
    let feed = rig.server.feed();
    feed.send(["a", "b", "c"].map(event).concat().into())
        .unwrap();
    let began = Instant::now();
    connection.get(WATCH, "").await;
    for expected in [event("a"), event("b"), String::new()] {
        assert_eq!(connection.chunk().await, expected.as_bytes());
    }
    assert!(began.elapsed() >= Duration::from_millis(200));
    assert!(connection.get("/", "").await.contains("200"));
}

#[tokio::test]
async fn expire_ends_a_cbor_watch_in_cbor() {
    let rig = Rig::new("{fault: expire}");
    let mut connection = rig.client.http1().await;
    let _feed = rig.server.feed();
    let head = connection
        .get(WATCH, "Reply-Content-Type: application/cbor-seq\r\n")
        .await;
    assert!(
        head.contains("Content-Type: application/cbor-seq"),
        "{head}"
    );
    let start = b"\xd9\xd9\xf7\xa2\x44type\x45ERROR\x46object\xa7\x44kind\x46Status";
    assert_eq!(connection.take(start.len()).await, start);
}

#[tokio::test]
async fn rules_at_event_say_that_they_cannot_read_a_cbor_watch() {
    let rig = Rig::new("{fault: drop}");
    let mut connection = rig.client.http1().await;
    let _feed = rig.server.feed();
    connection
        .get(WATCH, "Reply-Content-Type: application/cbor-seq\r\n")
        .await;
    let note = rig.record("note").await["message"].to_string();
    assert!(note.contains("neither JSON nor protobuf"), "{note}");
}

#[tokio::test]
async fn a_hold_waits_for_the_end_of_an_event_that_is_under_way() {
    let rig = Rig::new("[]");
    let mut connection = rig.client.http1().await;
    let feed = rig.server.feed();
    connection.get(WATCH, "").await;
    let first = event("a");
    feed.send(first[..10].into()).unwrap();
    connection.chunk().await;
    rig.proxy
        .switch_to_rules("{at: stream, fault: {hold: {for: 1ms, then: expire}}}")
        .unwrap();
    feed.send([&first[10..], &event("lost")].concat().into())
        .unwrap();
    assert_eq!(connection.chunk().await, &first.as_bytes()[10..]);
    assert!(connection.chunk().await.starts_with(br#"{"type":"ERROR""#));
}
