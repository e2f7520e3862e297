//! A place in the OpenAPI document that an apiserver serves for one group and version.

use kubefault_text::resource::{Resource, text_at};
use serde_json::Value;

/// A chain of references is no longer than this, unless it is a circle.
const MOST_REFERENCES: usize = 8;

#[derive(Clone, Copy)]
pub struct Schema<'a> {
    document: &'a Value,
    /// What is said at this place itself, such as its default.
    own: &'a Value,
    /// The definition that it refers to, or else the same.
    definition: &'a Value,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Boolean,
    Number,
    /// A string, a quantity, or a port that may have a name.
    Text,
    List,
    /// An object with keys of the user's choosing.
    Map,
    Record,
    /// The schema allows anything.
    Unknown,
}

impl<'a> Schema<'a> {
    /// The path of the document that describes a resource.
    pub fn document_path(resource: &Resource) -> String {
        let version = kubefault_text::resource::version_path(&resource.api_version());
        format!("/openapi/v3{version}")
    }

    pub fn of_kind(document: &'a Value, kind: &str) -> Option<Self> {
        let definitions = document.pointer("/components/schemas")?.as_object()?;
        let is_wanted = |definition: &&Value| {
            text_at(definition, "/x-kubernetes-group-version-kind/0/kind") == kind
        };
        Some(Self::new(document, definitions.values().find(is_wanted)?))
    }

    pub(super) fn new(document: &'a Value, own: &'a Value) -> Self {
        let mut definition = own;
        for _ in 0..MOST_REFERENCES {
            let reference = definition["$ref"].as_str();
            let reference = reference.or(definition["allOf"][0]["$ref"].as_str());
            match reference.and_then(|it| document.pointer(it.trim_start_matches('#'))) {
                Some(target) => definition = target,
                None => break,
            }
        }
        Self {
            document,
            own,
            definition,
        }
    }

    /// One of its keywords, such as `minimum`. It is null if there is none.
    pub(super) fn get(self, keyword: &str) -> &'a Value {
        self.own.get(keyword).unwrap_or(&self.definition[keyword])
    }

    pub(super) fn shape(self) -> Shape {
        let is_int_or_string = self.get("x-kubernetes-int-or-string") == true
            || self.get("oneOf")[0]["type"].is_string();
        match self.get("type").as_str() {
            Some("boolean") => Shape::Boolean,
            Some("integer" | "number") => Shape::Number,
            Some("string") => Shape::Text,
            Some("array") => Shape::List,
            Some("object") if self.get("properties").is_object() => Shape::Record,
            Some("object") if self.get("additionalProperties").is_object() => Shape::Map,
            _ if is_int_or_string => Shape::Text,
            _ => Shape::Unknown,
        }
    }

    pub(super) fn property(self, name: &str) -> Option<Self> {
        Some(Self::new(self.document, self.get("properties").get(name)?))
    }

    /// In the order of their names, so that the order in which they are served changes nothing.
    pub(super) fn properties(self) -> Vec<(&'a str, Self)> {
        let mut properties = Vec::new();
        for (name, node) in self.get("properties").as_object().into_iter().flatten() {
            properties.push((name.as_str(), Self::new(self.document, node)));
        }
        properties.sort_by_key(|(name, _)| *name);
        properties
    }

    /// What each item of a list is, or each value of a map.
    pub(super) fn member(self) -> Self {
        match self.shape() {
            Shape::Map => Self::new(self.document, self.get("additionalProperties")),
            _ => Self::new(self.document, self.get("items")),
        }
    }

    pub(super) fn requires(self, name: &str) -> bool {
        let mut required = self.get("required").as_array().into_iter().flatten();
        required.any(|each| each == name)
    }

    /// Whether a validation rule says that it may never change.
    pub(super) fn is_immutable(self) -> bool {
        let mut rules = self
            .get("x-kubernetes-validations")
            .as_array()
            .into_iter()
            .flatten();
        rules.any(|rule| {
            let rule = text_at(rule, "/rule").replace(' ', "");
            rule == "self==oldSelf" || rule == "oldSelf==self"
        })
    }
}
