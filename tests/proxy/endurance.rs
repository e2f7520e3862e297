//! The proxy outlasts trouble that is not of its making.

use tokio::io::AsyncWriteExt;

use crate::support::{Rig, Server, read_to_end, until};

/// Waits until the file `log` in the server's folder contains `text`.
async fn logged(server: &Server, text: &str) {
    until(|| server.sh("cat log").out.contains(text).then_some(())).await;
}

#[tokio::test]
async fn it_raises_its_descriptor_limit_and_recovers_from_running_out() {
    let server = Server::start();
    let (_running, client) = server.serve("ulimit -Sn 30; ulimit -Hn 100;", "2>log");
    let mut silent = Vec::new();
    for _ in 0..40 {
        silent.push(client.tcp().await.unwrap());
    }
    assert!(client.http2().await.is_healthy().await);
    for _ in 0..100 {
        silent.push(client.tcp().await.unwrap());
    }
    logged(&server, "Too many open files").await;
    silent.clear();
    let at_rest = |status: String| {
        [" 0 open, 141 in all", " 1 open, 141 in all"]
            .iter()
            .any(|line| status.contains(line))
    };
    until(|| at_rest(server.sh("kubefault status").out).then_some(())).await;
    assert!(client.http2().await.is_healthy().await);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_full_disk_is_reported_and_proxying_goes_on() {
    let server = Server::start();
    let (mut running, kubeconfig) =
        server.spawn("mkfifo go; exec kubefault run --journal /dev/full -- sh -c 'echo $KUBECONFIG; cat go' 2>log");
    logged(&server, "proxying goes on").await;
    let client = crate::support::Client::new(kubeconfig.as_ref());
    assert!(client.http2().await.is_healthy().await);
    server.sh(": >go");
    assert_eq!(running.0.wait().unwrap().code(), Some(125));
    assert!(
        server
            .sh("cat log")
            .out
            .contains("the command exited 0, but the journal is not whole")
    );
}

#[tokio::test]
async fn a_closed_or_unread_stderr_stops_nothing() {
    for closed in [true, false] {
        let server = Server::start();
        let (mut running, client) = server.serve(
            "",
            &format!(
                "--rule '{{name: {}, fault: {{delay: 0s}}}}'",
                "x".repeat(2000)
            ),
        );
        if closed {
            running.0.stderr = None;
        }
        let connection = client.http2().await;
        for _ in 0..100 {
            assert!(connection.is_healthy().await);
        }
        assert_eq!(server.sh("kubefault stop").code, 0);
        assert!(running.0.wait().unwrap().success());
    }
}

#[tokio::test]
async fn it_starts_again_after_kill_9() {
    let server = Server::start();
    drop(server.serve("", ""));
    assert!(server.dir.path().join("state/control.sock").exists());
    let complaint = server.sh("kubefault status").err;
    assert!(complaint.contains("no proxy is running"), "{complaint}");
    let (_running, client) = server.serve("", "");
    assert!(client.http2().await.is_healthy().await);
    assert_eq!(server.sh("kubefault status").code, 0);
}

#[tokio::test]
async fn oversized_openings_are_refused_by_name() {
    let endless_hello = [
        &[22, 3, 1, 0, 4, 1, 0, 255, 255][..],
        &[22, 3, 1, 0, 1, 0].repeat(12_000),
    ]
    .concat();
    for (opening, name) in [
        (endless_hello, "ClientHello"),
        (
            [&b"CONNECT x:1 HTTP/1.1\r\nA: "[..], &[b'a'; 70_000]].concat(),
            "CONNECT head",
        ),
    ] {
        let rig = Rig::new("[]");
        let mut socket = rig.client.tcp().await.unwrap();
        socket.write_all(&opening).await.unwrap();
        read_to_end(socket).await;
        assert_eq!(
            rig.record("note").await["message"],
            format!("the client sent a {name} over the limit of 64 KiB")
        );
    }
}
