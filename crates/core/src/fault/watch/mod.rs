//! The `event` stage: takes a watch apart into events, and holds, drops, repeats or edits them.
//!
//! Bytes go from the upstream's backlog through [`Unzipping`], if the watch is gzipped, then through
//! a [`Cutter`] that finds whole events, then through the gate of each event, and into `out`.

mod cutter;
mod observer;
mod rewind;
mod unzipping;

use std::collections::VecDeque;
use std::time::Duration;

use self::cutter::{Cut, Cutter};
use self::observer::EventObserver;
use self::rewind::SentEvents;
use self::unzipping::{Unzipped, Unzipping};
use super::behind::Lag;
use super::hold::{Hold, HoldEnd};
use super::{Backlog, ConnContext, Gate, GateStep, MAX_EDITED_MIB, earliest, gzip, patch};
use crate::k8s::request::Request;
use crate::k8s::status::Status;
use crate::k8s::watch::{Event, Framing};
use crate::profile::{Fault, Patch, Stage, Subject};

/// Every watch has one, so that a later switch knows where its events begin. While no rule is about
/// its events, it passes each piece on as it came.
pub struct Watch {
    /// What is ready for the client.
    pub out: Backlog,
    request: u64,
    framing: Framing,
    unzipping: Option<Unzipping>,
    cutter: Cutter,
    observer: EventObserver,
    /// Whether a rule may match its events.
    editing: bool,
    at_gate: Option<GatedEvent>,
    /// Present while a rule with `rewind` may match its events.
    sent: Option<Box<SentEvents>>,
    /// How late each event is to be, under a `behind`.
    lag: Option<Duration>,
    /// The holds that have fired, in order. No event goes on until they are all over.
    holds: VecDeque<Hold>,
    /// When to advance again, if a timed hold stopped the last advance.
    wake: Option<Duration>,
}

/// A whole event that rules have been asked about.
struct GatedEvent {
    frame: Vec<u8>,
    arrived: Duration,
    /// How many times it is to be sent.
    copies: usize,
    /// How many of the latest events, this one among them, are then to be sent again.
    rewind: usize,
    /// Whether it tells of an object, as a bookmark, an error and a WebSocket ping do not.
    is_change: bool,
    /// Whether it is one of the initial events of a `sendInitialEvents` watch. They stand for a
    /// list, so no hold keeps them back.
    is_listed: bool,
    gate: Gate,
}

impl Watch {
    pub fn new(id: u64, request: &Request, framing: Framing, gzipped: bool) -> Self {
        Self {
            out: Backlog::default(),
            request: id,
            observer: EventObserver::new(id, request, framing),
            framing,
            unzipping: gzipped.then(Unzipping::default),
            cutter: Cutter::new(framing),
            editing: false,
            at_gate: None,
            sent: None,
            lag: None,
            holds: VecDeque::new(),
            wake: None,
        }
    }

    /// Keeps it as far behind as the list that it carries on from.
    pub fn fall_behind(&mut self, lag: Lag, cx: &ConnContext) {
        match lag {
            Lag::Constant(time) => self.lag = Some(time),
            Lag::Until(end) => self.hold(cx.commons.holds.begin_until(end)),
        }
    }

    /// Keeps back the event at the gate, if there is one, and all that follow.
    pub fn hold(&mut self, hold: Hold) {
        self.holds.push_back(hold);
    }

    pub fn is_holding(&self) -> bool {
        !self.holds.is_empty()
    }

    /// Takes up the rules in effect and releases held events. Returns whether any rule may match.
    pub fn arm(&mut self, subject: &Subject, cx: &ConnContext) -> bool {
        if let Some(event) = &mut self.at_gate {
            event.gate = Gate::default();
        }
        self.holds.clear();
        self.lag = None;
        let candidates = || {
            let rules = cx.plan.rules_at(Stage::Event).map(|(_, rule)| rule);
            rules.filter(|rule| rule.matcher.may_hold(subject))
        };
        self.editing = candidates().next().is_some();
        self.sent = SentEvents::for_rules(candidates());
        self.editing
    }

