//! The way into the `request` stage: first the body, if a rule needs it, and then the rules.

use std::sync::Arc;

use super::call::Call;
use super::phase::{Awaited, Competing, Phase};
use crate::fault::conflict::{RivalOutcome, RivalWrite};
use crate::fault::{ConnContext, ResponseTraits, applies, behind};
use crate::profile::RivalChange;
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
    if let Some(change) = picks.iter().find_map(|pick| conflict_of(pick, cx))
        && let Some(start) = cx.commons.rival.get()
    {
        let write = Arc::new(RivalWrite::against(request, change));
        start(write.clone());
        let awaited = Awaited::Rival(write);
        return Phase::Competing(Competing { awaited, picks });
    }
    if let Some(fault) = picks.iter().find_map(|pick| cue_of(pick, cx)) {
        let awaited = Awaited::Cue(cx.commons.cues.give(fault, cx.client.pid));
        return Phase::Competing(Competing { awaited, picks });
    }
    Phase::Admitting(call.gate(picks, cx))
}

/// The phase that follows the other client's write or the scenario's act, once that is over. Such a
/// fault fires only now, so that one which came to nothing is not counted.
pub(super) fn after_wait(
    competing: &mut Competing,
    call: &Call,
    cx: &ConnContext,
) -> Option<Phase> {
    let picks = &mut competing.picks;
    match &competing.awaited {
        Awaited::Rival(write) => {
            let outcome = write.outcome.get()?;
            if let RivalOutcome::Failed(cause) = outcome {
                cx.note(&format!(
                    "`conflict` did not fire, because its own write failed: {cause}"
                ));
            }
            if !matches!(outcome, RivalOutcome::Written) {
                picks.retain(|pick| conflict_of(pick, cx).is_none());
            }
            picks.retain(|pick| cue_of(pick, cx).is_none());
        }
        Awaited::Cue(cue) => {
            let outcome = cue.outcome.get()?;
            if let Err(cause) = outcome {
                let name = cue.fault.name();
                cx.note(&format!("`{name}` did not fire, because {cause}"));
            }
            let was_done = |fault: &Fault| outcome.is_ok() && *fault == cue.fault;
            picks.retain(|pick| cue_of(pick, cx).is_none_or(was_done));
        }
    }
    Some(Phase::Admitting(call.gate(std::mem::take(picks), cx)))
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

fn conflict_of(pick: &Pick, cx: &ConnContext) -> Option<RivalChange> {
    for fault in &cx.plan.rule(pick.rule).faults {
        if let Fault::Conflict(change) = fault {
            return Some(*change);
        }
    }
    None
}

fn cue_of<'a>(pick: &Pick, cx: &ConnContext<'a>) -> Option<&'a Fault> {
    let faults = &cx.plan.rule(pick.rule).faults;
    faults.iter().find(|fault| fault.is_cue())
}
