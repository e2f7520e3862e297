//! Writes a Status as JSON and as protobuf, field for field as Go does.

use serde_json::{Map, Value, json};

use super::{Status, StatusCause, StatusDetails, StatusForm};
use crate::k8s::protobuf::Message;

impl Status {
    pub fn to_json(&self) -> Value {
        let mut status = Map::new();
        if self.form != StatusForm::TimeoutFilter {
            status.insert("kind".into(), json!("Status"));
            status.insert("apiVersion".into(), json!("v1"));
        }
        let mut metadata = Map::new();
        insert_unless_empty(&mut metadata, "continue", &self.continue_token);
        status.insert("metadata".into(), metadata.into());
        status.insert("status".into(), json!("Failure"));
        insert_unless_empty(&mut status, "message", &self.message);
        insert_unless_empty(&mut status, "reason", &self.reason);
        if let Some(details) = self.details_to_send() {
            let mut details = details.to_json();
            if let Some(seconds) = self.retry_after_in_body() {
                details["retryAfterSeconds"] = json!(seconds);
            }
            status.insert("details".into(), details);
        }
        status.insert("code".into(), json!(self.code));
        status.into()
    }

    /// The numbers are those of `meta.v1.Status`. Go writes empty strings too, and so does this.
    pub fn to_protobuf(&self) -> Vec<u8> {
        let list_meta = Message::default()
            .bytes(1, "")
            .bytes(2, "")
            .bytes(3, &self.continue_token);
        let mut status = Message::default()
            .bytes(1, list_meta)
            .bytes(2, "Failure")
            .bytes(3, &self.message)
            .bytes(4, &self.reason);
        if let Some(details) = self.details_to_send() {
            let retry_after = self.retry_after_in_body().unwrap_or(0);
            status = status.bytes(5, details.to_protobuf(retry_after));
        }
        status
            .number(6, self.code.into())
            .into_envelope("v1", "Status")
    }

    /// The time to wait is one of the details, so it brings them into a Status that has no others.
    fn details_to_send(&self) -> Option<StatusDetails> {
        if self.details.is_none() && self.retry_after_in_body().is_some() {
            return Some(StatusDetails::default());
        }
        self.details.clone()
    }

    fn retry_after_in_body(&self) -> Option<u64> {
        match self.retry_after {
            Some(0) => None,
            Some(_) if self.form == StatusForm::ShutdownFilter => None,
            seconds => seconds,
        }
    }
}

impl StatusDetails {
    pub fn to_json(&self) -> Value {
        let mut details = Map::new();
        insert_unless_empty(&mut details, "name", &self.name);
        insert_unless_empty(&mut details, "group", &self.group);
        insert_unless_empty(&mut details, "kind", &self.kind);
        insert_unless_empty(&mut details, "uid", &self.uid);
        if !self.causes.is_empty() {
            let causes = self.causes.iter().map(StatusCause::to_json).collect();
            details.insert("causes".into(), causes);
        }
        details.into()
    }

    fn to_protobuf(&self, retry_after: u64) -> Message {
        let mut details = Message::default()
            .bytes(1, &self.name)
            .bytes(2, &self.group)
            .bytes(3, &self.kind);
        for cause in &self.causes {
            details = details.bytes(4, cause.to_protobuf());
        }
        details.number(5, retry_after).bytes(6, &self.uid)
    }
}

impl StatusCause {
    fn to_json(&self) -> Value {
        let mut cause = Map::new();
        insert_unless_empty(&mut cause, "reason", &self.reason);
        insert_unless_empty(&mut cause, "message", &self.message);
        insert_unless_empty(&mut cause, "field", &self.field);
        cause.into()
    }

    fn to_protobuf(&self) -> Message {
        Message::default()
            .bytes(1, &self.reason)
            .bytes(2, &self.message)
            .bytes(3, &self.field)
    }
}

fn insert_unless_empty(map: &mut Map<String, Value>, key: &str, text: &str) {
    if !text.is_empty() {
        map.insert(key.into(), json!(text));
    }
}
