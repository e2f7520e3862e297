//! What a plan may hold.

use super::kind::TrialKind;
use super::target::Recorded;

/// What the user asked for, and what is known about the command.
pub struct Scope<'a> {
    /// Empty for the default kinds.
    pub kinds: &'a [TrialKind],
    pub in_sandbox: bool,
    pub in_envtest: bool,
    pub is_controller: bool,
    /// Whether the command keeps state outside the cluster, which `--observe` shows.
    pub has_outside_state: bool,
    /// Whether `--only` and `--skip` let a request be a target.
    pub is_chosen: &'a dyn Fn(&Recorded) -> bool,
}

impl Scope<'_> {
    pub(super) fn includes(&self, kind: TrialKind) -> bool {
        if !self.kinds.is_empty() {
            return self.kinds.contains(&kind);
        }
        if self.in_envtest {
            // The controller lives in the tests' process, so it cannot crash by itself.
            return kind != TrialKind::Crash && kind.is_default(true);
        }
        kind.is_default(self.in_sandbox)
    }

    /// Whether the requests are those of a controller, which may be within a test suite.
    pub(super) fn has_controller(&self) -> bool {
        self.is_controller || self.in_envtest
    }
}
