//! The values of Secrets are collected from what passes, and what passes is left as it was.

use super::support::pair;
use crate::fault::gzip;
use crate::k8s::protobuf::{self, Message};
use crate::relay::simulation::{Pair, SimulatedProtocol};

const SECRETS: &str = "/api/v1/namespaces/n/secrets";

fn collecting(rules: &str) -> Pair {
    let pair = pair(SimulatedProtocol::Http1, rules);
    pair.fixture.commons.secrets.turn_on();
    pair
}

fn values(pair: &Pair) -> String {
    String::from_utf8(pair.fixture.commons.secrets.all().join(&b' ')).unwrap()
}

fn write(method: &str, path: &str, media_type: &str, body: &str) -> String {
    let length = body.len();
    format!(
        "{method} {path} HTTP/1.1\r\nContent-Type: {media_type}\r\nContent-Length: {length}\r\n\r\n{body}"
    )
}

/// Answers a get, a byte at a time and with no end, and checks that the client gets just that.
fn read(pair: &mut Pair, path: &str, headers: &str, body: &[u8]) {
    pair.client_sends(format!("GET {path} HTTP/1.1\r\n\r\n"));
    let head = format!("HTTP/1.1 200 OK\r\n{headers}\r\n\r\n");
    let response = [head.as_bytes(), body].concat();
    for byte in &response {
        pair.upstream_sends([*byte]);
    }
    assert_eq!(pair.client.received, response);
}

#[test]
fn nothing_is_collected_until_it_is_asked_for_nor_from_other_kinds() {
    let body = r#"{"data": {"a": "b25l"}}"#;
    let mut off = pair(SimulatedProtocol::Http1, "");
    off.client_sends(write("POST", SECRETS, "application/json", body));
    assert_eq!(values(&off), "");
    let mut on = collecting("");
    on.client_sends(write(
        "POST",
        "/api/v1/configmaps",
        "application/json",
        body,
    ));
    assert_eq!(values(&on), "");
}

#[test]
fn a_write_gives_its_values_even_if_a_fault_refuses_it() {
    for rules in ["", "{fault: {status: 500}}"] {
        for (media_type, body) in [
            ("application/json", r#"{"data": {"a": "b25l"}}"#),
            ("application/apply-patch+yaml", "stringData:\n  a: one\n"),
            ("application/apply-patch+yaml", "{data: {a: b25l}}"),
        ] {
            let mut pair = collecting(rules);
            let request = write("PATCH", &format!("{SECRETS}/s"), media_type, body);
            let (start, end) = request.split_at(request.len() - 5);
            pair.client_sends(start);
            pair.client_sends(end);
            assert_eq!(values(&pair), "one", "{rules} {body}");
        }
    }
}

#[test]
fn a_gzipped_list_gives_its_values() {
    let mut pair = collecting("");
    let body = gzip::member(br#"{"items": [{"data": {"a": "b25l"}}, {"data": {"a": "dHdv"}}]}"#);
    let headers = format!(
        "Content-Type: application/json\r\nContent-Encoding: gzip\r\nContent-Length: {}",
        body.len()
    );
    read(&mut pair, SECRETS, &headers, &body);
    assert_eq!(values(&pair), "one two");
}

#[test]
fn a_watch_gives_its_values_while_it_is_open() {
    let line = b"{\"type\": \"ADDED\", \"object\": {\"data\": {\"a\": \"b25l\"}}}\n";
    let entry = Message::default().bytes(1, "a").bytes(2, "one");
    let secret = Message::default().bytes(2, entry);
    let raw = Message::default().bytes(1, secret.into_envelope("v1", "Secret"));
    let event = Message::default().bytes(1, "ADDED").bytes(2, raw);
    let length = event.as_ref().len() as u32;
    for (media_type, body) in [
        ("application/json", line.to_vec()),
        (
            "application/json\r\nContent-Encoding: gzip",
            gzip::member(line),
        ),
        (
            protobuf::MEDIA_TYPE,
            [&length.to_be_bytes(), event.as_ref()].concat(),
        ),
    ] {
        let mut pair = collecting("");
        let headers = format!("Content-Type: {media_type}");
        read(&mut pair, &format!("{SECRETS}?watch=1"), &headers, &body);
        assert_eq!(values(&pair), "one", "{media_type}");
    }
}

#[test]
fn an_issued_token_is_a_value() {
    let mut pair = collecting("");
    let path = "/api/v1/namespaces/n/serviceaccounts/a/token";
    pair.client_sends(write("POST", path, "application/json", "{}"));
    let body = r#"{"status": {"token": "one"}}"#;
    let length = body.len();
    pair.upstream_sends(format!(
        "HTTP/1.1 201 Created\r\nContent-Length: {length}\r\n\r\n{body}"
    ));
    assert_eq!(values(&pair), "one");
}

#[test]
fn an_encoding_that_cannot_be_read_is_a_miss() {
    let mut pair = collecting("");
    read(&mut pair, SECRETS, "Content-Type: application/cbor", b"");
    assert!(pair.fixture.commons.secrets.has_missed_some());
}
