//! Random names: those that the apiserver generates, and those that a program chooses.
//!
//! The unit is the token, a run of letters and digits. Once a token is known to be the random part
//! of a name, it is masked wherever it occurs, which takes care of every reference to that name.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex_lite::Regex;
use serde::{Deserialize, Serialize};

use super::ledger::RANDOM_SUFFIX;
use super::observation::{Object, ObjectId, Observation, Snapshot};
use super::scope;
use super::text::{UUID, has_digit, is_number, tokens};

/// A shorter token would be masked in other text by chance.
const SHORTEST_RANDOM: usize = 3;

/// A number of this many digits in a name is a time, which two runs can share.
const SHORTEST_TIME: usize = 8;

/// The label of a Pod whose ReplicaSet belongs to a Deployment.
const TEMPLATE_HASH: &str = "metadata.labels.pod-template-hash";

static UID: LazyLock<Regex> = LazyLock::new(|| Regex::new(UUID).expect("the pattern is valid"));

/// A text that may have a random part, with what it names: a kind, a kind's fields, or a line of
/// `--observe`.
type ScopedName = (String, String);

/// A name cut into tokens, with `None` where they are random.
type NamePattern = (String, Vec<Option<String>>);

/// How the program under test names things, as the reference runs show.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Naming {
    patterns: BTreeSet<NamePattern>,
    /// The tokens that are not random.
    vocabulary: BTreeSet<String>,
}

/// The random tokens of one snapshot, with what stands for each.
#[derive(Default)]
pub struct Masks {
    masks: BTreeMap<String, String>,
    /// The tokens that name something that exists.
    present: BTreeSet<String>,
}

impl Naming {
    pub fn learn(observations: &[Observation]) -> Self {
        let runs: Vec<BTreeSet<ScopedName>> = observations.iter().map(all_names).collect();
        let mut runs_with: BTreeMap<&str, usize> = BTreeMap::new();
        for names in &runs {
            let own: BTreeSet<&str> = names.iter().flat_map(|(_, name)| tokens(name)).collect();
            for token in own {
                *runs_with.entry(token).or_default() += 1;
            }
        }
        let is_random = |token: &str| {
            let is_time = is_number(token) && token.len() >= SHORTEST_TIME;
            let is_rare = runs_with[token] == 1 || is_time;
            is_rare && runs_with[token] < runs.len() && could_be_random(token)
        };

        let mut evidence: BTreeMap<NamePattern, PatternEvidence> = BTreeMap::new();
        for (run, names) in runs.iter().enumerate() {
            for (category, name) in names {
                let random: Vec<&str> = tokens(name).filter(|token| is_random(token)).collect();
                if random.is_empty() {
                    continue;
                }
                let mut parts = Vec::new();
                for token in tokens(name) {
                    parts.push((!is_random(token)).then(|| token.to_owned()));
                }
                let found = evidence.entry((category.clone(), parts)).or_default();
                found.runs.insert(run);
                found.examples.push(random.concat());
            }
        }

        let mut naming = Self::default();
        for (pattern, found) in evidence {
            if found.is_convincing() {
                naming.patterns.insert(pattern);
            }
        }
        for token in runs_with.keys() {
            if !is_random(token) {
                naming.vocabulary.insert((*token).to_owned());
            }
        }
        naming
    }

    /// Finds the random tokens of a snapshot.
    pub fn masks(&self, snapshot: &Snapshot) -> Masks {
        let mut masks = Masks::of_generated(snapshot);
        if self.patterns.is_empty() {
            return masks;
        }
        for (category, name) in names(snapshot, &masks) {
            let own: Vec<&str> = tokens(&name).collect();
            for (_, parts) in self.patterns.iter().filter(|(of, _)| *of == category) {
                for token in self.random_tokens(parts, &own) {
                    masks.masks.insert(token.to_owned(), "*".to_owned());
                }
            }
        }
        masks
    }

    /// Masks numbers too, and whatever no reference run has had in a name.
    pub fn generalize(&self, name: &str) -> String {
        let mut general = String::new();
        for token in tokens(name) {
            let is_unknown = could_be_random(token) && !self.vocabulary.contains(token);
            if is_number(token) || is_unknown {
                general.push('*');
            } else {
                general.push_str(token);
            }
        }
        general
    }

    /// The tokens of a name that stand where a pattern is random, if the name follows it.
    fn random_tokens<'a>(&self, parts: &[Option<String>], name: &[&'a str]) -> Vec<&'a str> {
        if parts.len() != name.len() {
            return Vec::new();
        }
        let mut random = Vec::new();
        for (part, token) in parts.iter().zip(name) {
            match part {
                Some(fixed) if fixed == token => {}
                None if could_be_random(token) && !self.vocabulary.contains(*token) => {
                    random.push(*token);
                }
                _ => return Vec::new(),
            }
        }
        random
    }
}

