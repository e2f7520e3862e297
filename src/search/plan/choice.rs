//! What the user has chosen to try. A plan keeps it, for the trials that are planned as a search goes.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;

use super::kind::TrialKind;
use super::target::Recorded;
use super::trial::parse_match;
use crate::journal::Journal;
use crate::profile::Match;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Choice {
    /// Empty for the default kinds.
    #[serde(serialize_with = "write_kinds", deserialize_with = "read_kinds")]
    pub kinds: Vec<TrialKind>,
    #[serde(serialize_with = "write_matches", deserialize_with = "read_matches")]
    pub only: Vec<Match>,
    #[serde(serialize_with = "write_matches", deserialize_with = "read_matches")]
    pub skip: Vec<Match>,
}

impl Choice {
    /// Whether `--only` and `--skip` let a request be a target.
    pub fn has(&self, request: &Recorded, journal: &Journal) -> bool {
        let holds = |matcher: &Match| journal.matches(matcher, request) == Some(true);
        (self.only.is_empty() || self.only.iter().any(holds)) && !self.skip.iter().any(holds)
    }

    /// Edits, pods and cascades are aimed at no request, so `--only` rules them out unless they are named.
    pub fn has_courses(&self) -> bool {
        if self.kinds.is_empty() {
            return self.only.is_empty();
        }
        let kinds = [TrialKind::Edit, TrialKind::Pod, TrialKind::Cascade];
        kinds.iter().any(|kind| self.kinds.contains(kind))
    }
}

fn write_kinds<S: Serializer>(kinds: &[TrialKind], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(kinds.iter().map(|kind| kind.name()))
}

fn read_kinds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<TrialKind>, D::Error> {
    let unknown = |name: &str| de::Error::custom(format!("`{name}` is no kind of trial"));
    let names = Vec::<String>::deserialize(deserializer)?;
    let kinds = names
        .iter()
        .map(|it| TrialKind::named(it).ok_or_else(|| unknown(it)));
    kinds.collect()
}

fn write_matches<S: Serializer>(matches: &[Match], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(matches.iter().map(Match::to_value))
}

fn read_matches<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Match>, D::Error> {
    let unreadable = |fields: &Value| de::Error::custom(format!("{fields} is no match"));
    let values = Vec::<Value>::deserialize(deserializer)?;
    let matches = values
        .iter()
        .map(|it| parse_match(it).ok_or_else(|| unreadable(it)));
    matches.collect()
}
