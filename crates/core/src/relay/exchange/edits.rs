//! `stale` and `patch` at the `response` stage. Both need the whole body before rules are asked,
//! since a rule does not count a response that it could do nothing to.

use std::sync::Arc;
use std::time::Duration;

use super::call::Call;
use super::reply::Reply;
use crate::fault::patch::{self, BodyOutline, Pass, PassEnd, Unpatchable};
use crate::fault::stale::StoredResponse;
use crate::fault::{ConnContext, GATHERED_MIB, MAX_EDITED, MAX_EDITED_MIB};
use crate::profile::{Fault, Patch, Stage};

/// The pause between two slices of patching, in which the thread serves other connections.
const REST: Duration = Duration::from_millis(1);

/// What a gathered response could be changed into, and the patching that is under way.
#[derive(Default)]
pub(super) struct Edits {
    /// The response before this one to the same read.
    previous: Option<Arc<StoredResponse>>,
    /// The outline of the body as it now is, if that has been read.
    document: Option<BodyOutline>,
    /// The patches that are known to fit.
    fitting: Vec<Arc<Patch>>,
    /// The work still to do, from last to first.
    passes: Vec<Pass>,
    pace: PatchPace,
}

#[derive(Clone, Copy, Default)]
enum PatchPace {
    #[default]
    Ready,
    /// A slice began at this time. Only a later call can tell when it ended.
    Worked(Duration),
    RestingUntil(Duration),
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
        if !Self::may_be_wanted(call, reply, cx) {
            return edits;
        }
        let body = reply.body.unsent.bytes();
        if reply.body.end.is_none() && body.len() > MAX_EDITED {
            cx.note(&format!(
                "a response over the limit of {MAX_EDITED_MIB} MiB passes without stale or patch"
            ));
        } else if reply.body.end.is_none() {
            note_over_budget(cx);
        }
        if !reply.body.is_complete() {
            return edits;
        }
        if may_be_stale(call, cx) {
            match StoredResponse::copy(&reply.head, body, &cx.commons.gathered) {
                Some(fresh) => {
                    edits.previous = cx
                        .stale
                        .swap(&call.request.head, cx.caller.certificate, fresh)
                }
                None => note_over_budget(cx),
            }
        }
        if may_be_patched(call, reply, cx) && !body.is_empty() {
            edits.passes = candidate_patches(call, cx)
                .into_iter()
                .map(Pass::trial)
                .collect();
        }
        edits
    }

    /// Whether `fault` is a `stale` or a `patch` that can be done.
    pub fn allow(&self, fault: &Fault) -> bool {
        if let Fault::Patch(patch) = fault {
            return self.fitting.contains(patch);
        }
        *fault == Fault::Stale && self.previous.is_some()
    }

    pub fn make_stale(&mut self, reply: &mut Reply, cx: &ConnContext) {
        if let Some(previous) = &self.previous {
            self.document = None;
            reply.replace(previous.head.clone(), &previous.body, cx);
        }
    }

    pub fn begin_patch(&mut self, patch: Arc<Patch>) {
        self.passes.push(Pass::edit(patch));
    }

    /// Does some of the patching that is still to do. Returns whether all of it is done.
    pub fn work(&mut self, reply: &mut Reply, cx: &ConnContext) -> bool {
        match self.pace {
            PatchPace::Worked(_) => {
                self.pace = PatchPace::RestingUntil(cx.now + REST);
                return false;
            }
            PatchPace::RestingUntil(time) if time > cx.now => return false,
            PatchPace::RestingUntil(_) | PatchPace::Ready => self.pace = PatchPace::Ready,
        }
        while let Some(mut pass) = self.passes.pop() {
            let Some(document) = self.document(reply, cx) else {
                self.passes.clear();
                break;
            };
            let Some(end) = pass.advance(document, reply.body.unsent.bytes()) else {
                self.passes.push(pass);
                self.pace = PatchPace::Worked(cx.now);
                return false;
            };
            self.conclude(pass.patch, end, reply, cx);
        }
        true
    }

    /// When to call [`Self::work`] again, if it has not finished.
    pub fn deadline(&self) -> Option<Duration> {
        match self.pace {
            PatchPace::Ready => None,
            PatchPace::Worked(time) | PatchPace::RestingUntil(time) => Some(time),
        }
    }

    fn document(&mut self, reply: &Reply, cx: &ConnContext) -> Option<&BodyOutline> {
        if self.document.is_none() {
            match BodyOutline::read(&reply.head, reply.body.unsent.bytes(), &cx.commons.gathered) {
                Ok(document) => self.document = Some(document),
                Err(Unpatchable::OverBudget) => note_over_budget(cx),
                Err(Unpatchable::Unreadable) => cx.note(&format!(
                    "a response that is not JSON, or unzips to over the limit of {MAX_EDITED_MIB} MiB, passes without patch"
                )),
            }
        }
        self.document.as_ref()
    }

    fn conclude(&mut self, patch: Arc<Patch>, end: PassEnd, reply: &mut Reply, cx: &ConnContext) {
        match end {
            PassEnd::Fits => self.fitting.push(patch),
            PassEnd::FitsNothing if self.fitting.contains(&patch) => {
                cx.note("a patch fired, but it no longer fits after the stale or patch before it");
            }
            PassEnd::FitsNothing => {}
            PassEnd::Patched(text) => {
                self.document = None;
                let mut head = reply.head.clone();
                head.remove("content-encoding");
                // Under the real tag, a client's cache would keep the patched body for good.
                head.remove("etag");
                reply.replace(head, &text, cx);
            }
        }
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

/// The patches of the rules that may match this response.
fn candidate_patches(call: &Call, cx: &ConnContext) -> Vec<Arc<Patch>> {
    let subject = call.subject(cx);
    let mut patches = Vec::new();
    for (_, rule) in cx.plan.rules_at(Stage::Response) {
        for fault in &rule.faults {
            if let Fault::Patch(patch) = fault
                && rule.matcher.may_hold(&subject)
                && !patches.contains(patch)
            {
                patches.push(patch.clone());
            }
        }
    }
    patches
}

fn note_over_budget(cx: &ConnContext) {
    cx.note(&format!(
        "a response passes without stale or patch, because those already hold their limit of {GATHERED_MIB} MiB"
    ));
}
