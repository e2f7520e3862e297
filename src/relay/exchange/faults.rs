//! What each fault does to an exchange.

use super::call::Call;
use super::phase::{Answering, Phase};
use super::reply::{Reply, ReplyBody};
use super::sink::Effect;
use crate::fault::behind::{self, Lag};
use crate::fault::{ConnContext, status};
use crate::k8s::status::Status;
use crate::profile::{Behind, Fault, GoAway, StatusSpec};
use crate::relay::{CloseKind, Disconnect, Signal};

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
        Fault::Reset => return Some(disconnect(CloseKind::Reset)),
        Fault::Blackhole(length) => return Some(Effect::Connection(Signal::Blackhole(length))),
        Fault::GoAway(go_away) => return Some(Effect::GoAway(go_away)),
        Fault::RstStream(code) => return Some(Effect::ResetStream(code)),
        Fault::Kill => return Some(kill(cx)),
        Fault::Status(spec) => return refuse(&spec, phase, call, cx),
        Fault::StripUpgrade => {
            call.request.head.remove("connection");
            call.request.head.remove("upgrade");
        }
        Fault::Expire => expire(phase, call, cx),
        Fault::End => {
            if let Phase::Streaming(stream) = phase {
                stream.end_early();
            }
        }
        Fault::Hold(spec) => {
            if let Phase::Streaming(stream) = phase {
                stream.hold(spec, cx);
            }
        }
        Fault::Behind(behind) => fall_behind(&behind, call, cx),
        // The other client has written by the time that this fires.
        Fault::Conflict => {}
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
        | Fault::Rechunk(_) => {}
        // The watch does these itself.
        Fault::Drop | Fault::Duplicate => {}
        // These strike before there is a request.
        Fault::Refuse | Fault::Garbage | Fault::Alert(_) | Fault::BadCert(_) => {}
    }
    None
}

fn disconnect(how: CloseKind) -> Effect {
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

fn refuse(spec: &StatusSpec, phase: &mut Phase, call: &Call, cx: &ConnContext) -> Option<Effect> {
    let request = &call.request;
    let user = match cx.caller.common_name {
        Some(name) => name,
        None if request.head.get("authorization").is_some() => "unknown",
        None => "system:anonymous",
    };
    let usual = Status::usual(spec.code, request, user);
    *phase = answer(&status::amend(usual, spec), call, cx);
    // The apiserver sends an unauthenticated HTTP/2 client away.
    if spec.code == 401 && request.http2 {
        return Some(Effect::GoAway(GoAway::default()));
    }
    None
}

fn expire(phase: &mut Phase, call: &mut Call, cx: &ConnContext) {
    if let Phase::Streaming(stream) = phase {
        stream.expire(call, cx);
    } else if call.request.is_watch() {
        call.expires = true;
    } else {
        *phase = answer(&Status::expired(&call.request), call, cx);
    }
}

/// The phase in which `status` is about to be sent in the upstream's place.
fn answer(status: &Status, call: &Call, cx: &ConnContext) -> Phase {
    let (head, mut body) = status::response(status, Some(&call.request), call.id);
    if call.request.method() == "HEAD" {
        body.clear();
    }
    Phase::Answering(Box::new(Answering {
        reply: Reply {
            head,
            body: ReplyBody::injected(&body, cx.now),
        },
        ..Answering::default()
    }))
}
