//! What the apiserver says with each code. Clients match on these words, so they are its own.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::{Map, Value, json};

use super::{Status, StatusCause, StatusDetails, StatusForm};
use crate::k8s::request::{Request, Verb};

const MODIFIED: &str =
    "the object has been modified; please apply your changes to the latest version and try again";
const OLD_CONTINUE_TOKEN: &str = "The provided continue parameter is too old to display a consistent list result. \
     You can start a new list without the continue parameter";
const NEW_CONTINUE_TOKEN: &str = "or use the continue token in this response to retrieve the remainder of the results. \
     Continuing with the provided token results in an inconsistent list - objects that were created, \
     modified, or deleted between the time the first chunk was returned and now may show up in the list";
const ETCD_TIMEOUT: &str = "etcdserver: request timed out";
const INTERNAL_ERROR: &str = "Internal error occurred: the request could not be served";
/// A 500 says one of these, unless its rule gives another message.
pub const USUAL_500_MESSAGES: [&str; 2] = [ETCD_TIMEOUT, INTERNAL_ERROR];
const TOO_LARGE_VERSION: &str = "Too large resource version";
/// It stands for the five random characters that the apiserver adds to a `generateName`.
const GENERATED_SUFFIX: &str = "xxxxx";

impl Status {
    /// What an apiserver most often says with `code` to `request` from `user`.
    pub fn usual(code: u16, request: &Request, user: &str) -> Self {
        let resource = request.qualified_resource();
        let name = request.name();
        let with = |reason: &str, message: &str| Self::new(code, reason, message);
        match code {
            400 => with(
                "BadRequest",
                "the server rejected our request for an unknown reason",
            ),
            401 => with("Unauthorized", "Unauthorized"),
            403 => with("Forbidden", &forbidden(request, user)).about(request, name),
            404 if name.is_empty() => with(
                "NotFound",
                "the server could not find the requested resource",
            )
            .about(request, name),
            404 => with("NotFound", &format!("{resource} {name:?} not found")).about(request, name),
            405 => Self {
                details: Some(StatusDetails::default()),
                ..with(
                    "MethodNotAllowed",
                    "the server does not allow this method on the requested resource",
                )
            },
            409 if request.is(Verb::Create) => Self::already_exists(request),
            409 => with(
                "Conflict",
                &format!("Operation cannot be fulfilled on {resource} {name:?}: {MODIFIED}"),
            )
            .about(request, name),
            410 => Self::expired(request),
            413 => with(
                "RequestEntityTooLarge",
                "Request entity too large: limit is 3145728",
            ),
            422 => with(
                "Invalid",
                "the server rejected our request due to an error in our request",
            )
            .about(request, &stored_name(request)),
            429 => Self {
                retry_after: Some(1),
                form: StatusForm::PlainText,
                ..with(
                    "TooManyRequests",
                    "Too many requests, please try again later.",
                )
            },
            // The version, discovery, OpenAPI and reviews are answered without etcd.
            500 if !request.is_resource() || request.stores_nothing() => with("", INTERNAL_ERROR),
            500 => with("", ETCD_TIMEOUT),
            503 => Self {
                retry_after: Some(1),
                form: StatusForm::ShutdownFilter,
                ..with("ServiceUnavailable", "apiserver is shutting down")
            },
            504 => Self {
                details: Some(StatusDetails::default()),
                form: StatusForm::TimeoutFilter,
                ..with(
                    "Timeout",
                    "Timeout: request did not complete within the allotted timeout",
                )
            },
            // No apiserver sends the rest. A balancer in front of one does.
            _ => Self::from_balancer(code),
        }
    }

    /// Whether the usual Status for `code` names the object of a create, which is in its body.
    pub fn names_created_object(code: u16) -> bool {
        matches!(code, 409 | 422)
    }

    /// The code's name as plain text.
    pub fn from_balancer(code: u16) -> Self {
        let phrase = match hyper::StatusCode::from_u16(code) {
            Ok(code) => code.canonical_reason(),
            Err(_) => None,
        };
        Self {
            form: StatusForm::Balancer,
            ..Self::new(code, "", phrase.unwrap_or("Error"))
        }
    }

    /// The 410 for a version that the apiserver no longer has.
    pub fn expired(request: &Request) -> Self {
        let with = |message: &str| Self::new(410, "Expired", message);
        if request.resumes() {
            let asked = asked_version(request);
            let oldest = asked.saturating_add(1);
            return with(&format!("too old resource version: {asked} ({oldest})"));
        }
        if request.is_watch() {
            // The cache refuses only a version that was asked for. Any other watch can expire only
            // where etcd serves it, and is compacted under it.
            return with("The resourceVersion for the provided watch is too old.");
        }
        if !request.is_later_page() {
            return with("The resourceVersion for the provided list is too old.");
        }
        match token_for_latest_version(request) {
            Some(continue_token) => Self {
                continue_token,
                ..with(&format!("{OLD_CONTINUE_TOKEN}, {NEW_CONTINUE_TOKEN}."))
            },
            None => with(&format!("{OLD_CONTINUE_TOKEN}.")),
        }
    }

