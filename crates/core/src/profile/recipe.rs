//! Puts one profile together from all that a command line gives.

use std::collections::BTreeSet;
use std::path::Path;

use super::builtin;
use super::document::Profile;
use super::error::{Error, MAX_RULES};
use super::stage::Mode;
use crate::base::text;

#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Recipe {
    /// Names of built-ins, or paths.
    pub profiles: Vec<String>,
    /// Rules in YAML.
    pub rules: Vec<String>,
    pub seed: Option<u64>,
    pub probability: Option<f64>,
}

impl Recipe {
    pub fn compose(&self, mode: Mode) -> Result<Profile, Error> {
        let mut whole = Profile::default();
        for source in &self.profiles {
            self.add(&mut whole, Profile::load(source, Some(mode))?)?;
        }
        for text in &self.rules {
            self.add(
                &mut whole,
                Profile::parse_rules("--rule", text, Some(mode))?,
            )?;
        }
        if whole.rules.len() > MAX_RULES {
            return Err(Error::TooManyRules);
        }
        let mut names = BTreeSet::new();
        for rule in &whole.rules {
            if !names.insert(&rule.name) {
                return Err(Error::SameName(rule.name.clone()));
            }
        }
        whole.seed = self.seed.or(whole.seed);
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
        let mut parts = self.profiles.clone();
        if !self.rules.is_empty() {
            parts.push(text::count(self.rules.len(), "inline rule"));
        }
        if parts.is_empty() {
            return "none".into();
        }
        parts.join(" + ")
    }

    fn add(&self, whole: &mut Profile, part: Profile) -> Result<(), Error> {
        if let Some(earlier) = whole.seed
            && let Some(later) = part.seed
            && earlier != later
            && self.seed.is_none()
        {
            return Err(Error::SeedsDiffer(earlier, later));
        }
        if whole.steps.is_some() && part.steps.is_some() && whole.steps != part.steps {
            return Err(Error::StepsDiffer);
        }
        whole.steps = whole.steps.take().or(part.steps);
        whole.seed = whole.seed.or(part.seed);
        let description = format!("{} {}", whole.description, part.description);
        whole.description = description.trim().into();
        whole.rules.extend(part.rules);
        whole.warnings.extend(part.warnings);
        Ok(())
    }
}
