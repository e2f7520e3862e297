//! `status`: an answer in place of the upstream's.

use std::time::SystemTime;

use crate::k8s::protobuf;
use crate::k8s::request::Request;
use crate::k8s::status::Status;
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
