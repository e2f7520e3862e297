//! The commands, as a script meets them.

use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::Path;

use rustix::process::{Pid, Signal, kill_process, test_kill_process};

use crate::support::{Client, Server, records, until};

#[test]
fn the_demo_shows_four_failures_and_one_seed_twice() {
    let done = Server::start().sh("kubefault demo");
    assert_eq!(done.code, 0, "{}", done.err);
    assert_eq!(done.out.matches("FAILED").count(), 4);
    let marks: Vec<_> = done
        .out
        .lines()
        .filter(|line| line.contains("a new proxy, seed "))
        .map(|line| line.rsplit(' ').next().unwrap())
        .collect();
    assert_eq!(marks[0], marks[1]);
    assert_ne!(marks[1], marks[2]);
    assert!(marks[0].contains('x'));
}

#[test]
fn exit_statuses_are_as_documented() {
    let server = Server::start();
    for (script, code) in [
        ("run -- true", 0),
        ("run --journal /dev/null -- true", 0),
        ("run --journal gone -- rm gone", 0),
        ("run --must-fire -- sh -c 'exit 7'", 7),
        ("run -- sh -c 'kill -SEGV $$'", 139),
        ("run --must-fire -- true", 123),
        ("run --rule '{fault: eof, expect: {fired: 1}}' -- true", 123),
        ("run --timeout 10ms -- sleep 100", 124),
        ("run --for 10ms -- sleep 100", 0),
        ("run --for 1h -- false", 1),
        ("run --for 10ms --must-fire -- sleep 100", 123),
        (
            "run --journal busy -- kubefault run --journal busy -- true",
            125,
        ),
        ("run -p absent -- true", 125),
        ("run --no-such-flag -- true", 125),
        ("run --mode PASSTHROUGH -p throttled -- true", 125),
        ("run -- /", 126),
        ("run -- no-such-command", 127),
        ("check none config", 1),
        ("profiles --for 'no such error'", 1),
        (
            "profiles --for 'x509: certificate has expired or is not yet valid: current time'",
            0,
        ),
        ("status", 2),
        ("report config", 2),
    ] {
        assert_eq!(
            server.sh(&format!("kubefault {script}")).code,
            code,
            "{script}"
        );
    }
}

#[test]
fn each_failure_to_start_is_one_clear_line() {
    let mut server = Server::start();
    let taken = server.address;
    let one_line = |server: &Server, flags: &str, cause: &str| {
        let any_port = if flags.contains("--listen") {
            ""
        } else {
            "--listen 0"
        };
        for command in [
            format!("run {flags} -- true"),
            format!("serve --detach {any_port} {flags}"),
        ] {
            let done = server.sh(&format!("kubefault {command}"));
            assert_ne!(done.code, 0, "{command}");
            assert_eq!(done.err.lines().count(), 1, "{command}: {}", done.err);
            assert!(done.err.contains(cause), "{command}: {}", done.err);
        }
    };
    one_line(
        &server,
        &format!("--listen {taken}"),
        "choose another address",
    );
    one_line(&server, "--context other", "context `other` is not in");
    one_line(&server, "--kubeconfig absent", "cannot read absent");
    std::fs::File::create(server.dir.path().join("huge"))
        .unwrap()
        .set_len(17 << 20)
        .unwrap();
    one_line(&server, "--kubeconfig huge", "size limit of 16 MiB");
    server.stop();
    one_line(&server, "", "cannot reach the upstream");
}

#[test]
fn nothing_of_the_users_is_overwritten() {
    let server = Server::start();
    let before = std::fs::read(&server.kubeconfig).unwrap();
    server.sh("ln -s config link; cp config copy; kubefault run --journal j -- true");
    server.sh("kubefault run --journal switched.jsonl -- kubefault switch none");
    for script in [
        "run --write-kubeconfig link -- true",
        "run --write-kubeconfig copy -- true",
        "run --journal config -- true",
        "shrink j -o config -- true",
        "report j --html j",
        "report j --junit config",
        "run --journal /dev/..$PWD/config -- true",
        "shrink switched.jsonl -o switched -- true",
        "replay j --journal j -- true",
    ] {
        assert!(
            server
                .sh(&format!("kubefault {script}"))
                .err
                .contains("choose another path"),
            "{script}"
        );
    }
    assert_eq!(std::fs::read(&server.kubeconfig).unwrap(), before);
}

