//! The trials in which the sample is edited or deleted in the middle of a step.

use serde_json::json;

use super::draft::{Draft, Drafts, Priority};
use super::kind::TrialKind;
use super::requests;
use super::scope::Scope;
use super::target::PlanTarget;
use crate::course::{CREATE, DELETE, EDIT, UNDO};
use crate::journal::Journal;

/// Long enough for the controller to hear of the change before it gets the reply.
const WATCH_LEAD: &str = "500ms";

/// When the later step comes.
#[derive(Clone, Copy)]
enum Moment<'a, 'run> {
    Before(&'a PlanTarget<'run>),
    /// A controller that keeps the reply, as in its cache, then has an older object than it has heard of.
    BeforeTheReplyTo(&'a PlanTarget<'run>),
}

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
        let mut moments = Vec::from_iter(writes.iter().map(|write| Moment::Before(write)));
        // A short search should reach both ends of a step, where most has been found.
        if let Some(last) = writes.last() {
            moments.insert(1, Moment::BeforeTheReplyTo(last));
        }
        for moment in moments {
            if let Some(next) = later.first() {
                drafts.add(draft(moment, next, &format!("step \"{next}\" comes")));
            }
            if may_delete {
                drafts.add(draft(moment, DELETE, "the sample is deleted"));
            }
        }
        if let (Some(last), [hidden, next, ..]) = (writes.last(), later) {
            let both = format!("steps \"{hidden}\" and \"{next}\" both come");
            drafts.add(draft(Moment::Before(last), next, &both));
        }
    }
}

fn draft(moment: Moment, later: &str, what: &str) -> Draft {
    let overlap = json!({"overlap": later});
    let (write, when, variant, strike) = match moment {
        Moment::Before(write) => {
            let strike = json!({"at": "request", "fault": overlap});
            (write, "just before", "", strike)
        }
        Moment::BeforeTheReplyTo(write) => {
            let strike = json!({"at": "response", "fault": [overlap, {"delay": WATCH_LEAD}]});
            (write, "before the reply to", " before its reply", strike)
        }
    };
    let label = write.label();
    Draft {
        kind: TrialKind::Overlap,
        priority: Priority::First,
        key: format!("{later} at {}{variant}", write.aim.key),
        step: write.aim.step.clone(),
        target: format!("{label}, with step \"{later}\"{variant}"),
        cause: format!("{what} {when} \"{}\"", label.trim_end_matches(" #1")),
        rules: vec![requests::rule(write, &strike)],
    }
}
