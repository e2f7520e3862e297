//! What an observation holds: no secret, and the history of the run.

use super::*;

const PASSWORD: &str = "hunter2-planted";

fn keyed(run: usize, program: impl Fn(&mut World)) -> (Observation, Secrets) {
    let mut world = World::new(run);
    let secrets = Secrets::with_key([7; 16]);
    world.ledger = Ledger::with_secrets(secrets, Vec::new(), NOW, Vec::new(), None);
    program(&mut world);
    world.settle(END);
    world.observation.history = world.ledger.history();
    (world.observation, world.ledger.secrets().clone())
}

fn assert_clean(observation: &Observation) {
    let file = serde_json::to_string(observation).unwrap();
    assert!(
        !file.contains("hunter") && !file.contains("aHVudGVy"),
        "{file}"
    );
}

#[test]
fn a_value_that_is_secret_in_any_run_is_hidden_in_all() {
    let program = |world: &mut World, has_secret: bool| {
        let data = json!({
            "plain": PASSWORD, "encoded": STANDARD.encode(PASSWORD), PASSWORD: "as a key",
            "longer": format!("db/{PASSWORD}/main and {PASSWORD}"),
        });
        world.create("ConfigMap", "c", json!({"data": data}));
        world.outside = format!("user {PASSWORD}");
        world.create("Secret", "both", secret("planted"));
        if has_secret {
            world.create("Secret", "s", secret(PASSWORD));
            world.create("Secret", "t", secret(&format!("db/{PASSWORD}/main")));
        }
    };
    for (in_reference, word) in [(true, "missing"), (false, "extra")] {
        let has_secret = [in_reference, in_reference, in_reference, !in_reference];
        let mut all = Secrets::with_key([7; 16]);
        let mut runs = Vec::new();
        for (run, has_secret) in has_secret.into_iter().enumerate() {
            let (observation, secrets) = keyed(run, |world| program(world, has_secret));
            all.absorb(&secrets);
            runs.push(observation);
        }
        for (observation, has_secret) in runs.iter_mut().zip(has_secret) {
            assert_eq!(observation.redact(&all), !has_secret);
            assert!(!observation.redact(&all));
            assert_clean(observation);
        }
        let found = Reference::learn(&runs[..3], &[]).differences(&runs[3]);
        let secrets = ["s", "t"].map(|name| format!("{word} Secret default/{name}"));
        assert_eq!(identities(&found), secrets);
    }
}

#[test]
fn a_credential_outside_any_secret_is_hidden_and_still_compared() {
    let places: [fn(&mut World, &str); 7] = [
        |world, it| _ = world.create("Widget", "w", json!({"spec": {"adminPassword": it}})),
        |world, it| {
            _ = world.create(
                "Pod",
                "p",
                json!({"env": [{"name": "API_TOKEN", "value": it}]}),
            )
        },
        |world, it| _ = world.create("Pod", "p", json!({"args": ["--password", it]})),
        |world, it| _ = world.create("Widget", "w", json!({"url": format!("pg://me:{it}@db")})),
        |world, it| {
            let manifest = json!({"kind": "Secret", "data": {"a": STANDARD.encode(it)}});
            world.create("Widget", "w", json!({"spec": {"manifests": [manifest]}}));
        },
        |world, it| world.outside = format!("user=me password={it}"),
        |world, it| {
            world.outside = format!("-----BEGIN PRIVATE KEY-----\n{it}\n-----END PRIVATE KEY-----");
        },
    ];
    for place in places {
        let run = |run, value| keyed(run, |world| place(world, value)).0;
        let reference = Reference::learn(&[0, 1, 2].map(|each| run(each, "hunter2")), &[]);
        assert_eq!(reference.differences(&run(3, "hunter2")), []);
        let trial = run(4, "hunter3");
        assert_clean(&trial);
        let found = reference.differences(&trial);
        assert!(found[0].sentence.len() > 1 && !format!("{found:?}").contains("hunter"));
        assert!(!format!("{found:?}").contains("<secret:"));
    }
}

