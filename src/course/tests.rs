use serde_json::{Value, json};

use super::*;

fn document(spec: &Value) -> Value {
    let widget = json!({
        "x-kubernetes-group-version-kind": [{"kind": "Widget"}],
        "type": "object",
        "properties": {"spec": {"allOf": [{"$ref": "#/components/schemas/Spec"}]}},
    });
    json!({"components": {"schemas": {"Widget": widget, "Spec": spec}}})
}

fn record(properties: Value) -> Value {
    json!({"type": "object", "properties": properties})
}

fn widget(spec: &Value) -> Value {
    json!({"kind": "Widget", "metadata": {"name": "w"}, "spec": spec})
}

fn candidates(schema: &Value, spec: &Value, siblings: &[Value], wishes: &Wishes) -> Candidates {
    let document = document(schema);
    let object = widget(spec);
    let mut candidates = Candidates::default();
    candidates.add(&Subject {
        object: &object,
        schema: Schema::of_kind(&document, "Widget").unwrap(),
        siblings: siblings.iter().collect(),
        wishes,
        missing_tag: "missing",
    });
    for edit in candidates.ranked() {
        assert_ne!(edit.after(&object).expect("it applies"), object, "{edit}");
        let course = Course::Edit(edit);
        assert_eq!(Course::read(&course.to_value()).unwrap(), course);
    }
    candidates
}

fn clauses(properties: Value, spec: Value) -> Vec<String> {
    let found = candidates(&record(properties), &spec, &[], &Wishes::default());
    found.ranked().iter().map(Edit::clause).collect()
}

#[test]
fn a_value_keeps_to_its_bounds_its_enum_its_pattern_and_its_format() {
    let properties = json!({
        "mode": {"type": "string", "enum": ["a", "b"], "default": "a"},
        "size": {"type": "integer", "minimum": 2, "maximum": 4, "exclusiveMaximum": true},
        "ttlSeconds": {"type": "integer"},
        "on": {"type": "boolean", "default": true},
        "url": {"type": "string", "format": "uri"},
        "version": {"type": "string", "pattern": "^v[0-9.]+$"},
    });
    let expected = [
        r#"spec.mode is set to "b""#,
        "spec.on is set to false",
        "spec.size is set to 2",
        "spec.size is unset",
        "spec.ttlSeconds is set to 3600",
        r#"spec.url is set to "https://example.com""#,
        r#"spec.version is set to "v1.2.3""#,
    ];
    assert_eq!(clauses(properties, json!({"size": 3})), expected);
}

#[test]
fn what_is_immutable_a_credential_or_another_objects_name_is_left_alone() {
    let properties = json!({
        "id": {"type": "integer", "x-kubernetes-validations": [{"rule": "self == oldSelf"}]},
        "password": {"type": "string"},
        "secretName": {"type": "string"},
        "issuerRef": record(json!({"name": {"type": "string"}, "on": {"type": "boolean"}})),
    });
    let spec = json!({"id": 1, "password": "hunter2", "secretName": "a"});
    assert_eq!(clauses(properties, spec), [""; 0]);
}

#[test]
fn an_absent_parent_is_made_with_what_it_requires() {
    let mut tls = record(json!({"port": {"type": "integer"}, "strict": {"type": "boolean"}}));
    tls["required"] = json!(["port"]);
    let found = candidates(
        &record(json!({"tls": tls})),
        &json!({}),
        &[],
        &Wishes::default(),
    );
    let edit = found
        .ranked()
        .into_iter()
        .find(|it| it.field == "spec.tls.strict");
    let edited = edit.unwrap().after(&widget(&json!({}))).unwrap();
    assert_eq!(
        edited["spec"],
        json!({"tls": {"port": 8443, "strict": true}})
    );
}

