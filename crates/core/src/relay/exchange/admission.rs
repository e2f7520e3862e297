//! The way into the `request` stage: first the body, if a rule needs it, and then the rules.

use super::call::Call;
use super::competing::Competing;
use super::phase::Phase;
use crate::fault::{ConnContext, ResponseTraits, applies, behind};
use crate::profile::{Fault, Stage};

pub(super) fn begin(call: &Call, cx: &ConnContext) -> Phase {
    if call.request.sends_object() && must_read_body(call, cx) {
        tracing::trace!(request = call.id, "gathering the request's body");
        return Phase::ReadingBody;
    }
    admit(call, cx)
}

/// Enters the `request` stage.
pub(super) fn admit(call: &Call, cx: &ConnContext) -> Phase {
    let request = &call.request;
    let mut picks = call.select(Stage::Request, cx, |fault| {
        if let Fault::Behind(behind) = fault {
            return behind::past_version(behind, request, &cx.commons.history, cx.now).is_some();
        }
        if let Fault::Headers(edits) = fault {
            return edits.would_change(&request.head);
        }
        if let Fault::Revoke = fault {
            return cx.can_revoke(request);
        }
        applies(fault, request, ResponseTraits::default())
    });
    match Competing::begin(&mut picks, call, cx) {
        Some(competing) => Phase::Competing(competing),
        None => Phase::Admitting(call.gate(picks, cx)),
    }
}

fn must_read_body(call: &Call, cx: &ConnContext) -> bool {
    let subject = call.subject(cx);
    if cx.plan.needs_body(&subject) || cx.plan.needs_size(&subject) {
        return true;
    }
    // The journal names the object even of a write that a fault ends here, and its Secret's values
    // are collected. For that alone we do not answer `Expect` in the upstream's place.
    (cx.recorder.has_journal() || call.secret_tap.is_some())
        && call.request.head.get("expect").is_none()
        && call.may_meet_rule(Stage::Request, cx)
}
