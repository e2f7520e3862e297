//! A run that tested nothing does not pass under `--strict`, and a test can ask for verdicts as it goes.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;

use serde_json::Value;

use crate::support::{Client, Server, until};

const MATCHED: &str = "--rule '{name: slow, fault: {delay: 1ms}}'";
const NEVER_PICKED: &str = "--rule '{name: rare, probability: 0, fault: eof}'";
const UNMATCHED: &str = "--rule '{name: idle, match: {verb: delete}, fault: eof}'";
const UNMET: &str = "--rule '{name: twice, fault: {delay: 1ms}, expect: {fired: 2}}'";
/// The variable draws a warning, and the `not` makes the rule match even so.
const DOUBTFUL: &str =
    "--rule '{name: doubt, match: {not: {namespace: \"${NS}\"}}, fault: {delay: 1ms}}'";

/// Each rule, and what `--strict` says of it after one request.
const CASES: [(&str, Option<&str>); 5] = [
    (MATCHED, None),
    (NEVER_PICKED, None),
    (UNMATCHED, Some("nothing matched the rule idle")),
    (UNMET, Some("expected to fire 2 times")),
    (DOUBTFUL, Some("a profile had a warning")),
];

async fn one_request(client: &Client) -> String {
    client.http1().await.get("/blob/0", "").await
}

/// Makes one request during a `run` with these flags. Returns its status and standard error.
async fn run_with_one_request(server: &Server, flags: &str) -> (i32, String) {
    let (mut running, kubeconfig) = server.spawn(&format!(
        "rm -f go; mkfifo go; exec kubefault run {flags} -- sh -c 'echo $KUBECONFIG; cat go'"
    ));
    one_request(&Client::new(kubeconfig.as_ref())).await;
    server.sh(": >go");
    let mut errors = String::new();
    let mut stream = running.0.stderr.take().unwrap();
    stream.read_to_string(&mut errors).unwrap();
    (running.0.wait().unwrap().code().unwrap(), errors)
}

fn send(server: &Server, route: &str) -> UnixStream {
    let mut socket = UnixStream::connect(server.dir.path().join("state/control.sock")).unwrap();
    write!(socket, "{route} HTTP/1.1\r\nHost: x\r\n\r\n").unwrap();
    socket
}

fn receive(mut socket: UnixStream) -> (u16, Value) {
    let mut answer = String::new();
    socket.read_to_string(&mut answer).unwrap();
    let (head, body) = answer.split_once("\r\n\r\n").unwrap();
    let code = head.split(' ').nth(1).unwrap().parse().unwrap();
    (code, serde_json::from_str(body).unwrap())
}

fn ask(server: &Server, route: &str) -> (u16, Value) {
    receive(send(server, route))
}

#[tokio::test]
async fn a_strict_run_fails_for_each_reason_and_no_other() {
    let server = Server::start();
    for (rule, reason) in CASES {
        let (code, errors) = run_with_one_request(&server, &format!("-q --strict {rule}")).await;
        assert_eq!(
            code,
            if reason.is_some() { 123 } else { 0 },
            "{rule}: {errors}"
        );
        assert!(errors.contains(reason.unwrap_or_default()), "{errors}");
    }
    let idle = server.sh("kubefault run --strict -q --journal j -- true");
    assert_eq!(idle.code, 123);
    assert!(idle.err.contains("no traffic"), "{}", idle.err);
    assert_eq!(server.sh("kubefault replay j --strict -- true").code, 123);
    assert_eq!(server.sh("kubefault replay j -- true").code, 0);
    assert_eq!(
        server.sh("kubefault run --strict -- sh -c 'exit 7'").code,
        7
    );
}

#[tokio::test]
async fn even_a_quiet_run_warns_of_rules_that_test_nothing() {
    let server = Server::start();
    let vacuous =
        "--rule '{name: idle, match: {verb: delete}, fault: eof, expect: {recovered: 5s}}'";
    for (rule, warning) in [
        (vacuous, "its `expect` tested nothing"),
        (DOUBTFUL, "--rule:1:"),
    ] {
        let (code, errors) = run_with_one_request(&server, &format!("-q {rule}")).await;
        assert_eq!(code, 0, "{errors}");
        assert!(errors.starts_with("kubefault: warning: "), "{errors}");
        assert!(errors.contains(warning), "{errors}");

        let (_, errors) = run_with_one_request(&server, rule).await;
        assert_eq!(errors.matches(warning).count(), 1, "{errors}");
    }
}

#[tokio::test]
async fn a_strict_stop_judges_with_or_without_a_journal() {
    let server = Server::start();
    for (flags, stop) in [
        ("", "--strict"),
        ("--journal j", "--strict"),
        ("--strict", ""),
    ] {
        for (rule, reason) in CASES {
            let (mut running, client) = server.serve("", &format!("{flags} {rule}"));
            one_request(&client).await;
            server.sh("kubefault switch none");
            let stopped = server.sh(&format!("kubefault stop {stop}"));
            let status = i32::from(reason.is_some());
            assert_eq!(stopped.code, status, "{flags} {rule}: {}", stopped.err);
            assert!(
                stopped.err.contains(reason.unwrap_or_default()),
                "{}",
                stopped.err
            );
            let own_status = if flags == "--strict" { status } else { 0 };
            assert_eq!(running.0.wait().unwrap().code(), Some(own_status));
        }
    }
}