    /// Works through `input` until `out` has something, or until a fault needs the caller. `ended`
    /// says that no more will come, and `applies` judges the faults that do not edit the event.
    pub fn advance(
        &mut self,
        input: &mut Backlog,
        ended: bool,
        subject: &Subject,
        cx: &ConnContext,
        applies: impl Fn(&Fault) -> bool,
    ) -> Option<Fault> {
        self.wake = None;
        let request = subject.request?;
        while self.out.is_empty() {
            if let Some(hold) = self.holds.front()
                && self.can_pause()
            {
                if !cx.commons.holds.is_over(hold, cx.now) {
                    self.wake = hold.deadline();
                    break;
                }
                if hold.expires {
                    return Some(Fault::Expire);
                }
                self.holds.pop_front();
                continue;
            }
            if let Some(event) = &mut self.at_gate {
                match event.gate.step(cx) {
                    GateStep::Held => break,
                    GateStep::Open => self.release(cx),
                    GateStep::Do(Fault::Drop) => event.copies = 0,
                    GateStep::Do(Fault::Duplicate) => event.copies += 1,
                    GateStep::Do(Fault::Rewind(events)) => {
                        event.rewind = event.rewind.max(events as usize);
                    }
                    GateStep::Do(Fault::Patch(patch)) => {
                        if let Some(edited) = patched(self.framing, &event.frame, &patch) {
                            event.frame = edited;
                        }
                    }
                    // The caller's match on these is exhaustive.
                    GateStep::Do(fault) => return Some(fault),
                }
                continue;
            }
            match self.next_cut(input, request, cx) {
                Some(Cut::Partial) => {}
                Some(Cut::Passing(bytes, arrived)) => self.emit(&bytes, arrived),
                Some(Cut::TooLarge(bytes, arrived)) => {
                    cx.note(&format!(
                        "a watch event over the limit of {MAX_EDITED_MIB} MiB passes untouched"
                    ));
                    self.emit(&bytes, arrived);
                }
                Some(Cut::Event(frame, arrived)) => {
                    self.admit(frame, arrived, subject, cx, &applies)
                }
                None if ended => {
                    // There is nothing left for a hold that has not begun to keep back.
                    self.holds.clear();
                    self.flush_partial_event(cx);
                    break;
                }
                None => break,
            }
        }
        None
    }

    /// The gate of the event that is waiting, if one is.
    pub fn gate(&self) -> Option<&Gate> {
        Some(&self.at_gate.as_ref()?.gate)
    }

    pub fn deadline(&self) -> Option<Duration> {
        earliest(self.wake, self.gate().and_then(Gate::deadline))
    }

    /// Whether nothing is held here.
    pub fn is_drained(&self) -> bool {
        self.out.is_empty()
            && self.at_gate.is_none()
            && self.holds.is_empty()
            && self.cutter.is_empty()
            && self.unzipping.as_ref().is_none_or(Unzipping::is_empty)
    }

    /// The bytes of an ERROR event in this watch's encoding.
    pub fn error_event(&self, status: &Status) -> Vec<u8> {
        let event = self.framing.write_error(status);
        match self.unzipping {
            Some(_) => gzip::member(&event),
            None => event,
        }
    }

    /// Whether the client is between two events, so that a hold may begin and a 410 may follow it.
    fn can_pause(&self) -> bool {
        let client_is_mid_event = self.cutter.is_empty() && !self.cutter.between_events();
        let client_is_mid_member = self
            .unzipping
            .as_ref()
            .is_some_and(Unzipping::is_client_mid_member);
        let is_listing = match &self.at_gate {
            Some(event) => event.is_listed,
            None => self.observer.is_listing(),
        };
        !is_listing && !client_is_mid_event && !client_is_mid_member
    }

    /// Takes one step through `input`. Returns `None` if there is nothing to take.
    fn next_cut(
        &mut self,
        input: &mut Backlog,
        request: &Request,
        cx: &ConnContext,
    ) -> Option<Cut> {
        let gather = self.editing || self.is_holding() || self.lag.is_some();
        let peek = self.observer.is_looking(cx);
        let mut see = |frame: &[u8]| _ = self.observer.see(frame, cx.now, request, cx);
        let Some(unzipping) = &mut self.unzipping else {
            if gather || !self.cutter.is_empty() {
                return self.cutter.cut(input, gather, peek, &mut see);
            }
            self.cutter.follow(input.front()?.0, peek, &mut see);
            self.pass_piece(input);
            return Some(Cut::Partial);
        };
        if gather && self.cutter.between_events() {
            unzipping.take_over();
        }
        match unzipping.step(input, cx.now, |plain| {
            self.cutter.follow(plain, peek, &mut see)
        }) {
            Unzipped::NeedsInput => return None,
            Unzipped::Plain(plain) => return self.cutter.cut(plain, gather, peek, &mut see),
            Unzipped::Again => {}
            Unzipped::PassPiece => self.pass_piece(input),
            Unzipped::Invalid => {
                cx.note(
                    "the upstream sent a watch that is not valid gzip; the rest passes untouched",
                );
                self.flush_partial_event(cx);
            }
        }
        Some(Cut::Partial)
    }

