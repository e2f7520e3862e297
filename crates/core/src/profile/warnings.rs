//! Finds what loads but probably does not do what its author meant. These were accepted by earlier
//! releases, so they cannot be errors.

use super::matching;
use crate::base::node::{Invalid, Node};

/// The warnings about a profile that has been read without error.
pub fn in_profile(root: &Node) -> Vec<Invalid> {
    match root.get("rules") {
        Some(rules) => in_rules(&rules),
        None => vec![root.invalid(
            "this profile has no rules; list some under `rules`, or write `rules: []` to mean that",
        )],
    }
}

/// The warnings about a rule or a list of rules.
pub fn in_rules(rules: &Node) -> Vec<Invalid> {
    rules.items().iter().flat_map(in_rule).collect()
}

fn in_rule(rule: &Node) -> Vec<Invalid> {
    let mut found = Vec::new();
    for (key, value) in rule.entries().unwrap_or_default() {
        if value.value.is_null() {
            found.push(value.invalid_key(about_empty(key)));
        } else if key == "match" {
            found.extend(matching::doubts(&value));
        } else if matches!(key, "during" | "expect") {
            for (inner_key, inner) in value.entries().unwrap_or_default() {
                if inner.value.is_null() {
                    found.push(inner.invalid_key(about_empty(inner_key)));
                }
            }
        }
    }
    found
}

/// A key is often left empty by a slip in the indentation, or by a variable that was not set.
fn about_empty(key: &str) -> String {
    if key == "match" {
        return "`match` has nothing under it, so this rule matches everything; indent its fields, \
                or remove it"
            .into();
    }
    format!("`{key}` has no value, so it is ignored; give it one, or remove it")
}
