//! What kubefault leaves behind, and who can read it.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rustix::process::{Pid, test_kill_process};

use crate::support::{Client, Server, until};

/// Writes its own pid and that of a daemon to a file, and ignores SIGTERM.
const STUBBORN: &str =
    "sh -c 'trap \"\" TERM; setsid sleep 1000 & echo $$ $! >>pids; exec sleep 1000'";

fn mode(path: impl AsRef<Path>) -> u32 {
    path.as_ref().metadata().unwrap().permissions().mode() & 0o777
}

fn temporary_folders(server: &Server) -> Vec<std::path::PathBuf> {
    let entries = server.dir.path().join("tmp").read_dir().unwrap();
    entries.map(|entry| entry.unwrap().path()).collect()
}

async fn stubborn_pids(server: &Server) -> Vec<Pid> {
    let line = until(|| {
        let text = std::fs::read_to_string(server.dir.path().join("pids")).ok()?;
        text.ends_with('\n').then_some(text)
    })
    .await;
    let to_pid = |word: &str| Pid::from_raw(word.parse().unwrap()).unwrap();
    line.split_whitespace().map(to_pid).collect()
}

#[tokio::test]
async fn after_a_sigkill_the_command_dies_and_the_next_start_cleans_up() {
    for command in ["run", "explore -o found"] {
        let server = Server::start();
        let (mut running, _) =
            server.spawn(&format!("echo; exec kubefault {command} -- {STUBBORN}"));
        let pids = stubborn_pids(&server).await;
        let folders = temporary_folders(&server);
        assert!(!folders.is_empty());
        for folder in &folders {
            assert_eq!(mode(folder), 0o700, "{command}");
        }
        // A start leaves alone the folders of a process that is still running.
        server.sh("kubefault run -- true");
        assert!(folders.iter().all(|folder| folder.exists()));

        running.0.kill().unwrap();
        running.0.wait().unwrap();
        until(|| {
            pids.iter()
                .all(|pid| test_kill_process(*pid).is_err())
                .then_some(())
        })
        .await;
        until(|| {
            server.sh("kubefault run -- true");
            temporary_folders(&server).is_empty().then_some(())
        })
        .await;
    }
}

#[tokio::test]
async fn the_command_does_not_outlive_its_keeper() {
    let server = Server::start();
    let (mut running, line) =
        server.spawn("exec kubefault run -- sh -c 'echo $PPID $$; exec sleep 1000'");
    let (keeper, command) = line.split_once(' ').unwrap();
    // The keeper starts its threads once it has told kubefault the command's pid.
    let threads = || std::fs::read_dir(format!("/proc/{keeper}/task")).unwrap();
    until(|| (threads().count() > 1).then_some(())).await;
    server.sh(&format!("kill -9 {keeper}"));
    assert_eq!(running.0.wait().unwrap().code(), Some(137));
    // An orphan stays a zombie until PID 1 reaps it, which in a container may be never.
    until(|| {
        let stat = std::fs::read_to_string(format!("/proc/{command}/stat")).unwrap_or_default();
        (stat.is_empty() || stat.contains(") Z ")).then_some(())
    })
    .await;
}

#[test]
fn stop_removes_the_credentials_of_a_killed_server() {
    let server = Server::start();
    let (mut running, _) = server.serve("", "--strict");
    running.0.kill().unwrap();
    running.0.wait().unwrap();

    let stopped = server.sh("kubefault stop");
    assert_eq!(stopped.code, 2);
    assert!(stopped.err.contains("had been killed"), "{}", stopped.err);
    assert_eq!(server.sh("ls state").out, "ca.crt\nca.key\nlock\n");
    assert!(temporary_folders(&server).is_empty());
}

#[test]
fn files_follow_the_umask() {
    let server = Server::start();
    for (umask, expected) in [("077", 0o600), ("022", 0o644)] {
        let done = server.sh(&format!(
            "set -e; umask {umask}; mkdir {umask}; cd {umask}
            kubefault run --journal j --write-kubeconfig k -- true
            kubefault report j --html h --junit x; kubefault certs ."
        ));
        assert_eq!(done.code, 0, "{}", done.err);
        let folder = server.dir.path().join(umask);
        for name in ["j", "h", "x", "ca.crt"] {
            assert_eq!(mode(folder.join(name)), expected, "{name}");
        }
        assert_eq!(mode(folder.join("k")), 0o600);
        assert_eq!(mode(folder.join("ca.key")), 0o600);
    }
}

