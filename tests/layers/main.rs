//! The source keeps to the layers that ARCHITECTURE.md describes.

mod source;

use std::collections::{BTreeMap, BTreeSet};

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
    ("container",  ""),
    ("deploy",     "cluster container tls"),
    ("sandbox",    "cluster container deploy k8s proxy tls"),
    ("kubelet",    "cluster container deploy k8s sandbox"),
    // src
    ("course",     ""),
    ("envtest",    "cluster journal k8s profile proxy sandbox schedule tls"),
    ("observe",    "cluster course fault journal oracle profile proxy sandbox schedule"),
    ("results",    "course journal k8s profile report"),
    ("run",        "cluster container control course deploy envtest fault instance journal k8s kubelet observe oracle profile proxy report sandbox schedule"),
    ("search",     "cluster container course envtest journal k8s observe oracle profile report results run sandbox schedule"),
    ("project",    "cluster course profile results sandbox search"),
    ("demo",       "api k8s profile tls"),
    ("cli",        "container control course demo deploy envtest instance journal k8s observe oracle profile project report results run sandbox search tls"),
];

/// These take data and a time, so that tests and the fuzzer can drive them with no I/O.
const WITHOUT_IO: &[&str] = &["text", "oracle", "wire", "schedule", "fault", "relay"];

/// What reaches the world outside, as one name of a path.
#[rustfmt::skip]
const IO: &[&str] = &[
    "tokio", "tokio_rustls", "rustix", "socket2", "tempfile", "TcpStream", "TcpListener", "UdpSocket", "UnixStream",
    "fs", "file", "process", "env", "thread", "Instant", "SystemTime", "getrandom",
];

/// A module of those parts, and a name from `IO` that has no bearing on what it decides.
const HARMLESS_IO: &[(&str, &str)] = &[
    // It only hands on the error of the journal's writer.
    ("fault::recorder", "file"),
    // The key of a hash that is never shown.
    ("fault::stale", "getrandom"),
    // An answer's Date header.
    ("fault::status", "SystemTime"),
];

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
fn what_decides_names_no_socket_file_process_or_clock() {
    let mut found = BTreeSet::new();
    for source in SOURCES.iter() {
        if !WITHOUT_IO.contains(&source.part()) {
            continue;
        }
        let module = source.name();
        for name in source.paths().into_iter().flatten() {
            if IO.contains(&name.as_str()) && !HARMLESS_IO.contains(&(&module, &name)) {
                found.insert(format!("{module} names {name}"));
            }
        }
    }
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn no_modules_import_in_a_circle() {
    let circles = circles(&SOURCES);
    assert!(circles.is_empty(), "{circles:#?}");
}

#[test]
fn a_circle_is_found_through_braces_folders_and_pub_use() {
    let source = |name: &str, text| {
        let module = name.split("::").map(String::from).collect();
        Source::new(module, Vec::new(), text)
    };
    let mut sources = vec![
        source("a", "mod b;\nmod c;\npub use b::B;"),
        source("a::b", "use crate::{z::Z, a::{c::{inner::C as D}}};"),
        source("a::c::inner", "// use super::super::B;"),
    ];
    assert_eq!(circles(&sources), [""; 0]);
    sources.push(source("a::c::other", "fn f() -> super::super::B {}"));
    assert_eq!(
        circles(&sources),
        ["a::b uses a::c::inner::C", "a::c::other uses a::b::B"]
    );
}

#[test]
fn each_confined_crate_stays_in_its_place() {
    let mut users: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for source in SOURCES.iter() {
        for path in source.paths() {
            let users = users.entry(path[0].clone()).or_default();
            users.insert(source.name());
        }
    }
    for frozen in ["serde_yaml", "rustls_pemfile"] {
        assert_eq!(users[frozen].len(), 1, "{frozen}: {:?}", users[frozen]);
    }
    // The keys of kubefault.yaml are read from clap's definition of `explore`.
    for (name, parts) in [("clap", &["cli", "project"][..]), ("kube", &["cluster"])] {
        for user in &users[name] {
            assert!(
                parts.iter().any(|part| user.starts_with(part)),
                "{user} uses {name}"
            );
        }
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
