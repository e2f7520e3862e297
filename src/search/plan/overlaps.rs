//! The trials in which the sample is edited or deleted in the middle of a step.

use serde_json::json;

use super::draft::{Draft, Drafts, Priority};
use super::kind::TrialKind;
use super::requests;
use super::scope::Scope;
use super::target::PlanTarget;
use crate::course::{CREATE, DELETE, EDIT, UNDO};
use crate::journal::Journal;

pub fn plan(journal: &Journal, targets: &[PlanTarget], scope: &Scope, drafts: &mut Drafts) {
    if !scope.includes(TrialKind::Overlap) || !scope.has_samples {
        return;
    }
    let began = journal.step_beginnings();
    let steps: Vec<&str> = began.map(|step| step.name.as_str()).collect();
    let applies = |step: &&str| [CREATE, EDIT, UNDO].contains(step) || step.starts_with("update-");
    let applying: Vec<&str> = steps.iter().copied().filter(applies).collect();

    for step in steps {
        let writes = requests::writes_in(step, targets, scope);
        let place = applying.iter().position(|it| *it == step);
        let later = place.map_or(&[][..], |place| &applying[place + 1..]);
        // The usual scenario has tried the deletion, and another course would only repeat that.
        let may_delete =
            scope.course.is_none() && (place.is_some() || step.starts_with("delete-child"));
        for write in &writes {
            if let Some(next) = later.first() {
                drafts.add(draft(write, next, &format!("step \"{next}\" comes")));
            }
            if may_delete {
                drafts.add(draft(write, DELETE, "the sample is deleted"));
            }
        }
        if let (Some(last), [hidden, next, ..]) = (writes.last(), later) {
            let both = format!("steps \"{hidden}\" and \"{next}\" both come");
            drafts.add(draft(last, next, &both));
        }
    }
}

fn draft(write: &PlanTarget, later: &str, what: &str) -> Draft {
    let label = write.label();
    let strike = json!({"at": "request", "fault": {"overlap": later}});
    Draft {
        kind: TrialKind::Overlap,
        priority: Priority::First,
        key: format!("{later} at {}", write.aim.key),
        step: write.aim.step.clone(),
        target: format!("{label}, with step \"{later}\""),
        cause: format!("{what} just before \"{}\"", label.trim_end_matches(" #1")),
        rules: vec![requests::rule(write, &strike)],
    }
}
