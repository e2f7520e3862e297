//! `kubefault.known.yaml`: the findings that a team has accepted, each with the trial that shows it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::{Map, Value, json};

use super::document;
use super::error::Error;
use crate::base::node::{Invalid, Node};
use crate::base::{text, yaml};
use crate::course::Course;
use crate::profile::Rule;
use crate::results::{KnownFinding, KnownStatus};
use crate::search::plan::PlannedTrial;

pub const KNOWN_FILE: &str = "kubefault.known.yaml";
pub const FINDINGS: &str = "findings";
const ID_DIGITS: usize = 8;
const KEYS: [&str; 13] = [
    "id", "status", "reason", "search", "finding", "fault", "target", "step", "cause", "seed",
    "steps", "with", "rules",
];

#[derive(Clone)]
pub struct KnownEntry {
    pub id: String,
    pub status: KnownStatus,
    pub reason: String,
    /// The search of `kubefault.yaml` that found it, if that has a name.
    pub search: Option<String>,
    pub finding: String,
    /// The other differences that came with it: a sentence for each id.
    pub with: BTreeMap<String, String>,
    pub trial: PlannedTrial,
    /// Where it stands in the file, if it was read from one.
    pub line: usize,
}

/// With no file, nothing is known. `searches` has the names that an entry may give.
pub fn read(searches: &[&str]) -> Result<Vec<KnownEntry>, Error> {
    let path = Path::new(KNOWN_FILE);
    if !path.exists() {
        return Ok(Vec::new());
    }
    parse(&document::read(path)?, searches)
}

pub fn parse(bytes: &[u8], searches: &[&str]) -> Result<Vec<KnownEntry>, Error> {
    let document = document::parse(KNOWN_FILE.as_ref(), bytes)?;
    Ok(document.read(|root| {
        if root.value.is_null() {
            return Ok(Vec::new());
        }
        root.only(&[FINDINGS])?;
        let mut entries = Vec::new();
        let mut seen = BTreeSet::new();
        for node in root.get(FINDINGS).map(|it| it.items()).unwrap_or_default() {
            let entry = KnownEntry::read(&node, searches)?;
            if !seen.insert((entry.id.clone(), entry.search.clone())) {
                return Err(node.invalid(format!("{} is listed twice; keep one", entry.id)));
            }
            entries.push(entry);
        }
        Ok(entries)
    })?)
}

impl KnownEntry {
    /// As a search sees it. `can_tell` says whether that makes its runs as the one that found it did.
    pub fn to_finding(&self, can_tell: bool) -> KnownFinding {
        KnownFinding {
            id: self.id.clone(),
            status: self.status,
            reason: self.reason.clone(),
            finding: self.finding.clone(),
            with: self.with.keys().cloned().collect(),
            trial_key: can_tell.then(|| self.trial.key()),
        }
    }

    pub(super) fn to_value(&self) -> Map<String, Value> {
        let with = self
            .with
            .iter()
            .map(|(id, finding)| json!({"id": id, "finding": finding}));
        let values = [
            json!(self.id),
            json!(self.status),
            json!(self.reason),
            json!(self.search),
            json!(self.finding),
            json!(self.trial.fault),
            json!(self.trial.target),
            json!(self.trial.step),
            json!(self.trial.cause),
            json!(self.trial.seed),
            json!(self.trial.steps),
            with.collect(),
            self.trial.rules.iter().map(Rule::to_value).collect(),
        ];
        let mut map: Map<String, Value> = KEYS.map(String::from).into_iter().zip(values).collect();
        map.retain(|_, value| !value.is_null() && *value != json!([]));
        map
    }

    /// An item of a list, with a line to each key so that a review can speak of it.
    pub(super) fn to_yaml(&self) -> String {
        let (lists, scalars): (Map<_, _>, Map<_, _>) = self
            .to_value()
            .into_iter()
            .partition(|(_, it)| it.is_array());
        let mut text = yaml::list_item(&scalars.into());
        for (key, items) in lists {
            text += &format!("  {key}:\n");
            for item in items.as_array().into_iter().flatten() {
                for line in yaml::list_item(item).lines() {
                    text += &format!("    {line}\n");
                }
            }
        }
        text
    }

    fn read(node: &Node, searches: &[&str]) -> Result<Self, Invalid> {
        node.only(&KEYS)?;
        let id = read_id(&required(node, "id")?)?;
        let statuses = KnownStatus::ALL.map(|status| (status.word(), status));
        let mut with = BTreeMap::new();
        for other in node.get("with").map(|it| it.items()).unwrap_or_default() {
            other.only(&["id", "finding"])?;
            let sentence = other.optional("finding", Node::text)?;
            with.insert(
                read_id(&required(&other, "id")?)?,
                sentence.unwrap_or_default(),
            );
        }
        let steps = node.optional("steps", |steps| {
            Course::read(steps.value).map_err(|cause| steps.invalid(cause.to_string()))
        })?;
        // An edit needs no fault.
        let rules = match node.get("rules") {
            None if steps.is_some() => Vec::new(),
            _ => required(node, "rules")?.each(|rule| Rule::read(rule, None))?,
        };
        Ok(Self {
            status: required(node, "status")?.choice("status", &statuses)?,
            reason: required(node, "reason")?.text()?,
            search: node.optional("search", |name| read_search(name, searches))?,
            finding: required(node, "finding")?.text()?,
            with,
            trial: PlannedTrial {
                name: format!("known-{id}"),
                fault: required(node, "fault")?.text()?,
                target: required(node, "target")?.text()?,
                cause: required(node, "cause")?.text()?,
                step: node.optional("step", Node::text)?,
                seed: node.optional("seed", Node::number)?,
                steps,
                rules,
            },
            line: required(node, "id")?.invalid("").position.line,
            id,
        })
    }
}

fn required<'a>(node: &Node<'a>, key: &str) -> Result<Node<'a>, Invalid> {
    let message = || {
        format!("this finding has no `{key}`; add it, or remove the finding and accept it again")
    };
    node.get(key).ok_or_else(|| node.invalid(message()))
}

fn read_id(node: &Node) -> Result<String, Invalid> {
    let id = node.text()?.to_ascii_lowercase();
    if id.len() != ID_DIGITS || !id.chars().all(|c| c.is_ascii_hexdigit()) {
        return Err(node.invalid(format!(
            "`{id}` is not an id; write all {ID_DIGITS} hex digits that the finding shows"
        )));
    }
    Ok(id)
}

fn read_search(node: &Node, searches: &[&str]) -> Result<String, Invalid> {
    let name = node.text()?;
    if !searches.contains(&name.as_str()) {
        let hint = text::suggestion(&name, searches.iter().copied());
        return Err(node.invalid(format!("kubefault.yaml has no search `{name}`; {hint}")));
    }
    Ok(name)
}
