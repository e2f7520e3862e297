//! The trials that take a controller through other steps with no fault: `edit` and `pod`.

use super::draft::{Draft, Drafts, Priority};
use super::kind::TrialKind;
use super::omission::Omission;
use super::scope::Scope;
use crate::course::{Course, Survey};

/// `has_pods` is whether the first sample leads to any.
pub fn plan(survey: &Survey, has_pods: bool, scope: &Scope, drafts: &mut Drafts) {
    if scope.includes(TrialKind::Edit) {
        for edit in &survey.edits {
            let course = Course::Edit(edit.clone());
            add(
                TrialKind::Edit,
                &edit.field,
                edit.to_string(),
                course,
                drafts,
            );
        }
        let omissions = &mut drafts.omissions;
        omissions.add_times(Omission::RefusedEdit, survey.refused);
        omissions.add_times(Omission::RemoteEdit, survey.beyond_the_limit);
    }
    if !scope.includes(TrialKind::Pod) || !has_pods {
        return;
    }
    let target = "a pod that is unready, slow to go, failing and evicted".into();
    add(TrialKind::Pod, "steps", target, Course::Pods, drafts);
    match &survey.bad_rollout {
        Some(edit) => {
            let target = format!("a failed rollout of {} {}, undone", edit.kind, edit.field);
            let course = Course::Rollback(edit.clone());
            add(TrialKind::Pod, "rollback", target, course, drafts);
        }
        None => drafts.omissions.add(Omission::NoImage),
    }
}

fn add(kind: TrialKind, key: &str, target: String, course: Course, drafts: &mut Drafts) {
    let draft = Draft {
        kind,
        priority: Priority::First,
        key: key.into(),
        step: None,
        target,
        cause: course.cause(),
        rules: Vec::new(),
    };
    drafts.add_on(Some(course), draft);
}
