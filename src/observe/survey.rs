//! Finds out which edits of the first sample the apiserver and its webhooks allow.

use std::collections::BTreeSet;

use super::belongings::Belonging;
use super::edit_steps::changed;
use super::error::Error;
use super::observer::Next;
use super::player::Player;
use super::samples::Samples;
use crate::cluster::{Client, Manifest, text_at};
use crate::course::{CREATE, Candidates, Edit, Schema, Subject, Survey, Wishes};
use crate::sandbox::MISSING_IMAGE;

/// A whole pod template has thousands of fields. Each edit costs a run, so only the best are planned.
const MOST_EDITS: usize = 100;
const MOST_ASKED: usize = 300;
/// Each toggle costs a step, and a dry run for every edit that was refused.
const MOST_TOGGLES: usize = 4;

pub fn take(player: &mut Player, samples: &Samples, wishes: &Wishes) -> Result<Survey, Error> {
    let sample = samples.first();
    let mut survey = Survey::default();
    // Whether it ends as the reference runs do is not this run's concern.
    player.step(CREATE, |player| player.apply(sample))?;
    survey.owners = owners(player);
    let candidates = think_of_edits(player.belongings.client(), samples, wishes)?;
    for given in &wishes.values {
        if !candidates.has_field(&given.field) {
            survey.unknown_fields.push(given.field.clone());
        }
    }
    for edit in candidates.ranked_bad_rollouts().iter().take(MOST_TOGGLES) {
        if survey.bad_rollout.is_none() && is_allowed(player, sample, edit)? {
            survey.bad_rollout = Some(edit.clone());
        }
    }

    let mut refused = Vec::new();
    for (place, edit) in candidates.ranked().into_iter().enumerate() {
        if place >= MOST_ASKED || survey.edits.len() == MOST_EDITS {
            survey.beyond_the_limit += 1;
        } else if is_allowed(player, sample, &edit)? {
            survey.edits.push(edit);
        } else {
            refused.push(edit);
        }
    }
    let mut toggles = survey.edits.clone();
    toggles.retain(|edit| edit.toggles_to().is_some());
    for (toggle, number) in toggles.iter().take(MOST_TOGGLES).zip(1..) {
        if refused.is_empty() {
            break;
        }
        let toggled = changed(sample, toggle, |object| toggle.after(object))?;
        let name = format!("toggle-{number}");
        if player.step(&name, |player| player.apply(&toggled))? == Next::Stop {
            break;
        }
        refused = ask_again(player, sample, toggle, refused, &mut survey)?;
    }
    survey.refused = refused.len();
    Ok(survey)
}

fn owners(player: &mut Player) -> Vec<(String, String)> {
    let objects = player.observer.surroundings().view().ledger.objects();
    let owners = objects.iter().filter_map(|object| object.owner.as_ref());
    let uids = BTreeSet::from_iter(owners.map(|owner| &owner.uid));
    let mut resources = BTreeSet::new();
    for Belonging { resource, uid, .. } in player.belongings.objects() {
        if uids.contains(uid) {
            resources.insert((resource.group.clone(), resource.plural.clone()));
        }
    }
    Vec::from_iter(resources)
}

/// Some fields may change only while their object is suspended. Gives the edits that are still refused.
fn ask_again(
    player: &mut Player,
    sample: &[Manifest],
    toggle: &Edit,
    refused: Vec<Edit>,
    survey: &mut Survey,
) -> Result<Vec<Edit>, Error> {
    let mut still_refused = Vec::new();
    for edit in refused {
        let under_toggle = Edit {
            given: Some(Box::new(toggle.clone())),
            ..edit.clone()
        };
        let may_be_added = survey.edits.len() < MOST_EDITS && edit.kind == toggle.kind;
        if may_be_added && is_allowed(player, sample, &under_toggle)? {
            survey.edits.push(under_toggle);
        } else {
            still_refused.push(edit);
        }
    }
    Ok(still_refused)
}

fn think_of_edits(
    client: &Client,
    samples: &Samples,
    wishes: &Wishes,
) -> Result<Candidates, Error> {
    let mut candidates = Candidates::default();
    let is_custom = |manifest: &&Manifest| {
        let (group, _) = text_at(&manifest.object, "/apiVersion")
            .rsplit_once('/')
            .unzip();
        !kubefault_text::conventions::is_built_in(group.unwrap_or_default())
    };
    // Beside a custom resource, a built-in one is only something that it needs.
    let mut subjects = Vec::from_iter(samples.first().iter().filter(is_custom));
    if subjects.is_empty() {
        subjects.extend(samples.first());
    }
    for Manifest { object, .. } in subjects {
        let resource = client.resource_of(object)?;
        let document = client.find(&Schema::document_path(&resource))?;
        let Some(schema) = document
            .as_ref()
            .and_then(|it| Schema::of_kind(it, &resource.kind))
        else {
            continue;
        };
        let mut siblings = Vec::from_iter(samples.manifests().map(|it| &it.object));
        siblings.retain(|other| other["kind"] == object["kind"]);
        candidates.add(&Subject {
            object,
            schema,
            siblings,
            wishes,
            missing_tag: MISSING_IMAGE,
        });
    }
    Ok(candidates)
}

fn is_allowed(player: &mut Player, sample: &[Manifest], edit: &Edit) -> Result<bool, Error> {
    let Ok(edited) = changed(sample, edit, |object| edit.after(object)) else {
        return Ok(false);
    };
    match edited.iter().find(|it| edit.is_of(&it.object)) {
        Some(manifest) => player.is_allowed(manifest),
        None => Ok(false),
    }
}
