//! `status`: an answer in place of the upstream's.

use std::time::SystemTime;

use crate::k8s::protobuf;
use crate::k8s::request::Request;
use crate::k8s::status::Status;
use crate::profile::StatusSpec;
use crate::wire::head::Head;

/// The `usual` answer with the profile's changes.
pub fn amend(usual: Status, spec: &StatusSpec) -> Status {
    Status {
        plain: spec.plain.unwrap_or(usual.plain && spec.reason.is_none()),
        reason: spec.reason.clone().unwrap_or(usual.reason),
        message: spec.message.clone().unwrap_or(usual.message),
        retry_after: spec.retry_after.unwrap_or(usual.retry_after),
        ..usual
    }
}

/// The head and body of `status`, in the encoding that `request` prefers. `id` makes the Audit-Id unique.
pub fn response(status: &Status, request: Option<&Request>, id: u64) -> (Head, Vec<u8>) {
    let prefers_protobuf = request.is_some_and(|request| {
        request
            .head
            .text("accept")
            .starts_with(protobuf::MEDIA_TYPE)
    });
    let (media_type, body) = if status.plain {
        (
            "text/plain; charset=utf-8",
            format!("{}\n", status.message).into_bytes(),
        )
    } else if prefers_protobuf && status.code != 504 {
        (protobuf::MEDIA_TYPE, status.to_protobuf())
    } else {
        (
            "application/json",
            format!("{}\n", status.to_json()).into_bytes(),
        )
    };
    let mut head = Head::response(status.code);
    if request.is_some() {
        head.push("Audit-Id", format!("00000000-0000-4000-8000-{id:012x}"));
        head.push("Cache-Control", "no-cache, private");
    }
    head.push("Content-Type", media_type);
    if let Some(seconds) = status.retry_after {
        head.push("Retry-After", seconds.to_string());
    }
    if status.plain || status.code == 403 {
        head.push("X-Content-Type-Options", "nosniff");
    }
    if status.plain && status.code == 429 {
        head.push(
            "X-Kubernetes-Pf-Flowschema-Uid",
            "00000000-0000-4000-8000-000000000001",
        );
        head.push(
            "X-Kubernetes-Pf-Prioritylevel-Uid",
            "00000000-0000-4000-8000-000000000002",
        );
    }
    head.push("Date", httpdate::fmt_http_date(SystemTime::now()));
    head.push("Content-Length", body.len().to_string());
    (head, body)
}
