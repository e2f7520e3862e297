//! What is guessed of made-up projects. They hold plain manifests, so nothing has to render them.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use tempfile::TempDir;

use super::*;

const OPERATOR: &str = "\
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a}, spec: {group: x.io, names: {kind: Db}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: {template: {spec: {containers: [{name: a, command: [/dbs]}]}}}}
";

fn project(files: &[(&str, &str)]) -> TempDir {
    let root = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        if name.starts_with("bin/") {
            fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        }
    }
    root
}

fn db(spec: &str) -> String {
    format!("apiVersion: x.io/v1\nkind: Db\nmetadata: {{name: a}}\nspec:\n  {spec}\n")
}

fn keys(guess: &Guess) -> Vec<&str> {
    guess
        .text
        .lines()
        .filter(|line| !line.starts_with('#'))
        .collect()
}

fn refusal(files: &[(&str, &str)]) -> String {
    guesses(project(files).path()).err().unwrap().to_string()
}

#[test]
fn an_operator_gets_its_own_program_and_a_stub_is_the_last_sample() {
    let root = project(&[
        ("deploy/all.yaml", OPERATOR),
        ("bin/controller-gen", ""),
        ("bin/manager", ""),
        ("bin/dbs", ""),
        (
            "config/samples/x_v1_db.yaml",
            &db("# TODO(user): Add fields here"),
        ),
        ("config/samples/kustomization.yaml", "resources: []"),
        ("examples/a.yaml", &db("size: 1")),
        ("examples/deep/simple.yaml", &db("size: 1000")),
    ]);
    let guesses = guesses(root.path()).unwrap();
    let expected = [
        "sandbox: true",
        "deploy: deploy",
        "sample: [examples/deep/simple.yaml]",
        "command: [./bin/dbs]",
    ];
    assert_eq!(keys(&guesses[0]), expected);
    let stubs: Vec<_> = guesses.iter().map(|guess| guess.stub.is_some()).collect();
    assert_eq!(stubs, [false, false, true]);
}

#[test]
fn a_sample_that_needs_another_object_comes_after_one_that_does_not() {
    let root = project(&[
        ("deploy/all.yaml", OPERATOR),
        ("bin/dbs", ""),
        ("examples/simple.yaml", &db("templateRef: {name: other}")),
        ("examples/whole.yaml", &db("templateRef: {name: a}")),
    ]);
    let guesses = guesses(root.path()).unwrap();
    assert!(keys(&guesses[0]).contains(&"sample: [examples/whole.yaml]"));
}

#[test]
fn manifests_at_the_top_are_named_one_by_one() {
    let root = project(&[
        ("app.yaml", OPERATOR),
        ("db.yml", &db("a: 1")),
        ("mkdocs.yml", "a: b"),
    ]);
    let guesses = guesses(root.path()).unwrap();
    assert_eq!(
        keys(&guesses[0])[1],
        "command: [kubectl, apply, -f, ./app.yaml, -f, ./db.yml]"
    );
}

#[test]
fn what_is_missing_is_named() {
    let operator = ("deploy/all.yaml", OPERATOR);
    assert!(refusal(&[]).starts_with("there is no operator, chart"));
    assert!(
        refusal(&[operator, ("go.mod", ""), ("bin/controller-gen", "")]).contains("`make build`")
    );
    assert!(refusal(&[operator, ("bin/manager", "")]).starts_with("there is no sample of Db"));
    assert!(refusal(&[("deploy/all.yaml", "a: [")]).starts_with("deploy looks like"));
}

#[test]
fn nothing_is_overwritten() {
    assert!(refusal(&[(SEARCH_FILE, "")]).contains("overwrites nothing"));
    let root = project(&[("k8s/app.yaml", OPERATOR), (KNOWN_FILE, "# mine")]);
    let guess = guesses(root.path()).unwrap().remove(0);
    write(root.path(), &guess).unwrap();
    assert_eq!(
        fs::read_to_string(root.path().join(KNOWN_FILE)).unwrap(),
        "# mine"
    );
    assert!(write(root.path(), &guess).is_err());
}
