//! What must pass unchanged.

use std::io::ErrorKind;
use std::time::Duration;

use h2::Reason;
use hyper::{HeaderMap, Request};
use kubefault::{Mode, Proxy};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;

use crate::support::{Client, Rig, body, pattern, read_to_end};

const MODES: [Mode; 2] = [Mode::Terminate, Mode::Passthrough];

#[tokio::test]
async fn bodies_of_every_size_arrive_whole_side_by_side() {
    for mode in MODES {
        let rig = Rig::in_mode(mode, "[]");
        let client = rig.client.http2().await;
        let fetches = [0, 1, 16_384, 65_536, 3_000_000, 5_000_001].map(async |size| {
            let (bytes, error) = client.get(&format!("/blob/{size}")).await;
            assert!(
                bytes == pattern(size) && error.is_none(),
                "{size}: {error:?}"
            );
        });
        futures_util::future::join_all(fetches).await;
    }
}

#[tokio::test]
async fn an_upload_beyond_every_window_comes_back_with_its_trailers() {
    let rig = Rig::new("{fault: {delay: 20ms}}");
    let mut sender = rig.client.http2().await.sender.ready().await.unwrap();
    let (response, mut upload) = sender
        .send_request(Request::post("https://x/").body(()).unwrap(), false)
        .unwrap();
    upload.send_data(pattern(4_000_000).into(), false).unwrap();
    upload
        .send_trailers(HeaderMap::from_iter([("sum".parse().unwrap(), 7.into())]))
        .unwrap();
    let (mut stream, mut echoed) = (response.await.unwrap().into_body(), Vec::new());
    while let Some(data) = stream.data().await.transpose().unwrap() {
        stream.flow_control().release_capacity(data.len()).unwrap();
        echoed.extend(data);
    }
    assert!(echoed == pattern(4_000_000));
    assert_eq!(stream.trailers().await.unwrap().unwrap()["sum"], "7");
}

#[tokio::test]
async fn heads_larger_than_a_frame_pass_both_ways() {
    let (rig, value) = (Rig::new("[]"), "v".repeat(40_000));
    let response = rig
        .client
        .http2()
        .await
        .send(Request::get("https://x/").header("reply-big", &value))
        .await
        .unwrap();
    assert_eq!(response.await.unwrap().headers()["big"], value);
}

#[tokio::test]
async fn http1_is_byte_for_byte_what_the_server_sends() {
    let rig = Rig::new("[]");
    let pipeline = "GET /blob/5 HTTP/1.1\r\nHost: x\r\nReply-Date: now\r\n\r\n\
        HEAD /blob/5 HTTP/1.1\r\nHost: x\r\nReply-Date: now\r\n\r\n\
        POST / HTTP/1.1\r\nHost: x\r\nReply-Date: now\r\nContent-Length: 0\r\n\r\n\
        POST / HTTP/1.1\r\nHost: x\r\nReply-Date: now\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n1\r\nd\r\n0\r\n\r\n\
        GET /blob/0 HTTP/1.0\r\nHost: x\r\nReply-Date: now\r\n\r\n";
    let transcript = async |client: &Client| {
        let mut connection = client.http1().await;
        connection.send(pipeline).await;
        let (bytes, end) = read_to_end(connection.0).await;
        (String::from_utf8(bytes).unwrap(), end)
    };
    let direct = transcript(&Client::new(&rig.server.kubeconfig)).await;
    assert_eq!(direct.0.matches(" 200 OK").count(), 5);
    assert_eq!(transcript(&rig.client).await, direct);
}

#[tokio::test]
async fn continue_and_the_servers_own_400_are_passed_on() {
    let rig = Rig::new("[]");
    let mut connection = rig.client.http1().await;
    connection
        .send("POST / HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n")
        .await;
    connection.until("100 Continue\r\n\r\n").await;
    connection.send("hi").await;
    connection.until("\r\n\r\nhi").await;
    connection.send("\x01 is not HTTP\r\n\r\n").await;
    assert!(connection.until("\r\n").await.contains("400"));
}

#[tokio::test]
async fn an_upgraded_stream_keeps_early_bytes_and_half_close() {
    for mode in MODES {
        let rig = Rig::in_mode(mode, "[]");
        let mut connection = rig.client.http1().await;
        connection.send("POST / HTTP/1.1\r\nHost: x\r\nConnection: Upgrade\r\nUpgrade: SPDY/3.1\r\nContent-Length: 0\r\n\r\nearly").await;
        connection.until("\r\n\r\nearly").await;
        let (reader, mut writer) = tokio::io::split(connection.0);
        let sending = async {
            writer
                .write_all(&pattern(3_000_000))
                .await
                .and(writer.shutdown().await)
                .unwrap()
        };
        assert!(tokio::join!(sending, read_to_end(reader)).1 == (pattern(3_000_000), None));
    }
}

#[tokio::test]
async fn the_servers_stream_limit_and_resets_are_passed_on() {
    let rig = Rig::new("[]");
    let client = rig.client.http2().await;
    assert_eq!(
        client.get("/reset").await.1.unwrap().reason(),
        Some(Reason::ENHANCE_YOUR_CALM)
    );
    assert_eq!(client.sender.current_max_send_streams(), 77);
    assert_eq!(rig.record("request").await["ended_by"], "upstream");
}

