//! The catalogue holds together, and errors lead to their causes.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::catalogue::PhraseRole;
use super::files::SymptomFiles;
use super::words::Words;
use super::*;
use crate::base::yaml::{Dialect, Document};
use crate::profile::{Mode, Profile, builtin};

fn names<'a>(catalogue: &'a Catalogue, text: &str) -> Vec<&'a str> {
    let explanations = diagnose(catalogue, text).explanations.into_iter();
    explanations.map(|one| one.cause.name.as_str()).collect()
}

#[test]
fn every_rule_loads_and_needs_no_more_than_single_quotes() {
    for cause in Catalogue::load().unwrap().causes {
        let rule = match cause.reproduction {
            Reproduction::Rule { rule, .. } => rule,
            Reproduction::Beyond {
                nearest_rule: Some(rule),
            } => rule,
            Reproduction::Beyond { nearest_rule: None } | Reproduction::BuiltIn { .. } => continue,
        };
        let profile = Profile::parse_rules(&cause.name, &rule, Some(Mode::Terminate)).unwrap();
        assert_eq!(profile.warnings, [""; 0]);
        assert!(!rule.contains(['\'', '\n']), "{rule}");
        assert!(cause.what.ends_with('.'), "{}", cause.name);
    }
}

#[test]
fn every_built_in_is_offered_for_each_of_its_symptoms() {
    let catalogue = Catalogue::load().unwrap();
    for (name, _) in builtin::all() {
        let profile = Profile::load(name, None).unwrap();
        assert_eq!(profile.warnings, [""; 0]);
        assert_eq!(profile.symptoms.is_empty(), profile.rules.is_empty());
        for symptom in profile.symptoms {
            let offered = names(&catalogue, &symptom);
            assert!(offered.contains(&name), "{name}: {symptom}: {offered:?}");
        }
    }
}

#[test]
fn every_phrase_has_a_cause_and_every_cause_a_phrase() {
    let catalogue = Catalogue::load().unwrap();
    let mut unprinted = Vec::new();
    let mut reachable = BTreeSet::new();
    let mut kinds_of_traffic = BTreeSet::new();
    for phrase in &catalogue.phrases {
        reachable.extend(phrase.causes.keys().copied());
        if let PhraseRole::Traffic(traffic) = &phrase.role {
            kinds_of_traffic.insert(traffic);
        } else if phrase.causes.is_empty() {
            unprinted.push(&phrase.text);
        }
    }
    assert!(unprinted.is_empty(), "no client prints {unprinted:#?}");
    for (index, cause) in catalogue.causes.iter().enumerate() {
        let name = &cause.name;
        assert!(reachable.contains(&index), "nothing leads to {name}");
        if let Some(traffic) = &cause.traffic {
            assert!(kinds_of_traffic.contains(traffic), "{name}");
        }
    }
}

#[test]
fn no_phrase_is_listed_twice_and_each_finds_itself() {
    let catalogue = Catalogue::load().unwrap();
    let mut seen = BTreeSet::new();
    for (index, phrase) in catalogue.phrases.iter().enumerate() {
        if let PhraseRole::Traffic(_) = phrase.role {
            continue;
        }
        let text = &phrase.text;
        let words = |run| Vec::from_iter(Words::of(run).map(|word| word.text));
        let runs: Vec<_> = text.split('…').map(words).collect();
        assert!(seen.insert(runs), "{text} is listed twice");
        let found = catalogue.read(text).errors;
        assert!(found.iter().any(|one| one.phrase == index), "{text}");
    }
}

/// When this fails, a client has a new wording: add the words that tell to phrases.yaml.
#[test]
fn every_measured_error_has_a_phrase() {
    let catalogue = Catalogue::load().unwrap();
    let mut unknown = Vec::new();
    for case in SymptomFiles::read().unwrap().measured.cases {
        for (client, text) in case.prints {
            if !text.is_empty() && catalogue.read(&text).errors.is_empty() {
                unknown.push(format!("{} with {client}: {text}", case.cause));
            }
        }
    }
    assert!(unknown.is_empty(), "{}", unknown.join("\n"));
}

#[test]
fn no_measured_error_is_said_to_be_beyond_a_proxy() {
    let catalogue = Catalogue::load().unwrap();
    let mut misread = Vec::new();
    for case in SymptomFiles::read().unwrap().measured.cases {
        for (client, text) in case.prints {
            for explanation in diagnose(&catalogue, &text).explanations {
                if explanation.cause.is_beyond_a_proxy() {
                    misread.push(format!("{} with {client}: {text}", case.cause));
                }
            }
        }
    }
    assert!(misread.is_empty(), "{}", misread.join("\n"));
}

