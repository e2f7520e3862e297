//! The JSON Schema of a profile, for editors. The reader is the authority: it is both more lenient
//! (letter case) and stricter (rules that can never apply).

use serde_json::{Map, Value, json};

use super::fault::{ALERTS, FLAWS, H2_CODES, KINDS};
use super::matcher::FIELDS;
use super::{MAX_RULES, Mode, Per, Stage, patch};

pub fn schema() -> Value {
    let mut schema =
        json!({"$schema": "http://json-schema.org/draft-07/schema#", "title": "kubefault profile"});
    let root = object(json!({
        "$schema": {"type": "string"},
        "description": {"type": "string"},
        "symptoms": about("Errors that clients print under this profile.", listable(json!({"type": "string"}))),
        "seed": about("The same seed picks the same occurrences.", json!({"type": "integer", "minimum": 0})),
        "rules": {"type": "array", "maxItems": MAX_RULES, "items": rule()},
    }));
    root.as_object()
        .into_iter()
        .flatten()
        .for_each(|(key, value)| schema[key] = value.clone());
    schema["definitions"] = json!({"match": matcher(), "fault": fault()});
    schema
}

fn rule() -> Value {
    let positive = || json!({"type": "integer", "minimum": 1});
    let range = || json!({"type": ["integer", "string"], "examples": [1, "1..3"]});
    let mut rule = object(json!({
        "name": about("Unique. Decisions depend on it.", json!({"type": "string"})),
        "match": {"$ref": "#/definitions/match"},
        "mode": names(&Mode::ALL),
        "per": about("What has its own counter.", names(&Per::ALL)),
        "probability": {"type": ["number", "string"], "minimum": 0, "maximum": 1, "pattern": "%$"},
        "nth": about("Which occurrences, from 1.", listable(range())),
        "every": about("Every nth occurrence.", positive()),
        "times": about("A cap on firings over all keys.", positive()),
        "during": about("From when the profile took effect.", object(json!({"from": time(), "for": time(), "period": time()}))),
        "at": about("The stage at which the fault strikes.", names(&Stage::ALL)),
        "after": about("The point in a connection or stream.", object(json!({"bytes": size(), "time": time(), "idle": time()}))),
        "fault": listable(json!({"$ref": "#/definitions/fault"})),
        "expect": about("Fails a run with exit 123 unless it holds.", object(json!({
            "fired": range(), "recovered": time(), "max-rate": {"type": "number"}, "honours-retry-after": {"type": "boolean"},
        }))),
    }));
    rule["required"] = json!(["fault"]);
    rule
}

fn matcher() -> Value {
    let scalar = || json!({"type": ["string", "integer", "boolean"]});
    let value = |values: &[&str]| match values {
        [] => scalar(),
        _ => json!({"anyOf": [{"enum": values}, {"type": "string", "pattern": "\\*"}]}),
    };
    let mut fields: Value = FIELDS
        .iter()
        .map(|(name, field)| (*name, listable(value(field.values()))))
        .collect();
    fields["query"] = json!({"type": "object", "additionalProperties": listable(scalar())});
    fields["mode"] = about("Leaves the rule out in the other mode.", names(&Mode::ALL));
    fields["not"] = listable(json!({"$ref": "#/definitions/match"}));
    about(
        "Which traffic. All fields must hold; * is a wildcard.",
        object(fields),
    )
}

fn fault() -> Value {
    let code = |known| json!({"anyOf": [names(known), {"type": "integer", "minimum": 0}]});
    let (flag, text) = (|| json!({"type": "boolean"}), || json!({"type": "string"}));
    let status = || json!({"type": "integer", "minimum": 400, "maximum": 599});
    let argument = |name| match name {
        "throttle" | "rechunk" => size(),
        "alert" => code(ALERTS),
        "bad-cert" => names(FLAWS),
        "rst-stream" => code(H2_CODES),
        "status" => json!({"anyOf": [status(), object(json!({
            "code": status(), "reason": text(), "message": text(), "retry-after": {"type": ["integer", "string"]}, "plain": flag(),
        }))]}),
        "goaway" => json!({"anyOf": [code(H2_CODES), object(json!({
            "code": code(H2_CODES), "debug": text(), "unprocessed": flag(), "close": flag(),
        }))]}),
        "patch" => listable(object(
            json!({"op": {"enum": patch::OPS}, "path": text(), "from": text(), "value": {}}),
        )),
        _ => time(),
    };
    let bare: Vec<_> = KINDS
        .iter()
        .filter(|kind| kind.bare.is_some())
        .map(|kind| kind.name)
        .collect();
    let taking = KINDS.iter().filter_map(|kind| {
        let example = format!(
            "For example {{{}: {}}}.",
            kind.name,
            kind.argument.as_ref()?.example
        );
        Some((kind.name.to_owned(), about(&example, argument(kind.name))))
    });
    let mut long = object(taking.collect::<Map<_, _>>().into());
    (long["minProperties"], long["maxProperties"]) = (json!(1), json!(1));
    json!({"anyOf": [{"enum": bare}, long]})
}

fn object(properties: Value) -> Value {
    json!({"type": "object", "additionalProperties": false, "properties": properties})
}

fn listable(item: Value) -> Value {
    json!({"anyOf": [item, {"type": "array", "minItems": 1, "items": item}]})
}

fn names<T>(options: &[(&str, T)]) -> Value {
    json!({"enum": options.iter().map(|option| option.0).collect::<Vec<_>>()})
}

fn about(description: &str, mut schema: Value) -> Value {
    schema["description"] = json!(description);
    schema
}

fn time() -> Value {
    json!({"type": "string", "examples": ["250ms", "30s"]})
}

fn size() -> Value {
    json!({"type": ["integer", "string"], "examples": ["4KiB"]})
}