#[test]
fn a_time_or_an_address_in_a_secret_is_not_found_where_another_happens_to_equal_it() {
    let program = |world: &mut World, time: &str, [own, other]: [&str; 2]| {
        let with_time = format!("hunter2 {NOW}");
        world.create("ConfigMap", "early", json!({"data": {"a": with_time}}));
        world.create("Secret", "with-time", secret(&with_time));
        world.create("Secret", "address", secret(own));
        world.create(
            "Secret",
            "time",
            secret(&format!("2027-01-15T08:00:0{}Z", world.run)),
        );
        world.create("Service", "own", json!({"spec": {"clusterIP": own}}));
        world.create("Service", "other", json!({"spec": {"clusterIP": other}}));
        world.create(
            "Widget",
            "w",
            json!({"status": {"at": time, "token": {"madeAt": time}}}),
        );
    };
    let mut all = Secrets::with_key([7; 16]);
    let mut runs = Vec::new();
    for (run, own) in ["10.0.0.1", "10.0.0.2", "10.0.0.3"].into_iter().enumerate() {
        let (observation, secrets) = keyed(run, |world| {
            program(world, "2027-01-15T08:00:09Z", [own, "10.0.0.99"])
        });
        all.absorb(&secrets);
        runs.push(observation);
    }
    let mut trial = observe(4, |world| {
        world.ledger = Ledger::with_secrets(all.clone(), Vec::new(), NOW, Vec::new(), None);
        program(world, "2027-01-15T08:00:01Z", ["10.0.0.4", "10.0.0.2"]);
        world.settle(END);
    });
    for observation in runs.iter_mut().chain([&mut trial]) {
        observation.redact(&all);
        assert_clean(observation);
    }
    assert_eq!(Reference::learn(&runs, &[]).differences(&trial), []);
}

#[test]
fn a_reference_to_a_secret_is_no_credential() {
    let found = sentences(|world, faulted| {
        let from = json!({"secretKeyRef": {"name": if faulted { "old" } else { "new" }}});
        world.create(
            "Pod",
            "p",
            json!({"env": [{"name": "PASSWORD", "valueFrom": from}]}),
        );
    });
    assert!(found[0].ends_with(r#"name "old"; without it, "new""#));
}

#[test]
fn a_value_that_only_the_copy_in_an_annotation_has_is_hidden() {
    let (observation, secrets) = keyed(0, |world| {
        world.create("ConfigMap", "c", json!({"data": {"a": PASSWORD}}));
        let copy = json!({"stringData": {"a": PASSWORD}}).to_string();
        world.create(
            "Secret",
            "s",
            json!({"metadata": {"annotations": {"copy": copy}}}),
        );
    });
    assert_clean(&observation);
    assert_eq!(secrets.hide(PASSWORD), HIDDEN);
}

#[test]
fn the_history_has_each_change_and_marks_a_gap() {
    let (observation, _) = keyed(0, |world| {
        world.ledger.begin_step("create");
        let mut map = world.create("ConfigMap", "c", json!({"data": {"a": "1", "b": "1"}}));
        world.update(&map);
        world.ledger.begin_step("update");
        map["data"] = json!({"a": "2"});
        map["metadata"]["resourceVersion"] = "70".into();
        world.update(&map);
        world.ledger.replace(&resource_of(&map), &[]);
    });
    let text = serde_json::to_string(&observation).unwrap();
    let history = serde_json::from_str::<Observation>(&text).unwrap().history;
    let told: Vec<_> = history
        .iter()
        .map(|it| {
            (
                it.revision,
                &*it.step,
                &*it.id.name,
                it.event,
                json!(it.fields),
            )
        })
        .collect();
    assert_eq!(
        told,
        [
            (
                Some(5),
                "create",
                "c",
                Event::Made,
                json!({"value": {"data.a": ["1"], "data.b": ["1"]}})
            ),
            (
                Some(70),
                "update",
                "c",
                Event::Changed,
                json!({"value": {"data.a": ["2"], "data.b": []}})
            ),
            (None, "update", "", Event::Gap, json!({})),
            (None, "update", "c", Event::Deleted, json!({})),
        ]
    );
    assert_eq!(history[0].uid, history[3].uid);
}

#[test]
fn a_long_history_keeps_its_start_and_its_end() {
    let mut history = crate::history::History::default();
    for revision in 0..100 {
        let mut fields = Fields::default();
        fields.add(Field::value("data.a"), "x".repeat(100_000));
        history.push(Change {
            revision: Some(revision),
            step: END.into(),
            id: ObjectId::default(),
            uid: String::new(),
            event: Event::Changed,
            fields,
        });
    }
    let changes = history.changes();
    assert!(serde_json::to_vec(&changes).unwrap().len() <= 4 << 20);
    assert_eq!(changes[0].revision, Some(0));
    assert_eq!(changes[20].event, Event::Omitted(60));
    assert_eq!(changes[40].revision, Some(99));
}
