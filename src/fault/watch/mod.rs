//! The `event` stage: takes a watch apart into events, and drops, repeats or edits them.

use std::time::Duration;

use super::gzip::{self, Inflater};
use super::{Backlog, ConnContext, Gate, MAX_EDITED, Step, patch};
use crate::k8s::status::Status;
use crate::k8s::watch::{Framing, Splitter};
use crate::profile::{Fault, Patch, Stage, Subject};

/// Every watch has one, so that a later switch knows where its events begin. With no rule about
/// it, it passes each piece on as it came.
pub struct Watch {
    /// Ready for the client.
    pub out: Backlog,
    pub gate: Gate,
    request: u64,
    framing: Framing,
    splitter: Splitter,
    /// Whether a rule may match its events.
    editing: bool,
    /// The event being gathered, or the whole one at the gate.
    event: Vec<u8>,
    /// How often the event at the gate is to be sent, and when it arrived.
    at_gate: Option<(usize, Duration)>,
    gzip: Option<Gzip>,
}

#[derive(Default)]
struct Gzip {
    inflater: Inflater,
    /// Once set, the client gets our members rather than the upstream's.
    rewriting: bool,
    broken: bool,
    plain: Backlog,
}

impl Watch {
    pub fn new(request: u64, framing: Framing, gzipped: bool) -> Self {
        Self {
            out: Backlog::default(),
            gate: Gate::default(),
            request,
            framing,
            splitter: Splitter::new(framing),
            editing: false,
            event: Vec::new(),
            at_gate: None,
            gzip: gzipped.then(Gzip::default),
        }
    }

    /// Takes up the rules in effect and releases a held event. Returns whether any may match.
    pub fn arm(&mut self, subject: &Subject, cx: &ConnContext) -> bool {
        self.gate = Gate::default();
        self.editing = cx
            .plan
            .rules_at(Stage::Event)
            .any(|(_, rule)| rule.matcher.may_hold(subject));
        self.editing
    }

    /// Works through `input` until `out` has something, or a fault needs the caller. `ended` says
    /// that no more will come, and `applies` judges the faults that are not about the event itself.
    pub fn advance(
        &mut self,
        input: &mut Backlog,
        ended: bool,
        subject: &Subject,
        cx: &ConnContext,
        applies: impl Fn(&Fault) -> bool,
    ) -> Option<Fault> {
        while self.out.is_empty() {
            if let Some((copies, arrived)) = self.at_gate {
                match self.gate.step(cx) {
                    Step::Held => break,
                    Step::Do(Fault::Drop) => self.at_gate = Some((0, arrived)),
                    Step::Do(Fault::Duplicate) => self.at_gate = Some((copies + 1, arrived)),
                    Step::Do(Fault::Patch(patch)) => {
                        self.event = self
                            .patched(&patch)
                            .unwrap_or(std::mem::take(&mut self.event))
                    }
                    Step::Do(fault) => return Some(fault),
                    Step::Open => self.release(copies, arrived),
                }
            } else if !self.take(input, cx) {
                if ended {
                    self.release(1, cx.now);
                }
                break;
            } else if let Some(event) = self.at_gate.and_then(|_| self.framing.read(&self.event)) {
                let picks = cx.plan.select(
                    Stage::Event,
                    &Subject {
                        event: Some(&event),
                        ..*subject
                    },
                    cx.now,
                    |fault| match fault {
                        Fault::Patch(patch) => self.patched(patch).is_some(),
                        other => applies(other),
                    },
                );
                self.gate = Gate::new(picks, Some(self.request), cx.now);
            }
        }
        None
    }

    /// Whether nothing is held here.
    pub fn is_drained(&self) -> bool {
        self.out.is_empty()
            && self.event.is_empty()
            && self.gzip.as_ref().is_none_or(|gzip| gzip.plain.is_empty())
    }

    /// The bytes of an ERROR event in this watch's encoding.
    pub fn error_event(&self, status: &Status) -> Vec<u8> {
        let event = self.framing.write_error(status);
        if self.gzip.is_some() {
            gzip::member(&event)
        } else {
            event
        }
    }

    /// Takes a step through `input`. False if there is nothing to take.
    fn take(&mut self, input: &mut Backlog, cx: &ConnContext) -> bool {
        let Some(gzip) = &mut self.gzip else {
            return self.take_plain(input, cx);
        };
        gzip.rewriting |= self.editing
            && !gzip.broken
            && gzip.inflater.between_members()
            && self.splitter.between_events();
        let (piece, arrived) = input.front().unwrap_or((&[], cx.now));
        if !gzip.rewriting {
            let mut rest = piece;
            while !gzip.broken {
                match gzip.inflater.step(rest) {
                    Ok((0, plain)) if plain.is_empty() => break,
                    Ok((used, plain)) => {
                        rest = &rest[used..];
                        skim(&mut self.splitter, &plain);
                    }
                    Err(_) => gzip.broken = true,
                }
            }
            self.out.push(piece, arrived);
            input.consume(piece.len());
            return !self.out.is_empty();
        } else if gzip.plain.is_empty() {
            let Ok((used, plain)) = gzip.inflater.step(piece) else {
                cx.note(
                    "the upstream sent a watch that is not valid gzip; the rest passes untouched",
                );
                (gzip.broken, gzip.rewriting) = (true, false);
                return true;
            };
            input.consume(used);
            gzip.plain.push(&plain, arrived);
            return used > 0 || !plain.is_empty();
        }
        let mut plain = std::mem::take(&mut gzip.plain);
        self.take_plain(&mut plain, cx);
        self.gzip.get_or_insert_default().plain = plain;
        true
    }

    fn take_plain(&mut self, input: &mut Backlog, cx: &ConnContext) -> bool {
        let Some((piece, arrived)) = input.front() else {
            return false;
        };
        let gathering = !self.event.is_empty() || self.editing && self.splitter.between_events();
        let used = if gathering || self.editing {
            self.splitter.advance(piece)
        } else {
            skim(&mut self.splitter, piece)
        };
        if !gathering {
            self.emit(&piece[..used], arrived);
        } else {
            self.event.extend_from_slice(&piece[..used]);
            if self.event.len() > MAX_EDITED {
                cx.note("a watch event over the limit of 16 MiB passes untouched");
                self.release(1, arrived);
            } else if self.splitter.between_events() {
                self.at_gate = Some((1, arrived));
            }
        }
        input.consume(used);
        true
    }

    fn release(&mut self, copies: usize, arrived: Duration) {
        let event = std::mem::take(&mut self.event);
        (self.at_gate, self.gate) = (None, Gate::default());
        if !event.is_empty() {
            (0..copies).for_each(|_| self.emit(&event, arrived));
        }
    }

    fn emit(&mut self, plain: &[u8], arrived: Duration) {
        match self.gzip {
            Some(_) => self.out.push(&gzip::member(plain), arrived),
            None => self.out.push(plain, arrived),
        }
    }

    fn patched(&self, patch: &Patch) -> Option<Vec<u8>> {
        let mut event = self.framing.to_json(&self.event)?;
        patch::patch(event.get_mut("object")?, patch).then(|| self.framing.write_json(&event))
    }
}

/// Follows `bytes` through the splitter without looking at the events, and returns their length.
fn skim(splitter: &mut Splitter, bytes: &[u8]) -> usize {
    let mut used = 0;
    while used < bytes.len() {
        used += splitter.advance(&bytes[used..]);
    }
    used
}
