//! Sends a response's body to the client, through the `event` and `stream` stages.

use std::time::Duration;

use super::call::Call;
use super::reply::{Reply, ReplyBody};
use super::sink::{BodyEnd, Effect, ExchangeSink};
use crate::fault::{
    BalancerBuffer, ConnContext, Gate, GateStep, ResponseTraits, Watch, applies, earliest, status,
};
use crate::k8s::request::{Request, Upgrade};
use crate::k8s::status::Status;
use crate::k8s::watch::Framing;
use crate::profile::{Fault, HoldSpec, Stage};
use crate::wire::head::Head;
use crate::wire::websocket::{Boundaries, NORMAL_CLOSE};

/// A response whose head has gone to the client.
#[derive(Default)]
pub(super) struct BodyStream {
    pub gate: Gate,
    pub body: ReplyBody,
    /// The Content-Length that the client was given.
    length: Option<u64>,
    watch: Option<Box<Watch>>,
    /// Where the frames end, if the connection has become a WebSocket.
    websocket: Option<Boundaries>,
    /// It stands before the gate from when a `buffer` fires until it is empty again.
    buffer: Option<Box<BalancerBuffer>>,
    /// Whether a piece that the gate splits is still to be one chunk, as it is behind a slow or
    /// failing network. It is not under `end` and `rechunk`, which make chunks of their own.
    keeps_chunks: bool,
    /// How much is still to come of a chunk whose size the client has been told.
    chunk_left: usize,
    /// An `end` has fired, and waits for the WebSocket frame or the chunk under way.
    ending_early: bool,
}

/// Why a stream has stopped moving.
pub(super) enum Stop {
    /// It needs more body, more room or a later time.
    Waiting,
    Fault(Fault),
    Ended(Effect),
}

impl BodyStream {
    /// Enters the `stream` stage. Returns the head to send, which rules may have changed.
    pub fn open(reply: Reply, call: &Call, cx: &ConnContext) -> (Head, Self) {
        let Reply { mut head, mut body } = reply;
        if let Some(error) = &call.watch_error
            && !body.injected
            && Framing::of(&call.request, &head).is_none()
        {
            let (own_head, event) = status::failed_watch(error, &call.request, &head, call.id);
            head = own_head;
            body = ReplyBody::injected(&event, cx.now);
        }
        let mut stream = Self {
            body,
            ..Self::default()
        };
        if !stream.body.injected {
            stream.read_framing(&head, call, cx);
            let rules_may_resize = stream.arm(call, cx) && !stream.is_bodiless();
            if rules_may_resize || call.watch_error.is_some() {
                remove_length(&mut head, &call.request);
            }
            if let Some(error) = &call.watch_error {
                stream.fail_watch(error, cx);
            }
        }
        if let Some(watch) = &mut stream.watch
            && cx.plan.needs_history()
            && let Some(lag) = cx.commons.past_lists.lag_of(&call.request, cx.plan.epoch)
        {
            watch.fall_behind(lag, cx);
        }
        stream.length = head.content_length();
        (head, stream)
    }

    /// Whether the body is known to be empty, so that the head can end the response.
    pub fn is_bodiless(&self) -> bool {
        self.body.unsent.is_empty() && self.body.ends_with_last_byte()
    }

    /// Takes up the rules in effect. Returns whether one may change the body's length or chunks.
    pub fn arm(&mut self, call: &Call, cx: &ConnContext) -> bool {
        let traits = self.traits(call);
        let picks = call.select(Stage::Stream, cx, |fault| {
            applies(fault, &call.request, traits)
        });
        let faults = || {
            picks
                .iter()
                .flat_map(|pick| &cx.plan.rule(pick.rule).faults)
        };
        let makes_chunks = faults().any(|fault| matches!(fault, Fault::End | Fault::Rechunk(_)));
        let mut may_resize = makes_chunks || faults().any(|fault| matches!(fault, Fault::Hold(_)));
        self.keeps_chunks = !picks.is_empty() && !makes_chunks;
        self.gate = call.gate(picks, cx);
        if let Some(watch) = &mut self.watch
            && self.length.is_none()
        {
            may_resize |= watch.arm(&call.subject(cx), cx);
        }
        may_resize
    }

    /// Whether nothing needs to look at the next bytes, so that they need not be copied here.
    pub fn is_clear(&self) -> bool {
        self.gate.is_empty()
            && self.watch.is_none()
            && self.websocket.is_none()
            && self.buffer.is_none()
            && self.chunk_left == 0
            && self.body.unsent.is_empty()
            && !self.body.injected
    }

