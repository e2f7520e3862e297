//! `--always`: expressions that must hold at every revision of the cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use cel::parser::{Expression, PrattParser};
use cel::{Context, ExecutionError};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::error::Error;
use crate::base::text;
use crate::cluster::{Resource, text_at};
use crate::oracle::{Breach, ObjectId};

const LONGEST_EXPRESSION: usize = 4096;
/// The parser and the interpreter recurse, and take much stack for each level.
const DEEPEST_NESTING: u16 = 32;
/// A chain of operators nests too, though the parser does not count it.
const MOST_OPERATORS: usize = 200;
/// The names that CEL gives to its types, which are no variables.
const TYPE_NAMES: [&str; 10] = [
    "bool",
    "bytes",
    "double",
    "int",
    "list",
    "map",
    "null_type",
    "string",
    "type",
    "uint",
];

/// An expression that is known to parse.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Always(String);

/// Follows the kinds that the expressions name.
#[derive(Default)]
pub struct Invariants {
    /// Those that have held so far.
    holding: Vec<Invariant>,
    objects: BTreeMap<ObjectId, cel::Value>,
    /// Each kind has a watch of its own, so changes are gathered until they can be put in order.
    changes: Vec<Revision>,
    has_begun: bool,
}

struct Invariant {
    text: String,
    expression: Expression,
    kinds: BTreeSet<String>,
}

struct Revision {
    number: u64,
    id: ObjectId,
    /// `None` for a deletion.
    object: Option<cel::Value>,
}

impl Invariants {
    pub fn new(expressions: &[Always]) -> Self {
        let compiled = expressions.iter().flat_map(|it| Invariant::compile(&it.0));
        Self {
            holding: compiled.collect(),
            ..Self::default()
        }
    }

    /// Takes in an object from before the run.
    pub fn begin_with(&mut self, resource: &Resource, object: &Value) {
        if self.follows(resource) {
            self.objects
                .insert(ObjectId::of(resource, object), convert(object));
        }
    }

    pub fn put(&mut self, resource: &Resource, object: &Value) {
        if self.follows(resource) {
            self.note(resource, object, Some(convert(object)));
        }
    }

    pub fn remove(&mut self, resource: &Resource, object: &Value) {
        if self.follows(resource) {
            self.note(resource, object, None);
        }
    }

    /// Takes in a whole collection as it is at `version`, after events of it may have been missed.
    pub fn replace(&mut self, resource: &Resource, objects: &[Value], version: &str) {
        let listed: BTreeSet<ObjectId> = objects
            .iter()
            .map(|it| ObjectId::of(resource, it))
            .collect();
        let changed = self.changes.iter().map(|change| &change.id);
        let mut gone = Vec::from_iter(self.objects.keys().chain(changed).cloned());
        gone.retain(|id| {
            id.group == resource.group && id.kind == resource.kind && !listed.contains(id)
        });
        for id in gone {
            let number = version.parse().unwrap_or(u64::MAX);
            let object = None;
            self.changes.push(Revision { number, id, object });
        }
        for object in objects {
            self.put(resource, object);
        }
    }

    /// Fails if an expression names something that is none of these kinds.
    pub fn require_kinds(&self, served: &[&str]) -> Result<(), Error> {
        for invariant in &self.holding {
            if let Some(kind) = invariant
                .kinds
                .iter()
                .find(|it| !served.contains(&it.as_str()))
            {
                let is_close = |name: &&str| {
                    name.get(..1).map(str::to_lowercase) == kind.get(..1).map(str::to_lowercase)
                };
                return Err(Error::UnknownKind {
                    expression: invariant.text.clone(),
                    kind: kind.clone(),
                    hint: text::suggestion(kind, served.iter().copied().filter(is_close)),
                });
            }
        }
        Ok(())
    }

