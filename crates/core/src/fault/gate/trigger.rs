//! Decides when a pick fires: at once, or at the point that its rule's `after` and `during` name.

use std::time::Duration;

use super::wake::Wake;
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
        Self { pick, origin: None }
    }

    /// If the answer is no and time alone may change it, `wake` is told when.
    pub fn has_triggered(
        &mut self,
        traffic: &GateTraffic,
        wake: &mut Wake,
        cx: &ConnContext,
    ) -> bool {
        let rule = cx.plan.rule(self.pick.rule);
        if !rule.at.lasts() {
            return true;
        }
        if let Some(change) = cx.plan.window_changes(self.pick.rule, cx.now) {
            wake.by(change);
        }
        let Some(origin) = self.follow_window(traffic, cx) else {
            return false;
        };
        let due = match rule.after {
            None => return true,
            Some(After::Bytes(_)) => return self.bytes_left(traffic, cx.plan) == Some(0),
            Some(After::Time(time)) => origin.time + time,
            Some(After::Idle(time)) => origin.time.max(traffic.last_activity) + time,
        };
        if due > cx.now {
            wake.by(due);
        }
        due <= cx.now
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
    fn follow_window(&mut self, traffic: &GateTraffic, cx: &ConnContext) -> Option<Origin> {
        self.origin = match (cx.plan.window_opened(self.pick.rule, cx.now), self.origin) {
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
