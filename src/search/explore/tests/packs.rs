//! Several faults in a run, and several runs at once, lose nothing.

use std::sync::{Barrier, Mutex};

use super::*;
use crate::base::lock;
use crate::search::scripted::{Situation, exits, leaves, passes};

const NAMES: [&str; 8] = ["a", "b", "c", "d", "e", "f", "g", "h"];

fn throttling(one_by_one: bool) -> Options {
    Options {
        kinds: vec![TrialKind::TooManyRequests],
        one_by_one,
        ..Options::default()
    }
}

#[test]
fn faults_that_a_library_hides_take_one_run() {
    let output = folder();
    let scripted = Scripted::new(&NAMES, |_| passes()).in_sandbox();
    let mut results = search(&scripted, output.path(), throttling(false));
    assert_eq!(scripted.runs_with("429"), 1);
    rejudge(&mut results, &[]).unwrap();
    assert_eq!(outcomes(&results), [TrialOutcome::Survived; 8]);
}

#[test]
fn packing_changes_no_result_whichever_faults_do_harm() {
    for harmful in [0b1_u8, 0b1000_0000, 0b1_0100, 0b1010_1010, 0b1111_1111] {
        let react = move |it: &Situation| match NAMES.iter().position(|name| *name == it.struck) {
            Some(place) if harmful & (1 << place) != 0 => leaves(Vec::new()),
            _ => passes(),
        };
        let results_of = |one_by_one| {
            let scripted = Scripted::new(&NAMES, react).in_sandbox();
            let results = search(&scripted, folder().path(), throttling(one_by_one));
            (outcomes(&results), ids(&results))
        };
        let packed = results_of(false);
        assert_eq!(packed, results_of(true));
        assert_eq!(packed.1.len(), harmful.count_ones() as usize);
    }
}

#[test]
fn a_fault_that_did_not_fire_in_its_pack_is_run_alone() {
    // After a fault at `b` the command does no harm, and sends no more requests.
    let all = || {
        NAMES
            .iter()
            .map(|name| crate::search::scripted::config_map(name, ""))
            .collect()
    };
    let react = move |it: &Situation| match it.struck {
        "b" => leaves(all()),
        _ => passes(),
    };
    let scripted = Scripted::new(&NAMES, react).in_sandbox();
    let results = search(&scripted, folder().path(), throttling(false));
    assert_eq!(outcomes(&results), [TrialOutcome::Survived; 8]);
    assert_eq!(scripted.runs_with("429"), 1 + 6);
}

#[test]
fn a_budget_is_spent_across_the_kinds() {
    let options = Options {
        kinds: vec![
            TrialKind::Crash,
            TrialKind::LostReply,
            TrialKind::InternalError,
        ],
        budget: Some(3),
        ..Options::default()
    };
    let scripted = Scripted::new(&NAMES, |_| passes()).in_sandbox();
    let text = search(&scripted, folder().path(), options).to_text();
    assert_eq!(text.matches("1 of 8").count(), 3, "{text}");
    assert!(text.contains("12% of the plan is covered"), "{text}");
}

#[test]
fn a_command_with_a_fixed_port_is_searched_one_run_at_a_time() {
    let port = Mutex::new(());
    let side_by_side = Barrier::new(2);
    let react = move |it: &Situation| {
        let bound = port.try_lock();
        if matches!(it.number, 1_000_001 | 1_000_002) && !it.is_rerun {
            side_by_side.wait();
        }
        exits(u8::from(bound.is_err()))
    };
    let scripted = Scripted::new(&NAMES, react).in_sandbox();
    let options = Options {
        jobs: Jobs::Auto,
        ..Options::default()
    };
    let results = search(&scripted, folder().path(), options);
    assert_eq!(outcomes(&results), [TrialOutcome::Survived; 8]);
    assert_eq!(lock(&scripted.runs).len(), 1 + 2 + 2 + 8);
}

#[test]
fn the_likelier_kinds_get_more_of_a_budget() {
    let options = Options {
        kinds: vec![TrialKind::Unavailable, TrialKind::InternalError],
        budget: Some(5),
        one_by_one: true,
        ..Options::default()
    };
    let scripted = Scripted::new(&NAMES, |_| passes()).in_sandbox();
    let results = search(&scripted, folder().path(), options);
    let tried = |fault: &str| results.trials.iter().filter(|it| it.fault == fault).count();
    assert_eq!([tried("500"), tried("503")], [4, 1]);
}

#[test]
fn a_pack_takes_no_more_of_a_counted_budget_than_its_kinds_share() {
    let options = Options {
        kinds: vec![TrialKind::TooManyRequests, TrialKind::InternalError],
        budget: Some(10),
        ..Options::default()
    };
    let scripted = Scripted::new(&NAMES, |_| passes()).in_sandbox();
    let results = search(&scripted, folder().path(), options);
    let tried = |fault: &str| results.trials.iter().filter(|it| it.fault == fault).count();
    assert_eq!([tried("500"), tried("429")], [8, 2]);
    assert_eq!(scripted.runs_with("429"), 1);
}
