//! What a difference is known by.

use super::*;

/// People commit the ids that are made from these. If this fails, change the code.
#[test]
fn identities_never_change() {
    let object = || ObjectPattern {
        group: "apps".into(),
        kind: "Deployment".into(),
        namespace: "prod".into(),
        name: "db-*".into(),
    };
    let role = ObjectPattern {
        kind: "Namespace".into(),
        name: "prod".into(),
        ..ObjectPattern::default()
    };
    let line = || "bucket".to_owned();
    let path = "spec.replicas".to_owned();
    let kinds = ["Secret".to_owned(), "Deployment.apps".to_owned()].into();
    let crashed = |crash, while_starting| Symptom::Crashed {
        exit: CrashExit::of(crash),
        while_starting,
    };
    for (symptom, identity) in [
        (
            Symptom::Missing { object: object() },
            "missing Deployment.apps prod/db-*",
        ),
        (Symptom::Extra { object: role }, "extra Namespace prod"),
        (
            Symptom::LeftOver { object: object() },
            "left-over Deployment.apps prod/db-*",
        ),
        (
            Symptom::Remade { object: object() },
            "remade Deployment.apps prod/db-*",
        ),
        (
            Symptom::Stuck { object: object() },
            "stuck Deployment.apps prod/db-*",
        ),
        (
            Symptom::Field {
                object: object(),
                path,
            },
            "field Deployment.apps prod/db-* spec.replicas",
        ),
        (
            Symptom::Restless { kinds },
            "restless Deployment.apps Secret",
        ),
        (Symptom::Restless { kinds: [].into() }, "restless"),
        (crashed("exit 1", true), "crashed starting exit 1"),
        (crashed("signal 9", false), "crashed working signal 9"),
        (Symptom::MissingLine { line: line() }, "missing-line bucket"),
        (Symptom::ExtraLine { line: line() }, "extra-line bucket"),
        (
            Symptom::LeftOverLine { line: line() },
            "left-over-line bucket",
        ),
    ] {
        assert_eq!(symptom.identity(), identity);
        let json = serde_json::to_string(&symptom).unwrap();
        assert_eq!(serde_json::from_str::<Symptom>(&json).unwrap(), symptom);
    }
}

#[test]
fn the_same_slip_on_many_objects_has_one_identity() {
    let program = |skipped: &'static [&'static str]| {
        move |world: &mut World| {
            let numbered = (1..=300).map(|number| format!("cm-{number}"));
            for name in numbered.chain(["db-1".into()]) {
                if !skipped.contains(&name.as_str()) {
                    world.create("ConfigMap", &name, json!({}));
                }
            }
        }
    };
    let reference = learn(&[], program(&[]));
    let found = |skipped| reference.differences(&observe(9, program(skipped)));
    for skipped in [&["cm-1"][..], &["cm-300"], &["cm-7", "cm-120"]] {
        assert_eq!(
            identities(&found(skipped)),
            ["missing ConfigMap default/cm-*"]
        );
    }
    assert_eq!(
        identities(&found(&["db-1"])),
        ["missing ConfigMap default/db-*"]
    );
    let both = found(&["cm-7", "cm-120"]).remove(0);
    assert_eq!(both.objects.len(), 2);
    assert!(both.sentence.ends_with("(and 1 more like it)"));
}

#[test]
fn what_only_a_trial_has_is_told_apart_by_its_words_and_not_by_chance() {
    let leak = |name: &'static str| {
        identities(&judge(|world, faulted| {
            if faulted {
                let name = name.replace('?', &world.random(8));
                world.create("ConfigMap", &name, json!({}));
            }
        }))
    };
    assert_eq!(leak("backup-?"), ["extra ConfigMap default/backup-*"]);
    assert_eq!(leak("restore-?"), ["extra ConfigMap default/restore-*"]);
    let field = |key: &'static str| {
        identities(&judge(|world, faulted| {
            let data = if faulted {
                json!({key: "x"})
            } else {
                json!(null)
            };
            world.create("ConfigMap", "c", json!({"data": data}));
        }))
    };
    assert_eq!(field("mode"), ["field ConfigMap default/c data.mode"]);
    assert_eq!(field("level"), ["field ConfigMap default/c data.level"]);
}

#[test]
fn the_order_of_appearance_does_not_decide_which_difference_comes_first() {
    let first = |kinds: [&'static str; 3]| {
        identities(&judge(|world, faulted| {
            for kind in kinds.iter().filter(|_| !faulted) {
                world.create(kind, "a", json!({}));
            }
        }))
    };
    assert_eq!(
        first(["ConfigMap", "Service", "Deployment"]),
        first(["Deployment", "ConfigMap", "Service"])
    );
}

#[test]
fn an_object_that_is_left_over_and_one_that_is_made_twice_are_two_symptoms() {
    let found = |is_deleted: bool| {
        identities(&judge(|world, faulted| {
            let first = world.create("Secret", "db-", json!({}));
            world.settle("create");
            if is_deleted && !faulted {
                world.delete(&first);
            }
            if !is_deleted && faulted {
                world.create("Secret", "db-", json!({}));
            }
            world.settle("update");
        }))
    };
    assert_eq!(found(true), ["left-over Secret default/db-*"]);
    assert_eq!(found(false), ["extra Secret default/db-*"]);
}
