//! What searches and their options do before they need a real cluster.

use crate::support::Server;

#[test]
fn an_empty_variable_for_the_sandbox_is_no_error() {
    let done = Server::start().sh("KUBEFAULT_ASSETS= KUBEFAULT_MIRROR= kubefault run -- true");
    assert_eq!(done.code, 0, "{}", done.err);
}

#[test]
fn trials_that_the_oracle_judges_cannot_share_a_cluster() {
    let done = Server::start().sh("kubefault explore -o found -j 2 --scenario true -- true");
    assert_eq!(done.code, 2);
    assert!(done.err.contains("add --sandbox"), "{}", done.err);
}

#[test]
fn a_strict_search_that_ran_no_trial_fails() {
    // The inner kubefault is a client that every machine has: it connects once as it starts.
    let done = Server::start()
        .sh("kubefault explore --strict --budget 0 -o found -- kubefault run -- true");
    assert_eq!(done.code, 2, "{}", done.err);
    assert!(done.err.contains("cut short after 0 of"), "{}", done.err);
}

#[test]
fn one_ctrl_c_ends_a_search_whose_sandbox_never_starts() {
    let server = Server::start();
    let program =
        "#!/bin/sh\n[ $1 = --version ] && exec echo 3.5.16\n: >$STARTED\nexec sleep 600\n";
    std::fs::write(server.dir.path().join("etcd"), program).unwrap();
    let (mut running, _) = server.spawn(
        "chmod +x etcd; cp etcd kube-apiserver; cp etcd kube-controller-manager
        export STARTED=$PWD/started; mkfifo started
        (cat started; echo started) &
        exec kubefault explore --sandbox --offline --assets . -o found -- true",
    );
    server.sh(&format!("kill -INT {}", running.0.id()));
    assert_eq!(running.0.wait().unwrap().code(), Some(130));
}

#[test]
fn a_compared_replay_does_not_overwrite_its_recording() {
    let done = Server::start().sh("kubefault run -q --journal run.jsonl -- true
        kubefault replay run.jsonl --compare --scenario true --journal run.jsonl -- true");
    assert_eq!(done.code, 125);
    assert!(done.err.contains("being replayed"), "{}", done.err);
}

#[test]
fn a_report_replaces_only_kubefaults_own() {
    let server = Server::start();
    server.sh("kubefault run -q --journal j -- true
        echo '<?xml version=\"1.0\"?><project/>' >pom.xml; echo '<!doctype html><title>Mine</title>' >index.html");
    for option in ["--junit pom.xml", "--html index.html"] {
        let done = server.sh(&format!("kubefault report j {option}"));
        assert_eq!(done.code, 2, "{option}");
        assert!(done.err.contains("will not be overwritten"), "{}", done.err);
    }
    let done = server.sh("grep -q project pom.xml && grep -q Mine index.html &&
        for _ in 1 2; do kubefault report j --junit ours.xml --html ours.html || exit; done");
    assert_eq!(done.code, 0, "{}", done.err);
}

#[test]
fn a_search_keeps_only_the_two_ends_of_a_huge_log() {
    let server = Server::start();
    server.sh("kubefault explore -o found -- sh -c 'echo first; yes $(seq -s . 40) | head -c 40000000; echo; echo last; exit 1'");
    let log = std::fs::read_to_string(server.dir.path().join("found/baseline.log")).unwrap();
    assert!(log.starts_with("first\n") && log.ends_with("last\n"));
    assert!(log.len() < 10 << 20, "{}", log.len());
}

#[test]
fn a_log_is_not_kept_when_the_proxy_cannot_see_what_is_secret() {
    let server = Server::start();
    let done = server.sh("kubefault explore --mode passthrough -o found -- sh -c 'echo hunter2; echo refused; exit 1'");
    assert!(done.err.contains("| hunter2"), "{}", done.err);
    let log = std::fs::read_to_string(server.dir.path().join("found/baseline.log")).unwrap();
    assert!(
        log.ends_with("Secrets the command read\nrefused\n"),
        "{log}"
    );
    assert!(!log.contains("hunter2"), "{log}");
}
