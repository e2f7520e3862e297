//! The trials that take a controller through other steps than the usual: `edit`, `pod` and `cascade`.

use kubefault_text::resource::qualified;
use serde_json::json;

use super::draft::{Draft, Drafts, Priority};
use super::kind::TrialKind;
use super::omission::Omission;
use super::scope::Scope;
use super::target::resource_fields;
use super::watches::hold_rule;
use crate::course::{Cascade, Course, Survey};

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
    if scope.includes(TrialKind::Cascade) {
        plan_cascades(survey, has_pods, drafts);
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

fn plan_cascades(survey: &Survey, has_pods: bool, drafts: &mut Drafts) {
    if has_pods {
        let targets = [
            (Cascade::Foreground, "a deletion in the foreground"),
            (Cascade::Background, "a new sample among the old one's pods"),
        ];
        for (cascade, target) in targets {
            let course = Course::Cascade(cascade);
            add(
                TrialKind::Cascade,
                cascade.step(),
                target.into(),
                course,
                drafts,
            );
        }
    }
    // The harm is to adopt a child again, which a controller does only if it hears of the child first.
    let course = Course::Cascade(Cascade::Orphan);
    let step = course.first_own_step();
    for (group, plural) in &survey.owners {
        let mut matcher = resource_fields(group, plural);
        matcher.insert("step".into(), json!(step));
        let resource = qualified(plural, group);
        let draft = Draft {
            kind: TrialKind::Cascade,
            priority: Priority::First,
            key: format!("watch {resource}"),
            step: Some(step.into()),
            target: format!("watch {resource}"),
            cause: format!("a late watch of {resource} while {}", course.cause()),
            rules: vec![hold_rule(&matcher, &json!("hold"))],
        };
        drafts.add_on(Some(course.clone()), draft);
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
