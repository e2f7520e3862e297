//! Random names: those that the apiserver generates, and those that a program chooses.
//!
//! The unit is the token, a run of letters and digits. Once a token is known to be the random part
//! of a name, it is masked wherever it occurs, which takes care of every reference to that name.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex_lite::Regex;
use serde::{Deserialize, Serialize};

use crate::family;
use crate::fields::{Field, Fields, without_positions};
use crate::object_id::ObjectId;
use crate::observation::{Object, Observation, Snapshot};
use crate::scope::{self, RANDOM_SUFFIX};
use crate::symptom::ObjectPattern;
use crate::text::{UUID, has_digit, is_number, tokens};

/// A shorter token would be masked in other text by chance.
const SHORTEST_RANDOM: usize = 3;

/// A number of this many digits in a name is a time, which two runs can share.
const SHORTEST_TIME: usize = 8;

/// The label of a Pod whose ReplicaSet belongs to a Deployment.
const TEMPLATE_HASH: &str = "metadata.labels.pod-template-hash";

static UID: LazyLock<Regex> = LazyLock::new(|| Regex::new(UUID).expect("the pattern is valid"));

/// What a name is of.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
enum Category {
    /// An object of this kind.
    Object(String),
    /// A field of an object of this kind.
    Field(String),
    /// A line of `--observe`.
    Line,
}

/// A text that may have a random part.
type ScopedName = (Category, String);

/// A name cut into tokens, with `None` where they are random.
type NamePattern = (Category, Vec<Option<String>>);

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
                let pattern = (category.clone(), parts(name, is_random));
                let found = evidence.entry(pattern).or_default();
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
        let is_random = |token: &str| could_be_random(token) && !self.vocabulary.contains(token);
        for (category, name) in names(snapshot, &masks) {
            if self.patterns.contains(&(category, parts(&name, is_random))) {
                for token in tokens(&name).filter(|token| is_random(token)) {
                    masks.masks.insert(token.to_owned(), "*".to_owned());
                }
            }
        }
        masks
    }

    /// The family of an object whose name is masked.
    pub fn pattern(&self, id: &ObjectId) -> ObjectPattern {
        let is_known = |token: &str| self.vocabulary.contains(token);
        ObjectPattern {
            group: id.group.clone(),
            kind: id.kind.clone(),
            namespace: family::of_name(&id.namespace, is_known),
            name: family::of_name(&id.name, is_known),
        }
    }

    pub fn path_family(&self, path: &str) -> String {
        family::of_path(path, |token| self.vocabulary.contains(token))
    }

    pub fn line_family(&self, line: &str) -> String {
        family::of_line(line, |token| self.vocabulary.contains(token))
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
        for object in snapshot.every_object().filter(|object| object.generated) {
            let last = tokens(&object.id.name).last().unwrap_or_default();
            if let Some(kept) = last.len().checked_sub(RANDOM_SUFFIX) {
                masks
                    .masks
                    .insert(last.to_owned(), format!("{}*", &last[..kept]));
            }
        }
        for object in snapshot.every_object() {
            if let Some(hash) = template_hash(object) {
                masks.masks.insert(hash.to_owned(), "*".to_owned());
            }
        }
        for object in &snapshot.objects {
            masks
                .present
                .extend(tokens(&object.id.name).map(String::from));
            for field in object.fields.keys() {
                masks.present.extend(tokens(&field.path).map(String::from));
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
        if scope::revisions(id).is_some() {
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

    /// Masks the paths and the values.
    pub fn fields(&self, fields: &Fields) -> Fields {
        let mut masked = Fields::default();
        for (field, values) in fields.iter() {
            let field = Field::new(self.name(&field.path), field.aspect);
            let all = masked.entry(field).or_default();
            all.extend(values.iter().map(|value| self.value(value)));
        }
        masked
    }

    /// Masks a value. A reference to something that is gone stays apart from a good one.
    fn value(&self, value: &str) -> String {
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
        ("Pod", "ReplicaSet") if object.fields.contains_key(&Field::value(TEMPLATE_HASH)) => {
            &owner.name
        }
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

fn parts(name: &str, is_random: impl Fn(&str) -> bool) -> Vec<Option<String>> {
    let mut parts = Vec::new();
    for token in tokens(name) {
        parts.push((!is_random(token)).then(|| token.to_owned()));
    }
    parts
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
    for object in snapshot.every_object() {
        let kind = &object.id.kind;
        let category = Category::Object(kind.clone());
        names.insert((category, generated.name(&object.id.name)));
        for field in object.fields.keys() {
            let path = generated.name(&without_positions(&field.path));
            names.insert((Category::Field(kind.clone()), path));
        }
    }
    for line in &snapshot.outside {
        names.insert((Category::Line, generated.name(line)));
    }
    names
}
