//! The Status object, and the one that the apiserver sends for each code.

use serde_json::{Map, Value, json};

use super::protobuf::{self, Message};
use super::request::Request;

#[derive(Default)]
pub struct Status {
    pub code: u16,
    pub reason: String,
    pub message: String,
    /// The name, group and plural resource concerned.
    pub details: Option<[String; 3]>,
    pub retry_after: Option<u64>,
    /// Sent as text, the way the filters in front of the API handlers answer.
    pub plain: bool,
}

impl Status {
    /// What an apiserver most often says with `code` to `request` from `user`.
    pub fn usual(code: u16, request: &Request, user: &str) -> Self {
        let (resource, name) = (request.qualified_resource(), request.name());
        let about_object = matches!(code, 403 | 404 | 409 | 422) && request.is_resource();
        let (reason, message) = match code {
            400 => (
                "BadRequest",
                "the server rejected our request for an unknown reason".into(),
            ),
            401 => ("Unauthorized", "Unauthorized".into()),
            403 => ("Forbidden", forbidden(request, user)),
            404 if !name.is_empty() => ("NotFound", format!("{resource} {name:?} not found")),
            404 => (
                "NotFound",
                "the server could not find the requested resource".into(),
            ),
            405 => (
                "MethodNotAllowed",
                "the server does not allow this method on the requested resource".into(),
            ),
            409 if request.verb() == "create" => (
                "AlreadyExists",
                format!("{resource} {name:?} already exists"),
            ),
            409 => (
                "Conflict",
                format!("Operation cannot be fulfilled on {resource} {name:?}: {MODIFIED}"),
            ),
            410 => return Self::expired(request),
            413 => (
                "RequestEntityTooLarge",
                "Request entity too large: limit is 3145728".into(),
            ),
            422 => (
                "Invalid",
                "the server rejected our request due to an error in our request".into(),
            ),
            429 => (
                "TooManyRequests",
                "Too many requests, please try again later.".into(),
            ),
            500 => ("", "etcdserver: request timed out".into()),
            503 => ("ServiceUnavailable", "apiserver is shutting down".into()),
            504 => (
                "Timeout",
                "Timeout: request did not complete within the allotted timeout".into(),
            ),
            // No apiserver sends the rest; a balancer in front of one does, as text.
            _ => return Self::from_balancer(code),
        };
        Self {
            code,
            reason: reason.into(),
            message,
            details: about_object
                .then(|| [name, request.group(), request.resource()].map(Into::into)),
            retry_after: matches!(code, 429 | 503).then_some(1),
            plain: code == 429,
        }
    }

    pub fn from_balancer(code: u16) -> Self {
        let phrase = hyper::StatusCode::from_u16(code)
            .ok()
            .and_then(|code| code.canonical_reason());
        Self {
            code,
            message: phrase.unwrap_or("Error").into(),
            plain: true,
            ..Self::default()
        }
    }

    pub fn expired(request: &Request) -> Self {
        let message = if request.is_later_page() {
            "The provided continue parameter is too old to display a consistent list result. \
             You can start a new list without the continue parameter."
                .into()
        } else if request.is_watch() {
            let asked: u64 = request
                .query("resourceVersion")
                .find_map(|text| text.parse().ok())
                .unwrap_or(1);
            format!(
                "too old resource version: {asked} ({})",
                asked.saturating_add(1)
            )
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
        for (key, value) in ["name", "group", "kind"]
            .into_iter()
            .zip(self.details.iter().flatten())
        {
            details.extend((!value.is_empty()).then(|| (key.into(), json!(value))));
        }
        details.extend(
            self.retry_after
                .map(|seconds| ("retryAfterSeconds".into(), json!(seconds))),
        );
        // The timeout filter marshals a bare struct: no type, and empty details.
        let timeout = self.code == 504;
        let fields = [
            ("kind", json!("Status"), !timeout),
            ("apiVersion", json!("v1"), !timeout),
            ("metadata", json!({}), true),
            ("status", json!("Failure"), true),
            ("message", json!(self.message), !self.message.is_empty()),
            ("reason", json!(self.reason), !self.reason.is_empty()),
            ("details", json!(details), timeout || !details.is_empty()),
            ("code", json!(self.code), true),
        ];
        fields
            .into_iter()
            .filter(|field| field.2)
            .map(|(key, value, _)| (key, value))
            .collect()
    }

    pub fn to_protobuf(&self) -> Vec<u8> {
        let new = Message::default;
        // Go writes empty strings too.
        let metadata = new().bytes(1, "").bytes(2, "").bytes(3, "");
        let mut status = new()
            .bytes(1, metadata.0)
            .bytes(2, "Failure")
            .bytes(3, &self.message)
            .bytes(4, &self.reason);
        if self.details.is_some() || self.retry_after.is_some() {
            let [name, group, kind] = self.details.clone().unwrap_or_default();
            let details = new().bytes(1, name).bytes(2, group).bytes(3, kind);
            status = status.bytes(
                5,
                details
                    .number(5, self.retry_after.unwrap_or(0))
                    .bytes(6, "")
                    .0,
            );
        }
        let type_meta = new().bytes(1, "v1").bytes(2, "Status");
        let status = status.number(6, self.code.into());
        Message(protobuf::MAGIC.into())
            .bytes(1, type_meta.0)
            .bytes(2, status.0)
            .bytes(3, "")
            .bytes(4, "")
            .0
    }
}

const MODIFIED: &str =
    "the object has been modified; please apply your changes to the latest version and try again";

fn forbidden(request: &Request, user: &str) -> String {
    let verb = request.verb();
    if !request.is_resource() {
        return format!(
            "forbidden: User {user:?} cannot {verb} path {:?}",
            request.path()
        );
    }
    let name = if request.name().is_empty() {
        String::new()
    } else {
        format!(" {:?}", request.name())
    };
    let resource = match request.subresource() {
        "" => request.resource().into(),
        subresource => format!("{}/{subresource}", request.resource()),
    };
    let scope = match request.namespace() {
        "" => "at the cluster scope".into(),
        namespace => format!("in the namespace {namespace:?}"),
    };
    format!(
        "{}{name} is forbidden: User {user:?} cannot {verb} resource {resource:?} in API group {:?} {scope}",
        request.qualified_resource(),
        request.group()
    )
}
