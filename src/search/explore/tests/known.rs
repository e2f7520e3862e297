//! Searches of a command whose findings have been accepted, and repeating one.

use super::*;
use crate::base::lock;
use crate::results::{KnownFinding, KnownStatus, Standing, TrialResult, junit};
use crate::search::memory::Memory;
use crate::search::repeat::{Answer, Repeat, Repeated};
use crate::search::scripted::{Situation, config_map, leaves};
use crate::search::trial::Faults;

const NAMES: [&str; 3] = ["apple", "berry", "cherry"];

/// Each bug is a ConfigMap whose create is struck, and one that is then missing.
fn with_bugs(bugs: &'static [(&str, &str)]) -> Scripted {
    let react = move |it: &Situation| {
        let made = NAMES
            .iter()
            .filter(|name| !bugs.contains(&(it.struck, name)));
        leaves(made.map(|name| config_map(name, "")).collect())
    };
    Scripted::new(&NAMES, react).in_sandbox()
}

/// Accepts all that a search of `scripted` finds.
fn accept_all(scripted: &Scripted) -> Known {
    let output = folder();
    let mut known = Known::default();
    for trials in search(scripted, output.path(), Options::default()).trials_by_finding() {
        let trial = &trials[0];
        known.findings.push(KnownFinding {
            id: trial.id.clone().unwrap(),
            reason: "tracked".into(),
            with: trial.difference_ids.iter().skip(1).cloned().collect(),
            trial_key: trial.key.clone(),
            ..KnownFinding::default()
        });
        let mut planned = planned_trial(trial).unwrap();
        planned.name = format!("known-{}", known.trials.len());
        known.trials.push(planned);
    }
    known
}

fn knowing(known: Known) -> Options {
    Options {
        known,
        ..Options::default()
    }
}

fn new_findings(results: &Exploration) -> Vec<&TrialResult> {
    let is_new = |trial: &&TrialResult| trial.id.is_some() && results.accepted_as(trial).is_none();
    results.trials.iter().filter(is_new).collect()
}

const TWO: &[(&str, &str)] = &[("apple", "apple"), ("berry", "berry")];

#[test]
fn accepted_findings_pass_and_a_third_is_the_only_new_one() {
    let scripted = with_bugs(TWO);
    let results = search(
        &scripted,
        folder().path(),
        knowing(accept_all(&with_bugs(TWO))),
    );
    assert!(!results.has_new_findings());
    assert!(results.to_text().ends_with("No new findings, 2 known\n"));
    assert!(!junit::of_exploration(&results).contains("<failure"));
    assert_eq!(scripted.runs_with("apple"), 1);

    let three = with_bugs(&[("apple", "apple"), ("berry", "berry"), ("cherry", "cherry")]);
    let options = Options {
        stop_at_first: true,
        ..knowing(accept_all(&with_bugs(TWO)))
    };
    let results = search(&three, folder().path(), options);
    let new = new_findings(&results);
    assert!(new.len() == 1 && new[0].target.contains("cherry"));
}

#[test]
fn a_known_finding_hides_no_new_one_in_the_same_run() {
    for worse in [
        &[("berry", "berry"), ("berry", "apple")],
        &[("berry", "berry"), ("berry", "cherry")],
    ] {
        let known = accept_all(&with_bugs(&[("berry", "berry")]));
        let output = folder();
        let mut results = search(&with_bugs(worse), output.path(), knowing(known));
        for _ in 0..2 {
            let new = new_findings(&results);
            assert!(
                new.len() == 1 && new[0].detail.contains(worse[1].1),
                "{}",
                results.to_text()
            );
            assert_eq!(new[0].repeated, Some([2, 2]));
            assert_eq!(results.known[0].standing(&results.trials), Standing::Shown);
            rejudge(&mut results, &[]).unwrap();
        }
    }
}

#[test]
fn what_came_with_a_finding_is_new_without_it() {
    const BOTH: &[(&str, &str)] = &[("berry", "apple"), ("berry", "cherry")];
    let is_new = |bugs| {
        search(
            &with_bugs(bugs),
            folder().path(),
            knowing(accept_all(&with_bugs(BOTH))),
        )
        .has_new_findings()
    };
    assert!(!is_new(BOTH));
    assert!(is_new(&BOTH[..1]) != is_new(&BOTH[1..]));
}

#[test]
fn known_trials_run_first_and_only_one_that_ran_can_have_gone() {
    let options = Options {
        kinds: vec![TrialKind::LostReply],
        budget: Some(1),
        ..knowing(accept_all(&with_bugs(TWO)))
    };
    let results = search(&with_bugs(&[]), folder().path(), options);
    let standings: Vec<_> = results
        .known
        .iter()
        .map(|it| it.standing(&results.trials))
        .collect();
    assert_eq!(standings, [Standing::Gone, Standing::NotTried]);
    assert!(
        results
            .to_text()
            .ends_with("No new findings, 1 gone, 1 known but not checked\n")
    );
}

