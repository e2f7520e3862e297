//! One request and its response, through the `request`, `response`, `stream` and `event` stages.
//! HTTP/1.1 and HTTP/2 both feed an [`Exchange`] and give it their [`ExchangeSink`] to write to.

mod faults;
mod record;
mod stream;

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::{ConnContext, Signal};
use crate::fault::stale::Answer;
use crate::fault::{Backlog, Gate, MAX_EDITED, Step, Watch, earliest, patch};
use crate::k8s::kubeconfig::Url;
use crate::k8s::request::Request;
use crate::profile::{Fault, GoAway, Stage, Subject};
use crate::wire::head::Head;
use crate::wire::websocket::Boundaries;

/// What a protocol does for an exchange.
pub trait ExchangeSink {
    fn forward(&mut self, request: &Head);
    fn respond(&mut self, response: &Head, end: bool);
    /// How many bytes of body the client can take now.
    fn room(&self) -> usize;
    fn send(&mut self, data: &[u8], end: bool);
    fn end(&mut self, trailers: Option<&Head>);
}

/// What an exchange needs its relay to do.
pub enum Effect {
    /// The whole response has been written.
    Finished,
    /// The upstream broke off, with this HTTP/2 code, and all before that has been written.
    Broken(u32),
    ResetStream(u32),
    GoAway(GoAway),
    Connection(Signal),
}

pub enum BodyEnd {
    /// With trailers, if any.
    Complete(Option<Head>),
    Broken(u32),
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// At the `request` stage.
    Admitting,
    Awaiting,
    /// Reading the whole body, for `stale` or `patch`.
    Gathering,
    /// At the `response` stage.
    Answering,
    /// At the `stream` and `event` stages.
    Streaming,
}

pub struct Exchange {
    id: u64,
    request: Request,
    phase: Phase,
    /// For the stage that the phase is at.
    gate: Gate,
    /// Until it is sent.
    response: Option<Head>,
    body: Backlog,
    ending: Option<(BodyEnd, Duration)>,
    /// The Content-Length that the client was given.
    length: Option<u64>,
    watch: Option<Box<Watch>>,
    websocket: Option<Boundaries>,
    gathered: Option<Box<Gathered>>,
    /// The rest of the response is ours, and the upstream is no longer heard.
    injected: bool,
    /// A watch that is to get its 410 as soon as the upstream shows the encoding.
    expiring: bool,
    /// An `end` waits for the WebSocket frame under way.
    ending_early: bool,
    facts: record::Facts,
}

#[derive(Default)]
struct Gathered {
    previous: Option<Arc<Answer>>,
    document: Option<Value>,
}

impl Exchange {
    pub fn new(head: Head, cx: &ConnContext) -> Self {
        let mut exchange = Self {
            id: cx.request_ids.next(),
            request: Request::new(head, cx.client.http2),
            phase: Phase::Admitting,
            gate: Gate::default(),
            response: None,
            body: Backlog::default(),
            ending: None,
            length: None,
            watch: None,
            websocket: None,
            gathered: None,
            injected: false,
            expiring: false,
            ending_early: false,
            facts: record::Facts {
                started: cx.now,
                ..Default::default()
            },
        };
        exchange.arm(Stage::Request, cx);
        exchange
    }

    pub fn request(&self) -> &Request {
        &self.request
    }

    pub fn on_response(&mut self, head: Head) {
        if self.phase == Phase::Awaiting && !self.injected {
            self.facts.upstream_status = Some(head.status());
            self.response = Some(head);
        }
    }

    /// Takes body from the upstream. Returns true if `end` went straight out, so that the exchange is finished.
    pub fn on_data(
        &mut self,
        data: &[u8],
        end: bool,
        sink: &mut impl ExchangeSink,
        cx: &ConnContext,
    ) -> bool {
        if self.injected {
            return false;
        }
        let untouched = self.phase == Phase::Streaming
            && self.gate.is_empty()
            && self.watch.is_none()
            && self.websocket.is_none();
        if untouched && self.body.is_empty() && data.len() <= sink.room() {
            self.facts.bytes += data.len() as u64;
            sink.send(data, end);
            return end;
        }
        self.body.push(data, cx.now);
        if end {
            self.on_end(BodyEnd::Complete(None), cx);
        }
        false
    }

    pub fn on_end(&mut self, ending: BodyEnd, cx: &ConnContext) {
        if !self.injected {
            self.ending.get_or_insert((ending, cx.now));
        }
    }

    /// Notes bytes from the client.
    pub fn note_activity(&mut self, cx: &ConnContext) {
        self.gate.note_activity(cx.now);
    }

