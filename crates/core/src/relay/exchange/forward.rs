//! Sends a request's head to the upstream.

use super::call::Call;
use super::sink::ExchangeSink;
use crate::fault::{ConnContext, behind, patch};
use crate::k8s::kubeconfig::Url;
use crate::k8s::request::Request;
use crate::profile::{Fault, Stage};

pub(super) fn forward(call: &mut Call, sink: &mut impl ExchangeSink, cx: &ConnContext) {
    let stage = if call.request.is_watch() {
        Stage::Event
    } else {
        Stage::Response
    };
    let is_patch = |at, fault: &Fault| at == stage && matches!(fault, Fault::Patch(_));
    if cx.plan.may_edit(&call.subject(cx), is_patch) {
        patch::prefer_json(&mut call.request.head);
        // A 304 would have the client use its own copy, which cannot be patched.
        call.request.head.remove("if-none-match");
    }
    readdress(&mut call.request, cx.upstream);
    if let Some(attestation) = cx.caller.attestation {
        attestation.put_in(&mut call.request.head);
    }
    call.witness.on_forward(&call.request, cx);
    // Later stages and the journal still see the query that the client sent.
    match call.past_version {
        Some(version) => sink.forward(&behind::at_version(&call.request.head, version)),
        None => sink.forward(&call.request.head),
    }
    if call.request.is_watch() {
        // A watch keeps its head for minutes, and a copy has no spare capacity.
        call.request.head = call.request.head.clone();
    }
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
