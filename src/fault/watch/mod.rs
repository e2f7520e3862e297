//! The `event` stage: takes a watch apart into events, and drops, repeats or edits them.
//!
//! Bytes go from the upstream's backlog through [`Unzipping`], if the watch is gzipped, then through
//! a [`Cutter`] that finds whole events, then through the gate of each event, and into `out`.

mod cutter;
mod unzipping;

use std::time::Duration;

use self::cutter::{Cut, Cutter};
use self::unzipping::{Unzipped, Unzipping};
use super::{Backlog, ConnContext, Gate, MAX_EDITED_MIB, Step, gzip, patch};
use crate::k8s::status::Status;
use crate::k8s::watch::Framing;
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
    /// Whether a rule may match its events.
    editing: bool,
    at_gate: Option<GatedEvent>,
}

/// A whole event that rules have been asked about.
struct GatedEvent {
    frame: Vec<u8>,
    arrived: Duration,
    /// How many times it is to be sent.
    copies: usize,
    gate: Gate,
}

impl Watch {
    pub fn new(request: u64, framing: Framing, gzipped: bool) -> Self {
        Self {
            out: Backlog::default(),
            request,
            framing,
            unzipping: gzipped.then(Unzipping::default),
            cutter: Cutter::new(framing),
            editing: false,
            at_gate: None,
        }
    }

    /// Takes up the rules in effect and releases a held event. Returns whether any rule may match.
    pub fn arm(&mut self, subject: &Subject, cx: &ConnContext) -> bool {
        if let Some(event) = &mut self.at_gate {
            event.gate = Gate::default();
        }
        let mut rules = cx.plan.rules_at(Stage::Event);
        self.editing = rules.any(|(_, rule)| rule.matcher.may_hold(subject));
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
        while self.out.is_empty() {
            if let Some(event) = &mut self.at_gate {
                match event.gate.step(cx) {
                    Step::Held => break,
                    Step::Open => self.release(),
                    Step::Do(Fault::Drop) => event.copies = 0,
                    Step::Do(Fault::Duplicate) => event.copies += 1,
                    Step::Do(Fault::Patch(patch)) => {
                        if let Some(edited) = patched(self.framing, &event.frame, &patch) {
                            event.frame = edited;
                        }
                    }
                    // The caller's match on these is exhaustive.
                    Step::Do(fault) => return Some(fault),
                }
                continue;
            }
            match self.next_cut(input, cx) {
                Some(Cut::Partial) => {}
                Some(Cut::Passing(bytes, arrived)) => self.emit(&bytes, arrived),
                Some(Cut::TooLarge(bytes, arrived)) => {
                    cx.note(&format!(
                        "a watch event over the limit of {MAX_EDITED_MIB} MiB passes untouched"
                    ));
                    self.emit(&bytes, arrived);
                }
                Some(Cut::Event(frame, arrived)) => {
                    let gate = self.gate_for(&frame, subject, cx, &applies);
                    self.at_gate = Some(GatedEvent {
                        frame,
                        arrived,
                        copies: 1,
                        gate,
                    });
                }
                None if ended => {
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

    /// Whether nothing is held here.
    pub fn is_drained(&self) -> bool {
        self.out.is_empty()
            && self.at_gate.is_none()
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

    /// Takes one step through `input`. Returns `None` if there is nothing to take.
    fn next_cut(&mut self, input: &mut Backlog, cx: &ConnContext) -> Option<Cut> {
        let Some(unzipping) = &mut self.unzipping else {
            if self.editing || !self.cutter.is_empty() {
                return self.cutter.cut(input, self.editing);
            }
            self.cutter.follow(input.front()?.0);
            self.pass_piece(input);
            return Some(Cut::Partial);
        };
        if self.editing && self.cutter.between_events() {
            unzipping.take_over();
        }
        match unzipping.step(input, cx.now, |plain| self.cutter.follow(plain)) {
            Unzipped::NeedsInput => return None,
            Unzipped::Plain(plain) => return self.cutter.cut(plain, self.editing),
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

    fn gate_for(
        &self,
        frame: &[u8],
        watch: &Subject,
        cx: &ConnContext,
        applies: impl Fn(&Fault) -> bool,
    ) -> Gate {
        let Some(event) = self.framing.read(frame) else {
            return Gate::default();
        };
        let subject = Subject {
            event: Some(&event),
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

    fn release(&mut self) {
        let Some(event) = self.at_gate.take() else {
            return;
        };
        for _ in 0..event.copies {
            self.emit(&event.frame, event.arrived);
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
