//! `kubefault.yaml`.

use super::{Project, options, project, request};

const FILE: &str = "\
sandbox: true
command: helm install app 'my chart'
faults: [500, lost-reply]
only: {resource: secrets}
timeout: 1m
searches:
  quick: {budget: 5, faults: crash}
  real: {sandbox: false, for: 10s}
";

/// The search's settings, as `key=value` in order.
fn settings(text: &str, line: &str) -> String {
    let project = project(text);
    project.arguments(&request(line)).unwrap();
    let mut words = Vec::new();
    for (key, values) in project.settings(&request(line)).unwrap() {
        let values: Vec<_> = values.iter().map(|it| it.to_string_lossy()).collect();
        words.push(format!("{key}={}", values.join("|")));
    }
    words.join(" ")
}

fn refusal(text: &str, line: &str) -> String {
    let arguments = Project::of_text(text, options()).and_then(|it| it.arguments(&request(line)));
    arguments.err().unwrap().to_string()
}

#[test]
fn a_variant_overrides_the_file_and_a_flag_overrides_both() {
    let command = "command=helm|install|app|my chart";
    let only = r#"only={"resource":"secrets"}"#;
    assert_eq!(
        settings(FILE, ""),
        format!("{command} faults=500|lost-reply {only} sandbox=true timeout=1m")
    );
    assert_eq!(
        settings(FILE, "quick --budget 2m --first"),
        format!("budget=2m {command} faults=crash first=true {only} sandbox=true timeout=1m")
    );
    assert_eq!(
        settings(FILE, "real --plan p -- true"),
        "command=true for=10s plan=p"
    );
}

#[test]
fn a_command_with_no_name_reads_nothing_from_the_file() {
    assert_eq!(settings(FILE, "--first -- true"), "command=true first=true");
}

#[test]
fn a_flag_may_need_a_key_and_may_not_leave_the_sandbox() {
    assert!(settings(FILE, "--apply crds").starts_with("apply=crds "));
    assert!(refusal(FILE, "--context prod").contains("cannot be used with"));
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let json = r#"{"$schema": "x", "sandbox": true, "command": ["helm", "install", "app", "my chart"],
        "faults": ["500", "lost-reply"], "only": [{"resource": "secrets"}], "timeout": "1m"}"#;
    for text in [
        format!("\u{feff}{}", FILE.replace('\n', "\r\n")),
        json.to_owned(),
    ] {
        assert_eq!(settings(&text, ""), settings(FILE, ""));
    }
}

#[test]
fn a_mistake_gets_its_line_and_what_to_write() {
    let cases = [
        (
            "sandbx: true",
            "2:1: unknown key `sandbx`; did you mean `sandbox`?",
        ),
        ("sandbox: maybe", "2:10: `maybe` is neither true nor false"),
        ("budget: [1, 2]", "2:9: `budget` takes one value"),
        (
            "faults:\n- crash\n- lost-replay",
            "4:3: invalid value 'lost-replay'",
        ),
        ("jobs: {a: 1}", "2:7: expected a single value"),
        (
            "only: {resorce: pods}",
            "2:7: unknown key `resorce`; did you mean `resource`?",
        ),
        ("rule: [{fault: eoff}]", "2:8: unknown fault `eoff`"),
        ("timeout: 1s\nfor: 1s", "3:1: the argument"),
        (
            "setup: make",
            "2:1: for `setup`, the following required arguments were not provided: --sandbox",
        ),
        (
            "sample: [Cargo.tml]",
            "2:10: Cargo.tml does not exist; did you mean `Cargo.toml`?",
        ),
        (
            "searches: {a: {searches: {}}}",
            "2:16: unknown key `searches`",
        ),
        ("searches: {../a: {}}", "2:12: a search's name"),
        (
            "<<<<<<< HEAD\njobs: 1\n=======\njobs: 2\n>>>>>>> b",
            "2: this is a marker of a merge conflict",
        ),
    ];
    for (lines, expected) in cases {
        let message = refusal(&format!("command: [helm]\n{lines}\n"), "");
        assert!(
            message.starts_with(&format!("kubefault.yaml:{expected}")),
            "{message}"
        );
    }
    assert!(refusal("command: a && b", "").starts_with("kubefault.yaml:1:10: no shell reads"));
    assert!(refusal("command: ./bin/manager", "").contains("does not exist; build it first"));
    assert!(refusal("sandbox: true", "").contains("has no `command`"));
    assert!(refusal("searches: {a: {command: x}}", "").ends_with("its searches: a"));
    assert!(refusal(FILE, "quik").ends_with("did you mean `quick`?"));
}
