//! Nothing that is in the output folder is ever lost.

use std::fs;

use super::*;
use crate::search::scripted::{Scripted, exits};

const PROFILE: &str = "500-create-configmaps-1.yaml";

fn failing() -> Scripted {
    Scripted::new(&["a"], |it| exits(u8::from(!it.struck.is_empty())))
}

#[test]
fn each_earlier_search_is_kept_whole() {
    let output = folder();
    let profile = output.path().join(PROFILE);
    for number in 1..=3 {
        search(&failing(), output.path(), Options::default());
        let edited = fs::read_to_string(&profile).unwrap() + &format!("# edit {number}\n");
        fs::write(&profile, edited).unwrap();
    }
    for number in 1..=2 {
        let earlier = output.path().join(format!("earlier/{number}"));
        let kept = fs::read_to_string(earlier.join(PROFILE)).unwrap();
        assert!(kept.ends_with(&format!("# edit {number}\n")), "{kept}");
        let mut results = saved(&earlier);
        assert!(results.trials[0].evidence_path().unwrap().exists());
        rejudge(&mut results, &[]).unwrap();
        assert_eq!(outcomes(&results), [TrialOutcome::Failed]);
    }
}

#[test]
fn a_file_of_the_users_that_has_a_findings_name_is_moved_and_no_other_is_touched() {
    let output = folder();
    fs::write(output.path().join(PROFILE), "mine").unwrap();
    fs::write(output.path().join("baseline.log"), "mine too").unwrap();
    search(&failing(), output.path(), Options::default());
    let read = |name: &str| fs::read_to_string(output.path().join(name)).unwrap();
    assert_eq!(read(&format!("earlier/1/{PROFILE}")), "mine");
    assert_eq!(read("baseline.log"), "mine too");
}

#[test]
fn an_edited_plan_survives_the_next_dry_run() {
    let output = folder();
    let dry_run = || {
        with_search(&failing(), output.path(), Options::default(), |it| {
            it.dry_run()
        })
    };
    let path = dry_run().unwrap().path;
    let edited = fs::read_to_string(&path).unwrap() + "\n\n";
    fs::write(&path, &edited).unwrap();
    dry_run().unwrap();
    let kept = fs::read_to_string(output.path().join("earlier/1/plan.json"));
    assert_eq!(kept.unwrap(), edited);
}

#[test]
fn two_searches_cannot_use_one_folder_at_once() {
    let output = folder();
    let _first = ResultsFolder::open(output.path(), Options::default().shard).unwrap();
    let error = refusal(&failing(), output.path(), Options::default());
    assert!(error.contains("another search is using it"), "{error}");
}
