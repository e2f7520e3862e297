//! All that a search's results depend on. Results, plans and shards that differ in it are never mixed.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::base::redact;

/// How many differences a refusal names.
const MAX_NAMED: usize = 5;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Specification {
    /// With its credentials redacted.
    pub command: String,
    /// The values of each flag. Files of format 1 do not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub options: Option<BTreeMap<String, Vec<String>>>,
    /// A digest of each program and file that the command line names.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub files: BTreeMap<String, String>,
}

impl Specification {
    /// Says how `later` differs from this, if it does in more than the flags `unheeded`.
    ///
    /// A file that only one of them has is passed over. With the same command line, that is one
    /// which the command has made.
    pub fn differences(&self, later: &Self, unheeded: &[&str]) -> Option<String> {
        let mut clauses = Vec::new();
        if !is_same_text(&self.command, &later.command) {
            clauses.push(format!(
                "the command was {}, and is now {}",
                self.command, later.command
            ));
        }
        if let (Some(own), Some(others)) = (&self.options, &later.options) {
            let flags: BTreeSet<&String> = own.keys().chain(others.keys()).collect();
            for flag in flags {
                let (was, is) = (values(own.get(flag)), values(others.get(flag)));
                if !unheeded.contains(&flag.as_str()) && !is_same_text(&was, &is) {
                    clauses.push(format!("{flag} was {was}, and is now {is}"));
                }
            }
        }
        for (name, digest) in &self.files {
            if later.files.get(name).is_some_and(|other| other != digest) {
                clauses.push(format!("{name} has changed"));
            }
        }
        if clauses.len() > MAX_NAMED {
            let more = clauses.len() - MAX_NAMED;
            clauses.truncate(MAX_NAMED);
            clauses.push(format!("and {more} more"));
        }
        (!clauses.is_empty()).then(|| clauses.join("; "))
    }
}

fn values(values: Option<&Vec<String>>) -> String {
    match values {
        None => "not given".into(),
        Some(values) if values.is_empty() => "given".into(),
        Some(values) => values.join(", "),
    }
}

/// Which values are secret is learned from runs, so one of the two may hide what the other shows.
fn is_same_text(one: &str, other: &str) -> bool {
    could_hide(one, other) || could_hide(other, one)
}

/// Whether `redacted` is `text` with some parts of it taken out. Hiding a value can change how its
/// word is quoted, so quotes are then not compared.
fn could_hide(redacted: &str, text: &str) -> bool {
    if !redacted.contains(redact::MARK) {
        return redacted == text;
    }
    let pattern = redacted.replace('\'', "").replace(redact::MARK, "*");
    crate::profile::Glob::new(pattern).matches(&text.replace('\'', ""))
}
