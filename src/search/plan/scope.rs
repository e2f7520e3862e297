//! What a plan may hold.

use super::kind::TrialKind;
use super::target::Recorded;
use crate::course::Course;

/// What the user asked for, and what is known about the command.
pub struct Scope<'a> {
    /// Empty for the default kinds.
    pub kinds: &'a [TrialKind],
    pub in_sandbox: bool,
    pub in_envtest: bool,
    pub is_controller: bool,
    /// Whether kubefault makes the steps itself, from samples.
    pub has_samples: bool,
    /// Whether a second process of the controller could run beside the first.
    pub has_room_for_a_standby: bool,
    /// The course that the runs took, if not the usual one.
    pub course: Option<&'a Course>,
    /// Whether the command keeps state outside the cluster, which `--observe` shows.
    pub has_outside_state: bool,
    /// Whether `--only` and `--skip` let a request be a target.
    pub is_chosen: &'a dyn Fn(&Recorded) -> bool,
}

impl Scope<'_> {
    pub fn includes(&self, kind: TrialKind) -> bool {
        if self.course.is_some() && !kind.is_tried_in_added_steps() {
            return false;
        }
        if !self.kinds.is_empty() {
            // Pairs need first faults to follow from.
            let lacks_first_faults = self.kinds.contains(&TrialKind::Pair)
                && !self.kinds.iter().any(|it| it.can_lead_a_pair());
            return self.kinds.contains(&kind) || lacks_first_faults && kind.can_lead_a_pair();
        }
        if self.in_envtest {
            // The controller lives in the tests' process, so it cannot crash by itself.
            return !matches!(kind, TrialKind::Crash | TrialKind::Pair) && kind.is_default(true);
        }
        kind.is_default(self.in_sandbox)
    }

    /// Whether the requests are those of a controller, which may be within a test suite.
    pub(super) fn has_controller(&self) -> bool {
        self.is_controller || self.in_envtest
    }
}