#[test]
fn an_earlier_journal_survives_a_command_that_cannot_start() {
    let server = Server::start();
    server.sh("kubefault run --journal j -- true; cp j earlier");
    server.sh("echo '#!/no/such/shell' >script; chmod +x script");
    for (command, status) in [("no-such-command", 127), ("/", 126), ("./script", 127)] {
        let done = server.sh(&format!("kubefault run --journal j -- {command}"));
        assert_eq!(done.code, status, "{command}");
        assert_eq!(server.sh("cmp j earlier").code, 0, "{command}");
    }
    assert_eq!(
        server
            .sh("kubefault run --journal j -- false; cmp j earlier")
            .code,
        1
    );
}

#[test]
fn a_directory_too_long_for_a_socket_works() {
    let done = Server::start().sh(&format!(
        "set -e; long=$PWD/{}; mkdir $long
        TMPDIR=$long kubefault run -- kubefault switch throttled
        export KUBEFAULT_DIR=$long
        kubefault serve --detach --listen 0; kubefault stop",
        "x".repeat(120)
    ));
    assert_eq!(done.code, 0, "{}", done.err);
    assert!(done.err.contains("switched to throttled"), "{}", done.err);
}

#[test]
fn the_command_keeps_its_file_limit_and_descriptors() {
    let done = Server::start()
        .sh("ulimit -Sn 200; kubefault run -q -- sh -c 'ulimit -Sn; echo third >&3' 3>&1");
    assert_eq!(done.out, "200\nthird\n");
}

#[test]
fn the_line_that_repeats_a_run_has_no_credential() {
    let done = Server::start().sh("kubefault run -- env DB_PASSWORD=hunter2 true --token hunter2");
    assert!(
        done.err.contains(r#"--token "${REDACTED_2:?}""#),
        "{}",
        done.err
    );
    assert!(!done.err.contains("hunter2"), "{}", done.err);
}

#[tokio::test]
async fn diagnostics_show_the_traffic_and_no_credential_or_body() {
    const PATH: &str = "/api/v1/namespaces/default/secrets?token=hunter2";
    let server = Server::start();
    let (mut running, client) = server.serve(
        "echo 'users: [{name: u, user: {token: hunter2}}]' >>config
        sed 's/{cluster: c}/{cluster: c, user: u}/' config >with-user
        export KUBEFAULT_LOG=TRACE;",
        "--kubeconfig with-user --rule '{name: slow, at: response, fault: {delay: 1ms}}' 2>log",
    );
    send_secrets(&client, PATH).await;
    server.sh("kubefault stop");
    running.0.wait().unwrap();

    let log = server.sh("cat log").out;
    for shown in ["DEBUG", "TRACE", "connection{", "secrets", "slow fired"] {
        assert!(log.contains(shown), "no {shown} in:\n{log}");
    }
    // The second is how `Debug` shows the bytes of the first.
    for hidden in ["hunter2", "104, 117, 110, 116"] {
        assert!(!log.contains(hidden), "{log}");
    }
    let refused = server.sh("KUBEFAULT_LOG=loud kubefault run -- true");
    assert!(
        refused.err.contains("write debug or trace"),
        "{}",
        refused.err
    );
}

/// Sends a secret in a header and a body over each HTTP version. The server echoes the body.
async fn send_secrets(client: &Client, path: &str) {
    const BODY: &str = r#"{"data":{"key":"hunter2"}}"#;
    let mut http1 = client.http1().await;
    let headers = format!(
        "Authorization: Bearer hunter2\r\nContent-Length: {}",
        BODY.len()
    );
    http1
        .send(format!(
            "POST {path} HTTP/1.1\r\nHost: x\r\n{headers}\r\n\r\n{BODY}"
        ))
        .await;
    http1.until("hunter2").await;

    let request = hyper::Request::post(format!("https://x{path}"))
        .header("authorization", "Bearer hunter2")
        .body(())
        .unwrap();
    let mut sender = client.http2().await.sender.ready().await.unwrap();
    let (response, mut upload) = sender.send_request(request, false).unwrap();
    upload.send_data(BODY.into(), true).unwrap();
    let (echoed, _) = crate::support::body(response.await.unwrap().into_body()).await;
    assert_eq!(echoed, BODY.as_bytes());
}

#[test]
fn an_error_of_the_rust_api_keeps_its_cause() {
    fn is_as_released<T: Send + Sync + std::panic::UnwindSafe + std::panic::RefUnwindSafe>(_: &T) {}
    let builder = kubefault::Proxy::builder().kubeconfig("/no/such/kubeconfig");
    let error = builder.start().unwrap_err();
    is_as_released(&error);
    assert!(
        error
            .to_string()
            .starts_with("cannot read /no/such/kubeconfig")
    );
    let cause = std::error::Error::source(&error).unwrap();
    let cause = cause.downcast_ref::<std::io::Error>().unwrap();
    assert_eq!(cause.kind(), std::io::ErrorKind::NotFound);
}