    /// Sends all that may go now.
    pub fn advance(
        &mut self,
        call: &mut Call,
        sink: &mut impl ExchangeSink,
        cx: &ConnContext,
    ) -> Stop {
        loop {
            if self.ending_early && self.can_end_cleanly() {
                // What a buffer still holds comes after the point at which the stream was to end.
                self.buffer = None;
                self.end_with(&[], cx);
            }
            match self.step_gate(call, cx) {
                GateStep::Held => return Stop::Waiting,
                GateStep::Do(fault) => return Stop::Fault(fault),
                GateStep::Open => {}
            }
            if let Some(fault) = self.next_event(call, cx) {
                return Stop::Fault(fault);
            }
            if self.fill_buffer(cx) {
                continue;
            }
            if let Some(stop) = self.send_piece(call, sink, cx) {
                return stop;
            }
        }
    }

    pub fn end_early(&mut self, cx: &ConnContext) {
        if self.buffer.is_some() && self.event_gate().is_some() {
            // The events before this one are in the buffer, and are still to be sent.
            self.end_with(&[], cx);
        } else {
            self.ending_early = true;
        }
    }

    pub fn hold(&mut self, spec: HoldSpec, cx: &ConnContext) {
        if let Some(watch) = &mut self.watch {
            watch.hold(cx.commons.holds.begin(spec, cx.now));
        }
    }

    pub fn is_holding(&self) -> bool {
        self.watch.as_deref().is_some_and(Watch::is_holding)
    }

    /// Ends a watch with an ERROR event.
    pub fn fail_watch(&mut self, error: &Status, cx: &ConnContext) {
        if let Some(watch) = &self.watch {
            let event = watch.error_event(error);
            self.end_with(&event, cx);
        }
    }

    /// The gate of the watch event that is waiting, if one is.
    pub fn event_gate(&self) -> Option<&Gate> {
        self.watch.as_ref()?.gate()
    }

    /// Whether events or a buffer's bytes wait for room at the client, or for a hold's release.
    pub fn has_output_waiting(&self) -> bool {
        self.is_holding()
            || self
                .watch
                .as_ref()
                .is_some_and(|watch| !watch.out.is_empty())
            || self
                .buffer
                .as_ref()
                .is_some_and(|buffer| !buffer.out.is_empty())
    }

    pub fn deadline(&self) -> Option<Duration> {
        // While the stream is held its events are not looked at, so their time must not wake us.
        if self.gate.is_held() {
            return self.gate.deadline();
        }
        earliest(
            self.gate.deadline(),
            self.watch.as_deref().and_then(Watch::deadline),
        )
    }

    fn traits(&self, call: &Call) -> ResponseTraits {
        ResponseTraits {
            sized: self.length.is_some(),
            has_events: self.watch.is_some(),
            ..call.response_traits()
        }
    }

    /// Sets up whatever finds the frames and events in this response.
    fn read_framing(&mut self, head: &Head, call: &Call, cx: &ConnContext) {
        let request = &call.request;
        if head.status() == 101 && request.upgrade() == Upgrade::WebSocket {
            self.websocket = Some(Boundaries::default());
        }
        if !request.is_watch() {
            return;
        }
        if let Some(framing) = Framing::of(request, head) {
            let gzipped = head.lists("content-encoding", "gzip");
            self.watch = Some(Box::new(Watch::new(call.id, request, framing, gzipped)));
        } else if head.status() == 200 && call.may_meet_rule(Stage::Event, cx) {
            cx.note(
                "a watch that is neither JSON nor protobuf passes without the rules at `event`",
            );
        }
    }

    fn step_gate(&mut self, call: &Call, cx: &ConnContext) -> GateStep {
        let all_arrived_and_sent = self.body.end.is_some() && self.is_drained();
        let is_over = all_arrived_and_sent || self.length == Some(call.bytes_sent);
        // If the response ends before a rule's `after` is reached, the rule does not fire.
        if is_over && !self.gate.is_busy() {
            self.gate.disarm();
            return GateStep::Open;
        }
        self.gate.step(cx)
    }

    /// Has the watch, if this is one, bring out its next event. Returns a fault that it cannot do.
    fn next_event(&mut self, call: &Call, cx: &ConnContext) -> Option<Fault> {
        let watch = self.watch.as_mut()?;
        let traits = ResponseTraits {
            upgraded: self.websocket.is_some(),
            sized: false,
            has_events: true,
        };
        let ended = self.body.end.is_some();
        watch.advance(
            &mut self.body.unsent,
            ended,
            &call.subject(cx),
            cx,
            |fault| applies(fault, &call.request, traits),
        )
    }

