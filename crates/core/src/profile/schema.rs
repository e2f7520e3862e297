//! The JSON Schema of a profile, for editors. The reader is the authority: it is more lenient about
//! letter case, and stricter about rules that can never apply.

use serde_json::{Value, json};

use super::error::MAX_RULES;
use super::fault::SYNTAX;
use super::matching::Field;
use super::schema_parts::{about, flag, listable, names, object, size, text, time};
use super::stage::{Mode, Stage};
use super::timing::{Direction, Per};

pub fn schema() -> Value {
    let seed = json!({"type": "integer", "minimum": 0});
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "kubefault profile",
        "type": "object",
        "additionalProperties": false,
        "patternProperties": {"^x-": {"description": "Ignored: a place for YAML anchors."}},
        "properties": {
            "$schema": text(),
            "description": text(),
            "symptoms": about("Errors that clients print under this profile.", listable(text())),
            "seed": about("The same seed picks the same occurrences.", seed),
            "steps": about("Other steps than the usual for a controller, as a search writes them.", json!({"type": ["string", "object"]})),
            "rules": {"type": "array", "maxItems": MAX_RULES, "items": rule()},
        },
        "definitions": {"match": matcher(), "fault": fault()},
    })
}

fn rule() -> Value {
    let positive = json!({"type": "integer", "minimum": 1});
    let range = json!({"type": ["integer", "string"], "examples": [1, "1..3"]});
    let during = object(json!({"from": time(), "for": time(), "period": time()}));
    let after = object(json!({"bytes": size(), "time": time(), "idle": time()}));
    let expect = object(json!({
        "fired": range,
        "recovered": time(),
        "max-rate": {"type": "number"},
        "honours-retry-after": flag(),
    }));
    let mut rule = object(json!({
        "name": about("Unique. Decisions depend on it.", text()),
        "match": {"$ref": "#/definitions/match"},
        "mode": names(&Mode::ALL),
        "per": about("What has its own counter.", names(&Per::ALL)),
        "probability": {"type": ["number", "string"], "minimum": 0, "maximum": 1, "pattern": "%$"},
        "nth": about("Which occurrences, from 1.", listable(range)),
        "every": about("Every nth occurrence.", positive.clone()),
        "times": about("A cap on firings over all keys.", positive),
        "during": about("From when the profile took effect.", during),
        "at": about("The stage at which the fault strikes.", names(&Stage::ALL)),
        "direction": about("Which bytes it shapes and counts.", names(&Direction::ALL)),
        "after": about("The point in a connection or stream.", after),
        "fault": listable(json!({"$ref": "#/definitions/fault"})),
        "expect": about("Fails a run with exit 123 unless it holds.", expect),
    }));
    rule["required"] = json!(["fault"]);
    rule
}

fn matcher() -> Value {
    let scalar = json!({"type": ["string", "number", "boolean"]});
    let mut fields = json!({});
    for (name, field) in Field::ALL {
        let value = match field.values() {
            [] => scalar.clone(),
            values => json!({"anyOf": [{"enum": values}, {"type": "string", "pattern": "\\*"}]}),
        };
        fields[name] = listable(value);
    }
    fields["query"] = json!({"type": "object", "additionalProperties": listable(scalar)});
    fields["size"] = json!({"type": ["integer", "string"], "examples": ["100KiB.."]});
    fields["mode"] = about("Leaves the rule out in the other mode.", names(&Mode::ALL));
    fields["not"] = listable(json!({"$ref": "#/definitions/match"}));
    about(
        "Which traffic. All fields must hold; * is a wildcard.",
        object(fields),
    )
}

fn fault() -> Value {
    let mut bare = Vec::new();
    let mut arguments = json!({});
    for syntax in SYNTAX {
        if syntax.bare.is_some() {
            bare.push(syntax.name);
        }
        if let Some(argument) = &syntax.argument {
            let example = format!("For example {{{}: {}}}.", syntax.name, argument.example);
            arguments[syntax.name] = about(&example, (argument.schema)());
        }
    }
    let mut with_argument = object(arguments);
    with_argument["minProperties"] = json!(1);
    with_argument["maxProperties"] = json!(1);
    json!({"anyOf": [{"enum": bare}, with_argument]})
}