#[test]
fn a_journal_on_stdout_joins_what_is_there() {
    let done = Server::start()
        .sh("{ echo before; kubefault run --journal /dev/stdout -- echo during; } >log; cat log");
    let lines: Vec<_> = done.out.lines().collect();
    assert_eq!(lines.len(), 4, "{}", done.out);
    assert_eq!(lines[0], "before", "{}", done.out);
    assert!(lines.contains(&"during"), "{}", done.out);
}

#[test]
fn the_command_keeps_its_streams_and_the_summary_repeats_the_run() {
    let server = Server::start();
    let done = server.sh(
        "echo in | kubefault run --journal j -p spdy-drop -- sh -c 'cat; ls $KUBEFAULT_DIRECT_KUBECONFIG >/dev/null'",
    );
    assert_eq!((done.code, done.out.as_str()), (0, "in\n"));
    assert!(
        done.err
            .contains("spdy-drop never fired: nothing matched it")
    );
    assert!(done.err.contains("made no connection"));
    assert!(!done.err.contains("--journal"));
    let seed = done.err.split([' ', ':']).nth(3).unwrap();
    let again = server.sh(done.err.split_once("to repeat: ").unwrap().1);
    assert_eq!(again.code, 0, "{}", again.err);
    assert!(
        again.err.starts_with(&format!("kubefault: seed {seed}:")),
        "{}",
        again.err
    );
}

#[test]
fn no_ending_leaves_a_process_a_port_or_a_credential() {
    let server = Server::start();
    for (signal, target_is_command, code) in [
        (Signal::INT, false, 130),
        (Signal::TERM, false, 143),
        (Signal::KILL, true, 137),
    ] {
        let script = "exec kubefault run -- sh -c 'setsid sleep 1000 & echo $$ $! $KUBECONFIG; exec sleep 1000'";
        let (mut running, line) = server.spawn(script);
        let words: Vec<_> = line.split(' ').collect();
        let [command, orphan] =
            [words[0], words[1]].map(|pid| Pid::from_raw(pid.parse().unwrap()).unwrap());
        let address = Client::new(words[2].as_ref()).address;
        assert_eq!(
            Path::new(words[2]).metadata().unwrap().permissions().mode() & 0o777,
            0o600
        );

        let target = if target_is_command {
            command
        } else {
            Pid::from_child(&running.0)
        };
        kill_process(target, signal).unwrap();
        assert_eq!(running.0.wait().unwrap().code(), Some(code));
        assert!(test_kill_process(command).is_err());
        assert!(test_kill_process(orphan).is_err());
        assert!(std::net::TcpStream::connect(address).is_err());
        assert_eq!(server.dir.path().join("tmp").read_dir().unwrap().count(), 0);
    }
}

#[test]
fn a_detached_proxy_is_steered_and_keeps_its_ca() {
    let server = Server::start();
    let done = server.sh(
        "set -e; trap 'kubefault stop 2>/dev/null || true' EXIT
        kubefault serve --detach --listen 0 --seed 5 --write-kubeconfig chaos.yaml; cp state/ca.crt first.crt
        if kubefault serve --detach --listen 0; then exit 9; fi
        kubefault switch throttled --probability 10%; kubefault status; kubefault stop
        test -s chaos.yaml; test ! -e state/kubeconfig; test ! -e state/control.sock; grep 'switched to throttled' state/log
        kubefault serve --detach --listen 0; cmp first.crt state/ca.crt",
    );
    assert_eq!(done.code, 0, "{}", done.err);
    assert!(done.err.contains("already running"), "{}", done.err);
    assert!(done.out.starts_with("export KUBECONFIG="));
    assert!(done.out.contains("seed         5\n"));
    assert!(done.out.contains("status 429"));
}