    /// Enters the `event` stage with a whole frame.
    fn admit(
        &mut self,
        frame: Vec<u8>,
        arrived: Duration,
        watch: &Subject,
        cx: &ConnContext,
        applies: impl Fn(&Fault) -> bool,
    ) {
        let is_listed = self.observer.is_listing();
        let mut gate = Gate::default();
        let mut is_change = false;
        self.framing = self.framing.as_shown_by(&frame);
        if let Some(request) = watch.request
            && let Some(event) = self.observer.see(&frame, arrived, request, cx)
        {
            is_change = !matches!(&*event.kind, "BOOKMARK" | "ERROR");
            self.keep_lag(&event.identity.version, arrived, cx);
            gate = self.gate_for(&event.to_event(), &frame, watch, cx, |fault| {
                applies(fault) && !(is_listed && matches!(fault, Fault::Hold(_)))
            });
        }
        self.at_gate = Some(GatedEvent {
            frame,
            arrived,
            copies: 1,
            rewind: 0,
            is_change,
            is_listed,
            gate,
        });
    }

    /// Under a `behind`, holds the next event until the lag has passed since its version was made.
    fn keep_lag(&mut self, version: &str, arrived: Duration, cx: &ConnContext) {
        let Some(lag) = self.lag else {
            return;
        };
        let first_seen = version
            .parse()
            .ok()
            .and_then(|version| cx.commons.history.time_of(version));
        let made = first_seen.unwrap_or(arrived).min(arrived);
        self.hold(cx.commons.holds.begin_until(HoldEnd::At(made + lag)));
    }

    fn gate_for(
        &self,
        event: &Event,
        frame: &[u8],
        watch: &Subject,
        cx: &ConnContext,
        applies: impl Fn(&Fault) -> bool,
    ) -> Gate {
        let subject = Subject {
            event: Some(event),
            ..*watch
        };
        let picks = cx.plan.select(Stage::Event, &subject, cx.now, |fault| {
            if let Fault::Patch(patch) = fault {
                return patched(self.framing, frame, patch).is_some();
            }
            applies(fault)
        });
        tracing::trace!(request = self.request, event = ?event.kind, name = ?event.name, picks = picks.len(), "event stage");
        Gate::new(picks, Some(self.request), cx.now)
    }

    fn release(&mut self, cx: &ConnContext) {
        let Some(event) = self.at_gate.take() else {
            return;
        };
        for _ in 0..event.copies {
            self.emit(&event.frame, event.arrived);
        }
        let Some(sent) = &mut self.sent else {
            return;
        };
        if event.is_change && event.copies > 0 {
            sent.add(event.frame, cx);
        }
        for frame in sent.latest(event.rewind, cx) {
            self.emit(&frame, event.arrived);
        }
    }

    /// Sends the start of an event whose end will never come.
    fn flush_partial_event(&mut self, cx: &ConnContext) {
        let partial = self.cutter.take_partial();
        if !partial.is_empty() {
            self.emit(&partial, cx.now);
        }
    }

    /// Moves the first piece of `input` to `out` exactly as it came.
    fn pass_piece(&mut self, input: &mut Backlog) {
        if let Some((piece, arrived)) = input.front() {
            self.out.push(piece, arrived);
            input.consume(piece.len());
        }
    }

    fn emit(&mut self, plain: &[u8], arrived: Duration) {
        match self.unzipping {
            Some(_) => self.out.push(&gzip::member(plain), arrived),
            None => self.out.push(plain, arrived),
        }
    }
}

/// The event with `patch` applied, or `None` if it is not JSON or the patch does not fit.
fn patched(framing: Framing, frame: &[u8], patch: &Patch) -> Option<Vec<u8>> {
    let mut event = framing.to_json(frame)?;
    if !patch::apply(event.get_mut("object")?, patch) {
        return None;
    }
    Some(framing.write_json(&event))
}
