//! What release 9011863 wrote, in a search of helm, still opens whole.

use std::fs;

use serde_json::{Value, json};

use super::*;
use crate::journal::Journal;
use crate::profile::Profile;
use crate::results::{StoppedBy, html, junit};
use crate::search::scripted::passes;

const FINDING: &str = "found/lost-reply-create-secrets-1";

fn stored(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released/9011863");
    folder.join(name)
}

fn stored_json(name: &str) -> Value {
    serde_json::from_slice(&fs::read(stored(name)).unwrap()).unwrap()
}

#[test]
fn a_plan_keeps_every_field() {
    let plan = read_plan(&stored("plan.json")).unwrap();
    // A rule is written back with the core group's other spelling.
    let expected = stored_json("plan.json")
        .to_string()
        .replace(r#""group":"core""#, r#""group":"""#);
    assert_eq!(
        json!(plan),
        serde_json::from_str::<Value>(&expected).unwrap()
    );
}

#[test]
fn a_plan_is_still_held_to_its_command() {
    let options = Options {
        plan: Some(stored("plan.json")),
        ..Options::default()
    };
    let error = refusal(
        &Scripted::new(&["a"], |_| passes()),
        folder().path(),
        options,
    );
    assert!(
        error.contains("the command was helm install app chart --wait"),
        "{error}"
    );
}

#[test]
fn results_keep_every_field_and_a_budget_no_longer_counts_as_complete() {
    let mut results = Exploration::read(&stored("found/results.json")).unwrap();
    rejudge(&mut results, &[]).unwrap();
    let mut expected = stored_json("found/results.json");
    expected["complete"] = json!(false);
    expected["stopped_by"] = json!(StoppedBy::Budget);
    assert_eq!(json!(results), expected);

    assert_eq!(results.strict_failures(), [""; 0]);
    assert!(
        results
            .to_text()
            .contains("cannot reuse a name that is still in use")
    );
    assert!(junit::of_exploration(&results).contains("1 more trial"));
    let page = html::of_exploration(&results, &mut |trial| Exhibits::default().of(trial));
    assert!(page.contains(r#""timeline":{"#));
}

#[test]
fn results_that_do_not_say_what_they_are_of_are_not_resumed() {
    let output = folder();
    fs::copy(
        stored("found/results.json"),
        output.path().join("results.json"),
    )
    .unwrap();
    let mut scripted = Scripted::new(&["a"], |_| passes());
    scripted.spec.run.command = ["helm", "install", "app", "chart", "--wait"]
        .map(Into::into)
        .into();
    let error = refusal(&scripted, output.path(), resuming());
    assert!(
        error.contains("do not say which program and options"),
        "{error}"
    );
}

#[test]
fn a_findings_journal_and_profile_open() {
    let path = stored(&format!("{FINDING}.jsonl"));
    let journal = Journal::read(&path).unwrap();
    let text = fs::read_to_string(&path).unwrap();
    assert_eq!(
        journal.requests.len(),
        text.matches(r#""type":"request""#).count()
    );
    assert_eq!(journal.firings.len(), 1);
    assert_eq!(journal.end.unwrap().exit, Some(1));

    let profile = fs::read(stored(&format!("{FINDING}.yaml"))).unwrap();
    let profile = Profile::parse("the finding", &profile, None).unwrap();
    assert_eq!(profile.rules, journal.epochs[0].profile.rules);
}
