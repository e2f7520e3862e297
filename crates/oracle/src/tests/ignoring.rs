//! `--ignore`, given before a run or only when it is judged.

use super::*;

#[test]
fn ignore_leaves_out_kinds_names_and_fields() {
    let program = |value: &'static str| {
        move |world: &mut World| {
            world.create(
                "Widget",
                "w",
                json!({"status": {"conditions": [{"type": "Ready", "message": value}]}}),
            );
        }
    };
    let hides = |text: &str| {
        let reference = learn(&[text.parse().unwrap()], program("one"));
        reference
            .differences(&observe(9, program("other")))
            .is_empty()
    };
    for text in [
        "Widget",
        "widgets.example.com",
        "widget/w*",
        "*:.status",
        "Widget:status.conditions[*].message",
    ] {
        assert!(hides(text), "{text}");
    }
    for text in ["Pod", "Widget/x", "Widget:spec", "Widget:status.cond"] {
        assert!(!hides(text), "{text}");
    }
    for text in ["", ":status", "Widget:", "Widget status"] {
        assert!(text.parse::<Ignore>().is_err(), "{text}");
    }
}

/// What `program` shows under a fault. It must be the same whether or not its runs knew of `ignore`.
fn with_ignore(ignore: &[&str], program: impl Fn(&mut World, bool)) -> Vec<String> {
    let ignore: Vec<Ignore> = ignore.iter().map(|text| text.parse().unwrap()).collect();
    let [before, after] = [&ignore[..], &[]].map(|known| {
        let run = |run, faulted| {
            observe(run, |world| {
                world.ledger =
                    Ledger::with_secrets(Secrets::default(), known.to_vec(), NOW, Vec::new(), None);
                program(world, faulted);
            })
        };
        let reference = Reference::learn(&[0, 1, 2].map(|each| run(each, false)), &ignore);
        reference.differences(&run(9, true))
    });
    assert_eq!(before, after);
    identities(&after)
}

#[test]
fn ignoring_one_difference_leaves_the_others() {
    let program = |world: &mut World, faulted: bool| {
        let first = world.create("ConfigMap", "remade", json!({}));
        world.settle("create");
        if faulted {
            world.delete(&first);
            world.create("ConfigMap", "remade", json!({}));
            let held = json!({"metadata": {"deletionTimestamp": "2027-01-15T08:00:00Z"}});
            world.create("Service", "stuck", held);
            world.outside = "bucket: 7\nqueue 1".into();
        }
        world.settle("update");
    };
    let all = [
        ("Service/default/stuck", "stuck Service default/stuck"),
        ("observe/bucket: *", "extra-line bucket"),
        ("observe/queue*", "extra-line queue"),
        ("configmaps", "remade ConfigMap default/remade"),
    ];
    let identities = all.map(|(_, identity)| identity);
    assert_eq!(with_ignore(&[], program), identities);
    for (ignore, identity) in all {
        let mut others = identities.to_vec();
        others.retain(|each| *each != identity);
        assert_eq!(with_ignore(&[ignore], program), others);
        assert_eq!(ignore.parse::<Ignore>().unwrap().to_string(), ignore);
    }
    assert_eq!(with_ignore(&["*", "observe"], program), [""; 0]);
}

#[test]
fn writes_that_never_stop_are_ignored_with_their_object() {
    let program = |world: &mut World, faulted: bool| {
        let widget = world.create("Widget", "w", json!({}));
        let mut written = Vec::new();
        for _ in 0..if faulted { 20 } else { 0 } {
            if let StateChange::Touched(id) = world.update(&widget) {
                written = vec![id];
            }
        }
        world.settle("create").restless = faulted.then_some(written);
    };
    assert_eq!(
        with_ignore(&["Pod"], program),
        ["restless Widget.example.com"]
    );
    assert_eq!(with_ignore(&["Widget"], program), [""; 0]);
}

#[test]
fn what_kubernetes_makes_from_an_ignored_object_is_ignored_too() {
    let program = |world: &mut World, faulted: bool| {
        if faulted {
            let job = world.create("Job", "hook", json!({}));
            let fields = json!([{"manager": "kube-controller-manager"}]);
            let derived = json!({"metadata": {"managedFields": fields}});
            world.create_child(&job, "Pod", "hook-", derived);
            world.create_child(&job, "Secret", "own", json!({}));
        }
    };
    assert_eq!(with_ignore(&["Job"], program), ["extra Secret default/own"]);
}

#[test]
fn the_path_of_a_difference_ignores_it() {
    for (good, bad) in [
        (json!({"a": {}}), json!({"a": {"b": 1}})),
        (json!({}), json!({"a": {"b": 1}})),
        (json!({"a": []}), json!({"a": [{}]})),
        (
            json!({"a": [{"b": 1}, {"b": 2}]}),
            json!({"a": [{"b": 1}, {"b": 3}]}),
        ),
        (
            json!({"a": [{"b": 1, "c": 1}, {"b": 2, "c": 2}]}),
            json!({"a": [{"b": 1, "c": 2}, {"b": 2, "c": 1}]}),
        ),
    ] {
        let program = |world: &mut World, faulted: bool| {
            let spec = if faulted { &bad } else { &good };
            world.create("Widget", "w", json!({"spec": spec}));
        };
        let Symptom::Field { path, .. } = &judge(program)[0].symptom else {
            panic!("{bad} differs in no field");
        };
        assert_eq!(with_ignore(&[&format!("Widget:{path}")], program), [""; 0]);
    }
}

#[test]
fn what_is_ignored_is_no_trouble_of_a_run_with_no_fault() {
    let ignore: [Ignore; 1] = ["Widget".parse().unwrap()];
    let program = |world: &mut World| {
        let held = json!({"metadata": {"deletionTimestamp": "2027-01-15T08:00:00Z"}});
        world.create("Widget", "w", held);
    };
    assert_eq!(learn(&[], program).troubles().len(), 1);
    assert_eq!(learn(&ignore, program).troubles(), []);
    let told = observe(0, |world| {
        world.ledger =
            Ledger::with_secrets(Secrets::default(), ignore.to_vec(), NOW, Vec::new(), None);
        program(world);
        assert!(world.ledger.objects().is_empty());
    });
    assert_eq!(troubles(&told.checkpoints[0]), []);
}
