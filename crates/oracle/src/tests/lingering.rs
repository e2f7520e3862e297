//! A sample that is deleted in the foreground stays for as long as its pods do.

use super::*;

/// What the controller makes in the step that deletes its sample, and in the step after.
fn after_making(at_once: &str, later: &str) -> Vec<String> {
    let mut world = World::new(0);
    let mut widget = world.create("Widget", "w", json!({}));
    let mut children = vec![world.create_child(&widget, "Pod", "w-", json!({}))];
    world.settle("create");

    widget["metadata"]["deletionTimestamp"] = "2027-01-15T08:00:00Z".into();
    widget["metadata"]["finalizers"] = json!(["foregroundDeletion"]);
    world.update(&widget);
    for (step, name) in [("delete-foreground", at_once), ("collect", later)] {
        for child in children.drain(..) {
            world.delete(&child);
        }
        if !name.is_empty() {
            children.push(world.create_child(&widget, "Pod", name, json!({})));
        }
        world.settle(step).measure = Measure::Lingering;
    }
    identities(&Reference::default().differences(&world.observation))
}

#[test]
fn a_child_that_is_made_again_once_the_deletion_is_known_is_reported() {
    assert_eq!(after_making("w-", "w-"), ["undying"]);
}

#[test]
fn a_sample_that_waits_for_its_pods_is_not_stuck() {
    assert_eq!(after_making("", ""), [""; 0]);
}

#[test]
fn a_controller_may_hear_late_of_the_deletion_and_may_start_a_clean_up() {
    assert_eq!(after_making("w-", ""), [""; 0]);
    assert_eq!(after_making("clean-up", "clean-up"), [""; 0]);
}
