//! What each fault does to an exchange.

use super::call::Call;
use super::phase::{Answering, Phase};
use super::reply::{Reply, ReplyBody};
use super::sink::Effect;
use crate::fault::behind::{self, Lag};
use crate::fault::{ConnContext, respond, status};
use crate::k8s::status::Status;
use crate::profile::{Behind, Fault, GoAway, HeaderEdits};
use crate::relay::{CloseKind, Disconnect, Signal};
use crate::wire::head::Head;

/// Carries out a fault that a gate has handed back. A profile cannot put a fault at a stage where
/// it means nothing, so each one meets the phase that it expects.
pub(super) fn perform(
    fault: Fault,
    phase: &mut Phase,
    call: &mut Call,
    cx: &ConnContext,
) -> Option<Effect> {
    match fault {
        Fault::Eof => return Some(disconnect(CloseKind::Abrupt)),
        Fault::Reset | Fault::CutOff => return Some(disconnect(CloseKind::Reset)),
        Fault::Blackhole(length) => return Some(Effect::Connection(Signal::Blackhole(length))),
        Fault::GoAway(go_away) => return Some(Effect::GoAway(go_away)),
        Fault::RstStream(code) => return Some(Effect::ResetStream(code)),
        Fault::Kill => return Some(kill(cx)),
        Fault::Status(spec) => {
            let usual = Status::usual(spec.code, &call.request, user(call, cx));
            return refuse(&status::amend(usual, &spec), phase, call, cx);
        }
        Fault::Revoke => {
            cx.revoke(&call.request);
            return refuse_credential(phase, call, cx);
        }
        Fault::Respond(canned) => {
            let (head, body) = respond::response(&canned);
            *phase = answer(head, &body, call, cx);
        }
        Fault::Headers(edits) => edit_headers(&edits, phase, call),
        Fault::StripUpgrade => {
            call.request.head.remove("connection");
            call.request.head.remove("upgrade");
        }
        Fault::Expire if call.request.is_watch() => {
            fail_watch(Status::expired(&call.request), phase, call, cx);
        }
        Fault::Expire => return refuse(&Status::expired(&call.request), phase, call, cx),
        Fault::ErrorEvent(spec) => {
            let error = status::for_event(&spec, &call.request, user(call, cx));
            fail_watch(error, phase, call, cx);
        }
        Fault::End => {
            if let Phase::Streaming(stream) = phase {
                stream.end_early(cx);
            }
        }
        Fault::Hold(spec) => {
            if let Phase::Streaming(stream) = phase {
                stream.hold(spec, cx);
            }
        }
        Fault::Behind(behind) => fall_behind(&behind, call, cx),
        // The other client or the scenario has acted by the time that these fire.
        Fault::Conflict(_) | Fault::Overlap(_) | Fault::Freeze => {}
        Fault::Stale => {
            if let Phase::Answering(answering) = phase {
                answering.edits.make_stale(&mut answering.reply, cx);
            }
        }
        Fault::Patch(patch) => {
            if let Phase::Answering(answering) = phase {
                answering.edits.begin_patch(patch);
            }
        }
        // The gate does these itself.
        Fault::Stall
        | Fault::Delay(_)
        | Fault::Latency(_)
        | Fault::Throttle(_)
        | Fault::Rechunk(_)
        | Fault::Buffer(_) => {}
        // The watch does these itself.
        Fault::Drop | Fault::Duplicate | Fault::Rewind(_) => {}
        // These strike before there is a request.
        Fault::Refuse
        | Fault::Garbage(_)
        | Fault::Alert(_)
        | Fault::BadCert(_)
        | Fault::Corrupt => {}
    }
    None
}

/// Answers with the 401 of a credential that is no longer good.
pub(super) fn refuse_credential(
    phase: &mut Phase,
    call: &Call,
    cx: &ConnContext,
) -> Option<Effect> {
    let unauthorized = Status::usual(401, &call.request, user(call, cx));
    refuse(&unauthorized, phase, call, cx)
}

pub(super) fn disconnect(how: CloseKind) -> Effect {
    Effect::Connection(Signal::Disconnect(Disconnect::injected(how)))
}

/// The hook returns only when the client has gone, and the connection is then reset with the reply
/// still unsent. So the reply cannot escape, even to a process that the kill did not reach.
fn kill(cx: &ConnContext) -> Effect {
    let killed = cx
        .commons
        .kill
        .get()
        .is_some_and(|hook| hook(cx.client.pid));
    if !killed {
        cx.note("`kill` fired for a process that is no part of the running command, so it only reset the connection");
    }
    disconnect(CloseKind::Reset)
}

fn fall_behind(behind: &Behind, call: &mut Call, cx: &ConnContext) {
    let commons = cx.commons;
    let Some(version) = behind::past_version(behind, &call.request, &commons.history, cx.now)
    else {
        return;
    };
    let lag = match behind {
        Behind::By(time) => Lag::Constant(*time),
        Behind::AtStep { length, .. } => Lag::Until(commons.holds.end_after(*length, cx.now)),
    };
    commons
        .past_lists
        .add(&call.request, version, cx.plan.epoch, lag);
    call.past_version = Some(version);
}

/// Who the apiserver would say that the client is.
fn user<'a>(call: &Call, cx: &ConnContext<'a>) -> &'a str {
    match cx.caller.common_name {
        Some(name) => name,
        None if call.request.head.get("authorization").is_some() => "unknown",
        None => "system:anonymous",
    }
}

fn refuse(status: &Status, phase: &mut Phase, call: &Call, cx: &ConnContext) -> Option<Effect> {
    let (head, body) = status::response(status, Some(&call.request), call.id);
    *phase = answer(head, &body, call, cx);
    // The apiserver sends an unauthenticated HTTP/2 client away.
    if status.code == 401 && call.request.http2 {
        return Some(Effect::GoAway(GoAway::default()));
    }
    None
}

fn edit_headers(edits: &HeaderEdits, phase: &mut Phase, call: &mut Call) {
    if let Phase::Answering(answering) = phase {
        edits.apply(&mut answering.reply.head);
    } else {
        edits.apply(call.request.head_to_edit());
    }
}

fn fail_watch(error: Status, phase: &mut Phase, call: &mut Call, cx: &ConnContext) {
    if let Phase::Streaming(stream) = phase {
        stream.fail_watch(&error, cx);
    } else {
        call.watch_error = Some(Box::new(error));
    }
}

/// The phase in which this head and body are about to be sent in the upstream's place.
fn answer(head: Head, mut body: &[u8], call: &Call, cx: &ConnContext) -> Phase {
    if call.request.method() == "HEAD" {
        body = &[];
    }
    Phase::Answering(Box::new(Answering {
        reply: Reply {
            head,
            body: ReplyBody::injected(body, cx.now),
        },
        ..Answering::default()
    }))
}
