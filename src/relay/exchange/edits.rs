//! `stale` and `patch` at the `response` stage. Both need the whole body before rules are asked.

use std::sync::Arc;

use serde_json::Value;

use super::call::Call;
use super::reply::Reply;
use crate::fault::stale::StoredResponse;
use crate::fault::{ConnContext, MAX_EDITED_MIB, patch};
use crate::profile::{Fault, Patch, Stage};

/// What a gathered response could be changed into.
#[derive(Default)]
pub(super) struct Edits {
    /// The response before this one to the same read.
    previous: Option<Arc<StoredResponse>>,
    /// The body, parsed.
    document: Option<Value>,
}

impl Edits {
    /// Whether a `stale` or `patch` may want this response, and it is one that ends.
    pub fn may_be_wanted(call: &Call, reply: &Reply, cx: &ConnContext) -> bool {
        let wanted = may_be_stale(call, cx) || may_be_patched(call, reply, cx);
        wanted && !call.request.is_endless()
    }

    /// Looks at a response that has ended or has grown too large to gather.
    pub fn examine(call: &Call, reply: &Reply, cx: &ConnContext) -> Self {
        let mut edits = Self::default();
        if reply.body.end.is_none() {
            cx.note(&format!(
                "a response over the limit of {MAX_EDITED_MIB} MiB passes without stale or patch"
            ));
        }
        if !reply.body.is_complete() {
            return edits;
        }
        let body = reply.body.unsent.bytes();
        if may_be_stale(call, cx) {
            let fresh = StoredResponse {
                head: reply.head.clone(),
                body: body.into(),
            };
            edits.previous = cx
                .stale
                .swap(&call.request.head, cx.caller.certificate, fresh);
        }
        if may_be_patched(call, reply, cx) && !body.is_empty() {
            edits.document = patch::parse(&reply.head, body);
            if edits.document.is_none() {
                cx.note(&format!(
                    "a response that is not JSON, or unzips to over the limit of {MAX_EDITED_MIB} MiB, passes without patch"
                ));
            }
        }
        edits
    }

    /// Whether `fault` is a `stale` or a `patch` that can be done.
    pub fn allow(&self, fault: &Fault) -> bool {
        if let (Fault::Patch(patch), Some(document)) = (fault, &self.document) {
            return patch::apply(&mut document.clone(), patch);
        }
        *fault == Fault::Stale && self.previous.is_some()
    }

    pub fn make_stale(&mut self, reply: &mut Reply, cx: &ConnContext) {
        let Some(previous) = &self.previous else {
            return;
        };
        if self.document.is_some() {
            self.document = patch::parse(&previous.head, &previous.body);
        }
        reply.replace(previous.head.clone(), &previous.body, cx.now);
    }

    pub fn patch(&mut self, reply: &mut Reply, patch: &Patch, cx: &ConnContext) {
        let Some(document) = &mut self.document else {
            return;
        };
        patch::apply(document, patch);
        let mut head = reply.head.clone();
        head.remove("content-encoding");
        reply.replace(head, format!("{document}\n").as_bytes(), cx.now);
    }
}

fn may_be_stale(call: &Call, cx: &ConnContext) -> bool {
    cx.plan
        .may_edit(&call.subject(cx), |_, fault| *fault == Fault::Stale)
        && call.request.method() == "GET"
        && matches!(call.upstream_status, Some(200..300))
}

fn may_be_patched(call: &Call, reply: &Reply, cx: &ConnContext) -> bool {
    let is_patch = |at, fault: &Fault| at == Stage::Response && matches!(fault, Fault::Patch(_));
    cx.plan.may_edit(&call.subject(cx), is_patch)
        && patch::is_json(&reply.head)
        && call.request.method() != "HEAD"
}
