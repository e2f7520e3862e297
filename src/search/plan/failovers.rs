//! The trials in which another replica takes over from the leader.

use kubefault_text::conventions::{Role, role};
use serde_json::json;

use super::draft::{Draft, Drafts, Priority};
use super::kind::TrialKind;
use super::omission::Omission;
use super::requests;
use super::scope::Scope;
use super::target::PlanTarget;
use crate::course::DELETE;
use crate::journal::Journal;
use crate::oracle::START;

/// A leader renews its Lease again and again. A lock is written twice.
const FEWEST_RENEWALS: usize = 3;

/// Each of these waits out a lease, so only a few moments are tried.
pub fn plan(journal: &Journal, targets: &[PlanTarget], scope: &Scope, drafts: &mut Drafts) {
    if !scope.includes(TrialKind::Failover) || !scope.is_controller || !is_elected(journal) {
        return;
    }
    if !scope.has_room_for_a_standby {
        drafts.omissions.add(Omission::NoStandby);
        return;
    }
    let steps = journal.steps.iter().filter(|step| step.name != START);
    let mut writes_by_step = steps.map(|step| requests::writes_in(&step.name, targets, scope));
    let writes = writes_by_step
        .find(|writes| !writes.is_empty())
        .unwrap_or_default();
    if let Some(first) = writes.first() {
        drafts.add(draft(first, "freeze"));
        drafts.add(draft(first, "cut-off"));
    }
    if let [_, .., last] = &writes[..] {
        drafts.add(draft(last, "freeze"));
    }
    if let Some(first) = requests::writes_in(DELETE, targets, scope).first() {
        drafts.add(draft(first, "freeze"));
    }
}

fn is_elected(journal: &Journal) -> bool {
    let mut writes = journal.requests.iter().filter(|request| {
        role(&request.group, &request.resource) == Some(Role::Lease)
            && request.operation().is_write()
            && request.applied()
    });
    let Some(first) = writes.next() else {
        return false;
    };
    let renewals = writes.filter(|write| write.object_name() == first.object_name());
    first.step.as_deref() == Some(START) && renewals.count() >= FEWEST_RENEWALS
}

fn draft(write: &PlanTarget, fault: &str) -> Draft {
    let label = write.label();
    let how = if fault == "freeze" {
        "frozen"
    } else {
        "cut off"
    };
    let write_label = label.trim_end_matches(" #1");
    Draft {
        kind: TrialKind::Failover,
        priority: Priority::First,
        key: format!("{fault} {}", write.aim.key),
        step: write.aim.step.clone(),
        cause: format!("the leader is {how} past its lease at \"{write_label}\""),
        target: format!("{label}, {how}"),
        rules: vec![requests::rule(
            write,
            &json!({"at": "request", "fault": fault}),
        )],
    }
}
