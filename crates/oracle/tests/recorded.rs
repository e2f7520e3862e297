//! Judges what real programs left in a real cluster. `benches/observations` records it again.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use flate2::read::GzDecoder;
use kubefault_oracle::{Event, Field, Ignore, Observation, Reference};
use serde::Deserialize;

#[derive(Deserialize)]
struct Recording {
    references: Vec<Observation>,
    /// The first run of each trial, by the names of the trials whose faults it carried.
    trials: BTreeMap<String, Observation>,
}

impl Recording {
    fn read(name: &str) -> Self {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recorded");
        let file = File::open(folder.join(format!("{name}.json.gz"))).unwrap();
        let mut json = String::new();
        GzDecoder::new(file).read_to_string(&mut json).unwrap();
        serde_json::from_str(&json).unwrap()
    }

    /// For each trial that differs, its name and the identity of its first difference.
    fn findings(&self, ignore: &[&str]) -> Vec<String> {
        let ignore: Vec<Ignore> = ignore.iter().map(|text| text.parse().unwrap()).collect();
        let reference = Reference::learn(&self.references, &ignore);
        let mut findings = Vec::new();
        for (name, observation) in &self.trials {
            if let Some(first) = reference.differences(observation).first() {
                findings.push(format!("{name}: {}", first.symptom.identity()));
            }
        }
        findings
    }
}

#[test]
fn runs_with_no_fault_agree() {
    for name in ["helm", "go-bugs", "python-sound"] {
        let Recording { references, .. } = Recording::read(name);
        assert_eq!(references.len(), Reference::FEWEST_RUNS);
        let reference = Reference::learn(&references, &[]);
        assert_eq!(reference.disagreements(), [""; 0], "{name}");
        assert_eq!(reference.troubles(), [], "{name}");
    }
}

#[test]
fn a_sound_operator_raises_no_alarm_under_faults() {
    let recording = Recording::read("python-sound");
    let faults = recording.trials.keys().flat_map(|names| names.split('+'));
    assert_eq!(faults.count(), 6);
    assert_eq!(recording.findings(&[]), [""; 0]);
}

#[test]
fn helm_leaves_a_release_pending_after_a_refusal_but_not_after_a_lost_reply() {
    let recording = Recording::read("helm");
    assert_eq!(recording.trials.len(), 2);
    assert_eq!(
        recording.findings(&[]),
        [
            "500-update-secrets-1: field Secret default/sh.helm.release.v*.app.v* metadata.labels.status"
        ]
    );
}

#[test]
fn each_planted_bug_has_its_symptom_and_goes_alone_when_it_is_ignored() {
    let recording = Recording::read("go-bugs");
    let crash = "crash-update-databases-example-com-in-delete-1: left-over-line *";
    let lost = "lost-reply-update-databases-example-com-in-delete-1: left-over-line *";
    let duplicate = "lost-reply-create-secrets-in-create-1: extra Secret default/db-*";
    assert!(recording.trials.len() > 3);
    assert_eq!(recording.findings(&[]), [crash, duplicate, lost]);
    assert_eq!(recording.findings(&["Secret/db-*"]), [crash, lost]);
    assert_eq!(recording.findings(&["observe"]), [duplicate]);
}

#[test]
fn the_history_has_each_secret_being_made_with_labels_for_its_values() {
    for name in ["go-bugs", "python-sound"] {
        for observation in Recording::read(name).references {
            let mut made = observation.history;
            made.retain(|change| change.event == Event::Made && change.id.is_core("Secret"));
            assert_eq!(made[0].step, "create");
            for change in made {
                let password = &change.fields[&Field::value("data.password")];
                assert!(password[0].starts_with("<secret:"));
            }
        }
    }
}
