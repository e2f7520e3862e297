//! Readies a request's head for the upstream.

use super::call::Call;
use crate::fault::{ConnContext, patch};
use crate::k8s::kubeconfig::Url;
use crate::k8s::request::Request;
use crate::profile::{Fault, Stage};

pub(super) fn prepare(call: &mut Call, cx: &ConnContext) {
    let stage = if call.request.is_watch() {
        Stage::Event
    } else {
        Stage::Response
    };
    let is_patch = |at, fault: &Fault| at == stage && matches!(fault, Fault::Patch(_));
    if cx.plan.may_edit(&call.subject(cx), is_patch) {
        patch::prefer_json(&mut call.request.head);
    }
    readdress(&mut call.request, cx.upstream);
}

/// Addresses a request to the upstream as the client would have without us.
fn readdress(request: &mut Request, upstream: &Url) {
    let host = if request.http2 { ":authority" } else { "host" };
    let head = &mut request.head;
    head.replace(host, upstream.authority.as_bytes());
    if !upstream.path.is_empty() {
        let target = head.get(":path").unwrap_or_default();
        let prefixed = [upstream.path.as_bytes(), target].concat();
        head.replace(":path", &prefixed);
    }
    // Clients send no credentials to an http:// server.
    if !upstream.is_tls() {
        head.remove("authorization");
    }
}
