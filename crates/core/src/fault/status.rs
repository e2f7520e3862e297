//! `status` and `error-event`: an apiserver's error in place of the upstream's answer.

use std::time::SystemTime;

use serde_json::json;

use crate::k8s::request::Request;
use crate::k8s::status::{Status, StatusForm};
use crate::k8s::watch::Framing;
use crate::k8s::{cbor, protobuf};
use crate::profile::StatusSpec;
use crate::wire::head::Head;

const JSON: &str = "application/json";
const PLAIN_TEXT: &str = "text/plain; charset=utf-8";

/// The `usual` answer with the profile's changes.
pub fn amend(mut usual: Status, spec: &StatusSpec) -> Status {
    // The only 409 that asks for a wait is the one about a generated name.
    if usual.code == 409 && (spec.reason.is_some() || spec.message.is_some()) {
        usual.retry_after = None;
    }
    Status {
        form: amended_form(usual.form, spec),
        reason: spec.reason.clone().unwrap_or(usual.reason),
        message: spec.message.clone().unwrap_or(usual.message),
        details: spec.details.clone().or(usual.details),
        retry_after: spec.retry_after.unwrap_or(usual.retry_after),
        ..usual
    }
}

/// The Status of an `error-event`.
pub fn for_event(spec: &StatusSpec, request: &Request, user: &str) -> Status {
    // The timeout filter leaves watches alone. The 504 that a watch does get is its cache's.
    let usual = if spec.code == 504 && spec.message.is_none() {
        Status::too_large_version(request)
    } else {
        Status::usual(spec.code, request, user)
    };
    Status {
        form: StatusForm::Negotiated,
        ..amend(usual, spec)
    }
}

/// A filter sends one fixed answer. One that says something else must come from a handler.
fn amended_form(usual: StatusForm, spec: &StatusSpec) -> StatusForm {
    let needs_object = spec.reason.is_some() || spec.details.is_some() || spec.plain == Some(false);
    let is_reworded = spec.message.is_some();
    let adds_wait = matches!(spec.retry_after, Some(Some(_)));
    match usual {
        StatusForm::Balancer if spec.plain == Some(true) => usual,
        _ if spec.plain == Some(true) => StatusForm::PlainText,
        _ if needs_object => StatusForm::Negotiated,
        StatusForm::TimeoutFilter if is_reworded || adds_wait => StatusForm::Negotiated,
        StatusForm::ShutdownFilter if is_reworded => StatusForm::Negotiated,
        StatusForm::Negotiated
        | StatusForm::PlainText
        | StatusForm::Balancer
        | StatusForm::TimeoutFilter
        | StatusForm::ShutdownFilter => usual,
    }
}

/// The head and body of `status`, with the headers that an apiserver adds. Without a `request`, as
/// for a CONNECT, it comes from a balancer. `id` makes the Audit-Id unique.
pub fn response(status: &Status, request: Option<&Request>, id: u64) -> (Head, Vec<u8>) {
    let (media_type, body) = encode(status, request);
    let mut head = Head::response(status.code);
    if request.is_some() && status.form != StatusForm::Balancer {
        push_apiserver_headers(&mut head, id);
    }
    head.push("Content-Type", media_type);
    if let Some(seconds) = status.retry_after {
        head.push("Retry-After", seconds.to_string());
    }
    let is_from_filter = matches!(
        status.form,
        StatusForm::PlainText | StatusForm::ShutdownFilter
    );
    if is_from_filter || status.code == 403 {
        head.push("X-Content-Type-Options", "nosniff");
    }
    if request.is_some_and(|request| has_met_fairness(status, request)) {
        push_fairness_headers(&mut head);
    }
    head.push("Date", httpdate::fmt_http_date(SystemTime::now()));
    head.push("Content-Length", body.len().to_string());
    (head, body)
}

/// A whole watch whose only event is `status`. It stands in for an answer from the `upstream` that
/// no event can be added to, because it is in CBOR or is not a watch at all.
pub fn failed_watch(
    status: &Status,
    request: &Request,
    upstream: &Head,
    id: u64,
) -> (Head, Vec<u8>) {
    let mut head = Head::response(200);
    push_apiserver_headers(&mut head, id);
    push_fairness_headers(&mut head);
    let body = if upstream
        .text("content-type")
        .starts_with(cbor::WATCH_MEDIA_TYPE)
    {
        head.push("Content-Type", cbor::WATCH_MEDIA_TYPE);
        cbor::encode(&json!({"type": "ERROR", "object": status.to_json()}))
    } else if request.gets_protobuf() {
        head.push(
            "Content-Type",
            format!("{};stream=watch", protobuf::MEDIA_TYPE),
        );
        Framing::Prefixed.write_error(status)
    } else {
        head.push("Content-Type", JSON);
        Framing::Lines.write_error(status)
    };
    head.push("Date", httpdate::fmt_http_date(SystemTime::now()));
    head.push("Content-Length", body.len().to_string());
    (head, body)
}

/// The media type and body, in the encoding that `request` prefers.
fn encode(status: &Status, request: Option<&Request>) -> (&'static str, Vec<u8>) {
    let wants_protobuf = request.is_some_and(Request::prefers_protobuf);
    let (media_type, text) = match status.form {
        StatusForm::Negotiated if wants_protobuf => {
            return (protobuf::MEDIA_TYPE, status.to_protobuf());
        }
        StatusForm::Negotiated => (JSON, format!("{}\n", status.to_json())),
        StatusForm::PlainText | StatusForm::Balancer => {
            (PLAIN_TEXT, format!("{}\n", status.message))
        }
        // This filter sets no media type, so Go guesses one.
        StatusForm::TimeoutFilter => (PLAIN_TEXT, format!("{}\n", status.to_json())),
        // This filter adds a line break to the one that its encoder writes.
        StatusForm::ShutdownFilter => (JSON, format!("{}\n\n", status.to_json())),
    };
    (media_type, text.into_bytes())
}

fn push_apiserver_headers(head: &mut Head, id: u64) {
    head.push("Audit-Id", uid(id));
    head.push("Cache-Control", "no-cache, private");
}

/// Whether priority and fairness has seen a request that is answered so. It comes after
/// authentication, and passes over what goes on to a kubelet or a pod.
fn has_met_fairness(status: &Status, request: &Request) -> bool {
    let is_passed_over = matches!(
        request.subresource(),
        "attach" | "exec" | "log" | "portforward" | "proxy"
    );
    match status.form {
        StatusForm::Negotiated | StatusForm::PlainText => status.code != 401 && !is_passed_over,
        StatusForm::Balancer | StatusForm::TimeoutFilter | StatusForm::ShutdownFilter => false,
    }
}

fn push_fairness_headers(head: &mut Head) {
    head.push("X-Kubernetes-Pf-Flowschema-Uid", uid(1));
    head.push("X-Kubernetes-Pf-Prioritylevel-Uid", uid(2));
}

/// A well-formed UUID that is plainly made up.
fn uid(number: u64) -> String {
    format!("00000000-0000-4000-8000-{number:012x}")
}