    /// Does all that can be done now. After an effect that leaves it open, call again.
    pub fn advance(&mut self, sink: &mut impl ExchangeSink, cx: &ConnContext) -> Option<Effect> {
        loop {
            match self.phase {
                Phase::Awaiting => match (&self.response, &self.ending) {
                    (Some(_), _) if self.should_gather(cx) => self.phase = Phase::Gathering,
                    (Some(_), _) => self.arm(Stage::Response, cx),
                    (None, Some((BodyEnd::Broken(code), _))) => return Some(Effect::Broken(*code)),
                    (None, _) => return None,
                },
                Phase::Gathering if self.ending.is_none() && self.body.len() <= MAX_EDITED => {
                    return None;
                }
                Phase::Gathering => {
                    self.examine_body(cx);
                    self.arm(Stage::Response, cx);
                }
                Phase::Streaming => return self.stream(sink, cx),
                Phase::Admitting | Phase::Answering => {
                    let effect = match self.gate.step(cx) {
                        Step::Held => return None,
                        Step::Do(fault) => self.perform(fault, cx),
                        Step::Open if self.phase == Phase::Answering => self.respond(sink, cx),
                        Step::Open => {
                            self.forward(sink, cx);
                            None
                        }
                    };
                    if effect.is_some() {
                        return effect;
                    }
                }
            }
        }
    }

    /// Releases what the old profile held, and lets the new one at an open stream.
    pub fn rearm(&mut self, cx: &ConnContext) {
        (self.gate, self.expiring) = (
            Gate::default(),
            self.expiring && self.phase != Phase::Admitting,
        );
        if self.phase == Phase::Streaming && !self.injected {
            self.arm_stream(cx);
        }
    }

    /// How much of the upstream's body waits for the client, and so should hold the upstream back.
    pub fn queued(&self) -> usize {
        if self.phase == Phase::Gathering {
            0
        } else {
            self.body.len()
        }
    }

    /// Whether it must be advanced again even if nothing arrives for it.
    pub fn is_waiting(&self) -> bool {
        self.deadline().is_some()
            || !self.body.is_empty()
            || self
                .watch
                .as_ref()
                .is_some_and(|watch| !watch.out.is_empty())
    }

    pub fn deadline(&self) -> Option<Duration> {
        // While the stream is held its events are not looked at, so their time must not wake us.
        let event = self
            .watch
            .as_ref()
            .filter(|_| !self.gate.is_held())
            .and_then(|watch| watch.gate.deadline());
        earliest(self.gate.deadline(), event)
    }

    pub fn is_held(&self) -> bool {
        self.gates().any(Gate::is_held)
    }

    /// Whether the client's body must wait.
    pub fn holds_upload(&self) -> bool {
        self.gate.is_held()
    }

    /// Whether it can still give the client something with no more from the upstream.
    pub fn has_more_to_give(&self) -> bool {
        let complete = matches!(self.ending, Some((BodyEnd::Complete(_), _)));
        let answered = self.facts.upstream_status.is_some()
            && self.deadline().is_some()
            && (self.is_held() || !self.body.is_empty());
        (complete || answered) && !self.gates().any(Gate::is_stalled)
    }

    fn gates(&self) -> impl Iterator<Item = &Gate> {
        [&self.gate]
            .into_iter()
            .chain(self.watch.as_ref().map(|watch| &watch.gate))
    }

    fn subject<'a>(&'a self, cx: &ConnContext<'a>) -> Subject<'a> {
        Subject {
            request: Some(&self.request),
            code: self.facts.upstream_status,
            ..cx.subject()
        }
    }

    /// Enters the `request` or `response` stage.
    fn arm(&mut self, stage: Stage, cx: &ConnContext) {
        let picks = cx.plan.select(stage, &self.subject(cx), cx.now, |fault| {
            self.can_take(fault)
        });
        self.gate = Gate::new(picks, Some(self.id), cx.now);
        self.phase = if stage == Stage::Request {
            Phase::Admitting
        } else {
            Phase::Answering
        };
    }

    fn forward(&mut self, sink: &mut impl ExchangeSink, cx: &ConnContext) {
        let stage = if self.request.is_watch() {
            Stage::Event
        } else {
            Stage::Response
        };
        if cx.plan.may_edit(&self.subject(cx), |at, fault| {
            at == stage && matches!(fault, Fault::Patch(_))
        }) {
            patch::prefer_json(&mut self.request.head);
        }
        readdress(cx.upstream, &mut self.request.head, self.request.http2);
        sink.forward(&self.request.head);
        (self.phase, self.gate) = (Phase::Awaiting, Gate::default());
    }
}

/// Addresses a request to the upstream as the client would have without us.
fn readdress(upstream: &Url, head: &mut Head, http2: bool) {
    head.replace(
        if http2 { ":authority" } else { "host" },
        upstream.authority.as_bytes(),
    );
    if !upstream.path.is_empty() {
        let path = [
            upstream.path.as_bytes(),
            head.get(":path").unwrap_or_default(),
        ]
        .concat();
        head.replace(":path", &path);
    }
    if !upstream.is_tls() {
        head.remove("authorization");
    }
}