    /// Goes through the revisions since the last call. An expression is reported only once.
    pub fn take_breaches(&mut self) -> Vec<Breach> {
        let mut breaches = Vec::new();
        if !self.has_begun {
            self.has_begun = true;
            breaches.extend(self.evaluate(None));
        }
        let mut changes = std::mem::take(&mut self.changes);
        changes.sort_by_key(|change| change.number);
        for Revision { id, object, .. } in changes {
            match object {
                Some(object) => self.objects.insert(id.clone(), object),
                None => self.objects.remove(&id),
            };
            breaches.extend(self.evaluate(Some(&id)));
        }
        breaches
    }

    fn follows(&self, resource: &Resource) -> bool {
        let mut invariants = self.holding.iter();
        invariants.any(|invariant| invariant.kinds.contains(&resource.kind))
    }

    fn note(&mut self, resource: &Resource, value: &Value, object: Option<cel::Value>) {
        let version = text_at(value, "/metadata/resourceVersion");
        self.changes.push(Revision {
            number: version.parse().unwrap_or_default(),
            id: ObjectId::of(resource, value),
            object,
        });
    }

    fn evaluate(&mut self, changed: Option<&ObjectId>) -> Vec<Breach> {
        let mut breaches = Vec::new();
        self.holding.retain(|invariant| {
            if changed.is_some_and(|id| !invariant.kinds.contains(&id.kind)) {
                return true;
            }
            let error = match invariant.evaluate(&self.objects) {
                Ok(true) => return true,
                Ok(false) => None,
                Err(error) => Some(error),
            };
            breaches.push(Breach {
                expression: invariant.text.clone(),
                object: changed.cloned(),
                error,
            });
            false
        });
        breaches
    }
}

impl Invariant {
    fn compile(text: &str) -> Result<Self, String> {
        if text.len() > LONGEST_EXPRESSION {
            return Err(format!(
                "it is over the limit of {LONGEST_EXPRESSION} bytes"
            ));
        }
        if text.matches(|c| "+-*/%.<>=!?[".contains(c)).count() > MOST_OPERATORS {
            return Err(format!(
                "it is over the limit of {MOST_OPERATORS} operators"
            ));
        }
        let parser = PrattParser::new().max_recursion_depth(DEEPEST_NESTING);
        let expression = parser.parse(text).map_err(|cause| {
            let first = cause.errors.first();
            let place = first.map_or(0, |error| error.pos.1);
            let message = first.map_or("", |error| &error.msg);
            format!(
                "it is not CEL, at character {place}: {}",
                text::printable(message)
            )
        })?;
        let references = expression.references();
        let mut kinds: BTreeSet<String> = references
            .variables()
            .into_iter()
            .map(String::from)
            .collect();
        kinds.retain(|name| !TYPE_NAMES.contains(&name.as_str()));
        if kinds.is_empty() {
            return Err("it names no kind; write for example 'size(Secret) <= 1'".into());
        }
        let text = text.trim().to_owned();
        Ok(Self {
            text,
            expression,
            kinds,
        })
    }

    /// CEL's own errors quote values, which may be a Secret's. So only some are passed on.
    fn evaluate(&self, objects: &BTreeMap<ObjectId, cel::Value>) -> Result<bool, String> {
        let mut context = Context::default();
        for kind in &self.kinds {
            let of_kind = objects.iter().filter(|(id, _)| id.kind == *kind);
            let list = Vec::from_iter(of_kind.map(|(_, object)| object.clone()));
            context.add_variable_from_value(kind, list);
        }
        match cel::Value::resolve(&self.expression, &context) {
            Ok(cel::Value::Bool(holds)) => Ok(holds),
            Ok(_) => Err("it is neither true nor false".into()),
            Err(ExecutionError::NoSuchKey(key)) => {
                Err(format!("there is no field `{key}`; test for it with has()"))
            }
            Err(
                error
                @ (ExecutionError::NoSuchOverload(_) | ExecutionError::UndeclaredReference(_)),
            ) => Err(error.to_string()),
            Err(_) => Err("an operation in it does not suit its values".into()),
        }
    }
}

