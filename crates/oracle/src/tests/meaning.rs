//! Two objects differ exactly if Kubernetes would take them to mean different things.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use super::*;

/// What is told of `bad` where the reference runs have `good`.
fn told(kind: &str, good: &Value, bad: &Value) -> String {
    let make = |body: &Value, run| {
        observe(run, |world| {
            world.create(kind, "x", body.clone());
        })
    };
    let reference = Reference::learn(&[0, 1, 2].map(|run| make(good, run)), &[]);
    assert_eq!(reference.differences(&make(good, 3)), []);
    let found = reference.differences(&make(bad, 4));
    found.into_iter().map(|each| each.sentence).collect()
}

fn assert_differ(kind: &str, one: Value, other: Value) {
    assert_ne!(told(kind, &one, &other), "", "{one} and {other}");
    assert_ne!(told(kind, &other, &one), "", "{other} and {one}");
}

fn assert_same(kind: &str, one: Value, other: Value) {
    assert_eq!(told(kind, &one, &other), "");
    assert_eq!(told(kind, &other, &one), "");
}

fn spec(spec: Value) -> Value {
    json!({"spec": spec})
}

#[test]
fn an_empty_thing_differs_from_none_where_it_has_a_meaning() {
    let (deny, allow) = (spec(json!({"ingress": []})), spec(json!({"ingress": [{}]})));
    assert_eq!(
        told("NetworkPolicy", &deny, &allow),
        r#"step "create" ends with NetworkPolicy x having spec.ingress[] {}; without it, that is not there"#
    );
    let from = |peer| spec(json!({"ingress": [{"from": [peer]}]}));
    assert_differ(
        "NetworkPolicy",
        from(json!({"podSelector": {}})),
        from(json!({"podSelector": {}, "namespaceSelector": {}})),
    );
    let volume = |volume| spec(json!({"volumes": [volume]}));
    assert_differ(
        "Pod",
        volume(json!({"name": "v"})),
        volume(json!({"name": "v", "emptyDir": {}})),
    );
    assert_differ(
        "Widget",
        spec(json!({"a": 1})),
        spec(json!({"a": 1, "selector": {}})),
    );
    assert_differ(
        "Widget",
        spec(json!({"a": 1})),
        spec(json!({"a": 1, "allowed": []})),
    );
    assert_differ(
        "Widget",
        spec(json!({"a": 1})),
        spec(json!({"a": 1, "class": ""})),
    );
    assert_differ("Secret", json!({"data": {"a": ""}}), json!({}));
}

#[test]
fn an_empty_thing_equals_none_where_kubernetes_takes_it_so() {
    assert_same(
        "NetworkPolicy",
        spec(json!({"ingress": []})),
        spec(json!({})),
    );
    assert_same("Role", json!({"rules": []}), json!({"rules": null}));
    assert_same("Widget", spec(json!({"a": null})), spec(json!({})));
    assert_same(
        "Widget",
        json!({"metadata": {"finalizers": [], "labels": {}}}),
        json!({}),
    );
    let status = json!({"conditions": [], "kopf": {"progress": {}}});
    assert_same("Widget", json!({"status": status}), json!({}));
    assert_same(
        "Widget",
        spec(json!({"template": {"a": 1, "metadata": {"creationTimestamp": null}}})),
        spec(json!({"template": {"a": 1}})),
    );
}

