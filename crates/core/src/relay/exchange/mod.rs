//! One request and its response, through the `request`, `response`, `stream` and `event` stages.
//! HTTP/1.1 and HTTP/2 both feed an [`Exchange`] and give it their [`ExchangeSink`] to write to.

// A new fault must fail to compile wherever it needs handling.
#![deny(clippy::wildcard_enum_match_arm)]

mod admission;
mod call;
mod capture;
mod competing;
mod edits;
mod faults;
mod forward;
mod phase;
mod reply;
mod secret_tap;
mod sink;
mod stream;
mod upload;
mod witness;

use std::mem;
use std::ops::ControlFlow::{self, Break, Continue};
use std::time::Duration;

use self::call::Call;
use self::competing::Competing;
use self::edits::Edits;
use self::phase::{Answering, Phase};
use self::reply::{Reply, ReplyBody};
pub use self::sink::{BodyEnd, Effect, ExchangeSink};
use self::stream::{BodyStream, Stop};
use self::upload::{UploadGate, UploadStage};
use crate::fault::{ConnContext, Gate, GateStep, applies, earliest};
use crate::journal::EndedBy;
use crate::k8s::request::Request;
use crate::profile::{Fault, Stage};
use crate::relay::CloseKind;
use crate::wire::head::Head;

pub struct Exchange {
    call: Call,
    phase: Phase,
    upload: UploadStage,
}

/// Whether an exchange can go on by itself, and if not, what the relay has to do.
type Transition = ControlFlow<Option<Effect>>;

/// What the relay tells an exchange.
impl Exchange {
    pub fn new(head: Head, has_body: bool, cx: &ConnContext) -> Self {
        let call = Call::new(head, has_body, cx);
        // The query is left out because an exec's command is in it.
        tracing::debug!(request = call.id, verb = ?call.request.verb(), path = ?call.request.path(), "request began");
        let phase = admission::begin(&call, cx);
        let upload = if has_body {
            UploadStage::Pending
        } else {
            UploadStage::Over
        };
        Self {
            call,
            phase,
            upload,
        }
    }

    /// Gives the whole body of the request, or `None` if it is too large to gather. `size` is how
    /// much of it has been seen.
    pub fn on_request_body(&mut self, body: Option<&[u8]>, size: usize, cx: &ConnContext) {
        if !self.wants_request_body() {
            return;
        }
        let call = &mut self.call;
        call.request.note_size(size as u64);
        call.witness
            .read_body(body.unwrap_or_default(), &mut call.request, cx);
        if let (Some(tap), Some(body)) = (&mut call.secret_tap, body) {
            tap.on_request_body(body);
        }
        self.phase = admission::admit(call, cx);
    }

    /// Shows a piece of the request's body on its way to the upstream.
    pub fn on_upload(&mut self, data: &[u8]) {
        self.call.witness.on_upload(data);
        if let Some(tap) = &mut self.call.secret_tap {
            tap.on_upload(data);
        }
    }

    /// Notes that all of the request's body has gone, so that no rule can still fire on it.
    pub fn on_upload_end(&mut self) {
        self.upload = UploadStage::Over;
        if let Some(tap) = &mut self.call.secret_tap {
            tap.on_upload_end();
        }
    }

    /// Notes bytes from the client.
    pub fn note_activity(&mut self, cx: &ConnContext) {
        if let Some(gate) = self.phase.gate_mut() {
            gate.note_activity(cx.now);
        }
    }

    pub fn on_response(&mut self, head: Head) {
        if !matches!(self.phase, Phase::Forwarded) {
            return;
        }
        self.call.upstream_status = Some(head.status());
        if let Some(open) = &self.call.open {
            open.note_answer(head.status());
        }
        self.call.witness.on_response(&head, &self.call.request);
        if let Some(tap) = &mut self.call.secret_tap {
            tap.on_response(&head, &self.call.request);
        }
        self.phase = Phase::Received(Reply {
            head,
            body: ReplyBody::default(),
        });
    }