#[test]
fn in_a_pod_the_well_known_fields_come_before_the_rest() {
    let text = json!({"type": "string"});
    let variable = record(json!({"name": text, "value": text, "valueFrom": record(json!({}))}));
    let mut container = record(json!({
        "name": text,
        "image": text,
        "tty": {"type": "boolean"},
        "env": {"type": "array", "items": variable},
    }));
    container["required"] = json!(["name", "image"]);
    let mut pod = record(json!({
        "containers": {"type": "array", "items": container},
        "hostNetwork": {"type": "boolean"},
        "nodeSelector": {"type": "object", "additionalProperties": text},
    }));
    pod["required"] = json!(["containers"]);
    let mut schema = record(json!({"pod": pod}));
    schema["required"] = json!(["pod"]);
    let spec = json!({"pod": {"containers": [{"name": "a", "image": "host:5000/db:1"}]}});

    let found = candidates(&schema, &spec, &[], &Wishes::default());
    let fields = Vec::from_iter(found.ranked().into_iter().map(|edit| edit.field));
    let expected = [
        "spec.pod.containers",
        "spec.pod.nodeSelector",
        "spec.pod.containers[0].env",
        "spec.pod.containers[0].image",
        "spec.pod.hostNetwork",
        "spec.pod.containers[0].tty",
    ];
    assert_eq!(fields, expected);
    let rollout = &found.ranked_bad_rollouts()[0];
    assert_eq!(rollout.change, r#"set to "host:5000/db:missing""#);
}

#[test]
fn the_users_values_come_first_then_other_samples_and_a_skipped_field_has_none() {
    let text = json!({"type": "string"});
    let schema = record(
        json!({"className": text, "version": text, "debug": record(json!({"on": {"type": "boolean"}}))}),
    );
    let wishes = Wishes {
        skip: vec!["spec.deb*".into()],
        values: vec!["spec.version=16.4".parse().unwrap()],
    };
    let sibling = widget(&json!({"className": "fast"}));
    let found = candidates(&schema, &json!({}), &[sibling], &wishes);
    let expected = [
        r#"spec.version is set to "16.4""#,
        r#"spec.className is set to "fast""#,
    ];
    assert_eq!(
        Vec::from_iter(found.ranked().iter().map(Edit::clause)),
        expected
    );
    assert!(found.has_field("spec.version") && !found.has_field("spec.versoin"));
}

#[test]
fn a_schema_that_holds_itself_comes_to_an_end() {
    let mut schema =
        record(json!({"on": {"type": "boolean"}, "inner": {"$ref": "#/components/schemas/Spec"}}));
    assert!(
        !candidates(&schema, &json!({}), &[], &Wishes::default())
            .ranked()
            .is_empty()
    );
    schema["required"] = json!(["inner"]);
    assert_eq!(
        candidates(&schema, &json!({}), &[], &Wishes::default())
            .ranked()
            .len(),
        1
    );
}

#[test]
fn a_given_value_is_yaml_after_the_first_equals_sign() {
    let given: GivenValue = "spec.tls={args: [a=b]}".parse().unwrap();
    assert_eq!(
        (&*given.field, given.value),
        ("spec.tls", json!({"args": ["a=b"]}))
    );
    for wrong in ["spec.tls", "spec.tls=", "spec.tls=a, b", "spec.tls={"] {
        assert!(wrong.parse::<GivenValue>().is_err(), "{wrong}");
    }
}

#[test]
fn only_turning_a_pause_on_pauses() {
    let switch = |default: bool| json!({"type": "boolean", "default": default});
    let properties =
        json!({"paused": switch(false), "suspend": switch(true), "tls": switch(false)});
    let mut edits = candidates(&record(properties), &json!({}), &[], &Wishes::default()).ranked();
    edits.retain(Edit::pauses);
    assert_eq!(
        Vec::from_iter(edits.iter().map(Edit::clause)),
        ["spec.paused is set to true"]
    );
}

#[test]
fn a_course_may_be_named_in_any_letter_case() {
    let foreground = Course::read(&json!({"cascade": "Foreground"})).unwrap();
    assert_eq!(foreground, Course::Cascade(Cascade::Foreground));
    assert_eq!(Course::read(&json!("PODS")).unwrap(), Course::Pods);
}
