//! The profile language: YAML in, types that cannot be invalid out.

pub mod builtin;
mod expect;
mod fault;
mod glob;
mod matcher;
mod patch;
mod rule;
pub mod schema;
mod stage;
#[cfg(test)]
mod tests;
mod timing;

use std::path::Path;

use serde_json::{Value, json};

pub use self::expect::Expect;
pub use self::fault::{Fault, GoAway, Span, StatusSpec};
pub use self::matcher::{Client, Subject};
pub use self::patch::Patch;
pub use self::rule::Rule;
pub use self::stage::{Mode, Stage};
pub use self::timing::{After, Per};
use crate::base::node::{Invalid, Node};
use crate::base::yaml::{self, Dialect, Document};
use crate::base::{file, text};

const LIMIT_MIB: u64 = 1;
pub const MAX_BYTES: usize = (LIMIT_MIB as usize) << 20;
const MAX_RULES: usize = 1000;
const KEYS: [&str; 5] = ["description", "symptoms", "seed", "rules", "$schema"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {
    pub description: String,
    /// Errors that clients print under it, with `…` for a part that varies.
    pub symptoms: Vec<String>,
    pub seed: Option<u64>,
    pub rules: Vec<Rule>,
}

/// What a command line says about the profile.
#[derive(Clone, Debug, Default)]
pub struct Recipe {
    /// Names of built-ins, or paths.
    pub profiles: Vec<String>,
    pub rules: Vec<String>,
    pub seed: Option<u64>,
    pub probability: Option<f64>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    File(#[from] file::Error),
    #[error(transparent)]
    Invalid(#[from] yaml::Error),
    #[error("`{0}` is neither a file nor a built-in profile; {1}")]
    Unknown(String, String),
    #[error("the profile is over the size limit of {LIMIT_MIB} MiB")]
    TooLarge,
    #[error("the profiles together are over the limit of {MAX_RULES} rules")]
    TooManyRules,
    #[error("the profiles have different seeds, {0} and {1}; choose one with --seed")]
    SeedsDiffer(u64, u64),
    #[error("two rules are called `{0}`; give one of them another `name`")]
    SameName(String),
}

impl Profile {
    /// Reads a document. Given a `mode`, it keeps only that mode's rules and refuses those that cannot work in it.
    pub fn parse(origin: &str, bytes: &[u8], mode: Option<Mode>) -> Result<Self, Error> {
        if bytes.len() > MAX_BYTES {
            return Err(Error::TooLarge);
        }
        Ok(
            Document::parse(origin, bytes, Dialect::Strict)?
                .read(|root| Self::read(&root, mode))?,
        )
    }

    /// Loads a built-in by name, or else a file.
    pub fn load(source: &str, mode: Option<Mode>) -> Result<Self, Error> {
        match builtin::find(source) {
            Ok(yaml) => Self::parse(source, yaml.as_bytes(), mode),
            Err(unknown) if !source.contains(['/', '.']) && !Path::new(source).exists() => {
                Err(unknown)
            }
            Err(_) => Self::parse(source, &file::read(source.as_ref(), LIMIT_MIB)?, mode),
        }
    }

    pub fn read(root: &Node, mode: Option<Mode>) -> Result<Self, Invalid> {
        if root.value.is_null() {
            return Err(
                root.invalid("the profile is empty; write `rules: []` for one with no faults")
            );
        } else if root.value.is_array() || root.get("fault").is_some() {
            return Err(root.invalid("a profile lists its rules under the key `rules`"));
        }
        root.only(&KEYS)?;
        let nodes = root.get("rules").map_or(Vec::new(), |rules| rules.items());
        if let Some(extra) = nodes.get(MAX_RULES) {
            return Err(extra.invalid(format!("this rule is over the limit of {MAX_RULES} rules")));
        }
        Ok(Self {
            description: root
                .optional("description", Node::text)?
                .unwrap_or_default()
                .trim()
                .into(),
            symptoms: root
                .optional("symptoms", |list| list.each(Node::text))?
                .unwrap_or_default(),
            seed: root.optional("seed", Node::number)?,
            rules: read_rules(&nodes, mode)?,
        })
    }

    /// The whole profile, in a form that reads back the same.
    pub fn to_value(&self) -> Value {
        present([
            (
                "description",
                (!self.description.is_empty()).then(|| json!(self.description)),
            ),
            ("seed", self.seed.map(Value::from)),
            (
                "rules",
                Some(self.rules.iter().map(Rule::to_value).collect()),
            ),
        ])
    }

    pub fn set_probability(&mut self, probability: f64) {
        self.rules
            .iter_mut()
            .for_each(|rule| rule.schedule.probability = probability);
    }

    pub fn rule(&self, name: &str) -> Option<&Rule> {
        self.rules.iter().find(|rule| rule.name == name)
    }
}

impl Recipe {
    pub fn compose(&self, mode: Mode) -> Result<Profile, Error> {
        let mut whole = Profile {
            seed: self.seed,
            ..Profile::default()
        };
        for source in &self.profiles {
            let part = Profile::load(source, Some(mode))?;
            match (self.seed, whole.seed, part.seed) {
                (None, Some(a), Some(b)) if a != b => return Err(Error::SeedsDiffer(a, b)),
                _ => whole.seed = whole.seed.or(part.seed),
            }
            whole.description = format!("{} {}", whole.description, part.description)
                .trim()
                .into();
            whole.rules.extend(part.rules);
        }
        for text in &self.rules {
            let document = Document::parse("--rule", text.as_bytes(), Dialect::Strict)?;
            whole
                .rules
                .extend(document.read(|root| read_rules(&root.items(), Some(mode)))?);
        }
        if whole.rules.len() > MAX_RULES {
            return Err(Error::TooManyRules);
        }
        for (index, rule) in whole.rules.iter().enumerate() {
            if whole.rules[..index]
                .iter()
                .any(|earlier| earlier.name == rule.name)
            {
                return Err(Error::SameName(rule.name.clone()));
            }
        }
        if let Some(probability) = self.probability {
            whole.set_probability(probability);
        }
        Ok(whole)
    }

    /// The profiles that are files.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.profiles
            .iter()
            .filter(|source| builtin::find(source).is_err())
            .map(Path::new)
    }

    /// A short name for logs.
    pub fn label(&self) -> String {
        let inline = (!self.rules.is_empty()).then(|| text::count(self.rules.len(), "inline rule"));
        let parts: Vec<_> = self.profiles.iter().cloned().chain(inline).collect();
        if parts.is_empty() {
            "none".into()
        } else {
            parts.join(" + ")
        }
    }
}

fn read_rules(nodes: &[Node], mode: Option<Mode>) -> Result<Vec<Rule>, Invalid> {
    let mut rules: Vec<Rule> = Vec::new();
    for node in nodes {
        let rule = Rule::read(node, mode)?;
        if rules.iter().any(|earlier| earlier.name == rule.name) {
            return Err(node.invalid(Error::SameName(rule.name).to_string()));
        }
        rules.push(rule);
    }
    rules.retain(|rule| mode.is_none() || rule.mode.is_none() || rule.mode == mode);
    Ok(rules)
}

/// A map of the fields that have a value.
fn present<const N: usize>(fields: [(&str, Option<Value>); N]) -> Value {
    Value::Object(
        fields
            .into_iter()
            .filter_map(|(key, value)| Some((key.into(), value?)))
            .collect(),
    )
}

/// A list, or its only item.
fn one_or_list(items: impl IntoIterator<Item = Value>) -> Value {
    match <[Value; 1]>::try_from(Vec::from_iter(items)) {
        Ok([only]) => only,
        Err(items) => items.into(),
    }
}

/// The name under which `options` lists `value`.
fn name_in<T: PartialEq>(options: &[(&'static str, T)], value: &T) -> Option<&'static str> {
    options
        .iter()
        .find(|option| option.1 == *value)
        .map(|option| option.0)
}