    /// Takes body from the upstream. Returns true if `end` went straight out, so that the exchange
    /// is finished.
    pub fn on_data(
        &mut self,
        data: &[u8],
        end: bool,
        sink: &mut impl ExchangeSink,
        cx: &ConnContext,
    ) -> bool {
        self.call.witness.on_data(data, cx);
        if let Some(tap) = &mut self.call.secret_tap {
            tap.on_data(data);
            if end {
                tap.on_end();
            }
        }
        if let Some(upload) = self.upload.gate_mut() {
            upload.note_activity(cx.now);
        }
        if end {
            let call = &mut self.call;
            call.witness.on_end(&mut call.request, cx);
            if let (Some(open), Some((name, version))) = (&call.open, call.witness.stored()) {
                open.note_stored(&call.request, call.upstream_status, name, version);
            }
        }
        if self.phase.stream().is_some_and(BodyStream::is_clear) && data.len() <= sink.room() {
            self.call.bytes_sent += data.len() as u64;
            sink.send(data, end);
            return end;
        }
        if let Some(body) = self.phase.body_mut()
            && !body.injected
        {
            body.unsent.push(data, cx.now);
        }
        if end {
            self.on_end(BodyEnd::Complete(None), cx);
        }
        false
    }

    pub fn on_end(&mut self, end: BodyEnd, cx: &ConnContext) {
        if let Some(tap) = &mut self.call.secret_tap {
            tap.on_end();
        }
        if matches!(end, BodyEnd::Complete(_)) {
            let call = &mut self.call;
            call.witness.on_end(&mut call.request, cx);
            if let (Some(open), Some((name, version))) = (&call.open, call.witness.stored()) {
                open.note_stored(&call.request, call.upstream_status, name, version);
            }
        }
        if let (Phase::Forwarded, BodyEnd::Broken(code)) = (&self.phase, &end) {
            self.phase = Phase::Broken(*code);
        } else if let Some(body) = self.phase.body_mut()
            && body.end.is_none()
        {
            body.end = Some((end, cx.now));
        }
    }

    /// Releases what the old profile held, and lets the new one at an open stream.
    pub fn rearm(&mut self, cx: &ConnContext) {
        if let Phase::Competing(competing) = &mut self.phase {
            competing.forget_picks();
        }
        if let Phase::Answering(answering) = &mut self.phase {
            answering.competing = None;
        }
        if matches!(self.phase, Phase::Admitting(_)) {
            self.call.watch_error = None;
            self.call.past_version = None;
        }
        if let Some(gate) = self.phase.gate_mut() {
            *gate = Gate::default();
        }
        if let Phase::Streaming(stream) = &mut self.phase
            && !stream.body.injected
        {
            stream.arm(&self.call, cx);
        }
        if self.upload.is_under_way() {
            self.upload = UploadStage::begin(&self.call, cx);
        }
    }

    /// Does all that can be done now. After an effect that leaves it open, call again.
    pub fn advance(&mut self, sink: &mut impl ExchangeSink, cx: &ConnContext) -> Option<Effect> {
        loop {
            match self.step(sink, cx) {
                Continue(()) => {}
                Break(Some(effect)) => return Some(effect),
                Break(None) => {
                    let fault = self.upload.gate_mut()?.step(cx)?;
                    if let Break(effect) = self.perform(fault, cx) {
                        return effect;
                    }
                }
            }
        }
    }

    /// Writes the exchange's line in the journal.
    pub fn record(&mut self, mut ended_by: EndedBy, at_stop: bool, cx: &ConnContext) {
        if self.is_injected() && ended_by == EndedBy::Complete {
            ended_by = EndedBy::Injected;
        }
        self.call.record(ended_by, at_stop, cx);
    }
}

/// What the relay asks an exchange.
impl Exchange {
    pub fn request(&self) -> &Request {
        &self.call.request
    }

    /// Whether the relay must gather the request's body and call [`Self::on_request_body`].
    pub fn wants_request_body(&self) -> bool {
        matches!(self.phase, Phase::ReadingBody)
    }

    /// Whether we made up the end of the response, so that the upstream's may be unread.
    pub fn is_injected(&self) -> bool {
        self.phase.body().is_some_and(|body| body.injected)
    }

