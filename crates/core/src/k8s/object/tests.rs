use std::sync::Arc;

use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::k8s::protobuf::Message;
use crate::k8s::request::Request;

const THING: &str = "/apis/x/v1/namespaces/n/things/a";

fn read(line: &str, media_type: &str, body: &[u8], known: &KnownObject) -> WriteBody {
    let mut request = Request::from_line(line);
    request
        .head
        .push("content-type", format!("application/{media_type}"));
    WriteBody::read(&request, body, known)
}

fn patch(path: &str, kind: &str, body: Value, known: &KnownObject) -> WriteBody {
    read(
        &format!("PATCH {path}"),
        kind,
        body.to_string().as_bytes(),
        known,
    )
}

fn version(object: &[u8]) -> Version {
    let object = Encoded::new(object).unwrap();
    Version::new(&object.identity().version, object)
}

fn knowing(objects: &[&[u8]]) -> KnownObject {
    let mut known = KnownObject::default();
    for object in objects {
        known.add(Arc::new(version(object)));
    }
    known
}

#[test]
fn a_create_is_named_by_its_body() {
    for (body, object) in [
        (
            r#"{"spec":{"metadata":{"name":"no"}},"metadata":{"labels":{"name":"}\""},"name":"\u0061"}}"#,
            "a",
        ),
        (
            r#" { "metadata" : { "name" : null, "generateName" : "db-" } }"#,
            "db-*",
        ),
        (r#"{"metadata":{"name":"cut"#, ""),
        ("", ""),
    ] {
        let write = read(
            "POST /api/v1/pods",
            "json",
            body.as_bytes(),
            &KnownObject::default(),
        );
        assert_eq!(write.object, object, "{body}");
    }
}

#[test]
fn a_body_in_yaml_is_read_too() {
    let body = b"metadata:\n  name: a\nspec: {size: 1}\n";
    let write = read(
        &format!("PATCH {THING}"),
        "apply-patch+yaml",
        body,
        &KnownObject::default(),
    );
    assert_eq!(write.object, "a");
    assert_eq!(write.changes, ["spec.size"]);
}

#[test]
fn a_patch_changes_the_fields_that_it_names() {
    let changes = |path, kind, body| patch(path, kind, body, &KnownObject::default()).changes;
    let operations = json!([
        {"op": "test", "path": "/spec/a", "value": 1},
        {"op": "remove", "path": "/metadata/finalizers/0"},
        {"op": "move", "from": "/data/a~1b", "path": "/rules/-"},
    ]);
    assert_eq!(
        changes(THING, "json-patch+json", operations),
        ["data.a/b", "metadata.finalizers", "rules"]
    );
    let merge =
        json!({"metadata": {"resourceVersion": "1", "labels": {"a": null}}, "status": null});
    assert_eq!(
        changes(THING, "merge-patch+json", merge),
        ["metadata.labels", "status"]
    );
    let strategic = json!({"metadata": {"$deleteFromPrimitiveList/finalizers": ["a"]}, "spec": {"$retainKeys": []}});
    assert_eq!(
        changes(THING, "strategic-merge-patch+json", strategic),
        ["metadata.finalizers"]
    );
    let secret = json!({"data": {"key": "x"}, "stringData": {"other": "y"}});
    assert_eq!(
        changes("/api/v1/namespaces/n/secrets/a", "merge-patch+json", secret),
        ["data"]
    );
    let many: Value = (0..99).map(|key| (key.to_string(), 1)).collect();
    assert_eq!(
        changes(THING, "merge-patch+json", json!({"data": many})),
        ["data"]
    );
}

#[test]
fn a_write_removes_the_fields_in_which_it_puts_nothing() {
    let removes = |kind, body| patch(THING, kind, body, &KnownObject::default()).removes;
    let merge = json!({
        "metadata": {"labels": {"a": null}, "annotations": {"a": null, "b": "c"}, "finalizers": []},
        "status": {"me": null, "you": {"seen": 0}},
    });
    assert_eq!(
        removes("merge-patch+json", merge),
        ["metadata.finalizers", "metadata.labels", "status.me"]
    );
    let strategic = json!({
        "metadata": {"$setElementOrder/finalizers": ["a"], "finalizers": ["a"]},
        "spec": {"$deleteFromPrimitiveList/a": ["b"], "ports": [{"port": 1, "$patch": "delete"}]},
    });
    assert_eq!(
        removes("strategic-merge-patch+json", strategic),
        ["spec.a", "spec.ports"]
    );
    let operations = json!([
        {"op": "remove", "path": "/metadata/finalizers/0"},
        {"op": "move", "from": "/data/a", "path": "/data/b"},
    ]);
    assert_eq!(
        removes("json-patch+json", operations),
        ["data.a", "metadata.finalizers"]
    );

    let mut known = knowing(&[br#"{"metadata":{"resourceVersion":"1"},"spec":{"a":1,"b":1}}"#]);
    let update = read(
        &format!("PUT {THING}"),
        "json",
        br#"{"spec":{"b":2}}"#,
        &known,
    );
    assert_eq!(update.removes, ["spec.a"]);
    let apply =
        |spec, known: &KnownObject| patch(THING, "apply-patch+yaml", json!({"spec": spec}), known);
    known.applied = apply(json!({"a": 1, "b": 1}), &known).applied;
    assert_eq!(apply(json!({"b": 2}), &known).removes, ["spec.a"]);
}

#[test]
fn an_update_is_compared_with_the_version_that_it_was_made_from() {
    let known = knowing(&[
        br#"{"metadata":{"resourceVersion":"10"},"spec":{"size":2,"a":{"x":"\u003c","y":1}}}"#,
        br#"{"metadata":{"resourceVersion":"9"},"spec":{"size":1,"a":{"x":"\u003c","y":1}}}"#,
    ]);
    let changes = |subresource: &str, number: &str| {
        let body = json!({
            "kind": "Thing",
            "metadata": {"resourceVersion": number, "finalizers": ["f"], "labels": {}},
            "spec": {"a": {"y": 1, "x": "<", "z": null}, "size": 1},
            "status": {"phase": "Up"},
        });
        read(
            &format!("PUT {THING}{subresource}"),
            "json",
            body.to_string().as_bytes(),
            &known,
        )
        .changes
    };
    assert_eq!(changes("", "9"), ["metadata.finalizers"]);
    assert_eq!(changes("", ""), ["metadata.finalizers", "spec.size"]);
    assert_eq!(changes("/status", "9"), ["status.phase"]);
    assert_eq!(changes("", "8"), [""; 0]);
}

#[test]
fn protobuf_fields_have_the_names_that_json_gives_them() {
    let deployment = |replicas, finalizer: &str| {
        let metadata = Message::default()
            .bytes(1, "a")
            .bytes(6, "7")
            .bytes(14, finalizer);
        let spec = Message::default().number(1, replicas).bytes(3, "template");
        Message::default()
            .bytes(1, metadata)
            .bytes(2, spec)
            .into_envelope("apps/v1", "Deployment")
    };
    let known = knowing(&[&deployment(1, "f")]);
    let write = read(
        &format!("PUT {THING}"),
        "vnd.kubernetes.protobuf",
        &deployment(0, "g"),
        &known,
    );
    assert_eq!(write.object, "a");
    assert_eq!(write.changes, ["metadata.finalizers", "spec.replicas"]);
}

#[test]
fn an_apply_changes_what_differs_from_the_object_and_from_the_last_apply() {
    let apply =
        |spec, known: &KnownObject| patch(THING, "apply-patch+yaml", json!({"spec": spec}), known);
    let first = apply(
        json!({"size": 1, "pod": {"image": "a"}, "old": 1}),
        &KnownObject::default(),
    );
    assert_eq!(first.changes, ["spec.old", "spec.pod", "spec.size"]);
    let mut known = knowing(&[br#"{"spec":{"size":1,"old":1,"pod":{"image":"a","default":1}}}"#]);
    known.applied = first.applied;
    assert_eq!(
        apply(json!({"size": 2, "pod": {"image": "a"}}), &known).changes,
        ["spec.old", "spec.size"]
    );
}

#[test]
fn a_new_version_is_a_change_only_if_it_is_the_writers_own() {
    let known = knowing(&[br#"{"metadata":{"resourceVersion":"1"},"spec":{"size":1}}"#]);
    let write = patch(
        THING,
        "merge-patch+json",
        json!({"spec": {"size": 1}}),
        &known,
    );
    for (result, changed) in [
        (
            r#"{"metadata":{"resourceVersion":"1"},"spec":{"size":1}}"#,
            Some(false),
        ),
        (
            r#"{"metadata":{"resourceVersion":"2"},"spec":{"size":2}}"#,
            Some(true),
        ),
        (
            r#"{"metadata":{"resourceVersion":"2"},"spec":{"size":1},"status":{"a":1}}"#,
            None,
        ),
        (
            r#"{"metadata":{"resourceVersion":"1","deletionTimestamp":"now"}}"#,
            Some(true),
        ),
    ] {
        assert_eq!(
            write.changed(&known, &version(result.as_bytes())),
            changed,
            "{result}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn broken_json_never_panics(pieces in prop::collection::vec(prop::sample::select(&[
        "{", "}", "[", "]", ",", ":", "\"", "\\", " ", "1", "é", "\"metadata\":", "\"items\":", "\"rows\":", "\"name\":",
    ][..]), 0..24)) {
        let text = format!("{{{}", pieces.concat());
        let object = Encoded::new(text.as_bytes()).unwrap();
        object.identity();
        object.list_version();
        prop_assert!(object.items().len() <= pieces.len());
    }
}