/// A whole number is an `int`, as it is in Kubernetes' own CEL.
fn convert(value: &Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(flag) => cel::Value::Bool(*flag),
        Value::Number(number) => match number.as_i64() {
            Some(whole) => cel::Value::Int(whole),
            None => cel::Value::Float(number.as_f64().unwrap_or_default()),
        },
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => Vec::from_iter(items.iter().map(convert)).into(),
        Value::Object(members) => {
            let members = members.iter().map(|(key, it)| (key.clone(), convert(it)));
            std::collections::HashMap::<String, cel::Value>::from_iter(members).into()
        }
    }
}

impl FromStr for Always {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Ok(Self(Invariant::compile(text)?.text))
    }
}

impl fmt::Display for Always {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn resource(kind: &str) -> Resource {
        Resource::known("v1", kind, "plural", true)
    }

    fn object(name: &str, version: u64) -> Value {
        json!({"metadata": {"name": name, "resourceVersion": version.to_string()}, "spec": {"size": 1}})
    }

    fn invariants(expression: &str) -> Invariants {
        Invariants::new(&[expression.parse().unwrap()])
    }

    #[test]
    fn a_state_that_lasts_one_revision_is_a_breach_and_is_told_once() {
        let mut invariants = invariants("size(Secret) <= 1");
        invariants.begin_with(&resource("Secret"), &object("a", 1));
        invariants.put(&resource("Secret"), &object("b", 2));
        invariants.remove(&resource("Secret"), &object("a", 3));
        invariants.put(&resource("Secret"), &object("c", 4));
        let breaches = invariants.take_breaches();
        assert_eq!(breaches.len(), 1);
        assert_eq!(breaches[0].object.as_ref().unwrap().name, "b");
    }

    #[test]
    fn the_order_in_which_two_watches_deliver_is_no_breach() {
        let mut invariants =
            invariants("Pod.all(p, p.spec.size + 1 == 2) && size(Pod) <= size(Secret)");
        invariants.put(&resource("Pod"), &object("a", 6));
        invariants.put(&resource("Secret"), &object("a", 5));
        assert_eq!(invariants.take_breaches(), []);
    }

    #[test]
    fn an_error_names_the_missing_field_and_quotes_no_value() {
        let error_of = |expression| {
            let mut invariants = invariants(expression);
            invariants.put(&resource("Secret"), &object("hunter2", 1));
            invariants.take_breaches().remove(0).error.unwrap()
        };
        assert!(error_of("Secret.all(s, s.status.ok)").contains("no field `status`"));
        assert!(!error_of("Secret.all(s, s.metadata.name - 1 == 0)").contains("hunter2"));
    }

    #[test]
    fn the_longest_chain_that_is_taken_can_be_evaluated() {
        let chain = |length| format!("size(Secret){} > 0", "+1".repeat(length));
        let longest = (1..MOST_OPERATORS)
            .map(chain)
            .rfind(|it| it.parse::<Always>().is_ok());
        assert_eq!(invariants(&longest.unwrap()).take_breaches(), []);
    }

    #[test]
    fn what_is_no_expression_about_a_served_kind_is_refused() {
        let nested = format!("{}Secret{}", "[".repeat(2000), "]".repeat(2000));
        let chained = format!("Secret{}", "+1".repeat(2000));
        for text in [
            "",
            "size(Secret) <=",
            "1 < 2",
            "a b",
            "'",
            &nested,
            &chained,
        ] {
            assert!(text.parse::<Always>().is_err(), "{text}");
        }
        let refusal = invariants("size(Secrets) < 2").require_kinds(&["Pod", "Secret"]);
        assert!(
            refusal
                .unwrap_err()
                .to_string()
                .contains("did you mean `Secret`?")
        );
    }
}
