//! Gathers trials as they are thought of, then names them and puts them in order.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use siphasher::sip::SipHasher24;

use super::kind::TrialKind;
use super::omission::{Omission, Omissions};
use super::trial::{PlannedTrial, parse_rules};
use crate::course::Course;

/// Leaves room for an extension within the 255 bytes of a file name.
const MAX_SLUG: usize = 100;

#[derive(Default)]
pub struct Drafts {
    drafts: Vec<(Draft, Option<Course>)>,
    /// What the names end with, to tell them from those of the trials that were planned before.
    suffix: String,
    pub omissions: Omissions,
}

pub struct Draft {
    pub kind: TrialKind,
    pub priority: Priority,
    /// What the trial's name is made from, such as `create configmaps`.
    pub key: String,
    pub step: Option<String>,
    pub target: String,
    pub cause: String,
    /// The rules, without their names.
    pub rules: Vec<Value>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    First,
    /// Much the same was tried at an earlier step.
    Repeat,
    Discovery,
}

impl Drafts {
    /// For trials that are planned during a search. `origin` is unique to what they follow from.
    pub fn following(origin: &str) -> Self {
        let digest = SipHasher24::new().hash(origin.as_bytes()) as u32;
        Self {
            suffix: format!("-{digest:08x}"),
            ..Self::default()
        }
    }

    pub fn add(&mut self, draft: Draft) {
        self.add_on(None, draft);
    }

    pub fn add_on(&mut self, course: Option<Course>, draft: Draft) {
        self.drafts.push((draft, course));
    }

    pub fn into_trials(mut self) -> (Vec<PlannedTrial>, Omissions) {
        let names = self.names();
        let mut named: Vec<_> = self.drafts.into_iter().zip(names).collect();
        named.sort_by_key(|((draft, _), _)| (draft.priority, draft.kind));
        let mut trials = Vec::new();
        for ((draft, course), name) in named {
            match draft.into_trial(name, course) {
                Some(trial) => trials.push(trial),
                None => self.omissions.add(Omission::Unnameable),
            }
        }
        (trials, self.omissions)
    }

    /// Trials that share a stem are numbered in the order of their targets' labels. The order of
    /// their requests would do, but for races: two shards must give one trial the same name.
    fn names(&self) -> Vec<String> {
        let mut by_stem: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        for (index, (draft, _)) in self.drafts.iter().enumerate() {
            by_stem.entry(draft.stem()).or_default().push(index);
        }
        let mut names = vec![String::new(); self.drafts.len()];
        for (stem, mut indices) in by_stem {
            // The sort is stable, so requests that differ only in their count stay in order.
            indices.sort_by_key(|index| self.drafts[*index].0.target.split(" #").next());
            for (place, index) in indices.into_iter().enumerate() {
                names[index] = format!("{stem}-{}{}", place + 1, self.suffix);
            }
        }
        names
    }
}

impl Draft {
    fn stem(&self) -> String {
        let text = match &self.step {
            Some(step) => format!("{} in {step}", self.key),
            None => self.key.clone(),
        };
        let words: Vec<_> = text
            .split(|c: char| !c.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty())
            .collect();
        let mut slug = words.join("-").to_lowercase();
        slug.truncate(MAX_SLUG);
        format!("{}-{slug}", self.kind.name())
    }

    /// `None` if the request is so odd that no rule can name it.
    fn into_trial(self, name: String, steps: Option<Course>) -> Option<PlannedTrial> {
        let mut rules = Vec::new();
        for (index, unnamed) in self.rules.iter().enumerate() {
            let mut rule = match index {
                0 => json!({"name": name}),
                _ => json!({"name": format!("{name}-then-{index}")}),
            };
            json_patch::merge(&mut rule, unnamed);
            rules.push(rule);
        }
        Some(PlannedTrial {
            name,
            fault: self.kind.name().into(),
            target: self.target,
            cause: self.cause,
            step: self.step,
            seed: None,
            steps,
            rules: parse_rules(&rules).ok()?,
        })
    }
}
