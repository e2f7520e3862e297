//! The way into the `request` stage: first the body, if a rule needs it, and then the rules.

use std::sync::Arc;

use super::call::Call;
use super::phase::{Competing, Phase};
use crate::fault::conflict::{RivalOutcome, RivalWrite};
use crate::fault::{ConnContext, ResponseTraits, applies, behind};
use crate::profile::{Fault, Stage};
use crate::schedule::Pick;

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
    let picks = call.select(Stage::Request, cx, |fault| {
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
    if picks.iter().any(|pick| has_conflict(pick, cx))
        && let Some(start) = cx.commons.rival.get()
    {
        let write = Arc::new(RivalWrite::against(request));
        start(write.clone());
        return Phase::Competing(Competing { write, picks });
    }
    Phase::Admitting(call.gate(picks, cx))
}

/// The phase that follows the other client's write, once that is over. A `conflict` fires only
/// now, so that one whose write was not made is not counted.
pub(super) fn after_rival(
    competing: &mut Competing,
    call: &Call,
    cx: &ConnContext,
) -> Option<Phase> {
    let outcome = competing.write.outcome.get()?;
    let mut picks = std::mem::take(&mut competing.picks);
    if let RivalOutcome::Failed(cause) = outcome {
        cx.note(&format!(
            "`conflict` did not fire, because its own write failed: {cause}"
        ));
    }
    if !matches!(outcome, RivalOutcome::Written) {
        picks.retain(|pick| !has_conflict(pick, cx));
    }
    Some(Phase::Admitting(call.gate(picks, cx)))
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

fn has_conflict(pick: &Pick, cx: &ConnContext) -> bool {
    cx.plan.rule(pick.rule).faults.contains(&Fault::Conflict)
}