#[test]
fn whatever_a_built_in_makes_a_client_print_leads_back_to_it() {
    let catalogue = Catalogue::load().unwrap();
    let mut astray = Vec::new();
    for case in SymptomFiles::read().unwrap().measured.cases {
        if builtin::find(&case.cause).is_err() {
            continue;
        }
        for (client, text) in case.prints {
            let offered = names(&catalogue, &text);
            if !offered.contains(&case.cause.as_str()) {
                astray.push(format!("{} with {client}, {offered:?}: {text}", case.cause));
            }
        }
    }
    assert!(astray.is_empty(), "{}", astray.join("\n"));
}

/// So no rule is offered, even as the nearest, that has not been run against a real client.
#[test]
fn every_rule_that_is_offered_has_been_measured() {
    let files = SymptomFiles::read().unwrap();
    let mut measured = Vec::new();
    for cause in files.causes {
        let Some(rule) = cause.rule else {
            continue;
        };
        let mut cases = files.measured.cases.iter();
        assert!(cases.any(|case| case.cause == cause.name), "{rule}");
        measured.push(rule);
    }
    for nearest in files.beyond.into_iter().filter_map(|entry| entry.nearest) {
        assert!(measured.contains(&nearest), "{nearest}");
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PastedError {
    text: String,
    /// One of these must come first. If there are none, there must be no answer.
    first: Vec<String>,
    /// The public report that it follows.
    source: Option<String>,
}

/// For each error whose first answer is wrong or missing, its source or else its text.
fn misread(yaml: &str) -> Vec<String> {
    let catalogue = Catalogue::load().unwrap();
    let document = Document::parse("errors", yaml.as_bytes(), Dialect::Strict).unwrap();
    let mut wrong = Vec::new();
    for error in Vec::<PastedError>::deserialize(document.root().value).unwrap() {
        let explanations = diagnose(&catalogue, &error.text).explanations;
        let is_right = match explanations.first() {
            Some(first) => error.first.iter().any(|right| is_called(first, right)),
            None => error.first.is_empty(),
        };
        if !is_right {
            println!("{:?} for {}", names(&catalogue, &error.text), error.text);
            wrong.push(error.source.unwrap_or(error.text));
        }
    }
    wrong
}

fn is_called(explanation: &Explanation, label: &str) -> bool {
    match label {
        "beyond" => explanation.cause.is_beyond_a_proxy(),
        name => explanation.cause.name == name,
    }
}

#[test]
fn errors_that_mislead_get_the_right_answer_or_none() {
    assert_eq!(misread(include_str!("misleading.yaml")), [""; 0]);
}

/// The one that is missed is a 503 whose URL alone shows that it is about one API group.
#[test]
fn all_but_one_of_the_reported_errors_get_a_right_answer_first() {
    assert_eq!(
        misread(include_str!("reported.yaml")),
        ["https://github.com/nolar/kopf/issues/1073"]
    );
}

#[test]
fn a_guess_is_not_both_within_a_proxy_and_beyond_one() {
    let catalogue = Catalogue::load().unwrap();
    let text = "timed out waiting for the condition\nleader election lost";
    assert_eq!(names(&catalogue, text), ["lost-lease"]);
}

#[test]
fn each_error_in_a_long_log_is_explained() {
    let catalogue = Catalogue::load().unwrap();
    let chatter = "I0102 03:04:05.429503 1 reflector.go:429] Listing and watching\n".repeat(500);
    let errors = [
        "Get \"https://10.0.0.1/api\": unexpected EOF\n",
        "read tcp 10.0.0.2:4->10.0.0.1:443: read: connection reset by peer\n",
        "dial tcp 10.0.0.1:443: connect: connection refused\n",
        "dial tcp: lookup api.example.com: no such host\n",
    ];
    assert_eq!(names(&catalogue, &chatter), [""; 0]);
    let log = errors.join(&chatter);
    let diagnosis = diagnose(&catalogue, &log);
    let phrases: BTreeSet<_> = diagnosis
        .explanations
        .iter()
        .map(|one| one.phrase)
        .collect();
    assert_eq!(phrases.len(), errors.len(), "{phrases:?}");
}

#[test]
fn it_says_how_sure_it_is() {
    let catalogue = Catalogue::load().unwrap();
    for (text, certainty, first) in [
        ("TLS handshake timeout", Certainty::Named, "handshake-stall"),
        ("leader election lost", Certainty::Guessed, "lost-lease"),
        (" handshake TIME", Certainty::Fragment, "handshake-stall"),
    ] {
        let diagnosis = diagnose(&catalogue, text);
        assert_eq!(diagnosis.certainty, certainty, "{text}");
        assert_eq!(diagnosis.explanations[0].cause.name, first);
    }
}

#[test]
fn a_wording_that_was_not_measured_is_marked() {
    let catalogue = Catalogue::load().unwrap();
    let basis = |text| diagnose(&catalogue, text).explanations[0].basis.clone();
    let on_windows = "No connection could be made because the target machine actively refused it.";
    assert!(matches!(basis(on_windows), Basis::Upstream(_)));
    let Basis::Measured(clients) = basis("ECONNREFUSED") else {
        panic!("it is not measured");
    };
    assert_eq!(Vec::from_iter(clients), ["node"]);
}
