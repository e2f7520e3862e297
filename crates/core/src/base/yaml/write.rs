//! Writes YAML. This is the only module that names serde_yaml.

use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_saphyr::{FlowMap, FlowSeq};

/// A whole document in block style, as kubectl writes a kubeconfig.
pub fn to_string(value: &Value) -> String {
    if !has_ambiguous_text(value)
        && let Ok(yaml) = serde_yaml::to_string(value)
    {
        return yaml;
    }
    // JSON is YAML too, and quotes every string.
    format!("{value:#}\n")
}

/// A map as one item of a list, with one line to each key, as people write a rule.
pub fn list_item(map: &Value) -> String {
    let options = serde_saphyr::ser_options! { prefer_block_scalars: false };
    match serde_saphyr::to_string_with_options(&[OneLineEach(map)], options) {
        Ok(yaml) => yaml,
        Err(_) => format!("- {map}\n"),
    }
}

/// Whether `value` holds a string that serde_yaml leaves bare, and that kubectl and Python would
/// take for a number, a date or a boolean, since they read YAML 1.1.
fn has_ambiguous_text(value: &Value) -> bool {
    match value {
        Value::String(text) => {
            let is_numeric = text.contains(['_', ':', '-'])
                && text
                    .chars()
                    .all(|c| c.is_ascii_digit() || "_:-.".contains(c));
            let is_boolean =
                ["y", "n", "yes", "no", "on", "off"].contains(&text.to_lowercase().as_str());
            is_numeric || is_boolean
        }
        Value::Array(items) => items.iter().any(has_ambiguous_text),
        Value::Object(map) => map.values().any(has_ambiguous_text),
        Value::Null | Value::Bool(_) | Value::Number(_) => false,
    }
}

struct OneLineEach<'a>(&'a Value);

impl Serialize for OneLineEach<'_> {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        let entries = self.0.as_object().into_iter().flatten();
        output.collect_map(entries.map(|(key, value)| (key, OneLine(value))))
    }
}

struct OneLine<'a>(&'a Value);

impl Serialize for OneLine<'_> {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Array(items) => FlowSeq(items).serialize(output),
            Value::Object(map) => FlowMap(map).serialize(output),
            scalar => scalar.serialize(output),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_item_has_one_line_to_a_key() {
        let rule = json!({"name": "a", "match": {"verb": ["get"], "object": "db-*"}, "nth": 1});
        assert_eq!(
            list_item(&rule),
            "- name: a\n  match: {verb: [get], object: db-*}\n  nth: 1\n"
        );
    }

    #[test]
    fn text_that_kubectl_would_retype_is_quoted() {
        assert_eq!(to_string(&json!({"name": "a"})), "name: a\n");
        for text in ["no", "1_000", "12:30"] {
            assert!(to_string(&json!({"name": text})).contains(&format!("\"{text}\"")));
        }
    }
}
