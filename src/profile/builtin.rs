//! The profiles compiled into the binary.

use super::Error;
use super::glob::Glob;
use crate::base::text;

macro_rules! built_in {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../profiles/", $name, ".yaml")))),*]
    };
}

pub const ALL: &[(&str, &str)] = built_in![
    "handshake-stall",
    "midstream-eof",
    "spdy-drop",
    "h2-connection-lost",
    "dial-backend-eof",
    "kubelet-hop-eof",
    "flaky-balancer",
    "idle-drop",
    "connect-hang",
    "stale-node",
    "missed-delete",
    "exec-cut",
    "lost-write",
    "throttled",
    "etcd-leader-change",
    "rolling-restart",
    "none",
];

/// Errors that one rule produces, each with that rule.
pub const SINGLE_FAULTS: &[(&str, &str)] = &[
    (
        "Unable to connect to the server: EOF",
        "{at: handshake, fault: eof}",
    ),
    (
        "read: connection reset by peer",
        "{at: handshake, fault: reset}",
    ),
    (
        "tls: first record does not look like a TLS handshake",
        "{fault: garbage}",
    ),
    (
        "remote error: tls: internal error",
        "{fault: {alert: internal-error}}",
    ),
    (
        "certificate has expired or is not yet valid",
        "{fault: {bad-cert: expired}}",
    ),
    (
        "certificate signed by unknown authority",
        "{fault: {bad-cert: unknown-ca}}",
    ),
    (
        "The connection to the server … was refused",
        "{fault: refuse}",
    ),
    ("dial tcp …: i/o timeout", "{at: listen, fault: blackhole}"),
    (
        "http2: server sent GOAWAY and closed the connection",
        "{fault: {goaway: {close: true}}}",
    ),
    (
        "INTERNAL_ERROR; received from peer",
        "{at: stream, after: {bytes: 77}, fault: {rst-stream: internal-error}}",
    ),
    ("Upgrade request required", "{fault: strip-upgrade}"),
    (
        "You must be logged in to the server (Unauthorized)",
        "{fault: {status: 401}}",
    ),
    ("etcdserver: request timed out", "{fault: {status: 500}}"),
    (
        "The provided continue parameter is too old",
        "{fault: expire}",
    ),
];

/// The YAML of a built-in.
pub fn find(name: &str) -> Result<&'static str, Error> {
    let found = ALL.iter().find(|entry| entry.0.eq_ignore_ascii_case(name));
    found.map(|entry| entry.1).ok_or_else(|| {
        Error::Unknown(
            name.into(),
            text::suggestion(name, ALL.iter().map(|entry| entry.0)),
        )
    })
}

/// The symptom that best explains `pasted`, and how many characters they share.
pub fn explains<'a>(symptoms: &'a [impl AsRef<str>], pasted: &str) -> Option<(usize, &'a str)> {
    let tidy = |text: &str| {
        text.split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
            .to_lowercase()
    };
    let pasted = tidy(pasted);
    let score = |symptom: &'a str| {
        let known = tidy(symptom);
        let shared = match Glob::new(format!("*{}*", known.replace('…', "*"))).matches(&pasted) {
            true => known.len(),
            false => known.contains(&pasted).then_some(pasted.len())?,
        };
        Some((shared, symptom))
    };
    symptoms
        .iter()
        .rev()
        .map(AsRef::as_ref)
        .filter_map(score)
        .max_by_key(|found| found.0)
}