    /// Moves bytes into the buffer, if there is one. Returns whether any moved.
    fn fill_buffer(&mut self, cx: &ConnContext) -> bool {
        let size = self.gate.buffer_size(cx);
        if size.is_none() && self.buffer.is_none() {
            return false;
        }
        let no_more_will_come = self.body.end.is_some() && self.is_source_drained();
        let buffer = self.buffer.get_or_insert_default();
        let Some(size) = size else {
            buffer.flush();
            if buffer.is_empty() {
                self.buffer = None;
            }
            return false;
        };
        if no_more_will_come || self.ending_early {
            buffer.flush();
        }
        match &mut self.watch {
            Some(watch) => buffer.fill(&mut watch.out, size),
            None => buffer.fill(&mut self.body.unsent, size),
        }
    }

    /// Sends the next piece. Returns `None` if it did and there may be more.
    fn send_piece(
        &mut self,
        call: &mut Call,
        sink: &mut impl ExchangeSink,
        cx: &ConnContext,
    ) -> Option<Stop> {
        let last_byte_ends = self.body.ends_with_last_byte()
            && self.gate.is_empty()
            && self.watch.is_none()
            && self.buffer.is_none();
        let queue = match (&mut self.buffer, &mut self.watch) {
            (Some(buffer), _) => &mut buffer.out,
            (None, Some(watch)) => &mut watch.out,
            (None, None) => &mut self.body.unsent,
        };
        let mut count = self
            .gate
            .allowance(queue.arrivals(), true, cx)
            .min(sink.room());
        if count == 0 {
            return Some(self.conclude(sink, cx));
        }
        if let Some(frames) = &mut self.websocket {
            count = frames.advance(&queue.bytes()[..count]);
        }
        if self.keeps_chunks
            && self.chunk_left == 0
            && let Some((piece, _)) = queue.front()
            && count < piece.len()
            && sink.open_chunk(piece.len())
        {
            self.chunk_left = piece.len();
        }
        if self.chunk_left > 0 {
            count = count.min(self.chunk_left);
            self.chunk_left -= count;
        }
        let end = last_byte_ends && count == queue.len();
        sink.send(&queue.bytes()[..count], end);
        queue.consume(count);
        call.bytes_sent += count as u64;
        self.gate.passed(count, cx);
        end.then_some(Stop::Ended(Effect::Finished))
    }

    /// Nothing can be sent now. Ends the response if that is because all of it has been sent.
    fn conclude(&mut self, sink: &mut impl ExchangeSink, cx: &ConnContext) -> Stop {
        self.gate.absorb(self.body.unsent.arrivals(), cx);
        self.body.unsent.shrink();
        if let Some(watch) = &mut self.watch {
            watch.out.shrink();
        }
        let Some((end, arrived)) = &self.body.end else {
            return Stop::Waiting;
        };
        if !self.is_drained() || !self.gate.is_due(*arrived, cx) {
            return Stop::Waiting;
        }
        let effect = match end {
            BodyEnd::Broken(code) => Effect::Broken(*code),
            BodyEnd::Complete(trailers) => {
                sink.end(trailers.as_ref());
                Effect::Finished
            }
        };
        self.body.end = None;
        Stop::Ended(effect)
    }

    /// Whether the client is between two WebSocket frames or chunks.
    fn can_end_cleanly(&self) -> bool {
        self.chunk_left == 0
            && self
                .websocket
                .as_ref()
                .is_none_or(Boundaries::between_frames)
    }

    /// Makes `last` the rest of the stream, after what a buffer holds.
    fn end_with(&mut self, last: &[u8], cx: &ConnContext) {
        let mut body = ReplyBody::injected(&[], cx.now);
        if let Some(mut buffer) = self.buffer.take() {
            buffer.flush();
            body.unsent = buffer.out;
        }
        body.unsent.push(last, cx.now);
        if self.websocket.is_some() {
            body.unsent.push(&NORMAL_CLOSE, cx.now);
        }
        *self = Self {
            body,
            length: self.length,
            chunk_left: self.chunk_left,
            ..Self::default()
        };
    }

    fn is_drained(&self) -> bool {
        self.is_source_drained() && self.buffer.as_deref().is_none_or(BalancerBuffer::is_empty)
    }

    /// Whether all that has arrived has gone to the client or into the buffer.
    fn is_source_drained(&self) -> bool {
        self.body.unsent.is_empty() && self.watch.as_deref().is_none_or(Watch::is_drained)
    }
}

/// Takes back the promise of a length, so that a fault may change the body.
fn remove_length(response: &mut Head, request: &Request) {
    if response.content_length().is_none() {
        return;
    }
    response.remove("content-length");
    if request.head.text(":version") != "HTTP/1.1" {
        return;
    }
    response.push("Transfer-Encoding", "chunked");
    // HTTP/1.0 has no chunks, so the response becomes HTTP/1.1 and says that the connection closes.
    if response.text(":version") == "HTTP/1.0" {
        response.remove(":version");
        response.remove("connection");
        response.push("Connection", "close");
    }
}
