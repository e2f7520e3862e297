//! Writes chosen firings as an ordinary profile, or as a journal to replay.

use serde_json::{Map, Value, json};

use crate::base::text::printable;
use crate::journal::{FaultRecord, Journal, Record, RecordedFiring};
use crate::profile::{Expect, Rule, Stage};
use crate::schedule::key;

/// A firing, and the occurrence at which to make it.
pub type Pinned<'a> = (&'a RecordedFiring, u64);

/// A rule that fires on that occurrence of that key alone.
pub fn rule(rule: &Rule, (firing, n): Pinned, name: &str) -> Value {
    let mut fields = rule.to_value().as_object().cloned().unwrap_or_default();
    let mut matcher = fields
        .get("match")
        .and_then(Value::as_object)
        .cloned()
        .unwrap_or_default();
    matcher.extend(key::Key::from_journal(&firing.record.key).to_match());
    // A plain resource leaves out subresources already.
    matcher.retain(|field, value| field != "mode" && (field != "subresource" || *value != ""));
    let timed = rule.at.lasts() || rule.at == Stage::Listen;
    fields.retain(|field, _| {
        matches!(field.as_str(), "per" | "at" | "after") || field == "during" && timed
    });
    let mut pinned = Map::from_iter([("name".into(), json!(name))]);
    pinned.extend((!matcher.is_empty()).then(|| ("match".into(), matcher.into())));
    pinned.insert("nth".into(), json!(n));
    pinned.extend(fields);
    pinned.insert("fault".into(), firing.record.fault.clone());
    pinned.extend(
        rule.expect
            .as_ref()
            .and_then(Expect::of_client)
            .map(|expect| ("expect".into(), expect.to_value())),
    );
    pinned.into()
}

/// A profile as a person would write it: comments, and one line to a key.
pub fn profile_text(comments: &[String], seed: Option<u64>, rules: &[(String, Value)]) -> String {
    let mut text: String = comments
        .iter()
        .map(|line| format!("# {}\n", printable(line)))
        .collect();
    text.extend(seed.map(|seed| format!("seed: {seed}\n")));
    text += if rules.is_empty() {
        "rules: []\n"
    } else {
        "rules:\n"
    };
    for (comment, rule) in rules {
        text.extend((!comment.is_empty()).then(|| format!("  # {}\n", printable(comment))));
        for (index, (field, value)) in rule.as_object().into_iter().flatten().enumerate() {
            text += &format!(
                "  {} {field}: {}\n",
                if index == 0 { '-' } else { ' ' },
                flow(value)
            );
        }
    }
    text
}

/// The journal with no traffic and only these firings.
pub fn journal_text(journal: &Journal, firings: &[Pinned]) -> String {
    // Timed switches count from the first connection, which is left out.
    let mut times = crate::run::replay::timed_switches(journal).into_iter();
    let epochs = journal.epochs.iter().enumerate().map(|(index, epoch)| {
        let mut start = epoch.start.clone();
        if index > 0 && !start.by_command {
            start.t = times.next().unwrap_or_default().as_secs_f64();
        }
        if index == 0 {
            Record::Start(start)
        } else {
            Record::Switch(start)
        }
    });
    let faults = firings.iter().map(|(RecordedFiring { record, .. }, n)| {
        let (t, epoch, at, fault) = (record.t, record.epoch, record.at, record.fault.clone());
        Record::Fault(FaultRecord {
            t,
            epoch,
            rule: &record.rule,
            key: &record.key,
            n: *n,
            at,
            fault,
            conn: None,
            request: None,
        })
    });
    epochs
        .chain(faults)
        .map(|record| format!("{}\n", json!(record)))
        .collect()
}

/// YAML's flow style, with quotes wherever there is any doubt.
fn flow(value: &Value) -> String {
    match value {
        Value::Array(items) => format!(
            "[{}]",
            items.iter().map(flow).collect::<Vec<_>>().join(", ")
        ),
        Value::Object(map) => {
            let entries: Vec<_> = map
                .iter()
                .map(|(key, value)| format!("{}: {}", flow(&json!(key)), flow(value)))
                .collect();
            format!("{{{}}}", entries.join(", "))
        }
        Value::String(text) => {
            let word = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/')
                && text
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "-./".contains(c))
                && !["true", "false", "null", "yes", "no", "on", "off", "y", "n"]
                    .contains(&text.to_lowercase().as_str());
            // JSON leaves some characters bare that YAML forbids.
            let escape = |c: char| {
                if c.is_ascii_graphic() || c == ' ' {
                    c.into()
                } else {
                    format!("\\U{:08x}", u32::from(c))
                }
            };
            if word {
                text.clone()
            } else {
                value.to_string().chars().map(escape).collect()
            }
        }
        scalar => scalar.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::Profile;

    #[test]
    fn hostile_text_stays_a_value_or_a_comment() {
        let hostile = "a\nrules: []\u{85}\u{2028}\x7f #'\"\\ é😀";
        let rule = json!({"name": "null", "match": {"name": hostile, "query": {hostile: "1"}}, "at": "request", "fault": "eof"});
        let text = profile_text(
            &[hostile.into()],
            Some(1),
            &[(hostile.into(), rule.clone())],
        );
        assert_eq!(
            Profile::parse("f", text.as_bytes(), None).unwrap().rules[0].to_value(),
            rule
        );
    }
}
