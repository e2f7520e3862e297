//! `kubefault.known.yaml`.

use std::collections::BTreeMap;
use std::process::Command;

use super::{project, request};
use crate::profile::Profile;
use crate::project::insertion::{blank, with_entry};
use crate::project::known::{KnownEntry, parse};
use crate::results::KnownStatus;
use crate::search::plan::PlannedTrial;

fn entry(id: &str, reason: &str) -> KnownEntry {
    let rule = "{name: a, match: {verb: create, object: 'db-*'}, nth: 1, at: response, fault: eof}";
    KnownEntry {
        id: id.into(),
        status: KnownStatus::Bug,
        reason: reason.into(),
        search: None,
        finding: "wrong: step \"create\" ends with 2 Secrets".into(),
        with: BTreeMap::from([("1e345678".into(), "no Pod".into())]),
        trial: PlannedTrial {
            name: format!("known-{id}"),
            fault: "500".into(),
            target: "create secrets db-* #1".into(),
            cause: "a 500".into(),
            step: Some("no".into()),
            seed: None,
            steps: None,
            rules: Profile::parse_rules("a test", rule, None).unwrap().rules,
        },
        line: 0,
    }
}

fn add(text: &str, id: &str) -> String {
    with_entry(text.as_bytes(), &entry(id, "why"), &[]).unwrap()
}

fn ids(text: &str) -> Vec<String> {
    let entries = parse(text.as_bytes(), &[]).unwrap();
    entries.into_iter().map(|it| it.id).collect()
}

#[test]
fn any_reason_and_any_id_are_read_back_as_they_were() {
    let reasons = [
        "tracked in #41",
        "a: b\n- id: c\n# 00\n",
        "<<<<<<< x\n=======",
        "null",
        "1.10",
        "*a &b !c {{d}}",
        " \u{85}\u{2028}\u{feff}\u{1b}é'\"",
    ];
    for (reason, id) in reasons.iter().zip([
        "00000000", "12345678", "1e000001", "0b101010", "00123456", "ffffffff", "3f2a9c01",
    ]) {
        let text = with_entry(b"", &entry(id, reason), &[]).unwrap();
        let read = parse(text.as_bytes(), &[]).unwrap().remove(0);
        assert_eq!((read.id.as_str(), read.reason.as_str()), (id, *reason));
        assert_eq!(read.trial.key(), entry(id, reason).trial.key());
    }
}

#[test]
fn accepting_only_adds_lines() {
    let first = add("", "80000000").replacen("- id", "# Ask Kim.\n- id", 1);
    let indented = "findings:  # ours\n".to_owned()
        + &entry("80000000", "a")
            .to_yaml()
            .replace('\n', "\n  ")
            .replacen('-', "  -", 1);
    for before in [
        first.clone(),
        first.replace('\n', "\r\n"),
        indented.trim_end().to_owned() + "\n",
    ] {
        let after = add(&add(&before, "ff000000"), "81000000");
        assert_eq!(ids(&after).len(), 3);
        let mut lines = after.split_inclusive('\n');
        assert!(
            before
                .split_inclusive('\n')
                .all(|line| lines.any(|it| it == line)),
            "{after}"
        );
    }
    for other in ["findings: []\n", "# None yet.", "{\"findings\": []}"] {
        assert_eq!(ids(&add(&add(other, "aa000000"), "bb000000")).len(), 2);
    }
}

#[test]
fn two_branches_that_each_accept_one_merge() {
    let folder = tempfile::tempdir().unwrap();
    let base = blank();
    for (name, text) in [
        ("ours", add(&base, "00aaaaaa")),
        ("base", base.clone()),
        ("theirs", add(&base, "04bbbbbb")),
    ] {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let mut git = Command::new("git");
    let merged = git
        .args(["merge-file", "-p", "ours", "base", "theirs"])
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(merged.status.success());
    assert_eq!(
        ids(&String::from_utf8(merged.stdout).unwrap()),
        ["00aaaaaa", "04bbbbbb"]
    );
}

#[test]
fn a_mistake_gets_its_line() {
    let good = format!("findings:\n{}", entry("3f2a9c01", "why").to_yaml());
    let cases = [
        (
            good.replace("reason", "reasons"),
            ":4:3: unknown key `reasons`; did you mean `reason`?",
        ),
        (good.replace("bug", "bugg"), ":3:11: unknown status `bugg`"),
        (
            good.replace("3f2a9c01", "3f2a9c"),
            ":2:7: `3f2a9c` is not an id",
        ),
        (
            good.replace("reason: why", "search: old"),
            "this finding has no `reason`",
        ),
        (
            good.replace("why", "why\n  search: old"),
            ":5:11: kubefault.yaml has no search `old`",
        ),
        (
            good.clone() + &good["findings:\n".len()..],
            "3f2a9c01 is listed twice",
        ),
        (
            good.replace("- id: 3f", "=======\n- id: 3f"),
            ":2: this is a marker",
        ),
    ];
    for (text, expected) in cases {
        let message = with_entry(text.as_bytes(), &entry("00000000", "a"), &[])
            .unwrap_err()
            .to_string();
        assert!(
            message.starts_with("kubefault.known.yaml:") && message.contains(expected),
            "{message}"
        );
    }
    let again = with_entry(good.as_bytes(), &entry("3f2a9c01", "a"), &[]).unwrap_err();
    assert!(
        again
            .to_string()
            .contains("known already, at kubefault.known.yaml:2")
    );
}

#[test]
fn a_known_finding_is_of_one_command_and_only_the_same_runs_can_check_it() {
    let mut project = project(
        "command: a\nsearches: {quick: {budget: 1}, slow: {patience: 1m}, other: {command: b}}",
    );
    project.known.push(entry("3f2a9c01", "why"));
    let seen = |line: &str| {
        let known = project.known(&request(line)).unwrap();
        let can_tell = known.findings.first().map(|it| it.trial_key.is_some());
        (can_tell, known.trials.len())
    };
    assert_eq!(seen(""), (Some(true), 1));
    assert_eq!(seen("quick -j 2"), (Some(true), 1));
    assert_eq!(seen("--faults crash"), (Some(true), 0));
    assert_eq!(seen("slow"), (Some(false), 0));
    assert_eq!(seen("other"), (None, 0));
    assert_eq!(seen("-- a"), (None, 0));
}

#[test]
fn the_start_of_an_id_will_do_if_only_one_has_it() {
    let mut project = project("command: a");
    project.known = vec![entry("3f2a9c01", "a"), entry("3f700000", "b")];
    assert_eq!(project.locate("3F2").unwrap().id, "3f2a9c01");
    let refusal = |id| project.locate(id).err().unwrap().to_string();
    assert!(refusal("3f").ends_with("write one of: 3f2a9c01, 3f700000"));
    assert!(refusal("3f2a9c02").ends_with("did you mean `3f2a9c01`?"));
    assert!(refusal("../x").contains("is not an id"));
}