/// The names that follow one pattern.
#[derive(Default)]
struct PatternEvidence {
    runs: BTreeSet<usize>,
    /// The random part of each name.
    examples: Vec<String>,
}

impl PatternEvidence {
    /// `db-primary` in one run and `db-standby-2` in another are a disagreement, not randomness.
    fn is_convincing(&self) -> bool {
        let length = self.examples[0].len();
        let same_length = self.examples.iter().all(|each| each.len() == length);
        let has_digits = self.examples.iter().any(|each| has_digit(each));
        (self.runs.len() >= 2 && has_digits) || (self.runs.len() >= 3 && same_length)
    }
}

impl Masks {
    fn of_generated(snapshot: &Snapshot) -> Self {
        let mut masks = Self::default();
        for object in every_object(snapshot).filter(|object| object.generated) {
            let last = tokens(&object.id.name).last().unwrap_or_default();
            if let Some(kept) = last.len().checked_sub(RANDOM_SUFFIX) {
                masks
                    .masks
                    .insert(last.to_owned(), format!("{}*", &last[..kept]));
            }
        }
        for object in every_object(snapshot) {
            if let Some(hash) = template_hash(object) {
                masks.masks.insert(hash.to_owned(), "*".to_owned());
            }
        }
        for object in &snapshot.objects {
            masks
                .present
                .extend(tokens(&object.id.name).map(String::from));
            for path in object.fields.keys() {
                masks.present.extend(tokens(path).map(String::from));
            }
        }
        for line in &snapshot.outside {
            masks.present.extend(tokens(line).map(String::from));
        }
        masks
    }

    /// What an object is called in every run.
    pub fn id(&self, id: &ObjectId) -> ObjectId {
        let mut masked = id.clone();
        masked.namespace = self.name(&id.namespace);
        masked.name = self.name(&id.name);
        if scope::is_helm_release(id) {
            masked.name = masked.name.trim_end_matches(char::is_numeric).to_owned() + "*";
        }
        masked
    }

    /// Masks a name or a path.
    pub fn name(&self, name: &str) -> String {
        let name = mask_uids(name);
        let mask = |token| self.masks.get(token).map_or(token, String::as_str);
        tokens(&name).map(mask).collect()
    }

    /// Masks a value. A reference to something that is gone stays apart from a good one.
    pub fn value(&self, value: &str) -> String {
        let mut masked = String::new();
        for token in tokens(value) {
            let Some(mask) = self.masks.get(token) else {
                masked.push_str(token);
                continue;
            };
            masked.push_str(mask);
            if !self.present.contains(token) {
                masked.push_str("(deleted)");
            }
        }
        masked
    }
}

/// The hash that a Deployment put in the name of this ReplicaSet or Pod.
///
/// It counts as random, because a Deployment that is made again can meet its old ReplicaSet and then
/// takes another hash. The template itself is compared, so nothing is lost.
fn template_hash(object: &Object) -> Option<&str> {
    let owner = object.owner.as_ref()?;
    let replica_set = match (object.id.kind.as_str(), owner.kind.as_str()) {
        ("ReplicaSet", "Deployment") => &object.id.name,
        ("Pod", "ReplicaSet") if object.fields.contains_key(TEMPLATE_HASH) => &owner.name,
        _ => return None,
    };
    tokens(replica_set).last()
}

fn mask_uids(name: &str) -> String {
    if name.matches('-').count() < 4 {
        return name.to_owned();
    }
    UID.replace_all(name, "*").into_owned()
}

fn could_be_random(token: &str) -> bool {
    token.len() >= SHORTEST_RANDOM && token.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

fn every_object(snapshot: &Snapshot) -> impl Iterator<Item = &Object> {
    let gone = snapshot.deleted.iter().map(|deleted| &deleted.object);
    snapshot.objects.iter().chain(gone)
}

fn all_names(observation: &Observation) -> BTreeSet<ScopedName> {
    let mut all = BTreeSet::new();
    for checkpoint in &observation.checkpoints {
        let snapshot = &checkpoint.snapshot;
        all.extend(names(snapshot, &Masks::of_generated(snapshot)));
    }
    all
}

fn names(snapshot: &Snapshot, generated: &Masks) -> BTreeSet<ScopedName> {
    let mut names = BTreeSet::new();
    for object in every_object(snapshot) {
        let kind = &object.id.kind;
        names.insert((kind.clone(), generated.name(&object.id.name)));
        for path in object.fields.keys() {
            names.insert((format!("{kind} field"), generated.name(path)));
        }
    }
    for line in &snapshot.outside {
        names.insert(("outside".to_owned(), generated.name(line)));
    }
    names
}
