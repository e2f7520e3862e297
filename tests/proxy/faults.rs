//! What each fault does on the wire.

use std::io::ErrorKind::{ConnectionRefused, ConnectionReset, UnexpectedEof};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use h2::Reason;
use kubefault::Mode;
use tokio::io::AsyncWriteExt;

use crate::support::{Rig, body, pattern, read_to_end, until};

const OFFSETS: [usize; 5] = [0, 1, 16_384, 70_001, 2_500_000];

fn after(bytes: usize, fault: &str) -> String {
    format!("{{at: stream, after: {{bytes: {bytes}}}, fault: {fault}}}")
}

#[tokio::test]
async fn exactly_n_bytes_arrive_over_http2() {
    let rig = Rig::new("[]");
    for (bytes, fault) in OFFSETS
        .into_iter()
        .flat_map(|bytes| ["eof", "{rst-stream: cancel}", "end"].map(|fault| (bytes, fault)))
    {
        rig.proxy.switch_to_rules(&after(bytes, fault)).unwrap();
        let (received, error) = rig.client.http2().await.get("/blob/3000000").await;
        assert!(
            received == pattern(bytes),
            "{fault} after {bytes} gave {}",
            received.len()
        );
        let expected = match fault {
            "eof" => Some(None),
            "end" => None,
            _ => Some(Some(Reason::CANCEL)),
        };
        assert_eq!(error.map(|error| error.reason()), expected);
    }
}

#[tokio::test]
async fn exactly_n_bytes_arrive_over_http1_and_upgrades() {
    let rig = Rig::new("[]");
    for (bytes, (fault, end)) in OFFSETS.into_iter().flat_map(|bytes| {
        [("eof", UnexpectedEof), ("reset", ConnectionReset)].map(|fault| (bytes, fault))
    }) {
        rig.proxy.switch_to_rules(&after(bytes, fault)).unwrap();
        let mut plain = rig.client.http1().await;
        plain.get("/blob/3000000", "").await;
        assert!(
            read_to_end(plain.0).await == (pattern(bytes), Some(end)),
            "{fault} after {bytes}"
        );

        let mut upgraded = rig.client.http1().await;
        upgraded
            .get("/", "Connection: Upgrade\r\nUpgrade: SPDY/3.1\r\n")
            .await;
        let (reader, mut writer) = tokio::io::split(upgraded.0);
        let data = pattern(bytes + 100);
        let (_, (received, _)) = tokio::join!(
            async { writer.write_all(&data).await.and(writer.flush().await) },
            read_to_end(reader)
        );
        assert!(
            received == pattern(bytes),
            "{fault} after {bytes} gave {}",
            received.len()
        );
    }
}

#[tokio::test]
async fn the_connection_stage_counts_bytes_on_the_wire() {
    let rig = Rig::new("{at: connection, after: {bytes: 100000}, fault: eof}");
    let mut connection = rig.client.http1().await;
    connection
        .send("GET /endless HTTP/1.1\r\nHost: x\r\n\r\n")
        .await;
    assert_eq!(
        read_to_end(connection.0.into_inner().0).await.0.len(),
        100_000
    );
}

#[tokio::test]
async fn what_ends_before_its_trigger_or_cannot_take_the_fault_is_no_firing() {
    let rig = Rig::new(&format!(
        "[{}, {{fault: expire}}, {{fault: strip-upgrade}}, {{fault: stale}}]",
        after(9, "eof")
    ));
    assert!(rig.client.http2().await.is_healthy().await);
    assert_eq!(rig.proxy.firings(), []);
    let rig = Rig::new(
        "[{fault: goaway}, {fault: {rst-stream: cancel}}, {at: connection, fault: goaway}]",
    );
    assert!(rig.client.http1().await.get("/", "").await.contains("200"));
    assert_eq!(rig.proxy.firings(), []);
}

#[tokio::test]
async fn thousands_of_resets_leave_the_connection_up() {
    let rig = Rig::new("[]");
    let client = rig.client.http2().await;
    for stage in [
        "at: request",
        "at: response",
        "at: stream, after: {bytes: 5}",
    ] {
        rig.proxy
            .switch_to_rules(&format!(
                "{{match: {{path: /blob/2000}}, {stage}, fault: {{rst-stream: internal-error}}}}"
            ))
            .unwrap();
        for _ in 0..1100 {
            assert_eq!(
                client.get("/blob/2000").await.1.unwrap().reason(),
                Some(Reason::INTERNAL_ERROR)
            );
        }
    }
    assert!(client.is_healthy().await);
}

