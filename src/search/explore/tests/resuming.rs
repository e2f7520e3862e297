//! Searches that stop and go on, plans and shards. The results of two searches are never mixed.

use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering};

use TrialOutcome::{Failed, Inconclusive, Survived};

use super::*;
use crate::results::{StoppedBy, junit};
use crate::search::evidence::Mishap;
use crate::search::scripted::{Reaction, Situation, exits, passes};

fn fails_at_b(creates: &[&str]) -> Scripted {
    Scripted::new(creates, |it| exits(u8::from(it.struck == "b")))
}

fn shard(index: u64) -> Options {
    Options {
        shard: Shard { index, count: 2 },
        ..Options::default()
    }
}

#[test]
fn a_budget_leaves_a_search_incomplete_with_skipped_cases() {
    let options = Options {
        budget: Some(1),
        ..Options::default()
    };
    let results = search(&fails_at_b(&["a", "b", "c"]), folder().path(), options);
    assert!(!results.complete);
    assert_eq!(results.stopped_by, Some(StoppedBy::Budget));
    assert_eq!(results.strict_failures(), [""; 0]);
    let xml = junit::of_exploration(&results);
    assert_eq!(xml.matches("<skipped").count(), 2, "{xml}");
    assert!(xml.contains("500 at create configmaps c #1"), "{xml}");
}

#[test]
fn first_stops_at_a_finding_and_resume_runs_only_the_rest() {
    let output = folder();
    let scripted = fails_at_b(&["a", "b", "c"]);
    let options = Options {
        stop_at_first: true,
        ..Options::default()
    };
    assert_eq!(
        outcomes(&search(&scripted, output.path(), options)),
        [Survived, Failed]
    );
    let results = search(&scripted, output.path(), resuming());
    assert_eq!(outcomes(&results), [Survived, Failed, Survived]);
    assert!(results.complete && results.not_run.is_empty());
    assert_eq!(scripted.runs_with("configmaps-1"), 1);
}

#[test]
fn a_search_that_is_stopped_at_any_run_resumes_to_the_same_results() {
    let creates = ["a", "b", "c"];
    let whole = search(&fails_at_b(&creates), folder().path(), Options::default());
    for stop_at in 0..7 {
        let output = folder();
        let runs = AtomicUsize::new(0);
        let react = move |it: &Situation| {
            if runs.fetch_add(1, Ordering::SeqCst) >= stop_at {
                return Reaction::Interrupted;
            }
            exits(u8::from(it.struck == "b"))
        };
        let stopped = Scripted::new(&creates, react);
        assert_eq!(
            refusal(&stopped, output.path(), Options::default()),
            "interrupted"
        );
        let mut resumed = search(&fails_at_b(&creates), output.path(), resuming());
        rejudge(&mut resumed, &[]).unwrap();
        assert_eq!(outcomes(&resumed), outcomes(&whole));
        assert_eq!(ids(&resumed), ids(&whole));
    }
}

#[test]
fn an_inconclusive_trial_is_run_again_on_resuming() {
    let output = folder();
    let react = |it: &Situation| match it.struck {
        "b" => Reaction::Mishap(Mishap::new("no disk")),
        _ => passes(),
    };
    let first = search(
        &Scripted::new(&["a", "b"], react),
        output.path(),
        Options::default(),
    );
    assert_eq!(outcomes(&first), [Survived, Inconclusive]);
    let second = search(&fails_at_b(&["a", "b"]), output.path(), resuming());
    assert_eq!(outcomes(&second), [Survived, Failed]);
}

#[test]
fn a_trial_is_known_by_its_target_when_the_plan_has_moved() {
    let output = folder();
    search(&fails_at_b(&["b"]), output.path(), Options::default());
    let longer = fails_at_b(&["a", "b"]);
    let results = search(&longer, output.path(), resuming());
    assert_eq!(outcomes(&results), [Survived, Failed]);
    assert_ne!(results.trials[0].name, results.trials[1].name);
    assert_eq!(longer.runs_with("configmaps"), 1);
}

#[test]
fn resuming_says_which_option_or_file_is_another() {
    let output = folder();
    let inputs = folder();
    let script = inputs.path().join("script.sh");
    fs::write(&script, "retry").unwrap();
    let mut scripted = fails_at_b(&["a", "b"]);
    scripted.spec.run.command = vec!["sh".into(), script.clone().into()];
    let first = search(&scripted, output.path(), Options::default());

    let other_faults = Options {
        kinds: vec![TrialKind::TooManyRequests],
        ..resuming()
    };
    let error = refusal(&scripted, output.path(), other_faults);
    assert!(
        error.contains("--faults was 500, and is now 429"),
        "{error}"
    );

    scripted.spec.check = Some("true".into());
    let error = refusal(&scripted, output.path(), resuming());
    assert!(
        error.contains("--check was not given, and is now true"),
        "{error}"
    );

    scripted.spec.check = None;
    fs::write(&script, "no retry").unwrap();
    let error = refusal(&scripted, output.path(), resuming());
    assert!(error.contains("script.sh has changed"), "{error}");
    assert_eq!(ids(&saved(output.path())), ids(&first));
}

#[test]
fn a_file_that_the_command_writes_is_no_reason_to_refuse() {
    let output = folder();
    let inputs = folder();
    let log = inputs.path().join("log");
    fs::write(&log, "").unwrap();
    fs::File::open(&log)
        .unwrap()
        .set_modified(std::time::UNIX_EPOCH)
        .unwrap();
    let written = log.clone();
    let mut scripted = Scripted::new(&["a"], move |it| {
        fs::write(&written, it.number.to_string()).unwrap();
        passes()
    });
    scripted
        .spec
        .run
        .command
        .push(format!("--log={}", log.display()).into());
    search(&scripted, output.path(), Options::default());
    assert!(search(&scripted, output.path(), resuming()).complete);
}

#[test]
fn shards_of_different_searches_are_not_merged() {
    let output = folder();
    let mut scripted = fails_at_b(&["a", "b", "c", "d"]);
    try_search(&scripted, output.path(), shard(0)).unwrap();
    assert_eq!(search(&scripted, output.path(), shard(1)).trials.len(), 4);

    scripted.spec.run.command.push("--other".into());
    try_search(&scripted, output.path(), shard(1)).unwrap();
    let error = Exploration::merge(&[output.path().into()]).err().unwrap();
    let expected = "the command was scripted, and is now scripted --other";
    assert!(error.to_string().contains(expected), "{error}");
}

#[test]
fn a_plan_runs_only_for_its_own_search_and_only_while_it_is_current() {
    let planned = folder();
    let mut scripted = fails_at_b(&["a", "b"]);
    let dry_run = with_search(&scripted, planned.path(), Options::default(), |it| {
        it.dry_run()
    });
    let path = dry_run.unwrap().path;
    let with_plan = || Options {
        plan: Some(path.clone()),
        ..Options::default()
    };
    let results = search(&scripted, folder().path(), with_plan());
    assert_eq!(outcomes(&results), [Survived, Failed]);

    let error = refusal(&fails_at_b(&["b", "c"]), folder().path(), with_plan());
    assert!(
        error.contains("stale: it aims at create configmaps a #1"),
        "{error}"
    );

    scripted.spec.before = Some("true".into());
    let error = refusal(&scripted, folder().path(), with_plan());
    assert!(
        error.contains("another search: --before was not given"),
        "{error}"
    );
}