#[test]
fn a_stub_is_no_random_value() {
    let differs = |place: fn(&str) -> (&str, Value), stub: &str| {
        let found = judge(|world, faulted| {
            let random = world.random(16);
            let (kind, body) = place(if faulted { stub } else { &random });
            world.create(kind, "x", body);
        });
        !found.is_empty()
    };
    for stub in ["", "null", "<nil>"] {
        assert!(differs(|value| ("Secret", secret(value)), stub));
        assert!(differs(
            |value| ("Widget", spec(json!({"id": value}))),
            stub
        ));
        assert!(differs(
            |value| ("Widget", spec(json!({"password": value}))),
            stub
        ));
        let in_file = |value: &str| ("Widget", spec(json!({"file": format!("id={value}\nn=1")})));
        assert!(differs(in_file, stub));
    }
    assert!(!differs(
        |value| ("Secret", secret(value)),
        "0123456789abcdef"
    ));
    let port = sentences(|world, faulted| {
        let port = if faulted { 0 } else { 30000 + world.run };
        world.create("Widget", "x", json!({"status": {"port": port}}));
    });
    assert_eq!(port.len(), 1);
}

#[test]
fn a_setting_that_is_named_like_a_counter_is_compared() {
    let annotation = |key: &str, value| json!({"metadata": {"annotations": {key: value}}});
    for key in [
        "max-retries",
        "maxRetries",
        "retries",
        "attempts",
        "generation",
    ] {
        assert_differ(
            "ConfigMap",
            json!({"data": {key: "5"}}),
            json!({"data": {key: "0"}}),
        );
        assert_differ(
            "Widget",
            json!({"config": {key: 1}}),
            json!({"config": {key: 0}}),
        );
    }
    assert_differ(
        "Widget",
        json!({"status": {"maxRetries": 5}}),
        json!({"status": {"maxRetries": 0}}),
    );
    assert_differ(
        "Widget",
        annotation("a/max-retries", "1"),
        annotation("a/max-retries", "0"),
    );
    assert_ne!(
        told(
            "Widget",
            &annotation("a/retries", "5"),
            &annotation("a/retries", "0")
        ),
        ""
    );

    assert_eq!(
        told(
            "Widget",
            &annotation("a/attempts", "1"),
            &annotation("a/attempts", "2")
        ),
        ""
    );
    assert_eq!(
        told("Widget", &json!({}), &annotation("a/retries", "2")),
        ""
    );
    assert_same(
        "Widget",
        annotation("a/b", r#"{"retries":2}"#),
        annotation("a/b", r#"{"retries":3}"#),
    );
    assert_same("Widget", json!({"status": {"retries": 3}}), json!({}));
}

#[test]
fn a_kind_that_the_control_plane_also_writes_is_compared_where_a_program_wrote_it() {
    for kind in ["APIService", "FlowSchema", "ServiceCIDR"] {
        let resource = resource_of(&json!({"kind": kind}));
        assert!(is_state(&resource.group, &resource.plural));
        let made_by = |manager: &'static str| {
            judge(|world, faulted| {
                if faulted {
                    let fields = json!([{"manager": manager}]);
                    world.create(kind, "x", json!({"metadata": {"managedFields": fields}}));
                }
            })
        };
        assert_eq!(made_by("helm").len(), 1);
        assert_eq!(made_by("kube-apiserver"), []);
    }
}

#[test]
fn order_is_compared_where_it_has_a_meaning() {
    let (a, b) = (json!({"name": "a"}), json!({"name": "b"}));
    assert_eq!(
        told(
            "Pod",
            &spec(json!({"initContainers": [a, b]})),
            &spec(json!({"initContainers": [b, a]}))
        ),
        r#"step "create" ends with Pod x having spec.initContainers in the order "b, a"; without it, "a, b""#
    );
    let (from_a, from_b) = (json!({"secretRef": a}), json!({"secretRef": b}));
    assert_differ(
        "Pod",
        spec(json!({"envFrom": [from_a, from_b]})),
        spec(json!({"envFrom": [from_b, from_a]})),
    );
    assert_differ(
        "Pod",
        spec(json!({"args": ["a b"]})),
        spec(json!({"args": ["a", "b"]})),
    );
    assert_same(
        "Pod",
        spec(json!({"volumes": [a, b]})),
        spec(json!({"volumes": [b, a]})),
    );

    let env = |variables: [(&str, &str); 2]| {
        spec(json!({"env": variables.map(|(name, value)| json!({"name": name, "value": value}))}))
    };
    assert_same(
        "Pod",
        env([("A", "1"), ("B", "2")]),
        env([("B", "2"), ("A", "1")]),
    );
    assert_differ(
        "Pod",
        env([("A", "1"), ("B", "$(A)")]),
        env([("B", "$(A)"), ("A", "1")]),
    );
    assert_differ(
        "Pod",
        env([("A", "1"), ("A", "2")]),
        env([("A", "2"), ("A", "1")]),
    );
}

#[test]
fn values_that_have_changed_places_are_a_difference() {
    let rule = |resource, verb| json!({"resources": [resource], "verbs": [verb]});
    let good = json!({"rules": [rule("pods", "delete"), rule("secrets", "get")]});
    let swapped = json!({"rules": [rule("pods", "get"), rule("secrets", "delete")]});
    assert_eq!(
        told("Role", &good, &swapped),
        r#"step "create" ends with Role x having the same values in rules[] as without it, but paired differently"#
    );
    let shuffled = json!({"rules": [rule("secrets", "get"), rule("pods", "delete")]});
    assert_same("Role", good, shuffled);

    let found = judge(|world, faulted| {
        let sizes = if faulted { [2, 1] } else { [1, 2] };
        for (role, size) in ["reader", "writer"].into_iter().zip(sizes) {
            let id = world.random(8);
            world.create(
                "Widget",
                "w-",
                spec(json!({"role": role, "size": size, "id": id})),
            );
        }
    });
    assert_eq!(
        identities(&found),
        ["field Widget.example.com default/w-* spec.role"]
    );
}

#[test]
fn a_date_that_somebody_chose_is_compared() {
    let until = |time: &str| spec(json!({"until": time}));
    assert_differ(
        "Widget",
        until("2030-01-01T00:00:00Z"),
        until("2031-01-01T00:00:00Z"),
    );
    assert_differ(
        "Widget",
        until("2020-01-01T10:11:12Z"),
        until("2020-01-01T10:11:13Z"),
    );
    assert_same(
        "Widget",
        until("2027-04-15T08:00:01Z"),
        until("2027-04-15T08:00:09Z"),
    );
    let since = |time: &str| json!({"status": {"since": time}});
    assert_differ(
        "Widget",
        since("2027-01-15T08:00:00Z"),
        since("0001-01-01T00:00:00Z"),
    );
}

#[test]
fn a_field_that_an_older_object_has_lost_is_a_difference() {
    let initial = [object(
        "ConfigMap",
        "c",
        json!({"data": {"a": "1", "b": "<removed>"}}),
    )];
    let leave = |data: Value| {
        let mut world = World::with(0, &initial, None);
        world.update(&object("ConfigMap", "c", json!({"data": data})));
        world.settle(END);
        world.observation
    };
    let sentence = |good: Value, bad| {
        let reference = Reference::learn(&[0, 1, 2].map(|_| leave(good.clone())), &[]);
        reference.differences(&leave(bad)).remove(0).sentence
    };
    let both = |a| json!({"a": a, "b": "<removed>"});
    let lost = || json!({"b": "<removed>"});
    assert!(sentence(both("1"), lost()).ends_with("having lost data.a; without it, unchanged"));
    assert!(sentence(both("2"), lost()).ends_with("having lost data.a; without it, 2"));
    assert!(
        sentence(lost(), both("<removed>"))
            .ends_with("still having data.a; without it, that is removed")
    );
}

/// Keys of every sort that the oracle treats apart, and some that it does not.
const KEYS: [&str; 12] = [
    "a",
    "b",
    "name",
    "type",
    "port",
    "retries",
    "maxAttempts",
    "generation",
    "password",
    "rules",
    "selector",
    "status",
];

fn scalar() -> impl Strategy<Value = Value> {
    prop_oneof![
        "[a-c]{0,3}".prop_map(Value::from),
        (0..4).prop_map(Value::from),
        any::<bool>().prop_map(Value::from),
    ]
}

fn tree() -> impl Strategy<Value = Value> {
    scalar().prop_recursive(4, 24, 4, |inner| {
        let members = prop::collection::vec((select(&KEYS[..]), inner.clone()), 0..4);
        prop_oneof![
            prop::collection::vec(inner, 0..4).prop_map(Value::from),
            members.prop_map(Value::from_iter),
        ]
    })
}

/// The JSON pointer of each value inside `value` that `is_wanted`.
fn pointers(value: &Value, is_wanted: fn(&Value) -> bool) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(members) => members.iter().map(|(key, it)| (key.clone(), it)).collect(),
        Value::Array(items) => (0..).map(|at: u8| at.to_string()).zip(items).collect(),
        _ => Vec::new(),
    };
    let mut found = Vec::from_iter(is_wanted(value).then(String::new));
    for (key, child) in children {
        let inner = pointers(child, is_wanted);
        found.extend(inner.iter().map(|rest| format!("/{key}{rest}")));
    }
    found
}

