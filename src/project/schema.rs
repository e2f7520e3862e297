//! The JSON Schema of `kubefault.yaml`, for editors. The reader is the authority: it also checks
//! each value, and which options go together.

use clap::Arg;
use serde_json::{Map, Value, json};

use super::options::{Options, Sort};
use super::search_file::SEARCHES;

pub fn schema(options: &Options) -> Value {
    let mut definitions = Map::new();
    let mut properties = Map::new();
    for (key, argument) in options.keys() {
        let mut definition = values(key, argument, options);
        definition["description"] = json!(
            argument
                .get_help()
                .map(ToString::to_string)
                .unwrap_or_default()
        );
        definitions.insert(key.into(), definition);
        properties.insert(key.into(), json!({"$ref": format!("#/definitions/{key}")}));
    }
    let search = json!({"type": ["object", "null"], "additionalProperties": false, "properties": properties});
    properties.insert("$schema".into(), json!({"type": "string"}));
    properties.insert(
        SEARCHES.into(),
        json!({
            "description": "Variants of the search, for `kubefault explore NAME`. Each key of one replaces that of the file.",
            "type": "object",
            "propertyNames": {"pattern": "^[A-Za-z0-9_][A-Za-z0-9_-]*$"},
            "additionalProperties": search,
        }),
    );
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "kubefault.yaml",
        "type": "object",
        "additionalProperties": false,
        "patternProperties": {"^x-": {"description": "Ignored: a place for YAML anchors."}},
        "properties": properties,
        "definitions": definitions,
    })
}

/// A null turns an option off again in a variant.
fn values(key: &str, argument: &Arg, options: &Options) -> Value {
    let mut one = match options.sort(key) {
        Sort::Switch => return json!({"type": ["boolean", "null"]}),
        Sort::Command => {
            let word = json!({"type": ["string", "number", "boolean"]});
            return json!({"type": ["string", "array"], "items": word, "minItems": 1});
        }
        Sort::Rule | Sort::Match => json!({"type": ["object", "string"]}),
        Sort::Input | Sort::Output | Sort::Profile => json!({"type": "string"}),
        Sort::Text => json!({"type": ["string", "number"]}),
    };
    let mut choices = Vec::new();
    for choice in argument.get_possible_values() {
        choices.push(json!(choice.get_name()));
        // A kind of trial may be called 500.
        choices.extend(choice.get_name().parse::<u64>().map(Value::from));
    }
    if !choices.is_empty() {
        one = json!({"enum": choices});
    }
    let mut forms = vec![one.clone(), json!({"type": "null"})];
    if options.repeats(key) {
        forms.push(json!({"type": "array", "items": one}));
    }
    if argument.get_value_delimiter().is_some() {
        forms.push(json!({"type": "string", "pattern": ","}));
    }
    json!({"anyOf": forms})
}
