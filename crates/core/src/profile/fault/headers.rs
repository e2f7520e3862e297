//! The settings of the `headers` fault, and the headers that a profile may give.

use hyper::header::HeaderName;
use serde_json::{Map, Value, json};

use crate::base::node::{Invalid, Node};
use crate::profile::schema_parts as schema;
use crate::profile::value::one_or_list;
use crate::wire::head::Head;

/// The most that one fault's headers hold, in KiB of names and values.
const MAX_HEADERS_KIB: usize = 16;

/// The proxy writes these itself. A wrong one would corrupt the connection for later requests.
const OF_THE_CONNECTION: [&str; 8] = [
    "connection",
    "content-length",
    "host",
    "keep-alive",
    "proxy-connection",
    "te",
    "transfer-encoding",
    "upgrade",
];
const CREDENTIALS: [&str; 3] = ["authorization", "cookie", "proxy-authorization"];

/// What to remove from a head, and what to put in it then.
#[derive(Clone, Debug, PartialEq)]
pub struct HeaderEdits {
    remove: Vec<String>,
    set: HeaderValues,
}

/// Names, each with its values. All of them are safe to write in either version of HTTP.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HeaderValues(Vec<(String, Vec<String>)>);

impl HeaderEdits {
    /// Whether [`Self::apply`] would make any difference to `head`.
    pub fn would_change(&self, head: &Head) -> bool {
        self.remove.iter().any(|name| head.get(name).is_some()) || !self.set.are_in(head)
    }

    pub fn apply(&self, head: &mut Head) {
        for name in &self.remove {
            head.remove(name);
        }
        self.set.set_in(head);
    }

    pub(super) fn read(node: &Node) -> Result<Self, Invalid> {
        node.only(&["remove", "set"])?;
        let read_one = |item: &Node| {
            let name = item.text()?;
            check_name(&name).map_err(|message| item.invalid(message))?;
            Ok(name)
        };
        let remove = node.optional("remove", |names| names.each(read_one))?;
        let set = node.optional("set", HeaderValues::read)?;
        let edits = Self {
            remove: remove.unwrap_or_default(),
            set: set.unwrap_or_default(),
        };
        if edits.remove.is_empty() && edits.set.is_empty() {
            return Err(node.invalid(
                "this changes no header; write {remove: [Accept]} or {set: {Accept: text/plain}}",
            ));
        }
        Ok(edits)
    }

    pub(super) fn to_value(&self) -> Value {
        let mut value = json!({});
        if !self.remove.is_empty() {
            value["remove"] = json!(self.remove);
        }
        if !self.set.is_empty() {
            value["set"] = self.set.to_value();
        }
        value
    }

    pub(super) fn schema() -> Value {
        schema::object(json!({
            "remove": schema::listable(schema::text()),
            "set": HeaderValues::schema(),
        }))
    }
}

impl HeaderValues {
    /// Adds them to `head`, in place of any that it has under the same names.
    pub fn set_in(&self, head: &mut Head) {
        for (name, values) in &self.0 {
            head.remove(name);
            for value in values {
                head.push(name, value);
            }
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn read(node: &Node) -> Result<Self, Invalid> {
        let mut headers: Vec<(String, Vec<String>)> = Vec::new();
        let mut size = 0;
        for (name, given) in node.entries()? {
            check_name(name).map_err(|message| given.invalid_key(message))?;
            if is_one_of(name, &CREDENTIALS) {
                return Err(given.invalid_key(format!(
                    "`{name}` holds a credential, and rules are copied into journals; remove the \
                     header, or write `fault: revoke`"
                )));
            }
            if headers
                .iter()
                .any(|(own, _)| own.eq_ignore_ascii_case(name))
            {
                return Err(given.invalid_key(format!(
                    "`{name}` is given twice; give it once, with a list of values"
                )));
            }
            let values = given.each(read_value)?;
            for value in &values {
                size += name.len() + value.len();
            }
            headers.push((name.into(), values));
        }
        if size > MAX_HEADERS_KIB << 10 {
            return Err(node.invalid(format!(
                "these headers are over the limit of {MAX_HEADERS_KIB} KiB"
            )));
        }
        Ok(Self(headers))
    }

    pub(super) fn to_value(&self) -> Value {
        let mut map = Map::new();
        for (name, values) in &self.0 {
            let values = values.iter().map(|value| json!(value));
            map.insert(name.clone(), one_or_list(values));
        }
        map.into()
    }

    pub(super) fn schema() -> Value {
        let value = json!({"type": ["string", "number", "boolean"]});
        json!({"type": "object", "additionalProperties": schema::listable(value)})
    }

    /// Whether `head` has just these values under these names.
    fn are_in(&self, head: &Head) -> bool {
        self.0.iter().all(|(name, values)| {
            let present = head
                .fields()
                .filter(|(own, _)| own.eq_ignore_ascii_case(name.as_bytes()))
                .map(|(_, value)| value);
            present.eq(values.iter().map(String::as_bytes))
        })
    }
}

fn check_name(name: &str) -> Result<(), String> {
    if HeaderName::try_from(name).is_err() {
        return Err(format!(
            "{name:?} is not a header's name; write it with no space, colon or line break"
        ));
    }
    if name.eq_ignore_ascii_case("upgrade") {
        return Err("to take an upgrade away, write `fault: strip-upgrade`".into());
    }
    if is_one_of(name, &OF_THE_CONNECTION) {
        return Err(format!(
            "`{name}` belongs to the connection, so kubefault writes it; leave it out"
        ));
    }
    Ok(())
}

fn read_value(node: &Node) -> Result<String, Invalid> {
    let value = node.text()?;
    if value.contains(|c: char| c.is_control() && c != '\t') {
        return Err(node.invalid(
            "a header's value cannot hold a line break or another control character; write it on \
             one line",
        ));
    }
    // HTTP/2 forbids a value that begins or ends with a space.
    Ok(value.trim_ascii().into())
}

fn is_one_of(name: &str, names: &[&str]) -> bool {
    names.iter().any(|own| own.eq_ignore_ascii_case(name))
}
