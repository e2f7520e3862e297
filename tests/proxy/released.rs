//! What release 0820ab1 promised still holds. `tests/released/record.py` took the vectors from the
//! released binary; they are never recorded again.

use hyper::Request;
use kubefault::Proxy;
use serde_json::Value;

use crate::support::{Client, Server, body, records};

const RELEASED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released");
const JOURNAL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/proxy/format-1.jsonl");

fn vectors(name: &str) -> Vec<Value> {
    let text = std::fs::read_to_string(format!("{RELEASED}/0820ab1/{name}.jsonl")).unwrap();
    let vectors: Vec<Value> = text
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert!(!vectors.is_empty());
    vectors
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn texts(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(text).collect()
}

/// Loads each profile in turn into one proxy, and compares the rules that its journal gives.
fn assert_read_as_released(profiles: &[(String, &Value)]) {
    let server = Server::start();
    let journal = server.dir.path().join("journal");
    let proxy = Proxy::builder()
        .kubeconfig(&server.kubeconfig)
        .journal(&journal)
        .start()
        .unwrap();
    for (source, _) in profiles {
        proxy.switch(source).unwrap();
    }
    drop(proxy);
    let switches = records(&journal, "switch");
    assert_eq!(switches.len(), profiles.len());
    for (switch, (_, vector)) in switches.iter().zip(profiles) {
        let context = text(&vector["text"]);
        assert_eq!(switch["profile"]["rules"], vector["rules"], "{context}");
    }
}

/// Saves each vector as a profile file, with `prefix` before its text.
fn assert_files_read_as_released(vectors: &[Value], prefix: &str) {
    let dir = tempfile::tempdir().unwrap();
    let mut profiles = Vec::new();
    for (index, vector) in vectors.iter().enumerate() {
        let path = dir.path().join(format!("{index}.yaml"));
        std::fs::write(&path, format!("{prefix}{}", text(&vector["text"]))).unwrap();
        profiles.push((path.to_str().unwrap().to_owned(), vector));
    }
    assert_read_as_released(&profiles);
}

#[test]
fn every_flag_is_still_there() {
    let server = Server::start();
    for vector in vectors("flags") {
        let command = text(&vector["command"]);
        let help = server.sh(&format!("kubefault {command} --help"));
        assert_eq!(help.code, 0, "{command}");
        for flag in texts(&vector["flags"]) {
            // The name of a flag's value is only a label, but whether it takes one is a promise.
            let expected = flag.split_inclusive('<').next().unwrap();
            let is_listed = help.out.lines().any(|line| {
                let rest = line.trim_start().strip_prefix(expected);
                rest.is_some_and(|rest| {
                    expected.ends_with('<') || rest.is_empty() || rest.starts_with("  ")
                })
            });
            assert!(is_listed, "{command} {flag}");
        }
    }
}

#[test]
fn rules_keep_their_meaning_and_their_default_names() {
    assert_files_read_as_released(&vectors("rules"), "rules:\n  ");
}

#[test]
fn the_released_profiles_and_examples_read_as_they_did() {
    assert_files_read_as_released(&vectors("profiles"), "");
}

#[test]
fn the_built_ins_have_the_rules_that_they_had() {
    let vectors = vectors("profiles");
    let mut built_ins = Vec::new();
    for vector in &vectors {
        if let Some(name) = vector["builtin"].as_str() {
            built_ins.push((name.to_owned(), vector));
        }
    }
    assert_eq!(built_ins.len(), 17);
    assert_read_as_released(&built_ins);
}

#[tokio::test]
async fn a_seed_picks_the_same_requests_and_draws_the_same_times() {
    let server = Server::start();
    let requests = std::fs::read_to_string(format!("{RELEASED}/requests.txt")).unwrap();
    for vector in vectors("draws") {
        let journal = server
            .dir
            .path()
            .join(format!("journal-{}", vector["seed"]));
        let proxy = Proxy::builder()
            .kubeconfig(&server.kubeconfig)
            .profile(format!("{RELEASED}/draws.yaml"))
            .seed(vector["seed"].as_u64().unwrap())
            .journal(&journal)
            .start()
            .unwrap();
        let client = Client::new(proxy.kubeconfig()).http2().await;
        for _ in 0..vector["rounds"].as_u64().unwrap() {
            for line in requests.lines() {
                let (method, path) = line.split_once(' ').unwrap();
                let request = Request::builder()
                    .method(method)
                    .uri(format!("https://x{path}"));
                let response = client.send(request).await.unwrap().await.unwrap();
                body(response.into_body()).await;
            }
        }
        drop(proxy);
        let firings: Vec<String> = records(&journal, "fault")
            .iter()
            .map(|f| {
                format!(
                    "{} {} #{} {}",
                    text(&f["rule"]),
                    text(&f["key"]),
                    f["n"],
                    f["fault"]
                )
            })
            .collect();
        assert_eq!(firings, texts(&vector["firings"]));
    }
}

#[test]
fn a_released_journal_reports_and_replays() {
    let server = Server::start();
    let report = server.sh(&format!("kubefault report {JOURNAL}"));
    assert_eq!(report.code, 0, "{}", report.err);
    assert!(report.out.contains("lost-write"), "{}", report.out);
    assert!(report.out.contains("throttled"), "{}", report.out);

    let replay = server.sh(&format!("kubefault replay {JOURNAL} -- true"));
    assert!(
        replay
            .err
            .contains("never reached: lost-write on create configmaps #1"),
        "{}",
        replay.err
    );
}