#[tokio::test]
async fn the_servers_goaway_lets_open_streams_finish_even_out_of_order() {
    let rig = Rig::new("{match: {verb: watch}, fault: {delay: 30ms}}");
    let (mut client, feed) = (rig.client.http2().await, rig.server.feed());
    let watch = client.start("/api/v1/things?watch=1").await;
    assert!(client.is_healthy().await);
    let watch = watch.await.unwrap().into_body();
    rig.server.state.go_away.notify_waiters();
    while client.sender.clone().ready().await.is_ok() {
        client.pings.ping(h2::Ping::opaque()).await.unwrap();
    }
    feed.send(b"last\n".into()).unwrap();
    drop(feed);
    assert!(matches!(body(watch).await, (bytes, None) if bytes == b"last\n"));
}

#[tokio::test]
async fn a_server_that_dies_is_a_lost_connection_and_no_invented_answer() {
    let mut rig = Rig::new("[]");
    let (mut connection, feed) = (rig.client.http1().await, rig.server.feed());
    connection.get("/api/v1/things?watch=1", "").await;
    feed.send(b"event\n".into()).unwrap();
    assert_eq!(connection.chunk().await, b"event\n");
    rig.server.stop();
    assert_eq!(
        read_to_end(connection.0).await,
        (Vec::new(), Some(ErrorKind::UnexpectedEof))
    );
    assert_eq!(rig.record("request").await["ended_by"], "upstream");

    assert!(rig.client.tls("h2").await.is_err());
    assert!(
        rig.record("note").await["message"]
            .as_str()
            .unwrap()
            .contains("cannot reach the upstream")
    );
    rig.server.resume();
    assert!(rig.client.http2().await.is_healthy().await);
}

/// A TCP server, and a proxy that passes through to it.
async fn plain_tcp() -> (TcpListener, Proxy) {
    let (listener, dir) = (
        TcpListener::bind("127.0.0.1:0").await.unwrap(),
        tempfile::tempdir().unwrap(),
    );
    let server = format!(
        "{{name: c, cluster: {{server: 'http://{}'}}}}",
        listener.local_addr().unwrap()
    );
    std::fs::write(
        dir.path().join("k"),
        format!("{{current-context: c, contexts: [{{name: c, context: {{cluster: c}}}}], clusters: [{server}]}}"),
    )
    .unwrap();
    let proxy = Proxy::builder()
        .kubeconfig(dir.path().join("k"))
        .mode(Mode::Passthrough)
        .start()
        .unwrap();
    let _probe = listener.accept().await.unwrap();
    (listener, proxy)
}

#[tokio::test]
async fn bulk_stays_in_order_for_a_slow_reader_and_a_reset_amid_it_is_passed_on() {
    let ((listener, proxy), bulk) = (plain_tcp().await, pattern(251 * 4000));
    for _ in 0..5 {
        let mut client = TcpStream::connect(proxy.address()).await.unwrap();
        client.write_u8(7).await.unwrap();
        let (mut server, _) = listener.accept().await.unwrap();
        let sending = async { while server.write_all(&bulk).await.is_ok() {} };
        let reading = async {
            let mut piece = [0; 251];
            for _ in 0..40_000 {
                client.read_exact(&mut piece).await.unwrap();
                assert!(piece == bulk[..251]);
            }
            client.set_zero_linger().unwrap();
            drop(client);
        };
        tokio::join!(sending, reading);
    }
}

#[tokio::test]
async fn a_client_that_dies_behind_an_unread_upload_is_noticed() {
    let (listener, proxy) = plain_tcp().await;
    let mut client = TcpStream::connect(proxy.address()).await.unwrap();
    client.write_u8(7).await.unwrap();
    let (mut server, _) = listener.accept().await.unwrap();
    let block = pattern(1 << 20);
    // Until every buffer on the way is full.
    while timeout(Duration::from_millis(200), client.write_all(&block))
        .await
        .is_ok()
    {}
    client.set_zero_linger().unwrap();
    drop(client);
    let failure = loop {
        if let Err(failure) = server.write_all(&block).await {
            break failure.kind();
        }
    };
    assert!(matches!(
        failure,
        ErrorKind::ConnectionReset | ErrorKind::BrokenPipe
    ));
}

#[tokio::test]
async fn passthrough_carries_plain_tcp_whoever_speaks_first() {
    let (listener, proxy) = plain_tcp().await;
    for rules in ["[]", "{at: connection, after: {bytes: 3}, fault: eof}"] {
        proxy.switch_to_rules(rules).unwrap();
        let mut client = TcpStream::connect(proxy.address()).await.unwrap();
        let (mut server, _) = listener.accept().await.unwrap();
        server
            .write_all(b"banner")
            .await
            .and(server.shutdown().await)
            .unwrap();
        assert_eq!(
            read_to_end(&mut client).await.0,
            if rules == "[]" {
                &b"banner"[..]
            } else {
                b"ban"
            }
        );
        client.write_u8(7).await.unwrap();
        assert_eq!(server.read_u8().await.ok(), (rules == "[]").then_some(7));
    }
}
