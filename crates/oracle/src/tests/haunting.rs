//! A controller must come to hear that its sample has been deleted.

use super::*;

/// The garbage collector takes each of these children of a sample that has gone.
fn after_making(names: impl Iterator<Item = String>) -> Vec<String> {
    let mut world = World::new(0);
    let widget = world.create("Widget", "w", json!({}));
    world.settle("create");

    world.delete(&widget);
    for name in names {
        let child = world.create_child(&widget, "Pod", &name, json!({}));
        world.delete(&child);
    }
    world.settle("delete").measure = Measure::Remains;
    let found = Reference::default().differences(&world.observation);
    found.into_iter().map(|each| each.sentence).collect()
}

#[test]
fn a_child_that_is_made_again_and_again_is_reported_though_it_has_gone_by_the_end() {
    let expected = "step \"delete\" makes Pod p again and again, though Widget w has gone";
    assert_eq!(after_making((0..40).map(|_| "p".into())), [expected]);
}

#[test]
fn a_controller_may_hear_late_of_the_deletion_and_may_finish_a_long_reconcile() {
    assert_eq!(after_making((0..10).map(|_| "p".into())), [""; 0]);
    assert_eq!(after_making((0..100).map(|n| format!("p{n}"))), [""; 0]);
}
