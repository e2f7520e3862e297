//! Sends the response: its head, and then its body through the `event` and `stream` stages.

use super::faults::suits;
use super::{BodyEnd, Effect, Exchange, ExchangeSink, Phase};
use crate::fault::{Gate, Step, Watch};
use crate::k8s::watch::Framing;
use crate::profile::{Fault, Stage, Subject};
use crate::relay::ConnContext;

impl Exchange {
    pub(super) fn respond(
        &mut self,
        sink: &mut impl ExchangeSink,
        cx: &ConnContext,
    ) -> Option<Effect> {
        let mut head = self.response.take()?;
        (self.phase, self.gate, self.gathered) = (Phase::Streaming, Gate::default(), None);
        let empty =
            self.body.is_empty() && matches!(self.ending, Some((BodyEnd::Complete(None), _)));
        if !self.injected {
            self.websocket = (head.status() == 101 && self.request.upgrade == "websocket")
                .then(Default::default);
            let framing = self
                .request
                .is_watch()
                .then(|| Framing::of(&self.request.head, &head))
                .flatten();
            self.watch = framing.map(|framing| {
                Box::new(Watch::new(
                    self.id,
                    framing,
                    head.lists("content-encoding", "gzip"),
                ))
            });
            let reshaped = self.arm_stream(cx) && !empty || self.expiring && self.watch.is_some();
            if reshaped && head.content_length().is_some() {
                head.remove("content-length");
                if self.request.head.text(":version") == "HTTP/1.1" {
                    head.push("Transfer-Encoding", "chunked");
                    // HTTP/1.0 has no chunks.
                    if head.text(":version") == "HTTP/1.0" {
                        [":version", "connection"]
                            .iter()
                            .for_each(|name| head.remove(name));
                        head.push("Connection", "close");
                    }
                }
            }
            if self.expiring {
                self.expire_watch(cx);
            }
        }
        self.length = head.content_length();
        self.facts.answer(&head, cx.now);
        let end = empty && self.body.is_empty();
        sink.respond(&head, end);
        end.then_some(Effect::Finished)
    }

    /// Returns whether a rule may change the body's length or chunks.
    pub(super) fn arm_stream(&mut self, cx: &ConnContext) -> bool {
        let subject = Subject {
            request: Some(&self.request),
            code: self.facts.upstream_status,
            ..cx.subject()
        };
        let picks = cx.plan.select(Stage::Stream, &subject, cx.now, |fault| {
            self.can_take(fault)
        });
        let mut faults = picks
            .iter()
            .flat_map(|pick| &cx.plan.rule(pick.rule).faults);
        let reshaped = faults.any(|fault| matches!(fault, Fault::End | Fault::Rechunk(_)));
        self.gate = Gate::new(picks, Some(self.id), cx.now);
        let edited = self.length.is_none()
            && self
                .watch
                .as_mut()
                .is_some_and(|watch| watch.arm(&subject, cx));
        reshaped || edited
    }

    pub(super) fn stream(
        &mut self,
        sink: &mut impl ExchangeSink,
        cx: &ConnContext,
    ) -> Option<Effect> {
        loop {
            if self.ending_early
                && self
                    .websocket
                    .as_ref()
                    .is_none_or(|frames| frames.between_frames())
            {
                self.end_with(&[], cx);
            }
            // What is over before its trigger is no firing.
            let over =
                self.is_drained() && self.ending.is_some() || self.length == Some(self.facts.bytes);
            let step = if over && !self.gate.is_busy() {
                self.gate.disarm()
            } else {
                self.gate.step(cx)
            };
            let fault = match step {
                Step::Held => return None,
                Step::Do(fault) => Some(fault),
                Step::Open => self.next_event(cx),
            };
            if let Some(fault) = fault {
                match self.perform(fault, cx) {
                    None => continue,
                    effect => return effect,
                }
            }
            let complete = matches!(self.ending, Some((BodyEnd::Complete(None), _)));
            let may_end = complete && self.gate.is_empty() && self.watch.is_none();
            let queue = self
                .watch
                .as_mut()
                .map_or(&mut self.body, |watch| &mut watch.out);
            let mut count = self.gate.allowance(queue, true, cx).min(sink.room());
            if count == 0 {
                return self.conclude(sink, cx);
            } else if let Some(frames) = &mut self.websocket {
                count = frames.advance(&queue.bytes()[..count]);
            }
            let end = may_end && count == queue.len();
            sink.send(&queue.bytes()[..count], end);
            queue.consume(count);
            self.facts.bytes += count as u64;
            self.gate.passed(count, cx);
            if end {
                return Some(Effect::Finished);
            }
        }
    }

    /// Has the watch, if this is one, bring out its next event. Returns a fault that is not its to do.
    fn next_event(&mut self, cx: &ConnContext) -> Option<Fault> {
        let subject = Subject {
            request: Some(&self.request),
            code: self.facts.upstream_status,
            ..cx.subject()
        };
        let applies = |fault: &Fault| suits(fault, &self.request, self.websocket.is_some(), false);
        self.watch
            .as_mut()?
            .advance(&mut self.body, self.ending.is_some(), &subject, cx, applies)
    }

    /// Nothing can be sent now: ends the response if that is because all of it has been.
    fn conclude(&mut self, sink: &mut impl ExchangeSink, cx: &ConnContext) -> Option<Effect> {
        self.body.shrink();
        if let Some(watch) = &mut self.watch {
            watch.out.shrink();
        }
        let drained = self.is_drained();
        match self
            .ending
            .take_if(|(_, arrived)| drained && self.gate.is_due(*arrived, cx))?
            .0
        {
            BodyEnd::Broken(code) => Some(Effect::Broken(code)),
            BodyEnd::Complete(trailers) => {
                sink.end(trailers.as_ref());
                Some(Effect::Finished)
            }
        }
    }

    fn is_drained(&self) -> bool {
        self.body.is_empty() && self.watch.as_ref().is_none_or(|watch| watch.is_drained())
    }
}