#[tokio::test]
async fn stalled_and_unread_streams_starve_no_neighbour_and_lose_nothing() {
    let rig =
        Rig::new("{match: {path: /blob/4000000}, at: stream, after: {bytes: 10}, fault: stall}");
    let client = rig.client.http2().await;
    let mut held = Vec::new();
    for path in [
        "/blob/4000000",
        "/blob/4000000",
        "/blob/4000000",
        "/endless",
    ] {
        held.push(client.start(path).await.await.unwrap().into_body());
    }
    rig.fired(3).await;
    assert!(client.get("/blob/9000000").await.0 == pattern(9_000_000));
    rig.proxy.switch("none").unwrap();
    assert!(body(held.remove(0)).await.0 == pattern(4_000_000));
}

#[tokio::test]
async fn a_held_request_is_never_forwarded_once_its_client_leaves() {
    let rig = Rig::new("{fault: stall}");
    let mut http1 = rig.client.http1().await;
    let http2 = rig.client.http2().await;
    http1
        .send(
            [
                &b"PUT / HTTP/1.1\r\nHost: x\r\nContent-Length: 3000000\r\n\r\n"[..],
                &pattern(3_000_000),
            ]
            .concat(),
        )
        .await;
    let pending = http2.start("/").await;
    rig.fired(2).await;
    drop((http1, pending));
    until(|| {
        (crate::support::records(&rig.server.dir.path().join("journal"), "request").len() == 2)
            .then_some(())
    })
    .await;
    rig.proxy.switch("none").unwrap();
    assert!(http2.is_healthy().await);
    assert_eq!(rig.server.requests(), 1);
    assert_eq!(rig.record("request").await["ended_by"], "client");
}

#[tokio::test]
async fn a_hold_outlasts_an_upstream_that_closes_what_looks_idle() {
    let mut rig = Rig::new("{fault: stall}");
    let mut http1 = rig.client.http1().await;
    let mut http2 = rig.client.http2().await;
    http1.send("GET / HTTP/1.1\r\nHost: x\r\n\r\n").await;
    let mut pending = http2.start("/").await;
    rig.fired(2).await;
    http2.pings.ping(h2::Ping::opaque()).await.unwrap();
    rig.server.state.go_away.notify_waiters();
    // hyper's graceful close takes two round trips.
    for _ in 0..5 {
        http2.pings.ping(h2::Ping::opaque()).await.unwrap();
    }
    assert!((&mut pending).now_or_never().is_none());
    rig.server.stop();
    rig.server.resume();
    rig.client.http1().await;
    rig.proxy.switch("none").unwrap();
    assert_eq!(
        pending.await.unwrap_err().reason(),
        Some(Reason::REFUSED_STREAM)
    );
    assert!(http1.until("\r\n").await.contains("200"));
}

#[tokio::test]
async fn a_delayed_answer_outlives_the_upstream_but_does_not_hide_its_death() {
    for with_watch in [false, true] {
        let mut rig = Rig::new("{match: {path: /blob/9}, at: response, fault: {delay: 1h}}");
        let client = rig.client.http2().await;
        let _feed = rig.server.feed();
        let mut watch = None;
        if with_watch {
            watch = Some(client.start("/api/v1/things?watch=1").await.await.unwrap());
        }
        let delayed = client.start("/blob/9").await;
        rig.fired(1).await;
        assert_eq!(client.get("/blob/1").await.0.len(), 1);
        rig.server.stop();
        if let Some(watch) = watch {
            assert!(body(watch.into_body()).await.1.is_some());
            assert!(delayed.await.is_err());
            continue;
        }
        until(|| client.sender.clone().ready().now_or_never()?.err()).await;
        rig.proxy.switch("none").unwrap();
        assert_eq!(body(delayed.await.unwrap().into_body()).await.0, pattern(9));
    }
}

#[tokio::test]
async fn an_edited_response_still_says_that_its_connection_closes() {
    let rig = Rig::new("{fault: stale}");
    rig.client.http1().await.get("/blob/3", "").await;
    let head = rig
        .client
        .http1()
        .await
        .get("/blob/3", "Connection: close\r\n")
        .await;
    assert!(head.contains("Connection: close"), "{head}");
    assert_eq!(rig.proxy.firings().len(), 1);
}

#[tokio::test]
async fn an_http1_connection_stays_usable_after_an_invented_answer() {
    let rig = Rig::new(
        "[{match: {method: POST}, fault: {status: 429}}, {match: {path: /endless}, at: response, fault: {status: 503}}]",
    );
    let mut connection = rig.client.http1().await;
    connection
        .send(
            [
                &b"POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 300000\r\n\r\n"[..],
                &pattern(300_000),
            ]
            .concat(),
        )
        .await;
    assert!(
        connection
            .until("try again later.\n")
            .await
            .contains("Retry-After: 1\r\n")
    );
    assert_eq!(rig.server.requests(), 0);
    assert!(
        connection
            .get("/endless", "")
            .await
            .starts_with("HTTP/1.1 503 Service Unavailable")
    );
    connection.until("\"code\":503}\n").await;
    connection.get("/blob/3", "").await;
    assert_eq!(connection.take(3).await, pattern(3));
}

