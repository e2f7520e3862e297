//! One trial of a plan.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::{Value, json};
use siphasher::sip::SipHasher24;

use crate::course::{CREATE_EDITED, Course};
use crate::journal::Journal;
use crate::profile::{self, Match, Profile, Rule};
use crate::results::TrialTitle;
use crate::search::judge::Aim;

/// The fields of a `match` that say what a request is, whenever and however it is made.
const LASTING_FIELDS: [&str; 6] = ["path", "verb", "group", "resource", "subresource", "object"];

#[derive(Clone, Serialize, Deserialize)]
pub struct PlannedTrial {
    /// Unique in its plan, and fit for a file name.
    pub name: String,
    /// The kind of trial, or the profile that a seed is tried with.
    pub fault: String,
    pub target: String,
    /// What happens, to follow "after": `a crash that follows "create secrets db-*"`.
    pub cause: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seed: Option<u64>,
    /// The course that the scenario takes, if not the usual one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub steps: Option<Course>,
    #[serde(serialize_with = "write_rules", deserialize_with = "read_rules")]
    pub rules: Vec<Rule>,
}

impl PlannedTrial {
    /// Equal for trials that do the same, whatever their plans call them.
    pub fn key(&self) -> String {
        let mut rules = Vec::new();
        for rule in &self.rules {
            let name = String::new();
            rules.push(
                Rule {
                    name,
                    ..rule.clone()
                }
                .to_value(),
            );
        }
        let mut content = json!([rules, self.seed]).to_string();
        if let Some(course) = &self.steps {
            content += &course.key();
        }
        format!("{:016x}", SipHasher24::new().hash(content.as_bytes()))
    }

    pub fn aim(&self) -> Aim {
        match (self.rules.first(), &self.steps) {
            (Some(rule), _) if self.seed.is_none() => Aim::of(rule),
            (None, Some(course)) => Aim::of_course(course),
            _ => Aim::Anywhere,
        }
    }

    /// The course of the reference runs that it is held to, if they are not the usual ones.
    pub fn reference_course(&self) -> Option<&Course> {
        let has_faults = !self.rules.is_empty();
        self.steps
            .as_ref()
            .filter(|it| it.has_own_references(has_faults))
    }

    /// Whether a run met this trial's own faults: any of a seed's, and otherwise every one.
    pub fn fired_in(&self, journal: &Journal) -> bool {
        if self.seed.is_some() {
            return !journal.firings.is_empty();
        }
        if let Some(course) = &self.steps
            && self.rules.is_empty()
        {
            return is_under_way(course, journal);
        }
        let has_fired = |rule: &Rule| {
            let mut firings = journal.firings.iter();
            firings.any(|firing| rule.name == *firing.record.rule)
        };
        self.rules.iter().all(has_fired)
    }

    pub fn title(&self) -> TrialTitle {
        TrialTitle {
            name: self.name.clone(),
            fault: self.fault.clone(),
            target: self.target.clone(),
            step: self.step.clone(),
        }
    }
}

/// Whether a run came to what its course is there to test. An edit that is refused does not.
pub fn is_under_way(course: &Course, journal: &Journal) -> bool {
    let has_taken = |name: &str| journal.steps.iter().any(|step| step.name == name);
    let last_end = journal.steps.last().and_then(|step| step.end.as_deref());
    let has_ended_badly = !matches!(last_end, Some("quiet" | "matched"));
    has_taken(course.first_own_step()) || has_taken(CREATE_EDITED) && has_ended_badly
}

/// Matches the requests that `rule` aims at, in any step and whatever they change.
pub fn loose_match(rule: &Rule) -> Option<Match> {
    let mut fields = rule.matcher.to_value();
    fields.retain(|field, _| LASTING_FIELDS.contains(&field.as_str()));
    parse_match(&fields.into())
}

pub fn parse_match(fields: &Value) -> Option<Match> {
    let (matcher, _doubts) = Match::parse("a trial", &fields.to_string()).ok()?;
    Some(matcher)
}

pub fn parse_rules(rules: &[Value]) -> Result<Vec<Rule>, profile::Error> {
    let profile = json!({"rules": rules}).to_string();
    Ok(Profile::parse("a trial", profile.as_bytes(), None)?.rules)
}

fn write_rules<S: Serializer>(rules: &[Rule], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(rules.iter().map(Rule::to_value))
}

fn read_rules<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Rule>, D::Error> {
    parse_rules(&Vec::deserialize(deserializer)?).map_err(de::Error::custom)
}