#[tokio::test]
async fn an_expect_that_cannot_be_judged_does_not_pass() {
    let server = Server::start();
    let (_running, client) = server.serve("", "");
    server.sh(&format!("kubefault switch {UNMET}"));
    one_request(&client).await;
    assert_eq!(ask(&server, "GET /v1/report").0, 409);
    let stopped = server.sh("kubefault stop --strict");
    assert_eq!(stopped.code, 1);
    assert!(stopped.err.contains("keeps no journal"), "{}", stopped.err);
}

#[tokio::test]
async fn stop_and_report_fail_only_when_strict() {
    let server = Server::start();
    let (_running, client) = server.serve("", &format!("--journal j {UNMET}"));
    one_request(&client).await;
    assert_eq!(server.sh("kubefault stop").code, 0);
    assert_eq!(server.sh("kubefault report j").code, 0);
    assert_eq!(server.sh("kubefault report j --strict").code, 1);

    run_with_one_request(&server, &format!("--journal j {MATCHED}")).await;
    assert_eq!(server.sh("kubefault report j --strict").code, 0);
    let cut = server.sh("sed '$d' j >cut; kubefault report cut --strict --junit junit.xml");
    assert_eq!(cut.code, 1);
    assert!(cut.err.contains("cut short"), "{}", cut.err);
    assert!(server.sh("cat junit.xml").out.contains("<failure"));
}

#[test]
fn check_fails_on_a_warning_only_when_strict() {
    let server = Server::start();
    server.sh("echo 'rules: [{match: {namespace: \"${NS}\"}, fault: eof}]' >p.yaml");
    let lenient = server.sh("kubefault check p.yaml");
    assert_eq!(lenient.code, 0);
    assert!(
        lenient.err.contains("warning: p.yaml:1:"),
        "{}",
        lenient.err
    );
    assert_eq!(server.sh("kubefault check --strict p.yaml").code, 1);
    assert_eq!(server.sh("kubefault check --strict lost-write").code, 0);
}

#[tokio::test]
async fn the_ci_script_fails_a_job_that_tested_nothing() {
    let server = Server::start();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/ci/kubefault-ci");
    let kill = "kill -9 $(kubefault status --json | sed -n 's/.*\"pid\": \\(.*\\),/\\1/p');";
    for (rule, has_traffic, before_finish, status) in [
        (MATCHED, true, "", 0),
        (MATCHED, false, "", 123),
        (UNMATCHED, true, "", 123),
        (DOUBTFUL, true, "", 123),
        (MATCHED, true, kill, 123),
        (UNMATCHED, false, "KUBEFAULT_STRICT=false", 0),
        (UNMET, true, "KUBEFAULT_STRICT=false", 123),
    ] {
        let started = server.sh(&format!(
            "'{script}' start {rule} >env; . ./env; echo $KUBECONFIG"
        ));
        if has_traffic {
            one_request(&Client::new(started.out.trim().as_ref())).await;
        }
        let journal = server.dir.path().join("kubefault-report/journal.jsonl");
        until(|| (journal.metadata().unwrap().len() > 0).then_some(())).await;
        let finished = server.sh(&format!(". ./env; {before_finish} '{script}' finish"));
        assert_eq!(
            finished.code, status,
            "{rule} {before_finish}: {}",
            finished.err
        );
    }
}

#[tokio::test]
async fn the_report_route_judges_a_proxy_that_is_still_running() {
    let server = Server::start();
    let rule = "{name: once, times: 1, fault: {status: 503}, expect: {recovered: 1h}}";
    let (_running, client) = server.serve("", &format!("--rule '{rule}'"));
    let (_, before) = ask(&server, "GET /v1/report");
    assert!(
        before["strict"][0].as_str().unwrap().contains("no traffic"),
        "{before}"
    );

    let mut connection = client.http1().await;
    assert!(one_request(&client).await.contains("503"));
    let (_, failed) = ask(&server, "GET /v1/report");
    assert_eq!(failed["unmet"].as_array().unwrap().len(), 1, "{failed}");

    assert!(connection.get("/blob/0", "").await.contains("200"));
    let recovered = until(|| {
        let (_, report) = ask(&server, "GET /v1/report");
        (report["verdicts"][0]["outcome"] == "recovered").then_some(report)
    })
    .await;
    assert_eq!(recovered["strict"], serde_json::json!([]));
    assert_eq!(recovered["rules"][0]["matches"], 2);
}

#[tokio::test]
async fn a_wait_for_firings_ends_when_the_present_profile_has_fired() {
    let server = Server::start();
    let (_running, client) = server.serve("", MATCHED);
    one_request(&client).await;
    assert_eq!(ask(&server, "GET /v1/firings?wait=1h").1[0]["rule"], "slow");

    server.sh(&format!("kubefault switch {UNMET}"));
    assert_eq!(
        ask(&server, "GET /v1/firings?wait=10ms"),
        (200, serde_json::json!([]))
    );
    let waiting = send(&server, "GET /v1/firings?wait=1h&count=2&rule=twice");
    one_request(&client).await;
    // The wait holds up no other request.
    assert_eq!(
        ask(&server, "GET /v1/firings").1.as_array().unwrap().len(),
        2
    );
    one_request(&client).await;
    assert_eq!(receive(waiting).1[1]["n"], 2);

    for query in [
        "wait=5",
        "wiat=5s",
        "wait=1s&rule=thrice",
        "wait=1s&count=-1",
    ] {
        assert_eq!(
            ask(&server, &format!("GET /v1/firings?{query}")).0,
            400,
            "{query}"
        );
    }
}
