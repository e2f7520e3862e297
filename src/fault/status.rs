//! `status`: an answer in place of the upstream's.

use std::time::SystemTime;

use serde_json::json;

use crate::k8s::request::Request;
use crate::k8s::status::Status;
use crate::k8s::watch::Framing;
use crate::k8s::{cbor, protobuf};
use crate::profile::StatusSpec;
use crate::wire::head::Head;

/// The `usual` answer with the profile's changes.
pub fn amend(usual: Status, spec: &StatusSpec) -> Status {
    // Plain text has nowhere to put a reason, so giving one asks for a Status object.
    let plain_by_default = usual.plain && spec.reason.is_none();
    Status {
        plain: spec.plain.unwrap_or(plain_by_default),
        reason: spec.reason.clone().unwrap_or(usual.reason),
        message: spec.message.clone().unwrap_or(usual.message),
        retry_after: spec.retry_after.unwrap_or(usual.retry_after),
        ..usual
    }
}

/// The head and body of `status`, with the headers that an apiserver adds. Without a `request`, as
/// for a CONNECT, it comes from a balancer. `id` makes the Audit-Id unique.
pub fn response(status: &Status, request: Option<&Request>, id: u64) -> (Head, Vec<u8>) {
    let (media_type, body) = encode(status, request);
    let mut head = Head::response(status.code);
    if request.is_some() {
        push_apiserver_headers(&mut head, id);
    }
    head.push("Content-Type", media_type);
    if let Some(seconds) = status.retry_after {
        head.push("Retry-After", seconds.to_string());
    }
    if status.plain || status.code == 403 {
        head.push("X-Content-Type-Options", "nosniff");
    }
    if status.plain && status.code == 429 {
        head.push("X-Kubernetes-Pf-Flowschema-Uid", uid(1));
        head.push("X-Kubernetes-Pf-Prioritylevel-Uid", uid(2));
    }
    head.push("Date", httpdate::fmt_http_date(SystemTime::now()));
    head.push("Content-Length", body.len().to_string());
    (head, body)
}

/// A whole watch whose only event is the 410. It stands in for an answer from the `upstream` that
/// no event can be added to, because it is in CBOR or is not a watch at all.
pub fn expired_watch(request: &Request, upstream: &Head, id: u64) -> (Head, Vec<u8>) {
    let status = Status::expired(request);
    let mut head = Head::response(200);
    push_apiserver_headers(&mut head, id);
    let body = if upstream
        .text("content-type")
        .starts_with(cbor::WATCH_MEDIA_TYPE)
    {
        head.push("Content-Type", cbor::WATCH_MEDIA_TYPE);
        cbor::encode(&json!({"type": "ERROR", "object": status.to_json()}))
    } else if request.prefers_protobuf() {
        head.push(
            "Content-Type",
            format!("{};stream=watch", protobuf::MEDIA_TYPE),
        );
        Framing::Prefixed.write_error(&status)
    } else {
        head.push("Content-Type", "application/json");
        Framing::Lines.write_error(&status)
    };
    head.push("Date", httpdate::fmt_http_date(SystemTime::now()));
    head.push("Content-Length", body.len().to_string());
    (head, body)
}

/// The media type and body, in the encoding that `request` prefers.
fn encode(status: &Status, request: Option<&Request>) -> (&'static str, Vec<u8>) {
    if status.plain {
        let line = format!("{}\n", status.message);
        return ("text/plain; charset=utf-8", line.into_bytes());
    }
    // The apiserver's timeout filter always answers in JSON.
    if request.is_some_and(Request::prefers_protobuf) && status.code != 504 {
        return (protobuf::MEDIA_TYPE, status.to_protobuf());
    }
    let line = format!("{}\n", status.to_json());
    ("application/json", line.into_bytes())
}

fn push_apiserver_headers(head: &mut Head, id: u64) {
    head.push("Audit-Id", uid(id));
    head.push("Cache-Control", "no-cache, private");
}

/// A well-formed UUID that is plainly made up.
fn uid(number: u64) -> String {
    format!("00000000-0000-4000-8000-{number:012x}")
}
