//! The Status object, and the one that the apiserver sends for each code.

use serde_json::{Map, Value, json};

use super::protobuf::Message;
use super::request::{Request, Verb};

const MODIFIED: &str =
    "the object has been modified; please apply your changes to the latest version and try again";
const OLD_CONTINUE_TOKEN: &str = "The provided continue parameter is too old to display a consistent list result. \
     You can start a new list without the continue parameter.";

#[derive(Default)]
pub struct Status {
    pub code: u16,
    pub reason: String,
    pub message: String,
    pub details: Option<StatusDetails>,
    pub retry_after: Option<u64>,
    /// Whether it is sent as text, the way that the filters in front of the API handlers answer.
    pub plain: bool,
}

/// The object that a Status is about.
#[derive(Clone, Default)]
pub struct StatusDetails {
    name: String,
    group: String,
    /// The plural resource, which the wire calls `kind`.
    resource: String,
}

impl Status {
    /// What an apiserver most often says with `code` to `request` from `user`.
    pub fn usual(code: u16, request: &Request, user: &str) -> Self {
        let resource = request.qualified_resource();
        let name = request.name();
        let with = |reason: &str, message: &str| Self {
            code,
            reason: reason.into(),
            message: message.into(),
            ..Self::default()
        };
        let mut status = match code {
            400 => with(
                "BadRequest",
                "the server rejected our request for an unknown reason",
            ),
            401 => with("Unauthorized", "Unauthorized"),
            403 => with("Forbidden", &forbidden(request, user)),
            404 if name.is_empty() => with(
                "NotFound",
                "the server could not find the requested resource",
            ),
            404 => with("NotFound", &format!("{resource} {name:?} not found")),
            405 => with(
                "MethodNotAllowed",
                "the server does not allow this method on the requested resource",
            ),
            409 if request.is(Verb::Create) => with(
                "AlreadyExists",
                &format!("{resource} {name:?} already exists"),
            ),
            409 => with(
                "Conflict",
                &format!("Operation cannot be fulfilled on {resource} {name:?}: {MODIFIED}"),
            ),
            410 => Self::expired(request),
            413 => with(
                "RequestEntityTooLarge",
                "Request entity too large: limit is 3145728",
            ),
            422 => with(
                "Invalid",
                "the server rejected our request due to an error in our request",
            ),
            429 => Self {
                retry_after: Some(1),
                plain: true,
                ..with(
                    "TooManyRequests",
                    "Too many requests, please try again later.",
                )
            },
            500 => with("", "etcdserver: request timed out"),
            503 => Self {
                retry_after: Some(1),
                ..with("ServiceUnavailable", "apiserver is shutting down")
            },
            504 => with(
                "Timeout",
                "Timeout: request did not complete within the allotted timeout",
            ),
            // No apiserver sends the rest. A balancer in front of one does.
            _ => Self::from_balancer(code),
        };
        if matches!(code, 403 | 404 | 409 | 422) && request.is_resource() {
            status.details = Some(StatusDetails {
                name: name.into(),
                group: request.group().into(),
                resource: request.resource().into(),
            });
        }
        status
    }

    /// The code's name as plain text.
    pub fn from_balancer(code: u16) -> Self {
        let phrase = match hyper::StatusCode::from_u16(code) {
            Ok(code) => code.canonical_reason(),
            Err(_) => None,
        };
        Self {
            code,
            message: phrase.unwrap_or("Error").into(),
            plain: true,
            ..Self::default()
        }
    }

    /// The 410 for a version that the apiserver no longer has.
    pub fn expired(request: &Request) -> Self {
        let message = if request.is_later_page() {
            OLD_CONTINUE_TOKEN.into()
        } else if request.is_watch() {
            let mut versions = request.query("resourceVersion");
            let asked: u64 = versions.find_map(|text| text.parse().ok()).unwrap_or(1);
            let oldest = asked.saturating_add(1);
            format!("too old resource version: {asked} ({oldest})")
        } else {
            "The resourceVersion for the provided list is too old.".into()
        };
        Self {
            code: 410,
            reason: "Expired".into(),
            message,
            ..Self::default()
        }
    }

    pub fn to_json(&self) -> Value {
        let mut details = Map::new();
        if let Some(about) = &self.details {
            insert_unless_empty(&mut details, "name", &about.name);
            insert_unless_empty(&mut details, "group", &about.group);
            insert_unless_empty(&mut details, "kind", &about.resource);
        }
        if let Some(seconds) = self.retry_after {
            details.insert("retryAfterSeconds".into(), json!(seconds));
        }

        // The timeout filter marshals a bare struct, which has no type and has empty details.
        let from_timeout_filter = self.code == 504;
        let mut status = Map::new();
        if !from_timeout_filter {
            status.insert("kind".into(), json!("Status"));
            status.insert("apiVersion".into(), json!("v1"));
        }
        status.insert("metadata".into(), json!({}));
        status.insert("status".into(), json!("Failure"));
        insert_unless_empty(&mut status, "message", &self.message);
        insert_unless_empty(&mut status, "reason", &self.reason);
        if from_timeout_filter || !details.is_empty() {
            status.insert("details".into(), details.into());
        }
        status.insert("code".into(), json!(self.code));
        status.into()
    }

    /// The numbers are those of `meta.v1.Status`. Go writes empty strings too, and so does this.
    pub fn to_protobuf(&self) -> Vec<u8> {
        let list_meta = Message::default().bytes(1, "").bytes(2, "").bytes(3, "");
        let mut status = Message::default()
            .bytes(1, list_meta)
            .bytes(2, "Failure")
            .bytes(3, &self.message)
            .bytes(4, &self.reason);
        if self.details.is_some() || self.retry_after.is_some() {
            let about = self.details.clone().unwrap_or_default();
            let details = Message::default()
                .bytes(1, about.name)
                .bytes(2, about.group)
                .bytes(3, about.resource)
                .number(5, self.retry_after.unwrap_or(0))
                .bytes(6, "");
            status = status.bytes(5, details);
        }
        status
            .number(6, self.code.into())
            .into_envelope("v1", "Status")
    }
}

fn insert_unless_empty(map: &mut Map<String, Value>, key: &str, text: &str) {
    if !text.is_empty() {
        map.insert(key.into(), json!(text));
    }
}

/// RBAC's sentence.
fn forbidden(request: &Request, user: &str) -> String {
    let verb = request.verb();
    if !request.is_resource() {
        return format!(
            "forbidden: User {user:?} cannot {verb} path {:?}",
            request.path()
        );
    }
    let object = match request.name() {
        "" => request.qualified_resource(),
        name => format!("{} {name:?}", request.qualified_resource()),
    };
    let resource = match request.subresource() {
        "" => request.resource().into(),
        subresource => format!("{}/{subresource}", request.resource()),
    };
    let group = request.group();
    let scope = match request.namespace() {
        "" => "at the cluster scope".into(),
        namespace => format!("in the namespace {namespace:?}"),
    };
    format!(
        "{object} is forbidden: User {user:?} cannot {verb} resource {resource:?} in API group {group:?} {scope}"
    )
}
