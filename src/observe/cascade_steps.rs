//! The courses that delete a sample in each of the ways that `kubectl delete --cascade` names.
//!
//! A sandbox's pods go at once, where a real one may take its whole grace period. Here they stay.

use super::error::Error;
use super::observer::Next;
use super::player::{Deletion, Player};
use super::pod_steps;
use crate::cluster::Manifest;
use crate::course::{CREATE, Cascade, DELETE, RECREATE};
use crate::oracle::Measure;

const COLLECT: &str = "collect-children";

pub fn play(player: &mut Player, sample: &[Manifest], cascade: Cascade) -> Result<(), Error> {
    if player.step(CREATE, |player| player.apply(sample))? == Next::Stop {
        return Ok(());
    }
    match cascade {
        Cascade::Background => recreate_early(player, sample),
        Cascade::Foreground => delete_in_the_foreground(player),
        Cascade::Orphan => orphan(player),
    }
}

/// The new sample meets the pods of the old one, and must come up once those have gone.
fn recreate_early(player: &mut Player, sample: &[Manifest]) -> Result<(), Error> {
    let measure = Measure::Overlapping(vec![CREATE.into(), RECREATE.into()]);
    player.step_by(measure, Cascade::Background.step(), |player| {
        let slow_pods = pod_steps::make_all_slow(player)?;
        let deletion = player.begin_deletion(Cascade::Background)?;
        player.observer.wait_for_a_lull()?;
        // A finalizer may rightly keep the sample for as long as it has pods.
        if !player.has_ended(&deletion)? {
            pod_steps::let_go(player, &slow_pods)?;
            return match player.await_deletion(&deletion)? {
                Next::GoOn => player.apply(sample),
                Next::Stop => Ok(Next::Stop),
            };
        }
        let next = player.apply(sample)?;
        player.observer.wait_for_a_lull()?;
        pod_steps::let_go(player, &slow_pods)?;
        Ok(next)
    })?;
    Ok(())
}

/// The sample stays, terminating, while the garbage collector takes its children.
fn delete_in_the_foreground(player: &mut Player) -> Result<(), Error> {
    let mut slow_pods = Vec::new();
    let mut deletion = Deletion::UnderWay(Vec::new());
    let next = player.step_by(Measure::Lingering, Cascade::Foreground.step(), |player| {
        slow_pods = pod_steps::make_all_slow(player)?;
        deletion = player.begin_deletion(Cascade::Foreground)?;
        Ok(Next::GoOn)
    })?;
    if next == Next::GoOn
        && player.step_by(Measure::Lingering, COLLECT, collect_children)? == Next::GoOn
    {
        player.step_by(Measure::Remains, DELETE, |player| {
            pod_steps::let_go(player, &slow_pods)?;
            player.await_deletion(&deletion)
        })?;
    }
    Ok(())
}

/// The garbage collector looks at a terminating owner only when a child of its goes, so it may
/// leave one that was made again. This does at once what it would do sooner or later.
fn collect_children(player: &mut Player) -> Result<Next, Error> {
    for child in player.children() {
        let owner = child.owner.as_ref();
        let is_owned = owner.is_some_and(|it| player.belongings.includes(&it.uid));
        if is_owned && child.terminating.is_none() {
            player.delete_object(&child)?;
        }
    }
    Ok(Next::GoOn)
}

fn orphan(player: &mut Player) -> Result<(), Error> {
    player.step(Cascade::Orphan.step(), |player| {
        let deletion = player.begin_deletion(Cascade::Orphan)?;
        player.await_deletion(&deletion)
    })?;
    Ok(())
}
