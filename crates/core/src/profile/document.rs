//! A whole profile, as one file or built-in holds it.

use std::path::Path;

use serde_json::{Value, json};

use super::error::{Error, LIMIT_MIB, MAX_BYTES, MAX_RULES};
use super::fault::Fault;
use super::matching::ServedResource;
use super::rule::Rule;
use super::stage::Mode;
use super::{builtin, warnings};
use crate::base::file;
use crate::base::node::{Invalid, Node};
use crate::base::yaml::{Dialect, Document};

pub(super) const KEYS: [&str; 6] = [
    "description",
    "symptoms",
    "seed",
    "steps",
    "rules",
    "$schema",
];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {
    pub description: String,
    /// Errors that clients print under it, with `…` for a part that varies.
    pub symptoms: Vec<String>,
    pub seed: Option<u64>,
    /// Other steps than the usual for a controller's scenario. Whoever plays that reads them.
    pub steps: Option<Value>,
    pub rules: Vec<Rule>,
    /// What loads but probably does not do what its author meant. Each is one printable line that
    /// begins with the file, line and column, and says what to write.
    pub warnings: Vec<String>,
}

impl Profile {
    /// Loads a built-in by name, or else a file.
    pub fn load(source: &str, mode: Option<Mode>) -> Result<Self, Error> {
        let path = Path::new(source);
        match builtin::find(source) {
            Ok(yaml) => Self::parse(source, yaml.as_bytes(), mode),
            Err(Error::NoSuchBuiltIn { name, hint })
                if !source.contains(['/', '.']) && !path.exists() =>
            {
                Err(Error::Unknown { name, hint })
            }
            Err(_) => Self::parse(source, &file::read(path, LIMIT_MIB)?, mode),
        }
    }

    /// Reads a document that came from `origin`. Given a `mode`, it keeps only that mode's rules
    /// and refuses those that cannot work in it.
    pub fn parse(origin: &str, bytes: &[u8], mode: Option<Mode>) -> Result<Self, Error> {
        if bytes.len() > MAX_BYTES {
            return Err(Error::TooLarge);
        }
        let document = Document::parse(origin, bytes, Dialect::Strict)?;
        let mut profile = document.read(|root| Self::read(&root, mode))?;
        profile.warnings = document.describe(warnings::in_profile(&document.root()));
        Ok(profile)
    }

    /// Reads a rule or a list of rules that stands alone, as `--rule` gives it.
    pub fn parse_rules(origin: &str, text: &str, mode: Option<Mode>) -> Result<Self, Error> {
        let document = Document::parse(origin, text.as_bytes(), Dialect::Strict)?;
        Ok(Self {
            rules: document.read(|root| read_rules(&root.items(), mode))?,
            warnings: document.describe(warnings::in_rules(&document.root())),
            ..Self::default()
        })
    }

    pub fn read(root: &Node, mode: Option<Mode>) -> Result<Self, Invalid> {
        if root.value.is_null() {
            return Err(
                root.invalid("the profile is empty; write `rules: []` for one with no faults")
            );
        }
        if root.value.is_array() || root.get("fault").is_some() {
            return Err(root.invalid("a profile lists its rules under the key `rules`"));
        }
        // As in a compose file, keys that begin with `x-` are a place to keep anchors.
        root.only_or(&KEYS, |key| key.starts_with("x-"))?;

        let rules = match root.get("rules") {
            Some(rules) => rules.items(),
            None => Vec::new(),
        };
        if let Some(extra) = rules.get(MAX_RULES) {
            return Err(extra.invalid(format!("this rule is over the limit of {MAX_RULES} rules")));
        }
        let description = root.optional("description", Node::text)?;
        let symptoms = root.optional("symptoms", |list| list.each(Node::text))?;
        Ok(Self {
            description: description.unwrap_or_default().trim().into(),
            symptoms: symptoms.unwrap_or_default(),
            seed: root.optional("seed", Node::number)?,
            steps: root.get("steps").map(|steps| steps.value.clone()),
            rules: read_rules(&rules, mode)?,
            warnings: Vec::new(),
        })
    }

    /// The profile in a form that reads back to the same rules.
    pub fn to_value(&self) -> Value {
        let mut value = json!({});
        if !self.description.is_empty() {
            value["description"] = json!(self.description);
        }
        if let Some(seed) = self.seed {
            value["seed"] = json!(seed);
        }
        if let Some(steps) = &self.steps {
            value["steps"] = steps.clone();
        }
        value["rules"] = self.rules.iter().map(Rule::to_value).collect();
        value
    }

    pub fn rule(&self, name: &str) -> Option<&Rule> {
        self.rules.iter().find(|rule| rule.name == name)
    }

    /// Fails if a rule has a fault that reaches beyond the proxy as only a run can.
    pub fn check_lacks(&self, needs_run: fn(&Fault) -> bool) -> Result<(), Error> {
        for rule in &self.rules {
            if let Some(fault) = rule.faults.iter().find(|fault| needs_run(fault)) {
                return Err(Error::NeedsRun {
                    rule: rule.name.clone(),
                    fault: fault.name(),
                });
            }
        }
        Ok(())
    }

    /// Fails if any of it is for a controller's scenario.
    pub fn check_needs_no_scenario(&self) -> Result<(), Error> {
        if self.steps.is_some() {
            return Err(Error::NeedsScenario("the profile has `steps`".into()));
        }
        for rule in &self.rules {
            if let Some(fault) = rule.faults.iter().find(|fault| fault.needs_scenario()) {
                let fault = Fault::describe(std::slice::from_ref(fault));
                let what = format!("rule `{}` has `{fault}`", rule.name);
                return Err(Error::NeedsScenario(what));
            }
        }
        Ok(())
    }

    pub fn set_probability(&mut self, probability: f64) {
        for rule in &mut self.rules {
            rule.schedule.probability = probability;
        }
    }

    /// Whether a rule names a resource that only the cluster can tell us about.
    pub fn needs_discovery(&self) -> bool {
        self.rules.iter().any(|rule| rule.matcher.needs_discovery())
    }

    /// Rewrites the short names and kinds of custom resources as `resource.group`. The rules keep
    /// their names, so what a seed picks does not depend on the cluster.
    pub fn resolve(&mut self, served: &[ServedResource]) {
        for rule in &mut self.rules {
            rule.matcher.resolve(served);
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
    if let Some(mode) = mode {
        rules.retain(|rule| rule.mode.is_none_or(|own| own == mode));
    }
    Ok(rules)
}