#[tokio::test]
async fn the_control_api_takes_yaml_json_and_names_and_refuses_the_rest() {
    let server = Server::start();
    let _running = server.serve("", "");
    let ask = |route: &str, body: &str| {
        let mut socket = UnixStream::connect(server.dir.path().join("state/control.sock")).unwrap();
        let mut answer = String::new();
        write!(
            socket,
            "{route} HTTP/1.1\r\nHost: x\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        )
        .unwrap();
        socket.read_to_string(&mut answer).unwrap();
        answer
    };
    assert!(
        ask("PUT /v1/profile?seed=3", "rules:\n- {name: y, fault: eof}")
            .contains(r#""seed":3,"epoch":1"#)
    );
    assert!(
        ask(
            "PUT /v1/profile",
            r#"{"rules": [{"name": "j", "fault": "eof"}]}"#
        )
        .contains(r#""name":"j""#)
    );
    assert!(ask("PUT /v1/profile", "throttled\n").contains(r#""profile":"throttled""#));
    let refused = ask("PUT /v1/profile", "rules:\n- fault: oef");
    assert!(refused.starts_with("HTTP/1.1 400"));
    assert!(refused.contains("profile:2:10"));
    assert!(ask("GET /v1/status", "").contains(r#""profile":"throttled""#));
    assert!(ask("GET /v1/stop", "").starts_with("HTTP/1.1 405"));
    assert!(ask("GET /", "").starts_with("HTTP/1.1 404"));
    assert!(ask("GET /v1/firings", "").ends_with("[]\n"));
}

#[tokio::test]
async fn reload_follows_the_file_and_survives_a_bad_one() {
    let server = Server::start();
    let (mut running, _) = server.serve(
        "echo 'rules: []' >p.yaml;",
        "-p p.yaml --reload --journal j 2>log",
    );
    server.sh("echo 'rules: [{fault: bad}]' >new; mv new p.yaml");
    until(|| {
        server
            .sh("cat log")
            .out
            .contains("the old profile stays")
            .then_some(())
    })
    .await;
    server.sh("echo 'rules: [{name: fresh, fault: eof}]' >new; mv new p.yaml");
    let switch = until(|| records(&server.dir.path().join("j"), "switch").pop()).await;
    assert_eq!(
        (
            switch["epoch"].as_u64(),
            switch["profile"]["rules"][0]["name"].as_str()
        ),
        (Some(1), Some("fresh"))
    );
    server.sh("kubefault stop");
    assert!(running.0.wait().unwrap().success());
}

#[test]
fn a_journal_cut_anywhere_reads_and_a_later_format_is_refused() {
    let server = Server::start();
    let released = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/proxy/format-1.jsonl");
    assert!(
        server
            .sh(&format!("kubefault report {released}"))
            .out
            .contains("sent again a write that had been applied")
    );
    let journal = std::fs::read_to_string(released).unwrap();
    for length in (journal.find('\n').unwrap()..journal.len() - 2).step_by(211) {
        let done = server.sh(&format!(
            "head -c {length} {released} >cut; kubefault report cut"
        ));
        assert_eq!(done.code, 0, "{length}: {}", done.err);
        assert!(done.out.contains("cut short"), "{length}: {}", done.err);
    }
    let later = server
        .sh(r#"echo '{"type":"start","format":2,"seed":"new"}' >later; kubefault report later"#);
    assert_eq!(later.code, 2);
    assert!(later.err.contains("format 2"));
    assert!(later.err.contains("later release"));
}

#[test]
fn certs_are_written_once_and_sign_what_is_served() {
    let done = Server::start().sh(
        "set -e; kubefault certs ca; cp ca/ca.key key; kubefault certs ca; cmp key ca/ca.key
        kubefault run --ca-cert ca/ca.crt --ca-key ca/ca.key -- sh -c 'cat $KUBECONFIG' | sed -n 's/.*authority-data: //p' | base64 -d | cmp - ca/ca.crt",
    );
    assert_eq!(done.code, 0, "{}", done.err);
    assert!(done.out.contains("Kept"), "{}", done.err);
}

#[test]
fn output_survives_a_closed_pipe_and_has_no_colour_in_one() {
    let done = Server::start()
        .sh("kubefault completions zsh | head -c 8; kubefault schema | true; kubefault run --help");
    assert!(done.out.starts_with("#compdef"));
    assert!(done.err.is_empty());
    assert!(!done.out.contains('\x1b'));
}
