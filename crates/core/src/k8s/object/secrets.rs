//! Finds the values of Secrets, and tokens, in a body that is about them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use super::encoded::Encoded;
use super::fields::METADATA;
use super::scanner::Scanner;
use crate::k8s::protobuf::{self, field};
use crate::k8s::request::Request;

/// `kubectl apply` keeps a copy of the whole Secret here, which may have older values.
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// The deepest that a Secret lies: in the annotation of the object of a Table's row.
const MAX_DEPTH: usize = 4;

/// The numbers of protobuf fields.
const DATA: u64 = 2;
const STRING_DATA: u64 = 4;
const ANNOTATIONS: u64 = 12;
const SPEC: u64 = 2;
const STATUS: u64 = 3;
const TOKEN: u64 = 1;

/// Whether the body of this request, or of its answer, may hold a Secret's value or a token.
pub fn may_hold_secrets(request: &Request) -> bool {
    request.is_about_secrets()
        || matches!(
            (request.group(), request.resource(), request.subresource()),
            ("", "serviceaccounts", "token") | ("authentication.k8s.io", "tokenreviews", "")
        )
}

/// The decoded values in an object, a list, a Table or a patch, in JSON or protobuf. JSON that is
/// cut short gives those before the cut.
pub fn secret_values(body: &[u8]) -> Vec<Vec<u8>> {
    let mut found = Found::default();
    match Encoded::new(body) {
        Some(Encoded::Json(json)) => found.read_json(Scanner::new(json), 0),
        Some(list @ Encoded::Protobuf { kind, .. }) if kind.ends_with("List") => {
            for item in list.items() {
                found.read_protobuf(item);
            }
        }
        Some(object) => found.read_protobuf(object),
        None => found.read_json_patch(body),
    }
    found.values
}

#[derive(Default)]
struct Found {
    values: Vec<Vec<u8>>,
}

impl Found {
    fn read_json(&mut self, mut scanner: Scanner, depth: usize) {
        if depth > MAX_DEPTH || scanner.enter_object().is_none() {
            return;
        }
        while let Some(key) = scanner.next_key() {
            let value = scanner.clone();
            match key {
                b"data" => self.values.extend(strings(value).map(decode)),
                b"stringData" => self.values.extend(strings(value).map(String::into_bytes)),
                b"spec" | b"status" => self.values.extend(token(value)),
                b"items" | b"rows" => self.read_json_items(value, depth + 1),
                b"object" => self.read_json(value, depth + 1),
                b"metadata" => {
                    let applied = last_applied(value).unwrap_or_default();
                    self.read_json(Scanner::new(applied.as_bytes()), depth + 1);
                }
                _ => {}
            }
            scanner.skip_value();
        }
    }

    fn read_json_items(&mut self, mut scanner: Scanner, depth: usize) {
        if scanner.enter_array().is_none() {
            return;
        }
        loop {
            let rest = scanner.rest().trim_ascii_start();
            let item = rest.strip_prefix(b",").unwrap_or(rest);
            self.read_json(Scanner::new(item), depth);
            if scanner.next_item().is_none() {
                return;
            }
        }
    }

    /// Each operation's value is put where its path says, which makes a part of a Secret.
    fn read_json_patch(&mut self, body: &[u8]) {
        let Ok(Value::Array(operations)) = serde_json::from_slice(body) else {
            return;
        };
        for mut operation in operations {
            let Some(mut part) = operation.get_mut("value").map(Value::take) else {
                continue;
            };
            let path = operation["path"].as_str().unwrap_or_default();
            let steps: Vec<&str> = path.split('/').skip(1).take(MAX_DEPTH).collect();
            for step in steps.iter().rev() {
                part = Value::from_iter([(step.replace("~1", "/"), part)]);
            }
            self.read_json(Scanner::new(part.to_string().as_bytes()), 0);
        }
    }

    fn read_protobuf(&mut self, object: Encoded) {
        let Encoded::Protobuf { kind, message, .. } = object else {
            return;
        };
        for member in protobuf::fields(message) {
            let value = match (kind, member.number) {
                // Each entry of a map is a message, with the key in field 1 and the value in 2.
                ("Secret", DATA | STRING_DATA) => field(member.value, 2),
                ("TokenRequest", STATUS) | ("TokenReview", SPEC) => field(member.value, TOKEN),
                _ => None,
            };
            self.values.extend(value.map(Vec::from));
        }
        let metadata = field(message, METADATA).unwrap_or_default();
        for member in protobuf::fields(metadata) {
            if member.number == ANNOTATIONS
                && field(member.value, 1) == Some(LAST_APPLIED.as_bytes())
                && let Some(applied) = field(member.value, 2)
            {
                self.read_json(Scanner::new(applied), 1);
            }
        }
    }
}

