//! The profiles compiled into the binary.

use super::glob::Glob;
use super::{Error, Profile};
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

/// The YAML of a built-in.
pub fn find(name: &str) -> Result<&'static str, Error> {
    let found = ALL.iter().find(|entry| entry.0.eq_ignore_ascii_case(name));
    found
        .map(|entry| entry.1)
        .ok_or_else(|| Error::Unknown(name.into(), text::suggestion(name, ALL.iter().map(|entry| entry.0))))
}

/// The symptom of `profile` that best explains `pasted`, and how many characters they share.
pub fn explains<'a>(profile: &'a Profile, pasted: &str) -> Option<(usize, &'a str)> {
    let tidy = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
    let pasted = tidy(pasted);
    let score = |symptom: &'a String| {
        let known = tidy(symptom);
        let shared = match Glob::new(format!("*{}*", known.replace('…', "*"))).matches(&pasted) {
            true => known.len(),
            false => known.contains(&pasted).then_some(pasted.len())?,
        };
        Some((shared, symptom.as_str()))
    };
    profile.symptoms.iter().rev().filter_map(score).max_by_key(|found| found.0)
}
