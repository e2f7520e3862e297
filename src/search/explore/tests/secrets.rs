//! A value that is secret in any run is in nothing that a search writes.

use std::fs::{self, File};
use std::io::Read;

use flate2::read::GzDecoder;

use super::*;
use crate::results::{html, junit};
use crate::search::scripted::{Behaviour, Reaction, Situation, config_map, secret};

const PLAIN: &str = "correct-horse-7";
const ENCODED: &str = "Y29ycmVjdC1ob3JzZS03";

/// A command that puts a password in a ConfigMap and prints it, and makes its Secret only sometimes.
fn leaky(makes_secret: fn(&Situation) -> bool) -> Scripted {
    let react = move |it: &Situation| {
        let mut objects = vec![config_map("settings", PLAIN)];
        if makes_secret(it) {
            objects.push(secret("password", ENCODED));
        }
        if it.struck == "a" {
            objects.push(config_map("stray", PLAIN));
        }
        Reaction::Ends(Behaviour {
            prints: format!("using {PLAIN}, which is {ENCODED}\n"),
            leaves: Some(objects),
            ..Behaviour::default()
        })
    };
    let mut scripted = Scripted::new(&["a", "b"], react).in_sandbox();
    scripted
        .spec
        .run
        .command
        .push(format!("--set=x={PLAIN}").into());
    scripted
}

/// All that the files below a folder hold, unpacked.
fn contents(folder: &Path) -> String {
    let mut text = String::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        text += &format!("\n{}:\n", path.display());
        if path.is_dir() {
            text += &contents(&path);
        } else if path.extension().is_some_and(|it| it == "gz") {
            GzDecoder::new(File::open(path).unwrap())
                .read_to_string(&mut text)
                .unwrap();
        } else {
            text += &fs::read_to_string(path).unwrap();
        }
    }
    text
}

#[test]
fn a_value_is_hidden_whichever_side_lacks_the_secret() {
    let only_without_faults: fn(&Situation) -> bool = |it| it.struck.is_empty();
    let only_in_the_last_trial: fn(&Situation) -> bool = |it| it.struck == "b";
    for makes_secret in [only_without_faults, only_in_the_last_trial] {
        let output = folder();
        let results = search(&leaky(makes_secret), output.path(), Options::default());
        assert_eq!(outcomes(&results), [TrialOutcome::Wrong; 2]);
        for trial in &results.trials {
            let differences = trial.differences.concat();
            assert!(!differences.contains("settings"), "{differences}");
        }
        let shared = [
            contents(output.path()),
            results.to_text(),
            junit::of_exploration(&results),
            html::of_exploration(&results, &mut |trial| Exhibits::default().of(trial)),
        ];
        assert!(shared[0].contains("using <hidden>"), "{}", shared[0]);
        for text in shared {
            assert!(!text.contains(PLAIN) && !text.contains(ENCODED), "{text}");
        }
    }
}

#[test]
fn a_search_whose_command_holds_a_secret_can_be_resumed() {
    let output = folder();
    let scripted = leaky(|_| true);
    search(&scripted, output.path(), Options::default());
    assert!(search(&scripted, output.path(), resuming()).complete);
}