/// The strings among the values of an object, but for a strategic patch's orders such as `$patch`.
fn strings(mut scanner: Scanner) -> impl Iterator<Item = String> {
    let mut strings = Vec::new();
    if scanner.enter_object().is_some() {
        while let Some(key) = scanner.next_key() {
            if let Some(text) = scanner.string()
                && !key.starts_with(b"$")
            {
                strings.push(text.into_owned());
            }
        }
    }
    strings.into_iter()
}

fn token(mut scanner: Scanner) -> Option<Vec<u8>> {
    scanner.enter_object()?;
    scanner.find_key(b"token")?;
    Some(scanner.string()?.as_bytes().into())
}

fn last_applied(mut metadata: Scanner) -> Option<String> {
    metadata.enter_object()?;
    metadata.find_key(b"annotations")?;
    metadata.enter_object()?;
    metadata.find_key(LAST_APPLIED.as_bytes())?;
    Some(metadata.string()?.into_owned())
}

/// Go's decoder passes over line ends. A value that its writer forgot to encode is a secret as it is.
fn decode(text: String) -> Vec<u8> {
    let unwrapped = text.replace(['\r', '\n'], "");
    STANDARD.decode(unwrapped).unwrap_or_else(|_| text.into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::k8s::protobuf::Message;

    fn found(body: impl AsRef<[u8]>) -> String {
        String::from_utf8(secret_values(body.as_ref()).join(&b' ')).unwrap()
    }

    #[test]
    fn every_shape_of_json_gives_its_values() {
        for body in [
            r#"{"metadata": {"name": "s"}, "data": {"a": "b25l"}, "stringData": {"b": "two"}}"#,
            r#"{"items": [{"data": {"a": "b25l"}} , {"data": null}, {"data": {"a": "dH\ndv"}}]}"#,
            r#"{"rows": [{"cells": ["s"], "object": {"data": {"a": "b25l", "b": "dHdv"}}}]}"#,
            r#"{"data": {"$patch": "replace", "gone": null, "a": "b25l", "b": "two"}}"#,
            r#"{"items": [{"data": {"a": "b25l"}}, {"data": {"a": "dHdv", "b": "dGhy"#,
            r#"{"spec": {"token": "one"}, "status": {"token": "two"}}"#,
            r#"[{"op": "add", "path": "/data/a", "value": "b25l"}, {"op": "remove", "path": "/data/c"},
                {"op": "add", "path": "/metadata/labels/a", "value": "x"}, 7,
                {"op": "add", "path": "/stringData", "value": {"b": "two"}}]"#,
            r#"{"metadata": {"annotations": {"kubectl.kubernetes.io/last-applied-configuration":
                "{\"stringData\": {\"a\": \"one\"}}"}}, "data": {"a": "dHdv"}}"#,
        ] {
            assert_eq!(found(body), "one two", "{body}");
        }
    }

    #[test]
    fn protobuf_gives_its_values() {
        let entry = |key: &str, value: &str| Message::default().bytes(1, key).bytes(2, value);
        let secret = || {
            let applied = entry(LAST_APPLIED, r#"{"stringData": {"a": "old"}}"#);
            Message::default()
                .bytes(1, Message::default().bytes(1, "s").bytes(12, applied))
                .bytes(2, entry("a", "one"))
                .bytes(3, "Opaque")
                .bytes(4, entry("b", "two"))
        };
        assert_eq!(found(secret().into_envelope("v1", "Secret")), "one two old");
        let list = Message::default().bytes(1, "").bytes(2, secret());
        assert_eq!(found(list.into_envelope("v1", "SecretList")), "one two old");
        let issued = Message::default()
            .bytes(2, Message::default().bytes(1, "audience"))
            .bytes(3, Message::default().bytes(1, "token"));
        let issued = issued.into_envelope("authentication.k8s.io/v1", "TokenRequest");
        assert_eq!(found(issued), "token");
    }

    #[test]
    fn deep_nesting_ends() {
        assert_eq!(found(r#"{"object":"#.repeat(100_000)), "");
        assert_eq!(found(r#"{"items":["#.repeat(100_000)), "");
    }
}
