//! What cannot be undone is wrong, even where the state ends right.

use super::*;

/// What `program` does irreversibly when it is told that it met a fault.
fn events(program: impl Fn(&mut World, bool)) -> Vec<String> {
    let record = |run: usize, met_a_fault: bool| {
        let mut world = World::new(run);
        world.ledger.begin_step("create");
        program(&mut world, met_a_fault);
        world.settle("create");
        world.observation.history = world.ledger.history();
        world.observation
    };
    let reference = Reference::learn(&[0, 1, 2].map(|run| record(run, false)), &[]);
    assert_eq!(reference.irreversible(&record(3, false)), []);
    let found = reference.irreversible(&record(4, true));
    found.into_iter().map(|each| each.sentence).collect()
}

/// Gives an object the revision that an apiserver would for the next write.
fn revise(world: &mut World, object: &mut Value) {
    world.draws += 1;
    object["metadata"]["resourceVersion"] = world.draws.to_string().into();
}

fn make_a_password(world: &mut World, is_replaced: bool) {
    let password = world.random(16);
    let mut object = world.create("Secret", "db", secret(&password));
    if is_replaced {
        object["data"] = secret(&world.random(16))["data"].clone();
        revise(world, &mut object);
        world.update(&object);
    }
}

#[test]
fn a_password_that_is_replaced_is_reported_unless_it_always_is() {
    let expected = "step \"create\" replaces the password in data.password of Secret db; without it, that keeps its first value";
    assert_eq!(events(make_a_password), [expected]);
    assert_eq!(events(|world, _| make_a_password(world, true)), [""; 0]);
}

#[test]
fn a_claim_that_is_deleted_is_reported_though_it_is_made_again() {
    let found = events(|world, met_a_fault| {
        let mut claim = world.create("PersistentVolumeClaim", "data", json!({}));
        if met_a_fault {
            revise(world, &mut claim);
            world.delete(&claim);
            world.create("PersistentVolumeClaim", "data", json!({}));
        }
    });
    assert_eq!(found.len(), 1);
    assert!(found[0].contains("PersistentVolumeClaim data"), "{found:?}");
}

#[test]
fn a_child_that_comes_back_is_reported_only_if_its_controller_let_the_owner_go() {
    let revive = |finalizer: Option<&str>| {
        events(|world, met_a_fault| {
            let mut owner = world.create("Widget", "w", json!({}));
            let mut child = world.create_child(&owner, "ConfigMap", "c", json!({}));
            if let Some(finalizer) = finalizer {
                owner["metadata"]["finalizers"] = json!([finalizer]);
                owner["metadata"]["deletionTimestamp"] = "2027-01-15T08:00:00Z".into();
                revise(world, &mut owner);
                world.update(&owner);
            }
            for object in [&mut owner, &mut child] {
                revise(world, object);
                world.delete(object);
            }
            if met_a_fault {
                let mut again = world.create_child(&owner, "ConfigMap", "c", json!({}));
                revise(world, &mut again);
                world.delete(&again);
            }
        })
    };
    let expected = "step \"create\" makes ConfigMap c again after Widget w has gone; without it, that stays deleted";
    assert_eq!(revive(Some("own")), [expected]);
    assert_eq!(revive(Some("foregroundDeletion")), [""; 0]);
    assert_eq!(revive(None), [""; 0]);
}

#[test]
fn a_rivals_finalizer_is_lost_only_if_it_goes_in_the_same_write_as_another_change() {
    const RIVAL: &str = kubefault_text::conventions::RIVAL_MARK;
    let with_lists = |lists: &[&[&str]]| {
        events(|world, met_a_fault| {
            let mut widget = world.create("Widget", "w", json!({}));
            let usual: &[&[&str]] = &[&["own"]];
            for list in if met_a_fault { lists } else { usual } {
                widget["metadata"]["finalizers"] = json!(list);
                revise(world, &mut widget);
                world.update(&widget);
            }
        })
    };
    let lost = "step \"create\" takes another client's finalizer off Widget w; without it, no finalizer is lost";
    assert_eq!(with_lists(&[&[RIVAL], &["own"]]), [lost]);
    assert_eq!(with_lists(&[&["own", RIVAL], &[]]), [lost]);
    assert_eq!(with_lists(&[&[RIVAL], &[RIVAL, "own"], &["own"]]), [""; 0]);
    assert_eq!(with_lists(&[&[RIVAL], &[], &["own"]]), [""; 0]);
}
