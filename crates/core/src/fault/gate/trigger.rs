//! Decides when a pick fires: at once, or at the point that its rule's `after` and `during` name.

use std::time::Duration;

use super::wake::{Wake, earliest};
use crate::fault::ConnContext;
use crate::profile::After;
use crate::schedule::{Pick, Plan};

/// What has gone through a gate.
pub(super) struct GateTraffic {
    began: Duration,
    /// When a byte last moved in either direction.
    pub last_activity: Duration,
    /// The bytes that went through.
    pub passed: u64,
}

/// A pick that has not fired yet.
pub(super) struct Armed {
    pub pick: Pick,
    /// It is `None` while the rule's window is shut.
    origin: Option<Origin>,
    /// When time alone may next trigger it, or open or shut its window.
    next_look: Option<Duration>,
}

/// The point from which an `after` is measured.
#[derive(Clone, Copy)]
struct Origin {
    time: Duration,
    passed: u64,
}

impl GateTraffic {
    pub fn since(began: Duration) -> Self {
        Self {
            began,
            last_activity: Duration::ZERO,
            passed: 0,
        }
    }
}

impl Armed {
    pub fn new(pick: Pick) -> Self {
        Self {
            pick,
            origin: None,
            next_look: None,
        }
    }

    /// If the answer is no and time alone may change it, `wake` is told when.
    pub fn has_triggered(
        &mut self,
        traffic: &GateTraffic,
        wake: &mut Wake,
        cx: &ConnContext,
    ) -> bool {
        if !cx.plan.rule(self.pick.rule).at.lasts() {
            return true;
        }
        // On a busy machine a short window can open and shut before the gate gets to run.
        while let Some(missed) = self.next_look.filter(|time| *time < cx.now) {
            if self.is_due_at(missed, traffic, cx.plan) {
                return true;
            }
        }
        if self.is_due_at(cx.now, traffic, cx.plan) {
            return true;
        }
        if let Some(time) = self.next_look {
            wake.by(time);
        }
        false
    }

    /// Says that another fault has held the subject until now, so no window was missed meanwhile.
    pub fn resume(&mut self) {
        self.next_look = None;
    }

    fn is_due_at(&mut self, moment: Duration, traffic: &GateTraffic, plan: &Plan) -> bool {
        self.next_look = plan.window_changes(self.pick.rule, moment);
        let Some(origin) = self.follow_window(moment, traffic, plan) else {
            return false;
        };
        let due = match plan.rule(self.pick.rule).after {
            None => return true,
            Some(After::Bytes(_)) => return self.bytes_left(traffic, plan) == Some(0),
            Some(After::Time(time)) => origin.time + time,
            Some(After::Idle(time)) => origin.time.max(traffic.last_activity) + time,
        };
        self.next_look = earliest(self.next_look, Some(due));
        due <= moment
    }

    /// How many more bytes may pass before it triggers, if it is counting bytes now.
    pub fn bytes_left(&self, traffic: &GateTraffic, plan: &Plan) -> Option<u64> {
        let Some(After::Bytes(count)) = plan.rule(self.pick.rule).after else {
            return None;
        };
        let counted = traffic.passed - self.origin?.passed;
        Some(count.saturating_sub(counted))
    }

    /// Starts measuring afresh each time that the rule's window opens.
    fn follow_window(
        &mut self,
        moment: Duration,
        traffic: &GateTraffic,
        plan: &Plan,
    ) -> Option<Origin> {
        self.origin = match (plan.window_opened(self.pick.rule, moment), self.origin) {
            (None, _) => None,
            (Some(opened), Some(origin)) if origin.time >= opened => Some(origin),
            (Some(opened), _) => Some(Origin {
                time: opened.max(traffic.began),
                passed: traffic.passed,
            }),
        };
        self.origin
    }
}
