//! The source keeps to the layers that ARCHITECTURE.md describes.

mod source;

use std::collections::{BTreeMap, BTreeSet};

use regex_lite::Regex;

use self::source::{ModulePath, SOURCES, Source, imports_at_origin};

/// Every part may use these.
const COMMON: &[&str] = &["text", "base"];

/// Each part, and the other parts that it may use.
#[rustfmt::skip]
const MAY_USE: &[(&str, &str)] = &[
    // crates/text and crates/oracle
    ("text",       ""),
    ("oracle",     ""),
    // crates/core
    ("base",       ""),
    ("wire",       ""),
    ("tls",        "wire"),
    ("k8s",        "tls wire"),
    ("profile",    "k8s tls wire"),
    ("schedule",   "k8s profile"),
    ("journal",    "k8s profile schedule"),
    ("report",     "journal k8s profile schedule"),
    ("fault",      "journal k8s profile schedule tls wire"),
    ("relay",      "fault journal k8s profile schedule wire"),
    ("proxy",      "fault journal k8s profile relay schedule tls wire"),
    ("control",    "fault journal k8s profile proxy report schedule tls wire"),
    ("instance",   "control fault journal k8s profile proxy schedule tls"),
    ("fuzzing",    "fault k8s profile relay schedule wire"),
    // crates/kubefault
    ("api",        "fault instance profile schedule"),
    // crates/sandbox
    ("cluster",    ""),
    ("sandbox",    "cluster k8s proxy tls"),
    // src
    ("envtest",    "cluster journal k8s profile proxy sandbox schedule tls"),
    ("observe",    "cluster fault journal oracle profile proxy schedule"),
    ("results",    "journal k8s profile report"),
    ("run",        "cluster control envtest fault instance journal k8s observe oracle profile proxy report sandbox schedule"),
    ("search",     "envtest journal k8s observe oracle profile report results run sandbox schedule"),
    ("demo",       "api k8s profile tls"),
    ("cli",        "control demo envtest instance journal k8s observe oracle profile report results run sandbox search tls"),
];

/// These take data and a time, so that tests and the fuzzer can drive them with no I/O.
const WITHOUT_IO: &[&str] = &["text", "oracle", "wire", "schedule", "fault", "relay"];

#[test]
fn a_part_uses_only_the_parts_that_it_may() {
    let mut forbidden = BTreeSet::new();
    for source in SOURCES.iter() {
        let entry = MAY_USE.iter().find(|(part, _)| *part == source.part());
        let (own, others) = entry.unwrap_or_else(|| panic!("{} is in no part", source.name()));
        let allowed: Vec<_> = others.split(' ').chain([*own]).collect();
        for used in source.imports() {
            let part = used[0].as_str();
            if !allowed.contains(&part) && !COMMON.contains(&part) {
                forbidden.insert(format!("{} uses {}", source.name(), used.join("::")));
            }
        }
    }
    assert!(forbidden.is_empty(), "{forbidden:#?}");
}

#[test]
fn what_decides_names_no_socket_and_no_clock() {
    let io = Regex::new(r"\b(tokio|tokio_rustls|rustls|std::net|Instant)\b").unwrap();
    for source in SOURCES.iter() {
        if WITHOUT_IO.contains(&source.part()) {
            let found = io.find(&source.code).map(|found| found.as_str());
            assert_eq!(found, None, "in {}", source.name());
        }
    }
}

#[test]
fn the_parts_of_the_proxy_import_in_no_circle() {
    let mut circles = circles(&SOURCES);
    circles.retain(|line| line.starts_with("proxy"));
    assert!(circles.is_empty(), "{circles:#?}");
}

#[test]
fn each_confined_crate_stays_in_its_place() {
    let users = |name: &str| -> BTreeSet<String> {
        let path = Regex::new(&format!(r"\b{name}::")).unwrap();
        let users = SOURCES.iter().filter(|source| path.is_match(&source.code));
        users.map(Source::name).collect()
    };
    for frozen in ["serde_yaml", "rustls_pemfile"] {
        assert_eq!(users(frozen).len(), 1, "{frozen}: {:?}", users(frozen));
    }
    for user in users("clap") {
        assert!(user.starts_with("cli"), "{user} uses clap");
    }
}

/// A line for each import that is part of a circle.
///
/// An edge joins two children of one folder, whichever files below them are involved. A folder's own
/// `mod.rs` is one with its children, and may both use them and be used by them.
fn circles(sources: &[Source]) -> Vec<String> {
    let mut edges: BTreeMap<(ModulePath, ModulePath), String> = BTreeMap::new();
    for (user, used) in imports_at_origin(sources) {
        let shared = user.iter().zip(&used).take_while(|(a, b)| a == b).count();
        if shared < user.len() && shared < used.len() {
            let edge = (user[..=shared].to_vec(), used[..=shared].to_vec());
            edges.insert(
                edge,
                format!("{} uses {}", user.join("::"), used.join("::")),
            );
        }
    }
    let leads_back = |user: &ModulePath, used: &ModulePath| {
        let mut seen = BTreeSet::from([used]);
        let mut unexplored = vec![used];
        while let Some(module) = unexplored.pop() {
            for (from, to) in edges.keys() {
                if from == module && seen.insert(to) {
                    unexplored.push(to);
                }
            }
        }
        seen.contains(user)
    };
    let in_circles = edges
        .iter()
        .filter(|((user, used), _)| leads_back(user, used));
    in_circles.map(|(_, line)| line.clone()).collect()
}
