//! Writes chosen firings as an ordinary profile, or as a journal to replay.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use crate::base::text::printable;
use crate::base::yaml;
use crate::journal::{FaultRecord, Journal, Record, RecordedFiring};
use crate::profile::{Expect, Rule, Stage};
use crate::run::replay;
use crate::schedule::{CounterKey, Pin, Pins, Target, suite};

/// A recorded firing, and where to make it now.
#[derive(Clone, PartialEq)]
pub struct Pinned {
    /// Its index among the journal's firings.
    pub firing: usize,
    pub pin: Pin,
}

/// A rule that does what `original` did in `firing`, at `pin` and nowhere else.
pub fn rule(original: &Rule, firing: &RecordedFiring, pin: &Pin, name: &str) -> Value {
    let mut matcher = original.matcher.to_value();
    let nth = match &pin.aim {
        Some(aim) => {
            narrow_to_target(&mut matcher, &aim.target);
            aim.ordinal
        }
        None => {
            matcher.extend(CounterKey::from_journal(&pin.key).to_match());
            pin.n
        }
    };
    // An outage concerns no client, so its rule can have no `match`.
    let (suite, _) = suite::split(&pin.key);
    if !suite.is_empty() && original.at != Stage::Listen {
        matcher.insert("suite".into(), json!(suite));
    }
    // A plain resource leaves out subresources already.
    if matcher.get("subresource") == Some(&json!("")) && matcher.contains_key("resource") {
        matcher.shift_remove("subresource");
    }

    let written = original.to_value();
    let mut rule = json!({"name": name});
    if !matcher.is_empty() {
        rule["match"] = matcher.into();
    }
    rule["nth"] = json!(nth);
    // A match on one target has one key, however the rule counted.
    if pin.aim.is_none()
        && let Some(per) = written.get("per")
    {
        rule["per"] = per.clone();
    }
    // At the other stages a window only chose the occurrence, which `nth` now does.
    let window_times_the_fault = original.at.lasts() || original.at == Stage::Listen;
    if window_times_the_fault && let Some(during) = written.get("during") {
        rule["during"] = during.clone();
    }
    rule["at"] = json!(original.at);
    for key in ["direction", "after"] {
        if let Some(value) = written.get(key) {
            rule[key] = value.clone();
        }
    }
    rule["fault"] = firing.record.fault.clone();
    if let Some(expect) = original.expect.as_ref().and_then(Expect::of_client) {
        rule["expect"] = expect.to_value();
    }
    rule
}

/// A profile as a person would write it. Each rule comes after its comment, which may be empty.
pub fn profile_text(
    comments: &[String],
    seed: Option<u64>,
    steps: Option<&Value>,
    rules: &[(String, Value)],
) -> String {
    let mut text = String::new();
    for comment in comments {
        text += &format!("# {}\n", printable(comment));
    }
    if let Some(seed) = seed {
        text += &format!("seed: {seed}\n");
    }
    if let Some(steps) = steps {
        text += "steps:\n";
        for line in yaml::to_string(steps).lines() {
            text += &format!("  {line}\n");
        }
    }
    if rules.is_empty() {
        return text + "rules: []\n";
    }
    text += "rules:\n";
    for (comment, rule) in rules {
        if !comment.is_empty() {
            text += &format!("  # {}\n", printable(comment));
        }
        for line in yaml::list_item(rule).lines() {
            text += &format!("  {line}\n");
        }
    }
    text
}

/// The journal with no traffic and only these firings. With `known`, which is what the recording
/// saw, a request for any other object may stand in for one that a pin aims at.
pub fn journal_text(
    journal: &Journal,
    firings: &[Pinned],
    known: Option<&BTreeSet<Target>>,
) -> String {
    let epoch_of = |pinned: &Pinned| journal.firings[pinned.firing].record.epoch;
    // Timed switches count from the first connection, which is left out.
    let mut switch_times = replay::timed_switches(journal).into_iter();
    let mut text = String::new();
    for (index, epoch) in journal.epochs.iter().enumerate() {
        let mut start = epoch.start.clone();
        let own = firings
            .iter()
            .filter(|pinned| epoch_of(pinned) == start.epoch);
        let pins = own.map(|pinned| pinned.pin.clone()).collect();
        start.pins = Some(json!(Pins::new(pins, known)));
        if index == 0 {
            add_line(&mut text, &Record::Start(start));
            continue;
        }
        if !start.by_command {
            start.t = switch_times.next().unwrap_or_default().as_secs_f64();
        }
        add_line(&mut text, &Record::Switch(start));
    }
    for Pinned { firing, pin } in firings {
        let record = &journal.firings[*firing].record;
        let fault = FaultRecord {
            t: record.t,
            epoch: record.epoch,
            rule: &*pin.rule,
            key: &*pin.key,
            n: pin.n,
            at: record.at,
            fault: record.fault.clone(),
            conn: None,
            request: None,
        };
        add_line(&mut text, &Record::Fault(fault));
    }
    text
}

fn narrow_to_target(matcher: &mut Map<String, Value>, target: &Target) {
    let key = CounterKey::from_journal(&target.request);
    matcher.extend(key.to_match());
    if matches!(key, CounterKey::Path(_)) {
        return;
    }
    // An object with a name and no namespace is of a kind that has none.
    if !target.namespace.is_empty() || target.object.is_empty() {
        matcher.insert("namespace".into(), json!(target.namespace));
    }
    matcher.insert("object".into(), json!(target.object));
}

fn add_line(text: &mut String, record: &Record) {
    // A record holds only strings, numbers and JSON values, which always serialise.
    *text += &serde_json::to_string(record).unwrap_or_default();
    text.push('\n');
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::Profile;

    #[test]
    fn steps_are_read_back_whatever_their_values() {
        for value in ["plain", "yes", "10:30", "a\nrules: []"] {
            let steps = json!({"edit": {"patch": [{"value": value}]}});
            let text = profile_text(&[], None, Some(&steps), &[]);
            let profile = Profile::parse("a test", text.as_bytes(), None).unwrap();
            assert_eq!(profile.steps, Some(steps));
        }
    }

    #[test]
    fn any_text_stays_a_value_or_a_comment() {
        let hostile = "a\nrules: []\u{85}\u{2028}\x7f #'\"\\ é😀";
        let long = "word ".repeat(300);
        for text in [
            hostile, &long, "null", "~", "no", "1.10", "1e3", "0x10", "007", "*", "a, b", "a: b",
            "a]", "{a}", " a", "-", "<<", "\u{feff}",
        ] {
            let rule = json!({
                "name": text,
                "match": {"name": text, "query": {text.get(..20).unwrap_or(text): "1"}},
                "at": "request",
                "fault": "eof",
            });
            let written = profile_text(
                &[text.into()],
                Some(1),
                None,
                &[(text.into(), rule.clone())],
            );
            let profile = Profile::parse("f", written.as_bytes(), None).expect(&written);
            assert_eq!(profile.rules[0].to_value(), rule, "{written}");
        }
    }
}
