//! The course in which one of the sample's pods goes wrong, in one way after another.

use serde_json::{Value, json};

use super::error::Error;
use super::observer::Next;
use super::player::Player;
use crate::cluster::{Manifest, Resource};
use crate::course::{CREATE, UNREADY_POD};
use crate::oracle::Object;
use crate::sandbox::POD_ANNOTATION;

pub fn play(player: &mut Player, sample: &[Manifest]) -> Result<(), Error> {
    if player.step(CREATE, |player| player.apply(sample))? == Next::Stop {
        return Ok(());
    }
    type Act = fn(&mut Player, &Object) -> Result<Next, Error>;
    let steps: [(&str, Act); 5] = [
        (UNREADY_POD, |player, pod| {
            behave(player, pod, json!("unready"))
        }),
        ("ready-pod", |player, pod| behave(player, pod, Value::Null)),
        ("slow-pod", delete_slowly),
        ("fail-pod", |player, pod| behave(player, pod, json!("fail"))),
        ("evict-pod", |player, pod| player.delete_object(pod)),
    ];
    for (name, act) in steps {
        let next = player.step(name, |player| match victim(player) {
            Some(pod) => act(player, &pod),
            None => Ok(Next::GoOn),
        })?;
        if next == Next::Stop {
            break;
        }
    }
    Ok(())
}

/// The first by name of the pods that the run has made. That is the same one until it is replaced.
fn victim(player: &mut Player) -> Option<Object> {
    let pods = new_pods(player);
    pods.into_iter().min_by(|one, other| one.id.cmp(&other.id))
}

fn new_pods(player: &mut Player) -> Vec<Object> {
    let ledger = &player.observer.surroundings().view().ledger;
    let mut pods = ledger.objects();
    pods.retain(|it| it.id.is_core("Pod") && !ledger.is_initial(&it.id));
    pods.into_iter().cloned().collect()
}

/// Gives the pods, which from now on outlast their deletion until [`let_go`].
pub fn make_all_slow(player: &mut Player) -> Result<Vec<Object>, Error> {
    let pods = new_pods(player);
    for pod in &pods {
        behave(player, pod, json!("slow"))?;
    }
    Ok(pods)
}

pub fn let_go(player: &mut Player, pods: &[Object]) -> Result<(), Error> {
    for pod in pods {
        behave(player, pod, Value::Null)?;
    }
    Ok(())
}

/// Tells the sandbox's simulator how the pod is to behave.
fn behave(player: &mut Player, pod: &Object, behaviour: Value) -> Result<Next, Error> {
    let annotations = json!({POD_ANNOTATION: behaviour});
    let patch = json!({"metadata": {"uid": pod.uid, "annotations": annotations}});
    match player.belongings.client().patch(&path_of(pod), &patch) {
        Ok(_) => Ok(Next::GoOn),
        // The controller may have replaced it, or removed it outright.
        Err(gone) if matches!(gone.code(), Some(404 | 409 | 422)) => Ok(Next::GoOn),
        Err(error) => Err(error.into()),
    }
}

/// The pod outlasts all that the controller does about its deletion.
fn delete_slowly(player: &mut Player, pod: &Object) -> Result<Next, Error> {
    behave(player, pod, json!("slow"))?;
    player.delete_object(pod)?;
    player.observer.wait_for_a_lull()?;
    behave(player, pod, Value::Null)
}

fn path_of(pod: &Object) -> String {
    Resource::known("v1", "Pod", "pods", true).object_path(&pod.id.namespace, &pod.id.name)
}
