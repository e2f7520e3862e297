//! A finding's identity: its symptom, and what the fault was aimed at.

use sha2::{Digest, Sha256};

use super::symptom::Symptom;
use crate::course::Course;
use crate::oracle::name_family;
use crate::profile::{Rule, Stage};

/// Two of a thousand findings share 32 bits about once in ten thousand searches.
const ID_BYTES: usize = 4;

/// What a fault was aimed at, without its kind, its step, its count or any name that varies.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Aim {
    /// Such as `create core/secrets db-*`, or a path.
    Request(String),
    /// The client's view of one resource, whether its watch is late, cut or refused.
    Watch(String),
    Connection,
    /// The field that an edit changes, the pods, or a way to delete.
    Course(String),
    /// A seed chooses where.
    Anywhere,
}

/// Eight hex digits, which are the same wherever and whenever the same bug is found.
pub fn finding_id(aim: &Aim, symptom: &Symptom) -> String {
    let place = match aim {
        Aim::Watch(resource) => format!("watch {resource}"),
        _ if symptom.follows_any_interruption() => "interrupted".into(),
        Aim::Request(request) => format!("request {request}"),
        Aim::Connection => "connection".into(),
        Aim::Course(subject) => format!("course {subject}"),
        Aim::Anywhere => "anywhere".into(),
    };
    let digest = Sha256::digest(format!("{place}\n{}", symptom.identity()));
    hex::encode(&digest[..ID_BYTES])
}

impl Aim {
    /// The aim of a trial that has no faults.
    pub fn of_course(course: &Course) -> Self {
        let subject = match course {
            Course::Edit(edit) | Course::Rollback(edit) | Course::EditAndUndo(edit) => {
                format!("{} {}", edit.kind, edit.field)
            }
            Course::Cascade(cascade) => cascade.step().into(),
            Course::Pods | Course::Survey(_) => "pods".into(),
        };
        Self::Course(subject)
    }

    /// The aim of a rule that a plan holds.
    pub fn of(rule: &Rule) -> Self {
        if matches!(
            rule.at,
            Stage::Listen | Stage::Tunnel | Stage::Handshake | Stage::Connection
        ) {
            return Self::Connection;
        }
        let fields = rule.matcher.to_value();
        let field = |name: &str| {
            let value = fields.get(name).and_then(|value| value.as_str());
            value.unwrap_or_default()
        };
        if !field("path").is_empty() {
            return Self::Request(field("path").into());
        }
        let mut resource = format!("{}/{}", field("group"), field("resource"));
        if rule.at == Stage::Event || field("verb") == "watch" {
            return Self::Watch(resource);
        }
        if !field("subresource").is_empty() {
            resource += &format!("/{}", field("subresource"));
        }
        let objects = name_family(field("object"));
        Self::Request(format!("{} {resource} {objects}", field("verb")))
    }
}