#[test]
fn a_finding_whose_fault_no_longer_fires_has_not_gone() {
    let renamed = Scripted::new(&["damson"], |_| crate::search::scripted::passes()).in_sandbox();
    let results = search(
        &renamed,
        folder().path(),
        knowing(accept_all(&with_bugs(&TWO[..1]))),
    );
    let standing = results.known[0].standing(&results.trials);
    assert_eq!(standing, Standing::Unanswered(TrialOutcome::NotReached));
}

#[test]
fn a_fixed_finding_that_comes_back_is_new() {
    let mut known = accept_all(&with_bugs(&TWO[..1]));
    known.findings[0].status = KnownStatus::Fixed;
    assert!(search(&with_bugs(&TWO[..1]), folder().path(), knowing(known)).has_new_findings());
}

fn repeat(scripted: &Scripted, known: &Known, memory: Option<Memory>) -> Answer {
    repeat_times(1, scripted, known, memory).foremost.answer
}

fn repeat_times(
    runs: usize,
    scripted: &Scripted,
    known: &Known,
    memory: Option<Memory>,
) -> Repeated {
    let repeat = Repeat {
        spec: &scripted.spec,
        trials: scripted,
        id: &known.findings[0].id,
        trial: &known.trials[0],
        background: &Background::default(),
        known: &known.findings,
        memory,
        pause_socket: None,
        runs: runs.try_into().unwrap(),
        notify: &|_| {},
    };
    repeat.run().unwrap()
}

#[test]
fn a_finding_that_shows_in_some_runs_is_still_there() {
    let always = |it: &Situation| leaves(vec![config_map("apple", it.struck)]);
    let known = accept_all(&Scripted::new(&["apple"], always).in_sandbox());
    let in_two_runs = move |it: &Situation| match it.number {
        2 | 5 => always(it),
        _ => leaves(vec![config_map("apple", "")]),
    };
    let scripted = Scripted::new(&["apple"], in_two_runs).in_sandbox();
    let repeated = repeat_times(7, &scripted, &known, None);
    assert_eq!(
        (repeated.foremost.answer, repeated.shown),
        (Answer::StillThere, 2)
    );
}

#[test]
fn repeating_passes_only_if_the_fault_fires_and_does_no_harm() {
    let known = accept_all(&with_bugs(&TWO[..1]));
    assert_eq!(repeat(&with_bugs(TWO), &known, None), Answer::StillThere);
    assert_eq!(repeat(&with_bugs(&[]), &known, None), Answer::Gone);
    assert_eq!(
        repeat(&with_bugs(&[("apple", "berry")]), &known, None),
        Answer::Otherwise
    );
    let renamed = Scripted::new(&["damson"], |_| crate::search::scripted::passes()).in_sandbox();
    assert_eq!(repeat(&renamed, &known, None), Answer::DidNotFire);
}

#[test]
fn reference_runs_are_reused_until_any_file_of_the_project_changes() {
    let known = accept_all(&with_bugs(TWO));
    let (cache, project) = (folder(), folder());
    let reference_runs = || {
        let memory = Memory {
            file: cache.path().join("references"),
            project: project.path().into(),
            unread: project.path().join("known"),
        };
        let scripted = with_bugs(TWO);
        assert_eq!(repeat(&scripted, &known, Some(memory)), Answer::StillThere);
        lock(&scripted.runs)
            .iter()
            .filter(|run| matches!(run.faults, Faults::None))
            .count()
    };
    assert!(reference_runs() > 0);
    std::fs::write(project.path().join("known"), "").unwrap();
    assert_eq!(reference_runs(), 0);
    std::fs::write(project.path().join("role.yaml"), "").unwrap();
    assert!(reference_runs() > 0);
}

#[test]
fn an_exhibit_has_both_versions_of_the_object() {
    let react = |it: &Situation| leaves(vec![config_map("apple", it.struck)]);
    let output = folder();
    let results = search(
        &Scripted::new(&["apple"], react).in_sandbox(),
        output.path(),
        Options::default(),
    );
    let exhibit = Exhibits::default().of(&results.trials[0]).unwrap();
    let field = &exhibit.objects[0].fields[0];
    assert!(field.differs && field.path == "data.value", "{field:?}");
    assert!(field.trial.as_ref().unwrap().contains("apple") && field.reference.is_some());
    assert!(exhibit.writes[0].trial.as_ref().unwrap().is_hit);
    assert_eq!(
        results.trials[0].ending.as_deref(),
        Some("The command exited 0.")
    );
}
