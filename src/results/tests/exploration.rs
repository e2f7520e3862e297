//! Reading, merging and printing the results of `explore`.

use serde_json::{Value, json};

use super::merged;
use crate::results::Exploration;
use crate::results::junit;

/// A results file with only the fields that the first release wrote, but for `changes`.
fn shard(index: u64, shards: u64, trials: &[Value], changes: Value) -> Value {
    let released = json!({"exploration": 1, "command": "c", "done_shards": [index], "shards": shards,
        "planned": trials.len(), "trials": trials});
    merged(released, changes)
}

fn trial(target: &str, result: &str, changes: Value) -> Value {
    let released = json!({"name": target, "fault": "crash", "target": target, "result": result,
        "detail": "", "seconds": 1.0, "profile": null});
    merged(released, changes)
}

fn merge(shards: &[Value]) -> Result<Exploration, String> {
    let folder = tempfile::tempdir().unwrap();
    for (index, shard) in shards.iter().enumerate() {
        std::fs::write(
            folder.path().join(format!("results-{index}.json")),
            shard.to_string(),
        )
        .unwrap();
    }
    Exploration::merge(&[folder.path().into()]).map_err(|error| error.to_string())
}

#[test]
fn findings_come_first_and_grouped_across_shards() {
    let finding = |repeated: Value| {
        json!({"group": "g", "detail": "so, 2 Secrets", "differences": ["2 Secrets", "no Pod"],
            "step": "create", "repeated": repeated,
            "repeat": "kubefault run …", "story": [{"t": 1.5, "text": "fault: kill", "fault": true}]})
    };
    let plan = json!({"plan_id": "p", "left_out": ["3 writes that change nothing"]});
    let first = [
        trial("a", "survived", json!({})),
        trial("b", "wrong", finding(json!([2, 3]))),
        trial(
            "c",
            "flaky",
            json!({"detail": "exit 1", "repeated": [1, 3]}),
        ),
    ];
    let second = [
        trial("d", "healed", json!({})),
        trial("e", "wrong", finding(json!([3, 3]))),
    ];
    let results = merge(&[
        shard(0, 2, &first, plan.clone()),
        shard(1, 2, &second, plan),
    ])
    .unwrap();
    let expected = "\
wrong: after crash at e, in step \"create\"   (3 of 3)
  so, 2 Secrets
  no Pod
  >   1.500s  fault: kill
  repeat:  kubefault run …
  The same after:
    crash at b, in step \"create\"

Flaky, and so not blamed on a fault:
  crash at c: exit 1   (1 of 3)

Healed: the command failed cleanly, and running it again got there:
  crash at d

Nothing went wrong:
  survived  crash  a

Left out of the plan:
  3 writes that change nothing

5 trials: 2 wrong, 1 flaky, 1 healed, 1 survived
1 distinct finding in all
";
    assert_eq!(results.to_text(), expected);
    assert_eq!(results.strict_failures(), [""; 0]);

    let xml = junit::of_exploration(&results);
    assert_eq!(
        xml.matches("repeat:  kubefault run …\n</failure>").count(),
        2,
        "{xml}"
    );
    assert_eq!(xml.matches("<failure").count(), 2);
}

#[test]
fn shards_of_different_plans_or_splits_are_refused() {
    let of_plan = |index, plan: Value| shard(index, 2, &[], json!({"plan_id": plan}));
    let refusal = |later: Value| merge(&[of_plan(0, json!("p")), later]).err().unwrap();
    assert!(refusal(of_plan(1, json!("q"))).contains("different plans"));
    assert!(refusal(of_plan(1, Value::Null)).contains("different plans"));
    assert!(refusal(of_plan(0, json!("p"))).contains("repeats a shard"));
    assert!(refusal(shard(1, 3, &[], json!({"plan_id": "p"}))).contains("another split"));
}

#[test]
fn an_exploration_that_was_killed_or_tested_nothing_has_a_failing_case() {
    let survived = [trial("a", "survived", json!({}))];
    let not_reached = [trial("a", "not-reached", json!({}))];
    let cases = [
        (
            shard(0, 1, &survived, json!({"planned": 4, "complete": false})),
            "cut short after 1 of 4 trials",
        ),
        (
            shard(0, 1, &[], json!({"planned": 4})),
            "cut short after 0 of 4 trials",
        ),
        (shard(0, 1, &not_reached, json!({})), "nothing was tested"),
        (shard(0, 2, &survived, json!({})), "only 1 of 2 shards"),
    ];
    for (file, reason) in cases {
        let results = merge(&[file]).unwrap();
        let failures = results.strict_failures();
        assert_eq!(failures.len(), 1, "{failures:?}");
        assert!(junit::of_exploration(&results).contains(&format!("{reason}\n</failure>")));
    }

    let flaky = trial("b", "flaky", json!({}));
    let failures = |other: &Value| {
        let file = shard(0, 1, &[flaky.clone(), other.clone()], json!({}));
        merge(&[file]).unwrap().strict_failures()
    };
    assert!(failures(&not_reached[0])[0].starts_with("no trial gave an answer"));
    assert_eq!(failures(&survived[0]), [""; 0]);

    let within_budget = shard(0, 1, &survived, json!({"planned": 4, "complete": true}));
    assert_eq!(merge(&[within_budget]).unwrap().strict_failures(), [""; 0]);
}