#[tokio::test]
async fn rechunk_and_end_turn_a_length_into_chunks() {
    let rig = Rig::new(&format!(
        "[{{match: {{path: /blob/99}}, fault: {{rechunk: 4}}}}, {}]",
        after(10, "end")
    ));
    let mut connection = rig.client.http1().await;
    assert!(
        !connection
            .get("/blob/99", "")
            .await
            .contains("Content-Length")
    );
    for size in [4, 4, 2, 0] {
        assert_eq!(connection.chunk().await.len(), size);
    }
    assert!(connection.get("/blob/0", "").await.contains("200"));
}

#[tokio::test]
async fn shaping_delays_bytes_and_changes_none() {
    const SIZE: usize = 300_000;
    // Only the least time is checked, and a busy machine cannot make anything early.
    let shapes = [
        ("{latency: 400ms}", Duration::from_millis(400)),
        // The first twentieth of a second's bytes go at once.
        ("{throttle: 600kB}", Duration::from_millis(400)),
    ];
    let places = [
        (Mode::Terminate, "stream"),
        (Mode::Terminate, "connection"),
        (Mode::Passthrough, "connection"),
    ];
    for (mode, stage) in places {
        for (fault, least) in shapes {
            let rig = Rig::in_mode(mode, &format!("{{at: {stage}, fault: {fault}}}"));
            let mut connection = rig.client.http1().await;
            let began = Instant::now();
            connection.get(&format!("/blob/{SIZE}"), "").await;
            let received = connection.take(SIZE).await;
            assert!(began.elapsed() >= least, "{fault} at {stage} in {mode:?}");
            assert!(received == pattern(SIZE), "{fault} at {stage} in {mode:?}");
        }
    }
}

#[tokio::test]
async fn a_plain_goaway_lets_its_request_finish() {
    let rig = Rig::new("{fault: goaway}");
    let client = rig.client.http2().await;
    assert!(client.is_healthy().await);
    assert!(client.sender.clone().ready().await.is_err());
}

#[tokio::test]
async fn a_timed_blackhole_or_a_delay_lasts_its_time_and_then_heals() {
    for fault in ["blackhole", "delay"] {
        for stage in ["handshake", "connection", "request", "response", "stream"] {
            let rig = Rig::new(&format!("{{at: {stage}, fault: {{{fault}: 200ms}}}}"));
            let began = Instant::now();
            assert!(
                rig.client.http2().await.is_healthy().await,
                "{fault} at {stage}"
            );
            assert!(
                began.elapsed() >= Duration::from_millis(200),
                "{fault} at {stage}"
            );
            assert_eq!(rig.proxy.firings().len(), 1, "{fault} at {stage}");
        }
    }
}

#[tokio::test]
async fn an_outage_ends_open_connections_and_gives_the_port_back() {
    let rig = Rig::new("[]");
    let mut open = rig.client.http1().await;
    open.get("/", "").await;
    rig.proxy.switch_to_rules("{fault: refuse}").unwrap();
    assert_eq!(
        rig.client.tcp().await.unwrap_err().kind(),
        ConnectionRefused
    );
    assert_eq!(read_to_end(open.0).await.1, Some(ConnectionReset));
    rig.proxy
        .switch_to_rules("{during: {for: 10ms, period: 20ms}, nth: [2, 4], fault: refuse}")
        .unwrap();
    rig.fired(3).await;
    assert_eq!(
        rig.proxy
            .firings()
            .iter()
            .map(|firing| firing.n)
            .collect::<Vec<_>>(),
        [1, 2, 4]
    );
    rig.proxy.switch("none").unwrap();
    assert!(rig.client.http2().await.is_healthy().await);
}

#[tokio::test]
async fn a_blackholed_port_silences_a_handshake_under_way() {
    let rig = Rig::new("{at: handshake, fault: stall}");
    let shaking = tokio::spawn({
        let client = rig.client.clone();
        async move { client.tls("h2").await.is_ok() }
    });
    rig.fired(1).await;
    // The second window's firing marks the passing of time.
    let rules = "[{at: listen, fault: blackhole}, {during: {from: 200ms, for: 1ms, period: 2ms}, times: 1, at: listen, fault: blackhole}]";
    rig.proxy.switch_to_rules(rules).unwrap();
    rig.fired(3).await;
    assert!(!shaking.is_finished());
    rig.proxy.switch("none").unwrap();
    assert!(shaking.await.unwrap());
}

