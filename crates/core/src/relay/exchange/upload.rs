//! The `stream` stage for what the client sends: a request's body, or its side of an upgrade.

use std::time::Duration;

use super::call::Call;
use crate::fault::{Arrivals, ConnContext, Gate, GateStep, applies};
use crate::profile::{Fault, Stage};

/// How far an upload has got, as the rules with `direction: upload` see it.
pub(super) enum UploadStage {
    /// The request has a body, and has not been forwarded.
    Pending,
    /// It is under way, and no rule has picked it.
    Free,
    Gated(Box<UploadGate>),
    /// The request has no body, or all of it has gone.
    Over,
}

/// The bytes stay with the relay, which asks how many of them may go.
pub struct UploadGate {
    gate: Gate,
    waiting: Arrivals,
}

impl UploadStage {
    /// Lets the rules in effect pick an upload that is under way.
    pub fn begin(call: &Call, cx: &ConnContext) -> Self {
        let picks = cx
            .plan
            .select_upload(Stage::Stream, &call.subject(cx), cx.now, |fault| {
                applies(fault, &call.request, call.response_traits())
            });
        if picks.is_empty() {
            return Self::Free;
        }
        tracing::debug!(
            request = call.id,
            picks = picks.len(),
            "the upload is picked"
        );
        Self::Gated(Box::new(UploadGate {
            gate: call.gate(picks, cx),
            waiting: Arrivals::default(),
        }))
    }

    pub fn is_under_way(&self) -> bool {
        matches!(self, Self::Free | Self::Gated(_))
    }

    pub fn gate(&self) -> Option<&UploadGate> {
        match self {
            Self::Gated(gate) => Some(gate),
            Self::Pending | Self::Free | Self::Over => None,
        }
    }

    pub fn gate_mut(&mut self) -> Option<&mut UploadGate> {
        match self {
            Self::Gated(gate) => Some(gate),
            Self::Pending | Self::Free | Self::Over => None,
        }
    }
}

impl UploadGate {
    /// How many may go now, of the `waiting` bytes that the relay holds.
    pub fn allowance(&mut self, waiting: usize, cx: &ConnContext) -> usize {
        self.waiting.grow_to(waiting, cx.now);
        if self.gate.is_held() {
            return 0;
        }
        self.gate.allowance(&self.waiting, false, cx)
    }

    /// Counts bytes of `body` that went, which with their framing were `taken` of those waiting.
    pub fn passed(&mut self, body: usize, taken: usize, cx: &ConnContext) {
        self.waiting.consume(taken);
        self.gate.passed(body, cx);
    }

    pub fn is_stalled(&self) -> bool {
        self.gate.is_stalled()
    }

    /// Fires the rules whose time has come. Returns a fault that the exchange must carry out.
    pub(super) fn step(&mut self, cx: &ConnContext) -> Option<Fault> {
        match self.gate.step(cx) {
            GateStep::Do(fault) => Some(fault),
            GateStep::Open | GateStep::Held => None,
        }
    }

    pub(super) fn note_activity(&mut self, now: Duration) {
        self.gate.note_activity(now);
    }

    pub(super) fn deadline(&self) -> Option<Duration> {
        self.gate.deadline()
    }
}