    /// How much of the upstream's body waits for the client, and so should hold the upstream back.
    pub fn queued(&self) -> usize {
        if matches!(self.phase, Phase::Gathering(_)) {
            return 0;
        }
        self.unsent()
            .saturating_sub(self.phase.gate().map_or(0, Gate::absorbed))
    }

    /// Whether it must be advanced again even if nothing arrives for it.
    pub fn is_waiting(&self) -> bool {
        self.deadline().is_some()
            || self.phase.is_competing()
            || self.unsent() > 0
            || self
                .phase
                .stream()
                .is_some_and(BodyStream::has_output_waiting)
    }

    pub fn deadline(&self) -> Option<Duration> {
        let upload = self.upload.gate().and_then(UploadGate::deadline);
        earliest(self.phase.deadline(), upload)
    }

    /// Whether a fault keeps it, or its next event, from moving.
    pub fn is_held(&self) -> bool {
        self.gates().any(Gate::is_held) || self.phase.stream().is_some_and(BodyStream::is_holding)
    }

    /// Whether the client's body must wait.
    pub fn holds_upload(&self) -> bool {
        self.phase.gate().is_some_and(Gate::is_held)
    }

    /// The gate that the client's body must pass, if a rule has picked it.
    pub fn upload_gate(&mut self) -> Option<&mut UploadGate> {
        self.upload.gate_mut()
    }

    pub fn has_upload_gate(&self) -> bool {
        self.upload.gate().is_some()
    }

    pub fn is_upload_stalled(&self) -> bool {
        self.upload.gate().is_some_and(UploadGate::is_stalled)
    }

    /// Whether it can still give the client something with no more from the upstream.
    pub fn has_more_to_give(&self) -> bool {
        let Some(body) = self.phase.body() else {
            return false;
        };
        if self.gates().any(Gate::is_stalled) {
            return false;
        }
        let has_something = self.is_held() || !body.unsent.is_empty();
        body.is_complete() || (has_something && self.deadline().is_some())
    }

    fn unsent(&self) -> usize {
        self.phase.body().map_or(0, |body| body.unsent.len())
    }

    fn gates(&self) -> impl Iterator<Item = &Gate> {
        let event_gate = self.phase.stream().and_then(BodyStream::event_gate);
        [self.phase.gate(), event_gate].into_iter().flatten()
    }
}

/// The transitions between phases.
impl Exchange {
    fn step(&mut self, sink: &mut impl ExchangeSink, cx: &ConnContext) -> Transition {
        match &mut self.phase {
            Phase::Admitting(gate) => match gate.step(cx) {
                GateStep::Held => Break(None),
                GateStep::Do(fault) => self.perform(fault, cx),
                GateStep::Open => self.forward(sink, cx),
            },
            Phase::ReadingBody | Phase::Forwarded => Break(None),
            Phase::Competing(competing) => {
                let Some(gate) = competing.finish(&self.call, cx) else {
                    return Break(None);
                };
                self.phase = Phase::Admitting(gate);
                Continue(())
            }
            Phase::Broken(code) => Break(Some(Effect::Broken(*code))),
            Phase::Received(reply) => {
                let reply = mem::take(reply);
                self.call.witness.finish_upload(&mut self.call.request, cx);
                if !must_gather(&self.call, &reply, cx) {
                    return self.offer_response(reply, Edits::default(), sink, cx);
                }
                tracing::trace!(request = self.call.id, "gathering the response");
                self.phase = Phase::Gathering(reply);
                Continue(())
            }
            Phase::Gathering(reply) => {
                if reply.body.keep_gathering(cx) {
                    return Break(None);
                }
                let edits = Edits::examine(&self.call, reply, cx);
                self.phase = Phase::Examining(mem::take(reply), Box::new(edits));
                Continue(())
            }
            Phase::Examining(reply, edits) => {
                if !edits.work(reply, cx) {
                    return Break(None);
                }
                let reply = mem::take(reply);
                let edits = mem::take(edits.as_mut());
                self.offer_response(reply, edits, sink, cx)
            }
            Phase::Answering(answering) => {
                if let Some(competing) = &mut answering.competing {
                    let Some(gate) = competing.finish(&self.call, cx) else {
                        return Break(None);
                    };
                    answering.gate = gate;
                    answering.competing = None;
                }
                if !answering.edits.work(&mut answering.reply, cx) {
                    return Break(None);
                }
                match answering.gate.step(cx) {
                    GateStep::Held => Break(None),
                    GateStep::Do(fault) => self.perform(fault, cx),
                    GateStep::Open => {
                        let reply = mem::take(&mut answering.reply);
                        self.respond(reply, sink, cx)
                    }
                }
            }
            Phase::Streaming(stream) => match stream.advance(&mut self.call, sink, cx) {
                Stop::Waiting => Break(None),
                Stop::Fault(fault) => self.perform(fault, cx),
                Stop::Ended(effect) => Break(Some(effect)),
            },
        }
    }