#[tokio::test]
async fn connect_reaches_the_upstream_and_nothing_else() {
    let rig = Rig::new("{at: tunnel, fault: {status: 502}}");
    let bystander = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    for (target, answer) in [
        (bystander.local_addr().unwrap(), "HTTP/1.1 403"),
        (rig.server.address, "HTTP/1.1 502 Bad Gateway"),
    ] {
        let mut socket = rig.client.tcp().await.unwrap();
        socket
            .write_all(format!("CONNECT {target} HTTP/1.1\r\n\r\n").as_bytes())
            .await
            .unwrap();
        assert!(read_to_end(socket).await.0.starts_with(answer.as_bytes()));
    }
    bystander.set_nonblocking(true).unwrap();
    assert!(bystander.accept().is_err());
}

#[tokio::test]
async fn a_broken_handshake_shows_the_client_its_own_cause() {
    for (fault, cause) in [
        ("garbage", "InvalidContentType"),
        ("{alert: access-denied}", "AccessDenied"),
        ("{bad-cert: expired}", "expired"),
    ] {
        let rig = Rig::new(&format!("{{fault: {fault}}}"));
        let error = rig.client.tls("h2").await.unwrap_err().to_string();
        assert!(error.contains(cause), "{fault}: {error}");
    }
}

#[tokio::test]
async fn strip_upgrade_leaves_an_ordinary_request() {
    let rig = Rig::new("{fault: strip-upgrade}");
    let mut connection = rig.client.http1().await;
    let head = connection
        .get("/", "Connection: Upgrade\r\nUpgrade: SPDY/3.1\r\n")
        .await;
    assert!(head.starts_with("HTTP/1.1 200"), "{head}");
}

#[tokio::test]
async fn a_latency_holds_back_no_sender() {
    // The upstream echoes, so the upload can finish only if the proxy takes in the whole download.
    const SIZE: usize = 24 << 20;
    for stage in ["stream", "connection"] {
        let rig = Rig::new(&format!("{{at: {stage}, fault: {{latency: 1h}}}}"));
        let mut connection = rig.client.http1().await;
        let head = format!("POST / HTTP/1.1\r\nHost: x\r\nContent-Length: {SIZE}\r\n\r\n");
        let upload = connection.send([head.as_bytes(), &vec![0; SIZE]].concat());
        tokio::time::timeout(Duration::from_secs(120), upload)
            .await
            .expect(stage);
        assert_eq!(rig.proxy.firings().len(), 1);
    }
}

#[tokio::test]
async fn stale_gives_the_answer_before() {
    let rig = Rig::new("{fault: stale}");
    let mut connection = rig.client.http1().await;
    for (asked, answered) in [(1, 1), (2, 1), (3, 2)] {
        let head = connection
            .get("/", &format!("Reply-Turn: {asked}\r\n"))
            .await;
        assert!(head.contains(&format!("Turn: {answered}")), "{head}");
    }
}

#[tokio::test]
async fn patch_edits_every_item_of_a_list_that_takes_many_slices() {
    let rig = Rig::new("{at: response, fault: {patch: {op: replace, path: /a, value: 1}}}");
    let list = |a: u8| {
        let item = format!(r#"{{"a":{a},"b":"{}"}}"#, "x".repeat(10_000));
        format!(
            r#"{{"kind":"List","items":[{}]}}"#,
            vec![item; 30].join(",")
        )
    };
    let sent = list(0);
    let mut connection = rig.client.http1().await;
    let head = format!(
        "POST / HTTP/1.1\r\nHost: x\r\nContent-Length: {}\r\n\r\n",
        sent.len()
    );
    connection.send(head + &sent).await;
    connection.until("\r\n\r\n").await;
    assert!(connection.take(sent.len()).await == list(1).as_bytes());
}

/// The tests of least times cannot fail on a machine so busy that everything takes that long.
#[tokio::test]
async fn a_slowed_request_is_overtaken_by_later_ones_however_busy_the_machine() {
    for fault in ["delay: 1h", "blackhole: 1h", "latency: 1h", "throttle: 1"] {
        let rig = Rig::new(&format!("{{times: 1, at: stream, fault: {{{fault}}}}}"));
        let client = rig.client.http2().await;
        let slowed = tokio::spawn(async move { client.get("/blob/9000").await.0 });
        rig.fired(1).await;
        for _ in 0..3 {
            assert!(rig.client.http2().await.is_healthy().await, "{fault}");
        }
        assert!(!slowed.is_finished(), "{fault}");
        rig.proxy.switch("none").unwrap();
        assert!(slowed.await.unwrap() == pattern(9000), "{fault}");
    }
}
