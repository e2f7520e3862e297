//! The profiles compiled into the binary.

use super::error::Error;
use super::matching::Glob;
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
    for (known, yaml) in ALL {
        if known.eq_ignore_ascii_case(name) {
            return Ok(yaml);
        }
    }
    Err(Error::Unknown {
        name: name.into(),
        hint: text::suggestion(name, ALL.iter().map(|(known, _)| *known)),
    })
}

/// The symptom that best explains `pasted`, after the number of characters that they share. Of two
/// that explain it equally well, this is the first.
pub fn explains<'a>(symptoms: &'a [impl AsRef<str>], pasted: &str) -> Option<(usize, &'a str)> {
    let pasted = tidy(pasted);
    let mut best = None;
    for symptom in symptoms {
        let Some(shared) = shared_length(&tidy(symptom.as_ref()), &pasted) else {
            continue;
        };
        if best.is_none_or(|(most, _)| shared > most) {
            best = Some((shared, symptom.as_ref()));
        }
    }
    best
}

/// The length of whichever of the two lies within the other.
fn shared_length(symptom: &str, pasted: &str) -> Option<usize> {
    let anywhere = Glob::new(format!("*{}*", symptom.replace('…', "*")));
    if anywhere.matches(pasted) {
        Some(symptom.len())
    } else if symptom.contains(pasted) {
        Some(pasted.len())
    } else {
        None
    }
}

/// Evens out letter case, and the line breaks that a terminal may have added.
fn tidy(text: &str) -> String {
    let words: Vec<&str> = text.split_whitespace().collect();
    words.join(" ").to_lowercase()
}