    fn perform(&mut self, fault: Fault, cx: &ConnContext) -> Transition {
        go_on_unless(faults::perform(fault, &mut self.phase, &mut self.call, cx))
    }

    fn forward(&mut self, sink: &mut impl ExchangeSink, cx: &ConnContext) -> Transition {
        if cx.plan.revokes() && cx.is_revoked(&self.call.request) {
            let effect = faults::refuse_credential(&mut self.phase, &self.call, cx);
            return go_on_unless(effect);
        }
        if cx.commons.cues.is_cut_off(cx.client.pid) {
            return Break(Some(faults::disconnect(CloseKind::Reset)));
        }
        forward::forward(&mut self.call, sink, cx);
        tracing::trace!(request = self.call.id, "forwarded");
        self.phase = Phase::Forwarded;
        if matches!(self.upload, UploadStage::Pending) {
            self.upload = UploadStage::begin(&self.call, cx);
        }
        Continue(())
    }

    /// Enters the `response` stage, and leaves it at once if no rule picks the response.
    fn offer_response(
        &mut self,
        reply: Reply,
        edits: Edits,
        sink: &mut impl ExchangeSink,
        cx: &ConnContext,
    ) -> Transition {
        let call = &self.call;
        let mut picks = call.select(Stage::Response, cx, |fault| {
            if let Fault::Headers(header_edits) = fault {
                return header_edits.would_change(&reply.head);
            }
            applies(fault, &call.request, call.response_traits()) || edits.allow(fault)
        });
        if picks.is_empty() {
            return self.respond(reply, sink, cx);
        }
        let competing = Competing::begin(&mut picks, call, cx);
        let gate = call.gate(picks, cx);
        self.phase = Phase::Answering(Box::new(Answering {
            competing,
            gate,
            reply,
            edits,
        }));
        Continue(())
    }

    fn respond(
        &mut self,
        reply: Reply,
        sink: &mut impl ExchangeSink,
        cx: &ConnContext,
    ) -> Transition {
        let (head, stream) = BodyStream::open(reply, &self.call, cx);
        let end = stream.is_bodiless();
        if self.call.upstream_status == Some(101) && !stream.body.injected {
            self.upload = UploadStage::begin(&self.call, cx);
        }
        self.phase = Phase::Streaming(stream);
        self.call.note_response(&head, cx.now);
        self.call.note_open_watch(cx);
        sink.respond(&head, end);
        if end {
            return Break(Some(Effect::Finished));
        }
        Continue(())
    }
}

fn go_on_unless(effect: Option<Effect>) -> Transition {
    match effect {
        Some(effect) => Break(Some(effect)),
        None => Continue(()),
    }
}

/// Whether the `response` stage has to wait for the whole body.
fn must_gather(call: &Call, reply: &Reply, cx: &ConnContext) -> bool {
    // The journal tells what a write did even if a fault then keeps the answer from the client.
    let may_lose_result = call.witness.awaits_result()
        && (call.may_meet_rule(Stage::Response, cx) || call.may_meet_rule(Stage::Stream, cx));
    may_lose_result || Edits::may_be_wanted(call, reply, cx)
}