/// A custom resource that holds `tree`, and the same with `change` made to one value in it.
fn changed(
    tree: Value,
    place: Index,
    is_wanted: fn(&Value) -> bool,
    change: impl FnOnce(&mut Value),
) -> (Value, Value) {
    let good = json!({"tree": tree, "size": 1});
    let mut bad = good.clone();
    change(
        bad.pointer_mut(place.get::<String>(&pointers(&good, is_wanted)))
            .unwrap(),
    );
    (spec(good), spec(bad))
}

fn reversed(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().rev().map(reversed).collect(),
        Value::Object(members) => members
            .iter()
            .rev()
            .map(|(key, it)| (key, reversed(it)))
            .collect(),
        scalar => scalar.clone(),
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 200,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn any_other_value_is_a_difference(tree in tree(), place: Index, new in select(&["x", "7"][..])) {
        let is_scalar = |value: &Value| !value.is_object() && !value.is_array();
        let (good, bad) = changed(tree, place, is_scalar, |value| *value = new.into());
        assert_differ("Widget", good, bad);
    }

    #[test]
    fn any_empty_thing_more_is_a_difference(
        tree in tree(),
        place: Index,
        empty in select(vec![json!({}), json!([]), json!(""), json!([{}])]),
    ) {
        let is_collection = |value: &Value| value.is_object() || value.is_array();
        let (good, bad) = changed(tree, place, is_collection, |value| match value {
            Value::Array(items) => items.push(empty),
            map => map["new"] = empty,
        });
        assert_differ("Widget", good, bad);
    }

    #[test]
    fn any_other_order_of_an_ordered_list_is_a_difference(
        tree in tree(),
        place: Index,
        list in select(&["args", "command", "initContainers", "envFrom", "relabelings"][..]),
        shape in select(&[r#""?""#, r#"{"name": "?"}"#, r#"{"ref": {"name": "?"}}"#, r#"{"name": "n", "a": "?"}"#][..]),
        order in Just(vec!["a", "b", "c", "d"]).prop_shuffle(),
    ) {
        let with = |order: &[&str]| {
            let item = |word: &&str| serde_json::from_str::<Value>(&shape.replace('?', word)).unwrap();
            let items = order.iter().map(item).collect();
            changed(tree.clone(), place, Value::is_object, |map| map[list] = items).1
        };
        prop_assume!(!order.is_sorted());
        assert_differ("Widget", with(&["a", "b", "c", "d"]), with(&order));
    }

    #[test]
    fn the_order_of_keys_and_of_other_lists_is_no_difference(tree in tree()) {
        assert_same("Widget", spec(json!({"tree": reversed(&tree)})), spec(json!({"tree": tree})));
    }
}
