use super::*;
use crate::search::scripted::{Scripted, Situation, Unwatched, config_map, exits, leaves};

/// Shrinks the journal of a run in which the create of `a` is refused.
fn shrink(scripted: &Scripted) -> Shrunk {
    let examiner =
        Examiner::learn(scripted, &scripted.spec, &Faults::None, 1, Pace::InTurn).unwrap();
    let profile = "rules: [{name: r, match: {verb: create}, fault: {status: 500}}]";
    let trial = examiner.trial(1, Faults::Profile(profile.into()));
    let recorded = scripted.run(&trial).unwrap().result.unwrap();
    let folder = tempfile::tempdir().unwrap();
    let task = Shrink {
        journal: &recorded.run.journal,
        spec: &scripted.spec,
        trials: scripted,
        progress: &Unwatched,
        output: &folder.path().join("minimal.yaml"),
        fails_with: None,
        tries: 1,
        confirmations: 2,
    };
    task.run().unwrap()
}

#[test]
fn a_failure_that_heals_is_repeated_by_a_line_that_does_not_let_it_heal() {
    let react = |it: &Situation| exits(u8::from(!it.rule.is_empty()));
    let shrunk = shrink(&Scripted::new(&["a"], react).in_sandbox());
    assert_eq!(shrunk.reproduced, Some(2));
    assert!(
        shrunk.repeat.contains("--sandbox --must-fire"),
        "{}",
        shrunk.repeat
    );
    assert!(!shrunk.repeat.contains("--compare"), "{}", shrunk.repeat);
}

#[test]
fn a_difference_is_repeated_by_a_comparison() {
    let react = |it: &Situation| leaves(vec![config_map("a", it.struck)]);
    let shrunk = shrink(&Scripted::new(&["a"], react).in_sandbox());
    assert_eq!(shrunk.reproduced, Some(2));
    assert!(shrunk.repeat.contains("run --compare"), "{}", shrunk.repeat);
}