    /// The 504 for a version that the apiserver's cache has not reached.
    pub fn too_large_version(request: &Request) -> Self {
        let asked = asked_version(request);
        let current = asked.saturating_sub(1);
        let cause = StatusCause {
            reason: "ResourceVersionTooLarge".into(),
            message: TOO_LARGE_VERSION.into(),
            field: String::new(),
        };
        let message = format!("Timeout: {TOO_LARGE_VERSION}: {asked}, current: {current}");
        Self {
            details: Some(StatusDetails {
                causes: vec![cause],
                ..StatusDetails::default()
            }),
            retry_after: Some(1),
            ..Self::new(504, "Timeout", &message)
        }
    }

    fn new(code: u16, reason: &str, message: &str) -> Self {
        Self {
            code,
            reason: reason.into(),
            message: message.into(),
            ..Self::default()
        }
    }

    fn already_exists(request: &Request) -> Self {
        let name = stored_name(request);
        let message = format!("{} {name:?} already exists", request.qualified_resource());
        let mut status = Self::new(409, "AlreadyExists", &message).about(request, &name);
        if name != request.object() {
            status.message += ", the server was not able to generate a unique name for the object";
            status.retry_after = Some(1);
        }
        status
    }

    /// Adds the details that name an object of the request's resource, if it has one.
    fn about(mut self, request: &Request, name: &str) -> Self {
        if request.is_resource() {
            self.details = Some(StatusDetails {
                name: name.into(),
                group: request.group().into(),
                kind: request.resource().into(),
                ..StatusDetails::default()
            });
        }
        self
    }
}

/// The name that the request's object has, or would have been given.
fn stored_name(request: &Request) -> String {
    match request.object().strip_suffix('*') {
        Some(prefix) if request.name().is_empty() => format!("{prefix}{GENERATED_SUFFIX}"),
        _ => request.object().into(),
    }
}

fn asked_version(request: &Request) -> u64 {
    let mut versions = request.query("resourceVersion");
    versions.find_map(|text| text.parse().ok()).unwrap_or(1)
}

/// The request's continue token with -1 for its version, which the apiserver takes for the latest.
/// It is `None` for a token of another form, as an aggregated server may use.
fn token_for_latest_version(request: &Request) -> Option<String> {
    let given = request.query("continue").next()?;
    let decoded = BASE64_URL_SAFE_NO_PAD.decode(&*given).ok()?;
    let mut token: Map<String, Value> = serde_json::from_slice(&decoded).ok()?;
    *token.get_mut("rv")? = json!(-1);
    Some(BASE64_URL_SAFE_NO_PAD.encode(Value::from(token).to_string()))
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

#[cfg(test)]
mod tests {
    use super::*;

    fn message(code: u16, line: &str) -> String {
        Status::usual(code, &Request::from_line(line), "").message
    }

    #[test]
    fn a_500_blames_etcd_only_for_what_reaches_it() {
        for line in [
            "GET /version",
            "GET /apis",
            "GET /apis/apps/v1",
            "GET /openapi/v3/api/v1",
            "POST /apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
        ] {
            assert_eq!(message(500, line), INTERNAL_ERROR, "{line}");
        }
        assert_eq!(message(500, "GET /api/v1/pods"), ETCD_TIMEOUT);
    }

    #[test]
    fn only_a_watch_that_resumes_is_told_that_the_version_it_asked_for_is_too_old() {
        let watch = |query| format!("GET /api/v1/pods?watch=1&{query}");
        for query in [
            "",
            "resourceVersion=",
            "resourceVersion=0",
            "resourceVersion=00",
            "resourceVersion=7&sendInitialEvents=true",
        ] {
            assert!(!Request::from_line(&watch(query)).resumes(), "{query}");
            assert_eq!(
                message(410, &watch(query)),
                "The resourceVersion for the provided watch is too old."
            );
        }
        for query in [
            "resourceVersion=70",
            "resourceVersion=70&sendInitialEvents=false",
        ] {
            assert!(Request::from_line(&watch(query)).resumes(), "{query}");
            assert_eq!(
                message(410, &watch(query)),
                "too old resource version: 70 (71)"
            );
        }
    }
}
